//! The shell scripts that prepare a program's folders on a device, and start it.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{android::quote, confinement::Confinement};
use crate::probe::sites::{GRACE, Invocation, RootSetup, Scratch, refusals};

/// Children inherit this variable, which finds them after they have left their parent.
const MARK: &str = "JNIPACK_RUN";
const SUPERVISOR: &str = include_str!("supervise.sh");
const ATTACH: &str = include_str!("attach.sh");

/// The folders of Android's trusted roots, one to a file. From Android 14 the first replaces the
/// second.
const CERTIFICATE_STORES: &str = "/apex/com.android.conscrypt/cacerts /system/etc/security/cacerts";

fn line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Where `Start::for_attaching` leaves the script that starts the program.
pub fn attach_path(scratch: &Scratch) -> String {
    format!("{}/attach.sh", scratch.folder)
}

/// A command that prints the device's trusted roots as PEM. Each file describes its certificate after that block.
pub(super) fn print_certificates() -> String {
    format!(
        r#"for store in {CERTIFICATE_STORES}; do
          set -- "$store"/*
          if [ -f "$1" ]; then sed -n '/^-----BEGIN/,/^-----END/p' "$@" || exit; break; fi
        done"#
    )
}

pub struct Start<'a> {
    pub invocation: &'a Invocation,
    pub library_dir: &'a str,
    /// For each archive that does not lie in `library_dir`, a command that prints it.
    pub print_archives: &'a BTreeMap<String, String>,
    /// The filter to run the program under. None if the device accepts no filter.
    pub confinement: Option<&'a Confinement>,
    /// The bytes for the root's Java keystore, which the device has no tool to make.
    pub keystore: Vec<u8>,
}

impl Start<'_> {
    fn log(&self) -> String {
        format!("{}/{}", self.invocation.scratch.root, refusals::FILE_NAME)
    }

    /// Commands that unpack the root's archives, and remove their files where the plan needs a folder.
    fn unpacking(&self) -> Vec<String> {
        let Invocation { scratch, setup, .. } = self.invocation;
        let root = quote(&scratch.root);
        let tar = |asset: &String| match self.print_archives.get(asset) {
            Some(print) => format!("{print} | tar -xof - -C {root}"),
            None => format!("tar -xof {}/{} -C {root}", quote(self.library_dir), quote(asset)),
        };
        let mut steps = vec![format!("mkdir -p {root}")];
        steps.extend(setup.archives.iter().map(|archive| tar(&archive.asset)));
        steps.extend([
            // An archive has no times. As in an app, give every file the time of unpacking.
            format!("find {root} -type f -exec touch -r {root} {{}} +"),
            format!(
                r#"for place in {}; do
                  if [ -L "$place" ] || [ -f "$place" ]; then rm "$place" || return; fi
                done"#,
                line(&setup.folders)
            ),
            format!("rm -rf {}", line(setup.leaves())),
        ]);
        steps
    }

    /// Commands that make the root, and stop at the first failure.
    fn preparation(&self) -> String {
        let Invocation { scratch, setup, extra_certificates, .. } = self.invocation;
        let RootSetup { archives, folders, links, files, certificates, java_keystore, .. } = setup;
        let folders = line(folders.iter().chain([&scratch.root]));
        let mut steps = vec!["umask 077".to_owned()];
        if !archives.is_empty() {
            steps.extend(self.unpacking());
        }
        steps.push(format!("mkdir -p {folders}"));
        steps.extend(links.iter().map(|(link, target)| format!("ln -s {}", line([target, link]))));
        steps.extend(
            files.iter().map(|(path, text)| format!("printf %s {} >{}", quote(text), quote(path))),
        );
        steps.extend(certificates.iter().map(|path| {
            let [extra, path] = [extra_certificates, path].map(|text| quote(text));
            format!("( {}; printf %s {extra} ) >{path}", print_certificates())
        }));
        steps.extend(java_keystore.iter().map(|path| {
            let encoded = BASE64_STANDARD.encode(&self.keystore);
            format!("print -r -- {encoded} | base64 -d >{}", quote(path))
        }));
        for folder in setup.volumes.iter().chain(&setup.image_folders).map(|path| quote(path)) {
            steps.push(format!("{{ [ -e {folder} ] || [ -L {folder} ] || mkdir -p {folder}; }}"));
        }
        for volume in setup.volumes.iter().map(|path| quote(path)) {
            steps.push(format!("{{ [ ! -d {volume} ] || chmod 700 {volume}; }}"));
        }
        steps.push(r#"true >"$refusals""#.into());
        steps.extend(self.confinement.and_then(|confinement| confinement.setup(scratch)));
        steps.join(" &&\n")
    }

    /// Commands that exec the program, with descriptor 4 as its stderr.
    fn exec(&self) -> String {
        let Invocation { scratch, words, folder, env, unset, uses_starter, .. } = self.invocation;
        let exports: String =
            env.iter().map(|(name, value)| format!("export {name}={}\n", quote(value))).collect();
        let unsets: String = unset.iter().map(|name| format!("unset {name}\n")).collect();
        let watch = (!uses_starter).then(|| self.log());
        let confine = self.confinement.map(|it| it.words(scratch, watch.as_deref()));
        format!(
            "exec 2>&4 4>&-\ncd {} || exit\n{unsets}{exports}exec {}",
            quote(folder),
            line(confine.iter().flatten().chain(words))
        )
    }

    fn variables(&self) -> String {
        let Scratch { id, folder, .. } = &self.invocation.scratch;
        format!("id={id} mark={MARK} scratch={}", quote(folder))
    }

    fn supervised(&self, prepare: &str, launch: &str) -> String {
        format!(
            "{} grace={} refusals={} max_refusals={}\n\
             prepare() {{\n{prepare}\n}}\n\
             launch() {{\n{launch}\n}}\n{SUPERVISOR}",
            self.variables(),
            GRACE.as_secs(),
            quote(&self.log()),
            refusals::MAX_SIZE
        )
    }

    pub fn for_probing(&self) -> String {
        let exec = self.exec();
        let launch = match self.invocation.input.as_deref() {
            None => exec,
            Some("") => format!("{exec} </dev/null"),
            Some(text) => format!("printf %s {} | {{\n{exec}\n}}", quote(text)),
        };
        self.supervised(&self.preparation(), &launch)
    }

    /// Supervises a program that a second connection starts, whose streams are the program's alone.
    pub fn for_attaching(&self) -> String {
        let script = format!("{}\nlaunch() {{\n{}\n}}\n{ATTACH}", self.variables(), self.exec());
        // `print` is built in, so the limit on one argument's length does not apply.
        let prepare = format!(
            "{} &&\nprint -r -- \"supervisor=$$\" {} >{}",
            self.preparation(),
            quote(&script),
            quote(&attach_path(&self.invocation.scratch))
        );
        self.supervised(&prepare, "true")
    }
}
