//! Where Debian is: a mirror that was given, else the manifest's, else what apt is set to.

use crate::{
    sources::{Sources, host::ask, source::SourceKind, team::with_own_credentials},
    support::{
        error::{Error, Result},
        http::Location,
        text::base_name,
    },
};

const SECURITY: &str = "debian-security";
/// Has apt name each archive by its InRelease. Reading the package lists would take it half a second.
const WITHOUT_LISTS: &[&str] = &[
    "-oAcquire::IndexTargets::deb::Packages::DefaultEnabled=false",
    "-oAcquire::IndexTargets::deb::jnipack::MetaKey=InRelease",
    "-oDir::State::status=",
    "-oDir::Cache::pkgcache=",
    "-oDir::Cache::srcpkgcache=",
];

fn configured(sources: &Sources) -> Result<Vec<Location>> {
    let settings = &sources.settings;
    if let Some(given) = sources.mirrors.of(SourceKind::Deb) {
        return Ok(vec![given.clone()]);
    }
    let targets = |options: &[&str]| {
        let format = ["indextargets", "--format", "$(REPO_URI) $(COMPONENT) $(ORIGIN)"];
        ask(&settings.resolve("."), "apt-get", &[&format, options].concat()).unwrap_or_default()
    };
    let mut listed = targets(WITHOUT_LISTS);
    // Until `apt-get update` has run, apt does not know whose an archive is.
    if listed.trim().is_empty() && is_debian_host() {
        listed = assume_origins(&targets(&["--no-release-info"]));
    }
    let mirrors = debian_mirrors(&listed);
    if !settings.debian.mirrors.is_empty() {
        let named = |text: &String| Ok(with_own_credentials(settings.location(text)?, &mirrors));
        return settings.debian.mirrors.iter().map(named).collect();
    }
    if mirrors.is_empty() {
        return Err(Error::unavailable("this machine has no apt configuration that names a Debian mirror")
            .hint("pass `--debian-mirror ADDRESS`, or write `mirrors = [\"ADDRESS\"]` under `[debian]` in the manifest; any Debian mirror serves, and its address ends in /debian"));
    }
    Ok(mirrors)
}

fn is_debian_host() -> bool {
    std::fs::read_to_string("/etc/os-release")
        .is_ok_and(|text| text.lines().any(|it| it == "ID=debian"))
}

/// Debian's archives are told by their usual folder and their component. A wrong guess fails by its key.
fn assume_origins(listed: &str) -> String {
    let assume = |line: &str| {
        let (address, rest) = line.split_once(' ')?;
        let is_usual = ["debian", SECURITY].contains(&base_name(address.trim_end_matches('/')));
        (is_usual && rest.starts_with("main ")).then(|| format!("{address} main Debian\n"))
    };
    listed.lines().filter_map(assume).collect()
}

pub fn mirrors(sources: &Sources) -> Result<Vec<Location>> {
    Ok(sources.once("Debian's mirrors", || configured(sources))?.to_vec())
}

fn is_named(mirror: &Location, name: &str) -> bool {
    match mirror {
        Location::Web(url) => base_name(url.path().trim_end_matches('/')) == name,
        Location::Disk(folder) => folder.ends_with(name),
    }
}

/// The mirrors to ask for security updates, the likeliest first.
pub fn security_mirrors(sources: &Sources) -> Result<Vec<Location>> {
    Ok(with_security_first(mirrors(sources)?))
}

/// Security updates are an archive of their own. If none is named, it is sought beside `debian`.
fn with_security_first(mirrors: Vec<Location>) -> Vec<Location> {
    let (mut security, others): (Vec<_>, Vec<_>) =
        mirrors.into_iter().partition(|mirror| is_named(mirror, SECURITY));
    if security.is_empty() {
        let beside = |mirror: &Location| match mirror {
            Location::Web(_) => mirror.join(&format!("../{SECURITY}")),
            Location::Disk(folder) => Location::Disk(folder.with_file_name(SECURITY)),
        };
        security.extend(others.iter().filter(|mirror| is_named(mirror, "debian")).map(beside));
    }
    [security, others].concat()
}

/// Those whose signed origin is Debian, with its security updates last.
fn debian_mirrors(listed: &str) -> Vec<Location> {
    let mut mirrors = Vec::new();
    for line in listed.lines() {
        if let [address, _component, "Debian"] = line.split(' ').collect::<Vec<_>>()[..]
            && let Ok(mirror @ Location::Web(_)) = address.parse()
            && !mirrors.contains(&mirror)
        {
            mirrors.push(mirror);
        }
    }
    mirrors.sort_by_key(|mirror| is_named(mirror, SECURITY));
    mirrors
}

#[test]
fn only_debians_archives_are_taken_from_apt() {
    let taken =
        |listed: &str| debian_mirrors(listed).iter().map(Location::to_string).collect::<Vec<_>>();
    let listed = "http://a.test/debian-security/ main Debian\nhttp://b.test/linux/debian/ stable Docker\n\
                  http://c.test/ubuntu/ main Ubuntu\nhttp://d.test/debian/ main Raspberry Pi Foundation\n\
                  http://a.test/mirror/ main Debian\nhttp://a.test/mirror/ contrib Debian\n\
                  http://a.test/debian/ main Debian Backports\nmirror+file:/etc/apt/debian main Debian";
    assert_eq!(taken(listed), ["http://a.test/mirror/", "http://a.test/debian-security/"]);
    let unknown =
        "http://b.test/linux/debian/ stable $(ORIGIN)\nhttp://a.test/debian/ main $(ORIGIN)";
    assert_eq!(taken(&assume_origins(unknown)), ["http://a.test/debian/"]);
}

#[test]
fn security_updates_are_beside_the_archive_unless_they_are_named() {
    for (given, expected) in [
        ("http://a.test/x/debian/", "http://a.test/x/debian-security http://a.test/x/debian/"),
        (
            "http://a.test/debian http://b.test/debian-security",
            "http://b.test/debian-security http://a.test/debian",
        ),
        ("http://a.test/all", "http://a.test/all"),
    ] {
        let mirrors = with_security_first(given.split(' ').map(|it| it.parse().unwrap()).collect());
        assert_eq!(mirrors.iter().map(Location::to_string).collect::<Vec<_>>().join(" "), expected);
    }
}
