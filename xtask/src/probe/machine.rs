//! Where programs will run, a device or this machine, and putting staged files there.

use std::path::Path;

use super::{
    ProbeOptions, Target,
    report::ProbeReport,
    sites::{
        Adb, Emulation, LocalFile, Phone, Qemu, Shell, Site,
        adb::{android::Device, confinement::Confinement},
        sandbox::{self, Purpose, SandboxOptions},
    },
};
use crate::{
    android::{api_level::ApiLevel, names::Abi},
    context::Context,
    project::{MANIFEST_FILE, Project},
    support::{error::Result, events::Events, files},
};

pub enum Runner {
    /// With no qemu, programs run natively.
    Emulator(Option<Qemu>, Emulation),
    Phone(Phone),
}

pub struct Machine<'a> {
    pub project: &'a Project,
    pub options: &'a ProbeOptions,
    pub runner: Runner,
    pub device: Device,
    pub abi: Abi,
}

/// Names this project on a device.
pub fn project_key(project: &Project) -> String {
    let own = project.path.as_ref().filter(|path| path.ends_with(MANIFEST_FILE));
    let folder = own.and_then(|path| Some(fs_err::canonicalize(path).ok()?.parent()?.to_owned()));
    let name = folder.as_deref().and_then(Path::file_name);
    name.map_or(project.name.clone(), |name| name.display().to_string())
}

impl<'a> Machine<'a> {
    pub fn find(project: &'a Project, options: &'a ProbeOptions) -> Result<Self> {
        let (device, runner) = match &options.target {
            Target::Device { serial, timeout } => {
                let phone = Adb::find()?.with_timeout(*timeout).choose(serial.as_deref())?;
                (phone.describe()?, Runner::Phone(phone))
            }
            Target::Emulator(emulation) => {
                let qemu = Qemu::find_if_needed(options.abi(project, &[])?, *emulation)?;
                let device = Device { page_size: emulation.page_size, ..Device::default() };
                (device, Runner::Emulator(qemu, *emulation))
            }
        };
        Ok(Machine { project, options, abi: options.abi(project, &device.abis)?, runner, device })
    }

    /// A report that describes the machine, and has no result yet.
    pub fn report(&self, events: &dyn Events) -> Result<ProbeReport> {
        let min_sdk = self.project.manifest.min_sdk;
        let mut report = ProbeReport {
            manifest: self.project.name.clone(),
            abi: self.abi,
            min_sdk,
            api: self.device.level(self.options.api, min_sdk, events)?.0,
            device: self.device.clone(),
            ..ProbeReport::default()
        };
        match &self.runner {
            Runner::Phone(phone) => report.serial = Some(phone.serial().into()),
            Runner::Emulator(qemu, emulation) => {
                report.qemu = qemu.as_ref().map(Qemu::version).transpose()?;
                report.cpu = qemu.as_ref().map(|_| emulation.cpu_for(self.abi).to_owned());
            }
        }
        Ok(report)
    }

    /// Calls `work` with a site whose library folder holds `files`, and with the machine's report.
    pub fn with_site<T>(
        self,
        context: &Context,
        files: &[LocalFile],
        purpose: Purpose,
        work: impl FnOnce(&dyn Site, ProbeReport) -> Result<T>,
    ) -> Result<T> {
        let events = &*context.events;
        let report = self.report(events)?;
        let (abi, level) = (self.abi, ApiLevel(report.api));
        let phone = match self.runner {
            Runner::Phone(phone) => phone,
            Runner::Emulator(qemu, emulation) => {
                // A project without a root needs no cache.
                let store =
                    self.project.manifest.has_root(abi).then(|| context.store()).transpose()?;
                let key = format!(
                    "{:?} {} {abi}",
                    files::real_path(&self.project.resolve("."))?,
                    self.project.name
                );
                let store = store.map(|store| (store, key));
                let options = SandboxOptions { abi, level, qemu, emulation, purpose, store };
                return work(&*sandbox::site(options, files)?, report);
            }
        };
        let folder = Phone::library_dir(&project_key(self.project), abi);
        let outcome = phone.sync(&folder, files, abi, events).and_then(|pushed| {
            let confinement = Confinement::kept_in(&folder, abi, level);
            let shell = Shell::new(&phone, folder.clone(), None, confinement)?;
            let library_dir = Some(folder.clone());
            work(&shell, ProbeReport { pushed: Some(pushed), library_dir, ..report })
        });
        if self.options.clean {
            phone.remove(&folder, events);
        }
        outcome
    }
}
