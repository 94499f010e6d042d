//! Adds a container image, with what its configuration says of ports and of a probe.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{draft::Draft, options::AddOptions};
use crate::{
    android::names::Abi,
    project::manifest::{CommandName, FIRST_FREE_PORT, Manifest, Readiness, root::ImageSettings},
    sources::{Wanted, oci::ImageConfig, source::Source},
    support::error::{Error, Result},
};

/// A low port moves up by this much, so that 80 becomes 8080 and 443 becomes 8443.
const PORT_SHIFT: u16 = 8000;
/// The usual ports of web pages. An image's other ports often listen only once it is configured.
const WEB_PORTS: [u16; 6] = [80, 8080, 8000, 3000, 5000, 8888];
/// SSH, SMTP, DNS, MQTT, MySQL, PostgreSQL, AMQP, Redis, memcached and MongoDB.
const PORTS_WITHOUT_PAGES: [u16; 10] = [22, 25, 53, 1883, 3306, 5432, 5672, 6379, 11211, 27017];

#[derive(Serialize)]
pub struct AddedImage {
    pub command: CommandName,
    /// Where each port below 1024 really listens.
    pub ports: BTreeMap<u16, u16>,
    pub volumes: Vec<String>,
    /// Where its web page is likely to be.
    pub web_port: Option<u16>,
    /// Whether the manifest has an `[app]` already.
    #[serde(skip)]
    pub has_app: bool,
    #[serde(skip)]
    pub(super) readiness: Option<Readiness>,
}

/// Each exposed port, and whether it is for TCP.
fn exposed(config: &ImageConfig) -> impl Iterator<Item = (u16, bool)> {
    config.exposed_ports.iter().filter_map(|text| {
        let (number, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
        Some((number.parse().ok().filter(|it| *it > 0)?, protocol.eq_ignore_ascii_case("tcp")))
    })
}

/// `ports`, and a free port for each exposed one below 1024 that it lacks.
fn with_low_ports(mut ports: BTreeMap<u16, u16>, exposed: &BTreeSet<u16>) -> BTreeMap<u16, u16> {
    for &low in exposed.range(..FIRST_FREE_PORT) {
        let is_free = |it: &u16| !exposed.contains(it) && !ports.values().any(|real| real == it);
        if let Some(free) = (low + PORT_SHIFT..=u16::MAX).find(is_free) {
            ports.entry(low).or_insert(free);
        }
    }
    ports
}

/// The exposed TCP port that is most likely to listen.
fn main_port(config: &ImageConfig) -> Option<u16> {
    let rank = |port: &u16| {
        let as_web = WEB_PORTS.iter().position(|it| it == port);
        (as_web.unwrap_or(WEB_PORTS.len()), *port)
    };
    exposed(config).filter(|(_, is_tcp)| *is_tcp).map(|(port, _)| port).min_by_key(rank)
}

fn refuse_other_options(options: &AddOptions) -> Result<()> {
    let given = [
        ("--member", !options.members.is_empty()),
        ("--name", options.name.is_some()),
        ("--at", options.at.is_some()),
        ("--include", !options.include.is_empty()),
        ("--dependencies", options.dependencies.as_ref().is_some_and(|it| !it.is_empty())),
        ("--without", !options.without.is_empty()),
    ];
    match given.iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => Err(Error::usage(format!("{flag} is not for an image"))
            .hint("an image is the whole root, and takes --command, --exclude and --abi")),
        None => Ok(()),
    }
}

fn asked_command(options: &AddOptions) -> Result<Option<CommandName>> {
    match &options.commands[..] {
        [] => Ok(None),
        [name] if !name.contains('=') => name.parse().map(Some).map_err(Error::usage),
        _ => Err(Error::usage("an image has one command, which runs its entry point")
            .hint("give only its name, as in `--command server`")),
    }
}

/// Refuses what can be refused before anything is downloaded.
pub fn check_request(manifest: &Manifest, source: &Source, options: &AddOptions) -> Result<()> {
    refuse_other_options(options)?;
    let asked = asked_command(options)?;
    let Some((old, settings)) = manifest.image() else {
        let name = source.package_name();
        if asked.is_none() && name.parse::<CommandName>().is_err() {
            return Err(Error::usage(format!("`{name}` cannot name the image's command"))
                .hint("name it with --command"));
        }
        return Ok(());
    };
    let command = &settings.command;
    if old.source != *source {
        let message =
            format!("the manifest has the image {}, and a root has one", old.source.spec());
        return Err(Error::usage(message).hint(format!(
            "run `jnipack remove {command}` first, or change `oci` in its [image] table"
        )));
    }
    if asked.is_some_and(|asked| asked != *command) {
        return Err(Error::usage(format!("the image's command is `{command}` already"))
            .hint("change `command` in its [image] table, and what runs it"));
    }
    Ok(())
}

impl Draft<'_> {
    /// Writes the `[image]` table, or adds the ABIs, ports and patterns that it lacks.
    pub fn add_image(
        &mut self,
        source: &Source,
        options: &AddOptions,
        abis: &[Abi],
    ) -> Result<AddedImage> {
        let manifest = &self.project.manifest;
        let config = |abi: &Abi| {
            let wanted = match manifest.image_of(*abi) {
                Some((spec, _)) => self.project.lock.wanted(spec),
                None => Wanted::new(source.clone(), *abi, Vec::new()),
            };
            Ok(self.sources.image(&wanted)?.1.config)
        };
        let configs: Vec<ImageConfig> = abis.iter().map(config).collect::<Result<_>>()?;

        let old = manifest.image();
        let command = match (old, asked_command(options)?) {
            (Some((_, settings)), _) => settings.command.clone(),
            (None, Some(asked)) => asked,
            (None, None) => source.package_name().parse().map_err(Error::usage)?,
        };
        let ports = with_low_ports(
            old.map(|(_, settings)| settings.ports.clone()).unwrap_or_default(),
            &configs.iter().flat_map(exposed).map(|(port, _)| port).collect(),
        );
        let mut patterns = old.map(|(spec, _)| spec.patterns.clone()).unwrap_or_default();
        patterns.extend(&options.patterns()?);
        let mut all = manifest.abis.clone();
        all.retain(|abi| abis.contains(abi) || manifest.image_of(*abi).is_some());
        let settings = ImageSettings { command, ports };
        let is_unchanged = all.iter().all(|abi| {
            let old = manifest.image_of(*abi);
            old.is_some_and(|(spec, old)| *old == settings && spec.patterns == patterns)
        });
        let has_app = manifest.app.is_some();
        if !is_unchanged {
            let abis = self.abi_key(&all);
            self.edit(|editor| editor.set_image(source, &settings, &patterns, &abis))?;
        }

        let (ImageSettings { command, ports }, config) = (settings, &configs[0]);
        let real = |port| ports.get(&port).copied().unwrap_or(port);
        let port = main_port(config);
        let check = config.healthcheck.as_ref().map(|it| Readiness::Command(it.command.clone()));
        Ok(AddedImage {
            readiness: check.or(port.map(real).map(Readiness::Port)),
            web_port: port.filter(|it| !PORTS_WITHOUT_PAGES.contains(it)).map(real),
            volumes: config.volumes.clone(),
            command,
            ports,
            has_app,
        })
    }

    /// Adds the image's probe, unless a probe starts its command already.
    pub fn add_image_probe(&mut self, image: &AddedImage) -> Result<()> {
        let mut probes = self.project.manifest.probes.iter();
        let command = image.command.as_str();
        match &image.readiness {
            Some(ready) if probes.all(|old| old.program != command && old.name != command) => {
                self.edit(|editor| editor.add_ready_probe(command, ready))
            }
            _ => Ok(()),
        }
    }
}

#[test]
fn a_low_port_moves_to_one_that_nothing_else_has() {
    let ports = with_low_ports([(22, 8443)].into(), &[22, 80, 81, 443, 1024, 8080].into());
    assert_eq!(ports, [(22, 8443), (80, 8081), (81, 8082), (443, 8444)].into());
}
