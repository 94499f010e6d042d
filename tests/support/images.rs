//! Builds container images, as a layout, as archives, or as a registry serves them.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};

use super::{
    archives::{gzip, tar},
    server::Server,
    sha256,
};

const OCI: &str = "application/vnd.oci.image";

/// One platform's image.
#[derive(Clone)]
pub struct TestImage {
    /// `arm64` or `amd64`, perhaps with a variant: `arm64/v8`.
    pub platform: String,
    /// `Entrypoint`, `Env` and so on.
    pub config: Value,
    /// Each layer's tar, and its blob.
    pub layers: Vec<(Vec<u8>, Vec<u8>)>,
}

/// The blobs of an index of images, by their digests in hex.
#[derive(Default)]
pub struct TestIndex {
    pub blobs: BTreeMap<String, Vec<u8>>,
    /// The descriptors of the index, and of each image's manifest.
    pub top: Value,
    pub manifests: Vec<Value>,
}

/// The hex of a descriptor's digest.
pub fn digest_of(descriptor: &Value) -> &str {
    &descriptor["digest"].as_str().unwrap()["sha256:".len()..]
}

impl TestImage {
    /// Compresses each of `tars` with gzip.
    pub fn new(platform: &str, config: Value, tars: &[Vec<u8>]) -> TestImage {
        let layers = tars.iter().map(|tar| (tar.clone(), gzip(tar))).collect();
        TestImage { platform: platform.into(), config, layers }
    }

    fn platform(&self) -> Value {
        match self.platform.split_once('/') {
            Some((arch, variant)) => {
                json!({ "os": "linux", "architecture": arch, "variant": variant })
            }
            None => json!({ "os": "linux", "architecture": self.platform }),
        }
    }

    fn configuration(&self) -> Vec<u8> {
        let ids = self.layers.iter().map(|(tar, _)| format!("sha256:{}", sha256(tar)));
        let mut whole = self.platform();
        whole["config"] = self.config.clone();
        whole["rootfs"] = json!({ "type": "layers", "diff_ids": Vec::from_iter(ids) });
        whole.to_string().into()
    }

    /// Writes a layout that holds only this image, as `latest`, with no index between.
    pub fn write_layout(&self, folder: &Path) {
        let mut index = TestIndex::of(std::slice::from_ref(self));
        index.top = index.manifests[0].clone();
        index.write_layout(folder);
    }

    /// What `docker save` wrote before version 25. It links a layer that comes twice.
    pub fn old_docker_archive(&self, name: &str) -> Vec<u8> {
        let config = format!("{}.json", sha256(self.configuration()));
        let layers = Vec::from_iter((0..self.layers.len()).map(|at| format!("{at}/layer.tar")));
        let list = json!([{ "Config": config, "RepoTags": [name], "Layers": layers }]);
        let mut files = vec![(config, self.configuration())];
        for (name, layer) in layers.iter().zip(&self.layers) {
            let first = &layers[self.layers.iter().position(|other| other == layer).unwrap()];
            files.push(if first == name {
                (name.clone(), layer.0.clone())
            } else {
                (format!("{name} -> ../{first}"), Vec::new())
            });
        }
        files.push(("manifest.json".into(), list.to_string().into()));
        archive_of(&files)
    }
}

fn archive_of(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    tar(&Vec::from_iter(files.iter().map(|(name, bytes)| (name.as_str(), &bytes[..]))))
}

impl TestIndex {
    pub fn of(images: &[TestImage]) -> TestIndex {
        let mut index = TestIndex::default();
        for image in images {
            let config = index.add("config.v1+json", image.configuration());
            let layers = Vec::from_iter(image.layers.iter().map(|(_, blob)| {
                let kind = match blob[..] {
                    [0x1f, 0x8b, ..] => "layer.v1.tar+gzip",
                    [0x28, 0xb5, ..] => "layer.v1.tar+zstd",
                    _ => "layer.v1.tar",
                };
                index.add(kind, blob.clone())
            }));
            let mut manifest =
                index.document("manifest", json!({ "config": config, "layers": layers }));
            manifest["platform"] = image.platform();
            index.manifests.push(manifest);
        }
        index.top = index.document("index", json!({ "manifests": index.manifests }));
        index
    }

    fn add(&mut self, kind: &str, bytes: Vec<u8>) -> Value {
        let (digest, size) = (sha256(&bytes), bytes.len());
        self.blobs.insert(digest.clone(), bytes);
        json!({ "mediaType": format!("{OCI}.{kind}"), "digest": format!("sha256:{digest}"), "size": size })
    }

    fn document(&mut self, kind: &str, mut document: Value) -> Value {
        document["schemaVersion"] = json!(2);
        document["mediaType"] = json!(format!("{OCI}.{kind}.v1+json"));
        self.add(&format!("{kind}.v1+json"), document.to_string().into())
    }

    /// A layout's files, with the index as `latest`.
    fn files(&self) -> Vec<(String, Vec<u8>)> {
        let mut top = self.top.clone();
        top["annotations"] = json!({ "org.opencontainers.image.ref.name": "latest" });
        let lists = [
            ("oci-layout", json!({ "imageLayoutVersion": "1.0.0" })),
            ("index.json", json!({ "schemaVersion": 2, "manifests": [top] })),
        ];
        let blobs = self.blobs.iter().map(|(hex, it)| (format!("blobs/sha256/{hex}"), it.clone()));
        blobs.chain(lists.map(|(name, json)| (name.into(), json.to_string().into()))).collect()
    }

    pub fn write_layout(&self, folder: &Path) {
        fs::create_dir_all(folder.join("blobs/sha256")).unwrap();
        self.files().iter().for_each(|(name, bytes)| fs::write(folder.join(name), bytes).unwrap());
    }

    pub fn archive(&self) -> Vec<u8> {
        archive_of(&self.files())
    }

    /// Serves it as a registry does, and returns its reference.
    pub fn publish(&self, server: &Server, repository: &str, tag: &str) -> String {
        for (hex, bytes) in &self.blobs {
            let is_manifest =
                self.manifests.iter().chain([&self.top]).any(|it| digest_of(it) == hex);
            let folder = if is_manifest { "manifests" } else { "blobs" };
            server.put(&format!("/v2/{repository}/{folder}/sha256:{hex}"), bytes.clone());
        }
        let top = self.blobs[digest_of(&self.top)].clone();
        server.put(&format!("/v2/{repository}/manifests/{tag}"), top);
        format!("{}/{repository}:{tag}", server.url.trim_start_matches("http://"))
    }
}
