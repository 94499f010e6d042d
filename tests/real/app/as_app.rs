//! Probes that run through the launcher, in an app's process. The real adb and adbd reach the real
//! agent and launcher, which the stand-in for `am instrument` runs on a JVM.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::screen::robolectric::Robolectric;
use crate::{
    device::{assert_nothing_is_left, names_in, network, project, root},
    starter::app::{Arch, allowed_numbers, built_once},
    support::{
        JNIPACK, Ran, Sandbox,
        device::{PASSING, Testbed, each, press_ctrl_c, processes, run_while, tag, wait_until},
        repository, run,
    },
};

const ID: &str = "dev.jnipack.project_project.jnipack_probe";
const STUCK: &str = "[[probe]]\nrun = ['libtool.so', 'resist', 'TAG', '{{port}}']\n\
    http = [{ request = 'GET /', body = '' }]\n[[probe]]\nrun = ['tool', 'name']";

static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let folders =
        ["tests/testbed", "gradle-shim/java/dev/jnipack", "gradle-shim/app/java/dev/jnipack"];
    let entries = folders.iter().flat_map(|folder| repository().join(folder).read_dir().unwrap());
    let mut sources: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    sources.sort();
    let mut sources: Vec<_> = sources.iter().map(|path| path.to_str().unwrap()).collect();
    sources.push("xtask/src/probe/confine/confine-x86_64");
    let script = repository().join("tests/testbed/runtime.sh");
    let build = |folder: &Path| drop(run(Command::new("bash").arg(script).arg(folder)).success());
    built_once("probe-app-runtime", &sources, build).join("runtime")
});

/// In hex, a filter that traps each call but those of an app at API 31.
fn app_filter() -> String {
    let instruction = |code: u16, skip_if_false: u8, value: u32| {
        hex::encode([&code.to_le_bytes()[..], &[0, skip_if_false], &value.to_le_bytes()].concat())
    };
    let load_number = instruction(0x20, 0, 0);
    let [allow, trap] = [0x7fff_0000, 0x3_0000].map(|action| instruction(0x06, 0, action));
    let rule = |number: &str| instruction(0x15, 1, number.parse().unwrap()) + &allow;
    load_number + &allowed_numbers(Arch::X86_64, 31).lines().map(rule).collect::<String>() + &trap
}

/// A device that can run the probe app, and the project with a debug key.
fn with_device(sandbox: Sandbox) -> (Testbed, Sandbox) {
    let keys = sandbox.home().join(".android");
    fs::create_dir_all(&keys).unwrap();
    fs::copy(RUNTIME.join("debug.keystore"), keys.join("debug.keystore")).unwrap();
    let bed = Testbed::start();
    run(Command::new("cp").arg("-r").arg(&*RUNTIME).arg(bed.data(""))).success();
    fs::write(bed.data("app-filter"), format!("/data/runtime/confine {} --", app_filter()))
        .unwrap();
    (bed, sandbox)
}

fn calls(bed: &Testbed, start: &str) -> usize {
    let calls = fs::read_to_string(bed.data("calls")).unwrap();
    calls.lines().filter(|line| line.starts_with(start)).count()
}

/// Where the probe app is installed.
fn code_folder(bed: &Testbed) -> PathBuf {
    let path = fs::read_to_string(bed.data(format!("code-path-{ID}"))).unwrap();
    bed.data(path.trim().replace("/data/", ""))
}

/// The id of the app's process, or nothing.
fn app_pid(bed: &Testbed, sandbox: &Sandbox) -> String {
    bed.adb(sandbox, "shell -n 'pidof java; true'")
}

#[track_caller]
fn assert_app_is_gone(bed: &Testbed, sandbox: &Sandbox) {
    assert_nothing_is_left(bed, sandbox);
    assert_eq!(app_pid(bed, sandbox), "");
    assert_eq!(names_in(bed, &format!("user/0/{ID}/no_backup")), [""; 0]);
}

/// Runs `STUCK`, and calls `meanwhile` with jnipack's process id once the program has an orphan.
fn while_stuck(bed: &Testbed, sandbox: &Sandbox, meanwhile: impl FnOnce(u32)) -> Ran {
    run_while(&mut bed.command(sandbox, JNIPACK, "verify-device --as-app --json"), |pid| {
        wait_until("it has an orphan", || processes(&tag(sandbox)).concat().contains("orphan"));
        wait_until("a port is forwarded", || !bed.adb(sandbox, "forward --list").is_empty());
        meanwhile(pid);
    })
}

#[test]
fn every_kind_passes_through_the_launcher_and_the_real_app_is_left_alone() {
    let in_the_app = r#"
        [[probe]]
        name = "root"
        run = ["/bin/sh", "-c", "cd ../state && pwd"]
        stdout = { matches = 'jnipack_probe/no_backup/.*/state$' }
        [[probe]]
        name = "leaves"
        run = ["/bin/sh", "-c", "echo >a && echo >/tmp/b && tool detach TAG"]
        [[probe]]
        name = "clean"
        run = ["/bin/sh", "-c", "echo * /tmp/*"]
        stdout = "* /tmp/*"
        [[probe]]
        name = "filters"
        run = ["/bin/sh", "-c", "while read k v; do [ $k != Seccomp_filters: ] || echo $v; done </proc/self/status"]
        stdout = { matches = '^[2-9]$' }
    "#;
    let (bed, sandbox) = with_device(project(&format!("{PASSING}{in_the_app}")));
    sandbox.append("jnipack.toml", APP);
    sandbox.run("fetch").success();
    sandbox.run("apk --out app.apk").success();
    bed.adb(&sandbox, "install app.apk");
    fs::write(bed.data("user/0/com.example.app/notes"), "mine").unwrap();
    let real = fs::read_to_string(bed.data("code-path")).unwrap();

    let ran = bed.verify(&sandbox, "--as-app --with turn --json --junit probes.xml").success();
    assert_eq!(each(&ran, "/context"), ["as-app"; 10]);
    assert_eq!(ran.json()["package"], "com.example.app.jnipack_probe");
    assert_eq!(ran.json()["api"], 31);
    assert!(each(&ran, "/output")[3].starts_with("password [hidden]\n"));
    assert!(sandbox.text("probes.xml").contains("context: as-app"));
    assert_nothing_is_left(&bed, &sandbox);
    let confined = bed.verify(&sandbox, "--probe filters --json").success();
    assert_eq!(each(&ran, "/output")[9], each(&confined, "/output")[0]);

    let ran = bed.verify(&sandbox, "--as-app --probe text --clean").success();
    ran.says("context as-app leaves unproven: other devices").never_says("installing");
    assert_eq!((calls(&bed, "pm install"), calls(&bed, "pm uninstall")), (2, 1));
    assert_eq!(names_in(&bed, "user/0"), ["com.example.app"]);
    assert_eq!(fs::read(bed.data("user/0/com.example.app/notes")).unwrap(), b"mine");
    assert!(bed.data(real.trim().replace("/data/", "")).join("base.apk").is_file());
}

const APP: &str = "[app]\nid = 'com.example.app'\nname = 'Tool'\nview = 'web'\nrun = ['tool', 'serve', '{{port}}']\n";

#[test]
fn the_launcher_unpacks_a_root_from_the_installed_apk() {
    let (bed, sandbox) = with_device(root::project());
    let ran = bed.verify(&sandbox, "--as-app --json").success();
    assert_eq!(each(&ran, "/outcome"), ["passed"; 3]);
    assert_app_is_gone(&bed, &sandbox);
}

#[test]
fn each_kind_fails_as_it_does_without_an_app() {
    let probes = [
        "run = ['tool', 'fail', '0', 'a']\nstdout = 'a'",
        "run = ['tool', 'fail', '3', 'b']",
        "run = ['tool', 'raise', '9']",
        "run = ['tool', 'serve', '{{port}}']\nhttp = [{ request = 'GET /count', body = '2' }]",
        "run = ['tool', 'serve', '{{port}}']\nhttp = [{ request = 'GET /die', body = '' }]",
        "run = ['tool', 'rpc']\nrpc = [{ method = 'other' }]",
        "run = ['tool', 'serve', '{{port}}']\nenv.MODEL = '{{model-url}}'\n\
         model = { tool = 'shell', arguments = {}, result = '43' }\n\
         http = [{ request = 'GET /turn', body = 'idle' }]",
        // It reads none of an input that fills the pipe.
        &format!("run = ['tool', 'resist', 'TAG']\ntimeout = 3\nstdin = '{}'", "x".repeat(99_999)),
    ];
    let named = |(index, probe)| format!("[[probe]]\nname = '{index}'\n{probe}\n");
    let probes: String = probes.iter().enumerate().map(named).collect();
    let (bed, sandbox) = with_device(project(&probes));
    let ran = bed.verify(&sandbox, "--as-app --json").exits(1);
    let wrong = "wrong-answer";
    let codes = [wrong, "exited", "killed", wrong, "seccomp", wrong, wrong, "timeout"];
    assert_eq!(each(&ran, "/failure/code"), codes);
    assert_eq!(each(&ran, "/needed_sigkill")[6..], ["false", "true"]);
    assert_eq!(each(&ran, "/output")[..2], ["a", "b"]);
    assert_app_is_gone(&bed, &sandbox);
    let plain = bed.verify(&sandbox, "--api 31 --json").exits(1);
    assert_eq!(each(&ran, "/failure"), each(&plain, "/failure"));
}

#[test]
fn ctrl_c_a_dead_app_and_a_dropped_connection_leave_nothing_running() {
    let (bed, sandbox) = with_device(project(STUCK));
    let kill =
        |_| drop(bed.adb(&sandbox, &format!("shell -n kill -9 {}", app_pid(&bed, &sandbox))));
    let ran =
        while_stuck(&bed, &sandbox, kill).exits(3).says("the probe app died: Process crashed");
    assert_eq!(each(&ran, "/outcome"), ["error"]);
    assert_nothing_is_left(&bed, &sandbox);

    // This run also removes the files that the dead app left.
    while_stuck(&bed, &sandbox, press_ctrl_c).exits(130);
    assert_app_is_gone(&bed, &sandbox);

    let ran = while_stuck(&bed, &sandbox, |_| drop(bed.adb(&sandbox, "disconnect")));
    ran.exits(3).says("was lost");
    let folder = format!("user/0/{ID}/no_backup");
    wait_until("the agent has removed its files", || names_in(&bed, &folder).is_empty());
    assert_eq!(processes(&tag(&sandbox)), [""; 0]);
}

#[test]
fn a_refused_install_a_failed_start_and_a_changed_file_are_explained() {
    let (bed, sandbox) = with_device(project(PASSING));
    let verify = || bed.verify(&sandbox, "--as-app --probe text");
    fs::write(bed.data("refusal"), "Failure [INSTALL_FAILED_UPDATE_INCOMPATIBLE: no]\n").unwrap();
    verify().exits(1).says("cannot install the probe app").says(&format!("adb uninstall {ID}"));
    fs::remove_file(bed.data("refusal")).unwrap();

    let class = bed.data("runtime/classes/dev/jnipack/ProbeAgent.class");
    let saved = fs::read(&class).unwrap();
    fs::write(&class, "").unwrap();
    fs::write(bed.data("log"), "E AndroidRuntime: java.lang.VerifyError: no\n").unwrap();
    verify().exits(3).says("the probe app did not start: Process crashed").says("VerifyError");
    fs::write(&class, saved).unwrap();

    let code = code_folder(&bed);
    fs::write(code.join("lib/x86_64/libdata.so"), "longer").unwrap();
    verify().exits(1).says("[not-started] the launcher threw").says("not the size that was staged");
    fs::write(code.join("strings"), "").unwrap();
    verify().exits(3).says("did not start: Unable to find instrumentation");

    // A new bundle is a new app.
    sandbox.write("input/libdata.so", "two");
    sandbox.run("update").success();
    sandbox.run("fetch").success();
    verify().success();
    assert_app_is_gone(&bed, &sandbox);
}

#[test]
fn only_the_client_with_the_token_is_served() {
    let (bed, sandbox) = with_device(project(PASSING));
    bed.verify(&sandbox, "--as-app --probe text").success();
    let script = repository().join("tests/fixtures/device/agent_clients.py");
    let mut clients = bed.command(&sandbox, "python3", "");
    let ran = run(clients.arg(script).arg(ID)).success();
    assert_eq!(ran.stdout, "no token: \nwrong token: \nright token: D\nagain: \nended: -1\n");
}

#[test]
fn the_emulators_script_passes_only_if_the_probes_do_and_the_program_stays_up() {
    let probe = "[[probe]]\nrun = ['tool', 'name']\nstdout = 'tool'\n";
    let (bed, sandbox) = with_device(project(&format!("{probe}{APP}")));
    let check = |app: &str, page_size: &str| {
        let stay = format!("exec -a com.example.app \"$LIBS/libtool.so\" orphan {}", tag(&sandbox));
        fs::write(bed.data("app.sh"), format!("{app}\n{stay}")).unwrap();
        fs::write(bed.data("log"), "").unwrap();
        let tool = Path::new(JNIPACK).parent().unwrap().display();
        let mut bash = bed.command(&sandbox, "bash", "");
        bash.arg(repository().join(".github/actions/emulator/check.sh"));
        bash.env("PATH", format!("{tool}:{}", std::env::var("PATH").unwrap()));
        bash.envs([("RESULTS", "results"), ("PAGE_SIZE", page_size), ("START_APP", "true")]);
        run(bash.envs([("START_SECONDS", "3"), ("STEADY_SECONDS", "0")]))
    };
    check("echo state: Running", "4096").success().says("| state: Running");
    assert!(sandbox.text("results/probes.xml").contains("context: as-app"));
    assert_eq!(sandbox.text("results/logcat.txt"), "state: Running\n");
    assert!(sandbox.path("results/screen.png").is_file());
    check("echo state: Running; exit", "4096").exits(1).says("no process left");

    sandbox.write("jnipack.toml", sandbox.text("jnipack.toml").replace("t = 'tool'", "t = 'no'"));
    let ran = check("echo state: Cannot start", "16384").exits(1);
    ran.says("not 16384").says("the probes did not pass").says("the program is not running");
}

#[test]
#[ignore = "Robolectric is slow to start"]
fn slow_the_instrumentation_runs_a_command_on_androids_own_classes() {
    let (bed, sandbox) = with_device(project(PASSING));
    bed.verify(&sandbox, "--as-app --probe text").success();
    let code = code_folder(&bed);
    let source = "tests/fixtures/device/ProbeInstrumentationTest.java";
    let robolectric = Robolectric::new(&sandbox, &[source]);
    let libraries = format!("-Dlibraries={}", code.join("lib/x86_64").display());
    let apk = code.join("base.apk");
    let class = "dev.jnipack.ProbeInstrumentationTest";
    robolectric.passes(apk.to_str().unwrap(), 36, class, &[&libraries]);
}

#[test]
#[ignore = "installs large programs"]
fn slow_opencode_passes_its_probes_and_takes_a_turn_over_https() {
    let (bed, sandbox) = with_device(network::project(&network::opencode_probes()));
    let ran = bed.verify(&sandbox, "--as-app --json --dns localhost").success();
    assert_eq!(each(&ran, "/name"), ["version", "rg", "bun", "server", "terminal", "turn", "dns"]);
    assert!(each(&ran, "/answers")[5].contains("answer-42"));
    assert_app_is_gone(&bed, &sandbox);
}
