//! Programs on this machine: natively, or under qemu-user.

use std::{
    io::{BufRead, BufReader},
    os::unix::{
        fs::PermissionsExt,
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use fs_err::os::unix::fs::symlink;
use rustix::process::{
    Resource, Rlimit, Signal, getegid, geteuid, set_parent_process_death_signal, setrlimit,
};
use tempfile::TempDir;

use super::{binfmt, family::Family, page_size, qemu::QUERY_TIMEOUT};
use crate::{
    probe::{
        failure::End,
        report::Sandbox,
        seccomp::Trace,
        sites::{
            Emulation, GRACE, Invocation, Layout, LocalFile, MARK, Qemu, Running, Scratch, Site,
            Stopped, Streams, Tunnel, User,
            adb::android::{self, Listener},
            process::{Limit, Process, TICK},
        },
    },
    support::error::{Error, Result},
};

const HOST_CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

pub struct Emulator {
    qemu: Option<Qemu>,
    emulation: Emulation,
    folder: TempDir,
    library_dir: String,
}

fn make_executable(path: &Path) -> Result<()> {
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}

fn is_plain_executable(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o100 != 0)
}

fn create(layout: &Layout) -> Result<()> {
    layout.folders.iter().try_for_each(fs_err::create_dir_all)?;
    layout.links.iter().try_for_each(|(link, target)| symlink(target, link))?;
    layout.files.iter().try_for_each(|(path, text)| fs_err::write(path, text))?;
    if let Some(path) = &layout.certificates {
        fs_err::write(path, fs_err::read(HOST_CERTIFICATES).unwrap_or_default())?;
    }
    Ok(())
}

/// The page size that `command`, which ends in the meter's path, finds. None if it cannot run.
fn measure(command: &mut Command) -> Option<u32> {
    let status =
        Process::spawn(command.env_clear()).ok()?.finish(Limit::of(QUERY_TIMEOUT)).ok()??;
    page_size::reading(status.code()?)
}

impl Emulator {
    pub fn new(qemu: Option<Qemu>, files: &[LocalFile], emulation: Emulation) -> Result<Emulator> {
        let folder = tempfile::Builder::new()
            .prefix("jnipack-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let libs = folder.path().join("lib");
        fs_err::create_dir(&libs)?;
        // Android's installer makes every file executable, and a CI artifact loses the bit. The
        // starter executes only files that really lie beside it, so it is all links or all copies.
        let can_link = qemu.is_some() && files.iter().all(|file| is_plain_executable(&file.path));
        for LocalFile { name, path, .. } in files {
            let place = libs.join(name.as_str());
            if can_link {
                symlink(std::path::absolute(path)?, place)?;
            } else {
                fs_err::copy(path, &place)?;
                make_executable(&place)?;
            }
        }
        let emulator =
            Emulator { qemu, emulation, folder, library_dir: libs.display().to_string() };
        if let Some((qemu, size)) = emulator.qemu.as_ref().zip(emulation.page_size) {
            emulator.require_page_size(qemu, size)?;
        }
        Ok(emulator)
    }

    fn meter(&self, qemu: &Qemu) -> Result<PathBuf> {
        let path = self.folder.path().join("page-size");
        fs_err::write(&path, page_size::meter(qemu.abi))?;
        make_executable(&path).map(|()| path)
    }

    /// Later releases of qemu accept the option and ignore it, so a program is asked what it sees.
    fn require_page_size(&self, qemu: &Qemu, wanted: u32) -> Result<()> {
        let mut command = Command::new(qemu.path());
        if measure(command.args(["-p", &wanted.to_string()]).arg(self.meter(qemu)?)) == Some(wanted)
        {
            return Ok(());
        }
        let version = qemu.version()?;
        Err(Error::environment(format!("qemu {version} does not give pages of {wanted} bytes"))
            .hint("use qemu 7.2, as in Debian 12, or a device or Android emulator with such pages"))
    }

    /// qemu leaves `execve` to the kernel, which must then know how to run this ABI.
    /// False if it cannot be told.
    fn let_it_execute_itself(&self, qemu: &Qemu, command: &mut Command) -> Result<bool> {
        let meter = self.meter(qemu)?;
        if measure(&mut Command::new(&meter)).is_some() {
            return Ok(true);
        }
        let mut trial = Command::new(&meter);
        binfmt::register_for(&mut trial, qemu, self.folder.path())?;
        if measure(&mut trial).is_none() {
            return Ok(false);
        }
        binfmt::register_for(command, qemu, self.folder.path()).map(|()| true)
    }
}

fn no_binfmt(qemu: &Qemu) -> Error {
    Error::environment(format!(
        "the program starts itself again, and this kernel does not run {} programs",
        qemu.abi.arch()
    ))
    .hint(
        "register qemu with binfmt_misc (`apt install qemu-user-static binfmt-support`), \
         or allow user namespaces on Linux 6.7 or later",
    )
}

impl Site for Emulator {
    fn sandbox(&self) -> Sandbox {
        Sandbox::Emulator
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn user(&self) -> User {
        User { uid: geteuid().as_raw(), gid: getegid().as_raw() }
    }

    fn scratch(&self) -> Scratch {
        Scratch::under(&self.folder.path().display().to_string())
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        let Invocation {
            scratch,
            words,
            folder,
            env,
            layout,
            input,
            executes_itself,
            uses_starter,
            ..
        } = invocation;
        create(&layout)?;
        let qemu = self.qemu.iter().map(|qemu| qemu.path().as_os_str());
        let mut words = qemu.chain(words.iter().map(AsRef::as_ref));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(folder).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(env).env(MARK, &scratch.id);
        // As variables, these also reach the qemu of each child.
        command.envs(self.emulation.page_size.map(|size| ("QEMU_PAGESIZE", size.to_string())));
        let traces =
            self.emulation.trace_syscalls.then(|| Path::new(&scratch.folder).join("traces"));
        if let Some(traces) = &traces {
            fs_err::create_dir(traces)?;
            command.env("QEMU_STRACE", "1").env("QEMU_LOG_FILENAME", traces.join("%d"));
        }
        if let Some(qemu) = self.qemu.as_ref().filter(|_| executes_itself || uses_starter) {
            let can_execute = self.let_it_execute_itself(qemu, &mut command)?;
            // Most programs under the starter never execute themselves, so they go on without.
            if executes_itself && !can_execute {
                return Err(no_binfmt(qemu));
            }
        }
        let leave_nothing = || {
            setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
            Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
        };
        // SAFETY: it makes two system calls, and takes no lock and no memory.
        let mut process = Process::spawn(unsafe { command.pre_exec(leave_nothing) })?;
        if let Some(text) = input {
            process.send(&text);
            process.close_input();
        }
        let family = Some(Family::new(process.id(), format!("{MARK}={}", scratch.id)));
        Ok(Box::new(Emulated { process, family, traces }))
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

struct Emulated {
    process: Process,
    /// None once it has been stopped.
    family: Option<Family>,
    traces: Option<PathBuf>,
}

fn read_traces(folder: &Path) -> Result<Trace> {
    let mut trace = Trace::default();
    for entry in fs_err::read_dir(folder)? {
        trace.start_program();
        for line in BufReader::new(fs_err::File::open(entry?.path())?).split(b'\n') {
            trace.read_line(&String::from_utf8_lossy(&line?));
        }
    }
    if trace.total == 0 {
        return Err(Error::environment("qemu logged no system call")
            .hint("use qemu 5.0 or later, or leave out --syscalls"));
    }
    Ok(trace)
}

impl Running for Emulated {
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>> {
        let status = self.process.poll(timeout)?;
        let code = status.and_then(|status| status.code().or(status.signal().map(|it| 128 + it)));
        Ok(code.map(|code| End::Status(code as u8)))
    }

    fn streams(&mut self) -> &mut Streams {
        &mut self.process.streams
    }

    fn send(&mut self, text: &str) {
        self.process.send(text);
    }

    fn stop(&mut self) -> Result<Stopped> {
        let mut stopped = Stopped::default();
        let Some(mut family) = self.family.take() else { return Ok(stopped) };
        let began = Instant::now();
        family.signal(Signal::TERM)?;
        while !family.alive()?.is_empty() {
            if began.elapsed() > 2 * GRACE + QUERY_TIMEOUT {
                let alive = family.alive()?;
                return Err(Error::environment(format!(
                    "SIGKILL did not end the processes {alive:?}"
                )));
            }
            if began.elapsed() > GRACE {
                stopped.needed_sigkill = true;
                family.signal(Signal::KILL)?;
            }
            self.process.poll(TICK)?;
        }
        self.process.drain()?;
        stopped.trace = self.traces.as_deref().map(read_traces).transpose()?;
        Ok(stopped)
    }
}

impl Drop for Emulated {
    fn drop(&mut self) {
        self.stop().ok();
    }
}
