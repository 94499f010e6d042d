//! Everything that the checks checker, read once: the bundle's files and the native code inside them.

use std::{borrow::Cow, ops::Index};

use super::{CheckInput, Declared, InputFile, policy};
use crate::{
    android::names::Abi,
    checks::role::{Launch, Role},
    elf::{
        self, Facts, Foreign, Libc, Symbols, Unreadable,
        bun::{Module, Payload},
        one_line,
        zipped::Contents,
    },
};

/// An object's place in `Objects`. The bundle's own files come first, in its order.
pub type ObjectId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Folder,
    /// In this program's Bun payload.
    Payload(ObjectId),
    Zip(ObjectId),
}

pub struct Object<'a> {
    pub name: String,
    pub place: Place,
    pub size: u64,
    /// Empty for a member of a zip.
    pub bytes: &'a [u8],
    pub declared: Option<&'a Declared>,
    pub facts: Result<Facts, Unreadable>,
    /// Read only for what musl could load.
    pub symbols: Option<Symbols<'a>>,
    pub payload: Option<Payload<'a>>,
    /// Why an embedded file can never load, such as `glibc build`.
    pub dead_weight: Option<String>,
    /// Why some of what it holds went unchecked.
    pub unread: Option<String>,
    /// A zip's symbolic links: path and target.
    pub links: Vec<(String, String)>,
}

pub struct Objects<'a> {
    pub abi: Abi,
    all: Vec<Object<'a>>,
    file_count: usize,
    /// The one that the launcher uses.
    pub loader: Option<ObjectId>,
}

impl<'a> Object<'a> {
    fn new(name: &str, place: Place, size: u64, facts: Result<Facts, Unreadable>) -> Self {
        Object {
            name: one_line(name),
            place,
            size,
            bytes: &[],
            declared: None,
            facts,
            symbols: None,
            payload: None,
            dead_weight: None,
            unread: None,
            links: Vec::new(),
        }
    }

    fn read(name: &str, place: Place, bytes: &'a [u8], abi: Abi) -> Self {
        let mut object = Object::new(name, place, bytes.len() as u64, Facts::read(bytes));
        object.bytes = bytes;
        let is_for_musl = |facts: &&Facts| matches!(facts.libc, Libc::Musl | Libc::Unknown);
        let facts = object.facts.as_ref().ok().filter(|it| fits(it, abi)).filter(is_for_musl);
        match facts.map(|facts| Symbols::read(bytes, facts)).transpose() {
            Ok(symbols) => object.symbols = symbols,
            Err(why) => object.facts = Err(why),
        }
        object
    }

    fn of_file(file: &'a InputFile, abi: Abi) -> Self {
        let declared = file.declared.as_ref();
        let mut object = Object::read(&file.name, Place::Folder, file.bytes, abi);
        if declared.is_some_and(|it| it.data) {
            (object.facts, object.symbols) =
                (Err(Unreadable::NotElf(Foreign::of(file.bytes))), None);
        }
        let payload = object.facts.as_ref().ok().and_then(|it| Payload::find(file.bytes, it));
        Object { declared, payload, ..object }
    }

    pub fn file_name(&self) -> &str {
        file_name(&self.name)
    }

    pub fn holder(&self) -> Option<ObjectId> {
        match self.place {
            Place::Folder => None,
            Place::Payload(holder) | Place::Zip(holder) => Some(holder),
        }
    }

    pub fn is_data(&self) -> bool {
        self.declared.is_some_and(|it| it.data)
    }

    pub fn is_loader(&self) -> bool {
        self.facts.as_ref().is_ok_and(|it| it.is_musl_loader)
    }

    pub fn is_program(&self) -> bool {
        self.facts.as_ref().is_ok_and(|it| it.is_program && !it.is_musl_loader)
    }

    /// It offers the Java runtime a way in.
    pub fn is_jni(&self) -> bool {
        let is_entry = |name: &[u8]| name == b"JNI_OnLoad" || name.starts_with(b"Java_");
        self.symbols.as_ref().is_some_and(|it| it.exports().any(is_entry))
    }

    pub fn launch(&self) -> Option<Launch> {
        let facts = self.facts.as_ref().ok().filter(|_| self.is_program())?;
        Some(match (&facts.interpreter, facts.libc) {
            (Some(path), _) if !path.starts_with('/') => Launch::FromLibraryDir,
            (_, Libc::Static | Libc::Bionic) => Launch::Direct,
            _ => Launch::Loader,
        })
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '!']).next().unwrap_or(path)
}

fn fits(facts: &Facts, abi: Abi) -> bool {
    facts.headers.machine_64() == Some(abi.elf_machine())
}

pub fn is_native(module: &Module) -> bool {
    module.may_be_native()
        && (elf::is_elf(module.contents) || Foreign::of(module.contents).system().is_some())
}

/// Why `host` can never load an embedded file.
pub fn dead_weight(embedded: &Result<Facts, Unreadable>, host: &Facts) -> Option<String> {
    let built_for = match embedded {
        Err(Unreadable::NotElf(what)) => what.system()?.to_owned(),
        Err(_) => return None,
        Ok(facts) if facts.headers.machine_64() != host.headers.machine_64() => {
            facts.headers.architecture()
        }
        Ok(Facts { libc: Libc::Static | Libc::Unknown, .. }) => return None,
        Ok(facts) => (facts.libc != host.libc).then(|| facts.libc.to_string())?,
    };
    Some(format!("{built_for} build"))
}

impl<'a> Objects<'a> {
    pub fn read(bundle: &'a CheckInput) -> Self {
        let abi = bundle.abi;
        let all: Vec<_> = bundle.files.iter().map(|file| Object::of_file(file, abi)).collect();
        let mut objects = Objects { abi, file_count: all.len(), all, loader: None };
        for id in objects.files() {
            objects.add_payload(id);
            objects.add_zip(id);
        }
        // Not by order alone, so that `fetch` and `verify` choose the same copy.
        objects.loader = objects.files().filter(|id| objects[*id].is_loader()).min_by_key(|id| {
            let (object, is_copy) = (&objects[*id], objects.allows(*id, policy::DUPLICATE_FILE));
            let is_unusable = objects.usable(*id).is_none();
            (
                object.declared.is_none(),
                is_unusable,
                is_copy,
                !object.name.contains("ld"),
                &object.name,
            )
        });
        objects
    }

    fn add_payload(&mut self, id: ObjectId) {
        let host = &self.all[id];
        let (Ok(facts), Some(payload)) = (&host.facts, &host.payload) else { return };
        let read = |module: &Module<'a>| {
            let object = Object::read(module.name, Place::Payload(id), module.contents, self.abi);
            Object { dead_weight: dead_weight(&object.facts, facts), ..object }
        };
        let mut native = payload.modules.iter().flatten().filter(|it| is_native(it));
        let embedded: Vec<_> = native.by_ref().take(policy::MAX_EMBEDDED).map(read).collect();
        let unread = match (&payload.modules, native.next()) {
            (None, _) => Some("its Bun payload is damaged, or in an unknown layout".to_owned()),
            (_, Some(_)) => Some(format!("it embeds over {} native files", policy::MAX_EMBEDDED)),
            (_, None) => None,
        };
        self.all[id].unread = unread;
        self.all.extend(embedded);
    }

    fn add_zip(&mut self, id: ObjectId) {
        if !matches!(self.all[id].facts, Err(Unreadable::NotElf(Foreign::Zip))) {
            return;
        }
        let Contents { members, links, failure, .. } = Contents::read(self.all[id].bytes);
        (self.all[id].links, self.all[id].unread) = (links, failure.as_deref().map(one_line));
        // A whole glibc system, as apps run under proot, brings its own loader.
        let has_glibc = members.iter().any(|it| file_name(&it.path).starts_with("ld-linux"));
        for member in members {
            let built_for = member.facts.as_ref().ok().and_then(|facts| match facts.libc {
                _ if !fits(facts, self.abi) => Some(facts.headers.architecture()),
                Libc::Glibc if !has_glibc => Some(facts.libc.to_string()),
                _ => None,
            });
            let object = Object::new(&member.path, Place::Zip(id), member.size, member.facts);
            let dead_weight = built_for.map(|it| format!("{it} build"));
            self.all.push(Object { dead_weight, ..object });
        }
    }

    pub fn ids(&self) -> std::ops::Range<ObjectId> {
        0..self.all.len()
    }

    pub fn files(&self) -> std::ops::Range<ObjectId> {
        0..self.file_count
    }

    pub fn inside(&self, holder: ObjectId) -> impl Iterator<Item = ObjectId> + use<'_, 'a> {
        (self.file_count..self.all.len()).filter(move |id| self[*id].holder() == Some(holder))
    }

    /// The facts of an object that is whole, for this ABI and not dead weight.
    pub fn usable(&self, id: ObjectId) -> Option<&Facts> {
        let facts = self[id].facts.as_ref().ok();
        facts.filter(|it| fits(it, self.abi) && self[id].dead_weight.is_none())
    }

    /// The bundle's file that is, or holds, the object.
    pub fn file_of(&self, id: ObjectId) -> ObjectId {
        self[id].holder().unwrap_or(id)
    }

    /// `libprogram.so`, or `libprogram.so!addon.node` for what it holds.
    pub fn label(&self, id: ObjectId) -> Cow<'_, str> {
        match self[id].holder() {
            None => self[id].name.as_str().into(),
            Some(holder) => format!("{}!{}", self[holder].name, self[id].name).into(),
        }
    }

    pub fn allows(&self, id: ObjectId, rule: policy::Rule) -> bool {
        self[self.file_of(id)].declared.is_some_and(|it| it.allow.contains(&rule.code))
    }

    /// No manifest speaks for the bundle, so which links its app makes is not known.
    pub fn is_foreign(&self) -> bool {
        self.files().all(|id| self[id].declared.is_none())
    }

    pub fn role(&self, id: ObjectId) -> Role {
        match &self[id].facts {
            Err(_) => Role::Data,
            Ok(_) if self.loader == Some(id) => Role::Loader,
            Ok(_) if self[id].is_program() => Role::Program,
            Ok(_) => Role::Library,
        }
    }
}

impl<'a> Index<ObjectId> for Objects<'a> {
    type Output = Object<'a>;

    fn index(&self, id: ObjectId) -> &Object<'a> {
        &self.all[id]
    }
}
