//! The relay's HTTP, judged by Node's client and server.

use std::process::Command;

use super::{servers::SERVERS, *};
use crate::support::{Sandbox, device::without_network, files_below};

fn with_classes() -> Sandbox {
    let sandbox = Sandbox::new();
    let shim = repository().join("gradle-shim/java");
    let mut javac = Command::new("javac");
    javac.args(["-Xlint:all", "-Werror", "-d"]).arg(sandbox.path(""));
    javac.args(files_below(&shim).iter().map(|name| shim.join(name)));
    run(javac.args(["HttpFuzz.java", "RelayAlone.java", "UnixConnector.java"].map(fixture)))
        .success();
    sandbox
}

#[test]
fn the_web_view_s_requests_pass_and_no_others() {
    let phone = installed(&SERVERS, 29);
    let mut app = phone.start_app();
    serve(&phone, &mut app, "node /opt/ports/server.js 8080", "8080 user:secret");
    outside(&mut app, &format!("node {}", quoted(&fixture("relay.js"))))
        .success()
        .says("all passed");
}

#[test]
fn damaged_requests_are_refused_or_read_one_way() {
    let counts = run(with_classes().program("java").arg("dev.jnipack.HttpFuzz")).success().stdout;
    let counts = Vec::from_iter(counts.split_whitespace().map(|it| it.parse::<u32>().unwrap()));
    assert!(counts[0] > 5000 && counts[1] > 5000, "taken and refused: {counts:?}");
}

#[test]
fn the_origin_lasts_and_the_cookie_does_not() {
    let sandbox = with_classes();
    sandbox.write("show", "echo $ORIGIN $COOKIE; curl -s -H \"Cookie: ${COOKIE%%;*}\" $ORIGIN");
    let launch = |before: &str| {
        let line = format!("{before} java RelayAlone absent new/state sh show");
        let said = run(without_network(&sandbox, "sh").args(["-c", &line]));
        let said = said.success().says("The program is not listening").stdout;
        Vec::from_iter(said.split(' ').take(2).map(str::to_owned))
    };
    let (first, second) = (launch(""), launch(""));
    assert!(first[0] == second[0] && first[1] != second[1], "{first:?} {second:?}");

    // Another app has the port on the address that browsers try first.
    let (name, port) = first[0].rsplit_once(':').unwrap();
    sandbox.write(
        "squat.py",
        format!(
            "import socket, subprocess, sys\n\
             held = socket.create_server(('::1', {port}), family=socket.AF_INET6)\n\
             subprocess.check_call(sys.argv[1:])"
        ),
    );
    let moved = launch("python3 squat.py");
    assert!(moved[0].starts_with(name) && moved[0] != first[0], "{moved:?}");
    assert_eq!(launch("")[0], first[0]);

    sandbox.write("new/state", "http://example.org:80\n");
    let fresh = launch("");
    assert!(fresh[0].contains(".localhost:") && !fresh[0].starts_with(name), "{fresh:?}");
}
