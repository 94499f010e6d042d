//! What an image says of how it is started.

use std::collections::{BTreeMap, BTreeSet};

use oci_spec::image::ImageConfiguration;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageConfig {
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    /// `NAME=value`, in the image's order.
    pub env: Vec<String>,
    pub working_dir: Option<String>,
    /// `NAME` or `UID`, perhaps with `:GROUP`.
    pub user: Option<String>,
    /// `80/tcp`, `53/udp` or `80`, sorted.
    pub exposed_ports: Vec<String>,
    /// As the image writes them, sorted.
    pub volumes: Vec<String>,
    /// None also where the image turns its base's check off.
    pub healthcheck: Option<Healthcheck>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Healthcheck {
    /// The program and its arguments. The shell form is `/bin/sh`, `-c` and its line.
    pub command: Vec<String>,
    pub interval_ms: Option<u64>,
    pub timeout_ms: Option<u64>,
    pub start_period_ms: Option<u64>,
    pub retries: Option<u64>,
}

/// What Docker adds to the specification's configuration.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct DockerConfig {
    healthcheck: Option<DockerHealthcheck>,
    shell: Option<Vec<String>>,
}

/// Times are in nanoseconds, and zero stands for Docker's default.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct DockerHealthcheck {
    test: Option<Vec<String>>,
    interval: i64,
    timeout: i64,
    start_period: i64,
    retries: i64,
}

impl DockerConfig {
    fn healthcheck(self) -> Option<Healthcheck> {
        let check = self.healthcheck?;
        let (form, words) = check.test.as_deref()?.split_first().filter(|it| !it.1.is_empty())?;
        let mut command = match form.as_str() {
            "CMD" => Vec::new(),
            "CMD-SHELL" => self.shell.unwrap_or_else(|| vec!["/bin/sh".into(), "-c".into()]),
            _ => return None,
        };
        command.extend_from_slice(words);
        let given = |number: i64| u64::try_from(number).ok().filter(|number| *number > 0);
        let milliseconds = |time| given(time / 1_000_000);
        Some(Healthcheck {
            command,
            interval_ms: milliseconds(check.interval),
            timeout_ms: milliseconds(check.timeout),
            start_period_ms: milliseconds(check.start_period),
            retries: given(check.retries),
        })
    }
}

impl ImageConfig {
    /// `whole` was parsed from `json`.
    pub(super) fn new(whole: &ImageConfiguration, json: &[u8]) -> serde_json::Result<ImageConfig> {
        #[derive(Deserialize)]
        struct Whole {
            config: Option<DockerConfig>,
        }
        let docker = serde_json::from_slice::<Whole>(json)?.config.unwrap_or_default();
        let config = whole.config().clone().unwrap_or_default();
        let list = |list: &Option<Vec<String>>| list.clone().unwrap_or_default();
        let sorted = |set| Vec::from_iter(BTreeSet::from_iter(list(set)));
        let text = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        Ok(ImageConfig {
            entrypoint: list(config.entrypoint()),
            cmd: list(config.cmd()),
            env: list(config.env()),
            working_dir: text(config.working_dir()),
            user: text(config.user()),
            exposed_ports: sorted(config.exposed_ports()),
            volumes: sorted(config.volumes()),
            healthcheck: docker.healthcheck(),
            labels: config.labels().clone().into_iter().flatten().collect(),
        })
    }
}

#[test]
fn dockers_nulls_and_healthchecks_are_read() {
    let read = |test: &str| {
        let json = format!(
            r#"{{"architecture":"arm64","os":"linux","rootfs":{{"type":"layers","diff_ids":[]}},
            "config":{{"User":"","Cmd":null,"Labels":null,"Volumes":{{"/b":{{}},"/a":{{}}}},
            "Healthcheck":{{"Test":{test},"Timeout":3000000000}}}}}}"#
        );
        ImageConfig::new(&serde_json::from_str(&json).unwrap(), json.as_bytes()).unwrap()
    };
    let plain = ImageConfig { volumes: vec!["/a".into(), "/b".into()], ..Default::default() };
    for off in [r#"["NONE"]"#, "null", "[]", r#"["CMD"]"#] {
        assert_eq!(read(off), plain);
    }
    let check = read(r#"["CMD-SHELL","a b"]"#).healthcheck.unwrap();
    assert_eq!((check.timeout_ms, check.interval_ms), (Some(3000), None));
    assert_eq!(check.command, ["/bin/sh", "-c", "a b"]);
    assert_eq!(read(r#"["CMD","a","b"]"#).healthcheck.unwrap().command, ["a", "b"]);
}
