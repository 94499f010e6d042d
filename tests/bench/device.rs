//! What `verify-device` adds to the time that opencode and Bun take to start under qemu.

use std::fs;

use crate::{
    support::{
        self, JNIPACK,
        device::{Testbed, without_network},
        real, repository,
    },
    timing::{medians, seconds},
};

const TARGET_PERCENT: f64 = 15.0;

/// The same three starts with nothing around them, up to the server's first answer.
const BY_HAND: &str = r#"
    set -e
    libs=$PWD/jniLibs/arm64-v8a
    start() (
      HOME=$(mktemp -d -p "$PWD")
      cd "$HOME"
      export TMPDIR=$HOME BUN_TMPDIR=$HOME LD_LIBRARY_PATH=$libs/../../links
      export OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_SERVER_PASSWORD=x
      echo $BASHPID >../pid
      exec qemu-aarch64-static "$libs/libldmusl.so" "$libs/$1" "${@:2}"
    )
    start libopencode.so --version
    start libbun-musl.so -e 'console.log(Bun.version, 6 * 7)'
    exec 3< <(start libopencode.so serve --port 4096)
    trap 'kill -KILL $(<pid)' EXIT
    read -r _listening <&3
    exec 4<>/dev/tcp/127.0.0.1/4096
    printf 'GET /api/info HTTP/1.1\r\nHost: 127.0.0.1:4096\r\nAuthorization: Basic b3BlbmNvZGU6eA==\r\n\r\n' >&4
    read -r _ status _ <&4
    [ "$status" = 200 ]"#;

const LINKS: &str = "mkdir links && cd links && libs=../jniLibs/arm64-v8a \
    && ln -s $libs/libstdcxx.so libstdc++.so.6 && ln -s $libs/libgcc_s.so libgcc_s.so.1 \
    && ln -s $libs/libgcc_s.so libgcc_s-2d945d6c.so.1";

pub fn run() {
    let bed = Testbed::start();
    let sandbox = real::sandbox("opencode");
    let built_in = |name| fs::read_to_string(repository().join("manifests").join(name)).unwrap();
    // The server's later requests are work that a start does not include.
    let manifest = built_in("opencode.toml");
    let second_request = manifest.match_indices("[[probe.http]]").nth(1).unwrap().0;
    sandbox.write("jnipack.toml", &manifest[..second_request]);
    sandbox.write("jnipack.lock", built_in("opencode.lock"));
    sandbox.run("fetch --locked --runtime portable").success();
    support::run(sandbox.program("sh").args(["-c", LINKS])).success();

    let pushed = || {
        let report = bed.verify(&sandbox, "--probe bun --json").success().json();
        report["pushed"].as_array().unwrap().len()
    };
    let first = pushed();
    let second = pushed();
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    println!("files pushed: {first}, then {second} (target 0: {})", verdict(second == 0));

    let [by_hand, emulated, through_adb] = medians(
        3,
        [
            &mut || seconds(without_network(&sandbox, "bash").args(["-c", BY_HAND])),
            &mut || {
                seconds(without_network(&sandbox, JNIPACK).args(["verify-device", "--emulate"]))
            },
            &mut || seconds(&mut bed.command(&sandbox, JNIPACK, "verify-device")),
        ],
    );
    for (job, ours) in [("--emulate", emulated), ("through adb", through_adb)] {
        let added = (ours / by_hand - 1.0) * 100.0;
        println!(
            "{job}: {ours:.2} s against {by_hand:.2} s, {added:+.1}% (target under {TARGET_PERCENT}%: {})",
            verdict(added < TARGET_PERCENT)
        );
    }
}
