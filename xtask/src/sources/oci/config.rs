//! What an image says of how it is started.

use std::collections::BTreeMap;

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
