//! A root's packages as a table.

use super::view::{Align, Detail, Row, Table, blank, name, size, version, words};
use crate::{
    report::{
        model::{SizeReport, sum},
        packages::{Package, Root},
    },
    support::units::{count, human_size},
};

/// `48 packages and 1 folder`, with the ABI where the report has several.
pub fn label(report: &SizeReport, root: &Root) -> String {
    let folders = root.packages.iter().filter(|package| package.is_folder()).count();
    let images = root.packages.iter().filter(|package| package.is_image()).count();
    let counts = [
        (images, "image"),
        (root.packages.len() - folders, "package"),
        (folders - images, "folder"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let label = counts.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(" and ");
    if report.has_several_abis() { format!("{}: {label}", root.abi) } else { label }
}

/// Splits the packages into those to show (the `largest`, and those in the manifest) and the rest.
pub fn split(root: &Root, largest: usize) -> (Vec<&Package>, Vec<&Package>) {
    let mut shown = Vec::new();
    let mut rest = Vec::new();
    for (rank, package) in root.packages.iter().enumerate() {
        let is_shown = rank < largest || package.needed_by.is_none();
        if is_shown { shown.push(package) } else { rest.push(package) }
    }
    (shown, rest)
}

/// The packages' total size on disk and in the APK.
pub fn sizes(packages: &[&Package]) -> (u64, u64) {
    (sum(packages.iter().map(|it| it.size)), sum(packages.iter().map(|it| it.apk_size)))
}

pub fn table(report: &SizeReport, root: &Root, detail: Detail) -> Table {
    use Align::{Left, Right};
    let row = |label, version, needed_by, disk, packed| {
        Row::new([label, version, needed_by, size(disk), size(packed)])
            .share(packed, report.packed_size())
    };
    let package_row = |package: &Package| {
        let needed_by = package.needed_by.as_ref().map_or_else(|| words("the manifest"), name);
        let version = version(package.version.as_ref());
        row(name(&package.name), version, needed_by, package.size, package.apk_size)
    };
    let (shown, rest) = split(root, detail.most_packages());
    let mut rows = Vec::new();
    let mut is_cut = !rest.is_empty();
    for package in shown {
        rows.push(package_row(package));
        let inside = |label, version, disk| {
            Row::new([label, version, words("the image"), size(disk), blank(), blank()]).nested()
        };
        let (largest, others) =
            package.installed.split_at(package.installed.len().min(detail.most_packages()));
        rows.extend(largest.iter().map(|it| inside(name(&it.name), words(&it.version), it.size)));
        if !others.is_empty() {
            let label = words(count(others.len(), "smaller package"));
            rows.push(inside(label, blank(), sum(others.iter().map(|it| it.size))));
            is_cut = true;
        }
        let listed = sum(package.installed.iter().map(|it| it.size));
        if !largest.is_empty() && package.size > listed {
            rows.push(inside(words("Files of no package"), blank(), package.size - listed));
        }
    }
    let mut notes = vec![format!(
        "All but the ELF files are in one archive, which a device unpacks: {}, or {} in the APK.",
        human_size(root.archive_size),
        human_size(root.archive_apk_size)
    )];
    if !rest.is_empty() {
        let (disk, packed) = sizes(&rest);
        rows.push(row(words(count(rest.len(), "smaller package")), blank(), blank(), disk, packed));
    }
    if is_cut {
        notes.push("To list every package, run jnipack report --all.".to_owned());
    }
    let of_packages = sum(root.packages.iter().map(|package| package.size));
    let headers = size(root.size().saturating_sub(of_packages));
    rows.push(Row::new([words("Archive headers"), blank(), blank(), headers, blank(), blank()]));
    Table {
        title: vec![words("Packages for "), name(root.abi)],
        columns: &[
            ("Package", Left),
            ("Version", Left),
            ("Needed by", Left),
            ("On disk", Right),
            ("In the APK", Right),
            ("Share", Right),
        ],
        rows,
        notes,
    }
}
