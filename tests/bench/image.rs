//! A cold `fetch` of an image beside `skopeo copy` and `umoci unpack`, from a registry on loopback.

use std::fs;

use serde_json::json;

use crate::{
    fetch::peak_megabytes,
    support::{
        Sandbox,
        archives::{noise, tar},
        elf::Elf,
        images::TestImage,
        registry::{Registry, skopeo},
    },
    timing::{medians, print_speedup, seconds, verdict},
};

/// Each layer's share of the bytes and the files, in hundredths.
const LAYERS: [usize; 5] = [15, 10, 50, 20, 5];
const ROUNDS: usize = 3;

/// Words from a small stock, which compress about as well as an image's files do.
fn text(size: usize) -> Vec<u8> {
    let stock = noise(256 * 4);
    noise(size / 4 + 1).iter().flat_map(|word| &stock[*word as usize * 4..][..4]).copied().collect()
}

/// Of each hundred files, one is a program with as many bytes as all the others.
fn publish(registry: &Registry, name: &str, files: usize, size: usize) -> (Sandbox, String) {
    let text = text(size);
    let mut rest = &text[..];
    let mut first = 0;
    let layers = LAYERS.map(|share| {
        let numbers = first..first + files * share / 100;
        first = numbers.end;
        let members = Vec::from_iter(numbers.map(|number| {
            let is_program = number % 100 == 0;
            let length = size / 2 / if is_program { files / 100 } else { files - files / 100 };
            let bytes = rest.split_off(..length).unwrap();
            let folder = format!("usr/lib/package-{}/part-{}", number / 500, number / 25);
            if is_program {
                (format!("{folder}/tool"), Elf::static_program().payload(bytes).build())
            } else {
                (format!("{folder}/file-{number}.dat"), bytes.to_vec())
            }
        }));
        tar(&Vec::from_iter(members.iter().map(|(path, bytes)| (path.as_str(), &bytes[..]))))
    });
    let sandbox = Sandbox::new();
    let config = json!({ "Cmd": ["/usr/lib/package-0/part-0/tool"] });
    TestImage::new("arm64", config, &layers).write_layout(&sandbox.path("built"));
    let reference = registry.push(&sandbox.path("built"), &format!("{name}:1"));
    fs::remove_dir_all(sandbox.path("built")).unwrap();
    sandbox.write("jnipack.toml", format!("[image]\noci = \"{reference}\"\n"));
    (sandbox, reference)
}

fn clear(sandbox: &Sandbox) {
    let folders = ["jniLibs", "copied", "unpacked"].map(|name| sandbox.path(name));
    for folder in folders.into_iter().chain([sandbox.cache()]) {
        fs::remove_dir_all(folder).ok();
    }
}

fn cold_fetch(sandbox: &Sandbox) -> f64 {
    clear(sandbox);
    seconds(&mut sandbox.command("fetch"))
}

pub fn run() {
    let registry = Registry::start();
    let (sandbox, reference) = publish(&registry, "large", 20_000, 500_000_000);
    let mut usual = || {
        clear(&sandbox);
        let mut copy = skopeo();
        copy.args(["copy", "--quiet", "--src-tls-verify=false", &format!("docker://{reference}")]);
        let unpack = ["unpack", "--rootless", "--image", "copied:1", "unpacked"];
        seconds(copy.arg("oci:copied:1").current_dir(sandbox.path("")))
            + seconds(sandbox.program("umoci").args(unpack))
    };
    let [baseline, ours] = medians(ROUNDS, [&mut usual, &mut || cold_fetch(&sandbox)]);
    print_speedup("cold fetch of 500 MB in 20,000 files", baseline, ours, 2.0);
    clear(&sandbox);
    let peak = peak_megabytes(&sandbox);
    println!("peak memory: {peak:.0} MB (target 150: {})", verdict(peak < 150.0));
    drop(sandbox);

    let [few, many] = [10_000, 100_000]
        .map(|files| publish(&registry, &format!("files{files}"), files, files * 1000).0);
    let [short, long] = medians(ROUNDS, [&mut || cold_fetch(&few), &mut || cold_fetch(&many)]);
    clear(&many);
    let (ratio, peak) = (long / short, peak_megabytes(&many));
    println!(
        "10,000 files take {short:.2} s, and 100,000 take {long:.2} s in {peak:.0} MB: {ratio:.1}× \
         (target about 10×)"
    );
}
