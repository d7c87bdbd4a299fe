//! What the management run of an accepted transition must hold.

use std::time::Duration;

use serde_json::{Value, json};

use super::agent::Agent;
use super::api::Call;
use super::effects::Applied;
use super::judge::{field_is, fits};
use super::log::Log;
use super::wire::{State, Verb, run_path};
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{
    AUTHORIZATION_DECIDED, EVENT_RECORDED, EVENTS_TRUE, REFUSAL_CHANGES_NOTHING, RESUME_EVENT,
    RUN_READABLE,
};
use crate::runner::{Probe, Step, Stop};

const AUDIT_LEGS: [&Leg; 5] = [
    EVENT_RECORDED,
    EVENTS_TRUE,
    AUTHORIZATION_DECIDED,
    RESUME_EVENT,
    RUN_READABLE,
];

const DECIDED: &str = "authorization.decided";
const PROMOTED: &str = "deployment.promoted";
const STATE_CHANGED: &str = "deployment.state-changed";
const CANARY_ADJUSTED: &str = "deployment.canary-adjusted";
const ROLLED_BACK: &str = "deployment.rolled-back";

/// The deployment event that a transition owes.
pub struct Owed {
    kind: &'static str,
    /// The fields by which it is recognised.
    identity: Value,
    /// Further fields, each true if it is there at all. Null stands for one that cannot be known.
    facts: Value,
}

impl Owed {
    pub fn by(applied: &Applied) -> Self {
        let Applied {
            request, was, to, ..
        } = applied;
        let version = &was.version;
        let (kind, identity, facts) = match request.verb {
            Verb::Promote if was.state.is_unreleased() => (
                PROMOTED,
                json!({ "toVersion": version, "toState": to }),
                json!({
                    "channel": request.channel,
                    "canaryPercent": applied.share(),
                    "evalRunId": request.eval_run_id,
                }),
            ),
            Verb::Promote | Verb::Pause | Verb::Deprecate => (
                STATE_CHANGED,
                json!({ "version": version, "fromState": was.state, "toState": to }),
                json!({}),
            ),
            Verb::AdjustCanary => (
                CANARY_ADJUSTED,
                json!({ "version": version, "toPercent": request.share }),
                json!({ "fromPercent": was.share() }),
            ),
            Verb::Rollback => (
                ROLLED_BACK,
                json!({ "fromVersion": version, "toVersion": applied.restored() }),
                json!({ "rollbackPointer": applied.restored(), "reason": request.reason }),
            ),
        };
        Self {
            kind,
            identity,
            facts,
        }
    }

    /// A resume as hosts recorded it before the contract ruled on that.
    fn resume_as_promotion(applied: &Applied) -> Option<Self> {
        let identity = json!({ "toVersion": applied.was.version, "toState": applied.to });
        (applied.was.state == State::Paused).then(|| Self {
            kind: PROMOTED,
            identity,
            facts: json!({}),
        })
    }

    fn matches<'l>(&self, log: &'l Log) -> impl Iterator<Item = &'l Value> {
        let matches =
            |payload: &&Value| known(&self.identity).all(|(field, value)| payload[field] == *value);
        log.payloads(self.kind).filter(matches)
    }

    /// Whether the log holds both this event and a decision, and so nothing is left to wait for.
    pub fn is_on_record(&self, log: &Log) -> bool {
        self.is_in(log) && log.holds(DECIDED)
    }

    fn is_in(&self, log: &Log) -> bool {
        self.matches(log).next().is_some()
    }

    pub fn check_recorded(&self, probe: &Probe, log: &Log) -> Step {
        if let Some(payload) = self.matches(log).next() {
            return fits(probe, self.kind, payload);
        }
        let seen = log
            .payloads(self.kind)
            .next()
            .map_or_else(|| log.to_string(), Value::to_string);
        Err(probe.fail(format_args!("{} with {}", self.kind, self.identity), seen))
    }
}

fn known(fields: &Value) -> impl Iterator<Item = (&String, &Value)> {
    fields
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
}

impl Agent<'_> {
    /// Judges the run of each transition accepted since the last audit, waiting for late events.
    pub fn audit(&mut self) -> Step {
        self.audit_runs(true)
    }

    /// The same, but leaves a run whose events may yet come to a later audit.
    pub fn audit_what_is_there(&mut self) -> Step {
        self.audit_runs(false)
    }

    fn audit_runs(&mut self, wait: bool) -> Step {
        self.count_strays()?;
        let api = self.api;
        let is_wanted = AUDIT_LEGS.iter().any(|leg| api.judge.cares_for(leg));
        while let Some(applied) = self.applied.get(self.audited).filter(|_| is_wanted) {
            if let Some(run_id) = applied.run_id() {
                let owed = Owed::by(applied);
                let is_complete = |log: &Log| owed.is_on_record(log);
                let left = api.endpoint.patience.saturating_sub(applied.at.elapsed());
                let log = api.await_log(
                    run_id,
                    if wait { left } else { Duration::ZERO },
                    is_complete,
                )?;
                if !(wait || left.is_zero() || is_complete(&log)) {
                    break;
                }
                self.judge_log(applied, &owed, &log)?;
                let snapshot = api.get(&run_path(run_id))?;
                api.judge
                    .rule(RUN_READABLE, &[&applied.call, &snapshot], |probe| {
                        check_snapshot(probe, &snapshot, run_id)
                    })?;
                api.management_workflows
                    .borrow_mut()
                    .extend(snapshot.body.get("workflowId").cloned());
            } else {
                let unnamed = |leg| {
                    api.judge
                        .give_up(leg, Stop::blocked("an accepted transition named no run"))
                };
                AUDIT_LEGS.into_iter().try_for_each(unnamed)?;
            }
            self.audited += 1;
        }
        self.judge_strays()
    }

    fn judge_log(&self, applied: &Applied, owed: &Owed, log: &Log) -> Step {
        let (judge, evidence) = (&self.api.judge, [&applied.call, &log.call]);
        let dated = Owed::resume_as_promotion(applied).filter(|dated| dated.is_in(log));
        judge.rule(EVENT_RECORDED, &evidence, |probe| {
            dated.as_ref().unwrap_or(owed).check_recorded(probe, log)
        })?;
        if applied.was.state == State::Paused {
            judge.rule(RESUME_EVENT, &evidence, |probe| {
                owed.check_recorded(probe, log)?;
                probe.check(dated.is_none(), format_args!("no {PROMOTED}"), log)
            })?;
        }
        judge.rule(EVENTS_TRUE, &evidence, |probe| {
            self.check_true(probe, applied, owed, log)
        })?;
        judge.rule(AUTHORIZATION_DECIDED, &evidence, |probe| {
            check_decided(probe, log)
        })?;
        judge.rule(REFUSAL_CHANGES_NOTHING, &evidence, |probe| {
            check_no_other_refusal(probe, log)
        })
    }

    /// A run may hold further deployment events, such as one for a displaced version.
    fn check_true(&self, probe: &Probe, applied: &Applied, owed: &Owed, log: &Log) -> Step {
        let version = applied.was.version.as_str();
        for (kind, payload) in log.deployment_events() {
            fits(probe, kind, payload)?;
            field_is(probe, payload, "agentId", self.id)?;
            let happened = match kind {
                PROMOTED if payload["toVersion"] == version => {
                    owed.kind == PROMOTED && payload["toState"] == json!(applied.to)
                }
                STATE_CHANGED if payload["version"] == version => {
                    payload["fromState"] == json!(applied.was.state)
                        && payload["toState"] == json!(applied.to)
                }
                ROLLED_BACK => owed.kind == ROLLED_BACK,
                _ => true,
            };
            let Applied { request, was, .. } = applied;
            let expected = format_args!(
                "only events that are true of {} from {}",
                request.verb, was.state
            );
            probe.check(happened, expected, format_args!("{kind} with {payload}"))?;
        }
        for payload in owed.matches(log) {
            for (field, value) in
                known(&owed.facts).filter(|(field, _)| payload.get(field).is_some())
            {
                field_is(probe, payload, field, value.clone())?;
            }
        }
        probe.check(
            owed.matches(log).count() <= 1,
            format_args!("{} once", owed.kind),
            log,
        )
    }
}

pub fn check_decided(probe: &Probe, log: &Log) -> Step {
    log.require(probe, DECIDED)?;
    log.payloads(DECIDED)
        .try_for_each(|payload| fits(probe, DECIDED, payload))?;
    let allowed = log
        .payloads(DECIDED)
        .any(|payload| payload["allowed"] == true);
    probe.check(allowed, "a decision with allowed: true", "only denials")
}

/// The decision on a refused transition belongs in the audit log, and not on the record's last run.
fn check_no_other_refusal(probe: &Probe, log: &Log) -> Step {
    let was_allowed = |principal: &Value| {
        log.payloads(DECIDED)
            .any(|other| other["allowed"] == true && other["principal"] == *principal)
    };
    let foreign = log
        .payloads(DECIDED)
        .find(|decision| decision["allowed"] == false && !was_allowed(&decision["principal"]));
    probe.check(
        foreign.is_none(),
        "only the decisions on this transition",
        foreign.unwrap_or(&Value::Null),
    )
}

pub fn check_snapshot(probe: &Probe, snapshot: &Call, run_id: &str) -> Step {
    snapshot.expect_ok(probe)?;
    fits(probe, "snapshot", &snapshot.body)?;
    field_is(probe, &snapshot.body, "runId", run_id)
}
