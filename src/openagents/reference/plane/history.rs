//! Changing a run: every transition is checked against the stored row and leaves an event.

use serde_json::{Map, Value, json};

use super::Txn;
use crate::openagents::reference::authority::{Action, Caller};
use crate::openagents::reference::lifecycle::State;
use crate::openagents::reference::records::{Actor, Event, Run};
use crate::openagents::reference::redact;
use crate::openagents::reference::refusal::{Refusal, Result};

const MAX_REASON_CHARS: usize = 80;

/// A transition, and how its event tells it.
pub struct Move<'a> {
    pub to: State,
    pub event: &'a str,
    pub actor: Actor,
    pub reason: Option<&'a str>,
}

impl<'a> Move<'a> {
    pub fn to(to: State, actor: Actor) -> Self {
        Self {
            to,
            event: "state_changed",
            actor,
            reason: None,
        }
    }

    pub fn because(self, reason: &'a str) -> Self {
        Self {
            reason: Some(reason),
            ..self
        }
    }

    pub fn told_as(self, event: &'a str) -> Self {
        Self { event, ..self }
    }
}

impl Txn<'_> {
    pub fn transition(&self, run: &mut Run, step: Move<'_>) -> Result<()> {
        let (from, to) = (run.state, step.to);
        if !(self.rules.is_legal)(from, to) {
            return Err(Refusal::IllegalTransition(from));
        }
        run.state = to;
        if to == State::Deploying {
            run.started_at = Some(self.now);
        }
        if to.is_terminal() {
            run.finished_at = Some(self.now);
            run.result_reason = step
                .reason
                .map(|reason| redact::cut(reason, MAX_REASON_CHARS));
        }
        let frees_its_lane = to.is_terminal() && run.lease.take().is_some();
        if frees_its_lane || to == State::Queued {
            self.made_work.set(true);
        }
        self.swap(run, from)?;
        let detail = step
            .reason
            .map_or_else(|| json!({}), |reason| json!({ "reason": reason }));
        self.append(run, step.event, (Some(from), Some(to)), step.actor, &detail)
    }

    /// Stores a change that leaves the state as it is.
    pub(super) fn save(&self, run: &Run) -> Result<()> {
        self.swap(run, run.state)
    }

    fn swap(&self, run: &Run, expected: State) -> Result<()> {
        if self.db.swap_run(run, expected)? {
            return Ok(());
        }
        Err(Refusal::PreconditionFailed(self.run(&run.id)?.state))
    }

    /// Records something that happened to a run without moving it.
    pub(super) fn note(&self, run: &Run, event: &str, actor: Actor, detail: &Value) -> Result<()> {
        self.append(run, event, (None, None), actor, detail)
    }

    pub(super) fn append(
        &self,
        run: &Run,
        kind: &str,
        (from_state, to_state): (Option<State>, Option<State>),
        actor: Actor,
        detail: &Value,
    ) -> Result<()> {
        self.db.insert(&Event {
            run_id: run.id.clone(),
            sequence: self.db.next_sequence(&run.id)?,
            kind: kind.into(),
            from_state,
            to_state,
            detail: detail
                .as_object()
                .map_or_else(Map::new, redact::event_detail),
            actor,
            occurred_at: self.now,
        })
    }

    pub fn cancel(&self, caller: &Caller, id: &str, if_state: Option<&str>) -> Result<Run> {
        let mut run = self.own_run(caller, id)?;
        self.authorize(caller, Action::Cancel(&run))?;
        if if_state.is_some_and(|expected| expected != run.state.name()) {
            return Err(Refusal::PreconditionFailed(run.state));
        }
        let actor = caller.principal.actor();
        let asked_before = std::mem::replace(&mut run.cancel_requested, true);
        if run.state != State::Deploying {
            self.transition(
                &mut run,
                Move::to(State::Cancelled, actor).because("cancelled_by_request"),
            )?;
        } else if !asked_before {
            // Only the worker knows how far the provider has got.
            self.save(&run)?;
            self.note(&run, "cancellation_requested", actor, &json!({}))?;
        }
        Ok(run)
    }
}
