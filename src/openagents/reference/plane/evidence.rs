//! Checks and approvals, and the waiting runs that they move.

use serde_json::json;

use super::Txn;
use crate::openagents::reference::authority::{Action, Caller};
use crate::openagents::reference::clock::Moment;
use crate::openagents::reference::records::{
    Actor, Approval, Bytes, Check, CheckStatus, Decision, Run, Source,
};
use crate::openagents::reference::refusal::{Refusal, Result};

/// A check result as its publisher states it.
pub struct Verdict {
    pub name: String,
    pub bytes: Bytes,
    pub source: Source,
    pub status: CheckStatus,
    pub evidence_url: Option<String>,
    pub evidence_digest: Option<String>,
    pub valid_until: Option<Moment>,
}

impl Txn<'_> {
    /// Replaces the earlier result of that name for those bytes, keeping the fields not restated.
    pub fn publish(&self, caller: &Caller, verdict: Verdict) -> Result<Check> {
        self.authorize(caller, Action::Publish(&verdict.source))?;
        let subject = (self.rules.subject)(&caller.repository.name, &verdict.bytes);
        let (url, digest, valid_until) = match self.db.check(&subject, &verdict.name)? {
            Some(earlier) => (
                earlier.evidence_url,
                earlier.evidence_digest,
                earlier.valid_until,
            ),
            None => (None, None, None),
        };
        let check = Check {
            subject,
            name: verdict.name,
            bytes: verdict.bytes,
            status: verdict.status,
            evidence_url: verdict.evidence_url.or(url),
            evidence_digest: verdict.evidence_digest.or(digest),
            valid_until: verdict.valid_until.or(valid_until),
            published_at: self.now,
        };
        self.db.put(&check)?;
        for mut run in self.db.in_flight_for_subject(&check.subject)? {
            if run.state.awaits_admission() {
                self.reconsider(&mut run, Actor::System)?;
            }
        }
        Ok(check)
    }

    pub fn decide(
        &self,
        caller: &Caller,
        id: &str,
        decision: Decision,
        comment: Option<String>,
    ) -> Result<Run> {
        let mut run = self.own_run(caller, id)?;
        let environment = self.environment(&run.repository, &run.environment)?;
        self.authorize(caller, Action::Decide(&run, &environment.protection))?;
        if !run.state.awaits_admission() {
            return Err(Refusal::IllegalTransition(run.state));
        }
        let approver = caller.principal.person().unwrap_or_default();
        if self
            .db
            .approvals(id)?
            .iter()
            .any(|earlier| earlier.approver == approver)
        {
            return Err(Refusal::invalid(
                "approver_user_id",
                "has already decided on this request",
            ));
        }
        self.db.insert(&Approval {
            run_id: run.id.clone(),
            approver: approver.into(),
            decision,
            request_digest: run.request.request_digest.clone(),
            comment,
            decided_at: self.now,
        })?;
        let actor = caller.principal.actor();
        self.note(
            &run,
            "approval_recorded",
            actor,
            &json!({ "decision": decision }),
        )?;
        self.reconsider(&mut run, actor)?;
        Ok(run)
    }
}
