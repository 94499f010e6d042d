use crate::{
    support::{CLOSED, files_below, server::Server},
    world::{STAGED_TOOL, World},
};

fn staged(world: &World) -> Vec<Vec<u8>> {
    let names = files_below(&world.path("jniLibs"));
    names.iter().map(|name| world.read(&format!("jniLibs/{name}"))).collect()
}

/// A vendored project on a new machine, from which every registry is out of reach.
fn cut_off(runtime: &str) -> (World, Vec<Vec<u8>>) {
    let mut world = World::new();
    let url = world.server.put("/notes.txt", "notes");
    let file = format!("[[file]]\nname = \"libnotes.so\"\nurl = \"{url}\"\ndata = true\n");
    world.edit_manifest("[[runtime]]", &format!("{file}\n[[runtime]]"));
    world.run("fetch").success();
    world.run(&format!("fetch --runtime {runtime}")).success();
    let expected = staged(&world);
    world.run("vendor mirror").success().says("holds 6 packages");
    world.forget();
    world.server.remove("/notes.txt");
    for source in ["NPM", "ALPINE", "DEBIAN", "PYPI"] {
        world.env(&format!("JNIPACK_{source}_MIRROR"), "");
    }
    world.env("JNIPACK_MIRROR", CLOSED);
    (world, expected)
}

#[test]
fn the_folder_itself_serves_each_runtime() {
    for runtime in ["alpine", "spare"] {
        let (world, expected) = cut_off(runtime);
        world
            .run(&format!("fetch --locked --offline --mirror mirror --runtime {runtime}"))
            .success();
        assert_eq!(staged(&world), expected);
    }
}

#[test]
fn any_static_server_serves_it() {
    for runtime in ["alpine", "spare"] {
        let ((world, expected), server) = (cut_off(runtime), Server::start());
        for name in files_below(&world.path("mirror")) {
            server.put(&format!("/sub/{name}"), world.read(&format!("mirror/{name}")));
        }
        let mirror = format!("{}/sub", server.url);
        world.run(&format!("fetch --locked --mirror {mirror} --runtime {runtime}")).success();
        assert_eq!(staged(&world), expected);
    }
}

#[test]
fn the_manifest_can_name_it() {
    let (mut world, expected) = cut_off("alpine");
    world.unset("JNIPACK_MIRROR");
    world.write("jnipack.toml", format!("mirror = \"mirror\"\n{}", world.text("jnipack.toml")));
    world.run("fetch --locked --offline").success();
    assert_eq!(staged(&world), expected);
}

#[test]
fn a_changed_package_in_it_is_refused() {
    let (world, _) = cut_off("alpine");
    let names = files_below(&world.path("mirror"));
    let tarball = names.iter().find(|name| name.ends_with(".tgz")).unwrap();
    world.write(&format!("mirror/{tarball}"), "other bytes");
    world.run("fetch --locked --mirror mirror").exits(1);
    assert!(!world.path(STAGED_TOOL).exists());
}

#[test]
fn a_runtime_out_of_reach_is_left_out_and_named() {
    let world = World::new();
    world.run("fetch").success();
    world.forget();
    let ran = world.run(&format!("vendor mirror --alpine-mirror {CLOSED}")).success();
    ran.says("lacks runtime `alpine`").says("--runtime spare");
}
