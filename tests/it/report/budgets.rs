//! `[budget]`

use super::*;

fn set(sandbox: &Sandbox, budgets: &str) {
    let manifest = sandbox.text("jnipack.toml");
    let files = manifest.split("[budget]").next().unwrap();
    sandbox.write("jnipack.toml", format!("{files}[budget]\n{budgets}\n"));
}

#[test]
fn each_budget_holds_to_the_byte() {
    let sandbox = project();
    let totals = &sandbox.run("report --json").json()["totals"];
    for (key, name, used) in [
        ("files.\"libtool.so\"", "libtool.so", 102_400),
        ("total", "total", on_disk()),
        ("download", "download", totals["download"].as_u64().unwrap()),
        ("install", "install", totals["install"].as_u64().unwrap()),
    ] {
        set(&sandbox, &format!("{key} = {used}"));
        sandbox.run("report").success().says("0 B left");
        set(&sandbox, &format!("{key} = {}", used - 1));
        sandbox.run("report").exits(1).says(&format!("{name} is over by 1 B"));
    }
}

#[test]
fn every_overshoot_is_given_and_the_report_is_still_printed() {
    let sandbox = project();
    set(&sandbox, "total = \"100 KiB\"\n[budget.files]\n\"libtool.so\" = \"90 kB\"");
    let ran = sandbox.run("report --format markdown").exits(1);
    assert!(
        ran.stdout.contains(&format!("**over by {}**", kib_with_starter(20 << 10))),
        "{}",
        ran.stdout
    );
    ran.says("2 budgets exceeded").says("libtool.so is over by 12.1 KiB (12400 bytes)");
    let report = sandbox.run("report --json").exits(1).json();
    assert_eq!(item(&report["budgets"], "budget", "total")["over"], 20_480 + starter().len());
}

#[test]
fn growth_is_measured_against_the_baseline() {
    let sandbox = project();
    let download = |report: Value| report["totals"]["download"].as_u64().unwrap();
    let before = sandbox.run("report --json");
    sandbox.write("old.json", &before.stdout);
    upgrade(&sandbox);
    let after = sandbox.run("report --json");
    sandbox.write("new.json", &after.stdout);
    let before = download(before.json());
    let after = download(after.json());

    set(&sandbox, "growth = \"10%\"");
    let report = sandbox.run("report --baseline old.json --json").exits(1).json();
    assert_eq!(report["budgets"][0]["over"], after - before - before / 10);
    sandbox.run("report --baseline new.json").success();
    sandbox.run("report").success().says("not checked without --baseline");
    set(&sandbox, &format!("growth = {}", after - before));
    sandbox.run("report --baseline old.json").success();
}

#[test]
fn a_mistaken_budget_is_no_budget_passed() {
    let sandbox = project();
    for (budgets, words) in [
        ("totl = 1", "did you mean `total`?"),
        ("total = \"1,5 MiB\"", "is not a size"),
        ("total = -1", "is not a size"),
        ("total = \"5%\"", "is not a size"),
        ("growth = \"x%\"", "is not a percentage"),
        ("files.\"libtol.so\" = 1", "such as `libtool.so`"),
        ("files.libtool.so = 1", "needs quotes"),
    ] {
        set(&sandbox, budgets);
        sandbox.run("report").exits(2).says(words).says("jnipack.toml:");
    }
}
