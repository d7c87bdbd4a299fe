//! Sends a leg's requests. Whatever is not the host's own answer blocks the leg.

use std::net::SocketAddr;
use std::path::Path;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use url::{Host, Url};

use super::single_write::SingleWrite;
use super::{Reply, Request};
use crate::runner::{Exchange, Probe, Step, Stop};

const MAX_REPLY_BYTES: u64 = 8 << 20;
/// Attempts at a read whose connection broke, or at a throttled request without `Retry-After`.
const ATTEMPTS: u32 = 3;
const BACK_OFF: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct Client {
    agent: ureq::Agent,
    base: String,
}

impl Client {
    /// For someone's host. `ca_file` replaces the public roots.
    pub fn remote(url: &str, ca_file: Option<&Path>) -> Result<Self> {
        // The URL is not echoed before it is known to hold no credential.
        let parsed = Url::parse(url.trim())
            .context("the URL does not parse; it looks like https://host/path")?;
        ensure!(
            matches!(parsed.scheme(), "http" | "https"),
            "the URL must start with http:// or https://"
        );
        ensure!(
            parsed.username().is_empty() && parsed.password().is_none(),
            "the URL must not hold a user name or password"
        );
        ensure!(
            parsed.query().is_none() && parsed.fragment().is_none(),
            "the URL must not have a query or a fragment, since paths are appended to it"
        );
        // A reused connection can close under a write, which then cannot be safely repeated.
        let mut config = config()
            .max_idle_connections(0)
            .max_idle_connections_per_host(0);
        if parsed.scheme() == "https" {
            config = config.tls_config(tls(ca_file)?);
        }
        if is_loopback(&parsed) {
            config = config.proxy(None);
        }
        let base = parsed.as_str().trim_end_matches('/').to_owned();
        let connector = DefaultConnector::new().chain(SingleWrite);
        Ok(Self {
            agent: ureq::Agent::with_parts(config.build(), connector, DefaultResolver::default()),
            base,
        })
    }

    /// For a reference in this process.
    pub fn local(url: &str) -> Self {
        let config = config()
            .proxy(None)
            .max_idle_connections(32)
            .max_idle_connections_per_host(32);
        Self {
            agent: config.build().into(),
            base: url.to_owned(),
        }
    }

    /// For the reference deployer: HTTPS only, all of it through `proxy`, trusting only `ca_file`.
    /// A request's path is a whole URL.
    pub fn tunnelled(proxy: SocketAddr, ca_file: &Path) -> Result<Self> {
        let config = config()
            .proxy(Some(ureq::Proxy::new(&format!("http://{proxy}"))?))
            .https_only(true)
            .tls_config(tls(Some(ca_file))?);
        Ok(Self {
            agent: config.build().into(),
            base: String::new(),
        })
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// Records each attempt. Waits out throttling; never repeats a write that may have landed.
    pub fn send(&self, probe: &Probe, request: &Request) -> Step<Reply> {
        if let Some(credential) = request.credential() {
            probe.conceal(credential);
        }
        let started = Instant::now();
        let blocked =
            |why: &str| Stop::Blocked(format!("{} {}: {why}", request.method, request.path));
        let mut attempt = 0;
        loop {
            attempt += 1;
            probe.proceed()?;
            let result = self
                .attempt(request, probe.timeout())
                .map_err(|error| (lost_connection(&error), describe(&error, probe.timeout())));
            let response = match &result {
                Ok(reply) => reply.to_string(),
                Err((_, why)) => format!("no reply: {why}"),
            };
            probe.record(Exchange {
                request: request.to_string(),
                response,
            });
            let reply = match result {
                Ok(reply) => reply,
                Err((true, _)) if request.method.is_safe() && attempt < ATTEMPTS => continue,
                Err((_, why)) => return Err(blocked(&why)),
            };
            let wait = match (reply.status, retry_after(&reply)) {
                (429 | 503, Some(wait)) => wait.max(BACK_OFF * (attempt - 1)),
                (429, None) if attempt < ATTEMPTS => BACK_OFF * attempt,
                (429, None) => return Err(blocked("the host keeps throttling (429)")),
                (408 | 502..=504, _) => {
                    return Err(blocked(&format!(
                        "the host is unavailable ({})",
                        reply.status
                    )));
                }
                (301..=303 | 307 | 308, _) => {
                    let to = reply.header("location").unwrap_or("nowhere");
                    return Err(blocked(&format!(
                        "redirected to {to}, and redirects are not followed"
                    )));
                }
                _ => return Ok(reply),
            };
            if started.elapsed().saturating_add(wait) > probe.timeout() {
                let why = format!(
                    "the host ({}) asks to retry after {wait:?}, which is past --timeout",
                    reply.status
                );
                return Err(blocked(&why));
            }
            probe.pause(wait)?;
        }
    }

    /// One try, with no record.
    pub fn attempt(&self, request: &Request, timeout: Duration) -> Result<Reply, ureq::Error> {
        let mut head = http::Request::builder()
            .method(&request.method)
            .uri(format!("{}{}", self.base, request.path));
        for (name, value) in &request.headers {
            head = head.header(name, value);
        }
        let response = match &request.body {
            Some(body) => self.run(head.body(body.as_str())?, timeout),
            None => self.run(head.body(())?, timeout),
        };
        let (head, mut body) = response?.into_parts();
        // An event stream need never end, and legs ask only whether it opens.
        let body = match body.mime_type() {
            Some("text/event-stream") => Vec::new(),
            _ => body.with_config().limit(MAX_REPLY_BYTES).read_to_vec()?,
        };
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body,
        })
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        timeout: Duration,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        self.agent.run(
            self.agent
                .configure_request(request)
                .timeout_global(Some(timeout))
                .build(),
        )
    }
}

fn config() -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .input_buffer_size(64 << 10)
        .output_buffer_size(32 << 10)
        .user_agent(concat!("shakedown/", env!("CARGO_PKG_VERSION")))
}

/// TLS on ring, trusting the certificates in `ca_file` or else the public roots.
fn tls(ca_file: Option<&Path>) -> Result<TlsConfig> {
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(super::crypto());
    let Some(path) = ca_file else {
        return Ok(config.build());
    };
    let unreadable = || format!("cannot read the CA file {}", path.display());
    let mut roots = Vec::new();
    for item in ureq::tls::parse_pem(&std::fs::read(path).with_context(unreadable)?) {
        if let PemItem::Certificate(certificate) = item.with_context(unreadable)? {
            roots.push(certificate);
        }
    }
    ensure!(
        !roots.is_empty(),
        "{} holds no PEM certificate",
        path.display()
    );
    Ok(config.root_certs(RootCerts::new_with_certs(&roots)).build())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// `Retry-After` holds seconds or an HTTP date.
fn retry_after(reply: &Reply) -> Option<Duration> {
    let value = reply.header("retry-after")?.trim();
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new()
        .parse_timestamp(value)
        .ok()?;
    Some(
        date.duration_since(jiff::Timestamp::now())
            .try_into()
            .unwrap_or_default(),
    )
}

fn lost_connection(error: &ureq::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error, ureq::Error::Io(error)
        if matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
}

fn describe(error: &ureq::Error, timeout: Duration) -> String {
    match error {
        ureq::Error::Timeout(_) => format!("timed out after {timeout:?}"),
        ureq::Error::BodyExceedsLimit(_) => {
            format!("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20)
        }
        ureq::Error::Protocol(error) => format!("the reply is not HTTP ({error})"),
        ureq::Error::Http(error) => format!("the request cannot be written as HTTP ({error})"),
        _ if lost_connection(error) => {
            "the connection closed before the reply was complete".to_owned()
        }
        _ if error.to_string().contains("certificate") => {
            format!("{error}; name a private CA with --ca-cert")
        }
        ureq::Error::Io(error) => error.to_string(),
        _ => error.to_string(),
    }
}
