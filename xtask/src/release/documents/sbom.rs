//! The bundle as a CycloneDX 1.6 bill of materials.

use serde_json::{Value, json};

use super::{
    Component, Release, copyright,
    credit::Credit,
    license::License,
    root::{ShippedPackage, ShippedRoot},
};
use crate::{
    bundle::layout::{Layout, Place},
    checks::{listing::RootPath, role::Role},
    project::record::{ImagePackage, Recorded},
    support::digest::Sha256,
};

fn hashes(sha256: Sha256) -> Value {
    json!([{ "alg": "SHA-256", "content": sha256 }])
}

/// CycloneDX has no nulls: what is unknown is left out.
fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn licenses(license: License) -> Value {
    if license.is_spdx() {
        json!([{ "expression": license.written }])
    } else {
        json!([{ "license": { "name": license.written } }])
    }
}

fn source_references(source_code: Option<&str>) -> Option<Value> {
    let url = url::Url::parse(source_code?).ok()?;
    Some(json!([{ "type": "source-distribution", "url": url.as_str() }]))
}

fn properties<const N: usize>(properties: [(&str, Option<String>); N]) -> Vec<Value> {
    let known =
        |(name, value): (&str, Option<String>)| Some(json!({ "name": name, "value": value? }));
    properties.into_iter().filter_map(known).collect()
}

fn file(name: &str, place: Place, sha256: Sha256) -> Value {
    let path = Layout::Apk.path(place);
    json!({
        "type": "file",
        "bom-ref": path,
        "name": name,
        "hashes": hashes(sha256),
        "evidence": { "occurrences": [{ "location": path }] },
    })
}

/// A package's id in the SBOM. Not its package URL, which two ABIs share if it is for any
/// processor.
fn package_reference(root: &ShippedRoot, name: &str) -> String {
    format!("{}:{name}", root.root.abi)
}

/// The stated licence, or else those of the copyright file at `path`. Debian's index names none,
/// and its copyright files do not use SPDX's names.
fn package_licenses(root: &ShippedRoot, credit: &Credit, path: Option<&RootPath>) -> Option<Value> {
    credit.license().map(licenses).or_else(|| {
        let names = copyright::licenses(root.text(path)?);
        let pointer = path.filter(|_| names.is_empty()).map(|path| format!("See {path}"));
        let names = names.into_iter().chain(pointer.as_deref());
        Some(names.map(|name| json!({ "license": { "name": name } })).collect())
    })
}

fn describe_in_image(root: &ShippedRoot, package: &ImagePackage, credit: &Credit) -> Value {
    without_nulls(json!({
        "type": "library",
        "bom-ref": package_reference(root, &credit.purl),
        "name": package.name,
        "version": credit.version,
        "purl": credit.purl,
        "licenses": package_licenses(root, credit, package.copyright.as_ref()),
        "properties": properties([
            ("jnipack:abi", Some(root.root.abi.to_string())),
            ("jnipack:source-package", package.source.clone()),
        ]),
    }))
}

fn describe_package(root: &ShippedRoot, package: &ShippedPackage) -> Value {
    let elf = |elf: &Recorded| Some(file(elf.path.as_ref()?.as_str(), elf.into(), elf.sha256));
    without_nulls(json!({
        "type": match package.pin.needed_by {
            _ if package.recorded.is_image() => "container",
            None => "application",
            Some(_) => "library",
        },
        "bom-ref": package_reference(root, package.pin.name()),
        "name": package.name(),
        "version": package.credit.version,
        "purl": package.credit.purl,
        "hashes": package.pin.archive_sha256.map(hashes),
        "licenses": package_licenses(root, &package.credit, package.recorded.copyright.as_ref()),
        "externalReferences": source_references(package.credit.source_code.as_deref()),
        "components": root.root.files_of(package.pin.name()).filter_map(elf).collect::<Vec<_>>(),
        "properties": properties([
            ("jnipack:abi", Some(root.root.abi.to_string())),
            ("jnipack:needed-by", package.pin.needed_by.clone()),
        ]),
    }))
}

fn describe(component: &Component) -> Value {
    let Component { file, credit, runtime, .. } = component;
    let properties = properties([
        ("jnipack:runtime", runtime.map(ToString::to_string)),
        ("jnipack:archive-sha256", file.archive_sha256.map(|it| it.to_string())),
        ("jnipack:upstream-sha256", file.upstream_sha256.map(|it| it.to_string())),
    ]);
    without_nulls(json!({
        "type": match file.role {
            Role::Program | Role::Starter => "application",
            Role::Loader | Role::Library => "library",
            Role::Data => "file",
        },
        "bom-ref": component.path_in_apk(),
        "name": file.name(),
        "version": credit.version,
        "purl": credit.purl,
        "hashes": hashes(file.sha256),
        "licenses": component.credit.license().map(licenses),
        "externalReferences": source_references(component.credit.source_code.as_deref()),
        "evidence": { "occurrences": [{ "location": component.path_in_apk() }] },
        "properties": properties,
    }))
}

/// A version 8 UUID, taken from the content, since a random one would differ at each run.
fn serial_number(bom: &Value) -> String {
    let Sha256(mut bytes) = Sha256::of(bom.to_string());
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    format!("urn:uuid:{}", groups.join("-"))
}

pub fn render(release: &Release, components: &[Component], roots: &[ShippedRoot]) -> String {
    let app = &release.apk;
    let mut direct: Vec<_> = components.iter().map(Component::path_in_apk).collect();
    let mut described: Vec<_> = components.iter().map(describe).collect();
    let mut dependencies = Vec::new();
    for root in roots {
        for archive in root.root.recorded.archives() {
            let place = Place::Archive(&archive.asset);
            described.push(file(&archive.asset, place, archive.sha256));
            direct.push(Layout::Apk.path(place));
        }
        for package in &root.packages {
            let reference = package_reference(root, package.pin.name());
            described.push(describe_package(root, package));
            // A package that installs itself beside another has no dependant, so list it as direct.
            let is_needed = |other: &ShippedPackage| {
                other.pin.depends.iter().any(|it| it == package.pin.name())
            };
            if package.pin.needed_by.is_none()
                || package.pin.is_from_distribution() && !root.packages.iter().any(is_needed)
            {
                direct.push(reference.clone());
            }
            // A project's pin has no `depends`: its dependencies name it.
            let dependants = root.packages.iter().filter(|it| {
                package.recorded.is_folder()
                    && it.pin.needed_by.as_deref() == Some(package.pin.name())
            });
            let inside = root.in_image.iter().filter(|_| package.recorded.is_image());
            described
                .extend(inside.clone().map(|(it, credit)| describe_in_image(root, it, credit)));
            let needs: Vec<_> = package
                .pin
                .depends
                .iter()
                .map(String::as_str)
                .filter(|name| root.packages.iter().any(|it| it.pin.name() == *name))
                .chain(dependants.map(|it| it.pin.name()))
                .chain(inside.map(|(_, credit)| credit.purl.as_str()))
                .collect();
            if !package.recorded.is_folder() || !needs.is_empty() {
                let needs = needs.iter().map(|name| package_reference(root, name));
                dependencies
                    .push(json!({ "ref": reference, "dependsOn": needs.collect::<Vec<_>>() }));
            }
        }
    }
    dependencies.insert(0, json!({ "ref": app.file, "dependsOn": direct }));
    let mut bom = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {
                "components": [{ "type": "application", "name": "jnipack", "version": release.jnipack }],
            },
            "component": without_nulls(json!({
                "type": "application",
                "bom-ref": app.file,
                "name": app.package,
                "version": app.version,
                "hashes": hashes(app.sha256),
            })),
        },
        "components": described,
        "dependencies": dependencies,
        // The app's own dependencies, and what each program was built from, are not known here.
        "compositions": [{ "aggregate": "incomplete", "dependencies": [app.file] }],
    });
    bom["serialNumber"] = serial_number(&bom).into();
    format!("{bom:#}\n")
}
