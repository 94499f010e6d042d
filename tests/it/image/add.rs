//! Adding an image, and removing it.

use serde_json::{Value, json};

use crate::support::{
    Sandbox,
    archives::tar,
    elf::{AARCH64, Elf, X86_64},
    files_below,
    images::{TestImage, TestIndex},
    server::Server,
};

const EMPTY: &str = "# Mine.\nabi = \"arm64-v8a\"\n";

/// An image whose entry point is a static program. Another program lacks its loader and a library.
fn image(platform: &str, mut config: Value) -> TestImage {
    let machine = if platform == "amd64" { X86_64 } else { AARCH64 };
    let server = Elf::static_program().machine(machine).build();
    let unused = Elf::program().machine(machine).needs("libgone.so.1").build();
    config["Entrypoint"] = json!(["/app/server"]);
    TestImage::new(platform, config, &[tar(&[("app/server", &server), ("opt/unused", &unused)])])
}

fn project(config: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("jnipack.toml", EMPTY);
    let index = TestIndex::of(&[image("arm64", config.clone()), image("amd64", config)]);
    sandbox.write("site.tar", index.archive());
    index.write_layout(&sandbox.path("layout"));
    sandbox
}

fn manifest(sandbox: &Sandbox) -> Value {
    toml::from_str(&sandbox.text("jnipack.toml")).unwrap()
}

fn exposing(ports: &[&str]) -> Value {
    json!({ "ExposedPorts": Value::from_iter(ports.iter().map(|port| (*port, json!({})))) })
}

#[test]
fn low_ports_are_mapped_and_the_advice_makes_an_app() {
    let sandbox = project(exposing(&["22/tcp", "53/udp", "80/tcp", "443", "8080/tcp"]));
    let said = sandbox.run("add oci:site.tar").success().says("added 1 image, 1 probe").stdout;
    let ports = json!({ "22": 8022, "53": 8053, "80": 8081, "443": 8443 });
    let expected = json!({
        "abi": "arm64-v8a",
        "image": { "oci": "site.tar", "command": "site", "ports": ports },
        "probe": [{ "run": ["site"], "port": 8081, "ready": "port" }],
    });
    assert_eq!(manifest(&sandbox), expected);
    sandbox.run("add oci:site.tar").success().says("has it already");

    sandbox.append("jnipack.toml", &said[said.find("\n[app]").unwrap()..]);
    assert_eq!(manifest(&sandbox)["app"]["port"], 8081);
    sandbox.run("fetch --locked --offline").success();
    sandbox.run("verify").success();

    let removed = sandbox.run("remove site --json").success().json();
    assert_eq!((&removed["image"], &removed["folders"]), (&json!("site.tar"), &json!([])));
    assert_eq!(manifest(&sandbox), json!({ "abi": "arm64-v8a" }));
    let text = sandbox.text("jnipack.toml");
    assert!(
        text.starts_with(EMPTY) && text.contains("# [app]") && !text.contains("probe"),
        "{text}"
    );
}

#[test]
fn the_probe_is_the_healthcheck_or_else_a_tcp_port() {
    let probe = |config| {
        let sandbox = project(config);
        let said = sandbox.run("add oci:./layout --command db").success().stdout;
        (manifest(&sandbox)["probe"][0].clone(), said)
    };
    let (by_port, said) = probe(exposing(&["53/udp", "6379/tcp"]));
    assert_eq!(by_port, json!({ "run": ["db"], "port": 6379, "ready": "port" }));
    assert!(said.contains("view = \"terminal\""), "{said}");

    let mut config = exposing(&["80/tcp"]);
    config["Healthcheck"] = json!({ "Test": ["CMD", "/app/server", "--format", "{{.Up}}"] });
    let ready = ["/app/server", "--format", "{{{{.Up}}"];
    assert_eq!(probe(config).0, json!({ "run": ["db"], "ready": ready }));

    let (none, said) = probe(exposing(&["53/udp"]));
    assert!(none.is_null() && said.contains("no probe"), "{said}");
}

#[test]
fn a_dry_run_describes_a_registry_s_image_and_writes_nothing() {
    let (sandbox, server) = (project(json!({})), Server::start());
    let mut config = exposing(&["80/tcp"]);
    config["Volumes"] = json!({ "/srv": {} });
    let name = TestIndex::of(&[image("arm64", config)]).publish(&server, "team/wiki", "1.2");
    let before = files_below(&sandbox.path(""));
    let added = sandbox.run(&format!("add oci:{name} --dry-run --json")).success().json();
    let expected = json!({ "command": "wiki", "ports": { "80": 8080 }, "volumes": ["/srv"], "web_port": 8080 });
    assert_eq!((&added["image"], &added["probes"]), (&expected, &json!(["wiki"])));
    assert_eq!((files_below(&sandbox.path("")), &*sandbox.text("jnipack.toml")), (before, EMPTY));

    sandbox.run(&format!("add oci:{name} --abi x86_64")).says("linux/arm64");
    assert_eq!(sandbox.text("jnipack.toml"), EMPTY);
    sandbox.run(&format!("add oci:{name}")).success();
    sandbox.run("fetch --locked --offline").success();
    for name in ["wiki", "/", &format!("oci:{name}")] {
        sandbox.run(&format!("remove {name} --dry-run")).success().says("would remove the image");
    }
}

#[test]
fn the_same_image_gains_abis_and_patterns_and_another_is_refused() {
    let sandbox = project(exposing(&["80/tcp"]));
    let layout = sandbox.path("layout").display().to_string().replace('\\', "/");
    sandbox.run(&format!("add 'oci:{layout}'")).success();
    sandbox.write("jnipack.toml", sandbox.text("jnipack.toml").replace("= 8080", "= 9000"));
    sandbox.run("add oci:./layout --abi x86_64 --exclude /opt").success();
    let table = json!({ "oci": "./layout", "command": "layout", "ports": { "80": 9000 }, "exclude": ["/opt"] });
    assert_eq!(manifest(&sandbox)["image"], table);
    assert_eq!(manifest(&sandbox)["abi"], json!(["arm64-v8a", "x86_64"]));
    sandbox.run("fetch --locked --offline").success();

    sandbox.run("add oci:site.tar").exits(2).says("`jnipack remove layout` first");
    sandbox.run("add oci:./layout --command other").exits(2).says("is `layout` already");
}

#[test]
fn each_mistake_gets_its_fix() {
    let sandbox = project(json!({}));
    sandbox.write("saved.tar", image("arm64", json!({})).old_docker_archive("saved:1"));
    for (request, fix) in [
        ("docker:nginx:1.27", "`oci:nginx:1.27`"),
        ("docker://example.org/a/b", "`oci:example.org/a/b`"),
        ("oci://example.org/a/b", "`oci:example.org/a/b`"),
        ("docker://me:hunter2@example.org/a", "`oci:IMAGE`"),
        ("docker-archive:saved.tar", "`oci:./saved.tar`"),
        ("docker-daemon:nginx:1", "docker save -o image.tar nginx:1"),
        ("nginx:1.27", "oci:IMAGE"),
        ("path:site.tar", "`oci:./site.tar`"),
        ("path:saved.tar", "`oci:./saved.tar`"),
        ("path:layout", "`oci:./layout`"),
        ("oci:layout", "`oci:./layout`"),
        ("oci:site.tar --at /opt/site", "--at is not for an image"),
        ("oci:site.tar --command a=/app/server", "give only its name"),
    ] {
        sandbox.run(&format!("add --offline {request}")).exits(2).says(fix).never_says("hunter2");
    }
    assert_eq!(sandbox.text("jnipack.toml"), EMPTY);
}

#[test]
fn a_dockerfile_gets_the_build_command_for_each_abi() {
    let sandbox = Sandbox::new();
    sandbox.write("jnipack.toml", "abi = [\"arm64-v8a\", \"x86_64\"]\n");
    sandbox.write("My App/Containerfile", "FROM scratch\n");
    let input = "-f 'My App/Containerfile' './My App'";
    for request in ["path:My App", "path:My App/Containerfile"] {
        (sandbox.run(&format!("add --offline '{request}'")).exits(2))
            .says(&format!("linux/arm64,linux/amd64 --output type=oci,dest=my-app.tar {input}"))
            .says(&format!("--platform linux/arm64 --manifest my-app {input}"))
            .says(&format!("--platform linux/amd64 --manifest my-app {input}"))
            .says("`jnipack add oci:my-app.tar`");
    }
    sandbox.write("Dockerfile", "FROM scratch\n");
    for request in ["Dockerfile", "oci:Dockerfile", "oci:./Dockerfile", "oci:."] {
        let ran = sandbox.run(&format!("add --offline {request} --abi x86_64")).exits(2);
        ran.says("--platform linux/amd64 --output").says("-f ./Dockerfile .").never_says("arm64");
    }
}
