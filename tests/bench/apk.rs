//! `apk` beside `zip -6`, zipalign and apksigner, on the default bundle with one RSA key.

use std::{fs, process::Stdio, thread, time::Duration};

use crate::{
    support::{self, Sandbox, android, keys::SigningKey, real},
    timing::{medians, print_speedup, seconds, verdict},
};

const ROUNDS: usize = 3;
/// apksigner is spared the v1 and v4 signatures, which jnipack does not write.
const SCRIPT: &str = "cp base.apk packed.apk && zip -q -6 -r packed.apk lib assets \
    && zipalign -f -p 4 packed.apk aligned.apk \
    && apksigner sign --key key.pk8 --cert key.der --v1-signing-enabled false \
       --v4-signing-enabled false --out script.apk aligned.apk";

pub fn run() {
    let sandbox = Sandbox::new();
    let staged = real::staged("opencode");
    let key = SigningKey::rsa("Bench");
    android::link_base(&sandbox, 28, "true");
    sandbox.write("key.pk8", &key.pkcs8);
    sandbox.write("key.der", &key.certificate);
    support::run(sandbox.program("cp").arg("-r").arg(&staged).arg("lib")).success();
    sandbox.write("assets/jnipack.json", sandbox.read("lib/jnipack.json"));
    fs::remove_file(sandbox.path("lib/jnipack.json")).unwrap();

    let apk = |level: &str| {
        let line = format!("apk --base base.apk --key key.pk8 --cert key.der --level {level}");
        let mut command = sandbox.command(&format!("{line} --out {level}.apk --libs"));
        command.arg(&staged);
        command
    };
    let cold = |level: &str| {
        fs::remove_dir_all(sandbox.cache()).ok();
        apk(level)
    };
    let mut min_sdk = 28;
    let [script, from_nothing, new_base, fast] = medians(
        ROUNDS,
        [
            &mut || seconds(sandbox.program("sh").args(["-c", SCRIPT])),
            &mut || seconds(&mut cold("default")),
            &mut || {
                min_sdk += 1;
                android::link_base(&sandbox, min_sdk, "true");
                seconds(&mut apk("default"))
            },
            &mut || seconds(&mut cold("fast")),
        ],
    );
    let without_base = |options: &str| {
        let line = format!("apk --key key.pk8 --cert key.der --out own.apk {options} --libs");
        seconds(sandbox.command(&line).arg(&staged))
    };
    without_base("");
    let [whole, minimal] =
        medians(11, [&mut || without_base(""), &mut || without_base("--package a.minimal")]);
    println!("the whole app, warm: {whole:.3} s against the minimal app's {minimal:.3} s");
    let smallest = seconds(&mut cold("smallest"));
    print_speedup("cold", script, from_nothing, 5.0);
    print_speedup("only the base changed", script, new_base, 20.0);

    let size = |name: &str| fs::metadata(sandbox.path(&format!("{name}.apk"))).unwrap().len();
    let growth = |level| (size(level) as f64 / size("script") as f64 - 1.0) * 100.0;
    println!("the script's APK: {} bytes", size("script"));
    for (level, seconds) in [("fast", fast), ("default", from_nothing), ("smallest", smallest)] {
        support::run(sandbox.program("apksigner").args(["verify", &format!("{level}.apk")]))
            .success();
        let ratio = script / seconds;
        let bytes = size(level);
        let growth = growth(level);
        println!(
            "--level {level}, cold: {seconds:.3} s, {ratio:.1}×, {bytes} bytes ({growth:+.2}%)"
        );
    }
    println!("size (target +0.5%: {})", verdict(growth("default") <= 0.5));
    let heap = peak_heap(&mut cold("default"));
    println!("heap, cold: {heap:.0} MB (target 200 MB: {})", verdict(heap < 200.0));
}

/// The most anonymous memory, in MB, that Linux reports while the command runs.
fn peak_heap(command: &mut std::process::Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0f64;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        let kibibytes = line.and_then(|line| line.trim_end_matches("kB").trim().parse().ok());
        peak = peak.max(kibibytes.unwrap_or(0.0) * 1024.0 / 1e6);
        thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    peak
}
