//! Programs under qemu-user on this machine.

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
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};
use tempfile::TempDir;

use super::{binfmt, family::Family, page_size, qemu::QUERY_TIMEOUT};
use crate::{
    probe::{
        failure::End,
        report::Sandbox,
        seccomp::Trace,
        sites::{
            Emulation, GRACE, Invocation, LocalFile, MARK, Qemu, Running, Scratch, Site, Stopped,
            Streams, Tunnel,
            adb::android::{self, Listener},
            process::{Limit, Process, TICK},
        },
    },
    support::error::{Error, Result},
};

pub struct Emulator {
    qemu: Qemu,
    emulation: Emulation,
    folder: TempDir,
    library_dir: String,
}

fn make_executable(path: &Path) -> Result<()> {
    Ok(fs_err::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}

/// The page size that `command`, which ends in the meter's path, finds. None if it cannot run.
fn measure(command: &mut Command) -> Option<u32> {
    let status =
        Process::spawn(command.env_clear()).ok()?.finish(Limit::of(QUERY_TIMEOUT)).ok()??;
    page_size::reading(status.code()?)
}

impl Emulator {
    pub fn new(qemu: Qemu, files: &[LocalFile], emulation: Emulation) -> Result<Emulator> {
        let folder = tempfile::Builder::new()
            .prefix("jnipack-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let libs = folder.path().join("lib");
        fs_err::create_dir(&libs)?;
        for LocalFile { name, path, .. } in files {
            let place = libs.join(name.as_str());
            // Android's installer makes every file executable; a CI artifact loses the bit.
            if fs_err::metadata(path)?.permissions().mode() & 0o100 == 0 {
                fs_err::copy(path, &place)?;
                make_executable(&place)?;
            } else {
                symlink(std::path::absolute(path)?, place)?;
            }
        }
        let emulator =
            Emulator { qemu, emulation, folder, library_dir: libs.display().to_string() };
        emulation.page_size.map_or(Ok(()), |size| emulator.require_page_size(size))?;
        Ok(emulator)
    }

    fn meter(&self) -> Result<PathBuf> {
        let path = self.folder.path().join("page-size");
        fs_err::write(&path, page_size::meter(self.qemu.abi))?;
        make_executable(&path).map(|()| path)
    }

    /// Later releases of qemu accept the option and ignore it, so a program is asked what it sees.
    fn require_page_size(&self, wanted: u32) -> Result<()> {
        let mut command = Command::new(self.qemu.path());
        if measure(command.args(["-p", &wanted.to_string()]).arg(self.meter()?)) == Some(wanted) {
            return Ok(());
        }
        let version = self.qemu.version()?;
        Err(Error::environment(format!("qemu {version} does not give pages of {wanted} bytes"))
            .hint("use qemu 7.2, as in Debian 12, or a device or Android emulator with such pages"))
    }

    /// qemu leaves `execve` to the kernel, which must then know how to run this ABI.
    fn let_it_execute_itself(&self, command: &mut Command) -> Result<()> {
        let meter = self.meter()?;
        if measure(&mut Command::new(&meter)).is_some() {
            return Ok(());
        }
        let mut trial = Command::new(&meter);
        binfmt::register_for(&mut trial, &self.qemu, self.folder.path())?;
        if measure(&mut trial).is_none() {
            return Err(Error::environment(format!(
                "the program starts itself again, and this kernel does not run {} programs",
                self.qemu.abi.arch()
            ))
            .hint(
                "register qemu with binfmt_misc (`apt install qemu-user-static binfmt-support`), \
                   or allow user namespaces on Linux 6.7 or later",
            ));
        }
        binfmt::register_for(command, &self.qemu, self.folder.path())
    }
}

impl Site for Emulator {
    fn sandbox(&self) -> Sandbox {
        Sandbox::Emulator
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn scratch(&self) -> Scratch {
        Scratch::under(&self.folder.path().display().to_string())
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        let Invocation { scratch, words, folder, env, links, input, executes_itself, .. } =
            invocation;
        [&scratch.home, &scratch.tmp, &scratch.links]
            .iter()
            .try_for_each(fs_err::create_dir_all)?;
        links.iter().try_for_each(|(link, file)| symlink(file, link))?;
        let mut command = Command::new(self.qemu.path());
        command.args(words).current_dir(folder).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(env).env(MARK, &scratch.id);
        // As variables, these also reach the qemu of each child.
        command.envs(self.emulation.page_size.map(|size| ("QEMU_PAGESIZE", size.to_string())));
        let traces = self.emulation.trace_syscalls.then(|| Path::new(&scratch.root).join("traces"));
        if let Some(traces) = &traces {
            fs_err::create_dir(traces)?;
            command.env("QEMU_STRACE", "1").env("QEMU_LOG_FILENAME", traces.join("%d"));
        }
        if executes_itself {
            self.let_it_execute_itself(&mut command)?;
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
