//! The legs. Each makes its own environments, so they run in any order and all at once.
//!
//! A leg fails a host only for what the contract or the wire format requires. Where the
//! contract is silent, or upstream departs from it harmlessly, the leg writes a note.

mod access;
mod approvals;
mod checks;
mod concurrency;
mod environments;
mod events;
mod execution;
mod grants;
mod idempotency;
mod isolation;
mod lifecycle;
mod listing;
mod policy;
mod providers;
mod races;
mod recovery;
mod requests;
mod scene;
mod sources;

use super::client::Visit;
use super::rig::Rig;
use crate::runner::{Leg, Step, Stop};

pub struct Case {
    name: &'static str,
    /// Clause ids, apart by spaces.
    clauses: &'static str,
    requirement: &'static str,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    /// For any host.
    Wire(fn(&Visit<'_>) -> Step),
    /// For a host that executes runs.
    Worker(fn(&Visit<'_>) -> Step),
    /// For the reference alone.
    Rig(fn(&Rig, &Visit<'_>) -> Step),
}

const fn leg(
    name: &'static str,
    body: Body,
    clauses: &'static str,
    requirement: &'static str,
) -> Case {
    Case {
        name,
        clauses,
        requirement,
        body,
    }
}

pub fn all() -> impl Iterator<Item = &'static Case> {
    [
        access::LEGS,
        isolation::LEGS,
        environments::LEGS,
        requests::LEGS,
        idempotency::LEGS,
        listing::LEGS,
        sources::LEGS,
        policy::LEGS,
        checks::LEGS,
        approvals::LEGS,
        grants::LEGS,
        lifecycle::LEGS,
        concurrency::LEGS,
        events::LEGS,
        execution::LEGS,
        races::LEGS,
        providers::LEGS,
        recovery::LEGS,
    ]
    .into_iter()
    .flatten()
}

pub fn id(name: &str) -> String {
    format!("openagents.{name}")
}

impl Case {
    pub fn id(&self) -> String {
        id(self.name)
    }

    pub fn describe(&self) -> Leg {
        let clauses = self.clauses.split(' ').map(Into::into).collect();
        Leg {
            id: self.id(),
            requirement: self.requirement.into(),
            clauses,
        }
    }
}

/// Sets something up under a limit of a few seconds, then outlives that limit.
///
/// `set_up` gives `None` if the limit ran out under it, and is then tried with a longer one.
fn outlive<T>(visit: &Visit<'_>, set_up: impl Fn(u64) -> Step<Option<T>>) -> Step<T> {
    for limit in [2, 4, 8, 16] {
        if let Some(ready) = set_up(limit)? {
            return visit.elapse(limit + 2).map(|()| ready);
        }
    }
    Err(Stop::blocked(
        "the host was too slow to set a run up within a limit of 16 seconds",
    ))
}
