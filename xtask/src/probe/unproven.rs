//! What a pass does not show, for each place that a probe runs in.

use super::{
    report::{ProbeReport, Sandbox},
    rules::rule_names,
};

pub fn unproven(context: Sandbox, report: &ProbeReport, starter_unproven: bool) -> String {
    let mut text = match context {
        Sandbox::Emulator => {
            "Android's own kernel, SELinux policy, linker, shell, installer, resolver and memory limits"
        }
        Sandbox::Shell => "the app's own user, SELinux policy, DNS and memory limits",
        Sandbox::RunAs => "the app's own SELinux domain, DNS and memory limits",
        Sandbox::AsApp => {
            "other devices and Android releases, life in the background, and the app's own screen, permissions and private ports"
        }
        Sandbox::App => "other devices and Android releases, and life in the background",
    }
    .to_owned();
    if report.qemu.is_some() {
        text += "; a real processor; this ABI's own starter and filter, since qemu makes the \
                 program's calls for it";
    }
    if context != Sandbox::App && !report.enforcement.not_enforced.is_empty() {
        let rules = report.enforcement.not_enforced.iter().map(|gap| gap.rule);
        text += &format!("; the rules that were not enforced ({})", rule_names(rules));
    }
    if starter_unproven {
        text += "; and the starter, which got no seccomp filter and so mapped no path";
    }
    text
}
