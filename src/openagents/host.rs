//! Putting a reference together, with any variant and fault, and serving it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::StatusCode;
use serde_json::json;

use super::faults;
use super::reference::api::{self, Call, Reply};
use super::reference::plane::Plane;
use super::reference::seed::{self, Tokens};
use super::reference::worker::Crew;
use crate::net::server::{MAX_BODY_BYTES, Response, Server};
use crate::runner::Build;

/// Stands between the wire and the control plane.
pub type Layer = fn(&Inner<'_>, Call) -> Reply;

/// What lies behind a [`Layer`].
pub struct Inner<'a> {
    pub plane: &'a Plane,
    pub tokens: &'a Tokens,
    layers: &'a [Layer],
}

impl Inner<'_> {
    pub fn answer(&self, call: Call) -> Reply {
        match self.layers.split_last() {
            Some((outermost, layers)) => outermost(&Inner { layers, ..*self }, call),
            None => api::answer(self.plane, &call),
        }
    }
}

/// A seeded reference that has not started yet.
pub struct Parts {
    pub plane: Plane,
    pub tokens: Tokens,
    pub layers: Vec<Layer>,
    /// How long workers take to notice work. `None` for a host without any.
    pub worker_pause: Option<Duration>,
}

impl Parts {
    pub fn new(plane: Plane, build: Build) -> Result<Self> {
        let tokens = seed::plant(&plane)?;
        let mut parts = Self {
            plane,
            tokens,
            layers: Vec::new(),
            worker_pause: Some(Duration::ZERO),
        };
        faults::apply(build, &mut parts)?;
        Ok(parts)
    }

    pub fn serve(self, address: SocketAddr) -> Result<Host> {
        let Self {
            plane,
            tokens,
            layers,
            worker_pause,
        } = self;
        let plane = Arc::new(plane);
        let target_file = seed::target_file(&tokens, worker_pause.is_some());
        let served = Arc::clone(&plane);
        let server = Server::start(address, too_large, move |request| {
            let inner = Inner {
                plane: &served,
                tokens: &tokens,
                layers: &layers,
            };
            api::to_http(inner.answer(Call::from_http(&request)))
        })?;
        let _crew = worker_pause.map(|pause| Crew::start(&plane, pause));
        Ok(Host {
            server,
            _crew,
            plane,
            target_file,
        })
    }
}

/// A reference that runs until it is dropped.
pub struct Host {
    server: Server,
    _crew: Option<Crew>,
    pub plane: Arc<Plane>,
    /// Holds its tokens.
    pub target_file: String,
}

impl Host {
    pub fn url(&self) -> &str {
        self.server.url()
    }
}

fn too_large() -> Response {
    let message = format!("the body is larger than {MAX_BODY_BYTES} bytes");
    let error = json!({ "error": { "code": "payload_too_large", "message": message } });
    api::to_http((StatusCode::PAYLOAD_TOO_LARGE, error))
}
