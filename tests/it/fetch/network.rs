use std::process::Stdio;

use crate::{
    support::{files_below, server::Fault},
    world::{STAGED_TOOL, TARBALL, World, tool},
};

/// The Range header of each request for the tarball.
fn ranges(world: &World) -> Vec<String> {
    let requests = world.server.take_seen().into_iter().filter(|it| it.path == TARBALL);
    requests.map(|it| it.headers.get("range").cloned().unwrap_or_default()).collect()
}

fn status(code: u16, header: &str) -> Fault {
    Fault::Answer(code, format!("{header}content-length: 0"))
}

#[test]
fn passing_faults_are_retried_and_resumed() {
    use Fault::*;
    for (faults, expected) in [
        (vec![DropAfter(1000), DropAfter(500)], vec!["", "bytes=1000-", "bytes=1500-"]),
        (vec![DropAfter(1000), IgnoreRange], vec!["", "bytes=1000-"]),
        (vec![StallAfter(1000)], vec!["", "bytes=1000-"]),
        (vec![status(503, ""), status(429, "retry-after: 0\r\n")], vec!["", "", ""]),
    ] {
        let world = World::new();
        let timeout = if matches!(faults[0], StallAfter(_)) { 3 } else { 60 };
        world.server.fail(TARBALL, &faults);
        world.run(&format!("fetch --http-timeout {timeout}")).success().says("retrying");
        assert_eq!(ranges(&world), expected);
        assert_eq!(world.read(STAGED_TOOL), tool("1.0.0").build());
    }
}

#[test]
fn retries_end() {
    for (fault, requests) in
        [(status(500, ""), 4), (status(429, "retry-after: 3600\r\n"), 1), (status(404, ""), 1)]
    {
        let world = World::new();
        world.server.fail(TARBALL, &vec![fault; 9]);
        world.run("fetch").exits(3).says("HTTP");
        assert_eq!(ranges(&world).len(), requests);
    }
}

#[test]
fn retries_end_however_the_download_moves() {
    let by_turns = [2000, 1000].repeat(20).into_iter().map(Fault::RestartAndDrop).collect();
    for (faults, requests) in [(by_turns, 4), (vec![Fault::DropAfter(1); 40], 16)] {
        let world = World::new();
        world.server.fail(TARBALL, &faults);
        world.run("fetch").exits(3).says("broke off");
        assert_eq!(ranges(&world).len(), requests);
    }
}

#[test]
fn a_download_that_crawls_is_given_up() {
    let world = World::new();
    world.server.fail(TARBALL, &[Fault::Drip]);
    world.run("fetch --http-timeout 3").exits(3).says("too slow").says("--http-timeout");
}

#[test]
fn a_killed_run_is_resumed_and_its_litter_cleared() {
    let world = World::new();
    world.server.fail(TARBALL, &[Fault::StallAfter(1000)]);
    let mut child = world.command("fetch").stderr(Stdio::null()).spawn().unwrap();
    let partial = world.cache().join("v1/partial");
    let is_stalled = |name: &String| partial.join(name).metadata().is_ok_and(|it| it.len() == 1000);
    while !files_below(&partial).iter().any(is_stalled) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    world.write("jniLibs/.jnipack-tmp-left", "half a file");
    world.run("fetch").success();
    assert_eq!(ranges(&world), ["", "bytes=1000-"]);
    assert!(!files_below(&world.path("jniLibs")).iter().any(|name| name.contains("tmp")));
    world.run("verify").success();
}

#[test]
fn concurrent_runs_share_one_download() {
    let world = World::new();
    std::thread::scope(|scope| {
        for out in ["a", "a", "b", "c"] {
            let world = &world;
            scope.spawn(move || world.run(&format!("fetch --out {out}")).success());
        }
    });
    assert_eq!(ranges(&world).len(), 1);
    for out in ["a", "b", "c"] {
        world.run(&format!("verify {out}")).success();
    }
}

#[test]
fn offline_works_from_a_warm_cache_only() {
    let world = World::new();
    world.run("fetch --offline").exits(3).says("without --offline");
    assert!(world.server.take_seen().is_empty());
    world.run("fetch").success();
    world.server.take_seen();
    world.run("fetch --offline --out again").success();
    std::fs::remove_file(world.path("jnipack.lock")).unwrap();
    world.run("fetch --offline --out unlocked").success();
    assert!(world.server.take_seen().is_empty());
    assert_eq!(world.read("unlocked/jnipack.json"), world.read("jniLibs/jnipack.json"));
}
