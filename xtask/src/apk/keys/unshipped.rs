//! Keeps the key that signs an app, and its password, out of that app, whatever the manifest includes.

use crate::{
    bundle::{
        layout::Place,
        staged::{Staged, StagedFile},
    },
    support::{
        archive::plain_entries,
        digest::Content,
        error::{Error, Result},
        files,
        text::one_line,
    },
};

/// Refuses a staged file, or a file of a root's archive, that has the bytes of one of `keys`.
pub fn require_unshipped(staged: &Staged, keys: &[Content]) -> Result<()> {
    let refusal = |name: &str| {
        let name = one_line(name);
        Error::check(format!("{name} is the key that signs the app or its password, and would ship in it"))
            .hint("move it out of what ships, or take it out of the manifest or of `include`, and run `jnipack fetch`")
    };
    for file in StagedFile::all(&staged.record).filter(|_| !keys.is_empty()) {
        match file.place {
            Place::Library(_, name) if keys.contains(&file.content) => {
                return Err(refusal(name.as_str()));
            }
            Place::Library(..) | Place::Asset(_) => {}
            Place::Archive(_) => {
                let archive = files::map(&file.place.in_folder(&staged.folder))?;
                for entry in plain_entries(&archive)? {
                    let has_size = keys.iter().any(|key| key.size == entry.bytes.len() as u64);
                    if has_size && keys.contains(&Content::of(entry.bytes)) {
                        return Err(refusal(&format!("/{}", entry.path)));
                    }
                }
            }
        }
    }
    Ok(())
}
