//! A program that runs in the sandbox: its end, its trace, and what it was refused.

use std::{
    io::{self, BufRead, BufReader, Read},
    net::Shutdown,
    os::unix::{net::UnixStream, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    rc::Rc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use rustix::fs::{CWD, Mode, mkfifoat};

use super::{census::Census, kept_root::KeptRoot, terminal::LentTerminal};
use crate::{
    android::{api_level::ApiLevel, names::Abi},
    probe::{
        failure::End,
        seccomp::Trace,
        sites::{
            GRACE, Running, Stopped, Streams, interrupt,
            process::{Limit, Process, QUERY_TIMEOUT, TICK},
            refusals::{self, Refused},
        },
    },
    support::{
        error::{Error, Result},
        files,
    },
};

/// Reads qemu's log from a pipe, since each new qemu would empty a file.
pub struct Tracer {
    /// Keeps the pipe open between one qemu and the next.
    writer: fs_err::File,
    reader: JoinHandle<io::Result<Trace>>,
}

impl Tracer {
    pub fn start(pipe: &Path, abi: Abi) -> Result<Tracer> {
        mkfifoat(CWD, pipe, Mode::RUSR | Mode::WUSR).map_err(io::Error::from)?;
        let writer = fs_err::OpenOptions::new().read(true).write(true).open(pipe)?;
        let lines = BufReader::new(fs_err::File::open(pipe)?).split(b'\n');
        let reader = thread::spawn(move || {
            let mut trace = Trace::new(abi);
            for line in lines {
                trace.read_line(&String::from_utf8_lossy(&line?));
            }
            Ok(trace)
        });
        Ok(Tracer { writer, reader })
    }

    /// Returns the trace. Call it once every qemu has ended.
    fn finish(self) -> Result<Trace> {
        drop(self.writer);
        Ok(self.reader.join().expect("reading does not panic")?)
    }
}

/// What one start leaves behind.
pub struct Evidence {
    pub refusals: fs_err::File,
    /// The ABI whose call numbers the log of refusals uses.
    pub host: Abi,
    pub tracer: Option<Tracer>,
    /// The level to judge the trace by, where no filter stands between program and kernel.
    pub judged_at: Option<ApiLevel>,
    pub lists_calls: bool,
    /// The process counter. None at a level that has no limit on processes.
    pub census: Option<Census>,
}

impl Evidence {
    fn count_processes(&mut self, keeper: u32) {
        if let Some(census) = &mut self.census {
            census.update(keeper);
        }
    }

    fn read(self, has_run: bool) -> Result<Stopped> {
        let mut log = Vec::new();
        self.refusals.take(refusals::MAX_SIZE).read_to_end(&mut log)?;
        let mut refusals = refusals::parse(&String::from_utf8_lossy(&log), self.host);
        let trace = self.tracer.map(Tracer::finish).transpose()?;
        if has_run && trace.as_ref().is_some_and(|trace| trace.total == 0) {
            return Err(
                Error::environment("qemu logged no system call").hint("use qemu 6.0 or later")
            );
        }
        if let Some((trace, level)) = trace.as_ref().zip(self.judged_at) {
            refusals.extend(trace.first_trapped(level).map(|call| (Refused::Trapped, call)));
        }
        Ok(Stopped {
            needed_sigkill: false,
            trace: trace.filter(|_| self.lists_calls),
            refusals,
            most_processes: self.census.and_then(|census| census.most),
        })
    }
}

/// The folders of one start on this machine, which go when this is dropped.
pub struct ScratchFolder {
    pub path: PathBuf,
    /// The root in it, if that is borrowed.
    pub borrowed: Option<(PathBuf, Rc<KeptRoot>)>,
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // Ignore errors: the next start unpacks the root anew.
        self.borrowed.as_ref().map(|(root, kept)| kept.take_back(root));
        files::remove_tree(&self.path).ok();
    }
}

pub struct Sandboxed {
    process: Process,
    /// The line to the keeper, and the evidence. None once it has been stopped.
    live: Option<(UnixStream, Evidence)>,
    _scratch: ScratchFolder,
}

fn shell_status(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Has the keeper end the program's processes, and waits for that. Returns whether SIGKILL was needed.
fn hang_up(mut line: UnixStream, mut pause: impl FnMut() -> Result<()>) -> Result<bool> {
    line.shutdown(Shutdown::Write)?;
    line.set_nonblocking(true)?;
    let began = Instant::now();
    let mut said = Vec::new();
    while line.read_to_end(&mut said).is_err() {
        if began.elapsed() > 2 * GRACE + QUERY_TIMEOUT {
            return Err(Error::environment("SIGKILL did not end the processes"));
        }
        pause()?;
    }
    Ok(!said.is_empty())
}

impl Running for Sandboxed {
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>> {
        if let Some((_, evidence)) = &mut self.live {
            evidence.count_processes(self.process.id());
        }
        Ok(self.process.poll(timeout)?.map(|status| End::Status(shell_status(status))))
    }

    fn streams(&mut self) -> &mut Streams {
        &mut self.process.streams
    }

    fn send(&mut self, text: &str) {
        self.process.send(text);
    }

    fn stop(&mut self) -> Result<Stopped> {
        let Some((line, evidence)) = self.live.take() else { return Ok(Stopped::default()) };
        let needed_sigkill = hang_up(line, || self.process.poll(TICK).map(drop))?;
        // A program that crashed or never started may have made no call.
        let has_run =
            self.process.finish(Limit::of(GRACE).uninterrupted())?.is_some_and(|it| it.success());
        Ok(Stopped { needed_sigkill, ..evidence.read(has_run)? })
    }
}

impl Drop for Sandboxed {
    fn drop(&mut self) {
        self.stop().ok();
    }
}

/// A program whose folders are ready.
pub struct Prepared {
    pub command: Command,
    pub line: UnixStream,
    pub evidence: Evidence,
    pub scratch: ScratchFolder,
}

impl Prepared {
    /// Starts the program. Without `input`, its stdin stays open.
    pub fn start(mut self, input: Option<&str>) -> Result<Sandboxed> {
        let mut process = Process::spawn(&mut self.command)?;
        if let Some(text) = input {
            process.send(text);
            process.close_input();
        }
        let live = Some((self.line, self.evidence));
        Ok(Sandboxed { process, live, _scratch: self.scratch })
    }

    /// Runs the program on this process's own input, output and terminal.
    pub fn attach(mut self) -> Result<(u8, Stopped)> {
        let _terminal = LentTerminal::new();
        let mut child = self.command.spawn()?;
        // The command holds a copy of the keeper's end of the line.
        drop(self.command);
        while child.try_wait()?.is_none() && interrupt::check().is_ok() {
            self.evidence.count_processes(child.id());
            thread::sleep(TICK);
        }
        let pause = || {
            thread::sleep(TICK);
            Ok(())
        };
        let needed_sigkill = hang_up(self.line, pause)?;
        let status = child.wait()?;
        let stopped = Stopped { needed_sigkill, ..self.evidence.read(status.success())? };
        Ok((shell_status(status), stopped))
    }
}
