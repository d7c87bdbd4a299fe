//! From a request to a queued run: idempotency, concurrency and policy.

use serde_json::{Map, json};
use uuid::Uuid;

use super::{Move, Txn, sha256};
use crate::openagents::reference::authority::{Action, Caller, Principal};
use crate::openagents::reference::clock::Moment;
use crate::openagents::reference::lifecycle::State;
use crate::openagents::reference::policy::{self, Facts};
use crate::openagents::reference::records::{
    Actor, Bytes, Concurrency, Environment, Request, Run, Source,
};
use crate::openagents::reference::refusal::{Refusal, Result};
use crate::openagents::reference::rules::{Clash, Gate};

/// What a caller asks to have deployed. Nothing in it confers authority.
pub struct Intent {
    pub environment: String,
    pub bytes: Bytes,
    pub source: Source,
    pub artifact_created_at: Option<Moment>,
    pub idempotency_key: String,
}

impl Txn<'_> {
    pub fn request(&self, caller: &Caller, intent: Intent) -> Result<Run> {
        self.authorize(
            caller,
            Action::Request {
                environment: &intent.environment,
                source: &intent.source,
            },
        )?;
        let environment = self.environment(&caller.repository.name, &intent.environment)?;
        if !caller.repository.commits.contains(&intent.bytes.commit_sha) {
            return Err(Refusal::UnknownCommit);
        }
        let mut run = self.new_run(caller, &environment, intent);
        if let Some(first) = self
            .db
            .run_with_key(&run.key_scope, &run.request.idempotency_key)?
        {
            let repeats = (self.rules.repeats)(&first.request, &run.request);
            return if repeats {
                Ok(first)
            } else {
                Err(Refusal::IdempotencyConflict)
            };
        }
        run.explanation = (self.rules.admission.evaluate)(&self.facts(&run, &environment)?);
        self.db.insert(&run)?;
        self.append(
            &run,
            "run_created",
            (None, Some(run.state)),
            Actor::System,
            &json!({}),
        )?;

        let actor = caller.principal.actor();
        if self.make_way(&run, &environment, actor)? {
            self.follow_verdict(&mut run, actor)?;
        } else {
            let refusal = Move::to(State::Failed, actor).because("environment_busy");
            self.transition(&mut run, refusal.told_as("policy_denied"))?;
        }
        Ok(run)
    }

    fn new_run(&self, caller: &Caller, environment: &Environment, intent: Intent) -> Run {
        let Intent { bytes, source, .. } = &intent;
        let input_digest = sha256(&[
            &environment.repository,
            &environment.name,
            &bytes.commit_sha,
            &bytes.artifact_digest,
        ]);
        let [reference, workflow] =
            [&source.reference, &source.workflow].map(|part| part.as_deref().unwrap_or(""));
        let needs_checks = !environment.protection.required_checks.is_empty();
        Run {
            id: Uuid::new_v4().to_string(),
            repository: environment.repository.clone(),
            environment: environment.name.clone(),
            lane: (self.rules.lane)(environment),
            key_scope: (self.rules.key_scope)(environment, &caller.principal),
            subject: (self.rules.subject)(&environment.repository, bytes),
            request: Request {
                request_digest: sha256(&[&input_digest, reference, workflow]),
                input_digest,
                bytes: intent.bytes,
                source: intent.source,
                artifact_created_at: intent.artifact_created_at,
                idempotency_key: intent.idempotency_key,
                requester: caller.principal.person().unwrap_or_default().into(),
                grant_id: caller.principal.grant().map(|grant| grant.id.clone()),
            },
            provider: environment.provider.clone(),
            state: if needs_checks {
                State::Checking
            } else {
                State::Requested
            },
            explanation: Vec::new(),
            result_reason: None,
            receipt: Map::new(),
            attempt_count: 0,
            lease: None,
            cancel_requested: false,
            superseded_by: None,
            created_at: self.now,
            started_at: None,
            finished_at: None,
        }
    }

    /// Applies the concurrency mode to the older runs, and says whether the new one may go on.
    fn make_way(&self, run: &Run, environment: &Environment, actor: Actor) -> Result<bool> {
        let mode = (self.rules.concurrency)(environment, policy::verdict(&run.explanation).0);
        if mode == Concurrency::Queue {
            return Ok(true);
        }
        let lane = self.db.in_flight_in_lane(&run.lane)?;
        for mut older in lane.into_iter().filter(|other| other.id != run.id) {
            match (self.rules.clash)(mode, older.state) {
                Clash::Coexist => {}
                Clash::GiveWay => return Ok(false),
                Clash::Displace(state) => {
                    older.superseded_by = (state == State::Superseded).then(|| run.id.clone());
                    self.transition(
                        &mut older,
                        Move::to(state, actor).because("superseded_by_newer_request"),
                    )?;
                }
            }
        }
        Ok(true)
    }

    /// Takes a waiting run as far as new evidence lets it go.
    pub fn reconsider(&self, run: &mut Run, actor: Actor) -> Result<()> {
        if self.put_through(run, &self.rules.admission, "policy_denied")? {
            self.follow_verdict(run, actor)?;
        }
        Ok(())
    }

    /// Evaluates today's policy into the run's explanation. Then, if that would let the run go
    /// on though its requester has lost authority, fails it as `event` and returns false.
    pub(super) fn put_through(&self, run: &mut Run, gate: &Gate, event: &str) -> Result<bool> {
        let environment = self.environment(&run.repository, &run.environment)?;
        run.explanation = (gate.evaluate)(&self.facts(run, &environment)?);
        if policy::verdict(&run.explanation).0 != State::Queued {
            return Ok(true);
        }
        match (gate.still_stands)(&self.requester(run)?, self.now) {
            Err(Refusal::Forbidden(why)) => {
                let reason = format!("authority_revoked_{why}");
                self.transition(
                    run,
                    Move::to(State::Failed, Actor::System)
                        .because(&reason)
                        .told_as(event),
                )?;
                Ok(false)
            }
            standing => standing.map(|()| true),
        }
    }

    fn follow_verdict(&self, run: &mut Run, actor: Actor) -> Result<()> {
        let (to, reason) = policy::verdict(&run.explanation);
        // No edge leads back to `checking`. The run waits where it is, and its explanation says for what.
        if to == run.state || (run.state, to) == (State::WaitingForApproval, State::Checking) {
            return self.save(run);
        }
        let event = if to == State::Failed {
            "policy_denied"
        } else {
            "policy_evaluated"
        };
        self.transition(
            run,
            Move {
                to,
                event,
                actor,
                reason: reason.as_deref(),
            },
        )
    }

    fn requester(&self, run: &Run) -> Result<Caller> {
        let principal = match &run.request.grant_id {
            Some(id) => Principal::Workflow(Box::new(
                self.db.by_id(id)?.ok_or(Refusal::NotFound("request"))?,
            )),
            None => Principal::User(run.request.requester.clone()),
        };
        self.caller(principal, &run.repository)
    }

    fn facts(&self, run: &Run, environment: &Environment) -> Result<Facts> {
        let mut checks = Vec::new();
        for name in &environment.protection.required_checks {
            checks.extend(self.db.check(&run.subject, name)?);
        }
        let mut decisions = Vec::new();
        for approval in self.db.approvals(&run.id)? {
            let role = self.db.role(&run.repository, &approval.approver)?;
            decisions.push((approval, role));
        }
        Ok(Facts {
            kind: environment.kind,
            protection: environment.protection.clone(),
            request: run.request.clone(),
            checks,
            decisions,
            now: self.now,
        })
    }
}
