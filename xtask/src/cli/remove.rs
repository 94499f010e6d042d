//! `jnipack remove`

use super::output::Output;
use crate::{
    adopt::remove::remove,
    context::Context,
    support::{error::Result, text::some_of, units::count},
};

/// Take a package, folder, image or file out of the manifest, with what only it needed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  jnipack remove git
  jnipack remove /usr/lib/node_modules/npm
  jnipack remove librg.so --dry-run")]
pub struct Args {
    /// A package's name, a folder's path, an image's or a file's name or a command
    name: String,
    /// Check and print, but write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let removed = remove(context, &args.name, args.dry_run)?;
    output.result(&removed, || {
        let verb = if args.dry_run { "would remove" } else { "removed" };
        let kinds = [
            ("package", &removed.packages),
            ("folder", &removed.folders),
            ("file", &removed.files),
            ("probe", &removed.probes),
        ];
        let mut text: String =
            removed.image.iter().map(|it| format!("{verb} the image {it}\n")).collect();
        for (kind, names) in kinds.into_iter().filter(|(_, names)| !names.is_empty()) {
            let names: Vec<_> = names.iter().collect();
            text += &format!("{verb} {}: {}\n", count(names.len(), kind), some_of(&names, 8));
        }
        let entries = removed.packages.len() + removed.folders.len() + removed.files.len();
        if entries == 0 && removed.image.is_none() {
            text += &format!("{verb} its table; other packages still need it\n");
        }
        if args.dry_run { text } else { text + "`jnipack fetch` brings the staged files in line" }
    });
    Ok(())
}
