//! The app's seccomp filter on a device, where neither the shell nor `run-as` has one.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::android::{Device, quote};
use crate::{
    android::{api_level::ApiLevel, filter::AppFilter, names::Abi},
    probe::{
        confine,
        sites::{
            Scratch, Streams,
            enforced::{AppRule, Enforcement},
        },
    },
    support::{
        error::{Error, Result},
        events::Events,
    },
};

/// What `confine` is called on a device.
pub const FILE_NAME: &str = "libjnipack-confine.so";

impl Device {
    /// The release whose rules to apply. It cannot be newer than the device's own.
    pub fn level(
        &self,
        asked: Option<ApiLevel>,
        min_sdk: u32,
        events: &dyn Events,
    ) -> Result<ApiLevel> {
        let wanted = asked.unwrap_or(ApiLevel(min_sdk));
        let Some(own) = self.sdk.map(ApiLevel).filter(|own| *own < wanted) else {
            return Ok(wanted);
        };
        if asked.is_some() {
            return Err(Error::usage(format!(
                "the device has {own}, and cannot show the rules of {wanted}"
            ))
            .hint(format!("give --api {} or lower, or use a newer device or --emulate", own.0)));
        }
        events
            .notice(&format!("min-sdk is {min_sdk}, but the device has {own}, whose rules apply"));
        Ok(own)
    }
}

/// A filter, and where the program that installs it comes from.
pub struct Confinement {
    pub(super) abi: Abi,
    filter: AppFilter,
    /// The path of `confine` on the device. None if each start writes its own copy.
    kept_at: Option<String>,
}

impl Confinement {
    /// Uses the copy of `confine` that `Phone::sync` has put in `folder`.
    pub fn kept_in(folder: &str, abi: Abi, level: ApiLevel) -> Confinement {
        let kept_at = Some(format!("{folder}/{FILE_NAME}"));
        Confinement { kept_at, ..Confinement::carried(abi, level) }
    }

    /// Writes `confine` anew for each start, since an app's user cannot read the shell's files.
    pub fn carried(abi: Abi, level: ApiLevel) -> Confinement {
        Confinement { abi, filter: AppFilter::native(abi, level), kept_at: None }
    }

    fn path(&self, scratch: &Scratch) -> String {
        self.kept_at.clone().unwrap_or_else(|| format!("{}/{FILE_NAME}", scratch.folder))
    }

    /// Commands that put the program in place, once the scratch folder exists.
    pub(super) fn setup(&self, scratch: &Scratch) -> Option<String> {
        self.kept_at.is_none().then(|| {
            let encoded = BASE64_STANDARD.encode(confine::binary(self.abi));
            let path = quote(&self.path(scratch));
            format!("echo {encoded} | base64 -d >{path} && chmod 700 {path}")
        })
    }

    pub(super) fn words(&self, scratch: &Scratch, watch: Option<&str>) -> Vec<String> {
        confine::words(&self.path(scratch), &self.filter, watch)
    }

    /// A script whose output `refusal` reads. The command under the filter is `confine` itself,
    /// which prints its usage: the device's own programs may need calls of a newer release.
    pub(super) fn trial(&self, scratch: &Scratch) -> String {
        let words = self.words(scratch, None).into_iter().chain([self.path(scratch)]);
        let command = words.map(|word| quote(&word)).collect::<Vec<_>>().join(" ");
        let Some(setup) = self.setup(scratch) else { return command };
        let folder = quote(&scratch.folder);
        format!("trap \"rm -rf {folder}\" EXIT HUP PIPE\nmkdir -p {folder} && {setup} && {command}")
    }
}

/// Why the device accepts no filter, going by the trial's output. None if it accepts one.
pub(super) fn refusal(mut trial: Streams) -> Option<String> {
    if trial.take_starter_notices() {
        return Some("the device refuses a filter, as it does for a translated processor".into());
    }
    let said = trial.stderr.text();
    (!said.contains("usage: confine"))
        .then(|| format!("the device cannot start a program under it: {}", said.trim()))
}

/// Which of an app's rules hold on the device. `no_filter` is why it has no filter, if so.
pub(super) fn enforcement(no_filter: Option<&str>, is_apps_user: bool) -> Enforcement {
    let filter = no_filter.map(|why| (why, "use a device whose own processor has this ABI"));
    let may_execute = ("adb's users may execute what they write", "use --as-app, or --emulate");
    let may_list = ("the shell user may list /data/local/tmp", "give a debuggable app with --apk");
    let other_policy = (
        "the shell user has another SELinux policy",
        "give a debuggable app with --apk, or use --emulate",
    );
    let not_an_app = ("Android spares what adb starts", "use --emulate, --as-app or --launch");
    let policy = (!is_apps_user).then_some(other_policy);
    Enforcement::of(&[
        (AppRule::AndroidRoot, None),
        (AppRule::SharedStorage, None),
        (AppRule::SeccompFilter, filter),
        (AppRule::SignalState, filter),
        (AppRule::NoExecInData, Some(may_execute)),
        (AppRule::NoHardLinks, filter),
        (AppRule::NoRouteNetlink, policy),
        (AppRule::RestrictedCalls, policy),
        (AppRule::KernelFiles, policy),
        (AppRule::NoLowPorts, None),
        (AppRule::SelinuxLabel, None),
        (AppRule::UnlistableParents, (!is_apps_user).then_some(may_list)),
        (AppRule::HiddenProcesses, Some(not_an_app)),
        (AppRule::ProcessCount, Some(not_an_app)),
    ])
}
