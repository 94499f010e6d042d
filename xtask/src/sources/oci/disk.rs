//! An image on this machine: an OCI layout or what `docker save` wrote, as a folder or an archive.

use std::{
    collections::{BTreeMap, HashMap},
    io::{BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use oci_spec::image::{ANNOTATION_REF_NAME, Descriptor, ImageIndex};
use serde::Deserialize;

use super::{
    Layer,
    documents::{
        Description, LayerBlob, LayerDescription, Search, damaged, parse, require_digest,
        require_small,
    },
};
use crate::{
    android::names::Abi,
    sources::Unpacked,
    support::{
        archive::{self, ArchiveEntry, Listing, MAX_FILE, Node},
        atomic,
        digest::{Content, Sha256},
        error::{Error, Result},
        files,
        paths::components,
        store::{Snapshot, Store},
        text::{one_line, some_of},
    },
};

/// The files that list a folder's images: the layout's, and that of an old `docker save`.
pub const LISTS: [&str; 2] = ["index.json", "manifest.json"];
/// Docker keeps an image's whole name here, and only its tag under the specification's key.
const WHOLE_NAME: &str = "io.containerd.image.name";

pub struct DiskImage<'a> {
    store: &'a Store,
    /// A folder, or a tar that is not compressed.
    path: PathBuf,
    members: Option<Members>,
}

/// An archive's links, and the offset and size of each of its files.
#[derive(Default)]
struct Members {
    links: Listing,
    files: HashMap<String, (u64, u64)>,
}

struct Slice {
    path: PathBuf,
    offset: u64,
    size: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SavedImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

fn no_image() -> Error {
    Error::usage("it is no OCI layout, OCI archive or archive of `docker save`").hint(
        "write one with `docker save -o FILE.tar IMAGE`; what `docker export` writes has no configuration",
    )
}

impl Members {
    fn of(path: &Path) -> Result<Members> {
        let tar = files::map(path)?;
        let mut members = Members::default();
        for entry in archive::plain_entries(&tar)? {
            let name = Vec::from_iter(components(&entry.path)).join("/");
            let target = match entry.kind {
                ArchiveEntry::Folder => continue,
                ArchiveEntry::File { .. } => {
                    let offset = entry.bytes.as_ptr().addr() - tar.as_ptr().addr();
                    members.files.insert(name, (offset as u64, entry.bytes.len() as u64));
                    continue;
                }
                ArchiveEntry::Link(target) => target,
                ArchiveEntry::HardLink(target) => format!("/{target}"),
            };
            members.links.entries.insert(name, Node::Link(target));
        }
        Ok(members)
    }
}

impl Slice {
    fn open(&self) -> Result<impl Read + use<>> {
        let mut file = fs_err::File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        Ok(file.take(self.size))
    }

    fn document(&self) -> Result<Vec<u8>> {
        require_small(self.size)?;
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Its digest, which is worked out again only once its file has changed.
    fn sha256(&self, store: &Store) -> Result<Sha256> {
        let key = format!("slice {:?} {} {}", self.path, self.offset, self.size);
        if let Some(sha256) = store.receipt(&key) {
            return Ok(sha256);
        }
        let snapshot = Snapshot::take(vec![self.path.clone()]);
        let sha256 = Content::of_reader(self.open()?)?.sha256;
        store.set_receipt(&key, &snapshot, &sha256);
        Ok(sha256)
    }
}

/// The archive as a plain tar, in which a layer can be read where it lies.
fn plain_tar(store: &Store, path: PathBuf) -> Result<PathBuf> {
    let mut start = Vec::new();
    fs_err::File::open(&path)?.take(512).read_to_end(&mut start)?;
    if start.get(257..262) == Some(b"ustar") {
        return Ok(path);
    }
    let content = store.content_of(&path)?.filter(|_| archive::is_archive(&start));
    let folder = store.derived("image")?;
    let plain = folder.join(format!("{}-plain-1", content.ok_or_else(no_image)?.sha256));
    if !plain.is_file() {
        let stream = archive::decompress(BufReader::new(fs_err::File::open(&path)?))?;
        let tar = Unpacked::write(&mut stream.take(MAX_FILE + 1), &folder)?;
        if tar.content.size > MAX_FILE {
            return Err(Error::check("it is too large to decompress").hint("give the plain tar"));
        }
        atomic::rename(tar.path, &plain)?;
    }
    Ok(std::path::absolute(plain)?)
}

/// Whether `asked` is one of `names`, the tag of one, or one without its registry.
fn is_called(names: &[String], asked: Option<&str>) -> bool {
    let is_it = |name: &String, asked| {
        name.strip_suffix(asked).is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '/']))
    };
    asked.is_none_or(|asked| names.iter().any(|name| is_it(name, asked)))
}

fn names_of(entry: &Descriptor) -> Vec<String> {
    let name = |key: &str| entry.annotations().as_ref()?.get(key).cloned();
    Vec::from_iter(name(WHOLE_NAME).or_else(|| name(ANNOTATION_REF_NAME)))
}

/// The one image that is called `asked` and that `find` finds to suit the search.
fn only<T>(
    images: Vec<(Vec<String>, T)>,
    asked: Option<&str>,
    search: &mut Search,
    find: impl Fn(&mut Search, &T) -> Result<Option<Description>>,
) -> Result<Description> {
    let listed = |names: Vec<&String>| {
        some_of(&Vec::from_iter(names.into_iter().map(|name| one_line(name))), 20)
    };
    let hint = "name one after the path, as in `./image:1.0`";
    let mut called = images.iter().filter(|(names, _)| is_called(names, asked)).peekable();
    if let Some(asked) = asked.filter(|_| called.peek().is_none()) {
        let names = listed(images.iter().flat_map(|(names, _)| names).collect());
        return Err(
            Error::usage(format!("it holds no image `{asked}`; it has: {names}")).hint(hint)
        );
    }
    let mut found = Vec::new();
    for (names, image) in called {
        found.extend(find(search, image)?.map(|image| (names, image)));
    }
    let (_, first) = found.first().ok_or_else(|| search.absent())?;
    if found.iter().any(|(_, other)| other.digest != first.digest) {
        let names = listed(found.iter().flat_map(|(names, _)| *names).collect());
        return Err(Error::usage(format!("it holds several images: {names}")).hint(hint));
    }
    Ok(first.clone())
}

impl<'a> DiskImage<'a> {
    /// None if there is nothing at `path`.
    pub fn open(store: &'a Store, path: &Path) -> Result<Option<Self>> {
        let path = std::path::absolute(path)?;
        if path.is_dir() {
            return Ok(Some(DiskImage { store, path, members: None }));
        }
        if files::open(&path)?.is_none() {
            return Ok(None);
        }
        let path = plain_tar(store, path)?;
        Ok(Some(DiskImage { store, members: Some(Members::of(&path)?), path }))
    }

    fn find(&self, name: &str) -> Option<Slice> {
        let Some(members) = &self.members else {
            let is_inside = |part: &str| part != ".." && !part.contains(['\\', ':']);
            let path = components(name)
                .try_fold(self.path.clone(), |path, it| is_inside(it).then(|| path.join(it)))?;
            let size = path.metadata().ok().filter(|it| it.is_file())?.len();
            return Some(Slice { path, offset: 0, size });
        };
        let (offset, size) = *members.files.get(&members.links.follow(name)?)?;
        Some(Slice { path: self.path.clone(), offset, size })
    }

    fn file(&self, name: &str) -> Result<Slice> {
        self.find(name).ok_or_else(|| {
            damaged(format!("it lacks {name}")).hint(
                "`docker save` holds only the platforms that were pulled or built: save it again",
            )
        })
    }

    fn blob(&self, digest: Sha256) -> Result<Slice> {
        self.file(&format!("blobs/sha256/{digest}"))
    }

    /// The ABI's image, among those that are called `name`.
    pub fn describe(&self, abi: Abi, name: Option<&str>) -> Result<Description> {
        let read = |_, digest| self.blob(digest)?.document();
        let search = &mut Search::new(abi, &read);
        let [index, saved] = LISTS;
        if let Some(file) = self.find(index) {
            let mut by_name = BTreeMap::<_, Vec<_>>::new();
            for entry in parse::<ImageIndex>(&file.document()?, index)?.manifests() {
                by_name.entry(names_of(entry)).or_default().push(entry.clone());
            }
            return only(Vec::from_iter(by_name), name, search, |search, it| search.among(it));
        }
        let list = self.find(saved).ok_or_else(no_image)?.document()?;
        let images: Vec<SavedImage> = serde_json::from_slice(&list).map_err(|_| no_image())?;
        let named = images.into_iter().map(|it| (it.repo_tags.clone().unwrap_or_default(), it));
        only(named.collect(), name, search, |search, image| {
            let config = self.file(&image.config)?.document()?;
            let digest = Sha256::of(&config);
            // The file is named after its digest.
            if let Ok(stated) = image.config.trim_end_matches(".json").parse() {
                require_digest(digest, stated)?;
            }
            let layers = image.layers.iter().map(|name| Ok(LayerBlob::File(name.clone())));
            search.configured(digest, &config, layers)
        })
    }

    pub fn layer(&self, LayerDescription { blob, diff_id }: &LayerDescription) -> Result<Layer> {
        let slice = match blob {
            LayerBlob::Digest(digest) => self.blob(*digest)?,
            LayerBlob::File(name) => self.file(name)?,
        };
        let sha256 = slice.sha256(self.store)?;
        if let LayerBlob::Digest(stated) = blob {
            require_digest(sha256, *stated)?;
        }
        let Slice { path, offset, size } = slice;
        Ok(Layer { path, offset, size, sha256, diff_id: *diff_id })
    }
}
