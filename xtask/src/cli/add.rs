//! `jnipack add`

use std::cmp::Reverse;

use super::output::{Output, findings_text, table};
use crate::{
    adopt::add::{AddOptions, Added, AddedImage, AddedProject, add},
    android::names::{Abi, LibName},
    checks::listing::RootPath,
    context::Context,
    support::{
        error::{Error, Result},
        finding::Severity,
        text::some_of,
        units::{count, human_size},
    },
};

/// Add a package, a folder, an image or a download's programs to the manifest, with all that they need
#[derive(clap::Args)]
#[command(after_help = "Sources:
  debian:[SUITE/]PACKAGE                         whole, with its dependencies
  alpine:[BRANCH/REPOSITORY/]PACKAGE[=VERSION]   the same
  npm:PACKAGE[@RANGE]                            with Node and its dependencies, or its Linux build
  pypi:PROJECT[EXTRAS][SPECIFIER]                with Python and its dependencies, or its programs
  path:FOLDER                                    a Python or Node project, with its dependencies
  oci:NAME[:TAG][@DIGEST], oci:./PATH            a container image: in a registry, a layout or an archive
  pypi:FILE.whl                                  the programs of one wheel
  deb:pool/.../FILE.deb                          the programs of one file of Debian's pool
  https://..., path:FILE                         a program, or the programs of an archive

Examples:
  jnipack add debian:git --exclude perl
  jnipack add npm:@opencode/cli@2.2.5
  jnipack add 'pypi:yt-dlp[default]'
  jnipack add path:server
  jnipack add oci:nginx:1.27
  jnipack add alpine:ripgrep --member rg
  jnipack add path:scripts --at /opt/scripts --command backup=backup.sh
  jnipack add npm:bun --abi x86_64")]
pub struct Args {
    /// Where it comes from: see Sources below
    #[arg(value_name = "SOURCE")]
    source: String,
    /// Take only this file, by its path or name in the package; with --at, a folder or any file
    #[arg(long, value_name = "FILE")]
    member: Vec<String>,
    /// Its name in jniLibs
    #[arg(long, value_name = "libNAME.so")]
    name: Option<LibName>,
    /// Put the source, or its --member, at this path in the programs' root
    #[arg(long, value_name = "PATH", conflicts_with = "name")]
    at: Option<RootPath>,
    /// For a folder: a command, and the file that it runs [default: npm's `bin`, or the files in bin/]. For an image: its entry point's name
    #[arg(long, value_name = "NAME[=FILE]")]
    command: Vec<String>,
    /// Leave out this dependency of a whole package, and what only it needs; or what this pattern matches in a folder or an image
    #[arg(long, value_name = "PACKAGE|PATTERN", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Keep these files of a whole package: man, doc or locale; or what this pattern matches in a folder, though git ignores it
    #[arg(long, value_name = "KIND|PATTERN", value_delimiter = ',')]
    include: Vec<String>,
    /// A project's file that lists its dependencies [default: those at its top]
    #[arg(long, value_name = "FILE")]
    dependencies: Vec<String>,
    /// Take a project's folder as it is, without its dependencies
    #[arg(long, conflicts_with = "dependencies")]
    no_dependencies: bool,
    /// Leave out this dependency of a project, or of a Python or Node package
    #[arg(long, value_name = "PACKAGE", value_delimiter = ',')]
    without: Vec<String>,
    /// Only for this ABI, which the manifest gains if it lacks it [default: each of the manifest's]
    #[arg(long)]
    abi: Option<Abi>,
    /// The Alpine branch to search [default: the manifest's, else v3.22]
    #[arg(long)]
    branch: Option<String>,
    /// Check and print, but write nothing
    #[arg(long)]
    dry_run: bool,
}

/// The table of what was added. Dependencies share one row for each ABI.
fn rows(added: &Added) -> Vec<[String; 4]> {
    let mut rows = Vec::new();
    for file in &added.files {
        let provides: Vec<_> = file.provides.iter().map(|name| name.as_str()).collect();
        let provides =
            if provides.is_empty() { String::new() } else { format!("for {}", provides.join(" ")) };
        let name = format!("{}/{}", file.abi, file.name);
        rows.push([name, human_size(file.size), file.origin.to_string(), provides]);
    }
    for folder in &added.folders {
        let name = format!("{} {}", folder.abi, folder.at);
        rows.push([name, human_size(folder.size), folder.origin.to_string(), String::new()]);
    }
    for packages in added.packages.chunk_by(|a, b| a.abi == b.abi) {
        let abi = packages[0].abi;
        let (asked, mut brought): (Vec<_>, Vec<_>) =
            packages.iter().partition(|package| package.needed_by.is_none());
        for package in asked {
            let name = format!("{abi} {}", package.short_name);
            rows.push([name, human_size(package.size), package.version.clone(), String::new()]);
        }
        if !brought.is_empty() {
            brought.sort_by_key(|package| Reverse(package.size));
            let size = human_size(brought.iter().map(|package| package.size).sum());
            let names: Vec<_> = brought.iter().map(|package| &package.short_name).collect();
            rows.push([format!("{abi} dependencies"), size, some_of(&names, 4), String::new()]);
        }
    }
    rows
}

/// What became of `[trim]`, and what more it could take.
fn trimming(added: &Added) -> String {
    let mut text = String::new();
    if !added.trimmed.is_empty() {
        let names = Vec::from_iter(added.trimmed.iter().map(|saving| saving.entry.to_string()));
        let size = human_size(added.trimmed.iter().map(|saving| saving.size).sum());
        text += &format!(
            "[trim] leaves out {size} that only installers need: {}\n",
            some_of(&names, 6)
        );
    }
    if !added.untrimmed.is_empty() {
        let names = Vec::from_iter(added.untrimmed.iter().map(ToString::to_string));
        text += &format!("[trim] no longer lists what this needs: {}\n", some_of(&names, 6));
    }
    text + &String::from_iter(added.advice.iter().map(|advice| format!("{advice}\n")))
}

fn summary(added: &Added, dry_run: bool) -> String {
    let (images, folders): (Vec<_>, Vec<_>) =
        added.folders.iter().partition(|folder| folder.at == RootPath::top());
    let counts = [
        (images.len().min(1), "image"),
        (added.files.len(), "file"),
        (added.packages.len(), "package"),
        (folders.len(), "folder"),
        (added.probes.len(), "probe"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let mut what = counts.map(|(number, kind)| count(number, kind)).collect::<Vec<_>>().join(", ");
    if what.is_empty() {
        what = "it to the manifest".to_owned();
    }
    let mut text = String::new();
    if !added.optional_probes.is_empty() {
        text = format!(
            "{} may not know `--version`, so that probe is optional: correct it in the manifest, or try `verify-device --with NAME`\n",
            some_of(&added.optional_probes, 4)
        );
    }
    if dry_run {
        format!("{text}would add {what}")
    } else {
        format!("{text}added {what}; `jnipack fetch` stages them")
    }
}

/// How to start a new image, and to make an app of it.
fn next_steps(image: &AddedImage, has_probe: bool) -> String {
    let command = &image.command;
    let mut text = format!("\nthen `jnipack run --emulate {command}` starts it\n");
    for (low, real) in &image.ports {
        text += &format!("its port {low} listens at {real}, since an app has none below 1024\n");
    }
    if !image.volumes.is_empty() {
        text += &format!("updates keep what it writes in {}\n", some_of(&image.volumes, 4));
    }
    if !has_probe {
        text += "it got no probe: `verify-device` needs a [[probe]] that runs it\n";
    }
    text += "variables that it needs, such as a password, go in the manifest's [env]\n";
    if !image.has_app {
        let view = match image.web_port {
            Some(port) => format!("view = \"web\"\nport = {port}"),
            None => "view = \"terminal\"".to_owned(),
        };
        text += &app_lines("", command.as_str(), &format!("[\"{command}\"]"), &view);
    }
    text
}

/// Where a new project starts, and how to make an app of it.
fn project_steps(AddedProject { at, is_working_dir, example_run }: &AddedProject) -> String {
    let mut text = if *is_working_dir {
        format!("\nprograms start in {at}, as `working-dir` says\n")
    } else {
        format!("\n`working-dir = \"{at}\"` at the manifest's top has programs start in it\n")
    };
    if let Some(run) = example_run {
        let variable =
            if run.contains("{{port}}") { "" } else { "env = { PORT = \"{{port}}\" }\n" };
        let view = format!("{variable}view = \"web\"    # or \"terminal\", without the port");
        text += &app_lines(", with your own command,", "My app", run, &view);
    }
    text
}

fn app_lines(aside: &str, name: &str, run: &str, view: &str) -> String {
    format!(
        "to make it an app, add these lines{aside} and run `jnipack install`:\n\n\
         [app]\nid = \"org.example.app\"\nname = \"{name}\"\nrun = {run}\n{view}\n"
    )
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let options = AddOptions {
        // Parsed here and not by clap, whose error would repeat an address with its password.
        request: args.source.parse().map_err(|cause: String| Error::usage(cause))?,
        abi: args.abi,
        members: args.member,
        name: args.name,
        at: args.at,
        commands: args.command,
        exclude: args.exclude,
        include: args.include,
        dependencies: Some(args.dependencies)
            .filter(|files| args.no_dependencies || !files.is_empty()),
        without: args.without,
        branch: args.branch,
        dry_run: args.dry_run,
    };
    let mut added = add(context, options)?;
    added.findings.retain(|finding| finding.severity != Severity::Note && !finding.allowed);
    output.result(&added, || {
        if !added.changed {
            return "the manifest has it already, with everything that it needs".to_owned();
        }
        let new_image = added.image.as_ref().filter(|_| !args.dry_run && !added.folders.is_empty());
        findings_text(&added.findings)
            + &table(&rows(&added), &[1])
            + &trimming(&added)
            + &summary(&added, args.dry_run)
            + &new_image.map(|it| next_steps(it, !added.probes.is_empty())).unwrap_or_default()
            + &added
                .project
                .as_ref()
                .filter(|_| !args.dry_run)
                .map(project_steps)
                .unwrap_or_default()
    });
    Ok(())
}
