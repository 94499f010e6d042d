//! An app on a device: installing, finding, starting and stopping it. Nothing here removes its data.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    path::Path,
    time::{Duration, Instant},
};

use super::{
    activity::{AppActivity, launcher_activity},
    android::{self, InstalledApp, quote},
    install,
};
use crate::{
    android::manifest::PackageName,
    probe::{
        failure::End,
        sites::{Phone, Running, Stopped, Streams},
    },
    support::{
        digest::Content,
        error::{Error, Result},
    },
};

/// The name of the intent extra that passes the password to the app's activity.
pub const PASSWORD_EXTRA: &str = "jnipack.password";
/// The time between polls of the app, each of which is an adb call.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

impl Phone {
    /// Installs the APK. Replaces an installed version, and keeps its data.
    pub fn install(&self, apk: &Path) -> Result<()> {
        let path = std::path::absolute(apk)?;
        let size = fs_err::metadata(apk)?.len();
        let arguments = [OsStr::new("-r"), OsStr::new("-t"), path.as_os_str()];
        let answer = self.call("install", &arguments, self.adb.limit.for_size(size))?;
        let said = answer.streams.both();
        if answer.succeeded && said.lines().any(|line| line.trim() == "Success") {
            return Ok(());
        }
        Err(install::explain(&said).about(format!("cannot install {}", apk.display())))
    }

    /// Looks up an installed app. Not cached, since every install moves the app's folder.
    pub fn package(&self, name: &PackageName) -> Result<InstalledApp> {
        let dump =
            self.script("list the app", &format!("dumpsys package {name}"), self.adb.limit)?;
        InstalledApp::parse(&dump, name.as_str()).ok_or_else(|| {
            Error::environment(format!("{name} is not installed on {}", self.serial())).hint(
                "install it with --apk, or look its name up with `adb shell pm list packages`",
            )
        })
    }

    /// The size and hash of each of `names` that is in `folder`. They hold about `size` bytes.
    pub fn contents(
        &self,
        folder: &str,
        names: &[&str],
        size: u64,
    ) -> Result<BTreeMap<String, Content>> {
        let names: Vec<_> = names.iter().map(|name| quote(name)).collect();
        let script = format!(
            r#"set -e
            cd {} || exit 0
            for file in {}; do
              [ -f "$file" ] || continue
              stat -c %s "$file"
              sha256sum "$file"
            done"#,
            quote(folder),
            names.join(" ")
        );
        let limit = self.adb.limit.for_size(size);
        Ok(android::contents(&self.script("hash the app's files", &script, limit)?))
    }

    /// Starts the app's launcher activity in a new process.
    pub fn launch(
        &self,
        name: &PackageName,
        app_id: u32,
        password: Option<&str>,
    ) -> Result<AppProcess<'_>> {
        let script = format!(
            "date +%s; cmd package query-activities --brief -a android.intent.action.MAIN \
             -c android.intent.category.LAUNCHER {name}"
        );
        let said = self.script("find the app's activity", &script, self.adb.limit)?;
        let started = said.lines().next().and_then(|line| line.trim().parse().ok());
        let activity = launcher_activity(&said, name.as_str()).ok_or_else(|| {
            Error::check(format!("{name} has no launcher activity, so it cannot be started"))
                .hint("leave out --launch, or give an APK of the real app")
        })?;
        let app = AppProcess {
            phone: self,
            name: name.clone(),
            app_id,
            started: started.unwrap_or_default(),
            next_poll: Instant::now(),
            activity: AppActivity::default(),
            pids: BTreeSet::new(),
            streams: Streams::default(),
            stopped: false,
        };
        let extra = password.map(|it| format!(" --es {PASSWORD_EXTRA} {}", quote(it)));
        let script = format!("am start -W -S -n {}{}", quote(activity), extra.unwrap_or_default());
        let answer = self.try_script(&script, self.adb.limit.uninterrupted())?;
        // am reports most failures with status 0.
        let said = answer.streams.both();
        let error = said.lines().rfind(|line| line.starts_with("Error"));
        match error.or((!answer.succeeded).then_some(&said)) {
            None => Ok(app),
            Some(error) => Err(Error::check(format!("{activity} did not start: {error}"))
                .hint("check that the activity is exported, and unlock the device")),
        }
    }
}

/// The log of an app that was started and left running.
pub struct AppLog {
    phone: Phone,
    app_id: u32,
    since: u64,
}

impl Phone {
    /// Starts an installed app, which goes on running after this process has ended.
    pub fn start_and_leave(self, name: &PackageName) -> Result<AppLog> {
        let app_id = self.package(name)?.app_id.unwrap_or_default();
        let mut app = self.launch(name, app_id, None)?;
        app.stopped = true;
        let since = app.started;
        drop(app);
        Ok(AppLog { phone: self, app_id, since })
    }
}

/// The message in a line such as `I/jnipack (10123: 4567): listening`, if this app wrote it.
/// The user's id tells apps apart even when one crashes before its process can be seen.
fn message_of(line: &str, app_id: u32) -> Option<&str> {
    let (writer, message) = line.split_once('(')?.1.split_once("):")?;
    let uid: u32 = writer.split_once(':')?.0.trim().parse().ok()?;
    (android::app_id(uid) == app_id).then(|| message.strip_prefix(' ').unwrap_or(message))
}

impl AppLog {
    /// Gives `show` the program's output and the app's crashes, for as long as it returns true.
    pub fn follow(&self, show: impl Fn(&str) -> bool) -> Result<()> {
        let script = format!(
            "exec logcat -b main,crash -v brief -v uid -T {}.000 -s jnipack AndroidRuntime",
            self.since
        );
        let mut logcat = self.phone.open_shell(None, &script)?;
        loop {
            let has_ended = logcat.poll(POLL_INTERVAL)?.is_some();
            if has_ended {
                logcat.drain()?;
            }
            while let Some(line) = logcat.streams.stdout.next_line() {
                if message_of(&line, self.app_id).is_some_and(|message| !show(message)) {
                    return Ok(());
                }
            }
            if has_ended {
                let error = self.phone.cut_short(&logcat.streams);
                return Err(
                    error.hint("the app goes on running; `adb logcat -s jnipack` shows its log")
                );
            }
        }
    }
}

/// A started app. Dropping it stops it.
pub struct AppProcess<'a> {
    phone: &'a Phone,
    name: PackageName,
    app_id: u32,
    /// The start time, by the device's clock.
    started: u64,
    next_poll: Instant,
    /// What the app was doing at the last poll.
    pub activity: AppActivity,
    /// Every process id that the app has had since this start, to pick out its lines of the log.
    pids: BTreeSet<u32>,
    /// Holds the log's lines about the app, once it has stopped.
    streams: Streams,
    stopped: bool,
}

impl Running for AppProcess<'_> {
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>> {
        if Instant::now() < self.next_poll {
            std::thread::sleep(timeout);
            return Ok(None);
        }
        let script = AppActivity::script(self.started);
        let said = self.phone.script("list its processes", &script, self.phone.adb.limit)?;
        self.next_poll = Instant::now() + POLL_INTERVAL;
        self.activity = AppActivity::parse(&said, self.app_id);
        self.pids.extend(&self.activity.pids);
        let exit = self.activity.exit_logged_by(&self.pids).map(End::Status);
        Ok(exit.or(self.activity.pids.is_empty().then_some(End::Gone)))
    }

    fn streams(&mut self) -> &mut Streams {
        &mut self.streams
    }

    /// An app has no stdin.
    fn send(&mut self, _: &str) {}

    fn stop(&mut self) -> Result<Stopped> {
        self.stopped = true;
        let about_app = android::lines_about(&self.system_log(), self.name.as_str());
        self.streams.stderr.append(about_app.as_bytes());
        let script = format!("am force-stop {}", self.name);
        self.phone.script("stop the app", &script, self.phone.adb.limit.uninterrupted())?;
        Ok(Stopped::default())
    }

    fn system_log(&self) -> String {
        self.phone.log_since(self.started)
    }
}

impl Drop for AppProcess<'_> {
    fn drop(&mut self) {
        if !self.stopped {
            self.stop().ok();
        }
    }
}

#[test]
fn only_the_apps_own_lines_are_followed() {
    for (line, message) in [
        ("I/jnipack (10123: 4567):   up (a): b", Some("  up (a): b")),
        ("E/AndroidRuntime(1010123:  567): FATAL EXCEPTION: main", Some("FATAL EXCEPTION: main")),
        ("I/jnipack (10123: 4567):", Some("")),
        ("I/jnipack (10124: 4567): (10123: 1): another app", None),
        ("D/AndroidRuntime(shell: 4567): Calling main entry", None),
        ("--------- beginning of main", None),
    ] {
        assert_eq!(message_of(line, 10123), message, "{line}");
    }
}
