//! The worker's steps as transactions: claim, start, renew, settle, and recovery after a crash.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Move, Plane, Txn};
use crate::openagents::reference::lifecycle::State;
use crate::openagents::reference::policy;
use crate::openagents::reference::provider::{Execution, Report};
use crate::openagents::reference::records::{Actor, Lease, Run};
use crate::openagents::reference::refusal::Result;
use crate::openagents::reference::rules::Ending;

pub const LEASE_SECONDS: i64 = 300;
const DEADLINE_SECONDS: i64 = 1800;

impl Txn<'_> {
    fn lease_for(&self, worker: &str) -> Option<Lease> {
        Some(Lease {
            worker: worker.into(),
            expires_at: self.now.plus(LEASE_SECONDS),
        })
    }

    fn leased_run(&self, id: &str, worker: &str) -> Result<Run> {
        let run = self.run(id)?;
        self.rules.fence(&run, worker, self.now)?;
        Ok(run)
    }

    /// Leases the next queued run and returns its id.
    pub fn claim(&self, worker: &str) -> Result<Option<String>> {
        let Some(mut run) = self.db.next_claimable()? else {
            return Ok(None);
        };
        run.lease = self.lease_for(worker);
        run.attempt_count += 1;
        self.save(&run)?;
        self.note(
            &run,
            "lease_acquired",
            Actor::System,
            &json!({ "worker": worker }),
        )?;
        Ok(Some(run.id))
    }

    /// Rechecks a claimed run, and either fails it or moves it to `deploying`.
    pub fn start(&self, plane: &Plane, id: &str, worker: &str) -> Result<Option<Execution>> {
        let mut run = self.leased_run(id, worker)?;
        if !self.put_through(&mut run, &self.rules.execution, "worker_halted")? {
            return Ok(None);
        }
        match policy::verdict(&run.explanation) {
            (State::Queued, _) => {}
            (_, reason) => {
                return self.halt(
                    &mut run,
                    reason.as_deref().unwrap_or("policy_no_longer_satisfied"),
                );
            }
        }
        self.transition(&mut run, Move::to(State::Deploying, Actor::System))?;

        let environment = self.environment(&run.repository, &run.environment)?;
        let mut secrets = BTreeMap::new();
        for name in plane
            .provider
            .required_secrets(&environment.provider_config)
        {
            match (self.rules.secret)(&plane.vault, &environment, &name) {
                Ok(value) => secrets.insert(name, value),
                Err(reason) => return self.halt(&mut run, reason),
            };
        }
        Ok(Some(Execution {
            run_id: run.id,
            repository: run.repository,
            environment: run.environment,
            commit_sha: run.request.bytes.commit_sha,
            artifact_digest: run.request.bytes.artifact_digest,
            input_digest: run.request.input_digest,
            attempt: run.attempt_count,
            deadline: self.now.plus(DEADLINE_SECONDS),
            provider_config: environment.provider_config,
            secrets,
        }))
    }

    fn halt(&self, run: &mut Run, reason: &str) -> Result<Option<Execution>> {
        self.transition(
            run,
            Move::to(State::Failed, Actor::System)
                .because(reason)
                .told_as("worker_halted"),
        )?;
        Ok(None)
    }

    /// Extends the lease once a third of it has gone, and returns the run as it stands.
    pub fn renew(&self, id: &str, worker: &str) -> Result<Run> {
        let mut run = self.leased_run(id, worker)?;
        let due = self.now.plus(LEASE_SECONDS * 2 / 3);
        if run
            .lease
            .as_ref()
            .is_some_and(|lease| lease.expires_at <= due)
        {
            run.lease = self.lease_for(worker);
            self.save(&run)?;
        }
        Ok(run)
    }

    pub fn settle(&self, execution: &Execution, worker: &str, report: Report) -> Result<Run> {
        let mut run = self.leased_run(&execution.run_id, worker)?;
        let ending = (self.rules.settle)(report, run.cancel_requested);
        let secrets: Vec<&str> = execution.secrets.values().map(String::as_str).collect();
        self.end(&mut run, ending, &secrets, "state_changed", Actor::Provider)?;
        Ok(run)
    }

    fn end(
        &self,
        run: &mut Run,
        ending: Ending,
        secrets: &[&str],
        event: &str,
        actor: Actor,
    ) -> Result<()> {
        run.receipt = (self.rules.redact_receipt)(&ending.receipt, secrets);
        let reason = ending
            .reason
            .map(|reason| (self.rules.redact_text)(&reason, secrets));
        self.transition(
            run,
            Move {
                to: ending.state,
                event,
                actor,
                reason: reason.as_deref(),
            },
        )
    }

    /// Takes back every expired lease.
    pub fn reconcile(&self, actor: Actor) -> Result<()> {
        for mut run in self.db.leases_expired_by(self.now)? {
            if run.state == State::Deploying {
                self.end(&mut run, (self.rules.abandoned)(), &[], "recovered", actor)?;
            } else {
                run.lease = None;
                self.save(&run)?;
                self.note(
                    &run,
                    "lease_released",
                    actor,
                    &json!({ "reason": "lease_expired" }),
                )?;
            }
        }
        Ok(())
    }
}
