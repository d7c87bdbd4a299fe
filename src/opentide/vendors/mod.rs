//! Stateful mocks of Defender, SentinelOne and CrowdStrike, behind a proxy that never forwards.

mod call;
mod control;
mod crowdstrike;
mod defender;
mod elastic;
mod proxy;
mod sentinel_one;
mod store;
mod tls;
mod trouble;
mod wire;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use tokio::sync::oneshot;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub use call::{Action, Call, Platform, RemoteRule};
pub use trouble::{Answer, Trouble};
pub use wire::credential;

use store::Store;
use wire::Operation;

/// A console address for SentinelOne tenants.
pub const SENTINEL_ONE_URL: &str = "https://s1.mock.test";
/// An address for Elastic tenants, which stand for the platforms that need no shard.
pub const ELASTIC_URL: &str = "https://elastic.mock.test";

type Hold = Box<dyn FnMut(&Call) + Send>;

/// One running set of mocks with tenants of its own. Dropping it closes every socket.
pub struct Vendors {
    address: SocketAddr,
    ca_pem: &'static str,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Shared {
    store: Mutex<Store>,
    hold: Mutex<Option<Hold>>,
}

impl Vendors {
    /// Starts the mocks with their proxy on a loopback port; 0 picks a free one.
    pub fn start(port: u16) -> Result<Self> {
        let authority = tls::authority()?;
        let front = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
        let address = front.local_addr()?;
        let back = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let shared = Arc::new(Shared::default());
        let mocks = runtime.block_on(mount(back, &shared));
        front.set_nonblocking(true)?;
        let front = runtime.block_on(async { tokio::net::TcpListener::from_std(front) })?;

        let (stop, stopped) = oneshot::channel();
        let proxy = proxy::serve(front, *mocks.address(), authority, Arc::clone(&shared));
        let thread = std::thread::Builder::new().spawn(move || {
            runtime.spawn(proxy);
            let _ = runtime.block_on(stopped);
            drop(mocks);
        })?;
        Ok(Self {
            address,
            ca_pem: &authority.ca_pem,
            shared,
            running: Some((stop, thread)),
        })
    }

    /// The proxy's URL.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Writes the CA to `ca_file` and returns the variables that point a program at the mocks.
    pub fn environment(&self, ca_file: &Path) -> io::Result<Vec<(&'static str, String)>> {
        const PROXY: [&str; 5] = [
            "SHAKEDOWN_VENDOR_MOCKS",
            "HTTPS_PROXY",
            "https_proxy",
            "HTTP_PROXY",
            "http_proxy",
        ];
        const CA: [&str; 5] = [
            "SHAKEDOWN_VENDOR_CA",
            "REQUESTS_CA_BUNDLE",
            "CURL_CA_BUNDLE",
            "SSL_CERT_FILE",
            "NODE_EXTRA_CA_CERTS",
        ];
        std::fs::write(ca_file, self.ca_pem)?;
        let proxy = PROXY.map(|name| (name, self.url()));
        let ca = CA.map(|name| (name, ca_file.display().to_string()));
        Ok(proxy.into_iter().chain(ca).collect())
    }

    /// Puts a rule on a tenant, as an earlier deploy would have, and returns its id.
    pub fn seed(&self, platform: Platform, tenant: &str, name: &str, id: Option<&str>) -> String {
        let rule = Operation::new(Action::Create, id).setting(&name.into(), None);
        lock(&self.shared.store).insert(platform, tenant, &rule).id
    }

    /// The rules that the tenants hold now.
    pub fn rules(&self) -> Vec<RemoteRule> {
        lock(&self.shared.store).rules.clone()
    }

    /// The traffic since the last time it was taken.
    pub fn take_calls(&self) -> Vec<Call> {
        lock(&self.shared.store).calls.drain(..).collect()
    }

    /// Replaces the scripted trouble.
    pub fn script(&self, troubles: Vec<Trouble>) {
        lock(&self.shared.store).troubles = troubles;
    }

    /// Runs `hold` on each later call, after it took effect and before its reply leaves.
    pub fn hold(&self, hold: impl FnMut(&Call) + Send + 'static) {
        *lock(&self.shared.hold) = Some(Box::new(hold));
    }

    /// Stops holding replies.
    pub fn release(&self) {
        *lock(&self.shared.hold) = None;
    }
}

impl Drop for Vendors {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let handled = lock(&self.store).handle(request);
        if let Some(hold) = lock(&self.hold).as_mut() {
            handled.calls.iter().for_each(hold);
        }
        handled.reply.into_template().set_delay(handled.delay)
    }
}

async fn mount(listener: TcpListener, shared: &Arc<Shared>) -> MockServer {
    let builder = MockServer::builder().disable_request_recording();
    let server = builder.listener(listener).start().await;
    let [control, peek, hang_up, answer] = std::array::from_fn(|_| Arc::clone(shared));
    let mocks = [
        Mock::given(|request: &Request| wire::host(request) == control::HOST).respond_with(
            move |request: &Request| {
                control::respond(&mut lock(&control.store), request).into_template()
            },
        ),
        Mock::given(move |request: &Request| lock(&peek.store).will_drop(request))
            .respond_with_err(move |request: &Request| {
                hang_up.respond(request);
                io::Error::from(io::ErrorKind::ConnectionReset)
            }),
        Mock::given(wiremock::matchers::any())
            .respond_with(move |request: &Request| answer.respond(request)),
    ];
    for mock in mocks {
        server.register(mock).await;
    }
    server
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
