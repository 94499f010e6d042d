//! A child process whose pipes never block the caller, so that every wait can have a deadline.

use std::{
    borrow::Cow,
    io::{Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    thread,
    time::{Duration, Instant},
};

use super::interrupt;
use crate::{
    project::probes::MAX_OUTPUT,
    support::error::{Error, Result},
};

/// How often a wait looks for an interruption.
pub const TICK: Duration = Duration::from_millis(20);
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const QUEUED_CHUNKS: usize = 64;

/// What a program has printed; only the latest part, once that is over the limit.
#[derive(Default)]
pub struct Stream {
    bytes: Vec<u8>,
    /// How far `next_line` has read.
    cursor: usize,
    pub overflowed: bool,
}

#[derive(Default)]
pub struct Streams {
    pub stdout: Stream,
    pub stderr: Stream,
}

impl Stream {
    pub(super) fn append(&mut self, chunk: &[u8]) {
        self.bytes.extend(chunk);
        if self.bytes.len() > MAX_OUTPUT {
            self.bytes.drain(..MAX_OUTPUT / 2);
            self.cursor = self.cursor.saturating_sub(MAX_OUTPUT / 2);
            self.overflowed = true;
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// The next whole line that has not been read yet.
    pub fn next_line(&mut self) -> Option<String> {
        let rest = &self.bytes[self.cursor..];
        let line = &rest[..=memchr::memchr(b'\n', rest)?];
        self.cursor += line.len();
        Some(String::from_utf8_lossy(line).trim_end().to_owned())
    }

    /// Cuts out `marker` and the rest of its line, and returns that rest.
    pub fn take_marked(&mut self, marker: &str) -> Option<String> {
        let start = memchr::memmem::find(&self.bytes, marker.as_bytes())?;
        let end = start + memchr::memchr(b'\n', &self.bytes[start..])?;
        let line: Vec<_> = self.bytes.drain(start..=end).skip(marker.len()).collect();
        self.cursor = self.cursor.min(start);
        Some(String::from_utf8_lossy(&line).trim().to_owned())
    }
}

impl Streams {
    /// Cuts out the starter's notices that the kernel refused its filter, and says if there were any.
    pub fn take_starter_notices(&mut self) -> bool {
        std::iter::from_fn(|| self.stderr.take_marked("jnipack: no seccomp filter")).count() > 0
    }

    pub fn both(&self) -> String {
        let both = [self.stdout.text(), self.stderr.text()];
        both.iter().map(|text| text.trim_end()).collect::<Vec<_>>().join("\n").trim().to_owned()
    }
}

type Chunk = (fn(&mut Streams) -> &mut Stream, Vec<u8>);

pub struct Process {
    child: Child,
    input: Option<Sender<String>>,
    chunks: Receiver<Chunk>,
    /// Both pipes have reached their end.
    drained: bool,
    pub streams: Streams,
}

fn relay(
    mut pipe: impl Read + Send + 'static,
    stream: fn(&mut Streams) -> &mut Stream,
    chunks: SyncSender<Chunk>,
) {
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && chunks.send((stream, buffer[..length].to_vec())).is_ok()
        {}
    });
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Process> {
        // A group of its own keeps the terminal's Ctrl-C from the child, so we can stop it cleanly.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(
                command,
                CREATE_NEW_PROCESS_GROUP,
            );
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            Error::environment(format!("cannot run {}: {error}", command.get_program().display()))
        })?;
        let (sender, chunks) = mpsc::sync_channel(QUEUED_CHUNKS);
        relay(child.stdout.take().expect("piped"), |streams| &mut streams.stdout, sender.clone());
        relay(child.stderr.take().expect("piped"), |streams| &mut streams.stderr, sender);
        let (input, texts) = mpsc::channel::<String>();
        let mut stdin = child.stdin.take().expect("piped");
        thread::spawn(move || texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        Ok(Process {
            child,
            input: Some(input),
            chunks,
            drained: false,
            streams: Streams::default(),
        })
    }

    /// Runs a command that should end at once. Gives its exit code, if any, and its output.
    pub fn query(command: &mut Command) -> Result<(Option<i32>, String)> {
        let mut process = Process::spawn(command)?;
        let status = process.finish(Limit::of(QUERY_TIMEOUT))?;
        Ok((status.and_then(|status| status.code()), process.streams.both()))
    }

    #[cfg(target_os = "linux")]
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Writes to stdin. Ignores errors: a program that stopped reading will time out or end.
    pub fn send(&self, text: &str) {
        if let Some(input) = &self.input {
            input.send(text.to_owned()).ok();
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Collects output for at most `timeout`, and returns the status if the process has ended.
    pub fn poll(&mut self, timeout: Duration) -> Result<Option<ExitStatus>> {
        match self.chunks.recv_timeout(timeout) {
            Ok(first) => {
                let queued = self.chunks.try_iter().take(QUEUED_CHUNKS);
                for (stream, chunk) in [first].into_iter().chain(queued) {
                    stream(&mut self.streams).append(&chunk);
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                self.drained = true;
                // The pipes close a moment before the status can be had.
                thread::sleep(timeout.min(Duration::from_millis(1)));
            }
        }
        Ok(self.child.try_wait()?)
    }

    /// Collects the last output of a process that has ended. A daemon that it started may hold the
    /// pipes for ever, so this waits only a moment.
    pub fn drain(&mut self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(1);
        while !self.drained && Instant::now() < deadline {
            self.poll(TICK)?;
        }
        Ok(())
    }

    /// Closes stdin and waits for the end. None if `limit` passes first.
    pub fn finish(&mut self, limit: Limit) -> Result<Option<ExitStatus>> {
        self.close_input();
        let deadline = Instant::now() + limit.time;
        while Instant::now() < deadline {
            if let Some(status) = self.poll(TICK)? {
                return self.drain().map(|()| Some(status));
            }
            if limit.interruptible {
                interrupt::check()?;
            }
        }
        Ok(None)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// What ends a wait early.
#[derive(Clone, Copy)]
pub struct Limit {
    pub time: Duration,
    pub interruptible: bool,
}

impl Limit {
    pub fn of(time: Duration) -> Limit {
        Limit { time, interruptible: true }
    }

    /// The same limit, ignoring Ctrl-C. For cleaning up, and for creating what will need that.
    pub fn uninterrupted(self) -> Limit {
        Limit { interruptible: false, ..self }
    }

    /// Adds time to move or hash `bytes` on a slow device.
    pub fn for_size(self, bytes: u64) -> Limit {
        const SLOWEST_BYTES_A_SECOND: u64 = 512 << 10;
        Limit { time: self.time + Duration::from_secs(bytes / SLOWEST_BYTES_A_SECOND), ..self }
    }
}

#[test]
fn a_marker_is_cut_out_of_an_unfinished_line() {
    let mut stream = Stream::default();
    stream.append(b"one\r\ntwID:1");
    assert_eq!((stream.next_line().as_deref(), stream.take_marked("ID:")), (Some("one"), None));
    stream.append(b"59\no\n");
    assert_eq!(stream.take_marked("ID:").as_deref(), Some("159"));
    assert_eq!((stream.next_line().as_deref(), stream.next_line()), (Some("two"), None));
}
