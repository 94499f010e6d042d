//! What lies in the folder that the starter shows to programs as `/`.

use super::{LaunchPlan, Template, os_release};
use crate::{
    android::names::Abi,
    checks::{
        links::{LinkedFile, file_links, merged_links},
        listing::LIBS_LINK,
    },
    project::record::Root,
    support::{paths::is_within, text::base_name},
};

pub const USER: &str = "app";
pub const SHELL: &str = "/bin/sh";
/// The CA bundle's real path, which also works for a program that starts unmapped.
pub const CERTIFICATES: &str = "{root}/etc/ssl/certs/ca-certificates.crt";

const FOLDERS: &str =
    "/dev/shm /opt /run /tmp /usr/bin /usr/lib /usr/lib64 /usr/local/bin /usr/sbin /var/tmp";
/// Where builds for Alpine, Debian and Red Hat look for the certificates.
const CERTIFICATE_ALIASES: [&str; 3] =
    ["/etc/ssl/cert.pem", "/usr/lib/ssl/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt"];

/// Java's keystore, to which Debian's and Alpine's JDKs link.
const JAVA_KEYSTORE: &str = "/etc/ssl/certs/java/cacerts";
const OS_RELEASE: [&str; 2] = ["/etc/os-release", "/usr/lib/os-release"];

/// Where a package puts the loader of this program's libc.
pub fn usual_loader(abi: Abi, program: &LinkedFile) -> Template {
    Template(match abi {
        Abi::Arm64 if program.wants_glibc() => "/lib/ld-linux-aarch64.so.1".to_owned(),
        Abi::X86_64 if program.wants_glibc() => "/lib64/ld-linux-x86-64.so.2".to_owned(),
        _ => format!("/lib/ld-musl-{}.so.1", abi.arch()),
    })
}

pub fn in_root(path: &str) -> Template {
    Template(format!("{{root}}{path}"))
}

/// Adds a link between two paths in the root. It is relative, since the kernel follows it unmapped.
fn link(plan: &mut LaunchPlan, path: &str, target: &str) {
    let up = "../".repeat(path.matches('/').count() - 1);
    plan.links.entry(in_root(path)).or_insert(Template(up + &target[1..]));
}

pub fn lay_out(plan: &mut LaunchPlan, abi: Abi, files: &[LinkedFile]) {
    plan.folders = FOLDERS.split(' ').map(in_root).collect();
    plan.links.insert(in_root(&format!("/{LIBS_LINK}")), Template("{libs}".into()));
    for (path, folder) in merged_links() {
        link(plan, &path, &folder);
    }
    plan.certificates = Some(Template(CERTIFICATES.into()));
    for alias in CERTIFICATE_ALIASES {
        link(plan, alias, CERTIFICATES.trim_start_matches("{root}"));
    }
    for (path, file) in file_links(abi, files) {
        link(plan, &path, &format!("/{LIBS_LINK}/{file}"));
    }
    let settings = [
        (
            "passwd",
            format!(
                "root:x:0:0:root:/:{SHELL}\n{USER}:x:{{uid}}:{{gid}}:{USER}:{{home}}:{SHELL}\n"
            ),
        ),
        ("group", format!("root:x:0:\n{USER}:x:{{gid}}:\n")),
        ("hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost\n".to_owned()),
        // The starter sends this address's port 53 to the site's forwarder.
        ("resolv.conf", "nameserver 127.0.0.1\n".to_owned()),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".to_owned()),
        (&format!("ld-musl-{}.path", abi.arch()), "/usr/lib\n{libs}\n".to_owned()),
    ];
    plan.files =
        settings.map(|(name, text)| (in_root(&format!("/etc/{name}")), Template(text))).into();
}

/// Whether one of the manifest's folders, other than an image, is at or above `path`, and so may supply that file.
fn may_be_in_folder(root: &Root, path: &str) -> bool {
    root.pins.iter().any(|pin| pin.name() != "/" && is_within(path, pin.name()))
}

/// Writes os-release, unless an image, a package or a folder may bring its own.
pub fn describe_system(plan: &mut LaunchPlan, root: Option<&Root>) {
    let has_own = root.is_some_and(|root| {
        root.recorded.image.is_some()
            || os_release::PACKAGES.iter().any(|name| root.package(name).is_some())
            || OS_RELEASE.iter().any(|path| may_be_in_folder(root, path))
    });
    if !has_own {
        let [in_etc, in_usr] = OS_RELEASE;
        plan.files.insert(in_root(in_usr), Template(os_release::text(root)));
        link(plan, in_etc, in_usr);
    }
}

pub fn java_keystore(root: &Root) -> Option<Template> {
    let has_java =
        root.files.iter().flat_map(|it| &it.path).any(|it| base_name(it.as_str()) == "libjava.so");
    (has_java && !may_be_in_folder(root, JAVA_KEYSTORE)).then(|| in_root(JAVA_KEYSTORE))
}
