//! The bundle as a CycloneDX 1.6 bill of materials.

use serde_json::{Value, json};

use super::{Component, Release};
use crate::{checks::role::Role, support::digest::Sha256};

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

fn describe(component: &Component) -> Value {
    let Component { staged, version, purl, runtime, .. } = component;
    let licenses = component.license().map(|license| {
        if license.is_spdx() {
            json!([{ "expression": license.written }])
        } else {
            json!([{ "license": { "name": license.written } }])
        }
    });
    let sources = component.source_code.as_ref().and_then(|text| url::Url::parse(text).ok());
    let properties = [
        ("jnipack:runtime", runtime.map(ToString::to_string)),
        ("jnipack:archive-sha256", staged.archive_sha256.map(|it| it.to_string())),
        ("jnipack:upstream-sha256", staged.upstream_sha256.map(|it| it.to_string())),
    ];
    let properties: Vec<_> = properties
        .into_iter()
        .filter_map(|(name, value)| Some(json!({ "name": name, "value": value? })))
        .collect();
    without_nulls(json!({
        "type": match staged.role {
            Role::Program | Role::Starter => "application",
            Role::Loader | Role::Library => "library",
            Role::Data => "file",
        },
        "bom-ref": component.path_in_apk(),
        "name": staged.name,
        "version": version,
        "purl": purl,
        "hashes": hashes(staged.sha256),
        "licenses": licenses,
        "externalReferences":
            sources.map(|url| json!([{ "type": "source-distribution", "url": url.as_str() }])),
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

pub fn render(release: &Release, components: &[Component]) -> String {
    let app = &release.apk;
    let paths: Vec<_> = components.iter().map(Component::path_in_apk).collect();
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
        "components": components.iter().map(describe).collect::<Vec<_>>(),
        "dependencies": [{ "ref": app.file, "dependsOn": paths }],
        // The app's own dependencies, and what each program was built from, are not known here.
        "compositions": [{ "aggregate": "incomplete", "dependencies": [app.file] }],
    });
    bom["serialNumber"] = serial_number(&bom).into();
    format!("{bom:#}\n")
}
