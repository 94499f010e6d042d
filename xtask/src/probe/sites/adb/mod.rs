//! The `adb` program: finding it, calling it with a deadline, and choosing a device.

mod activity;
mod agent;
pub mod android;
pub mod app;
mod asset;
pub mod confinement;
pub mod install;
pub mod listing;
pub mod phone;
pub mod probe_app;
pub mod push;
mod script;
pub mod shell;

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use self::listing::Listed;
use super::{
    Phone, find_program,
    process::{Limit, Process, Streams},
};
use crate::support::error::{Error, Result};

const WITHOUT_A_DEVICE: &str = if cfg!(target_os = "linux") {
    "run the probes under qemu with --emulate"
} else {
    "start Android's emulator; --emulate needs Linux"
};

#[derive(Clone)]
pub struct Adb {
    path: PathBuf,
    pub(super) limit: Limit,
}

pub(super) struct Answer {
    pub succeeded: bool,
    pub streams: Streams,
}

impl Adb {
    pub const DEFAULT_SECONDS: u32 = 30;

    pub fn find() -> Result<Adb> {
        let sdks = ["ANDROID_HOME", "ANDROID_SDK_ROOT"].into_iter().filter_map(env::var_os);
        let folders: Vec<_> = sdks.map(|sdk| Path::new(&sdk).join("platform-tools")).collect();
        let name = format!("adb{}", env::consts::EXE_SUFFIX);
        let path = find_program(&[name], &folders).ok_or_else(|| {
            Error::environment("adb is not on PATH, or in ANDROID_HOME's platform-tools")
                .hint(format!("install Android's platform tools, or {WITHOUT_A_DEVICE}"))
        })?;
        Ok(Adb { path, limit: Limit::of(Duration::from_secs(Adb::DEFAULT_SECONDS.into())) })
    }

    /// How long a call may take, apart from the time to move or hash files.
    pub fn with_timeout(self, seconds: u32) -> Adb {
        Adb { limit: Limit::of(Duration::from_secs(seconds.into())), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits for an adb call to end. `action` names the call in an error.
    pub(super) fn finish(action: &str, mut process: Process, limit: Limit) -> Result<Answer> {
        let status = process.finish(limit)?.ok_or_else(|| {
            Error::environment(format!(
                "`adb {action}` gave no answer in {} s",
                limit.time.as_secs()
            ))
            .hint(
                "replug the device or run `adb reconnect`; if it is only slow, raise --adb-timeout",
            )
        })?;
        Ok(Answer { succeeded: status.success(), streams: std::mem::take(&mut process.streams) })
    }

    pub fn devices(&self) -> Result<Vec<Listed>> {
        let process = Process::spawn(Command::new(self.path()).args(["devices", "-l"]))?;
        let Answer { succeeded, streams } = Adb::finish("devices", process, self.limit)?;
        listing::devices(&streams.stdout.text()).filter(|_| succeeded).ok_or_else(|| {
            Error::environment(format!("adb cannot list devices: {}", streams.both()))
                .hint("run `adb kill-server`, and try again")
        })
    }

    /// The device with this serial or ANDROID_SERIAL's, else the only one.
    pub fn choose(self, serial: Option<&str>) -> Result<Phone> {
        let from_env = env::var("ANDROID_SERIAL").ok().filter(|serial| !serial.is_empty());
        let devices = self.devices()?;
        let refuse = |message: String| {
            let row = |Listed { serial, state, model }: &Listed| {
                format!("\n  {serial}  {state}  {}", model.as_deref().unwrap_or_default())
            };
            let rows: String = devices.iter().map(|it| row(it).trim_end().to_owned()).collect();
            Error::environment(message + &rows).hint("choose one with --serial or ANDROID_SERIAL")
        };
        let chosen = match (serial.or(from_env.as_deref()), &devices[..]) {
            (_, []) => {
                return Err(Error::environment("no device is attached")
                    .hint(format!("attach one with USB debugging on, or {WITHOUT_A_DEVICE}")));
            }
            (None, [only]) => only,
            (None, _) => return Err(refuse("several devices are attached:".into())),
            (Some(serial), _) => devices
                .iter()
                .find(|device| device.serial == serial)
                .ok_or_else(|| refuse(format!("no device has the serial `{serial}`. Attached:")))?,
        };
        match chosen.state.fix() {
            None => Ok(Phone::new(self, chosen.clone())),
            Some(fix) => Err(Error::environment(format!(
                "the device {} is not ready: adb says `{}`",
                chosen.serial, chosen.state
            ))
            .hint(fix)),
        }
    }
}
