//! What the checks and the plan both need to know of the starter.

use std::sync::LazyLock;

use crate::support::paths::{MERGED_FOLDERS, components, is_within, merged};

/// No manifest's file may have this name.
pub const FILE_NAME: &str = "libjnipack.so";

/// The top folders that every root has, besides `MERGED_FOLDERS`.
const UNMERGED_FOLDERS: [&str; 6] = ["etc", "opt", "run", "tmp", "usr", "var"];
/// A container's runtime mounts over these, so no program has ever seen an image's files there.
pub const MOUNTED: [&str; 3] = ["dev", "proc", "sys"];
/// The names in the root that the launcher and the starter keep for themselves start so.
pub const OWN_PREFIX: &str = ".jnipack-";

/// The top folders that stay Android's own, from the list that the starter is compiled with.
pub static ANDROID_FOLDERS: LazyLock<Vec<&str>> =
    LazyLock::new(|| names_in(include_str!("../../../gradle-shim/starter/android_folders.h")));
/// The folders in Android's that stay its own under an image, and then the top names that do not.
static IMAGE_FOLDERS: LazyLock<Vec<&str>> =
    LazyLock::new(|| names_in(include_str!("../../../gradle-shim/starter/image_folders.h")));

fn names_in(header: &str) -> Vec<&str> {
    let lists = header.lines().filter(|line| line.starts_with('"'));
    lists.flat_map(|line| line.split('"').skip(1).step_by(2)).collect()
}

/// Whether this plain path is Android's own, but the root's if that has an image.
pub fn is_lent_to_image(path: &str) -> bool {
    let found = IMAGE_FOLDERS.iter().find(|it| is_within(path.trim_start_matches('/'), it));
    found.is_some_and(|folder| !folder.contains('/'))
}

/// Whether every root has a folder of this name at its top, or a link to one.
pub fn is_standard_folder(name: &str) -> bool {
    MERGED_FOLDERS.contains(&name) || UNMERGED_FOLDERS.contains(&name)
}

/// The programs' PATH.
pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/system/bin";

/// The root's own folders on `PATH`, in its order. /bin is a link to one of them.
pub fn command_folders() -> impl Iterator<Item = &'static str> {
    PATH.split(':').filter(|folder| folder.starts_with("/usr/"))
}

/// Where in the root the launcher links a loader for this PT_INTERP. None if the path is not plain,
/// or lies outside the folders that every root has: the loader is then started in the program's place.
pub fn place_in_root(path: &str) -> Option<String> {
    let parts: Vec<_> = components(path.strip_prefix('/')?).collect();
    let is_plain = !parts.contains(&"..") && !path.contains(|c: char| c == '{' || c.is_control());
    (is_plain && parts.len() > 1 && is_standard_folder(parts[0])).then(|| merged(path))
}

#[test]
fn only_a_plain_path_below_a_standard_folder_has_a_place() {
    for (path, place) in [
        ("/lib/ld-musl-aarch64.so.1", Some("/usr/lib/ld-musl-aarch64.so.1")),
        ("/lib64//./ld.so", Some("/usr/lib64/ld.so")),
        ("/opt/musl/lib/libc.so", Some("/opt/musl/lib/libc.so")),
        ("/nix/store/musl/ld.so", None),
        ("/lib/../../ld.so", None),
        ("/lib/{home}", None),
        ("/lib", None),
        ("lib/ld.so", None),
    ] {
        assert_eq!(place_in_root(path).as_deref(), place, "{path}");
    }
}
