//! Downloads one file, and goes on where a busy server or a broken connection stopped it.

use std::io::Read;
use std::time::Duration;

use ureq::http::header::{AUTHORIZATION, HeaderName, LOCATION, RANGE, RETRY_AFTER};
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::Url;

const ATTEMPTS: u32 = 6;
/// The bytes between two reports of progress.
const STRETCH: u64 = 1 << 20;
const MOST_REDIRECTS: usize = 10;
/// The wait after the first failure, which then doubles, and the longest that a server may ask for.
const WAITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(120)];

enum Failure {
    Final(String),
    /// With the wait that the server asks for.
    Passing(String, Option<Duration>),
}

/// At most one more than `bytes` of the file at an address. Only that address's own origin gets the
/// `token`, and not one that it redirects to. `goes_on` is told the bytes so far, and may stop it.
pub fn download(
    address: &str,
    token: Option<&str>,
    bytes: u64,
    goes_on: &mut dyn FnMut(u64) -> bool,
) -> Result<Vec<u8>, String> {
    let address =
        Url::parse(address).map_err(|error| format!("the endpoint is no address ({error})"))?;
    let (agent, mut file, mut failures, mut furthest) = (agent(), Vec::new(), 0, 0);
    loop {
        let attempt = request(&agent, &address, token, file.len())
            .and_then(|it| read(it, bytes, &mut file, goes_on));
        // A large file on a slow line takes many attempts, each of which gets further.
        failures = if file.len() as u64 > furthest + STRETCH { 1 } else { failures + 1 };
        furthest = furthest.max(file.len() as u64);
        match attempt {
            Ok(()) => return Ok(file),
            Err(Failure::Passing(_, asked)) if failures < ATTEMPTS => {
                std::thread::sleep(asked.unwrap_or(WAITS[0] * (1 << (failures - 1))).min(WAITS[1]));
            }
            Err(Failure::Passing(cause, _) | Failure::Final(cause)) => return Err(cause),
        }
    }
}

/// Asks for the file from byte `start` on, and follows redirects.
fn request(
    agent: &Agent,
    first: &Url,
    token: Option<&str>,
    start: usize,
) -> Result<Response<Body>, Failure> {
    let mut address = first.clone();
    for _ in 0..MOST_REDIRECTS {
        let mut request = agent.get(address.as_str());
        if let Some(token) = token.filter(|_| address.origin() == first.origin()) {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        if start > 0 {
            request = request.header(RANGE, format!("bytes={start}-"));
        }
        let response = request.call().map_err(|error| failure(&error, start))?;
        let header = |name: HeaderName| response.headers().get(name)?.to_str().ok();
        let (status, cause) =
            (response.status(), format!("the server answers {}", response.status()));
        match header(LOCATION).and_then(|location| address.join(location).ok()) {
            Some(next) if status.is_redirection() => address = next,
            _ if status.is_success() => return Ok(response),
            _ if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() => {
                let asked = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                return Err(Failure::Passing(cause, asked.map(Duration::from_secs)));
            }
            _ => return Err(Failure::Final(cause)),
        }
    }
    Err(Failure::Final("the server redirects without end".into()))
}

/// A machine without a network is told so at once. A connection that worked is worth another try.
fn failure(error: &ureq::Error, received: usize) -> Failure {
    use std::io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};

    let broke = matches!(error, ureq::Error::Io(it) if matches!(it.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof));
    if broke || received > 0 {
        Failure::Passing(error.to_string(), None)
    } else {
        Failure::Final(error.to_string())
    }
}

fn read(
    response: Response<Body>,
    bytes: u64,
    file: &mut Vec<u8>,
    goes_on: &mut dyn FnMut(u64) -> bool,
) -> Result<(), Failure> {
    if response.status() != StatusCode::PARTIAL_CONTENT {
        file.clear();
    }
    let has_length = response.body().content_length().is_some();
    let mut body =
        response.into_body().into_reader().take((bytes + 1).saturating_sub(file.len() as u64));
    loop {
        match body.by_ref().take(STRETCH).read_to_end(file) {
            Ok(0) if has_length || file.len() as u64 >= bytes => return Ok(()),
            Ok(0) => return Err(Failure::Passing("the download broke off".into(), None)),
            Ok(_) if goes_on(file.len() as u64) => {}
            Ok(_) => return Err(Failure::Final("it was stopped".into())),
            Err(error) => {
                return Err(Failure::Passing(format!("the download broke off ({error})"), None));
            }
        }
    }
}

fn agent() -> Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    // ring lacks post-quantum key exchange, which a public file with a known hash does not need.
    #[cfg(all(unix, not(target_vendor = "apple")))]
    #[allow(deprecated)]
    let tls =
        tls.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    #[cfg(any(windows, target_vendor = "apple"))]
    let tls = tls.provider(ureq::tls::TlsProvider::NativeTls);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(Some(Duration::from_secs(10)))
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_recv_body(Some(Duration::from_secs(600)));
    config.build().new_agent()
}
