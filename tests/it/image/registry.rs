//! Where images come from.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use goblin::elf::header::{EM_AARCH64, EM_X86_64};
use serde_json::{Value, json};

use crate::support::{
    CLOSED, Sandbox,
    archives::{gzip, noise, tar},
    elf::Elf,
    files_below,
    images::{TestImage, TestIndex, digest_of},
    server::{Fault, Seen, Server},
    sha256,
};

const PASSWORD: &str = "hunter2";
const TOKEN: &str = "Bearer sesame";

fn image(platform: &str, note: &str) -> TestImage {
    let machine = if platform == "amd64" { EM_X86_64 } else { EM_AARCH64 };
    let program = Elf::static_program().machine(machine).build();
    let notes = tar(&[("srv/note", format!("note {note} of {platform}").as_bytes())]);
    let base = tar(&[("usr/bin/tool", &program), ("srv/noise", &noise(20_000))]);
    TestImage::new(platform, json!({ "Entrypoint": ["/usr/bin/tool"] }), &[base, notes])
}

fn index(note: &str) -> TestIndex {
    TestIndex::of(&[image("amd64", note), image("arm64/v8", note)])
}

fn project(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("jnipack.toml", format!("[image]\noci = \"{source}\"\ncommand = \"app\"\n"));
    sandbox
}

/// A project that takes `team/app:1` from a registry.
fn published() -> (Sandbox, Server, TestIndex) {
    let (server, index) = (Server::start(), index("one"));
    (project(&index.publish(&server, "team/app", "1")), server, index)
}

fn forget(sandbox: &Sandbox) {
    for folder in [sandbox.cache(), sandbox.path("jniLibs")] {
        fs::remove_dir_all(folder).ok();
    }
}

#[track_caller]
fn assert_ships(sandbox: &Sandbox, text: &str) {
    let holds_it = |name: &String| {
        memchr::memmem::find(&sandbox.read(&format!("jniLibs/{name}")), text.as_bytes()).is_some()
    };
    assert!(files_below(&sandbox.path("jniLibs")).iter().any(holds_it), "{text} is not staged");
}

fn basic() -> String {
    BASE64_STANDARD.encode(format!("me:{PASSWORD}"))
}

fn host(server: &Server) -> &str {
    server.url.trim_start_matches("http://")
}

fn write_home(sandbox: &Sandbox, name: &str, json: impl ToString) {
    let path = sandbox.home().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, json.to_string()).unwrap();
}

fn log_in(sandbox: &Sandbox, server: &Server, entry: Value) {
    write_home(sandbox, ".docker/config.json", json!({ "auths": { host(server): entry } }));
}

/// Makes `registry` ask for a token from the server that is returned.
fn token_service(registry: &Server) -> Server {
    let service = Server::start();
    let realm = service.put("/token", r#"{"access_token": "sesame"}"#);
    registry.guard("/v2/", TOKEN, &format!(r#"Bearer realm="{realm}",service="tests""#));
    service
}

fn authorizations(seen: &[Seen]) -> Vec<&str> {
    let mut all = Vec::from_iter(seen.iter().flat_map(|it| it.headers.get("authorization")));
    all.dedup();
    all.into_iter().map(String::as_str).collect()
}

fn layer_path(note: &str) -> String {
    format!("/v2/team/app/blobs/sha256:{}", sha256(&image("arm64/v8", note).layers[1].1))
}

#[test]
fn each_abi_takes_its_platform_and_the_lock_outlives_the_tag() {
    let (sandbox, server, first) = published();
    let manifest = sandbox.text("jnipack.toml");
    sandbox.write("jnipack.toml", format!("abi = [\"arm64-v8a\", \"x86_64\"]\n{manifest}"));
    sandbox.run("fetch").success();
    let lock: toml::Table = sandbox.text("jnipack.lock").parse().unwrap();
    let source = format!("oci:{}/team/app:1@sha256:{}", host(&server), digest_of(&first.top));
    for (pin, manifest) in lock["pin"].as_array().unwrap().iter().zip([1, 0]) {
        assert_eq!(pin["source"].as_str(), Some(&*source));
        assert_eq!(pin["archive-sha256"].as_str(), Some(digest_of(&first.manifests[manifest])));
    }
    let mut paths = Vec::from_iter(server.take_seen().into_iter().map(|it| it.path));
    paths.sort();
    assert!(paths.windows(2).all(|pair| pair[0] != pair[1]), "asked twice: {paths:?}");

    index("two").publish(&server, "team/app", "1");
    forget(&sandbox);
    sandbox.run("fetch --locked").success();
    assert_ships(&sandbox, "note one of arm64/v8");
    assert_ships(&sandbox, "note one of amd64");
    sandbox.run("verify").success();
}

#[test]
fn a_missing_platform_or_tag_is_explained() {
    let server = Server::start();
    let others = ["amd64", "arm/v7"].map(|it| TestImage::new(it, json!({}), &[]));
    let reference = TestIndex::of(&others).publish(&server, "app", "1");
    let ran = project(&reference).run("fetch").exits(2);
    ran.says("no linux/arm64 image for arm64-v8a, only linux/amd64, linux/arm/v7");
    project(&format!("{reference}.0")).run("fetch").exits(3).says("its tag");

    let sandbox = project("./app");
    others[0].write_layout(&sandbox.path("app"));
    sandbox.run("fetch").exits(2).says("only linux/amd64");
}

#[test]
fn every_blob_is_verified() {
    let (sandbox, server, index) = published();
    sandbox.run("fetch").success();
    let mut paths = Vec::from_iter(server.take_seen().into_iter().skip(1).map(|it| it.path));
    paths.push(format!("/v2/team/app/manifests/sha256:{}", digest_of(&index.top)));
    assert_eq!(paths.len(), 5);
    for path in paths {
        let right = server.get(&path).unwrap();
        server.put(&path, [&right[..], b" "].concat());
        forget(&sandbox);
        sandbox.run("fetch").exits(1).says("is pinned");
        server.put(&path, &right[..]);
    }
    let [amd64, arm64] = [0, 1].map(|at| digest_of(&index.manifests[at]));
    sandbox.write("jnipack.lock", sandbox.text("jnipack.lock").replace(arm64, amd64));
    sandbox.run("fetch").exits(1).says("is pinned");
}

#[test]
fn a_layer_resumes_and_one_that_comes_twice_is_downloaded_once() {
    let (server, mut image) = (Server::start(), image("arm64", "one"));
    image.layers.push(image.layers[0].clone());
    let path = format!("/v2/app/blobs/sha256:{}", sha256(&image.layers[0].1));
    let sandbox = project(&TestIndex::of(&[image]).publish(&server, "app", "1"));
    server.fail(&path, &[Fault::DropAfter(1000)]);
    sandbox.run("fetch").success().never_says("another jnipack");
    let asked = server.take_seen().into_iter().filter(|it| it.path == path);
    let ranges = Vec::from_iter(asked.map(|it| it.headers.get("range").cloned()));
    assert_eq!(ranges, [None, Some("bytes=1000-".into())]);
}

#[test]
fn the_password_goes_to_the_token_service_and_the_token_to_the_registry_alone() {
    let (mut sandbox, server, _) = published();
    let (service, storage, proxy) = (token_service(&server), Server::start(), Server::start());
    sandbox.env("http_proxy", &proxy.url).env("no_proxy", host(&storage));
    service.guard("/token", &format!("Basic {}", basic()), "Basic");
    sandbox.run("fetch").exits(3).says(&format!("docker login {}", host(&server)));
    service.take_seen();

    log_in(&sandbox, &server, json!({ "auth": basic() }));
    let layer = layer_path("one");
    let moved = storage.put("/layer", &server.get(&layer).unwrap()[..]);
    server.fail(&layer, &[Fault::Answer(307, format!("location: {moved}"))]);
    sandbox.run("fetch").success().never_says("sesame").never_says(&basic());
    let [asked] = &service.take_seen()[..] else { panic!("one token serves the whole image") };
    assert_eq!(
        [&asked.fields["scope"], &asked.fields["service"]],
        ["repository:team/app:pull", "tests"]
    );
    assert_eq!(authorizations(&server.take_seen()), [TOKEN]);
    let stored = storage.take_seen();
    assert_eq!((stored.len(), authorizations(&stored).len(), proxy.take_seen().len()), (1, 0, 0));
    for folder in [sandbox.path(""), sandbox.cache()] {
        for name in files_below(&folder) {
            let text = String::from_utf8_lossy(&fs::read(folder.join(&name)).unwrap()).into_owned();
            assert!(![PASSWORD, &basic(), "sesame"].iter().any(|it| text.contains(it)), "{name}");
        }
    }

    // A host that the registry redirects to cannot ask for the login.
    forget(&sandbox);
    server.fail(&layer, &[Fault::Answer(307, format!("location: {moved}"))]);
    storage.guard("/", TOKEN, &format!(r#"Bearer realm="{}/token""#, storage.url));
    sandbox.run("fetch").exits(3).says("401");
    let stored = storage.take_seen();
    assert_eq!((stored.len(), authorizations(&stored).len()), (1, 0));
}

#[test]
fn a_public_image_needs_no_login_and_an_expired_token_is_renewed() {
    let (sandbox, server, _) = published();
    let service = token_service(&server);
    log_in(&sandbox, &service, json!({ "auth": basic() }));
    let expired =
        format!("content-length: 0\r\nwww-authenticate: Bearer realm=\"{}/token\"", service.url);
    server.fail(&layer_path("one"), &[Fault::Answer(401, expired)]);
    sandbox.run("fetch").success();
    let seen = service.take_seen();
    assert_eq!((seen.len(), authorizations(&seen).len()), (2, 0));
}

#[test]
fn an_identity_token_is_posted_and_follows_no_redirect() {
    let (sandbox, server, _) = published();
    let (service, other) = (token_service(&server), Server::start());
    log_in(&sandbox, &server, json!({ "auth": basic(), "identitytoken": PASSWORD }));
    service.fail("/token", &[Fault::Answer(307, format!("location: {}/token", other.url))]);
    sandbox.run("fetch").exits(3).never_says(PASSWORD);
    assert!(other.take_seen().is_empty());
    sandbox.run("fetch").success();
    let posted = service.take_seen().pop().unwrap();
    assert!(posted.headers["content-type"].ends_with("form-urlencoded"));
    assert_eq!(
        [&posted.fields["grant_type"], &posted.fields["refresh_token"]],
        ["refresh_token", PASSWORD]
    );
}

#[test]
fn podmans_login_comes_first_and_no_mistake_shows_a_secret() {
    let (sandbox, server, _) = published();
    server.guard("/v2/", &format!("Basic {}", basic()), r#"Basic realm="tests""#);
    log_in(&sandbox, &server, json!(PASSWORD));
    sandbox.run("fetch").exits(2).says("config.json has a mistake in line 1").never_says(PASSWORD);
    log_in(&sandbox, &server, json!({ "username": "you", "password": PASSWORD }));
    sandbox.run("fetch").exits(3).says("config.json is not enough").never_says(PASSWORD);
    let auths = json!({ "auths": { format!("{}/team", host(&server)): { "auth": basic() } } });
    write_home(&sandbox, ".config/containers/auth.json", auths);
    sandbox.run("fetch").success();
}

#[cfg(unix)]
#[test]
fn a_credential_helper_is_asked_for_the_registrys_host() {
    use std::os::unix::fs::PermissionsExt;
    let (mut sandbox, server, _) = published();
    server.guard("/v2/", &format!("Basic {}", basic()), "Basic");
    let config = json!({ "credsStore": "other", "credHelpers": { host(&server): "vault" } });
    write_home(&sandbox, ".docker/config.json", config);
    sandbox.env("PATH", sandbox.home());
    sandbox.run("fetch").exits(3).says("docker-credential-vault, which").says("is not on PATH");
    let helper = |lines: &str| {
        write_home(&sandbox, "docker-credential-vault", format!("#!/bin/sh\n{lines}\n"));
        let path = sandbox.home().join("docker-credential-vault");
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    };
    helper(&format!("echo {PASSWORD}; echo {PASSWORD} >&2; exit 1"));
    sandbox.run("fetch").exits(3).says("names, failed").never_says(PASSWORD);
    let answer = json!({ "Username": "me", "Secret": PASSWORD });
    helper(&format!("read host; [ \"$1 $host\" = 'get {}' ] && echo '{answer}'", host(&server)));
    sandbox.run("fetch").success();
}

#[test]
fn the_cache_and_a_mirror_each_replace_the_registry() {
    let (sandbox, server, _) = published();
    sandbox.run("fetch --offline").exits(3).says("--offline");
    sandbox.run("fetch").success();
    server.take_seen();
    // Pruning keeps the layers, even when it runs elsewhere.
    crate::support::run(sandbox.command("cache prune").current_dir(sandbox.home())).success();
    sandbox.run("cache prune").success();
    fs::remove_dir_all(sandbox.path("jniLibs")).unwrap();
    sandbox.run("fetch --offline --locked").success();
    sandbox.run("vendor mirror --offline").success().says("holds 1 package");
    assert_eq!(files_below(&sandbox.path("mirror/sha256")).len(), 5);

    forget(&sandbox);
    sandbox.run("fetch --offline --locked").exits(3);
    sandbox.run("fetch --locked --mirror mirror").success();
    forget(&sandbox);
    sandbox.write("jnipack.toml", format!("mirror = \"mirror\"\n{}", sandbox.text("jnipack.toml")));
    sandbox.run("fetch --locked").success();
    assert_ships(&sandbox, "note one");
    assert!(server.take_seen().is_empty());
}

#[test]
fn update_follows_the_tag_or_goes_to_another() {
    let (sandbox, server, _) = published();
    let manifest = sandbox.text("jnipack.toml");
    sandbox.run("fetch").success();
    sandbox.run("outdated --check").success().says("current");
    sandbox.run("update app").success().says("nothing to update");
    // A change for another platform is none for this project.
    TestIndex::of(&[image("arm64/v8", "one")]).publish(&server, "team/app", "1");
    sandbox.run("outdated --check").success();

    let second = index("two");
    second.publish(&server, "team/app", "1");
    sandbox
        .run("outdated --check")
        .exits(1)
        .says(&format!("newer: sha256:{}", digest_of(&second.top)));
    sandbox.run("update").success().says("updated 1 package");
    assert_eq!(sandbox.text("jnipack.toml"), manifest);
    sandbox.run("fetch --locked").success();
    assert_ships(&sandbox, "note two");
    sandbox.run("cache prune").success();
    let old = layer_path("one").split_once(':').unwrap().1.to_owned();
    assert!(!files_below(&sandbox.cache()).iter().any(|name| name.ends_with(&old)));

    index("three").publish(&server, "team/app", "2");
    sandbox.run("update app --to 3").exits(3);
    sandbox.run("update app --to 2").success().says("1 → 2");
    assert_eq!(sandbox.text("jnipack.toml"), manifest.replace("app:1", "app:2"));
    sandbox.run("fetch --locked").success();
    assert_ships(&sandbox, "note three");
}

#[test]
fn a_digest_in_the_manifest_moves_only_beside_a_tag() {
    let (server, first, second) = (Server::start(), index("one"), index("two"));
    let tagged = first.publish(&server, "app", "latest");
    second.publish(&server, "app", "latest");
    let [old, new] = [&first, &second].map(|it| digest_of(&it.top));
    for (name, expected) in [(&*tagged, new), (tagged.trim_end_matches(":latest"), old)] {
        let sandbox = project(&format!("{name}@sha256:{old}"));
        sandbox.run("fetch").success();
        assert_ships(&sandbox, "note one");
        sandbox.run("update").success();
        assert!(sandbox.text("jnipack.toml").contains(&format!("{name}@sha256:{expected}")));
        sandbox.run("fetch --locked").success();
    }
}

#[test]
fn doctor_and_outdated_tell_a_dropped_image_from_a_registry_out_of_reach() {
    let (sandbox, server, index) = published();
    sandbox.run("fetch").success();
    sandbox.run("doctor").says(&format!("{}/ has 1 package", server.url));
    server.remove(&format!("/v2/team/app/manifests/sha256:{}", digest_of(&index.top)));
    server.remove("/v2/team/app/manifests/1");
    sandbox.run("outdated").success().says("dropped");
    sandbox.run("doctor").says("does not have oci:");
    for name in ["jnipack.toml", "jnipack.lock"] {
        let closed = CLOSED.trim_start_matches("http://");
        sandbox.write(name, sandbox.text(name).replace(host(&server), closed));
    }
    sandbox.run("outdated").exits(3).says("cannot be reached");
}

#[test]
fn an_image_on_disk_is_read_in_every_form_and_an_edit_is_taken_up() {
    type Write = fn(&Sandbox, &str);
    let forms: [(&str, Write); 5] = [
        ("./app", |sandbox, note| index(note).write_layout(&sandbox.path("app"))),
        ("./app", |sandbox, note| image("arm64", note).write_layout(&sandbox.path("app"))),
        ("app.tar", |sandbox, note| sandbox.write("app.tar", index(note).archive())),
        ("app.tgz", |sandbox, note| sandbox.write("app.tgz", gzip(&index(note).archive()))),
        ("app.tar", |sandbox, note| {
            let mut image = image("arm64", note);
            image.layers.push(image.layers[0].clone());
            sandbox.write("app.tar", image.old_docker_archive("app:1"));
        }),
    ];
    for (source, write) in forms {
        let sandbox = project(source);
        sandbox.run("fetch").exits(3).says("there is no file or folder");
        write(&sandbox, "one");
        sandbox.run("fetch --offline").success();
        assert!(!sandbox.text("jnipack.lock").contains("sha256"));
        sandbox.run("verify").success();
        write(&sandbox, "two");
        sandbox.run("verify").exits(1);
        sandbox.run("fetch --locked").success();
        assert_ships(&sandbox, "note two of arm64");
    }
}

#[test]
fn a_layout_with_several_images_needs_a_name() {
    let sandbox = project("./app");
    let mut manifests = Vec::new();
    for note in ["one", "two"] {
        let index = index(note);
        index.write_layout(&sandbox.path("app"));
        manifests.push(index.top);
        manifests.last_mut().unwrap()["annotations"] =
            json!({ "io.containerd.image.name": format!("docker.io/library/app:{note}") });
    }
    sandbox
        .write("app/index.json", json!({ "schemaVersion": 2, "manifests": manifests }).to_string());
    sandbox.run("fetch").exits(2).says("several images: docker.io/library/app:one");
    for (name, code) in [("ne", 2), ("one", 0), ("app:two", 0)] {
        sandbox.write("jnipack.toml", format!("[image]\noci = \"./app:{name}\"\n"));
        sandbox.run("fetch").exits(code);
    }
    assert_ships(&sandbox, "note two");
}

#[test]
fn what_is_no_image_or_is_damaged_is_refused() {
    let sandbox = project("app.tar");
    for bytes in [&b""[..], b"text", &tar(&[("etc/hosts", b"")])] {
        sandbox.write("app.tar", bytes);
        sandbox.run("fetch").exits(2).says("docker save");
    }
    let mut index = index("one");
    let layer = sha256(&image("arm64/v8", "one").layers[1].1);
    index.blobs.insert(layer.clone(), gzip(&tar(&[])));
    sandbox.write("app.tar", index.archive());
    sandbox.run("fetch").exits(1).says(&format!("its blob {layer} hashes to"));
    index.blobs.remove(&layer);
    sandbox.write("app.tar", index.archive());
    sandbox.run("fetch").exits(1).says(&format!("it lacks blobs/sha256/{layer}"));
}

#[test]
fn mistakes_in_the_table_are_explained() {
    for (text, words) in [
        ("[image]\noci = 'https://localhost/app'", "with no scheme"),
        ("[image]\noci = 'me:hunter2@localhost/app'", "docker login"),
        ("[image]\noci = './'", "add `command"),
        ("[image]\noci = './a'\nports = { 8080 = 8081 }", "not a port below 1024"),
        ("[image]\noci = './a'\nports = { 80 = 81 }", "cannot listen on port 81"),
        ("[image]\noci = './a'\nports = { 80 = 8080, 81 = 8080 }", "repeats a port"),
        ("[[folder]]\nat = '/a'\noci = './a'", "an `[image]` table"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("jnipack.toml", text);
        sandbox.run("fetch --offline").exits(2).says(words).never_says(PASSWORD);
    }
}
