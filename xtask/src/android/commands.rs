//! The commands that every Android has in /system/bin.

/// Android 9's toybox, which later releases keep, but for the commands that need Android itself.
pub fn of_toybox() -> impl Iterator<Item = &'static str> {
    include_str!("commands.txt").split_whitespace()
}

pub fn has(name: &str) -> bool {
    of_toybox().chain(["awk", "sh", "toybox"]).any(|command| command == name)
}
