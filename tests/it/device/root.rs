//! A root's archive in the sandbox.

use crate::support::{Sandbox, device::each, folders::tool_project};

fn staged() -> Sandbox {
    let sandbox = tool_project(if cfg!(target_arch = "x86_64") { "x86_64" } else { "arm64-v8a" });
    sandbox.run("fetch").success();
    sandbox
}

#[test]
fn a_command_and_a_path_of_the_root_run_on_a_fresh_copy() {
    let sandbox = staged();
    let probed = sandbox.run("verify-device --emulate --json").success();
    assert_eq!(each(&probed, "/outcome"), ["passed"; 2]);
    for program in ["tool", "/opt/tool/start", "sh -c tool"] {
        let ran = sandbox.run(&format!("run --emulate -- {program}")).success();
        assert_eq!(ran.stdout, "tool 1.2.3\n");
    }
}

#[test]
fn an_edit_that_is_not_staged_is_neither_run_nor_passed() {
    let sandbox = staged();
    sandbox.write("tool/new", "new");
    for line in ["run --emulate tool", "verify-device --emulate"] {
        sandbox
            .run(line)
            .exits(1)
            .says("tool has changed since it was staged")
            .says("jnipack fetch");
    }
}

#[test]
fn an_unknown_name_gets_the_nearest_before_any_probe_runs() {
    let sandbox = staged();
    sandbox.run("run --emulate -- tol").exits(2).says("the nearest are tool");
    sandbox.run("run --emulate -- /opt/tool/strat").exits(2).says("/opt/tool/start");
    sandbox.append("jnipack.toml", "[[probe]]\nrun = ['tol']\n");
    (sandbox.run("verify-device --emulate").exits(2))
        .says("no file or command `tol`")
        .says("the nearest are tool")
        .never_says("probing");
}

#[test]
fn a_mistyped_path_is_named_in_any_top_folder_of_the_archives() {
    let sandbox = staged();
    sandbox.write("app/serve", "#!/bin/sh\necho served\n");
    sandbox.append("jnipack.toml", "[[folder]]\npath = 'app'\nat = '/app'\n");
    sandbox.run("fetch").success();
    sandbox.run("run --emulate /app/sevre").exits(2).says("the nearest are /app/serve");
    for line in
        ["/app/serve", "/usr/bin/true", "/system/bin/true", "--share app:/app/b /app/b/serve"]
    {
        sandbox.run(&format!("run --emulate {line}")).never_says("the nearest are");
    }
    sandbox.append("jnipack.toml", "[[probe]]\nrun = ['/app/sevre']\n");
    sandbox.run("verify-device --emulate").exits(2).says("has no /app/sevre").never_says("probing");
}

#[test]
fn an_archive_that_differs_from_its_pin_is_not_unpacked() {
    let sandbox = staged();
    let names = crate::support::files_below(&sandbox.path("jniLibs"));
    let archive = format!("jniLibs/{}", names.iter().find(|it| it.ends_with(".tar")).unwrap());
    sandbox.append(&archive, "more");
    sandbox.run("run --emulate -- tool").exits(1).says("is pinned").says("jnipack fetch");
    std::fs::remove_file(sandbox.path(&archive)).unwrap();
    sandbox.run("verify-device --emulate").exits(1).says("is missing");
}

/// What a program can see of /opt, /etc and /usr, but for the files' times and inodes.
const LOOK: &str = "run --emulate -- sh -c 'cd /; find opt etc usr tmp/ | sort | xargs stat -c \"%n %F %a\"; \
    cat opt/tool/[abc]/*; ls ~'";

#[test]
fn a_kept_root_is_as_a_fresh_one_whatever_the_last_program_did() {
    let sandbox = staged();
    for name in ["a/one", "a/two", "b/one", "b/two", "c/one"] {
        sandbox.write(&format!("tool/{name}"), name);
    }
    sandbox.write("tool/large", vec![0; 9 << 20]);
    sandbox.run("fetch").success();
    let fresh = sandbox.run(LOOK).success().stdout;
    let inode = || {
        sandbox.run("run --emulate -- sh -c 'stat -c \"%i %z\" /opt/tool/large'").success().stdout
    };
    let first = inode();
    for mischief in [
        "echo x >a/one; touch -r a/two a/one; echo new >a/new; mkdir -p ~/d /tmp/d/e; chmod 0 /tmp/d",
        "mv a t; mv b a; mv t b",
        "mv a ~; ln -s ~/a a; rm c/one; mkdir -p c/one/deep; chmod 500 c/one",
        "rm -r b; mkfifo b; chmod +x a/one; chmod 0 c; echo >/etc/extra; rm /etc/passwd",
    ] {
        sandbox.run(&format!("run --emulate -- sh -ec 'cd /opt/tool; {mischief}'")).success();
        assert_eq!(sandbox.run(LOOK).success().stdout, fresh, "{mischief}");
    }
    assert_eq!(inode(), first);
    sandbox.run("verify-device --emulate").success();

    sandbox
        .run("run --emulate -- sh -ec 'cd ~/..; mv root moved; mkdir other; ln -s other root'")
        .success();
    assert_eq!(sandbox.run(LOOK).success().stdout, fresh);
    std::fs::remove_dir_all(sandbox.path("tool/c")).unwrap();
    sandbox.write("tool/a/one", "edited");
    sandbox.run("fetch").success();
    sandbox.run(LOOK).success().says("edited").never_says("tool/c");

    sandbox.run("cache prune").success().says("unpacked");
    assert_eq!(std::fs::read_dir(sandbox.cache().join("v1/roots")).unwrap().count(), 0);
}
