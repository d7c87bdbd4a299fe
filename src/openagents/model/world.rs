//! What a walk has made so far, and holding each run to where the model allows it to be.

use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::oracle::{Case, Prospects, Published};
use super::steps::{Kind, Slot};
use crate::openagents::client::history::History;
use crate::openagents::client::*;
use crate::openagents::fixtures::Person;
use crate::runner::Step;

pub struct World<'a> {
    pub visit: &'a Visit<'a>,
    pub owner: Caller<'a>,
    pub environments: BTreeMap<Kind, (Environment, Option<Window>)>,
    pub runs: Vec<Tracked>,
    pub grants: Vec<Issued<'a>>,
    /// The index of the grant that each slot holds now.
    pub slots: BTreeMap<Slot, usize>,
    pub digests: BTreeMap<u8, String>,
    /// By name, commit and digest.
    pub checks: BTreeMap<String, Recorded>,
    /// Written into comments as a credential.
    pub marker: String,
    /// Begins every check's name, so that no earlier walk's results can bear on this one.
    check_prefix: String,
    /// The host's time at one of our instants.
    pub anchor: (Timestamp, Instant),
    /// Seconds let pass on purpose.
    pub elapsed: i64,
}

pub struct Tracked {
    /// As last seen.
    pub run: Run,
    /// Lags behind `run` while a new one has yet to be judged.
    pub state: String,
    pub kind: Kind,
    pub intent: Value,
    pub requester: Option<Person>,
    pub grant: Option<usize>,
    pub decisions: Vec<(Person, bool)>,
    pub events: Vec<Value>,
    /// At some point since its admission, a worker's recheck could have failed it.
    pub is_shaky: bool,
    /// Its grant died before it was admitted.
    pub is_doomed: bool,
    /// A cancel was accepted while it deployed.
    pub is_interrupted: bool,
}

pub struct Issued<'a> {
    pub grant: Grant<'a>,
    pub bound: Option<Kind>,
    pub only_scope: Option<String>,
    pub is_dead: bool,
}

pub struct Recorded {
    pub status: String,
    pub is_expired: bool,
    pub is_dated: bool,
    /// Republishing need not make a check any younger.
    pub first_published: i64,
    /// [`World::elapsed`] at its latest publication.
    pub elapsed_before: i64,
}

/// What a step did to one run.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Nothing, though a host is free to evaluate a waiting run again at any time.
    Nothing,
    /// Nothing, but a faulty host would think otherwise, so the run is read.
    Near,
    Evaluated,
    /// Evaluated, unless an older run that may still be in flight made it give way.
    Contested,
    TurnedAway,
    Ended(&'static str),
    /// Ended, unless the host spares runs when policy refuses the newer one.
    Threatened(&'static str),
}

pub fn check_key(name: &str, bytes: &Value) -> String {
    format!(
        "{name} {} {}",
        bytes["commit_sha"], bytes["artifact_digest"]
    )
}

impl Tracked {
    pub fn is_waiting(&self) -> bool {
        !is_terminal(&self.state) && !self.is_admitted()
    }

    pub fn is_admitted(&self) -> bool {
        matches!(self.state.as_str(), "queued" | "deploying")
    }
}

impl<'a> World<'a> {
    pub fn new(visit: &'a Visit<'a>) -> Step<Self> {
        let owner = visit.owner()?;
        let bytes = json!({ "commit_sha": owner.repository.commit(0)?, "artifact_digest": random_digest() });
        let host_time =
            instant(&owner.publish(&visit.fresh_name(), &bytes, "pending")?["published_at"]);
        Ok(Self {
            visit,
            owner,
            environments: BTreeMap::new(),
            runs: Vec::new(),
            grants: Vec::new(),
            slots: BTreeMap::new(),
            digests: BTreeMap::new(),
            checks: BTreeMap::new(),
            marker: random_hex(24),
            check_prefix: format!("{}-", random_hex(8)),
            anchor: (host_time, Instant::now()),
            elapsed: 0,
        })
    }

    /// The host's time in seconds, by our reckoning.
    pub fn now(&self) -> i64 {
        let skipped = if self.visit.link.clock.is_some() {
            self.elapsed
        } else {
            0
        };
        self.anchor.0.as_second() + self.anchor.1.elapsed().as_secs() as i64 + skipped
    }

    pub fn time(&self, seconds_from_now: i64) -> String {
        shifted(Timestamp::UNIX_EPOCH, self.now() + seconds_from_now)
    }

    /// A check's name on the wire, given its name in the walk or on the wire.
    pub fn check_name(&self, name: &str) -> String {
        format!(
            "{}{}",
            self.check_prefix,
            name.trim_start_matches(&self.check_prefix)
        )
    }

    /// The first check that an environment requires, or else one that it may come to require.
    pub fn usual_check(&self, kind: Kind) -> String {
        self.check_name(
            self.policy(kind)["required_checks"][0]
                .as_str()
                .unwrap_or("lint"),
        )
    }

    pub fn environment(&self, kind: Kind) -> &Environment {
        &self.environments[&kind].0
    }

    pub fn policy(&self, kind: Kind) -> &Value {
        &self.environment(kind).body["protection"]
    }

    pub fn prospects(&self, run: &Tracked) -> Prospects {
        let (policy, now) = (self.policy(run.kind), self.now());
        let published = |name: &Value| {
            let check = self.checks.get(&check_key(name.as_str()?, &run.intent))?;
            // A host that counts whole seconds may be one off either way.
            let age = self.elapsed - check.elapsed_before - 1..=now - check.first_published + 2;
            Some(Published {
                status: check.status.clone(),
                is_expired: check.is_expired,
                age,
            })
        };
        let case = Case {
            policy,
            window: self.environments[&run.kind].1.as_ref(),
            intent: &run.intent,
            requester: run.requester,
            artifact_age: run
                .intent
                .get("artifact_created_at")
                .map(|built| now - instant(built).as_second()),
            checks: items(&policy["required_checks"])
                .iter()
                .map(published)
                .collect(),
            decisions: &run.decisions,
            now,
        };
        case.prospects()
    }

    /// Brings up to date what a worker's recheck could find.
    fn reassess(&mut self, index: usize) -> Prospects {
        let prospects = self.prospects(&self.runs[index]);
        let run = &mut self.runs[index];
        let has_lost_authority = run.grant.is_some_and(|grant| self.grants[grant].is_dead);
        run.is_doomed |= has_lost_authority && run.is_waiting();
        run.is_shaky |= run.is_admitted() && (has_lost_authority || !prospects.is_sure_to_pass());
        prospects
    }

    /// Holds every run to the model after a step, reading those that it could have moved.
    pub fn settle(&mut self, cause: impl Fn(usize, &Tracked) -> Cause) -> Step {
        for index in 0..self.runs.len() {
            let cause = cause(index, &self.runs[index]);
            let prospects = self.reassess(index);
            let run = &self.runs[index];
            let may_have_moved = run.is_waiting()
                && allowed(run, cause, &prospects)
                    .iter()
                    .any(|state| *state != run.state);
            if cause != Cause::Nothing || may_have_moved {
                let seen = self.owner.reread(&run.run)?;
                self.observe(index, cause, seen)?;
            }
        }
        Ok(())
    }

    /// Judges one sighting of a run, and takes it as the run's state from here on.
    pub fn observe(&mut self, index: usize, cause: Cause, seen: Run) -> Step {
        let prospects = self.reassess(index);
        let (visit, run) = (self.visit, &self.runs[index]);
        let which = format!(
            "run {} of the walk (last `{}`, under {})",
            index + 1,
            run.state,
            self.policy(run.kind)
        );
        visit.expect(&seen, &allowed(run, cause, &prospects), &which)?;
        let is_policy_failure = run.is_waiting()
            && !run.is_doomed
            && matches!(cause, Cause::Evaluated | Cause::Near | Cause::Nothing);
        if seen.state() == "failed" && is_policy_failure {
            let is_due = prospects
                .reasons
                .iter()
                .any(|reason| seen["result_reason"] == *reason);
            visit.probe.check(
                is_due,
                format_args!("{which} to fail for {}", prospects.reasons.join(" or ")),
                &seen,
            )?;
        }
        for key in [
            "commit_sha",
            "artifact_digest",
            "source_ref",
            "source_workflow",
            "idempotency_key",
        ] {
            let kept = &seen["request"][key];
            visit.probe.check(
                *kept == run.intent[key],
                format_args!("`request.{key}` to be {}", run.intent[key]),
                kept,
            )?;
        }
        let principal = if run.requester.is_some() {
            "user"
        } else {
            "workflow"
        };
        visit.probe.equal(
            "the principal type",
            seen["request"]["principal_type"].as_str(),
            Some(principal),
        )?;
        if seen.state() == "succeeded" {
            let deployed = &seen["provider_receipt"]["commit_sha"];
            let is_right =
                seen.has_receipt() && (deployed.is_null() || *deployed == run.intent["commit_sha"]);
            visit.probe.check(
                is_right,
                "a receipt for the commit requested",
                &seen["provider_receipt"],
            )?;
        }
        let findings = items(&seen["policy_explanation"]);
        if seen.state() == "queued" || !findings.is_empty() {
            let is_whole = findings.len() >= 6
                && (!seen.is_admitted()
                    || findings
                        .iter()
                        .all(|finding| finding["outcome"] == "satisfied"));
            visit.probe.check(
                is_whole,
                format_args!("an explanation of every rule that fits a {seen} run"),
                &seen["policy_explanation"],
            )?;
        }
        let run = &mut self.runs[index];
        (run.state, run.run) = (seen.state().into(), seen);
        self.reassess(index);
        Ok(())
    }

    /// Reads a run's events, which must extend those read before.
    pub fn audit(&mut self, index: usize) -> Step {
        let run = &self.runs[index];
        let history = History::audit(&self.owner, &run.run)?;
        history.extends(self.visit.probe, &run.events)?;
        let leak = history
            .events
            .iter()
            .find(|event| event.to_string().contains(&self.marker));
        self.visit.probe.check(
            leak.is_none(),
            "no credential from a comment in any event",
            leak.unwrap_or(&Value::Null),
        )?;
        self.runs[index].events = history.events;
        self.observe(index, Cause::Near, history.run)
    }
}

/// The states that a run may be in after a step.
fn allowed(run: &Tracked, cause: Cause, prospects: &Prospects) -> Vec<&'static str> {
    let current = STATES.iter().copied().filter(|state| *state == run.state);
    let mut states = Vec::new();
    let executed: &[&str] = if run.is_doomed {
        &["failed"]
    } else {
        &["deploying", "succeeded"]
    };
    if is_terminal(&run.state) {
        states.extend(current);
    } else if run.is_admitted() {
        // A worker may have got there before the step did.
        states.extend(executed);
        states.extend(run.is_shaky.then_some("failed"));
        states.extend(
            ["cancelled", "failed"]
                .into_iter()
                .filter(|_| run.is_interrupted),
        );
        if let (Cause::Ended(fate) | Cause::Threatened(fate), "queued") =
            (cause, run.state.as_str())
        {
            states.push(fate);
        }
        states.extend(current.filter(|_| !matches!(cause, Cause::Ended(_))));
    } else if let Cause::Ended(fate) = cause {
        states.push(fate);
    } else if cause == Cause::TurnedAway {
        states.push("failed");
    } else {
        // No edge leads back to `checking`.
        states.extend(
            prospects
                .waits
                .iter()
                .map(|state| if run.state == PARKED { PARKED } else { *state }),
        );
        states.extend(
            ["queued"]
                .iter()
                .chain(executed)
                .filter(|_| prospects.may_pass),
        );
        let may_fail = !prospects.reasons.is_empty() || run.is_doomed || cause == Cause::Contested;
        states.extend(may_fail.then_some("failed"));
        if let Cause::Threatened(fate) = cause {
            states.push(fate);
        }
        states.extend(current.filter(|_| !matches!(cause, Cause::Evaluated | Cause::Contested)));
    }
    STATES
        .iter()
        .copied()
        .filter(|state| states.contains(state))
        .collect()
}
