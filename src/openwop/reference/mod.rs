//! The reference host: an in-memory OpenWOP v2 host with `agents.deployment`.

pub mod agent;
pub mod auth;
pub mod config;
mod deployments;
mod discovery;
pub mod error;
mod idempotency;
pub mod ids;
pub mod lifecycle;
mod reads;
pub mod runs;
pub mod store;
pub mod wire;
pub mod workflows;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use http::StatusCode;
use percent_encoding::percent_decode_str;

use self::auth::{APPROVE, CREATE, Caller, DEPLOY, READ};
use self::config::Config;
use self::error::Refusal;
use self::lifecycle::Rules;
use self::runs::Ledger;
use self::store::Store;
use crate::net::server::{MAX_BODY_BYTES, Request, Response};

pub struct Host {
    pub config: Config,
    pub store: Box<dyn Store>,
    pub ledger: Mutex<Ledger>,
    ledger_changed: Condvar,
    rules: Rules,
    answers: idempotency::Answers,
}

impl Host {
    pub fn new(config: Config, rules: Rules, store: Box<dyn Store>) -> Arc<Self> {
        Arc::new(Self {
            config,
            store,
            ledger: Mutex::default(),
            ledger_changed: Condvar::new(),
            rules,
            answers: idempotency::Answers::default(),
        })
    }

    pub fn handle(self: &Arc<Self>, request: &Request) -> Response {
        versioned(self.route(request).unwrap_or_else(Refusal::into_response))
    }

    /// Checks go from the outside in: version, credential, scope, tenant, key, then the operation.
    fn route(self: &Arc<Self>, request: &Request) -> Result<Response, Refusal> {
        discovery::negotiate(request)?;
        // Split before decoding, since an id holds an escaped slash.
        let path: Vec<&str> = request.uri().path().split('/').skip(1).collect();
        let route = (request.method().as_str(), path.as_slice());
        match route {
            ("GET", [".well-known", "openwop"]) => {
                return Ok(discovery::answer(&self.config.facet, request));
            }
            ("GET", ["host", "effect-seams"]) => return Ok(discovery::effect_seams()),
            _ => {}
        }

        let caller = Caller::authenticate(&self.config.keys, request)?;
        let body = request.body();
        let decode = |segment: &str| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        let own_run = |scopes: &[&str], segment: &str| {
            caller.require(scopes)?;
            let id = ids::from_segment(segment)?;
            caller.require_tenant(ids::tenant_of(&id).unwrap_or_default())?;
            Ok::<_, Refusal>(id)
        };
        match route {
            ("GET", ["agents", agent, "deployments"]) => {
                caller.require(&[READ])?;
                self.list_deployments(caller, &decode(agent))
            }
            ("POST", ["agents", agent, "deployments"]) => {
                caller.require(&[DEPLOY])?;
                let agent = decode(agent);
                let transition = || self.transition(caller, &agent, body);
                self.answers
                    .once(caller, &["transition", &agent], request, transition)
            }
            ("POST", ["runs"]) => {
                caller.require(&[CREATE])?;
                self.answers.once(caller, &["create"], request, || {
                    self.create_run(caller, body)
                })
            }
            ("POST", ["runs", run]) if let Some(run) = run.strip_suffix(":fork") => {
                let run = own_run(&[CREATE, READ], run)?;
                self.answers.once(caller, &["fork", &run], request, || {
                    self.fork(caller, &run, body)
                })
            }
            ("POST", ["runs", run, "interrupts", node]) => {
                let (run, node) = (own_run(&[APPROVE], run)?, decode(node));
                let resolve = || self.resolve_interrupt(caller, &run, &node, body);
                self.answers
                    .once(caller, &["resolve", &run, &node], request, resolve)
            }
            ("GET", ["runs"]) => {
                caller.require(&[READ])?;
                self.list_runs(caller, request)
            }
            ("GET", ["runs", run]) => self.snapshot(&own_run(&[READ], run)?),
            ("GET", ["runs", run, "events"]) => self.stream(&own_run(&[READ], run)?, request),
            ("GET", ["runs", run, "events", "poll"]) => self.poll(&own_run(&[READ], run)?, request),
            ("GET", ["runs", run, "eval-summary"]) => self.eval_summary(&own_run(&[READ], run)?),
            _ => Err(Refusal::not_found("operation")),
        }
    }
}

/// The answer to a body above [`MAX_BODY_BYTES`].
pub fn too_large() -> Response {
    let message = format!("a request body holds at most {MAX_BODY_BYTES} bytes");
    versioned(
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", message).into_response(),
    )
}

/// Every answer, errors included, names the protocol version.
pub fn versioned(mut response: Response) -> Response {
    wire::set_header(&mut response, "openwop-version", discovery::PROTOCOL);
    response
}

/// Updates are made on copies and stored whole, so a panic elsewhere leaves nothing half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
