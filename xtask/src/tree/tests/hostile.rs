use std::fs;

use proptest::prelude::*;

use super::{Fixture, empty, tar};
use crate::tree::unpack;

#[test]
fn an_archive_that_reaches_outside_is_refused() {
    let deep = "a/".repeat(101) + "b";
    let long = "a".repeat(256);
    for (lines, words) in [
        (&["../../escape"][..], "has `..` in its path"),
        (&["a/../../escape"], "has `..` in its path"),
        (&["a -> /etc", "a/passwd"], "below a link that leaves the folder"),
        (&["a -> ../../..", "a/.jnipack-libs/libx.so"], "below a link that leaves the folder"),
        (&["a -> b", "b -> a", "a/c"], "circle of links"),
        (&["a => /etc/passwd"], "hard link to `etc/passwd`, which is no file"),
        (&["a", "a/b"], "clashes with a file"),
        (&["a\x1b[2J"], "`/opt/x/a\\u{1b}[2J` has a control character"),
        (&[&deep], "more than 100 folders deep"),
        (&[&long], "longer than 255 bytes"),
    ] {
        let mut fixture = Fixture::new();
        fixture.folder("/opt/x", None, &[], &tar(&empty(lines)));
        let error = fixture.error();
        assert!(error.message.contains(words), "{lines:?}: {error}");
    }
}

#[test]
fn hard_links_cannot_multiply_a_file_past_the_limit() {
    let bytes = vec![0; 4 << 20];
    let links: Vec<_> = (0..1024).map(|number| format!("etc/{number} => etc/a")).collect();
    let mut members = vec![("etc/a", &bytes[..])];
    members.extend(links.iter().map(|link| (link.as_str(), &b""[..])));
    let mut fixture = Fixture::new();
    fixture.deb("a", &members);
    assert!(fixture.error().message.contains("over the limit of 4.0 GiB"));
}

#[test]
fn unpacking_refuses_a_forged_archive_before_it_writes() {
    for lines in [
        &["etc/", "etc/../../escape"][..],
        &["/etc/"],
        &["etc/", "etc/a -> /tmp"],
        &["etc/", "etc/a -> ../.."],
        &["etc/", "etc/a -> ..", "etc/b -> a/.."],
        &["etc/", "etc/a -> .", "etc/b -> a/../.."],
        &["etc/", "etc/a -> ../usr", "etc/a/b"],
        &["etc/", "etc/a -> ../.jnipack-libs/../x"],
        &["etc/", "etc/a", "etc/a"],
        &["etc/", "etc/a", "etc/b => etc/a"],
        &[".jnipack-libs -> etc"],
        &["a -> .."],
        &["a -> ."],
        &["a -> .jnipack-libs"],
        &["proc/"],
        &["data/", "data/data/"],
    ] {
        let folder = tempfile::tempdir().unwrap();
        let [archive, root] = ["tar", "root"].map(|name| folder.path().join(name));
        fs::write(&archive, tar(&empty(lines))).unwrap();
        let error = unpack(&archive, &root).unwrap_err();
        assert!(error.message.contains("not one that jnipack wrote"), "{lines:?}: {error}");
        assert!(!root.exists());
    }
}

#[test]
fn unpacking_follows_no_link_that_was_there() {
    let mut fixture = Fixture::new();
    fixture.deb("a", &[("etc/a", b"new"), ("usr/a", b"new")]);
    let [root, outside] = ["root", "outside"].map(|name| fixture.folder.path().join(name));
    fs::create_dir_all(root.join("usr")).unwrap();
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("a"), "old").unwrap();
    std::os::unix::fs::symlink(&outside, root.join("etc")).unwrap();
    std::os::unix::fs::symlink(outside.join("a"), root.join("usr/a")).unwrap();
    unpack(fixture.build().archives[0].1.path(), &root).unwrap();
    let found = [root.join("etc/a"), root.join("usr/a"), outside.join("a")];
    assert_eq!(found.map(|path| fs::read_to_string(path).unwrap()), ["new", "new", "old"]);
}

fn any_member() -> impl Strategy<Value = String> {
    let name = "(usr|lib|etc|proc|a|b)(/(a|b|lib)){0,2}";
    let target = r"/?((a|b|usr|lib|etc|\.\.|\.\.|\.)/){0,5}";
    (name, 0..4, target).prop_map(|(name, kind, target)| match kind {
        0 => format!("{name}/file"),
        1 => format!("{name}/"),
        _ => format!("{name} -> {target}"),
    })
}

proptest! {
    #![proptest_config(crate::support::seeded())]
    /// Compares the listing with where the kernel resolves each link.
    #[test]
    fn no_link_of_a_built_tree_leads_outside(lines in prop::collection::vec(any_member(), 1..8)) {
        let mut fixture = Fixture::new();
        fixture.deb("a", &empty(&lines.iter().map(String::as_str).collect::<Vec<_>>()));
        match fixture.try_build() {
            Err(error) => assert!(error.message.starts_with("a: "), "{error}"),
            Ok(tree) => {
                let root = fixture.folder.path().canonicalize().unwrap().join("root");
                unpack(tree.archives[0].1.path(), &root).unwrap();
                for path in tree.listing.entries.keys() {
                    let real = root.join(&path.as_str()[1..]).canonicalize().ok();
                    let listed = tree.listing.open(path.as_str());
                    assert_eq!(real, listed.map(|(path, _)| root.join(&path.as_str()[1..])));
                }
            }
        }
    }
}
