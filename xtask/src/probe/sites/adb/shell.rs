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
            GRACE, Invocation, Layout, MARK, Phone, Running, Scratch, Site, Stopped, Streams,
            Tunnel, User,
            process::{Limit, Process},
        },
    },
    support::error::{Error, Result},
};

const SUPERVISOR: &str = include_str!("supervise.sh");

/// Android's trusted roots, one to a file. From Android 14 the first takes the second's place.
const CERTIFICATE_STORES: &str = "/apex/com.android.conscrypt/cacerts /system/etc/security/cacerts";

/// `id` fails for a user without a name.
const USER_AND_FOLDER: &str =
    r"sed -n 's/^[UG]id:[^0-9]*\([0-9]*\).*/\1/p' /proc/self/status && pwd";

pub struct Shell<'a> {
    phone: &'a Phone,
    library_dir: String,
    app: Option<PackageName>,
    user: User,
    /// Where scratch folders go.
    writable: String,
}

impl<'a> Shell<'a> {
    /// As the shell user, or else as the user of `app`, which is debuggable, with scratch folders
    /// in its cache.
    pub fn new(phone: &'a Phone, library_dir: String, app: Option<&PackageName>) -> Result<Self> {
        let prefix = app.map(|app| format!("run-as {app} ")).unwrap_or_default();
        let script = format!("{prefix}sh -c {}", quote(USER_AND_FOLDER));
        let answer = phone.try_script(&script, phone.adb.limit)?;
        if !answer.succeeded {
            return Err(phone.cut_short(&answer.streams));
        }
        let said = answer.streams.stdout.text();
        let (user, folder) = user_and_folder(&said).ok_or_else(|| {
            Error::environment(format!("the device gave no user and group id: {}", said.trim()))
                .hint("use a device with Android 9 or later")
        })?;
        let writable = app.map_or(SHELL_TMP.into(), |_| format!("{folder}/cache"));
        Ok(Shell { phone, library_dir, app: app.cloned(), user, writable })
    }
}

fn user_and_folder(text: &str) -> Option<(User, &str)> {
    let mut lines = text.lines();
    let user = User { uid: lines.next()?.parse().ok()?, gid: lines.next()?.parse().ok()? };
    Some((user, lines.next()?))
}

fn line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Commands that create `layout`, and stop at the first failure.
fn creation(layout: &Layout) -> String {
    let Layout { folders, links, files, certificates } = layout;
    let mut steps = vec!["umask 077".to_owned(), format!("mkdir -p {}", line(folders))];
    steps.extend(links.iter().map(|(link, target)| format!("ln -s {}", line([target, link]))));
    steps.extend(
        files.iter().map(|(path, text)| format!("printf %s {} >{}", quote(text), quote(path))),
    );
    // Each file describes its certificate after the PEM block.
    steps.extend(certificates.iter().map(|path| {
        format!(
            r#"for store in {CERTIFICATE_STORES}; do
              set -- "$store"/*
              if [ -f "$1" ]; then sed -n '/^-----BEGIN/,/^-----END/p' "$@" || return; break; fi
            done >{}"#,
            quote(path)
        )
    }));
    steps.join(" &&\n")
}

fn script(invocation: &Invocation) -> String {
    let Invocation { scratch, words, folder, env, unset, layout, input, .. } = invocation;
    let exports: String =
        env.iter().map(|(name, value)| format!("export {name}={}\n", quote(value))).collect();
    let unsets: String = unset.iter().map(|name| format!("unset {name}\n")).collect();
    let exec = format!(
        "exec 2>&4 4>&-\ncd {} || exit\n{unsets}{exports}exec {}",
        quote(folder),
        line(words)
    );
    let launch = match input.as_deref() {
        None => exec,
        Some("") => format!("{exec} </dev/null"),
        Some(text) => format!("printf %s {} | {{\n{exec}\n}}", quote(text)),
    };
    let id = &scratch.id;
    let scratch = quote(&scratch.folder);
    let prepare = creation(layout);
    let grace = GRACE.as_secs();
    format!(
        "id={id} mark={MARK} grace={grace} scratch={scratch}\n\
         prepare() {{\n{prepare}\n}}\n\
         launch() {{\n{launch}\n}}\n{SUPERVISOR}"
    )
}

impl Site for Shell<'_> {
    fn sandbox(&self) -> Sandbox {
        if self.app.is_some() { Sandbox::RunAs } else { Sandbox::Shell }
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn user(&self) -> User {
        self.user
    }

    fn scratch(&self) -> Scratch {
        Scratch::under(&self.writable)
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        let client = self.phone.open_shell(self.app.as_ref(), &script(&invocation))?;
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
            Some(why) => Err(Error::environment(format!(
                "the device cannot make the probe's folders: {why}"
            ))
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
            None => Ok(Stopped { needed_sigkill: how == "killed", ..Stopped::default() }),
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
