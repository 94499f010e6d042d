//! The report on opencode, against readelf and the figures that its package is known by.

use std::process::Command;

use crate::support::{real, run};

#[test]
fn opencode_is_opened_up() {
    let staged = real::staged("opencode");
    let mut report = real::jnipack();
    let report = run(report.args(["report", "--json", "--libs"]).arg(&staged)).success().json();
    let file = &report["files"][0];
    assert_eq!((&file["name"], &file["size"]), (&"libopencode.so".into(), &245_570_664.into()));

    let mut readelf = Command::new("readelf");
    let sections = run(readelf.arg("-SW").arg(staged.join("arm64-v8a/libopencode.so"))).stdout;
    let section = |name: &str| {
        let fields = sections.split_once(&format!(" {name} ")).unwrap().1;
        u64::from_str_radix(fields.split_whitespace().nth(3).unwrap(), 16).unwrap()
    };
    let inside = &file["inside"];
    let part = |name: &str| inside[name].as_u64().unwrap();
    assert_eq!(["code", "data", "bun_payload", "other"].map(part).iter().sum::<u64>(), 245_570_664);
    assert!(part("bun_payload").abs_diff(section(".bun")) <= 8, "{inside}");
    assert!(part("code").abs_diff(section(".text")) < section(".text") / 100, "{inside}");

    let embedded = inside["embedded"].as_array().unwrap().iter();
    let dead: Vec<_> = (embedded.filter(|file| file["dead_weight"].is_string()))
        .map(|file| (file["name"].as_str().unwrap(), file["size"].as_u64().unwrap()))
        .collect();
    assert_eq!(
        dead,
        [("libopentui-6ek0yhwc.so", 4_783_904), ("librust_pty_arm64-9p08zwqz.so", 544_992)]
    );
}
