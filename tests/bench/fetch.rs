//! `fetch` and `verify` beside curl, tar and sha256sum, on opencode and Bun from loopback.

use std::fs;

use crate::{
    support::{
        self, JNIPACK, Sandbox,
        archives::{noise, tar_gz},
        real,
        server::{Server, tarball_path},
    },
    timing::{medians, print_speedup, seconds},
};

const PACKAGES: [(&str, &str, &str); 2] = [
    ("@opencode/cli-linux-arm64-musl", "2.2.5", "opencode"),
    ("@oven/bun-linux-aarch64-musl", "1.4.0", "bun"),
];
const ROUNDS: usize = 5;

fn clear(sandbox: &Sandbox) {
    for folder in [sandbox.cache(), sandbox.path("jniLibs"), sandbox.path("script")] {
        fs::remove_dir_all(folder).ok();
    }
}

pub fn run() {
    let mut sandbox = Sandbox::new();
    let server = Server::start();
    let staged = real::staged("opencode");
    let record: serde_json::Value =
        serde_json::from_slice(&fs::read(staged.join("jnipack.json")).unwrap()).unwrap();
    let mut manifest = String::new();
    let mut script = "set -e; mkdir script; cd script".to_owned();
    let files = record["files"].as_array().unwrap();
    for file in files.iter().filter(|file| file["name"] != "libjnipack.so") {
        let [name, origin, archive] =
            ["name", "origin", "archive_sha256"].map(|key| file[key].as_str().unwrap());
        manifest += &format!("[[file]]\nname = \"{name}\"\nprovides = {}\n", file["provides"]);
        let Some((package, version, program)) =
            PACKAGES.iter().find(|(name, ..)| origin.contains(name))
        else {
            sandbox.write(name, fs::read(staged.join("arm64-v8a").join(name)).unwrap());
            manifest += &format!("path = \"{name}\"\n");
            continue;
        };
        let tarball = fs::read(real::cache().join("v1/archives").join(archive)).unwrap();
        server.publish(package, version, tarball);
        let url = tarball_path(package, version);
        let member = format!("package/bin/{program}");
        manifest += &format!("npm = \"{package}@{version}\"\nmember = \"{member}\"\n");
        script += &format!("; curl -fsSo a.tgz {}{url}; tar -xzf a.tgz {member}", server.url);
        script += &format!("; sha256sum {member}");
    }
    sandbox.write("jnipack.toml", manifest);
    sandbox.env("JNIPACK_NPM_MIRROR", &server.url);
    sandbox.run("fetch").success();

    let shell = |script: &str| seconds(sandbox.program("sh").args(["-c", script]));
    let ours = |line: &str| seconds(&mut sandbox.command(line));
    let cold = |job: &dyn Fn() -> f64| {
        clear(&sandbox);
        job()
    };
    let [scripted, fetched] = medians(
        ROUNDS,
        [&mut || cold(&|| shell(&script)), &mut || cold(&|| ours("fetch --locked"))],
    );
    print_speedup("cold fetch", scripted, fetched, 4.0);
    let [summed, idle, verified] = medians(
        ROUNDS,
        [&mut || shell("sha256sum jniLibs/*/*.so"), &mut || ours("fetch"), &mut || ours("verify")],
    );
    print_speedup("fetch with nothing to do", summed, idle, 25.0);
    print_speedup("verify", summed, verified, 4.0);
    clear(&sandbox);
    println!("peak memory of a cold fetch: {:.0} MB", peak_megabytes(&sandbox));
    scaling();
}

/// Resident memory, which holds the heap and every mapped page that was read.
pub fn peak_megabytes(sandbox: &Sandbox) -> f64 {
    let ran = support::run(sandbox.program("time").args(["-f", "%M", JNIPACK, "fetch"])).success();
    ran.stderr.lines().last().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

fn scaling() {
    let [small, large] = [105, 1050].map(|mebibytes| {
        let mut sandbox = Sandbox::new();
        let server = Server::start();
        let block = [noise(1 << 19), vec![0; 1 << 19]].concat();
        server.publish("big", "1.0.0", tar_gz(&[("package/big", &block.repeat(mebibytes))]));
        let file = "name = \"libbig.so\"\nnpm = \"big@1.0.0\"\nmember = \"package/big\"";
        sandbox.write("jnipack.toml", format!("[[file]]\n{file}\ndata = true\n"));
        sandbox.env("JNIPACK_NPM_MIRROR", &server.url);
        let peak = peak_megabytes(&sandbox);
        let [time] = medians(
            3,
            [&mut || {
                clear(&sandbox);
                seconds(&mut sandbox.command("fetch --locked"))
            }],
        );
        println!("a file of {mebibytes} MiB: {time:.2} s, peak memory {peak:.0} MB (target 100)");
        time
    });
    println!("ten times the size takes {:.1}× the time", large / small);
}
