//! Python, Node, Go and nginx on private ports.

use std::{process::Command, sync::LazyLock};

use super::*;
use crate::starter::{
    app::{as_app, built_once},
    kernels::Kernel,
};

pub static SERVERS: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = built_once("ports-go", &["tests/fixtures/ports/server.go"], |folder| {
        let mut go = Command::new("go");
        go.env("CGO_ENABLED", "0").env("GOTOOLCHAIN", "local").args(["build", "-o"]);
        run(go.arg(folder.join("server")).arg(fixture("server.go"))).success();
    });
    let folder = real::kept("ports-servers");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(built.join("server"), folder.join("server")).unwrap();
    let packages = ["python3", "nodejs", "nginx", "curl"];
    let packages = packages.map(|name| format!("[[package]]\ndebian = 'trixie/{name}'\n")).concat();
    let files = "[[file]]\nname = 'libgo.so'\npath = 'server'\n\
                 [[file]]\nname = 'libplain.so'\npath = 'server'\nstarter = false\n";
    stage(Arch::X86_64, "servers", &(packages + files))
});

#[test]
fn a_program_sees_what_the_kernel_would_show_it() {
    let phone = installed(&SERVERS, 28);
    let mut app = phone.start_app();
    let line = "python3 /opt/ports/sockets.py";
    let real = app.run("run", BUNDLE, line).success().says("no_descriptor_is_left").stdout;
    app.ask("private", BUNDLE, "22000");
    assert_eq!(app.run("run", BUNDLE, line).success().stdout, real);

    let sockets = phone.path(&format!("data/data/{BUNDLE}/root/.jnipack-ports"));
    assert!(sockets.join("7001").exists() && !sockets.join("22000").exists());
    app.run("run", BUNDLE, "python3 -c pass").success();
    assert_eq!(sockets.read_dir().unwrap().count(), 0, "the next start removes stale sockets");
}

/// The guest has no JVM, so the launcher builds the root and the commands here.
#[test]
#[ignore = "takes minutes"]
fn slow_a_program_sees_the_same_on_an_arm64_kernel() {
    let phone = Phone::new(Arch::Arm64, 35);
    let staged = stage(Arch::Arm64, "arm64", "[[package]]\ndebian = 'trixie/python3-minimal'\n");
    phone.install(BUNDLE, &staged);
    copy(&as_app(Arch::Arm64), &phone.path("as_app"));
    copy(&phone.allowed_numbers(), &phone.path("allowed"));
    let mut app = phone.start_app();
    let command = |app: &mut App| {
        let described = app.ask("describe", BUNDLE, "python3 /opt/ports/sockets.py");
        let words = described.split('\0').skip_while(|word| !word.ends_with("/libjnipack.so"));
        Vec::from_iter(["/as_app", "/", "/allowed"].into_iter().chain(words).map(String::from))
    };
    let real = command(&mut app);
    app.ask("private", BUNDLE, "22000");
    let mut ran = Kernel::Pages16K.run(&phone.path(""), &[command(&mut app), real], 900);
    let real = ran.pop().unwrap().success().says("no_descriptor_is_left");
    assert_eq!(ran.pop().unwrap().success().stdout, real.stdout);
}

#[test]
fn servers_answer_their_family_and_the_relay_and_nobody_else() {
    let phone = installed(&SERVERS, 35);
    let mut app = phone.start_app();
    let python = |port| format!("python3 -m http.server -b :: -d /opt {port}");
    let servers = [
        (python(8081), 8081, "/ports", "Directory listing for /ports/"),
        ("node /opt/ports/server.js 8082".into(), 8082, "/sized", "ok"),
        ("libgo.so".into(), 8083, "/", ":8083"),
        ("nginx -c /opt/ports/nginx.conf".into(), 80, "/go", "Go at 127.0.0.1:8083"),
    ];
    let browse = |path| format!("curl -fsSL -H \"Cookie: ${{COOKIE%%;*}}\" $ORIGIN{path}");
    let mut origins = Vec::new();
    for (server, port, path, says) in servers {
        origins.push(serve(&phone, &mut app, &server, &port.to_string()));
        outside(&mut app, &browse(path)).success().says(says);
        for host in ["localhost", "127.0.0.1", "[::1]"] {
            let curl = format!("curl -fsSL http://{host}:{port}{path}");
            app.run("run", BUNDLE, &format!("/bin/sh -c 'env -i /usr/bin/{curl}'"))
                .success()
                .says(says);
            outside(&mut app, &curl).exits(7);
        }
        outside(&mut app, &format!("curl -fsS $ORIGIN{path}")).exits(22).says("403");
    }
    origins.dedup();
    assert_eq!(origins.len(), 1, "each relay has the first one's origin");
    // nginx redirects a folder to its own port, and sends the file with sendfile.
    let relay = port_of(&origins[0]);
    let redirect = outside(&mut app, &format!("{} -I", browse("/ports").replace("-fsSL", "-s")));
    redirect.says(&format!("Location: {}/ports/", origins[0]));
    outside(&mut app, &browse("/ports/nginx.conf")).success().says("listen 80 deferred");
    assert_eq!(listeners(&mut app), [relay, relay]);
    let taken_outside = format!("import socket; socket.create_server(('', {relay}))");
    app.run("run", BUNDLE, &format!("python3 -c {}", quoted(&taken_outside))).success();

    app.ask("start", BUNDLE, &python(22000));
    let patient = "curl -fsS --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:22000";
    outside(&mut app, patient).success().says("Directory listing");
    app.run("run", BUNDLE, patient).success().says("Directory listing");
    assert_eq!(listeners(&mut app), [22000, relay, relay]);
}

#[test]
fn no_way_of_listening_stays_real() {
    let phone = installed(&SERVERS, 29);
    let mut app = phone.start_app();
    let line = "python3 /opt/ports/listeners.py";
    assert_eq!(app.run("run", BUNDLE, line).success().stdout, "8\n");
    app.ask("private", BUNDLE, "");
    assert_eq!(app.run("run", BUNDLE, line).success().stdout, "0\n");
}

#[test]
fn a_program_that_would_listen_openly_is_not_started() {
    let phone = installed(&SERVERS, 35);
    let mut app = phone.start_app();
    app.ask("private", BUNDLE, "");
    let refusal = app.ask("run", BUNDLE, "libplain.so");
    assert!(refusal.contains("libplain.so starts without it: set `starter = true`"), "{refusal}");

    let mut gcc = Command::new("gcc");
    gcc.args(["-m32", "-static", "-nostdlib", "-o"]);
    gcc.arg(phone.path(&format!("data/app/{BUNDLE}/lib/lib32.so")));
    run(gcc.arg(fixture("empty.c"))).success();
    let ran = app.run("run", BUNDLE, &format!("/data/app/{BUNDLE}/lib/lib32.so"));
    ran.exits(126).says("the ports of a 32-bit program cannot be kept private");

    // qemu-user has no seccomp filters.
    let mut qemu = Command::new("qemu-aarch64-static");
    qemu.arg(repository().join("gradle-shim/starter/arm64-v8a/libjnipack.so"));
    qemu.arg("--root").arg(phone.path("")).args(["--private-ports", "--", "/bin/true"]);
    run(&mut qemu).exits(126).says("the ports of /bin/true cannot be kept private");
}
