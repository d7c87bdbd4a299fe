//! Runs, their event logs, and the bounded ledger that holds them.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::auth::Caller;
use super::error::Refusal;
use super::ids;
use super::wire::{self, Transition};

pub const MANAGEMENT_WORKFLOW: &str = "shakedown.deployment-management";

/// Kept for each tenant, of management runs and of other runs alike.
const MAX_RUNS: usize = 5000;

#[derive(Debug, Clone)]
pub struct Event {
    pub id: String,
    pub kind: &'static str,
    pub payload: Value,
    pub at: Timestamp,
}

impl Event {
    pub fn is_terminal(&self) -> bool {
        matches!(self.kind, "run.completed" | "run.failed")
    }
}

/// A transition that waits for an approver.
#[derive(Debug, Clone)]
pub struct Pending {
    pub agent_id: &'static str,
    pub request: Transition,
    pub node_id: &'static str,
    pub interrupt_id: String,
}

#[derive(Debug, Clone)]
pub struct Run {
    pub id: String,
    pub workflow_id: String,
    pub owner: Caller,
    /// An event's sequence is its position here.
    pub events: Vec<Event>,
    pub pending: Option<Box<Pending>>,
    /// The agent that an eval run scored.
    pub evaluated: Option<&'static str>,
}

impl Run {
    pub fn start(id: String, workflow_id: &str, owner: Caller) -> Self {
        let workflow_id = workflow_id.to_owned();
        let started =
            json!({ "workflowId": workflow_id, "owner": owner.as_owner(), "transport": "rest" });
        let mut run = Self {
            id,
            workflow_id,
            owner,
            events: Vec::new(),
            pending: None,
            evaluated: None,
        };
        run.emit("run.started", started);
        run
    }

    pub fn emit(&mut self, kind: &'static str, payload: Value) {
        self.events.push(Event {
            id: ids::opaque(),
            kind,
            payload,
            at: Timestamp::now(),
        });
    }

    pub fn complete(&mut self) {
        self.emit("run.completed", json!({ "outputs": {} }));
    }

    pub fn fail(&mut self, code: &str, message: &str) {
        self.emit(
            "run.failed",
            json!({ "error": { "code": code, "message": message } }),
        );
    }

    pub fn payload_of(&self, kind: &str) -> Option<&Value> {
        self.events
            .iter()
            .find(|event| event.kind == kind)
            .map(|event| &event.payload)
    }

    /// The event that ended the run.
    pub fn end(&self) -> Option<&Event> {
        self.events.last().filter(|event| event.is_terminal())
    }

    pub fn status(&self) -> &'static str {
        match self.end().map(|event| event.kind) {
            Some("run.completed") => "completed",
            Some(_) => "failed",
            None if self.pending.is_some() => "waiting-approval",
            None => "running",
        }
    }

    pub fn snapshot(&self) -> Value {
        wire::without_nulls(json!({
            "runId": self.id,
            "workflowId": self.workflow_id,
            "status": self.status(),
            "owner": self.owner.as_owner(),
            "eventLogSchemaVersion": 3,
            "currentNodeId": self.pending.as_ref().map(|pending| pending.node_id),
            "error": self.payload_of("run.failed").map(|failed| &failed["error"]),
            "startedAt": self.events.first().map(timestamp),
            "completedAt": self.end().map(timestamp),
        }))
    }

    /// The envelopes of the events from sequence `first` on.
    pub fn envelopes(&self, first: usize) -> Vec<Value> {
        let envelope = |(sequence, event): (usize, &Event)| {
            wire::without_nulls(json!({
                "eventId": event.id,
                "runId": self.id,
                "type": event.kind,
                "sequence": sequence,
                "schemaVersion": 1,
                "timestamp": timestamp(event),
                "nodeId": event.payload.get("nodeId"),
                "payload": event.payload,
            }))
        };
        self.events
            .iter()
            .enumerate()
            .skip(first)
            .map(envelope)
            .collect()
    }
}

fn timestamp(event: &Event) -> String {
    format!("{:.3}", event.at)
}

#[derive(Default)]
pub struct Ledger {
    next_serial: usize,
    by_serial: BTreeMap<usize, Run>,
    serials: HashMap<String, usize>,
    /// Serials by tenant and by whether they are management runs, oldest first.
    /// Apart, so that a flood of one kind cannot push out the other.
    queues: HashMap<(&'static str, bool), VecDeque<usize>>,
}

impl Ledger {
    pub fn insert(&mut self, run: Run) {
        let serial = self.next_serial;
        self.next_serial += 1;
        let kind = (run.owner.tenant, run.workflow_id == MANAGEMENT_WORKFLOW);
        let queue = self.queues.entry(kind).or_default();
        if queue.len() == MAX_RUNS
            && let Some(oldest) = queue
                .pop_front()
                .and_then(|old| self.by_serial.remove(&old))
        {
            self.serials.remove(&oldest.id);
        }
        queue.push_back(serial);
        self.serials.insert(run.id.clone(), serial);
        self.by_serial.insert(serial, run);
    }

    pub fn get(&self, id: &str) -> Result<&Run, Refusal> {
        let run = self
            .serials
            .get(id)
            .and_then(|serial| self.by_serial.get(serial));
        run.ok_or_else(|| Refusal::not_found("run"))
    }

    pub fn get_mut(&mut self, id: &str) -> Result<&mut Run, Refusal> {
        let run = self
            .serials
            .get(id)
            .and_then(|serial| self.by_serial.get_mut(serial));
        run.ok_or_else(|| Refusal::not_found("run"))
    }

    /// The runs with a serial below `before`, newest first.
    pub fn newest(&self, before: usize) -> impl Iterator<Item = (usize, &Run)> {
        self.by_serial
            .range(..before)
            .rev()
            .map(|(serial, run)| (*serial, run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_runs_is_bounded_and_spares_management_runs() {
        let mut ledger = Ledger::default();
        ledger.insert(Run::start(
            "kept".into(),
            MANAGEMENT_WORKFLOW,
            Caller::OPERATOR,
        ));
        for number in 0..=MAX_RUNS {
            ledger.insert(Run::start(number.to_string(), "other", Caller::OPERATOR));
        }
        assert_eq!(ledger.newest(usize::MAX).count(), MAX_RUNS + 1);
        assert_eq!(ledger.serials.len(), MAX_RUNS + 1);
        assert!(ledger.get("kept").is_ok());
        assert!(ledger.get("0").is_err());
    }
}
