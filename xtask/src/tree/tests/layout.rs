use std::{fs, io::Write};

use super::{Fixture, Member, empty, tar};
use crate::{
    checks::{
        listing::RootEntry,
        tests::elf::{Elf, X86_64},
    },
    project::manifest::root::Extra,
    tree::{InputKind, LocalSource, Shape},
};

#[test]
fn usr_is_merged_and_links_are_relative() {
    let mut fixture = Fixture::new();
    let members = [
        "bin/tool*",
        "usr/bin/tool -> /bin/tool",
        "sbin/old -> ../usr/bin/tool",
        "usr/bin/again => bin/tool",
        "lib -> usr/lib",
        "lib/app/conf -> /etc/app/conf",
        "lib/app/up -> ../../vendor/current/../x",
        "vendor/current -> /opt/v1/bin",
        "etc/app/conf",
        "etc/mtab -> /proc/mounts",
        "usr/lib/current -> app",
        "usr/lib/deep -> /opt/v1/bin",
        "usr/lib/sibling -> deep/../etc",
        "home/",
        "proc/",
        "boot/image",
        "system/image",
        "tmp -> var/tmp",
    ];
    fixture.deb("a", &empty(&members));
    fixture.deb("b", &empty(&["usr/lib/current/", "usr/lib/current/plug-in"]));
    let tree = fixture.build();
    assert_eq!(
        tree.lines(),
        [
            "/boot/image",
            "/etc/app/conf",
            "/usr/bin/again*",
            "/usr/bin/tool*",
            "/usr/lib/app/conf -> ../../../etc/app/conf",
            "/usr/lib/app/plug-in",
            "/usr/lib/current -> app",
            "/usr/lib/deep -> ../../opt/v1/bin",
            "/usr/lib/sibling -> ../../opt/v1/etc",
            "/usr/sbin/old -> ../bin/tool",
        ]
    );
    assert_eq!(tree.listing.get("/home"), Some(&RootEntry::Folder));
    assert_eq!(tree.listing.get("/proc"), None);
    assert_eq!(
        tree.notices,
        [
            "a: left out /etc/mtab, /usr/lib/app/up: a link cannot lead outside the root",
            "a: left out /tmp: every root has a folder there",
            "a: left out /vendor/current, /system/image: that name is Android's or the launcher's",
        ]
    );
    let commands: Vec<_> = tree.commands.keys().map(|name| name.as_str()).collect();
    assert_eq!(commands, ["again", "old", "tool"]);
}

#[test]
fn only_this_machines_programs_and_libraries_are_staged_and_each_once() {
    let program = Elf::program().build();
    let library = Elf::library("libc++.so.1").build();
    let foreign = Elf::program().machine(X86_64).build();
    let mut object = program.clone();
    object[16] = 1;
    let mut fixture = Fixture::new();
    fixture.deb(
        "b",
        &[("usr/lib/git-core/git", &program), ("opt/x.o", &object), ("opt/x86", &foreign)],
    );
    fixture.deb("a", &[("usr/bin/git", &program), ("lib/libc++.so.1.0", &library)]);
    let tree = fixture.build();
    assert_eq!(
        tree.lines(),
        [
            "/opt/x.o",
            "/opt/x86",
            "/usr/bin/git = libgit-106aa884.so",
            "/usr/lib/git-core/git = libgit-106aa884.so",
            "/usr/lib/libc++.so.1.0 = libcxx-e5863b8b.so",
        ]
    );
    let staged: Vec<_> = tree
        .elf_files
        .iter()
        .map(|elf| (elf.input, fs::read(elf.bytes.as_ref().unwrap().path()).unwrap()))
        .collect();
    assert_eq!(staged, [(1, library), (1, program)]);
    assert_eq!(tree.inputs[0].data_size, (object.len() + foreign.len()) as u64);
    assert_eq!(tree.inputs[1].data_size, 0);
}

/// Locks pin the archive, so a change of these bytes makes every lock with a root stale.
#[test]
fn the_archive_is_the_same_in_any_order_and_in_every_release() {
    let long = format!("usr/share/{}/{}", "é".repeat(70), "b".repeat(120));
    let link = format!("etc/{} -> /{long}", "c".repeat(100));
    let mut fixture = Fixture::new();
    fixture.deb("a", &[(&long, b"long"), ("usr/bin/a*", b"#!/bin/sh\n")]);
    fixture.deb("b", &empty(&[&link, "var/lib/b/"]));
    let tree = fixture.build();
    assert_eq!(tree.text(&format!("/etc/{}", "c".repeat(100))), "long");
    assert_eq!(
        tree.archives[0].0.sha256.to_string(),
        "4c15eb8ca86dac6fa6df08ab2e72a518fe4ab6b01bfab4cb4b78f1a20e230dbe"
    );
    fixture.inputs.reverse();
    assert_eq!(fixture.build().archives[0].0, tree.archives[0].0);
}

#[test]
fn extras_stay_out_and_copyright_files_stay_in() {
    let mut fixture = Fixture::new();
    let base = [
        "usr/share/doc/base/copyright -> ../texts/GPL",
        "usr/share/doc/base/NOTICE.gz",
        "usr/share/doc/base/examples/a",
        "usr/share/doc/texts/GPL",
        "usr/share/doc/texts/BSD",
        "usr/share/locale/de/base.mo",
        "usr/share/man/man1/clash.1 -> a.1",
        "usr/lib/base/examples -> /usr/share/doc/base/examples",
        "usr/lib/base/certificates -> /etc/ssl/certs",
    ];
    fixture.deb("base", &empty(&base));
    let tool =
        ["usr/share/doc/tool -> base", "usr/share/man/man1/clash.1", "usr/share/locale/de/tool.mo"];
    fixture.deb("tool", &empty(&tool)).kind = InputKind::Debian([Extra::Man].into());
    let tree = fixture.build();
    assert_eq!(
        tree.lines(),
        [
            "/usr/lib/base/certificates -> ../../../etc/ssl/certs",
            "/usr/share/doc/base/NOTICE.gz",
            "/usr/share/doc/base/copyright -> ../texts/GPL",
            "/usr/share/doc/texts/GPL",
            "/usr/share/doc/tool -> base",
            "/usr/share/man/man1/clash.1",
        ]
    );
    assert!(tree.listing.open("/usr/share/locale").is_none());
    for input in &tree.inputs {
        assert_eq!(input.copyright.as_ref().unwrap().as_str(), "/usr/share/doc/texts/GPL");
    }
}

fn clash(control: &[Member]) -> Fixture {
    let mut fixture = Fixture::new();
    fixture.deb_with(
        "old",
        &[("control", b"Version: 1:2.0-1\n")],
        &[("bin/x", b"old"), ("etc/same", b"")],
    );
    fixture.deb_with("new", control, &[("usr/bin/x", b"new"), ("etc/same", b"")]);
    fixture
}

#[test]
fn a_clash_is_settled_as_dpkg_would_or_refused() {
    let replaced = clash(&[("control", b"Replaces: other,\n old (<< 1:2.1~)\n")]);
    assert_eq!(replaced.build().text("/bin/x"), "new");

    let diverted =
        clash(&[("preinst", b"dpkg-divert --package new --rename --divert /bin/x.real /bin/x")]);
    let diverted = diverted.build();
    assert_eq!([diverted.text("/bin/x"), diverted.text("/bin/x.real")], ["new", "old"]);

    let error = clash(&[("control", b"Replaces: old (<< 2.1), older\n")]).error();
    assert_eq!(error.message, "old: its file /usr/bin/x clashes with a file of new");
    assert!(error.hint.unwrap().contains("exclude = [\"old\"]"));

    let mut fixture = clash(&[("control", b"Replaces: old\n")]);
    fixture.folder("/etc/same", None, &[], &tar(&empty(&["below"])));
    assert_eq!(
        fixture.error().message,
        "/etc/same: its folder /etc/same clashes with a file of new"
    );
}

/// Returns the package, and where its data starts.
fn apk(info: &str, members: &[Member]) -> (Vec<u8>, u64) {
    let gzip = |members: &[Member], has_end: bool| {
        let bytes = tar(members);
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&bytes[..bytes.len() - if has_end { 0 } else { 1024 }]).unwrap();
        encoder.finish().unwrap()
    };
    let unsigned =
        [("usr/bin/smuggled", &b""[..]), (".PKGINFO", b"replaces = all"), (".SIGN.RSA.a", b"")];
    let head = [gzip(&unsigned, false), gzip(&[(".PKGINFO", info.as_bytes())], false)].concat();
    ([&head[..], &gzip(members, true)].concat(), head.len() as u64)
}

#[test]
fn alpine_packages_give_only_their_signed_files_and_busybox_its_applets() {
    let mut fixture = Fixture::new();
    let busybox: &[Member] = &[
        ("bin/busybox*", b""),
        ("etc/busybox-paths.d/busybox", b"bin/ls\nsbin/route\nusr/bin/less\nlinuxrc\n../../x\n"),
        ("etc/motd", b"old"),
    ];
    let less: &[Member] = &[("usr/bin/less*", b""), ("etc/motd", b"new")];
    for (name, info, members) in
        [("busybox", "", busybox), ("less", "replaces = busybox<2\n", less)]
    {
        let (bytes, offset) = apk(info, members);
        fixture.input(name, &bytes, InputKind::Alpine([].into())).offset = offset;
    }
    let tree = fixture.build();
    assert_eq!(
        tree.lines()[2..],
        [
            "/usr/bin/busybox*",
            "/usr/bin/less*",
            "/usr/bin/ls -> busybox",
            "/usr/sbin/route -> ../bin/busybox"
        ]
    );
    assert_eq!(tree.text("/etc/motd"), "new");
}

#[test]
fn a_folder_is_a_member_a_whole_archive_or_one_file() {
    let archive =
        tar(&empty(&["package/bin/cli.js", "package/LICENSE", "packages", "now -> package"]));
    let mut fixture = Fixture::new();
    fixture.folder("/lib/npm", Some("./now/"), &[["npm", "/lib/npm/bin/cli.js"]], &archive);
    fixture.folder("/opt/one", Some("packages"), &[], &archive);
    fixture.folder("/opt/whole.jar", None, &[], &archive);
    fixture.folder("/usr/bin/hi", None, &[["hi", "/usr/bin/hi"]], b"#!/bin/sh\n");
    let tree = fixture.build();
    assert_eq!(
        tree.lines(),
        [
            "/opt/one",
            "/opt/whole.jar",
            "/usr/bin/hi*",
            "/usr/bin/npm -> ../lib/npm/bin/cli.js",
            "/usr/lib/npm/LICENSE",
            "/usr/lib/npm/bin/cli.js*",
        ]
    );
    assert_eq!(tree.inputs[0].copyright.as_ref().unwrap().as_str(), "/usr/lib/npm/LICENSE");
}

#[test]
fn a_folders_mistakes_are_explained() {
    let archive = tar(&[("package/cli.js", b"")]);
    for (at, member, command, words) in [
        ("/opt/a", "pakage", "/opt/a/cli.js", "no folder or file `pakage`"),
        ("/opt/a", "package", "/opt/a/cli", "names /opt/a/cli, which is not a file"),
        ("/sys/a", "package", "/sys/a/cli.js", "programs would not see /sys/a"),
    ] {
        let mut fixture = Fixture::new();
        fixture.folder(at, Some(member), &[["a", command]], &archive);
        let error = fixture.error();
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn a_local_folder_is_pinned_by_what_the_tree_takes_from_it() {
    let mut fixture = Fixture::new();
    let local = fixture.folder.path().join("local");
    fs::create_dir_all(local.join("bin")).unwrap();
    fs::write(local.join("bin/run"), "#!/bin/sh\n").unwrap();
    fs::write(local.join("data"), "1").unwrap();
    let source =
        LocalSource { path: local.clone(), project: local.clone(), ..LocalSource::default() };
    let digest = source.list().unwrap().digest(&source.path, &fixture.store).unwrap();

    fs::write(local.join(".DS_Store"), "").unwrap();
    source.listings.forget();
    let InputKind::Folder { shape, .. } = &mut fixture.folder("/opt/a", None, &[], b"").kind else {
        unreachable!()
    };
    *shape = Shape::Listed { folder: source.list().unwrap(), notices: Vec::new() };
    assert_eq!(fixture.build().lines(), ["/opt/a/bin/run*", "/opt/a/data"]);
    assert_eq!(source.list().unwrap().digest(&source.path, &fixture.store).unwrap(), digest);
    fs::write(local.join("data"), "2").unwrap();
    source.listings.forget();
    assert_ne!(source.list().unwrap().digest(&source.path, &fixture.store).unwrap(), digest);
}
