//! A private reference whose clock, workers, members and provider a leg holds in its hand.
//!
//! Everything crosses as text and JSON, so that the legs still share no type with the reference.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::client::{Link, Visit};
use super::fixtures::Fixtures;
use super::host::{Host, Parts};
use super::reference::api;
use super::reference::authority::{Action, Principal};
use super::reference::clock::Clock;
use super::reference::plane::{Move, Plane, Txn};
use super::reference::provider::{Execution, Fake, Provider, Report};
use super::reference::records::{Actor, Decision, Member};
use super::reference::refusal::{self, Refusal};
use super::reference::seed;
use super::reference::store::Store;
use super::reference::worker::{Crew, Flight, Worker};
use crate::net::{Client, Server};
use crate::runner::{Build, Probe, Step, Stop};

/// Where a rig's clock stands until a leg moves it: a Monday, at midnight.
pub const START: Timestamp = Timestamp::constant(1_893_974_400, 0);
pub const LEASE_SECONDS: u64 = super::reference::plane::LEASE_SECONDS as u64;

/// The private and the foreign repository each have a value for `SECRET` in both these environments.
pub const VAULTED: [&str; 2] = ["alpha", "beta"];
pub const SECRET: &str = "CDN_KEY";

pub fn secret_value(repository: &str, environment: &str) -> String {
    format!("value of {repository} in {environment}")
}

/// What the provider does with the next call.
pub enum Cue {
    Succeed(Value),
    Fail(String),
    Uncertain(Value),
}

/// One call that reached the provider.
#[derive(Clone)]
pub struct Delivery {
    /// The execution as it serialises.
    pub execution: Value,
    pub secrets: BTreeMap<String, String>,
}

/// The fake provider, watched, and held up when a leg wants to answer in its place.
#[derive(Default)]
struct Puppet {
    fake: Fake,
    held: Mutex<Option<Receiver<Cue>>>,
    deliveries: Mutex<Vec<Delivery>>,
    cancellations: Mutex<usize>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn object(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

impl Provider for Puppet {
    fn deploy(&self, execution: &Execution) -> Report {
        let held = lock(&self.held).take();
        lock(&self.deliveries).push(Delivery {
            execution: json!(execution),
            secrets: execution.secrets.clone(),
        });
        match held.map(|cues| cues.recv()) {
            None => self.fake.deploy(execution),
            Some(Ok(Cue::Succeed(receipt))) => Report::Deployed(object(&receipt)),
            Some(Ok(Cue::Fail(reason))) => Report::Failed(reason),
            Some(Ok(Cue::Uncertain(detail))) => Report::Uncertain(object(&detail)),
            // With nobody left to answer for it, the provider exits without a result.
            Some(Err(_)) => std::panic::resume_unwind(Box::new(())),
        }
    }

    fn cancel(&self, execution: &Execution) {
        *lock(&self.cancellations) += 1;
        self.fake.cancel(execution);
    }

    fn required_secrets(&self, config: &Map<String, Value>) -> Vec<String> {
        self.fake.required_secrets(config)
    }
}

pub struct Rig {
    host: Host,
    puppet: Arc<Puppet>,
    timeout: Mutex<Duration>,
}

/// `None` where the control plane refused. Trouble with its store is no verdict.
fn unless_refused<T>(result: refusal::Result<T>) -> Step<Option<T>> {
    match result {
        Err(error @ (Refusal::Store(_) | Refusal::Record(_))) => Err(Stop::blocked(error)),
        result => Ok(result.ok()),
    }
}

impl Rig {
    pub fn start(build: Build) -> anyhow::Result<Self> {
        let puppet = Arc::new(Puppet::default());
        let mut plane = Plane::new(Store::in_memory()?);
        plane.clock = Clock::stopped_at(START);
        plane.provider = puppet.clone();
        for repository in [seed::PRIVATE, seed::FOREIGN] {
            let secrets = |name: &str| {
                (
                    name.into(),
                    [(SECRET.into(), secret_value(repository, name))].into(),
                )
            };
            plane
                .vault
                .insert(repository.into(), VAULTED.map(secrets).into());
        }
        let host = Parts {
            worker_pause: None,
            ..Parts::new(plane, build)?
        }
        .serve(Server::LOOPBACK)?;
        Ok(Self {
            host,
            puppet,
            timeout: Mutex::default(),
        })
    }

    pub fn visit(&self, probe: &Probe, body: impl FnOnce(&Visit<'_>) -> Step) -> Step {
        *lock(&self.timeout) = probe.timeout();
        let (client, fixtures) = (
            Client::local(self.host.url()),
            Fixtures::parse(&self.host.target_file)?,
        );
        let advance = |seconds: u64| self.host.plane.clock.advance(seconds as i64);
        body(&Visit::new(
            probe,
            Link {
                client: &client,
                fixtures: &fixtures,
                clock: Some(&advance),
            },
        ))
    }

    fn transact<T>(&self, work: impl FnOnce(&Txn<'_>) -> refusal::Result<T>) -> Step<Option<T>> {
        unless_refused(self.host.plane.transact(work))
    }

    /// A worker that acts only when told to. Dropping it is a crash.
    pub fn worker(&self) -> Hand<'_> {
        Hand {
            rig: self,
            worker: Worker::new(Arc::clone(&self.host.plane)),
            flight: None,
        }
    }

    /// Lets one worker take the next run as far as it goes.
    pub fn work(&self) -> Step {
        let mut worker = self.worker();
        match worker.claim()? {
            Some(id) if worker.launch(&id)? => worker.finish(),
            _ => Ok(()),
        }
    }

    /// Real workers, until the result is dropped.
    pub fn switch_worker_on(&self) -> impl Drop + use<> {
        Crew::start(&self.host.plane, Duration::ZERO)
    }

    /// Makes the provider's next call wait for a cue.
    pub fn hold_provider(&self) -> Sender<Cue> {
        let (cues, held) = mpsc::channel();
        *lock(&self.puppet.held) = Some(held);
        cues
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        lock(&self.puppet.deliveries).clone()
    }

    pub fn cancellations(&self) -> usize {
        *lock(&self.puppet.cancellations)
    }

    /// Changes a member of the private repository, or with `None` removes them.
    pub fn set_role(&self, user: &str, role: Option<&str>) -> Step {
        let change = |txn: &Txn<'_>| match role {
            Some(role) => {
                let role = serde_json::from_value(role.into())?;
                txn.db.put(&Member {
                    repository: seed::PRIVATE.into(),
                    user: user.into(),
                    role,
                })
            }
            None => txn.db.remove_member(seed::PRIVATE, user),
        };
        self.transact(change).map(drop)
    }

    /// Stores the run as `stored`, then has a writer who believes it `believed` move it to `to`.
    pub fn force(&self, id: &str, stored: &str, believed: &str, to: &str) -> Step<bool> {
        let state = |name: &str| serde_json::from_value(name.into());
        let moved = self.transact(|txn| {
            let mut run = txn.run(id)?;
            let actual = std::mem::replace(&mut run.state, state(stored)?);
            txn.db.swap_run(&run, actual)?;
            run.state = state(believed)?;
            txn.transition(&mut run, Move::to(state(to)?, Actor::System))
        });
        Ok(moved?.is_some())
    }

    /// Whether the private repository lets an operator, or else its owner, do this.
    pub fn allows(&self, operator: bool, deed: Deed<'_>) -> Step<bool> {
        let principal = if operator {
            Principal::Operator
        } else {
            Principal::User("owner".into())
        };
        let done = self.transact(|txn| {
            let caller = txn.caller(principal, seed::PRIVATE)?;
            match deed {
                Deed::Request(intent) => txn
                    .request(&caller, api::intent(&object(intent))?)
                    .map(drop),
                Deed::Publish(check) => txn
                    .publish(&caller, api::verdict(&object(check))?)
                    .map(drop),
                Deed::Approve(id) => txn.decide(&caller, id, Decision::Approved, None).map(drop),
                Deed::Reconcile => {
                    txn.authorize(&caller, Action::Reconcile)?;
                    txn.reconcile(caller.principal.actor())
                }
            }
        });
        Ok(done?.is_some())
    }
}

#[derive(Clone, Copy)]
pub enum Deed<'a> {
    Request(&'a Value),
    Publish(&'a Value),
    Approve(&'a str),
    Reconcile,
}

pub struct Hand<'a> {
    rig: &'a Rig,
    worker: Worker,
    flight: Option<Flight>,
}

impl Hand<'_> {
    /// Recovers expired leases, then claims a run if one is free.
    pub fn claim(&self) -> Step<Option<String>> {
        Ok(unless_refused(self.worker.claim())?.flatten())
    }

    /// Whether the run got as far as the provider.
    pub fn launch(&mut self, id: &str) -> Step<bool> {
        self.flight = unless_refused(self.worker.launch(id))?.flatten();
        Ok(self.flight.is_some())
    }

    /// Looks up from a held provider once, as a worker does many times a second.
    pub fn heartbeat(&mut self) -> Step {
        self.attend(Duration::ZERO).map(drop)
    }

    /// Waits for the provider's answer, and settles the run.
    pub fn finish(&mut self) -> Step {
        let patience = *lock(&self.rig.timeout);
        if self.attend(patience)? {
            Ok(())
        } else {
            Err(Stop::Blocked(format!(
                "waited {patience:?} for the provider"
            )))
        }
    }

    /// Whether the worker is done with the run, by settling it or by losing its lease.
    fn attend(&mut self, patience: Duration) -> Step<bool> {
        let Some(flight) = &mut self.flight else {
            return Ok(true);
        };
        Ok(unless_refused(self.worker.attend(flight, patience))?.unwrap_or(true))
    }

    /// Whether a worker that never claimed the run may renew its lease.
    pub fn can_be_impersonated(&self, id: &str) -> Step<bool> {
        Ok(self
            .rig
            .transact(|txn| txn.renew(id, "another worker"))?
            .is_some())
    }

    /// Hands the provider the same execution again, and returns its receipt.
    pub fn redeliver(&self) -> Option<Value> {
        match self
            .rig
            .host
            .plane
            .provider
            .deploy(&self.flight.as_ref()?.execution)
        {
            Report::Deployed(receipt) => Some(receipt.into()),
            _ => None,
        }
    }
}
