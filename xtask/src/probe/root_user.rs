//! Tells that an image insists on root, which no program of an app is.

use super::failure::{Failure, Reason, captured};
use crate::project::record::RecordedImage;

pub const FIX: &str = "use the image's unprivileged variant, or start its program without the entry \
    script, by its own command or path";

/// From what the starter saw it try, or else from a line of its output.
pub fn cause(tried: &[String], output: &str) -> Option<String> {
    let complaint = r"(?imx) ^(.* (?:
        (?:must|needs?\ to|has\ to|should|please|only)\ (?:be\ )?(?:(?:run|started|executed)\ (?:\w+\ ){0,2}(?:as|by)\ )?
            (?:the\ )?(?:root|super-?user)\b
        | (?:requires?|needs?)\ (?:root|super-?user)\b | (?:are|am|running\ as)\ not\ root | are\ you\ root
        | (?:setres[ug]id|setgroups|switching\ to).*not\ permitted
    ) .*)$";
    let said = || Some(format!("it said \"{}\"", captured(complaint, output).first()?));
    let sign = tried.first().map(|what| format!("it tried to {what}")).or_else(said)?;
    Some(format!("the image insists on root, and an app's programs are never root: {sign}"))
}

/// For `run`, which does not see the output: a script that only asks `id` leaves no other trace.
pub fn suspected(image: &RecordedImage, status: u8) -> Option<Failure> {
    let user = image.config.user.as_deref().and_then(|it| it.split(':').next()).unwrap_or_default();
    (matches!(user, "" | "0" | "root") && (1..126).contains(&status)).then(|| {
        let cause = format!("exit {status}; the image is built to start as root, and an app's programs are never root");
        Failure::new(Reason::Exited, cause, format!("if it insists on root, {FIX}"))
    })
}

#[test]
fn only_a_demand_for_root_is_taken_for_one() {
    for line in [
        "This script must be run as root",
        "Please run this container as root.",
        "error: you need to be root",
        "s6-overlay: requires root privileges",
        "setpriv: setresuid failed: Operation not permitted",
    ] {
        assert!(
            cause(&[], &format!("starting\n{line}\n")).is_some_and(|it| it.contains(line)),
            "{line}"
        );
    }
    for line in ["must not be run as root", "cannot be run as root", "the document root is missing"]
    {
        assert_eq!(cause(&[], line), None, "{line}");
    }
}
