//! How an image's layers are applied.

use serde_json::{Value, json};

use crate::support::{
    Sandbox,
    archives::gzip,
    debian::{Mirror, TRUST},
    elf::Elf,
    files_below,
    images::TestImage,
    layers::{Files, layer, layer_of},
    server::Server,
};

const TABLE: &str = "[image]\noci = \"./image\"\ncommand = \"app\"\n";
const LOADER: &str = "lib/ld-musl-aarch64.so.1*";

fn with_image(image: &TestImage) -> Sandbox {
    let sandbox = Sandbox::new();
    image.write_layout(&sandbox.path("image"));
    sandbox.write("jnipack.toml", TABLE);
    sandbox
}

/// An image that starts a static program, below these layers.
fn image(layers: &[Vec<u8>]) -> TestImage {
    let base = layer_of(&[("start*", &Elf::static_program().build())]);
    TestImage::new("arm64", json!({ "Entrypoint": ["/start"] }), &[&[base], layers].concat())
}

fn project(layers: &[&[&str]]) -> Sandbox {
    with_image(&image(&Vec::from_iter(layers.iter().map(|lines| layer(lines)))))
}

#[track_caller]
fn fetched(sandbox: &Sandbox) -> Files {
    sandbox.run("fetch").success();
    Files::staged(sandbox, "arm64-v8a")
}

#[test]
fn a_whiteout_hides_only_what_lower_layers_have() {
    let lower: &[&str] = &["a/d/x=secret", "a/d/e/y=secret", "a/f=kept", "a/l -> d"];
    for (upper, left) in [
        (&["a/.wh.d"][..], &["f", "l"][..]),
        (&["a/.wh.l", "a/.wh.none"], &["d", "d/e", "d/e/y", "d/x", "f"]),
        (&["a/d/.wh..wh..opq"], &["d", "f", "l"]),
        (&["a/d/e/new", "a/d/.wh..wh..opq"], &["d", "d/e", "d/e/new", "f", "l"]),
        (&["a/d/new", "a/.wh.d"], &["d", "d/new", "f", "l"]),
        (&["a/l/.wh.e", "a/l/new"], &["d", "d/new", "d/x", "f", "l"]),
        (&["a/l/", "a/l/.wh..wh..opq"], &["d", "d/e", "d/e/y", "d/x", "f", "l"]),
        (&["a/d -> f"], &["d", "f", "l"]),
        (&["a/d=file"], &["d", "f", "l"]),
        (&["a/d%", "a/f|", "a/g => a/f"], &["l"]),
        (&["a/f/below", "a/.wh.d"], &["f", "f/below", "l"]),
    ] {
        let sandbox = project(&[lower, upper]);
        assert_eq!(fetched(&sandbox).below("/a"), left, "{upper:?}");
        let archive = sandbox.read("jniLibs/jnipack-arm64-v8a.tar");
        let ships_secret = archive.windows(6).any(|bytes| bytes == b"secret");
        assert_eq!(ships_secret, left.contains(&"d/x"), "{upper:?}");
    }
}

#[test]
fn hard_links_keep_their_bytes_and_a_program_is_staged_once() {
    let [program, removed] = ["a", "b"].map(|it| Elf::static_program().payload(it).build());
    let sandbox = with_image(&image(&[
        layer_of(&[("bin/a*", &program), ("bin/b => bin/a", b""), ("bin/old*", &removed)]),
        layer(&["etc/a=old", "opt/c => bin/b"]),
        layer(&["etc/b => etc/a", "etc/a=new", "bin/.wh.a", "bin/.wh.old"]),
    ]));
    let files = fetched(&sandbox);
    assert!(files.holds("/bin/b", &program) && files.holds("/opt/c", &program));
    assert!(files.holds("/etc/a", "new") && files.holds("/etc/b", "old"));
    assert_eq!(files.open("/bin/a"), None);
    // The entry point, the starter and this program.
    assert_eq!(files_below(&sandbox.path("jniLibs/arm64-v8a")).len(), 3);
    sandbox.run("verify").success();
}

#[test]
fn every_compression_gives_the_same_root() {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};
    // umoci's `insert` ends a layer right after its last file.
    let mut unpadded = layer(&["etc/b=cut"]);
    unpadded.truncate(unpadded.len() - 1024 - 509);
    let tars = [layer(&["etc/a=text"]), Vec::new(), vec![0; 1024], unpadded];
    type Compress = fn(&[u8]) -> Vec<u8>;
    let compressions: [Compress; 3] =
        [gzip, <[u8]>::to_vec, |tar| compress_to_vec(tar, CompressionLevel::Fastest)];
    for compress in compressions {
        let mut image = image(&tars);
        image.layers.iter_mut().for_each(|(tar, blob)| *blob = compress(tar));
        let files = fetched(&with_image(&image));
        assert!(files.holds("/etc/a", "text") && files.holds("/etc/b", "cut"));
    }
}

#[test]
fn a_wrong_diff_id_is_refused_even_if_the_layer_was_decoded_before() {
    let mut image = image(&[layer(&["etc/a=one"])]);
    let sandbox = with_image(&image);
    fetched(&sandbox);
    image.layers[1].0 = layer(&["etc/a=two"]);
    image.write_layout(&sandbox.path("image"));
    for sandbox in [&sandbox, &with_image(&image)] {
        sandbox.run("fetch").exits(1).says("layer 2").says("diff id");
    }
}

#[test]
fn a_damaged_layer_is_refused_and_nothing_is_staged() {
    let declared = |size: u64| {
        let mut header = tar::Header::new_gnu();
        header.set_path("big").unwrap();
        header.set_size(size);
        header.set_cksum();
        [header.as_bytes(), &b"short"[..]].concat()
    };
    for (tar, words) in [
        (layer(&["../escape"]), "has `..` in its path"),
        (layer(&["a => ../../etc/passwd"]), "has `..` in its path"),
        (layer(&["a => etc/none"]), "which is no file"),
        (layer(&["a/.wh..."]), "whiteout of no name"),
        (layer(&["a -> b", "b -> a", "a/c"]), "circle of links"),
        (layer(&["a", "a/b"]), "lies below a file"),
        (layer(&[". -> etc"]), "is not a folder"),
        (layer(&["a/".repeat(101)]), "more than 100 folders deep"),
        (declared(5 << 30), "`big` has 5.0 GiB, more than 4.0 GiB"),
        (declared(100), "not the size that it declares"),
        (vec![0; 2 << 20], "long after its last entry"),
        (vec![b'x'; 600], "damaged"),
    ] {
        let sandbox = with_image(&image(&[tar]));
        sandbox.run("fetch").exits(1).says("the image: layer 2: ").says(words);
        assert!(!sandbox.path("jniLibs/jnipack.json").exists());
    }
}

#[test]
fn links_lead_no_higher_than_the_top() {
    let sandbox = project(&[&[
        "a/up -> ../../../../etc",
        "a/up/one=1",
        "a/absolute -> /etc",
        "a/absolute/two=2",
        "a/libs -> /.jnipack-libs",
        "a/libs/libx.so=3",
        "a/log -> /dev/stdout",
        "dev/null%",
        "data/seed=4",
        "data/app/theirs=5",
    ]]);
    sandbox.run("fetch").success().says("left out /.jnipack-libs/libx.so, /data/app/theirs");
    let files = Files::staged(&sandbox, "arm64-v8a");
    assert_eq!(files.below("/a"), ["absolute", "up"]);
    assert!(files.holds("/etc/one", "1") && files.holds("/a/up/two", "2"));
    assert_eq!(files.below("/data"), ["seed"]);
}

#[test]
fn folders_that_are_not_merged_into_usr_are_merged() {
    let program = Elf::program().needs("libz.so.1").needs("liblocal.so").build();
    let sandbox = with_image(&TestImage::new(
        "arm64",
        json!({ "Cmd": ["sh"] }),
        &[
            layer_of(&[
                (LOADER, &Elf::loader().build()),
                ("lib/libz.so.1*", &Elf::library("libz.so.1").build()),
                ("usr/local/lib/liblocal.so*", &Elf::library("liblocal.so").build()),
                ("bin/busybox*", &program),
            ]),
            layer(&[
                "bin/sh -> /bin/busybox",
                "usr/bin/env -> ../../bin/busybox",
                "usr/lib/libz.so.1 -> ../../lib/libz.so.1",
                "usr/bin/sh -> /etc/alternatives/sh",
                "etc/alternatives/sh -> /bin/sh",
                "bin/sed -> busybox",
                "usr/bin/sed*=#!/bin/sh",
                "lib/conf -> ../etc/conf",
                "etc/conf=conf",
                "lib64 -> lib",
                "etc/busybox-paths.d/busybox=/bin/removed",
            ]),
        ],
    ));
    sandbox.run("fetch").success().says("left out /bin/sed: the image has another");
    let files = Files::staged(&sandbox, "arm64-v8a");
    for path in ["/bin/sh", "/usr/bin/sh", "/usr/bin/env", "/etc/alternatives/sh"] {
        assert!(files.holds(path, &program), "{path}");
    }
    assert!(files.holds("/bin/sed", "#!/bin/sh") && files.holds("/lib/conf", "conf"));
    assert!(files.holds("/lib64/libz.so.1", Elf::library("libz.so.1").build()));
    assert_eq!(files.open("/bin/removed"), None);
}

#[test]
fn the_launchers_settings_stand_and_exclude_spares_copyright_files() {
    let sandbox = project(&[&[
        "etc/hosts=10.0.0.1 builder",
        "etc/resolv.conf -> /run/resolv.conf",
        "etc/passwd=redis:x:999:999::/var/lib/redis:/bin/sh",
        "etc/ssl/certs/ca-certificates.crt=old",
        "usr/share/doc/a/README=long",
        "usr/share/doc/a/copyright=free",
        "usr/share/doc/b -> a",
        "lib/big.a=unused",
    ]]);
    sandbox.append("jnipack.toml", "exclude = [\"/usr/share/doc\", \"/lib/*.a\"]\n");
    let files = fetched(&sandbox);
    assert_eq!(files.below("/etc"), ["ssl", "ssl/certs"]);
    assert_eq!(files.below("/usr/share/doc"), ["a", "a/copyright", "b"]);
    assert_eq!(files.open("/lib/big.a"), None);
    let record: Value = serde_json::from_slice(&sandbox.read("jniLibs/jnipack.json")).unwrap();
    let users = &record["roots"]["arm64-v8a"]["image"]["users"];
    assert_eq!(*users, json!(["redis:x:999:999::/var/lib/redis:/bin/sh"]));
}

#[test]
fn folders_and_packages_win_over_the_image() {
    let mut sandbox = project(&[&[
        "app/main=image",
        "app/kept=image",
        "app/folder/inner=image",
        "app/file=image",
        "app/link -> /etc",
        "etc/toolrc=image",
        "usr/local/bin/hello*=#!/start",
    ]]);
    let server = Server::start();
    let mirror = Mirror::new(&server);
    mirror.serve(&mut sandbox);
    mirror.add("trixie", "tool=1-1", "", &[("./etc/toolrc", b"package")]);
    let own = ["main", "folder", "file/inner", "link/inner"];
    own.iter().for_each(|name| sandbox.write(&format!("app/{name}"), "own"));
    sandbox.write("app/hello", "#!/start own");
    let folder = "[[folder]]\npath = \"app\"\nat = \"/app\"\ncommands = { hello = \"hello\" }";
    let package = "[[package]]\ndebian = \"trixie/tool\"";
    sandbox.write("jnipack.toml", format!("{TRUST}\n{TABLE}{folder}\n{package}\n"));
    let files = fetched(&sandbox);
    own.iter().for_each(|name| assert!(files.holds(&format!("/app/{name}"), "own"), "{name}"));
    assert!(files.holds("/app/kept", "image") && files.holds("/etc/toolrc", "package"));
    assert!(files.holds("/usr/local/bin/hello", "#!/start own"));
    assert_eq!(files.below("/etc"), ["toolrc"]);
    assert!(!files.0.contains_key("/app/folder/inner"));
    sandbox.run("verify").success();
}

#[test]
fn only_what_the_image_starts_must_work() {
    let tar = layer_of(&[
        (LOADER, &Elf::loader().build()),
        ("opt/bin/good*", &Elf::program().needs("libown.so").build()),
        ("opt/lib/libown.so", &Elf::library("libown.so").build()),
        ("bin/sh*", &Elf::program().build()),
        ("bin/broken*", &Elf::program().needs("libgone.so").build()),
        ("bin/foreign*", &Elf::static_program().machine(62).build()),
        ("bin/perl-script*", b"#!/usr/bin/perl\n"),
        ("opt/entry*", b"#!/usr/bin/env good\n"),
        ("usr/bin/env -> sh", b""),
        ("opt/plain", b"#!/bin/sh\n"),
        ("opt/bare*", b"echo\n"),
    ]);
    let env = ["PATH=/opt/bin:/bin", "LD_LIBRARY_PATH=/opt/lib"];
    for (mut config, failure) in [
        (json!({ "Cmd": ["good", "broken"] }), None),
        (json!({ "Entrypoint": ["./entry"], "WorkingDir": "/opt", "Cmd": ["--flag"] }), None),
        (json!({ "Cmd": ["broken"] }), Some("libgone.so")),
        (json!({ "Entrypoint": ["/opt/entry"], "Cmd": ["broken"] }), Some("libgone.so")),
        (json!({ "Cmd": ["/bin/sh", "-c", "exec broken -v"] }), Some("libgone.so")),
        (json!({ "Cmd": ["perl-script"] }), Some("a script for `/usr/bin/perl`")),
        (json!({ "Cmd": ["none"] }), Some("no folder on its PATH has it")),
        (json!({ "Cmd": ["foreign"] }), Some("no program for arm64-v8a")),
        (json!({ "Cmd": ["/opt/plain"] }), Some("not executable")),
        (json!({ "Cmd": ["/opt/bare"] }), Some("no `#!` line")),
        (json!({ "Cmd": ["good"], "Volumes": { "/storage/db": {} } }), Some("android-folder")),
    ] {
        config["Env"] = json!(env);
        let sandbox = with_image(&TestImage::new("arm64", config, std::slice::from_ref(&tar)));
        match failure {
            None => sandbox.run("fetch").success(),
            Some(words) => sandbox.run("fetch").exits(1).says(words),
        };
    }
}

#[test]
fn the_databases_packages_are_in_the_report_the_sbom_and_the_notices() {
    let status = "var/lib/dpkg/status=Package: tool\nStatus: install ok installed\n\
        Architecture: arm64\nVersion: 1:2.0+b1\nDescription: a tool\n Version: 9\n\n\
        Package: purged\nStatus: deinstall ok config-files\nVersion: 1\n";
    let sandbox = project(&[&[
        "etc/os-release=ID=debian\nVERSION_ID=\"13\"\n",
        status,
        "var/lib/dpkg/info/tool:arm64.list=/.\n/lib\n/lib/tool.dat\n/usr/share/removed\n",
        "lib/tool.dat=12345",
        "usr/share/doc/tool/copyright=Format: x\n\nLicense: GPL-2+\n",
        "var/lib/dpkg/status.d/tzdata=Package: tzdata\nVersion: 2025b\n",
        "var/lib/dpkg/status.d/tzdata.md5sums=0123  usr/share/UTC\n",
        "usr/share/UTC=UTC",
        "lib/apk/db/installed=P:zlib\nV:1.3-r2\nA:aarch64\nL:Zlib\nF:etc\nR:z\n\n",
        "etc/z=z",
    ]]);
    sandbox.run("fetch").success();
    let report = sandbox.run("report --json").success().json();
    assert_eq!(
        report["roots"][0]["packages"][0]["installed"],
        json!([
            { "name": "tool", "version": "1:2.0+b1", "size": 5 },
            { "name": "tzdata", "version": "2025b", "size": 3 },
            { "name": "zlib", "version": "1.3-r2", "size": 1 },
        ])
    );
    sandbox.run("report").success().says("1 image").says("tzdata").never_says("purged");

    sandbox.run("release --out dist --unsigned --skip probes").success();
    let sbom: Value = serde_json::from_slice(&sandbox.read("dist/sbom.cdx.json")).unwrap();
    let components = sbom["components"].as_array().unwrap();
    let named = |name: &str| components.iter().find(|it| it["name"] == name).expect(name);
    assert_eq!(named("tool")["purl"], "pkg:deb/debian/tool@1:2.0%2Bb1?arch=arm64&distro=debian-13");
    assert_eq!(named("tool")["licenses"], json!([{ "license": { "name": "GPL-2+" } }]));
    assert_eq!(named("zlib")["licenses"], json!([{ "expression": "Zlib" }]));
    assert_eq!(named("image")["type"], "container");
    let inside = ["tool", "tzdata", "zlib"].map(|name| &named(name)["bom-ref"]);
    let edge = json!({ "ref": named("image")["bom-ref"], "dependsOn": inside });
    assert!(sbom["dependencies"].as_array().unwrap().contains(&edge));
    let notices = sandbox.text("dist/THIRD-PARTY-NOTICES.md");
    for words in ["### `tool`", "License: GPL-2+", "### `Zlib`"] {
        assert!(notices.contains(words), "{words} is not in {notices}");
    }
}
