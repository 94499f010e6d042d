//! An app's sandbox on this machine: its files, and each start of a program in it.

use std::{
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    rc::Rc,
};

use fs_err::os::unix::fs::symlink;
use rustix::process::{getegid, geteuid};

use super::{
    DATA_FOLDER, Purpose, SandboxOptions,
    census::Census,
    command::{Confinement, EMULATOR_FILE, android_variables},
    contents::{make_folder, remove_any, write_time_zone},
    folder::{SiteFolder, is_noexec},
    isolation::Isolation,
    keeper::Job,
    kept_root::KeptRoot,
    landlock::FileRules,
    page_size,
    qemu::{host_abi, interpreter},
    referee::Referee,
    root::{self, APP_ID},
    running::{Evidence, Prepared, ScratchFolder, Tracer},
    terminal,
};
use crate::{
    android::{api_level::ApiLevel, names::Abi},
    probe::{
        confine,
        network::certificates::{host_roots, java_keystore},
        report::Sandbox,
        sites::{
            Invocation, LocalFile, Running, Scratch, Site, Stopped, Tunnel, User,
            adb::android::{self, Listener},
            enforced::Enforcement,
            process::Process,
            process_limit, refusals, system,
        },
    },
    project::starter,
    support::error::{Error, Result},
    tree,
};

const HOSTS: &str = "127.0.0.1       localhost\n::1             ip6-localhost\n";
const METER: &str = "page-size";

pub struct AppSandbox {
    options: SandboxOptions,
    host: Abi,
    isolation: Isolation,
    files: Vec<LocalFile>,
    /// These three are as a program sees them.
    library_dir: String,
    system_bin: String,
    data: String,
    kept: Option<Rc<KeptRoot>>,
    folder: SiteFolder,
}

fn make_executable(path: &Path) -> Result<()> {
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}

fn write_program(path: &Path, bytes: &[u8]) -> Result<()> {
    fs_err::write(path, bytes)?;
    make_executable(path)
}

fn can_execute(path: &Path) -> Result<bool> {
    Ok(rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok() && !is_noexec(path)?)
}

impl AppSandbox {
    pub fn new(options: SandboxOptions, files: &[LocalFile]) -> Result<AppSandbox> {
        let folder = SiteFolder::new()?;
        let mut isolation = Isolation::find(&folder)?;
        let mut kept = None;
        if let (Ok(root), Some((store, key))) = (&mut isolation.root, &options.store) {
            let archives = files.iter().filter(|file| file.is_archive()).cloned().collect();
            kept = KeptRoot::open(store, key, archives).map(Rc::new);
            root.data = kept.as_ref().map_or(root.data.clone(), |kept| kept.data());
        }
        let here = |name: &str| folder.path().join(name).display().to_string();
        let [library_dir, system_bin, data] = match isolation.root {
            Ok(_) => [root::library_dir(options.abi), "/system/bin".into(), DATA_FOLDER.into()],
            // The starter executes only what lies in /system or below its own folder.
            Err(_) => ["lib", "lib/.system/bin", "data"].map(here),
        };
        let mut sandbox = AppSandbox {
            options: SandboxOptions { level: options.level.nearest_known(), ..options },
            host: host_abi()?,
            isolation,
            files: files.to_vec(),
            library_dir,
            system_bin,
            data,
            kept,
            folder,
        };
        sandbox.install(files)?;
        Ok(sandbox)
    }

    /// Where one of the site's paths lies on this machine.
    fn outside(&self, path: &str) -> PathBuf {
        let here = |name| self.folder.path().join(name);
        let data = self.kept.as_ref().map_or_else(|| here("data"), |kept| kept.data());
        let places =
            [(&*self.data, data), (&self.library_dir, here("lib")), ("/system", here("system"))];
        let moved = places.into_iter().find_map(|(folder, place)| {
            Some(place.join(Path::new(path).strip_prefix(folder).ok()?))
        });
        moved.unwrap_or(path.into())
    }

    /// Android's installer makes every file executable, and a CI artifact loses the bit. The
    /// starter executes only files that really lie beside it, so a link would not do.
    fn put(&mut self, source: &Path, path: String) -> Result<()> {
        let place = self.outside(&path);
        match &mut self.isolation.root {
            Ok(root) if can_execute(source)? => {
                root.read_only.push((fs_err::canonicalize(source)?, path));
                Ok(fs_err::write(place, "")?)
            }
            _ => {
                fs_err::copy(source, &place)?;
                make_executable(&place)
            }
        }
    }

    fn install(&mut self, files: &[LocalFile]) -> Result<()> {
        let libs = self.outside(&self.library_dir);
        let bin = self.outside(&self.system_bin);
        let system = bin.with_file_name("");
        fs_err::create_dir_all(&libs)?;
        // Outside /system, the starter hands every program to qemu.
        system::install(
            if self.isolation.root.is_ok() { self.host } else { self.options.abi },
            &bin,
        )?;
        write_program(&bin.join("confine"), confine::binary(self.host))?;
        fs_err::create_dir(system.join("etc"))?;
        fs_err::write(system.join("etc/hosts"), HOSTS)?;
        if let Ok(root) = &mut self.isolation.root {
            root.read_only =
                vec![(system, "/system".into()), (libs.clone(), self.library_dir.clone())];
            root.foreign = Some(self.options.abi).filter(|abi| *abi != self.host);
            root.level = self.options.level;
        }
        for LocalFile { name, path: source, .. } in files.iter().filter(|it| !it.is_archive()) {
            if name == starter::name().as_str() && self.options.abi != self.host {
                write_program(&libs.join(name), starter::bytes(self.host))?;
            } else {
                self.put(source, format!("{}/{name}", self.library_dir))?;
            }
        }
        if let Some(qemu) = self.options.qemu.clone() {
            write_program(&bin.join(METER), &page_size::meter(self.options.abi))?;
            qemu.require(self.options.emulation, &bin.join(METER))?;
            self.put(qemu.path(), format!("{}/qemu", self.system_bin))?;
        }
        Ok(())
    }

    fn job(&self, words: Vec<String>, folder: String) -> Job {
        let root = self.isolation.root.clone().ok();
        let usable = match root {
            Some(_) => vec!["/".into()],
            None => vec![self.folder.path().into(), "/dev".into(), "/proc".into()],
        };
        let executable = vec![self.library_dir.clone().into(), self.system_bin.clone().into()];
        let rules = self.isolation.has_landlock.then_some(FileRules { executable, usable });
        Job { root, rules, words, folder, ..Job::default() }
    }

    /// qemu leaves `execve` to the kernel, which must then know how to run this ABI.
    fn require_binfmt(&self) -> Result<()> {
        let job = self.job(vec![format!("{}/{METER}", self.system_bin)], self.data.clone());
        let (mut command, _line) = job.command(&self.folder)?;
        if Process::query(&mut command)?.0.and_then(page_size::reading).is_some() {
            return Ok(());
        }
        Err(Error::environment(format!(
            "the program starts itself again, and this kernel does not run {} programs",
            self.options.abi.arch()
        ))
        .hint(
            "register qemu with binfmt_misc (the package qemu-user-binfmt, or qemu-user-static on older systems), \
             or allow user namespaces on Linux 6.7 or later",
        ))
    }

    fn refuse_bionic(&self, program: &str) -> Result<()> {
        let file = self.files.iter().find(|file| Path::new(program).ends_with(&file.name));
        let Some(LocalFile { name, path, .. }) = file else { return Ok(()) };
        if interpreter(path)?.is_some_and(|loader| loader.starts_with("/system/")) {
            return Err(Error::check(format!(
                "{name} is built for Android's own libc, which --emulate does not have"
            ))
            .hint("probe it on a device or Android's emulator, through adb"));
        }
        Ok(())
    }

    fn create(&self, invocation: &Invocation) -> Result<()> {
        let Invocation { setup, scratch, extra_certificates, .. } = invocation;
        let root = self.outside(&scratch.root);
        fs_err::create_dir_all(&root)?;
        match &self.kept {
            Some(kept) => kept.lend(&root)?,
            None => {
                let mut archives = self.files.iter().filter(|file| file.is_archive());
                archives.try_for_each(|archive| tree::unpack(&archive.path, &root))?;
            }
        }
        setup.folders.iter().try_for_each(|folder| make_folder(&self.outside(folder)))?;
        setup.leaves().try_for_each(|path| remove_any(&self.outside(path)))?;
        setup.links.iter().try_for_each(|(link, target)| symlink(target, self.outside(link)))?;
        setup.files.iter().try_for_each(|(path, text)| fs_err::write(self.outside(path), text))?;
        let missing = setup.volumes.iter().chain(&setup.image_folders).map(|it| self.outside(it));
        missing.filter(|it| it.symlink_metadata().is_err()).try_for_each(fs_err::create_dir_all)?;
        for volume in setup.volumes.iter().map(|it| self.outside(it)).filter(|it| it.is_dir()) {
            fs_err::set_permissions(volume, PermissionsExt::from_mode(0o700))?;
        }
        let trusted = || [host_roots(), extra_certificates].concat();
        if let Some(path) = &setup.certificates {
            fs_err::write(self.outside(path), trusted())?;
        }
        if let Some(path) = &setup.java_keystore {
            fs_err::write(self.outside(path), java_keystore(&trusted()))?;
        }
        if root.join("etc").is_dir() {
            write_time_zone(&root)?;
        }
        let commands = root.join("usr/bin");
        if self.isolation.root.is_err() && commands.is_dir() {
            // With no /system to fall back on, the root gets its commands as links.
            for entry in fs_err::read_dir(&self.system_bin)? {
                let entry = entry?;
                let link = commands.join(entry.file_name());
                if link.symlink_metadata().is_err() {
                    symlink(entry.path(), link)?;
                }
            }
        }
        Ok(())
    }

    /// Makes the program's folders. `trace` and `watch` are where qemu and `confine` log.
    fn program_job(
        &self,
        invocation: &Invocation,
        trace: Option<&str>,
        watch: Option<&str>,
    ) -> Result<Job> {
        let Invocation { scratch, words, uses_starter, .. } = invocation;
        if !uses_starter {
            words.first().map(|program| self.refuse_bionic(program)).transpose()?;
            if invocation.executes_itself && self.options.qemu.is_some() {
                self.require_binfmt()?;
            }
        }
        self.create(invocation)?;
        let confinement = Confinement {
            options: &self.options,
            host: self.host,
            system_bin: &self.system_bin,
            trace,
        };
        let mut env = android_variables(&self.system_bin);
        env.retain(|name, _| invocation.unset.iter().all(|unset| unset.to_string() != *name));
        env.extend(invocation.env.clone());
        match self.options.qemu {
            Some(_) if *uses_starter => {
                let path = self.outside(&scratch.root).join(EMULATOR_FILE);
                fs_err::write(path, confinement.emulator_file())?;
                // With larger pages, qemu refuses a read into the memory that musl takes from the
                // gaps between segments. musl reads its path file there, unless this spares it.
                if self.options.emulation.page_size.is_some_and(|size| size > 4096)
                    && let Some((libs, _)) = words.first().and_then(|path| path.rsplit_once('/'))
                {
                    env.entry("LD_LIBRARY_PATH".into()).or_insert(format!("/usr/lib:{libs}"));
                }
            }
            Some(_) => env.extend(confinement.qemu_variables()),
            None => {}
        }
        let words = [confinement.words(*uses_starter, watch), words.clone()].concat();
        let mut job = Job { env, ..self.job(words, invocation.folder.clone()) };
        self.share(&mut job, invocation)?;
        Ok(job)
    }

    /// Only the sandbox's own namespace has these mounts, so clearing up never reaches the user's files.
    fn share(&self, job: &mut Job, invocation: &Invocation) -> Result<()> {
        let Purpose::Run(shares) = &self.options.purpose else { return Ok(()) };
        for share in shares {
            let Some(root) = &mut job.root else {
                return Err(Error::environment(
                    "--share needs user namespaces, which this machine refuses",
                )
                .hint("`jnipack doctor` says how to allow them"));
            };
            let place = share.mount_point(invocation)?;
            if let Some((other, _)) = root.shared.iter().find(|(_, other)| *other == place) {
                let [first, second] = [other, &share.folder].map(|folder| folder.display());
                return Err(Error::usage(format!("{first} and {second} are shared at one path"))
                    .hint("give each its own, as in `--share DIR:/PATH`"));
            }
            root.shared.push((share.folder.clone(), place));
            // A folder is mounted before those inside it.
            root.shared.sort_by(|a, b| a.1.cmp(&b.1));
        }
        Ok(())
    }

    fn prepare(&self, invocation: &Invocation, has_terminal: bool) -> Result<Prepared> {
        let Invocation { scratch, uses_starter, .. } = invocation;
        let borrowed = self.kept.clone().map(|kept| (self.outside(&scratch.root), kept));
        let scratch_folder = ScratchFolder { path: self.outside(&scratch.folder), borrowed };
        let SandboxOptions { abi, level, qemu, emulation, .. } = &self.options;
        let judged_at = (qemu.is_some() && !uses_starter).then_some(*level);
        let lists_calls = emulation.trace_syscalls;
        let trace =
            (lists_calls || judged_at.is_some()).then(|| format!("{}/trace", scratch.folder));
        let log = format!("{}/{}", scratch.root, refusals::FILE_NAME);
        let job =
            self.program_job(invocation, trace.as_deref(), (!uses_starter).then_some(&log))?;
        fs_err::write(self.outside(&log), "")?;
        let evidence = Evidence {
            refusals: fs_err::File::open(self.outside(&log))?,
            host: self.host,
            tracer: trace.map(|pipe| Tracer::start(&self.outside(&pipe), *abi)).transpose()?,
            judged_at,
            lists_calls,
            // The inner keeper, and `confine` where it stays to watch.
            census: (*level >= process_limit::LIMITED_FROM)
                .then(|| Census::new(1 + usize::from(!uses_starter))),
        };
        let referee = Referee { level: *level, log, uses_starter: *uses_starter };
        let referee = self.isolation.no_referee.is_none().then_some(referee);
        let (command, line) = Job { referee, has_terminal, ..job }.command(&self.folder)?;
        Ok(Prepared { command, line, evidence, scratch: scratch_folder })
    }
}

impl Site for AppSandbox {
    fn sandbox(&self) -> Sandbox {
        Sandbox::Emulator
    }

    fn forwarder_level(&self) -> Option<ApiLevel> {
        Some(self.options.level)
    }

    fn enforcement(&self) -> Enforcement {
        self.isolation.enforcement()
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn user(&self) -> User {
        match self.isolation.root {
            Ok(_) => User { uid: APP_ID, gid: APP_ID },
            Err(_) => User { uid: geteuid().as_raw(), gid: getegid().as_raw() },
        }
    }

    fn scratch(&self) -> Scratch {
        match self.options.purpose {
            Purpose::Run(_) if self.isolation.root.is_ok() => Scratch::of_sandbox_run(),
            _ => Scratch::under(&self.data),
        }
    }

    fn attach(&self, invocation: Invocation) -> Result<(u8, Stopped)> {
        self.prepare(&invocation, terminal::is_interactive())?.attach()
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        Ok(Box::new(self.prepare(&invocation, false)?.start(invocation.input.as_deref())?))
    }

    fn listeners(&self) -> Result<Vec<Listener>> {
        let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs_err::read_to_string);
        Ok(android::listeners(&tables.into_iter().flatten().collect::<String>()))
    }

    fn forward(&self, port: u16) -> Result<Tunnel<'_>> {
        Ok(Tunnel::direct(port))
    }

    fn reverse(&self, port: u16) -> Result<Tunnel<'_>> {
        Ok(Tunnel::direct(port))
    }
}
