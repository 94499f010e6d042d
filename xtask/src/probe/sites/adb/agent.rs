//! The probe app's process: `am instrument` starts it, and its ProbeAgent.java takes requests.

use std::{
    io::{self, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpStream},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;

use super::android;
use crate::{
    android::manifest::PackageName,
    probe::{
        failure::End,
        sites::{
            GRACE, LauncherCall, Phone, Streams, interrupt,
            process::{Limit, Process, TICK},
        },
    },
    support::error::{Error, Result},
};

const INSTRUMENTATION: &str = "dev.jnipack.ProbeInstrumentation";
/// Before the agent's port and token. They travel on adb's stdout, which no other app can read.
const ADDRESS: &str = "INSTRUMENTATION_STATUS: jnipack-agent=";
const CLOCK: &str = "jnipack-clock:";
/// The most bytes of a file that can be asked for.
pub const MAX_FILE: u64 = 4 << 20;
/// The agent's text takes three bytes for each one that is not UTF-8.
const MAX_BODY: u64 = 3 * MAX_FILE;
const QUEUED_MESSAGES: usize = 64;
const LOG_LINES: usize = 20;

// The letters that begin the messages.
const REQUEST: u8 = b'Q';
const INPUT: u8 = b'0';
const END_OF_INPUT: u8 = b'Z';
const STDOUT: u8 = b'1';
const STDERR: u8 = b'2';
const EXIT: u8 = b'X';
const DONE: u8 = b'D';
const FAILED: u8 = b'F';

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub enum Request<'a> {
    /// Gives the uid, the gid and the folder for probes, on a line each.
    Describe,
    /// Removes the earlier probes' files, and has a launcher make its folders in `path`.
    Prepare {
        path: &'a str,
        #[serde(flatten)]
        call: &'a LauncherCall,
    },
    /// Gives the start of a text file, or nothing if there is none.
    Read {
        path: &'a str,
        most: u64,
    },
    Write {
        path: &'a str,
        base64: String,
    },
    /// Starts what was prepared.
    Start {
        grace_millis: u128,
    },
    /// Ends the program's family, and gives `true` if that took SIGKILL.
    Stop,
}

/// A request's result, or the exception that it threw.
pub type Reply = std::result::Result<String, String>;

/// A running `am instrument`. Dropping it ends the app's processes.
struct Instrumentation<'a> {
    phone: &'a Phone,
    app: PackageName,
    am: Process,
    /// The start time, by the device's clock.
    started: Option<u64>,
}

impl<'a> Instrumentation<'a> {
    /// Android first ends whatever the app still runs.
    fn start(phone: &'a Phone, app: &PackageName) -> Result<Self> {
        let script = format!(
            "echo {CLOCK}$(date +%s)\nam instrument -w -r {app}/{INSTRUMENTATION} </dev/null 2>&1"
        );
        let am = phone.open_shell(None, &script)?;
        Ok(Instrumentation { phone, app: app.clone(), am, started: None })
    }

    /// The agent's port and token.
    fn await_address(&mut self) -> Result<(u16, String)> {
        let limit = self.phone.adb.limit.time;
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            interrupt::check()?;
            let has_ended = self.am.poll(TICK)?.is_some();
            let said = &mut self.am.streams.stdout;
            self.started = self.started.or_else(|| said.take_marked(CLOCK)?.parse().ok());
            if let Some(address) = said.take_marked(ADDRESS)
                && let Some((port, token)) = address.split_once(' ')
                && let Ok(port) = port.parse()
            {
                return Ok((port, token.into()));
            }
            if has_ended {
                return Err(self.explain_end("did not start"));
            }
        }
        Err(Error::environment(format!("the probe app did not start in {} s", limit.as_secs()))
            .hint("unlock the device; if it is only slow, raise --adb-timeout"))
    }

    fn log(&self) -> String {
        self.started.map(|since| self.phone.log_since(since)).unwrap_or_default()
    }

    /// The error for an agent that is out of reach. Only am can tell a dead app from a lost device.
    fn explain_end(&mut self, what: &str) -> Error {
        if let Err(error) = self.am.finish(Limit::of(GRACE)) {
            return error;
        }
        let said = &mut self.am.streams.stdout;
        // A token must not be shown.
        said.take_marked(ADDRESS);
        self.started = self.started.or_else(|| said.take_marked(CLOCK)?.parse().ok());
        let Some(reason) = reason_in(&said.text()) else {
            return self.phone.cut_short(&self.am.streams);
        };
        let log = self.log();
        let crash = log.lines().filter(|line| line.contains("AndroidRuntime"));
        let about = android::lines_about(&log, self.app.as_str());
        let mut lines: Vec<_> = crash.collect();
        if lines.is_empty() {
            lines.extend(about.lines());
        }
        let lines: String = lines.iter().take(LOG_LINES).map(|it| format!("\n  {it}")).collect();
        Error::environment(format!("the probe app {what}: {reason}{lines}")).hint(
            "unlock the device and see that it has free memory; `adb logcat` may say more, and \
             without --as-app the probes need no app",
        )
    }
}

impl Drop for Instrumentation<'_> {
    fn drop(&mut self) {
        let script = format!("am force-stop {}", self.app);
        self.phone.try_script(&script, self.phone.adb.limit.uninterrupted()).ok();
    }
}

/// Why an instrumentation ended, from what `am instrument -r` printed. None if it printed nothing.
fn reason_in(said: &str) -> Option<String> {
    let after = |heading| said.lines().find_map(|line| line.strip_prefix(heading));
    let headings = [
        "INSTRUMENTATION_RESULT: longMsg=",
        "INSTRUMENTATION_RESULT: shortMsg=",
        "INSTRUMENTATION_STATUS: Error=",
    ];
    let is_telling = |line: &&str| {
        !line.is_empty() && !line.starts_with("INSTRUMENTATION_STATUS") && !line.starts_with('\t')
    };
    let named = headings.into_iter().find_map(after).map(|reason| reason.trim().to_owned());
    let others = || said.lines().filter(is_telling).collect::<Vec<_>>().join(" ");
    Some(named.unwrap_or_else(others)).filter(|reason| !reason.is_empty())
}

fn read_message(from: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut head = [0; 5];
    from.read_exact(&mut head)?;
    let [letter, length @ ..] = head;
    let length = u32::from_be_bytes(length);
    if u64::from(length) > MAX_BODY {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; length as usize];
    from.read_exact(&mut body)?;
    Ok((letter, body))
}

/// A connected agent. When the connection ends, it stops its program and removes its files.
pub struct Agent<'a> {
    instrumentation: Instrumentation<'a>,
    socket: TcpStream,
    messages: Receiver<(u8, Vec<u8>)>,
    reply: Option<Reply>,
    /// Why it is out of reach, once it is.
    lost: Option<(String, Option<String>)>,
    /// How the latest program ended, if it has.
    pub end: Option<End>,
}

impl<'a> Agent<'a> {
    pub fn start(phone: &'a Phone, app: &PackageName) -> Result<(Self, String)> {
        let mut instrumentation = Instrumentation::start(phone, app)?;
        let (port, token) = instrumentation.await_address()?;
        // The connection outlives the forward, so not even a killed jnipack leaves one.
        let tunnel = phone.forward(port)?;
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, tunnel.port))?;
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(phone.adb.limit.time))?;
        socket.write_all(token.as_bytes())?;
        let (sender, messages) = mpsc::sync_channel(QUEUED_MESSAGES);
        let mut reader = BufReader::new(socket.try_clone()?);
        thread::spawn(move || {
            while let Ok(message) = read_message(&mut reader)
                && sender.send(message).is_ok()
            {}
        });
        let mut agent =
            Agent { instrumentation, socket, messages, reply: None, lost: None, end: None };
        let description =
            agent.require(&Request::Describe, &mut Streams::default(), phone.adb.limit)?;
        Ok((agent, description))
    }

    /// A failure closes the connection, which the next wait reports.
    fn send(&mut self, letter: u8, body: &[u8]) {
        let length = u32::try_from(body.len()).expect("a manifest's texts are smaller");
        if self.socket.write_all(&[&[letter][..], &length.to_be_bytes(), body].concat()).is_err() {
            self.socket.shutdown(Shutdown::Both).ok();
        }
    }

    pub fn send_input(&mut self, text: &str) {
        self.send(INPUT, text.as_bytes());
    }

    pub fn close_input(&mut self) {
        self.send(END_OF_INPUT, &[]);
    }

    /// Waits at most `timeout` for messages, and adds the program's output to `streams`.
    pub fn receive(&mut self, streams: &mut Streams, timeout: Duration) -> Result<()> {
        let first = match self.messages.recv_timeout(timeout) {
            Ok(first) => first,
            Err(RecvTimeoutError::Timeout) => return Ok(()),
            Err(RecvTimeoutError::Disconnected) => {
                let (message, hint) = self.lost.get_or_insert_with(|| {
                    let Error { message, hint, .. } = self.instrumentation.explain_end("died");
                    (message, hint)
                });
                return Err(Error { hint: hint.clone(), ..Error::environment(message) });
            }
        };
        let queued = self.messages.try_iter().take(QUEUED_MESSAGES);
        for (letter, body) in [first].into_iter().chain(queued) {
            let text = || String::from_utf8_lossy(&body).into_owned();
            match letter {
                STDOUT => streams.stdout.append(&body),
                STDERR => streams.stderr.append(&body),
                EXIT => self.end = body.first().copied().map(End::Status),
                DONE => self.reply = Some(Ok(text())),
                FAILED => self.reply = Some(Err(text())),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn ask(&mut self, request: &Request, streams: &mut Streams, limit: Limit) -> Result<Reply> {
        self.send(REQUEST, &serde_json::to_vec(request).expect("a request is plain data"));
        let deadline = Instant::now() + limit.time;
        while Instant::now() < deadline {
            self.receive(streams, TICK)?;
            if let Some(reply) = self.reply.take() {
                return Ok(reply);
            }
            if limit.interruptible {
                interrupt::check()?;
            }
        }
        let seconds = limit.time.as_secs();
        Err(Error::environment(format!("the probe app gave no answer in {seconds} s"))
            .hint("unlock the device; if it is only slow, raise --adb-timeout"))
    }

    /// As `ask`, for a request that only a fault of the device's can fail.
    pub fn require(
        &mut self,
        request: &Request,
        streams: &mut Streams,
        limit: Limit,
    ) -> Result<String> {
        self.ask(request, streams, limit)?.map_err(|thrown| {
            Error::environment(format!("the probe app failed: {thrown}"))
                .hint("check that the device has free space, or restart it")
        })
    }

    /// What the system has logged since the app started.
    pub fn log(&self) -> String {
        self.instrumentation.log()
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        self.socket.shutdown(Shutdown::Both).ok();
        // Gives the agent time to remove its files. If Ctrl-C found it unpacking, the next run does.
        let time = if interrupt::check().is_ok() {
            self.instrumentation.phone.adb.limit.time
        } else {
            GRACE
        };
        self.instrumentation.am.finish(Limit::of(time).uninterrupted()).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_found_in_each_of_ams_answers() {
        for (said, reason) in [
            ("", None),
            ("INSTRUMENTATION_STATUS_CODE: 0\n", None),
            (
                "INSTRUMENTATION_STATUS_CODE: 0\nINSTRUMENTATION_RESULT: shortMsg=Process crashed.\r\n",
                Some("Process crashed."),
            ),
            (
                "INSTRUMENTATION_STATUS: Error=Unable to find it\nINSTRUMENTATION_STATUS_CODE: -1\n",
                Some("Unable to find it"),
            ),
            (
                "java.lang.SecurityException: no\n\tat a.b\n",
                Some("java.lang.SecurityException: no"),
            ),
        ] {
            assert_eq!(reason_in(said).as_deref(), reason);
        }
    }

    #[test]
    fn a_message_is_read_whole_or_not_at_all() {
        let message = b"1\0\0\0\x03abc";
        assert_eq!(read_message(&mut &message[..]).unwrap(), (STDOUT, b"abc".into()));
        assert!((0..message.len()).all(|cut| read_message(&mut &message[..cut]).is_err()));
        let endless = &mut b"1\xff\xff\xff\xff".chain(io::repeat(0));
        assert_eq!(read_message(endless).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}
