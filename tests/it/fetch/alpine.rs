use crate::{
    support::{
        CLOSED,
        alpine::{Key, Repository, TRUST},
        archives::tar_gz,
        server::Server,
    },
    world::{World, library, loader},
};

const MUSL: &str = "/v3.22/main/aarch64/musl-1.2.5-r1.apk";

#[test]
fn links_are_followed_and_a_version_is_chosen() {
    let world = World::new();
    world.edit_manifest("musl=1.2.5-r1", "musl");
    world.run("fetch").success().says("alpine:v3.22/main/musl=1.2.5-r1");
    assert_eq!(world.read("jniLibs/arm64-v8a/libstdcxx.so"), library("libstdc++.so.6", "alpine"));
}

#[test]
fn the_index_must_be_signed_by_a_trusted_key() {
    let mut world = World::new();
    world.alpine.key = Key::stranger();
    world.alpine.write_index();
    world.run("fetch").exits(1).says("does not verify");
    world.edit_manifest(TRUST, "");
    world.run("fetch").exits(1).says("not trusted").says("[alpine] keys");
}

#[test]
fn a_package_must_be_the_one_that_the_index_lists() {
    let (world, elsewhere) = (World::new(), Server::start());
    let members = [("lib/ld-musl-aarch64.so.1", &loader("other")[..])];
    Repository::new(&elsewhere, "v3.22/main/aarch64").add("musl=1.2.5-r1", &[], &members);
    world.server.put(MUSL, elsewhere.get(MUSL).unwrap().to_vec());
    world.run("fetch").exits(1).says("the signed index has C:");
}

#[test]
fn its_data_must_match_the_signed_datahash() {
    let world = World::new();
    let data = |origin| tar_gz(&[("lib/ld-musl-aarch64.so.1", &loader(origin))]);
    let package = world.server.get(MUSL).unwrap();
    let signed = package.strip_suffix(&data("1.2.5-r1")[..]).unwrap();
    world.server.put(MUSL, [signed, &data("other")].concat());
    world.run("fetch").exits(1).says("datahash");
}

#[test]
fn a_revision_that_left_the_index_stands_on_its_own_signature() {
    let mut world = World::new();
    let newer = world.publish_musl("1.2.5-r2");
    world.run("fetch --runtime alpine").success();
    assert_eq!(world.read("jniLibs/arm64-v8a/libldmusl.so"), loader("1.2.5-r1"));

    world.server.remove(MUSL);
    std::fs::remove_dir_all(world.path("jniLibs")).unwrap();
    world.run("fetch --locked").success();

    world.forget();
    std::fs::remove_file(world.path("jnipack.lock")).unwrap();
    world.server.put(MUSL, world.server.get(&newer).unwrap().to_vec());
    world.run("fetch").exits(1).says("another package: musl 1.2.5-r2");

    world.alpine.key = Key::stranger();
    world.publish_musl("1.2.5-r1");
    world.alpine.key = Key::trusted();
    world.publish_musl("1.2.5-r2");
    world.run("fetch").exits(1).says("does not verify");
}

#[test]
fn the_manifests_mirrors_are_tried_in_order() {
    let mut world = World::new();
    let mirrors = format!("[alpine]\nmirrors = [\"{CLOSED}\", \"{}\"]", world.server.url);
    world.edit_manifest("[alpine]", &mirrors);
    world.unset("JNIPACK_ALPINE_MIRROR").run("fetch").success().says("runtime `alpine`)");
}
