//! Downloads: timeouts, redirects, retries and resuming. Offline, it refuses every address.

mod location;
mod pace;
pub mod proxy;
mod resolver;
mod sink;

use std::{
    collections::HashMap,
    io::{self, Read},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use ureq::{
    Agent, Body, RequestBuilder,
    http::Response,
    tls::{RootCerts, TlsConfig},
    unversioned::{resolver::DefaultResolver, transport::DefaultConnector},
};
use url::{Origin, Url};

pub use self::location::{Location, is_loopback};
use self::{
    location::{basic_authorization, follow, without_password},
    pace::Pace,
    resolver::CachingResolver,
    sink::{HashedFile, Sink},
};
use super::{
    digest::Content,
    error::{Error, Result},
    events::Events,
    text::without_secrets,
    units::human_size,
};

const MAX_DOWNLOAD: u64 = 4 << 30;
const MAX_DOCUMENT: u64 = 64 << 20;
const MAX_REDIRECTS: usize = 10;
/// The most retries in a row that download nothing new.
const RETRIES: u32 = 3;
/// The most attempts in all, even if each makes progress.
const MAX_ATTEMPTS: u32 = 16;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
/// A server that asks for a longer wait counts as unavailable.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Gives the Authorization header, if any, for an address. It is called again at each redirect, so
/// a token never follows one to another host.
pub type Credentials<'a> = &'a (dyn Fn(&Url) -> Option<String> + Sync);
pub const ANONYMOUS: Credentials = &|_| None;
pub const ANY_TYPE: &str = "*/*";

/// Gets a request's credentials from a server that first says which it wants.
pub trait Login: Sync {
    /// Answers the WWW-Authenticate `challenge` that came back for the authorization `sent`.
    /// Returns whether the request is worth sending again.
    fn answer(&self, http: &Http, url: &Url, challenge: &str, sent: Option<&str>) -> Result<bool>;

    /// The fix for a refusal.
    fn advice(&self) -> String;
}

pub struct HttpRequest<'a> {
    pub location: &'a Location,
    pub credentials: Credentials<'a>,
    /// With a login, no proxy is used for this machine, since the password would pass it as text.
    pub login: Option<&'a dyn Login>,
    pub accept: &'a str,
    /// An encoded form, which makes this a POST.
    pub form: Option<&'a str>,
}

impl<'a> HttpRequest<'a> {
    pub fn new(location: &'a Location) -> Self {
        HttpRequest { location, credentials: ANONYMOUS, login: None, accept: ANY_TYPE, form: None }
    }
}

pub struct Http {
    /// The HTTP client; None when offline.
    agent: Option<Agent>,
    idle: Duration,
    events: Arc<dyn Events>,
    /// Hosts that could not be reached, so that a run waits for each only once.
    unreachable: Mutex<HashMap<Origin, String>>,
}

enum Failure {
    /// Worth another try, after the wait that the server asked for if it did.
    Transient(String, Option<Duration>),
    Final(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Failure::Final(error.into())
    }
}

struct Transfer<'a> {
    request: &'a HttpRequest<'a>,
    limit: u64,
    /// Whether the download may be resumed, which is safe only if a digest will verify the result.
    resumable: bool,
    label: Option<&'a str>,
}

/// An answer's body, and which part of the file it is.
struct Stream {
    bytes: Box<dyn Read>,
    offset: u64,
    length: Option<u64>,
    location: Location,
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn prepared<B>(
    call: RequestBuilder<B>,
    headers: &[(&str, Option<&str>)],
    proxy: Option<ureq::Proxy>,
) -> RequestBuilder<B> {
    let given = headers.iter().filter_map(|(name, value)| Some((*name, (*value)?)));
    given.fold(call, |call, (name, value)| call.header(name, value)).config().proxy(proxy).build()
}

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let value = header(response, "retry-after")?.trim();
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let when = httpdate::parse_http_date(value).ok()?;
        Some(when.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

#[allow(deprecated, reason = "the other provider needs CMake and NASM to build")]
pub fn crypto_provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

impl Http {
    /// `idle` is how long a server may stay silent.
    pub fn new(offline: bool, idle: Duration, events: Arc<dyn Events>) -> Http {
        let agent = || {
            let tls = TlsConfig::builder()
                .unversioned_rustls_crypto_provider(crypto_provider())
                .root_certs(RootCerts::PlatformVerifier);
            let config = Agent::config_builder()
                .tls_config(tls.build())
                .user_agent(concat!("jnipack/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_resolve(Some(CONNECT_TIMEOUT.min(idle)))
                .timeout_connect(Some(CONNECT_TIMEOUT.min(idle)))
                .timeout_recv_response(Some(idle))
                .timeout_per_read(Some(idle))
                .timeout_per_write(Some(idle))
                .build();
            let resolver = CachingResolver::<DefaultResolver>::default();
            Agent::with_parts(config, DefaultConnector::default(), resolver)
        };
        Http { agent: (!offline).then(agent), idle, events, unreachable: Mutex::default() }
    }

    pub fn is_offline(&self) -> bool {
        self.agent.is_none()
    }

    /// Downloads an index or a page of metadata. Returns its bytes and its address after redirects.
    pub fn document(&self, request: &HttpRequest) -> Result<(Vec<u8>, Location)> {
        let mut bytes = Vec::new();
        let transfer = Transfer { request, limit: MAX_DOCUMENT, resumable: false, label: None };
        self.transfer(&transfer, &mut bytes).map(|location| (bytes, location))
    }

    /// Whether there is such a file. Some mirrors answer only GET, so this asks and hangs up.
    pub fn exists(&self, location: &Location) -> Result<bool> {
        let opened = match location {
            Location::Disk(path) => return Ok(path.is_file()),
            Location::Web(url) => self.open(&HttpRequest::new(location), url, 0),
        };
        match opened {
            Ok(_) => Ok(true),
            Err(Failure::Final(error)) if error.is_gone() => Ok(false),
            Err(Failure::Final(error)) => Err(error.about(location)),
            Err(Failure::Transient(cause, _)) => Err(Error::unavailable(cause).about(location)),
        }
    }

    /// Downloads into `file`, and says what it then holds. If `resumable`, continues after the bytes that it already holds.
    pub fn download(
        &self,
        request: &HttpRequest,
        label: &str,
        resumable: bool,
        file: &mut fs_err::File,
    ) -> Result<Content> {
        let transfer = Transfer { request, limit: MAX_DOWNLOAD, resumable, label: Some(label) };
        let mut sink = HashedFile::after_its_bytes(file)?;
        self.transfer(&transfer, &mut sink)?;
        Ok(sink.content())
    }

    fn transfer(&self, transfer: &Transfer, sink: &mut dyn Sink) -> Result<Location> {
        let mut failures = 0;
        let mut attempts = 0;
        let mut furthest = sink.length();
        let error = loop {
            attempts += 1;
            let (cause, asked) = match self.attempt(transfer, sink) {
                Ok(location) => return Ok(location),
                Err(Failure::Final(error)) => break error,
                Err(Failure::Transient(cause, asked)) => (cause, asked),
            };
            let reached = sink.length();
            failures = if transfer.resumable && reached > furthest { 1 } else { failures + 1 };
            furthest = furthest.max(reached);
            let wait = asked.unwrap_or(FIRST_BACKOFF * (1 << (failures - 1)));
            if failures > RETRIES || attempts == MAX_ATTEMPTS || wait > MAX_RETRY_AFTER {
                break Error::unavailable(cause);
            }
            self.events.status(&format!("retrying {}: {cause}", transfer.request.location));
            std::thread::sleep(wait);
        };
        Err(error.about(transfer.request.location))
    }

    fn attempt(&self, transfer: &Transfer, sink: &mut dyn Sink) -> Result<Location, Failure> {
        let have = if transfer.resumable { sink.length() } else { 0 };
        let Stream { mut bytes, offset, length, location } = match transfer.request.location {
            Location::Web(url) => self.open(transfer.request, url, have)?,
            Location::Disk(path) if path.is_file() => {
                let file = fs_err::File::open(path)?;
                let length = Some(file.metadata()?.len());
                let location = Location::Disk(path.clone());
                Stream { bytes: Box::new(file), offset: 0, length, location }
            }
            Location::Disk(_) => return Err(Error::gone("no such file").into()),
        };
        if offset == 0 {
            sink.clear()?;
        }
        let too_large = || {
            Error::check(format!("it is over the download limit of {}", human_size(transfer.limit)))
                .hint("check that the source names the right file")
        };
        let total = length.map(|length| length.saturating_add(offset));
        if total.is_some_and(|total| total > transfer.limit) {
            return Err(too_large().into());
        }
        let progress = transfer.label.map(|label| self.events.progress(label, total));
        progress.iter().for_each(|bar| bar.advance(offset));
        let mut buffer = vec![0; 256 << 10];
        let mut written = offset;
        let mut pace = Pace::new(self.idle);
        loop {
            let read = match bytes.read(&mut buffer) {
                Ok(0) => return Ok(location),
                Ok(read) => read,
                Err(error) => {
                    return Err(Failure::Transient(
                        format!("the download broke off ({error})"),
                        None,
                    ));
                }
            };
            written += read as u64;
            if written > transfer.limit {
                sink.clear()?;
                return Err(too_large().into());
            }
            sink.write_all(&buffer[..read])?;
            if Some(written) != total {
                pace.advance(read as u64)?;
            }
            progress.iter().for_each(|bar| bar.advance(read as u64));
        }
    }

    fn open(&self, request: &HttpRequest, url: &Url, mut from: u64) -> Result<Stream, Failure> {
        let mut url = url.clone();
        let mut unasked = request.login;
        for _ in 0..MAX_REDIRECTS {
            let authorization = basic_authorization(&url).or_else(|| (request.credentials)(&url));
            let response = self.send(request, &url, authorization.as_deref(), from)?;
            let status = response.status();
            if let Some(login) = unasked.take_if(|_| status == 401) {
                let challenges = response.headers().get_all("www-authenticate");
                let challenges = Vec::from_iter(challenges.iter().flat_map(|it| it.to_str()));
                if login.answer(self, &url, &challenges.join(", "), authorization.as_deref())? {
                    continue;
                }
            }
            let range = header(&response, "content-range").unwrap_or_default();
            let offset = match status.as_u16() {
                200 => 0,
                206 if range.starts_with(&format!("bytes {from}-")) => from,
                206 | 416 if from > 0 => {
                    from = 0;
                    continue;
                }
                // A form may hold a secret, so it follows no redirect.
                301 | 302 | 303 | 307 | 308 if request.form.is_none() => {
                    let target = header(&response, "location").and_then(|to| follow(&url, to));
                    let is_safe = |to: &Url| to.scheme() == "https" || to.scheme() == url.scheme();
                    let unsafe_target = || {
                        Error::unavailable("it redirects to nowhere, or to a less secure address")
                    };
                    url = target.filter(is_safe).ok_or_else(unsafe_target)?;
                    continue;
                }
                408 | 429 | 500 | 502..=504 => {
                    return Err(Failure::Transient(
                        format!("HTTP {status}"),
                        retry_after(&response),
                    ));
                }
                404 | 410 => return Err(Error::gone(format!("HTTP {status}")).into()),
                401 | 403 => {
                    let hint = "check your token or password for this host, and your proxy's rules";
                    let hint = request.login.map_or(hint.to_owned(), Login::advice);
                    return Err(Error::unavailable(format!("HTTP {status}")).hint(hint).into());
                }
                _ => return Err(Error::unavailable(format!("HTTP {status}")).into()),
            };
            let length = response.body().content_length();
            let bytes = Box::new(response.into_body().into_reader());
            return Ok(Stream { bytes, offset, length, location: Location::Web(url) });
        }
        Err(Error::unavailable("too many redirects").into())
    }

    fn send(
        &self,
        request: &HttpRequest,
        url: &Url,
        authorization: Option<&str>,
        from: u64,
    ) -> Result<Response<Body>, Failure> {
        let Some(agent) = &self.agent else {
            let hint = "run the command once without --offline";
            return Err(Error::unavailable("not in the cache, and --offline is set")
                .hint(hint)
                .into());
        };
        let unreachable = || self.unreachable.lock().expect("no thread panics with the lock");
        if let Some(cause) = unreachable().get(&url.origin()) {
            return Err(Error::unavailable(cause).into());
        }
        let range = (from > 0).then(|| format!("bytes={from}-"));
        let headers = [
            ("accept", Some(request.accept)),
            ("range", range.as_deref()),
            ("authorization", authorization),
            ("content-type", request.form.and(Some("application/x-www-form-urlencoded"))),
        ];
        let is_direct = request.login.is_some() && is_loopback(url);
        let proxy = if is_direct { None } else { proxy::for_url(url)? };
        let through = match &proxy {
            Some(proxy) => format!(" through the proxy {}:{}", proxy.host(), proxy.port()),
            None => String::new(),
        };
        let address = without_password(url);
        let sent = match request.form {
            Some(form) => prepared(agent.post(address.as_str()), &headers, proxy).send(form),
            None => prepared(agent.get(address.as_str()), &headers, proxy).call(),
        };
        sent.map_err(|error| {
            use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
            let cause = without_secrets(&format!("cannot be reached{through} ({error})"));
            let dropped = [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof];
            if dropped.contains(&error.into_io().kind()) {
                return Failure::Transient(cause, None);
            }
            unreachable().insert(url.origin(), cause.clone());
            Error::unavailable(cause).into()
        })
    }
}
