//! Takes a manifest's files out of their downloads.

use std::{
    collections::BTreeMap,
    io::{Seek, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{Resolver, Trust};
use crate::{
    bundle::staged::{Staged, library_path},
    elf::Facts,
    project::{
        lock::Lock,
        manifest::{FileSpec, Interpreter},
    },
    sources::{
        Package, Unpacked, local_content, npm::metadata::PackageJson, package_json, pin::Pin,
    },
    support::{
        archive::Taken,
        digest::{Content, Sha256},
        error::{Error, ErrorClass, Result},
        files,
        parallel::{give_way, in_parallel},
    },
    tree::FileBytes,
};

/// What a file is staged as.
#[derive(Serialize, Deserialize)]
pub struct MadeFile {
    pub pin: Pin,
    pub content: Content,
}

/// A file whose bytes are on disk and match its pins.
pub struct Ready {
    pub spec: FileSpec,
    pub pin: Pin,
    /// The size and digest of the bytes to stage.
    pub content: Content,
    pub bytes: FileBytes,
}

impl MadeFile {
    /// The file, if the manifest and the lock alone tell its bytes.
    pub fn pinned(lock: &Lock, file: &FileSpec) -> Option<MadeFile> {
        let mut pin = lock.kept(file)?;
        let (size, upstream) = (pin.size?, pin.sha256?);
        if pin.is_local() {
            // A member's licence is in its archive, and the lock has only those of downloads.
            pin.archive_sha256 =
                Some(file.member.is_none().then_some(pin.archive_sha256.unwrap_or(upstream))?);
        }
        let sha256 = match &file.interpreter {
            Some(interpreter) => lock.old_format.as_ref()?.patched_sha256(upstream, interpreter)?,
            None => upstream,
        };
        Some(MadeFile { pin, content: Content { size, sha256 } })
    }
}

/// All that the bytes of `file` depend on.
fn inputs(file: &FileSpec, pin: &Pin) -> String {
    let of_download = Some(pin).filter(|pin| !pin.is_local());
    format!("{file:?} {:?} {of_download:?}", pin.archive_sha256)
}

fn subject(file: &FileSpec) -> String {
    format!("{:?}", file.key())
}

impl Resolver<'_> {
    /// What `file` is staged as, if that is known without opening its source.
    fn known(&self, file: &FileSpec) -> Result<Option<MadeFile>> {
        let lock = &self.project.lock;
        let Some(mut pin) = lock.kept(file) else { return Ok(None) };
        let Some(path) = file.source.local_path().map(|path| self.project.resolve(path)) else {
            let noted = || self.recall(&subject(file), &inputs(file, &pin));
            return Ok(MadeFile::pinned(lock, file).or_else(noted));
        };
        let content = match local_content(self.sources.store, &path)? {
            Some(_) if self.trust == Trust::PinsOnly => files::existing_content(&path)?,
            Some(content) => content,
            None => return Ok(None),
        };
        pin.archive_sha256 = Some(content.sha256);
        if file.member.is_some() || file.interpreter.is_some() {
            return Ok(self.recall(&subject(file), &inputs(file, &pin)));
        }
        let agrees = check_pins(content, file.size, file.sha256).is_ok()
            && file.archive_sha256.is_none_or(|pinned| pinned == content.sha256);
        let pin = Pin { size: Some(content.size), sha256: Some(content.sha256), ..pin };
        Ok(agrees.then_some(MadeFile { pin, content }))
    }

    /// What `file` must be staged as.
    pub fn expected_file(&self, file: &FileSpec) -> Result<MadeFile> {
        if let Some(made) = MadeFile::pinned(&self.project.lock, file) {
            return Ok(made);
        }
        if let Some(made) = self.known(file)? {
            return Ok(made);
        }
        let Ready { pin, content, .. } = self.download(&[file])?.remove(0);
        Ok(MadeFile { pin, content })
    }

    /// Whether the pinned bytes are known to be the version that the lock names. If not, the caller
    /// opens the package again to check.
    fn is_from_its_package(&self, file: &FileSpec, pin: &Pin, folder: &Path) -> Result<bool> {
        let is_as_named = self.sources.is_as_named(&self.project.lock.wanted(file), None)?;
        Ok(is_as_named.unwrap_or_else(|| {
            let staged = Staged::read(folder).ok().flatten();
            let recorded = staged.as_ref().and_then(|it| it.record.file(file.abi, &file.name));
            recorded.is_some_and(|it| it.origin.public() == pin.source.public().into())
        }))
    }

    /// The file as it is staged, if those are the right bytes.
    pub fn in_place(&self, file: &FileSpec) -> Result<Option<Ready>> {
        let Some((folder, MadeFile { pin, content })) = self.staged.zip(self.known(file)?) else {
            return Ok(None);
        };
        let path = library_path(folder, file.abi, &file.name);
        let is_right = self.sources.store.content_of(&path)? == Some(content)
            && self.is_from_its_package(file, &pin, folder)?;
        Ok(is_right.then(|| Ready {
            spec: file.clone(),
            pin,
            content,
            bytes: FileBytes::Staged(path),
        }))
    }

    /// Obtains `files`, from the staging folder where they lie there.
    pub fn gather<'f>(&self, files: impl IntoIterator<Item = &'f FileSpec>) -> Result<Vec<Ready>> {
        let mut ready = Vec::new();
        let mut absent = Vec::new();
        for file in files {
            match self.in_place(file)? {
                Some(found) => ready.push(found),
                None => absent.push(file),
            }
        }
        ready.extend(self.download(&absent)?);
        Ok(ready)
    }

    /// Downloads each package once, and takes `files` out of them.
    fn download(&self, files: &[&FileSpec]) -> Result<Vec<Ready>> {
        let mut packages = BTreeMap::new();
        for &file in files {
            let mut wanted = self.project.lock.wanted(file);
            let pins = std::mem::take(&mut wanted.member_pins);
            let key =
                (wanted.source.clone(), wanted.abi, wanted.urls.clone(), wanted.hash.archive());
            let (wanted, files) = packages.entry(key).or_insert((wanted, Vec::new()));
            wanted.member_pins.extend(pins);
            files.push(file);
        }
        let packages: Vec<_> = packages.into_values().collect();
        let size = |files: &[&FileSpec]| -> u64 {
            files.iter().filter_map(|&file| self.project.lock.kept(file)?.size).sum()
        };
        let largest = packages.iter().map(|(_, files)| size(files)).max().unwrap_or_default();
        let gathered = in_parallel(&packages, |(wanted, files)| {
            // One stream inflates on one processor, so the largest package decides when all are done.
            if size(files) < largest / 2 {
                give_way();
            }
            let package = self.sources.obtain_unidentified(wanted)?;
            let ready = self.take(&package, files).map_err(|error| error.about(&package.source))?;
            self.sources.remember(wanted, &package);
            Ok(ready)
        })?;
        Ok(gathered.into_iter().flatten().collect())
    }

    pub fn take(&self, package: &Package, files: &[&FileSpec]) -> Result<Vec<Ready>> {
        let mut members: Vec<_> = files.iter().filter_map(|file| file.member.as_deref()).collect();
        let mut taken = Taken { listing: Default::default(), members: BTreeMap::new() };
        if !members.is_empty() {
            members.push(PackageJson::PATH);
            taken = package.unpack(&members, self.scratch)?;
        }
        self.sources.check_identity(package, taken.members.get(PackageJson::PATH))?;
        let license = package_json(&taken).and_then(|json| json.license());
        let paths = files
            .iter()
            .map(|file| {
                file.member.as_ref().map(|member| taken.listing.resolve(member)).transpose()
            })
            .collect::<Result<Vec<_>>>()?;
        let mut ready = Vec::new();
        for (index, (file, path)) in files.iter().zip(&paths).enumerate() {
            let unpacked = match path {
                None => Unpacked::copy_of(&package.path, self.scratch)?,
                Some(member) if paths[index + 1..].contains(path) => {
                    Unpacked::copy_of(&taken.members[member].path, self.scratch)?
                }
                Some(member) => taken.members.remove(member).expect("a resolved member was taken"),
            };
            let pinned = self.pin(file, package, license.clone(), unpacked);
            ready.push(pinned.map_err(|error| error.about(&file.name))?);
        }
        Ok(ready)
    }

    fn pin(
        &self,
        file: &FileSpec,
        package: &Package,
        license: Option<String>,
        Unpacked { path, content: upstream }: Unpacked,
    ) -> Result<Ready> {
        let kept = self.project.lock.kept(file).filter(|pin| !pin.is_local());
        let (size, sha256) =
            kept.as_ref().map_or((file.size, file.sha256), |it| (it.size, it.sha256));
        check_pins(upstream, size, sha256)?;
        let content = match &file.interpreter {
            Some(interpreter) => set_interpreter(&path, interpreter)?,
            None => upstream,
        };
        let pin = kept.unwrap_or_else(|| {
            let pin = self.new_pin(file, package);
            let license = package.license.clone().or(license).or(pin.license.clone());
            Pin { license, size: Some(upstream.size), sha256: Some(upstream.sha256), ..pin }
        });
        let made = MadeFile { pin, content };
        self.note(&subject(file), &inputs(file, &made.pin), &made);
        Ok(Ready { spec: file.clone(), pin: made.pin, content, bytes: FileBytes::Temporary(path) })
    }
}

fn check_pins(found: Content, size: Option<u64>, sha256: Option<Sha256>) -> Result<()> {
    let message = match (size, sha256) {
        (Some(size), _) if size != found.size => {
            format!("it has {} bytes, but `size` pins {size}", found.size)
        }
        (_, Some(sha256)) if sha256 != found.sha256 => {
            format!("its SHA-256 is {}, but `sha256` pins {sha256}", found.sha256)
        }
        _ => return Ok(()),
    };
    Err(Error::new(ErrorClass::Check, message).hint(
        "check the source and `member`; if you meant to change the file, run `jnipack update`",
    ))
}

/// Overwrites PT_INTERP where it stands: moving any byte could lose a payload that follows the code.
fn set_interpreter(path: &Path, interpreter: &Interpreter) -> Result<Content> {
    let room = Facts::read(&files::map(path)?).ok().and_then(|facts| facts.interpreter_range);
    let room = room.ok_or_else(|| {
        Error::usage("it has no PT_INTERP to rewrite")
            .hint("remove `interpreter`: only a dynamic program has one")
    })?;
    let mut bytes = interpreter.to_string().into_bytes();
    if bytes.len() >= room.len() {
        let most = room.len().saturating_sub(1);
        return Err(Error::usage(format!(
            "`{interpreter}` does not fit its PT_INTERP, which has room for {most} bytes"
        ))
        .hint("give the loader a shorter name"));
    }
    bytes.resize(room.len(), 0);
    let mut file = fs_err::OpenOptions::new().write(true).open(path)?;
    file.seek(std::io::SeekFrom::Start(room.start as u64))?;
    file.write_all(&bytes)?;
    files::existing_content(path)
}
