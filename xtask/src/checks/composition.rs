//! What a program's bytes are spent on, for the size report.

use std::cmp::Reverse;

use super::{dead_weight::DeadWeight, objects::is_native};
use crate::elf::{
    Facts,
    bun::{Module, Payload, Placement},
};

/// The four sizes add up to the file's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Composition {
    pub code: u64,
    pub data: u64,
    pub bun_payload: u64,
    /// Symbols, debug information and padding.
    pub other: u64,
    /// Every file of the Bun payload, largest first.
    pub embedded: Vec<EmbeddedFile>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EmbeddedFile {
    pub name: String,
    pub size: u64,
    pub dead_weight: Option<DeadWeight>,
}

/// None if the bytes are not a readable ELF file.
pub fn composition(bytes: &[u8]) -> Option<Composition> {
    let facts = Facts::read(bytes).ok()?;
    let payload = Payload::find(bytes, &facts);
    let loaded = facts.headers.loads().map(|load| load.p_filesz).fold(0, u64::saturating_add);
    let loaded_payload = payload.as_ref().filter(|it| it.placement != Placement::Appended);
    // Damaged segments may overlap, so no part takes more than is left.
    let mut left = bytes.len() as u64;
    let mut take = |size: u64| {
        let taken = size.min(left);
        left -= taken;
        taken
    };
    let bun_payload = take(payload.as_ref().map_or(0, |it| it.size));
    let code = take(facts.headers.code_size(bytes));
    let data = take(loaded.saturating_sub(code + loaded_payload.map_or(0, |it| it.size)));
    let describe = |module: &Module| EmbeddedFile {
        name: module.name.to_owned(),
        size: module.size,
        dead_weight: is_native(module)
            .then(|| DeadWeight::of(&Facts::read(module.contents), &facts))
            .flatten(),
    };
    let modules = payload.iter().flat_map(|it| it.modules.iter().flatten());
    let mut embedded: Vec<_> = modules.map(describe).collect();
    embedded.sort_by_key(|file| Reverse(file.size));
    Some(Composition { code, data, bun_payload, other: left, embedded })
}
