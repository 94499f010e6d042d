//! A folder on disk ships what its owner would publish.

use std::fs;

use super::packages::{ARCHIVE, OWN_ARCHIVE, record};
use crate::support::{
    Sandbox,
    archives::zip,
    elf::Elf,
    files_below,
    keys::{SigningKey, keystore},
    server::Server,
};

const TABLE: &str = "[[folder]]\npath = \"server\"\nat = \"/opt/server\"\n";

/// A work tree whose `server` holds `files`, each with its own name as its text.
fn project(files: &str, ignored: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in files.split_whitespace() {
        sandbox.write(&format!("server/{file}"), file);
    }
    sandbox.write(".git/info/exclude", "*.local\n");
    sandbox.write(".gitignore", ignored);
    sandbox.write("jnipack.toml", TABLE);
    sandbox
}

/// The files and links below /opt/server.
fn shipped(sandbox: &Sandbox) -> String {
    let bytes = fs::read(sandbox.path(OWN_ARCHIVE)).unwrap_or_else(|_| sandbox.read(ARCHIVE));
    let mut names = Vec::new();
    for entry in tar::Archive::new(&bytes[..]).entries().unwrap().flatten() {
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let link = entry.link_name_bytes().map(|it| format!("->{}", String::from_utf8_lossy(&it)));
        if !entry.header().entry_type().is_dir() {
            names.extend(
                path.strip_prefix("opt/server/")
                    .map(|it| it.to_owned() + &link.unwrap_or_default()),
            );
        }
    }
    names.join(" ")
}

const UNTIDY: &str = "main.py .env a.local a.log keep.log dist/app.js dist/app.map tests/t.py \
    lib/util.py lib/__pycache__/util.pyc py/pyvenv.cfg py/lib/a.map out/CACHEDIR.TAG notes.swp";

#[test]
fn what_git_ignores_stays_out_with_caches_and_environments() {
    let sandbox = project(UNTIDY, "\u{feff}.env\r\n*.log\r\n!keep.log\r\n/server/dist/\r\n");
    fs::create_dir_all(sandbox.home().join(".config/git")).unwrap();
    fs::write(sandbox.home().join(".config/git/ignore"), "*.swp\n").unwrap();
    sandbox.run("fetch").success().stderr_has(
        "/opt/server: left out .env, a.local, a.log, dist/, notes.swp (ignored by git); \
         py/ (virtual environment); lib/__pycache__/, out/ (cache)",
    );
    assert_eq!(shipped(&sandbox), "keep.log lib/util.py main.py tests/t.py");

    sandbox.write("server/other.log", "what stays out is no change");
    sandbox.run("fetch --locked").success().says("up to date");
    sandbox.append(".gitignore", "tests\n");
    sandbox.run("fetch").success();
    assert_eq!(shipped(&sandbox), "keep.log lib/util.py main.py");
}

#[test]
fn include_and_exclude_adjust_what_ships() {
    let sandbox = project(UNTIDY, ".env\n*.log\n*.swp\n*.map\ndist\n");
    for (keys, expected) in [
        ("include = ['dist']\nexclude = ['tests', '*.py']", "dist/app.js dist/app.map"),
        ("include = ['./dist/app.js']\nexclude = ['*.py', '!main.py']", "dist/app.js main.py"),
        ("include = ['dist', '*.map']\nexclude = ['*.py', 'app.js']", "dist/app.map"),
        ("include = ['lib']\nexclude = ['/main.py', 'tests/']", "lib/util.py"),
        ("include = ['__pycache__', '.env']\nexclude = ['*.py']", ".env lib/__pycache__/util.pyc"),
    ] {
        sandbox.write("jnipack.toml", format!("{TABLE}{keys}"));
        sandbox.run("fetch").success().never_says("nothing that ships");
        assert_eq!(shipped(&sandbox), expected, "{keys}");
    }
    sandbox.write("jnipack.toml", format!("{TABLE}include = ['dsit']"));
    sandbox.run("fetch").success().stderr_has("nothing that ships matches `dsit`");
    for bad in [r"dist\app.js", "../x", "", "[z-a]"] {
        sandbox.write("jnipack.toml", format!("{TABLE}exclude = ['{bad}']"));
        sandbox.run("fetch").exits(2).says("is not a pattern").says("jnipack.toml:4");
    }
}

#[test]
fn a_folder_that_is_itself_ignored_ships() {
    for ignored in ["server\nnode_modules", "server/*\n!.gitkeep\nnode_modules", "*"] {
        let sandbox = project("index.js node_modules/a/dist/a.js __pycache__/a", ignored);
        sandbox.write("server/node_modules/a/.gitignore", "dist");
        sandbox.run("fetch").success();
        let expected = "index.js node_modules/a/.gitignore node_modules/a/dist/a.js";
        assert_eq!(shipped(&sandbox), expected, "{ignored}");
        sandbox.write("server/.env", "");
        sandbox.run("fetch").exits(1).says(".env (environment variables)");
    }
}

#[test]
fn a_secret_ships_only_if_include_names_it() {
    let sandbox = project("main.py conf/.env.production .env.example", "");
    let key = SigningKey::ec("Other");
    sandbox.write("server/conf/blob", keystore("android", &[("key", &key)]));
    sandbox.write("server/conf/other", &key.pkcs8);
    sandbox.write("server/conf/certificate", &key.certificate);
    for keys in ["", "include = ['conf']", "include = ['conf/*', '**']"] {
        sandbox.write("jnipack.toml", format!("{TABLE}{keys}"));
        sandbox.run("fetch").exits(1).says(
            "conf/.env.production (environment variables), conf/blob (a keystore), conf/other (a private key)",
        );
        assert!(!sandbox.path("jniLibs/jnipack.json").exists());
    }
    sandbox.write("jnipack.toml", "");
    let add = "add path:server --at /opt/server";
    let refused = sandbox.run(add).exits(1);
    let line = refused.stderr.lines().find(|line| line.contains("include = ")).unwrap();
    sandbox.run("add path:server/conf/blob --at /opt/blob").exits(1).says("blob (a keystore)");
    sandbox.run(&format!("{add} --exclude conf")).success();
    sandbox.run(&format!("{add} --exclude '*.example'")).success();
    sandbox.run("fetch").success();
    assert_eq!(shipped(&sandbox), "main.py");

    sandbox.write("jnipack.toml", format!("{TABLE}{line}"));
    sandbox.run("fetch").success();
    assert!(shipped(&sandbox).contains("conf/blob"));
    sandbox.write("jnipack.toml", TABLE);
    for command in ["fetch", "apk --unsigned --out a.apk"] {
        sandbox.run(command).exits(1).says("conf/blob (a keystore)");
    }
}

#[test]
fn the_key_that_signs_never_ships() {
    let sandbox = project("main.py", "");
    let bytes = keystore("android", &[("key", &SigningKey::ec("Release"))]);
    sandbox.write("server/copy.p12", &bytes);
    sandbox.write("release.p12", &bytes);
    for (manifest, name) in [
        (format!("{TABLE}include = ['*.p12']"), "/opt/server/copy.p12"),
        ("[[file]]\nname = 'libk.so'\npath = 'release.p12'\ndata = true".to_owned(), "libk.so"),
    ] {
        sandbox.write("jnipack.toml", manifest);
        sandbox.run("fetch").success();
        let key = "--ks release.p12 --ks-pass pass:android";
        for command in [
            format!("apk --out a.apk {key}"),
            format!("release --out dist {key}"),
            "fetch --signing-key release.p12".to_owned(),
        ] {
            sandbox.run(&command).exits(1).says(&format!("{name} is the key that signs"));
        }
        assert!(!sandbox.path("a.apk").exists() && !sandbox.path("dist").exists());
    }
}

#[test]
fn the_file_of_the_key_s_password_never_ships() {
    let sandbox = project("main.py", "");
    sandbox.write("server/notes.txt", "android\n");
    sandbox.write("release.p12", keystore("android", &[("key", &SigningKey::ec("Release"))]));
    sandbox.run("fetch").success();
    let refused = sandbox.run("apk --out a.apk --ks release.p12 --ks-pass file:server/notes.txt");
    refused.exits(1).says("/opt/server/notes.txt is the key that signs the app or its password");
}

#[test]
fn an_older_lock_that_shipped_more_stops_with_the_line_to_add() {
    for edit in ["", "an edit, after which the digest tells nothing"] {
        let sandbox = project("index.js", "");
        sandbox.write("server/node_modules/a/index.js", "a".repeat(1000));
        sandbox.run("fetch").success();
        let shipped_whole = &record(&sandbox)["roots"]["arm64-v8a"]["packages"][0];
        let old = format!(
            "format = 2\n[[root]]\nabi = 'arm64-v8a'\n[[root.folder]]\nat = '/opt/server'\n\
             source = 'path:server'\narchive-sha256 = {}\ndata-size = {}\n",
            shipped_whole["archive_sha256"], shipped_whole["data_size"]
        );
        sandbox.write("jnipack.lock", &old);
        fs::remove_dir_all(sandbox.path("jniLibs")).unwrap();
        sandbox.run("fetch --locked").success();

        sandbox.write(".gitignore", "node_modules\n.env");
        sandbox.append("server/index.js", edit);
        sandbox.write("server/.env", "");
        sandbox.write("server/__pycache__/a", "");
        let line = "include = [\"/node_modules\"]\n    exclude = [\"/.env\", \"__pycache__\"]";
        for command in ["fetch", "fetch --locked", "add path:server/index.js --at /opt/other.js"] {
            sandbox.run(command).exits(2).says(line);
            assert_eq!(sandbox.text("jnipack.lock"), old);
        }
        sandbox.append("jnipack.toml", line);
        sandbox.run(if edit.is_empty() { "fetch --locked" } else { "fetch" }).success();
        assert_eq!(shipped(&sandbox), "index.js node_modules/a/index.js");
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_leaves_the_folder_ships_its_target_or_is_an_error() {
    let sandbox = project("main.py", "*.log");
    let link = |target: &std::path::Path, name: &str| {
        std::os::unix::fs::symlink(target, sandbox.path(name)).unwrap()
    };
    for file in ["config.json", "packages/a/a.js", "packages/a/a.log", ".env"] {
        sandbox.write(file, file);
    }
    link("../config.json".as_ref(), "server/config.json");
    link(&sandbox.path("server/main.py"), "server/absolute.py");
    link("../packages/a".as_ref(), "server/a");
    link("../../server".as_ref(), "packages/a/back");
    sandbox.run("fetch").success();
    assert_eq!(shipped(&sandbox), "a/a.js a/back->.. absolute.py->main.py config.json main.py");
    sandbox.write("config.json", "edited");
    sandbox.run("fetch").success();
    let config = super::packages::in_archive(&sandbox, "opt/server/config.json");
    assert_eq!(config.unwrap(), "edited");

    let outside = sandbox.home().join("model.bin");
    fs::write(&outside, "").unwrap();
    for (target, words) in [
        (outside.to_str().unwrap(), "lies outside the project"),
        ("../absent", "does not exist"),
        ("..", "holds the folder itself"),
        ("../.git/info/exclude", "is git's own"),
        ("../.env", "stray (environment variables)"),
        ("/usr/share/zoneinfo/UTC", "lies outside the project"),
    ] {
        fs::remove_file(sandbox.path("server/stray")).ok();
        link(target.as_ref(), "server/stray");
        sandbox.run("fetch").exits(1).says("stray").says(words);
    }
    sandbox.append("jnipack.toml", "include = ['stray']");
    sandbox.run("fetch").success();
    assert!(shipped(&sandbox).ends_with("stray->../../usr/share/zoneinfo/UTC"));
}

#[test]
fn a_single_file_stays_a_file_unless_it_is_called_an_archive() {
    let bytes = zip(&[("inner", b"inner")]);
    let url = Server::start().put("/model.npz", bytes.clone());
    for (source, flags, expected) in [
        ("path:model.pt", "--at /opt/server/m", "m"),
        (&url, "--at /opt/server/m", "m"),
        ("path:model.ZIP", "--at /opt/server/m.zip", "m.zip"),
        ("path:model.ZIP", "--at /opt/server/m", "m/inner"),
        ("path:model.pt", "--at /opt/server/m --member .", "m/inner"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("jnipack.toml", "");
        sandbox.write("model.pt", &bytes);
        sandbox.write("model.ZIP", &bytes);
        sandbox.run(&format!("add {source} {flags}")).success();
        sandbox.run("fetch").success();
        assert_eq!(shipped(&sandbox), expected, "{source} {flags}");
    }
}

#[test]
fn with_a_name_no_part_of_an_address_ships() {
    let sandbox = Sandbox::new();
    let url = Server::start().put("/SECRET/get-SECRET", Elf::static_program().build());
    sandbox.write("jnipack.toml", "");
    sandbox.run(&format!("add {url} --name libtool.so")).success();
    sandbox.run("release --out dist --unsigned --skip probes").success();
    assert!(record(&sandbox)["plans"]["arm64-v8a"]["programs"]["tool"].is_object());
    let documents = files_below(&sandbox.path("dist")).into_iter().map(|it| format!("dist/{it}"));
    for file in documents.chain(["jniLibs/jnipack.json".to_owned()]) {
        assert!(!String::from_utf8_lossy(&sandbox.read(&file)).contains("SECRET"), "{file}");
    }
}
