//! Programs on a device as children of the probe app, which starts them through the real launcher.

use std::{cell::RefCell, path::Path, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    agent::{Agent, MAX_FILE, Request},
    android::{Listener, is_out_of_space, quote},
    shell::user_and_folder,
};
use crate::{
    android::{manifest::PackageName, names::Abi},
    probe::{
        failure::End,
        network::certificates::java_keystore,
        report::Sandbox,
        sites::{
            GRACE, Invocation, Phone, Running, Scratch, Site, Stopped, Streams, Tunnel, User,
            enforced::{AppRule, Enforcement},
            process::Limit,
            refusals,
        },
    },
    support::{
        digest::Content,
        error::{Error, Result},
        events::Events,
    },
};

/// The longest that ProcessFamily.java waits for SIGKILL to work.
const KILLING: Duration = Duration::from_secs(10);

impl Phone {
    /// Whether the installed app is this very APK.
    pub fn has_installed(&self, app: &PackageName, apk: Content) -> Result<bool> {
        let Ok(installed) = self.package(app) else { return Ok(false) };
        let script = format!("sha256sum {}", quote(&installed.apk));
        let said = self.try_script(&script, self.adb.limit.for_size(apk.size))?.streams;
        Ok(said.stdout.text().starts_with(&apk.sha256.to_string()))
    }

    /// As `install`, for an app whose data is worth nothing.
    pub fn install_probe_app(&self, app: &PackageName, apk: &Path) -> Result<()> {
        self.install(apk).map_err(|error| {
            let in_the_way = ["UPDATE_INCOMPATIBLE", "VERSION_DOWNGRADE"];
            let message = error.message.replace(&apk.display().to_string(), "the probe app");
            let is_in_the_way = in_the_way.iter().any(|name| message.contains(name));
            let remove = format!("remove the earlier probe app with `adb uninstall {app}`");
            Error { message, hint: is_in_the_way.then_some(remove).or(error.hint), ..error }
        })
    }

    pub fn uninstall_probe_app(&self, app: &PackageName, events: &dyn Events) {
        let answer =
            self.try_script(&format!("pm uninstall {app}"), self.adb.limit.uninterrupted());
        if !answer.is_ok_and(|answer| answer.succeeded) {
            events.notice(&format!("the probe app is still installed: run `adb uninstall {app}`"));
        }
    }
}

pub struct ProbeApp<'a> {
    phone: &'a Phone,
    agent: RefCell<Agent<'a>>,
    library_dir: String,
    abi: Abi,
    user: User,
    /// Where scratch folders go.
    writable: String,
}

impl<'a> ProbeApp<'a> {
    /// Starts the installed `app`, which runs until this is dropped.
    pub fn start(
        phone: &'a Phone,
        app: &PackageName,
        library_dir: String,
        abi: Abi,
    ) -> Result<Self> {
        let (agent, said) = Agent::start(phone, app)?;
        let (user, folder) = user_and_folder(&said).ok_or_else(|| {
            Error::environment(format!("the probe app gave no user and group id: {said}"))
                .hint("run it again")
        })?;
        Ok(ProbeApp { phone, agent: agent.into(), library_dir, abi, user, writable: folder.into() })
    }

    fn require(&self, request: &Request) -> Result<String> {
        let limit = self.phone.adb.limit.uninterrupted();
        self.agent.borrow_mut().require(request, &mut Streams::default(), limit)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.require(&Request::Write { path, base64: BASE64_STANDARD.encode(content) }).map(drop)
    }

    /// Asks for what the app's own code would ask of the launcher. Its exception fails the probe.
    fn launch(&self, request: &Request, streams: &mut Streams, limit: Limit) -> Result<()> {
        self.agent.borrow_mut().ask(request, streams, limit)?.map(drop).map_err(|thrown| {
            let message = format!("the launcher threw {thrown}");
            if is_out_of_space(&thrown) {
                return Error::environment(message).hint("free some space on the device");
            }
            Error::check(message)
                .hint("an app would fail alike; see whether the probe passes without --as-app")
        })
    }

    /// Adds the scripted model's name and authority to the root that the launcher has made.
    fn introduce_model(&self, invocation: &Invocation) -> Result<()> {
        let Invocation { scratch, setup, extra_certificates, .. } = invocation;
        if let Some((path, text)) = setup.files.iter().find(|file| file.0 == scratch.hosts()) {
            self.write(path, text)?;
        }
        let Some(path) = &setup.certificates else { return Ok(()) };
        let roots = self.require(&Request::Read { path, most: MAX_FILE })? + extra_certificates;
        self.write(path, &roots)?;
        setup.java_keystore.iter().try_for_each(|path| self.write(path, java_keystore(&roots)))
    }
}

impl Site for ProbeApp<'_> {
    fn sandbox(&self) -> Sandbox {
        Sandbox::AsApp
    }

    fn enforcement(&self) -> Enforcement {
        let uncounted = ("nothing counts the processes on a device", "use --emulate");
        Enforcement::of(&[
            (AppRule::AndroidRoot, None),
            (AppRule::KernelFiles, None),
            (AppRule::HiddenProcesses, None),
            (AppRule::SharedStorage, None),
            (AppRule::SeccompFilter, None),
            (AppRule::SignalState, None),
            (AppRule::NoExecInData, None),
            (AppRule::NoHardLinks, None),
            (AppRule::NoRouteNetlink, None),
            (AppRule::NoLowPorts, None),
            (AppRule::RestrictedCalls, None),
            (AppRule::SelinuxLabel, None),
            (AppRule::UnlistableParents, None),
            (AppRule::ProcessCount, Some(uncounted)),
        ])
    }

    fn resolves_names(&self) -> bool {
        true
    }

    fn attach(&self, _: Invocation) -> Result<(u8, Stopped)> {
        Err(Error::usage("the probe app runs only probes").hint("leave out --as-app"))
    }

    fn library_dir(&self) -> &str {
        &self.library_dir
    }

    fn user(&self) -> User {
        self.user
    }

    fn scratch(&self) -> Scratch {
        Scratch::within(&self.writable)
    }

    fn start(&self, invocation: Invocation) -> Result<Box<dyn Running + '_>> {
        let Invocation { scratch, call, setup, input, .. } = &invocation;
        let (limit, mut streams) = (self.phone.adb.limit, Streams::default());
        let unpacked = setup.archives.iter().map(|archive| archive.size).sum();
        let prepare = Request::Prepare { path: &scratch.folder, call };
        self.launch(&prepare, &mut streams, limit.for_size(unpacked))?;
        if !invocation.extra_certificates.is_empty() {
            self.introduce_model(&invocation)?;
        }
        let log = format!("{}/{}", scratch.root, refusals::FILE_NAME);
        if invocation.uses_starter {
            self.write(&log, "")?;
        }
        self.agent.borrow_mut().end = None;
        let start = Request::Start { grace_millis: GRACE.as_millis() };
        self.launch(&start, &mut streams, limit.uninterrupted())?;
        if let Some(input) = input {
            let mut agent = self.agent.borrow_mut();
            agent.send_input(input);
            agent.close_input();
        }
        Ok(Box::new(Launched { app: self, streams, log, stopped: false }))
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

struct Launched<'a, 'b> {
    app: &'a ProbeApp<'b>,
    streams: Streams,
    /// The path of the starter's log of refusals.
    log: String,
    stopped: bool,
}

impl Running for Launched<'_, '_> {
    fn poll(&mut self, timeout: Duration) -> Result<Option<End>> {
        let mut agent = self.app.agent.borrow_mut();
        agent.receive(&mut self.streams, timeout)?;
        Ok(agent.end)
    }

    fn streams(&mut self) -> &mut Streams {
        &mut self.streams
    }

    fn send(&mut self, text: &str) {
        self.app.agent.borrow_mut().send_input(text);
    }

    fn stop(&mut self) -> Result<Stopped> {
        self.stopped = true;
        let limit = Limit::of(self.app.phone.adb.limit.time + GRACE + KILLING).uninterrupted();
        let killed =
            self.app.agent.borrow_mut().require(&Request::Stop, &mut self.streams, limit)?;
        let log = self.app.require(&Request::Read { path: &self.log, most: refusals::MAX_SIZE })?;
        let refusals = refusals::parse(&log, self.app.abi);
        Ok(Stopped { needed_sigkill: killed == "true", refusals, ..Stopped::default() })
    }

    fn system_log(&self) -> String {
        self.app.agent.borrow().log()
    }
}

impl Drop for Launched<'_, '_> {
    fn drop(&mut self) {
        if !self.stopped {
            self.stop().ok();
        }
    }
}
