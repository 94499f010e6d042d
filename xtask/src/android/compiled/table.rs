//! `resources.arsc`, for an app whose only resources are pictures.

use super::{Chunk, ResourceId, ValueType, chunk, string_pool, words};
use crate::{android::manifest::PackageName, support::text::base_name};

const APP_PACKAGE: u32 = 0x7f;
const DRAWABLE_TYPE: u32 = 1;
/// Android never scales a picture of this density as it loads it.
const NO_DENSITY: u32 = 0xffff;
const PACKAGE_HEADER_SIZE: u32 = 288;
const TYPE_HEADER_SIZE: u32 = 84;
const ENTRY_SIZE: u32 = 16;

/// The id of the picture at `index` in what `drawables` is given.
pub const fn drawable(index: u32) -> ResourceId {
    ResourceId(APP_PACKAGE << 24 | DRAWABLE_TYPE << 16 | index)
}

/// `paths` are the pictures' entries in the APK. Each is named after its file.
pub fn drawables(package: &PackageName, paths: &[&str]) -> Vec<u8> {
    let count = paths.len() as u32;
    let names = paths.iter().filter_map(|path| base_name(path).split('.').next());
    let (types, names) = (string_pool(&["drawable"]), string_pool(&Vec::from_iter(names)));
    let spec = chunk(Chunk::TypeSpec, &[DRAWABLE_TYPE, count], &vec![0; 4 * paths.len()]);

    let mut configuration = [0; 16];
    configuration[0] = size_of_val(&configuration) as u32;
    configuration[3] = NO_DENSITY << 16;
    let header = [&[DRAWABLE_TYPE, count, TYPE_HEADER_SIZE + 4 * count][..], &configuration];
    let offsets = (0..count).map(|index| index * ENTRY_SIZE);
    // An entry: the size of its header, its name's index, and its path's index as a text.
    let entries = (0..count).flat_map(|index| [8, index, ValueType::Text.word(), index]);
    let values =
        chunk(Chunk::Type, &header.concat(), &words(&Vec::from_iter(offsets.chain(entries))));

    // The field holds 127 characters. Android finds resources by number, so a cut does no harm.
    let mut name: Vec<u32> = package.as_str().bytes().take(127).map(u32::from).collect();
    name.resize(128, 0);
    let name = name.chunks(2).map(|pair| pair[1] << 16 | pair[0]);
    let pools = [PACKAGE_HEADER_SIZE, 0, PACKAGE_HEADER_SIZE + types.len() as u32, 0, 0];
    let header = Vec::from_iter([APP_PACKAGE].into_iter().chain(name).chain(pools));
    let package = chunk(Chunk::Package, &header, &[types, names, spec, values].concat());
    chunk(Chunk::Table, &[1], &[string_pool(paths), package].concat())
}
