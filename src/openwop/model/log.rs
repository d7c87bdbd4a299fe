//! Reading a run's events, which may come late and in pages.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::api::{Api, Call};
use super::judge::{field_is, fits};
use super::wire::{items, run_path};
use crate::openwop::legs::catalogue::LOG_VALID;
use crate::runner::{Probe, Step, Stop};

/// No run of ours comes near this. It ends the reading of a log that never does.
const MAX_EVENTS: usize = 1000;

pub struct Log {
    pub events: Vec<Value>,
    /// The poll that read the last page.
    pub call: Call,
}

impl Log {
    pub fn status(&self) -> &str {
        self.call.body["status"].as_str().unwrap_or_default()
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status(), "completed" | "failed" | "cancelled")
    }

    pub fn payloads(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.events
            .iter()
            .filter(move |event| event["type"] == kind)
            .map(|event| &event["payload"])
    }

    pub fn holds(&self, kind: &str) -> bool {
        self.payloads(kind).next().is_some()
    }

    /// Each `deployment.*` event's type and payload.
    pub fn deployment_events(&self) -> impl Iterator<Item = (&str, &Value)> {
        let typed = self
            .events
            .iter()
            .filter_map(|event| Some((event["type"].as_str()?, &event["payload"])));
        typed.filter(|(kind, _)| kind.starts_with("deployment."))
    }

    /// The first payload of a type, which must be there and valid.
    pub fn require(&self, probe: &Probe, kind: &str) -> Step<&Value> {
        let payload = self
            .payloads(kind)
            .next()
            .ok_or_else(|| probe.fail(format_args!("{kind} on the run"), self))?;
        fits(probe, kind, payload)?;
        Ok(payload)
    }

    pub fn check_undeployed(&self, probe: &Probe) -> Step {
        probe.check(
            self.deployment_events().next().is_none(),
            "no deployment event on the run",
            self,
        )
    }

    fn check(&self, probe: &Probe, run_id: &str) -> Step {
        fits(probe, "poll", &self.call.body)?;
        field_is(probe, &self.call.body, "runId", run_id)?;
        for event in &self.events {
            fits(probe, "event", event)?;
            field_is(probe, event, "runId", run_id)?;
        }
        let sequences: Vec<_> = self
            .events
            .iter()
            .filter_map(|event| event["sequence"].as_u64())
            .collect();
        probe.check(
            sequences.is_sorted_by(|a, b| a < b),
            "a rising sequence",
            format_args!("{sequences:?}"),
        )?;
        let ids: HashSet<_> = self
            .events
            .iter()
            .map(|event| event["eventId"].as_str())
            .collect();
        probe.check(
            ids.len() == self.events.len(),
            "an eventId for each event",
            "one used twice",
        )
    }
}

/// The types of its events, or the answer that came instead.
impl std::fmt::Display for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kinds: Vec<_> = self
            .events
            .iter()
            .filter_map(|event| event["type"].as_str())
            .collect();
        match (self.call.status(), kinds.is_empty()) {
            (200, true) => f.write_str("no events"),
            (200, false) => write!(f, "the events {}", crate::text::list(&kinds, "and")),
            _ => write!(f, "{} from the poll", self.call),
        }
    }
}

impl Api<'_> {
    /// Reads the log until it is `complete` or `patience` is spent, and gives it as it then is.
    pub fn await_log(
        &self,
        run_id: &str,
        patience: Duration,
        complete: impl Fn(&Log) -> bool,
    ) -> Step<Log> {
        let mut latest = None;
        self.probe.poll_for(patience, || {
            let log = latest.insert(self.read_log(run_id)?);
            Ok(complete(log).then_some(()))
        })?;
        let log = latest.ok_or_else(|| Stop::blocked("the log was never read"))?;
        if log.call.status() == 200 {
            self.judge
                .rule(LOG_VALID, &[&log.call], |probe| log.check(probe, run_id))?;
        }
        Ok(log)
    }

    /// Reads the log once the run is over. A run that does not end is no verdict on the host.
    pub fn await_end(&self, run_id: &str) -> Step<Log> {
        self.await_end_or(run_id, |_| false)
    }

    /// The same, but a log that holds `enough` will do.
    pub fn await_end_or(&self, run_id: &str, enough: impl Fn(&Log) -> bool) -> Step<Log> {
        let is_ready = |log: &Log| log.is_over() || enough(log);
        let log = self.await_log(run_id, self.probe.timeout(), is_ready)?;
        if is_ready(&log) {
            return Ok(log);
        }
        let timeout = self.probe.timeout();
        Err(Stop::Blocked(format!(
            "the run {run_id} did not end within {timeout:?}, and shows {log}"
        )))
    }

    fn read_log(&self, run_id: &str) -> Step<Log> {
        let path = format!("{}/events/poll?timeout=1", run_path(run_id));
        let call = self.get(&path)?;
        let mut log = Log {
            events: items(&call.body["events"]).to_vec(),
            call,
        };
        while let Some(cursor) = log
            .events
            .last()
            .and_then(|event| event["sequence"].as_u64())
            && log.call.body["lastSequence"]
                .as_u64()
                .is_some_and(|last| cursor < last)
            && log.events.len() < MAX_EVENTS
        {
            let page = self.get(&format!("{path}&afterSequence={cursor}"))?;
            let fresh: Vec<_> = items(&page.body["events"])
                .iter()
                .filter(|event| event["sequence"].as_u64() > Some(cursor))
                .cloned()
                .collect();
            if fresh.is_empty() {
                break;
            }
            log.events.extend(fresh);
            log.call = page;
        }
        Ok(log)
    }
}
