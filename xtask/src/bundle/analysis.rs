//! The one way from a library folder's files to the checks, so that no two commands can disagree.

use crate::{
    android::names::Abi,
    checks::{self, Analysis, CheckInput, Declared, InputFile, InputRoot, Platform},
    support::finding::Finding,
};

/// Whose files can fail a check.
#[derive(Clone, Copy)]
pub enum Scope {
    Everything,
    /// The declared files and whatever they load. The app's other libraries get warnings at most.
    Declared,
}

/// What the files of one library folder are checked for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub abi: Abi,
    pub platform: Platform<'a>,
    pub scope: Scope,
    /// Whether the bundle has other ABIs. If so, findings put the ABI before the file's name.
    pub has_other_abis: bool,
}

impl Target<'_> {
    /// Runs the checks. Findings do not depend on the order of `files`; the analysed files keep it.
    pub fn analyse<'a>(
        self,
        files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
        declared: impl Fn(&str) -> Option<Declared>,
        root: Option<&InputRoot>,
    ) -> Analysis {
        let input_file = |(name, bytes): (&str, _)| InputFile {
            name: name.to_owned(),
            bytes,
            declared: declared(name),
        };
        let mut numbered: Vec<_> = files.into_iter().map(input_file).enumerate().collect();
        numbered.sort_by_cached_key(|(_, file)| (file.declared.is_none(), file.name.clone()));
        let (positions, files): (Vec<_>, Vec<_>) = numbered.into_iter().unzip();
        let input = CheckInput { abi: self.abi, files, root, platform: self.platform };
        let mut analysis = match self.scope {
            Scope::Everything => checks::analyse(&input),
            Scope::Declared => checks::analyse_staged(&input),
        };
        let mut analysed: Vec<_> = positions.into_iter().zip(analysis.files).collect();
        analysed.sort_by_key(|(position, _)| *position);
        analysis.files = analysed.into_iter().map(|(_, file)| file).collect();
        if self.has_other_abis {
            for finding in &mut analysis.findings {
                let separator = if finding.file.starts_with('/') { ':' } else { '/' };
                finding.file = format!("{}{separator}{}", self.abi, finding.file);
            }
        }
        analysis
    }
}

/// What the checks found. Beside a stale record only failures count: files that the manifest no
/// longer names were judged as the app's own, and the fixes for those do not apply to them.
pub fn findings(analyses: Vec<(Abi, Analysis)>, is_stale: bool) -> impl Iterator<Item = Finding> {
    let all = analyses.into_iter().flat_map(|(_, analysis)| analysis.findings);
    all.filter(move |finding| !is_stale || finding.fails())
}
