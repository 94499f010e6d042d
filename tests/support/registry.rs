//! A real `docker-registry` on loopback, which skopeo fills.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

use super::{run, server::Server};

pub const USER: &str = "reader";
pub const PASSWORD: &str = "open-sesame";
/// `PASSWORD`, hashed with bcrypt.
const HASH: &str = "$2a$04$abcdefghijklmnopqrstuuXcjcm5avyCiJoD2uS24xa2lb6fjMB3G";

pub struct Registry {
    /// `127.0.0.1:PORT`.
    pub host: String,
    has_password: bool,
    process: Child,
    _folder: tempfile::TempDir,
}

/// skopeo, which needs no signatures here.
pub fn skopeo() -> Command {
    let mut command = Command::new("skopeo");
    command.arg("--insecure-policy");
    command
}

impl Registry {
    pub fn start() -> Registry {
        Registry::new(|_| None)
    }

    /// One that lets in only `USER` with `PASSWORD`.
    pub fn with_password() -> Registry {
        Registry::new(|file| {
            fs::write(file, format!("{USER}:{HASH}\n")).unwrap();
            Some(json!({ "htpasswd": { "realm": "test", "path": file } }))
        })
    }

    /// One that wants a signed token for `repository`, which `USER` gets from a token service.
    pub fn with_tokens(repository: &str) -> Registry {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let certificate = rcgen::CertificateParams::default().self_signed(&key).unwrap();
        let header = json!({ "alg": "ES256", "x5c": [BASE64_STANDARD.encode(certificate.der())] });
        let access =
            json!({ "type": "repository", "name": repository, "actions": ["pull", "push"] });
        let claims = json!({ "iss": "test", "aud": "test", "exp": u32::MAX, "access": [access] });
        let signed =
            [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        let random = ring::rand::SystemRandom::new();
        let key = EcdsaKeyPair::from_pkcs8(
            &ECDSA_P256_SHA256_FIXED_SIGNING,
            &key.serialize_der(),
            &random,
        );
        let signature = key.unwrap().sign(&random, signed.as_bytes()).unwrap();
        let token = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature));
        let service = Server::start();
        let realm = service.put("/token", json!({ "token": token }).to_string());
        let login = BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"));
        service.guard("/", &format!("Basic {login}"), "Basic");
        Registry::new(|file| {
            fs::write(file, pem::encode(&pem::Pem::new("CERTIFICATE", &certificate.der()[..])))
                .unwrap();
            let token = json!({ "realm": realm, "service": "test", "issuer": "test", "rootcertbundle": file });
            Some(json!({ "token": token }))
        })
    }

    /// `auth` gives that part of the configuration, and may write the file that it is given.
    fn new(auth: impl FnOnce(&Path) -> Option<Value>) -> Registry {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut config = json!({
            "version": "0.1",
            "log": { "level": "error", "accesslog": { "disabled": true } },
            "storage": { "filesystem": { "rootdirectory": path("data") } },
            "http": { "addr": host },
        });
        let auth = auth(&path("auth"));
        let has_password = auth.is_some();
        auth.into_iter().for_each(|auth| config["auth"] = auth);
        fs::write(path("config.yml"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(path("config.yml")).stdout(Stdio::null());
        command.stderr(fs::File::create(path("log")).unwrap());
        let process = command.spawn().expect("docker-registry starts (.ci/run installs it)");
        let (log, start) = (path("log"), Instant::now());
        let mut registry = Registry { host, has_password, process, _folder: folder };
        while TcpStream::connect(&registry.host).is_err() {
            let is_alive = registry.process.try_wait().unwrap().is_none();
            assert!(is_alive && start.elapsed().as_secs() < 60, "{:?}", fs::read_to_string(&log));
            std::thread::sleep(Duration::from_millis(20));
        }
        registry
    }

    /// Copies every platform of a layout's only image to `NAME:TAG`, and returns its reference.
    pub fn push(&self, layout: &Path, name: &str) -> String {
        self.push_with(layout, name, &[])
    }

    /// Like `push`, with more of `skopeo copy`'s options.
    pub fn push_with(&self, layout: &Path, name: &str, options: &[&str]) -> String {
        let reference = format!("{}/{name}", self.host);
        let mut copy = skopeo();
        copy.args(["copy", "--quiet", "--all", "--dest-tls-verify=false"]).args(options);
        if self.has_password {
            copy.arg(format!("--dest-creds={USER}:{PASSWORD}"));
        }
        run(copy.arg(format!("oci:{}", layout.display())).arg(format!("docker://{reference}")))
            .success();
        reference
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
