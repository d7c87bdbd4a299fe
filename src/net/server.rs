//! Serves a blocking function over HTTP, with bounded memory.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{self, Poll};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::serve::ListenerExt;
use http::StatusCode;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, mpsc};

pub type Request = http::Request<Vec<u8>>;
pub type Response = http::Response<Vec<u8>>;

pub const MAX_BODY_BYTES: usize = 1 << 20;
/// Further requests wait, so that bodies in memory stay bounded.
const MAX_IN_FLIGHT: usize = 256;
const BODY_DEADLINE: Duration = Duration::from_secs(30);

/// Stops when it is dropped.
pub struct Server {
    url: String,
    runtime: Option<Runtime>,
}

impl Server {
    /// Any free port on loopback.
    pub const LOOPBACK: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

    /// `too_large` words the refusal of a body over [`MAX_BODY_BYTES`] in the contract's own form.
    pub fn start(
        address: SocketAddr,
        too_large: fn() -> Response,
        handler: impl Fn(Request) -> Response + Send + Sync + 'static,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let listener = {
            let _inside = runtime.enter();
            let socket = std::net::TcpListener::bind(address)
                .with_context(|| format!("cannot listen on {address}"))?;
            socket.set_nonblocking(true)?;
            tokio::net::TcpListener::from_std(socket)?
        };
        let url = format!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));

        let handler = Arc::new(handler);
        let slots = Arc::new(Semaphore::new(MAX_IN_FLIGHT));
        let app = axum::Router::new().fallback(move |request: axum::extract::Request| async move {
            let _slot = slots.acquire().await;
            let (head, body) = request.into_parts();
            let read = axum::body::to_bytes(body, MAX_BODY_BYTES);
            let response = match tokio::time::timeout(BODY_DEADLINE, read).await {
                Ok(Ok(body)) => {
                    let request = Request::from_parts(head, body.into());
                    let handled = tokio::task::spawn_blocking(move || handler(request)).await;
                    handled.unwrap_or_else(|_| bare(StatusCode::INTERNAL_SERVER_ERROR))
                }
                Ok(Err(_)) => too_large(),
                Err(_) => bare(StatusCode::REQUEST_TIMEOUT),
            };
            match response.extensions().get().cloned() {
                Some(streamed) => response.map(|_| Streamed::into_body(streamed)),
                None => response.map(Body::from),
            }
        });
        runtime.spawn(async move { axum::serve(listener, app).await });
        Ok(Self {
            url,
            runtime: Some(runtime),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// As an extension of a response, replaces its body with chunks that are sent as they come.
///
/// The source may block, but a departed reader is only noticed at its next chunk.
#[derive(Clone)]
pub struct Streamed(Arc<Mutex<dyn Iterator<Item = Vec<u8>> + Send>>);

impl Streamed {
    pub fn new(chunks: impl Iterator<Item = Vec<u8>> + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(chunks)))
    }

    /// Takes a thread for one chunk at a time, so that open streams cannot starve other requests.
    fn into_body(self) -> Body {
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            loop {
                let source = Arc::clone(&self.0);
                let next = tokio::task::spawn_blocking(move || source.lock().ok()?.next());
                let Ok(Some(chunk)) = next.await else { return };
                if sender.send(chunk).await.is_err() {
                    return;
                }
            }
        });
        Body::from_stream(Chunks(receiver))
    }
}

struct Chunks(mpsc::Receiver<Vec<u8>>);

impl futures_core::Stream for Chunks {
    type Item = Result<Vec<u8>, std::convert::Infallible>;

    fn poll_next(
        mut self: Pin<&mut Self>,
        context: &mut task::Context,
    ) -> Poll<Option<Self::Item>> {
        self.0.poll_recv(context).map(|chunk| chunk.map(Ok))
    }
}

fn bare(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
