//! `--baseline`

use super::*;

#[test]
fn every_kind_of_baseline_shows_the_same_changes() {
    let sandbox = project();
    let old = "[[file]]\nname = \"libold.so\"\npath = \"input/data\"\ndata = true\n";
    sandbox.write("input/data", noise(2048));
    sandbox.append("jnipack.toml", old);
    sandbox.run("fetch").success();
    let json = sandbox.run("report --format json").success().stdout;
    sandbox.write("plain.json", &json);
    sandbox.write("envelope.json", sandbox.run("report --json").success().stdout);
    // What `>` makes of it in Windows PowerShell.
    let redirected = format!("\u{feff}{}", json.replace('\n', "\r\n"));
    let utf16: Vec<_> = redirected.encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("utf16.json", utf16);
    apk(&sandbox, "old.apk", &[("classes.dex", &[1; 3000])], &[]);

    edit(&sandbox, "jnipack.toml", "libold.so", "libnew.so");
    upgrade(&sandbox);
    for baseline in ["plain.json", "envelope.json", "utf16.json", "old.apk"] {
        let line = format!("report --format markdown --baseline {baseline}");
        let text = sandbox.run(&line).success().stdout;
        let rows = text.split("###").nth(2).unwrap().lines().filter(|line| line.contains(".so"));
        let cells = |row: &str| row.split('|').map(str::trim).take(5).collect::<Vec<_>>().join("|");
        assert_eq!(
            rows.map(cells).collect::<Vec<_>>(),
            [
                "|`arm64-v8a/libtool.so`|changed|1.0.0 → 1.1.0|+50.0 KiB (+50.0%)",
                "|`arm64-v8a/libnew.so`|added||+2.0 KiB",
                "|`arm64-v8a/libold.so`|removed||-2.0 KiB",
            ],
            "{baseline}"
        );
    }
}

#[test]
fn two_apks_are_compared_whole() {
    let sandbox = project();
    apk(&sandbox, "old.apk", &[("classes.dex", &[1; 3000])], &[]);
    apk(&sandbox, "new.apk", &[("classes.dex", &[1; 4000])], &[]);
    let report = sandbox.run("report --apk new.apk --baseline old.apk --json").success().json();
    let comparison = &report["comparison"];
    assert_eq!(comparison["changes"].as_array().unwrap().len(), 1);
    assert_eq!(item(&comparison["changes"], "group", "dex")["after"]["size"], 4000);
    assert_eq!(comparison["before"]["download"], sandbox.read("old.apk").len());

    sandbox.run("report --apk new.apk --baseline new.apk").success().says("Nothing was added");
    // The dex is no growth against a baseline that could not have had any.
    sandbox.write("bundle.json", sandbox.run("report --json").stdout);
    let ran = sandbox.run("report --apk new.apk --baseline bundle.json").success();
    ran.says("Nothing was added").says("only the bundle's files are compared");
}

#[test]
fn a_change_of_runtime_is_told() {
    let sandbox = project();
    sandbox.write("old.json", sandbox.run("report --json").stdout);
    sandbox.run("fetch --runtime second").success();
    let ran = sandbox.run("report --baseline old.json").success();
    ran.says("The runtime changed from first to second").says("1.2.5 → 1.2.6");
}

#[test]
fn format_1_stays_readable() {
    let sandbox = project();
    sandbox.write("old.json", include_bytes!("../../fixtures/report/size-report-1.json"));
    let report = sandbox.run("report --baseline old.json --json").success().json();
    let removed = item(&report["comparison"]["changes"], "file", "arm64-v8a/libopencode.so");
    assert_eq!(removed["before"]["size"], 245_570_664);
    assert_eq!(removed["before"]["version"], "2.2.5");
}

#[test]
fn an_unfit_baseline_is_refused() {
    let sandbox = project();
    sandbox.write("empty.json", "");
    sandbox.write("table.md", sandbox.run("report --format markdown").stdout);
    sandbox.write("future.json", r#"{"report_format": 2}"#);
    for (baseline, words) in [
        ("none.json", "does not exist"),
        ("input", "size-report.json does not exist"),
        ("empty.json", "is not a size report"),
        ("table.md", "is not a size report"),
        ("jniLibs/jnipack.json", "is not a size report"),
        ("future.json", "upgrade jnipack"),
    ] {
        sandbox.run(&format!("report --baseline {baseline}")).exits(2).says(words);
    }
}
