//! The control plane's pure decisions, gathered so that the code with effects holds none of its own.

use serde_json::{Map, Value};

use super::authority::{self, Action, Caller, Principal};
use super::clock::Moment;
use super::lifecycle::{self, State};
use super::policy::{self, Facts};
use super::provider::{Report, Vault};
use super::records::{Bytes, Concurrency, Environment, Finding, Grant, Lease, Request, Run};
use super::redact;
use super::refusal::{Refusal, Result};

type Payload = Map<String, Value>;

pub struct Rules {
    pub is_legal: fn(State, State) -> bool,
    pub authorize: fn(&Caller, Action<'_>) -> Result<()>,
    pub grant_is_live: fn(&Grant, Moment) -> bool,
    pub admission: Gate,
    pub execution: Gate,
    /// What a check is bound to, given its repository and bytes.
    pub subject: fn(&str, &Bytes) -> String,
    pub key_scope: fn(&Environment, &Principal) -> String,
    /// Whether a request repeats the one that first used its key.
    pub repeats: fn(&Request, &Request) -> bool,
    pub lane: fn(&Environment) -> String,
    /// The mode that applies to a new run, given where policy is sending it.
    pub concurrency: fn(&Environment, State) -> Concurrency,
    /// What a new run does to an older one in this state.
    pub clash: fn(Concurrency, State) -> Clash,
    /// Whether the named worker holds the lease.
    pub holds: fn(&Lease, &str, Moment) -> bool,
    pub secret: fn(&Vault, &Environment, &str) -> std::result::Result<String, &'static str>,
    /// How a run ends, given the provider's report and whether a cancellation was asked for.
    pub settle: fn(Report, bool) -> Ending,
    /// How a run goes on after its worker vanished mid-deployment.
    pub abandoned: fn() -> Ending,
    pub redact_text: fn(&str, &[&str]) -> String,
    pub redact_receipt: fn(&Payload, &[&str]) -> Payload,
}

/// What a run must pass to be queued, and again to be deployed.
pub struct Gate {
    pub still_stands: fn(&Caller, Moment) -> Result<()>,
    pub evaluate: fn(&Facts) -> Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clash {
    Coexist,
    Displace(State),
    GiveWay,
}

pub struct Ending {
    pub state: State,
    pub reason: Option<String>,
    pub receipt: Payload,
}

const GATE: Gate = Gate {
    still_stands: authority::still_stands,
    evaluate: policy::evaluate,
};

pub const RULES: Rules = Rules {
    is_legal: lifecycle::is_legal,
    authorize: authority::authorize,
    grant_is_live: authority::grant_is_live,
    admission: GATE,
    execution: GATE,
    subject: |repository, bytes| {
        format!(
            "{repository} {} {}",
            bytes.commit_sha, bytes.artifact_digest
        )
    },
    key_scope: |environment, _| full_name(environment),
    repeats: |first, again| first.input_digest == again.input_digest,
    lane: full_name,
    concurrency,
    clash,
    holds: |lease, worker, now| lease.worker == worker && now < lease.expires_at,
    secret,
    settle,
    // Nobody knows whether it went out, and trying again could send it twice.
    abandoned: || settle(Report::Uncertain(Map::new()), false),
    redact_text: redact::text,
    redact_receipt: redact::payload,
};

fn full_name(environment: &Environment) -> String {
    format!("{}/{}", environment.repository, environment.name)
}

/// A request that policy refuses must not cost the environment the runs that it already has.
fn concurrency(environment: &Environment, heading_for: State) -> Concurrency {
    if heading_for == State::Failed {
        Concurrency::Queue
    } else {
        environment.protection.concurrency
    }
}

fn clash(mode: Concurrency, older: State) -> Clash {
    match (mode, older) {
        (Concurrency::Reject, _) => Clash::GiveWay,
        (Concurrency::Queue, _) | (_, State::Deploying) => Clash::Coexist,
        (Concurrency::Cancel, _) => Clash::Displace(State::Cancelled),
        (Concurrency::Supersede, _) => Clash::Displace(State::Superseded),
    }
}

fn secret(
    vault: &Vault,
    environment: &Environment,
    name: &str,
) -> std::result::Result<String, &'static str> {
    if !environment
        .secret_references
        .iter()
        .any(|declared| declared == name)
    {
        return Err("secret_undeclared");
    }
    let own = vault
        .get(&environment.repository)
        .and_then(|secrets| secrets.get(&environment.name));
    own.and_then(|secrets| secrets.get(name))
        .cloned()
        .ok_or("secret_unavailable")
}

fn settle(report: Report, cancel_requested: bool) -> Ending {
    let (state, reason, receipt) = match report {
        Report::Deployed(receipt) if cancel_requested => (
            State::Cancelled,
            Some("cancelled_after_provider_success".into()),
            receipt,
        ),
        Report::Deployed(receipt) => (State::Succeeded, None, receipt),
        // The provider's way of confirming that it stopped as asked.
        Report::Failed(reason) if cancel_requested && reason == "cancelled" => {
            (State::Cancelled, Some(reason), Map::new())
        }
        Report::Failed(reason) => (State::Failed, Some(reason), Map::new()),
        Report::Uncertain(detail) => (
            State::Failed,
            Some("provider_result_uncertain".into()),
            detail,
        ),
    };
    Ending {
        state,
        reason,
        receipt,
    }
}

impl Rules {
    /// Refuses a worker that does not hold the run's lease.
    pub fn fence(&self, run: &Run, worker: &str, now: Moment) -> Result<()> {
        let held = run
            .lease
            .as_ref()
            .is_some_and(|lease| (self.holds)(lease, worker, now));
        if held {
            Ok(())
        } else {
            Err(Refusal::PreconditionFailed(run.state))
        }
    }
}
