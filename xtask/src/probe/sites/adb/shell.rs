//! Programs on a device, as the shell user or through `run-as`, each under supervise.sh.

use std::time::Duration;

use super::{
    android::{Listener, quote},
    push::SHELL_TMP,
};
use crate::{
    android::manifest::PackageName,
    probe::{
        failure::End,
        report::Sandbox,
        sites::{
            GRACE, Invocation, MARK, Phone, Running, Scratch, Site, Stopped, Streams, Tunnel,
            process::{Limit, Process},
        },
    },
    support::error::{Error, Result},
};

const SUPERVISOR: &str = include_str!("supervise.sh");

pub struct Shell<'a> {
    phone: &'a Phone,
    library_dir: String,
    user: Option<PackageName>,
    /// Where scratch folders go.
    writable: String,
}

impl<'a> Shell<'a> {
    pub fn new(phone: &'a Phone, library_dir: String) -> Self {
        Shell { phone, library_dir, user: None, writable: SHELL_TMP.into() }
    }

    /// As the user of a debuggable app, with scratch folders in the app's cache.
    pub fn run_as(self, package: &PackageName) -> Result<Self> {
        let script = format!("run-as {package} pwd");
        let answer = self.phone.try_script(&script, self.phone.adb.limit)?;
        if !answer.succeeded {
            return Err(self.phone.cut_short(&answer.streams));
        }
        let writable = format!("{}/cache", answer.streams.stdout.text().trim());
        Ok(Shell { user: Some(package.clone()), writable, ..self })
    }
}

fn script(invocation: &Invocation) -> String {
    let Invocation { scratch, words, folder, env, unset, links, input, .. } = invocation;
    let Scratch { id, root, home, tmp, links: links_folder } = scratch;
    let line = |words: &[&String]| words.iter().map(|it| quote(it)).collect::<Vec<_>>().join(" ");
    let folders = line(&[home, tmp, links_folder]);
    let links: String =
        links.iter().map(|(link, file)| format!(" && ln -s {}", line(&[file, link]))).collect();
    let exports: String =
        env.iter().map(|(name, value)| format!("export {name}={}\n", quote(value))).collect();
    let unsets: String = unset.iter().map(|name| format!("unset {name}\n")).collect();
    let exec = format!(
        "exec 2>&4 4>&-\ncd {} || exit\n{unsets}{exports}exec {}",
        quote(folder),
        line(&Vec::from_iter(words))
    );
    let launch = match input.as_deref() {
        None => exec,
        Some("") => format!("{exec} </dev/null"),
        Some(text) => format!("printf %s {} | {{\n{exec}\n}}", quote(text)),
    };
    let root = quote(root);
    let grace = GRACE.as_secs();
    format!(
        "id={id} mark={MARK} grace={grace} scratch={root}\n\
         prepare() {{ umask 077 && mkdir -p {folders}{links}; }}\n\
         launch() {{\n{launch}\n}}\n{SUPERVISOR}"
    )
}

impl Site for Shell<'_> {
    fn sandbox(&self) -> Sandbox {
        if self.user.is_some() { Sandbox::RunAs } else { Sandbox::Shell }
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn scratch(&self) -> Scratch {
        Scratch::under(&self.writable)
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        let client = self.phone.open_shell(self.user.as_ref(), &script(&invocation))?;
        let phone = self.phone;
        let id = invocation.scratch.id;
        Ok(Box::new(Supervised { phone, client, id, started: None, end: None, stopped: false }))
    }

    fn listeners(&self) -> Result<Vec<Listener>> {
        self.phone.listeners()
    }

    fn forward(&self, port: u16) -> Result<Tunnel<'_>> {
        self.phone.forward(port)
    }

    fn reverse(&self, port: u16) -> Result<Tunnel<'_>> {
        self.phone.tunnel("reverse", port)
    }
}

struct Supervised<'a> {
    phone: &'a Phone,
    client: Process,
    id: String,
    /// By the device's clock.
    started: Option<u64>,
    end: Option<End>,
    stopped: bool,
}

impl Supervised<'_> {
    /// Removes the supervisor's line with this heading from the output, and returns it.
    fn take_marker(&mut self, heading: &str) -> Option<String> {
        self.client.streams.stderr.take_marked(&format!("{}:{heading}:", self.id))
    }

    fn read_markers(&mut self) -> Result<()> {
        self.started = self.started.or_else(|| self.take_marker("clock")?.parse().ok());
        self.end = self.end.or_else(|| self.take_marker("exit")?.parse().ok().map(End::Status));
        match self.take_marker("unprepared") {
            Some(why) => Err(Error::environment(format!("the device cannot make folders: {why}"))
                .hint("check that it has free space, and is unlocked")),
            None => Ok(()),
        }
    }
}

impl Running for Supervised<'_> {
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>> {
        // The supervisor outlives the program, so the client ends only when it is cut off.
        let is_cut_off = self.client.poll(timeout)?.is_some();
        if is_cut_off {
            self.client.drain()?;
        }
        self.read_markers()?;
        if is_cut_off { Err(self.phone.cut_short(&self.client.streams)) } else { Ok(self.end) }
    }

    fn streams(&mut self) -> &mut Streams {
        &mut self.client.streams
    }

    fn send(&mut self, text: &str) {
        self.client.send(text);
    }

    fn stop(&mut self) -> Result<Stopped> {
        self.stopped = true;
        self.client.finish(Limit::of(self.phone.adb.limit.time + 2 * GRACE).uninterrupted())?;
        self.read_markers()?;
        let how = self
            .take_marker("stopped")
            .ok_or_else(|| self.phone.cut_short(&self.client.streams))?;
        match how.strip_prefix("survived:") {
            Some(pids) => {
                Err(Error::environment(format!("SIGKILL did not end the processes{pids}"))
                    .hint("restart the device"))
            }
            None => Ok(Stopped { needed_sigkill: how == "killed", trace: None }),
        }
    }

    fn system_log(&self) -> String {
        self.started.map(|since| self.phone.log_since(since)).unwrap_or_default()
    }
}

impl Drop for Supervised<'_> {
    fn drop(&mut self) {
        if !self.stopped {
            self.stop().ok();
        }
    }
}
