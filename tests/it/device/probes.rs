//! The three kinds of probe, their failures, and what is left afterwards.

use super::project;
use crate::support::device::{PASSING, each, press_ctrl_c, processes, run_while, tag, wait_until};

const EMULATE: &str = "verify-device --emulate";

fn server(steps: &str) -> String {
    format!("run = ['libtool.so', 'serve', '{{{{port}}}}', 'TAG']\nhttp = [{steps}]\n")
}

#[test]
fn every_kind_passes_and_names_its_context() {
    let sandbox = project(PASSING);
    let ran = sandbox.run(EMULATE).success().says("5 steps passed").says("not run: turn");
    ran.says("context emulator leaves unproven: Android's own kernel");

    let ran = sandbox.run(&format!("{EMULATE} --with turn --json")).success();
    assert_eq!(each(&ran, "/kind"), ["command", "command", "command", "http", "rpc", "http"]);
    assert_eq!(each(&ran, "/context"), ["emulator"; 6]);
    assert_eq!(each(&sandbox.run(&format!("{EMULATE} --probe rpc --json")), "/name"), ["rpc"]);
}

#[test]
fn each_failure_has_a_code_and_a_cause() {
    let run = |words: &str| format!("run = ['libtool.so', {words}]\n");
    let info = "{ request = 'GET /info', json.'/id' = 7 }";
    let model = |tool: &str, result: &str| {
        server("{ request = 'GET /turn', body = 'idle' }")
            + "env.MODEL = '{{model-url}}'\n"
            + &format!("model = {{ tool = '{tool}', arguments = {{}}, result = '{result}' }}\n")
    };
    let cases = [
        (run("'say', '1.4.4'") + "stdout = 'v{{version}}'", "wrong-answer", "be \"v1.2.3\""),
        (run("'fail', '2', ''"), "exited", "exit 2"),
        (run("'fail', '2', ''") + "exit = 3", "wrong-answer", "should be 3"),
        (run("'raise', '31'"), "seccomp", "close_range: allowed from Android 13"),
        (run("'raise', '9'"), "killed", "exit 137"),
        (
            run("'fail', '127', 'Error loading shared library libz.so.1: No such file'"),
            "missing-library",
            "libz.so.1",
        ),
        (
            run("'fail', '127', 'Error relocating /a: pwritev2: symbol not found'"),
            "missing-symbol",
            "pwritev2",
        ),
        (server("{ request = 'GET /health', json.'/ok' = true }"), "wrong-answer", "be JSON"),
        (server("{ request = 'GET /info', json.'/ok' = true }"), "wrong-answer", "/ok is missing"),
        (server(&format!("{info}, {{ request = 'GET /die', body = '' }}")), "seccomp", "159"),
        (server(info) + "env.PASSWORD = 'other'", "wrong-answer", "is 401"),
        (server("{ request = 'GET /never', body = '' }") + "timeout = 1", "timeout", "GET /never"),
        (run("'rpc'") + "rpc = [{ method = 'other' }]", "wrong-answer", "-32601"),
        (run("'fail', '0', ''") + "rpc = [{ method = 'echo' }]", "exited", "exit 0"),
        (model("shell", "43"), "wrong-answer", "the tool's result should be \"43\""),
    ];
    let table =
        |(index, case): (_, &(String, _, _))| format!("[[probe]]\nname = '{index}'\n{}\n", case.0);
    let sandbox = project(&cases.iter().enumerate().map(table).collect::<String>());
    let ran = sandbox.run(&format!("{EMULATE} --json")).exits(1);
    assert_eq!(each(&ran, "/failure/code"), cases.each_ref().map(|case| case.1));
    for (cause, (_, _, words)) in each(&ran, "/failure/cause").iter().zip(cases) {
        assert!(cause.contains(words), "expected {words:?} in {cause:?}");
    }
    assert_eq!(processes(&tag(&sandbox)), [""; 0]);
}

#[test]
fn a_timeout_shows_the_last_output_and_ends_even_orphans_that_resist() {
    let sandbox = project("[[probe]]\nname = 'slow'\nrun = ['libtool.so', 'resist', 'TAG']");
    let ran = sandbox.run(&format!("{EMULATE} --timeout 2")).exits(1);
    ran.says("[timeout] after 2 s").says("| still thinking").says("ended with SIGKILL");
    assert_eq!(processes(&tag(&sandbox)), [""; 0]);
}

#[test]
fn ctrl_c_leaves_no_process_and_no_file() {
    let mut sandbox = project("[[probe]]\nrun = ['libtool.so', 'hang', 'TAG']");
    let tag = tag(&sandbox);
    let scratch = tempfile::tempdir().unwrap();
    let ran = run_while(&mut sandbox.env("TMPDIR", scratch.path()).command(EMULATE), |pid| {
        wait_until("it has an orphan", || processes(&tag).iter().any(|it| it.contains("orphan")));
        press_ctrl_c(pid);
    });
    ran.exits(130);
    assert_eq!(processes(&tag), [""; 0]);
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_password_is_fresh_and_never_shown() {
    let probe = server("{ request = 'GET /headers', body = '<&>' }")
        + "env.PASSWORD = '{{password}}'\nheaders.x-key = '{{password}}'\n\
           basic-auth = 'user:{{password}}'\n";
    let sandbox = project(&format!("[[probe]]\nname = 'leaky'\n{probe}"));
    for format in ["", "--json"] {
        let ran = sandbox.run(&format!("{EMULATE} --junit probes.xml {format}")).exits(1);
        for text in [ran.stdout, sandbox.text("probes.xml")] {
            for place in ["password [hidden]", "x-key: [hidden]", "Basic [hidden]"] {
                assert!(text.contains(place), "expected {place:?} in {text}");
            }
        }
    }

    let sandbox = project("[[probe]]\nrun = ['libtool.so', 'digest', '{{password}}']");
    let digest = || each(&sandbox.run(&format!("{EMULATE} --json")).success(), "/output");
    assert_ne!(digest(), digest());
}

#[test]
fn junit_counts_each_outcome_and_stays_well_formed() {
    let failing = "[[probe]]\nname = '<a&\"b>'\nrun = ['libtool.so', 'fail', '1', \"]]>\\u001b\"]";
    let sandbox = project(&format!("{PASSING}{failing}"));
    sandbox.run(&format!("{EMULATE} --junit out/probes.xml")).exits(1).never_says("\u{1b}");
    let xml = sandbox.text("out/probes.xml");
    assert!(xml.contains(r#"tests="8" failures="1" errors="0" skipped="1""#), "{xml}");
    assert!(xml.contains("&lt;a&amp;&quot;b&gt;") && !xml.contains('\u{1b}'), "{xml}");
    let mut reader = quick_xml::Reader::from_str(&xml);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
}

#[test]
fn another_server_on_the_port_never_answers_for_ours() {
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = other.local_addr().unwrap().port();
    let probe = server("{ request = 'GET /info', json.'/id' = 7 }");
    project(&format!("[[probe]]\nport = {port}\n{probe}")).run(EMULATE).exits(3).says("is in use");
}

#[test]
fn a_changed_file_fails_though_its_probes_pass() {
    let sandbox = project(PASSING);
    let path = "jniLibs/arm64-v8a/libtool.so";
    sandbox.write(path, [sandbox.read(path), vec![0]].concat());
    sandbox.run(&format!("{EMULATE} --probe text")).exits(1).says("not the pinned ones");
}

#[test]
fn what_qemu_ignores_is_refused() {
    let sandbox = project(PASSING);
    let ran = sandbox.run(&format!("{EMULATE} --page-size 16384"));
    ran.exits(3).says("qemu 10.0.0 does not give pages of 16384 bytes");
    sandbox.run(&format!("{EMULATE} --syscalls")).exits(3).says("qemu logged no system call");
}

#[test]
fn a_starter_without_its_filter_is_unproven_and_its_notice_is_not_judged() {
    let sandbox = project(
        "[[probe]]\nrun = ['tool', 'fail', '0', \"jnipack: no seccomp filter\\nv1.2.3\"]\n\
        stderr = 'v{{version}}'",
    );
    let words = "the starter, which got no seccomp filter";
    sandbox.run(&format!("{EMULATE} --junit probes.xml")).success().says(words);
    assert!(sandbox.text("probes.xml").contains(words));
    let ran = sandbox.run(&format!("{EMULATE} --json")).success().says(words);
    assert_eq!([each(&ran, "/starter_unproven"), each(&ran, "/output")], [["true"], ["v1.2.3"]]);
}

#[test]
fn a_path_has_no_version() {
    let sandbox = project("");
    sandbox.append("jnipack.toml", "[[probe]]\nrun = ['/bin/sh']\nstdout = '{{version}}'");
    sandbox.run(EMULATE).exits(2).says("/bin/sh has no version");
}
