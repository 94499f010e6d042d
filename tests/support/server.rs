//! A loopback web server that can misbehave.

use std::{
    collections::{HashMap, VecDeque},
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sha2::Digest;

#[derive(Clone, Debug)]
pub struct Seen {
    /// Decoded.
    pub path: String,
    pub headers: HashMap<String, String>,
    /// The fields of the query, or of a form that was posted.
    pub fields: HashMap<String, String>,
}

/// What to do once, in place of serving a file.
#[derive(Clone)]
pub enum Fault {
    /// A status, and header lines.
    Answer(u16, String),
    /// Closes the connection after this many bytes of the body.
    DropAfter(usize),
    /// Falls silent after this many, until the client leaves.
    StallAfter(usize),
    IgnoreRange,
    /// Ignores a range, and closes the connection after this many.
    RestartAndDrop(usize),
    /// Sends ten bytes a second.
    Drip,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Arc<Vec<u8>>>,
    faults: HashMap<String, VecDeque<Fault>>,
    seen: Vec<Seen>,
    /// For the start of a path, the authorization that it needs and the challenge that says so.
    guards: HashMap<String, (String, String)>,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

pub fn tarball_path(name: &str, version: &str) -> String {
    format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap())
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Server { url, state: Arc::default() };
        let shared = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = shared.clone();
                thread::spawn(move || server.answer(stream));
            }
        });
        server
    }

    /// Returns the file's address.
    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) -> String {
        self.state.lock().unwrap().files.insert(path.into(), Arc::new(bytes.into()));
        format!("{}{path}", self.url)
    }

    pub fn get(&self, path: &str) -> Option<Arc<Vec<u8>>> {
        self.state.lock().unwrap().files.get(path).cloned()
    }

    pub fn remove(&self, path: &str) {
        self.state.lock().unwrap().files.remove(path).unwrap();
    }

    pub fn fail(&self, path: &str, faults: &[Fault]) {
        self.state.lock().unwrap().faults.insert(path.into(), faults.iter().cloned().collect());
    }

    /// Refuses the paths that start with `prefix` to a request without this `authorization`.
    pub fn guard(&self, prefix: &str, authorization: &str, challenge: &str) {
        let guard = (authorization.into(), challenge.into());
        self.state.lock().unwrap().guards.insert(prefix.into(), guard);
    }

    /// The requests since the last call.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.state.lock().unwrap().seen)
    }

    pub fn edit_packument(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let old = self.get(&format!("/{name}")).map(|it| serde_json::from_slice(&it).unwrap());
        let mut packument = old.unwrap_or(json!({ "name": name }));
        edit(&mut packument);
        self.put(&format!("/{name}"), packument.to_string());
    }

    /// Publishes an npm package, and tags it `latest`.
    pub fn publish(&self, name: &str, version: &str, tarball: Vec<u8>) {
        let digest = BASE64_STANDARD.encode(sha2::Sha512::digest(&tarball));
        let address = self.put(&tarball_path(name, version), tarball);
        self.edit_packument(name, |packument| {
            packument["dist-tags"]["latest"] = json!(version);
            packument["versions"][version] =
                json!({ "dist": { "tarball": address, "integrity": format!("sha512-{digest}") } });
        });
    }

    pub fn unpublish(&self, name: &str, version: &str) {
        self.remove(&tarball_path(name, version));
        self.edit_packument(name, |packument| {
            packument["versions"].as_object_mut().unwrap().remove(version);
        });
    }

    fn answer(&self, mut stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let first = lines.next()?;
        let target = first.split([' ', '?']).nth(1)?;
        let path = percent_encoding::percent_decode_str(target).decode_utf8_lossy().into_owned();
        let headers: HashMap<_, _> = (lines.by_ref())
            .map_while(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())))
            .collect();
        let from = headers.get("range").and_then(|it| it[6..].split('-').next()?.parse().ok());
        let mut form =
            vec![0; headers.get("content-length").map_or(Some(0), |it| it.parse().ok())?];
        reader.read_exact(&mut form).ok()?;
        let query = first.split(' ').nth(1)?.split_once('?').map(|(_, query)| query.as_bytes());
        let fields = url::form_urlencoded::parse(query.unwrap_or(&form)).into_owned().collect();
        let fault = {
            let mut state = self.state.lock().unwrap();
            let refusal = state.guards.iter().find_map(|(prefix, (needed, challenge))| {
                let lines = format!("content-length: 0\r\nwww-authenticate: {challenge}");
                (path.starts_with(prefix) && headers.get("authorization") != Some(needed))
                    .then_some(Fault::Answer(401, lines))
            });
            state.seen.push(Seen { path: path.clone(), headers, fields });
            refusal.or_else(|| state.faults.get_mut(&path).and_then(VecDeque::pop_front))
        };
        let mut head = |status: u16, lines: &str| {
            let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{lines}\r\n\r\n");
            stream.write_all(head.as_bytes()).ok()
        };
        let bytes = match (&fault, self.get(&path)) {
            (Some(Fault::Answer(status, lines)), _) => return head(*status, lines),
            (_, None) => return head(404, "content-length: 0"),
            (_, Some(bytes)) => bytes,
        };
        let (from, all) = (
            from.filter(|_| !matches!(fault, Some(Fault::IgnoreRange | Fault::RestartAndDrop(_)))),
            bytes.len(),
        );
        match from {
            None if path.ends_with('/') => {
                head(200, &format!("content-length: {all}\r\ncontent-type: text/html"))
            }
            None => head(200, &format!("content-length: {all}")),
            Some(from) if from >= all => return head(416, "content-length: 0"),
            Some(from) => {
                let range = format!("content-range: bytes {from}-{}/{all}", all - 1);
                head(206, &format!("content-length: {}\r\n{range}", all - from))
            }
        };
        let body = &bytes[from.unwrap_or(0)..];
        match fault {
            Some(Fault::Drip) => body.iter().try_for_each(|byte| {
                thread::sleep(std::time::Duration::from_millis(100));
                stream.write_all(&[*byte]).ok()
            }),
            Some(Fault::DropAfter(sent) | Fault::RestartAndDrop(sent)) => {
                stream.write_all(&body[..sent]).ok()
            }
            Some(Fault::StallAfter(sent)) => {
                stream.write_all(&body[..sent]).ok()?;
                reader.lines().next().map(drop)
            }
            _ => stream.write_all(body).ok(),
        }
    }
}
