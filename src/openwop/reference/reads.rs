//! Reading runs: snapshot, list, poll, stream and eval summary.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use serde_json::{Value, json};

use super::auth::Caller;
use super::error::Refusal;
use super::runs::{Ledger, Run};
use super::wire::{self, Request, Response};
use super::{Host, lock};
use crate::net::server::Streamed;

pub const MAX_PAGE: usize = 100;
const STREAM_MODES: [&str; 4] = ["updates", "values", "messages", "debug"];
/// A quiet stream sends a comment this often, which is how a departed reader is noticed.
const KEEP_ALIVE: Duration = Duration::from_secs(1);

impl Host {
    pub(super) fn snapshot(&self, run_id: &str) -> Result<Response, Refusal> {
        Ok(wire::json(
            StatusCode::OK,
            &lock(&self.ledger).get(run_id)?.snapshot(),
        ))
    }

    pub(super) fn list_runs(&self, caller: Caller, request: &Request) -> Result<Response, Refusal> {
        let limit = wire::query_number(request, "limit", 1..=usize::MAX)?
            .map_or(MAX_PAGE, |n| n.min(MAX_PAGE));
        let cursor = wire::query_number(request, "cursor", 0..=usize::MAX)?.unwrap_or(usize::MAX);
        let (workflow, status) = (
            wire::query(request, "workflowId"),
            wire::query(request, "status"),
        );
        let ledger = lock(&self.ledger);
        let mut matching = ledger.newest(cursor).filter(|(_, run)| {
            run.owner.tenant == caller.tenant
                && workflow.as_ref().is_none_or(|id| *id == run.workflow_id)
                && status.as_ref().is_none_or(|status| status == run.status())
        });
        let runs: Vec<Value> = matching
            .by_ref()
            .take(limit)
            .map(|(_, run)| run.snapshot())
            .collect();
        let next = matching.next().map(|(serial, _)| (serial + 1).to_string());
        Ok(wire::json(
            StatusCode::OK,
            &wire::without_nulls(json!({ "runs": runs, "nextCursor": next })),
        ))
    }

    pub(super) fn poll(&self, run_id: &str, request: &Request) -> Result<Response, Refusal> {
        let after = wire::query_number(request, "afterSequence", 0..=usize::MAX - 1)?;
        let first = after.map_or(0, |after| after + 1);
        let seconds = wire::query_number(request, "timeout", 1..=60)?.unwrap_or(30);
        let run = self.await_events(run_id, first, Duration::from_secs(seconds as u64))?;
        let page = json!({
            "runId": run.id,
            "events": run.envelopes(first),
            "lastSequence": run.events.len() - 1,
            "status": run.status(),
            "isTerminal": run.end().is_some(),
        });
        Ok(wire::json(StatusCode::OK, &page))
    }

    /// Every mode gives the whole log: these workflows have no values or messages to add.
    pub(super) fn stream(
        self: &Arc<Self>,
        run_id: &str,
        request: &Request,
    ) -> Result<Response, Refusal> {
        let modes = wire::query(request, "streamMode");
        if modes.is_some_and(|modes| !modes.split(',').all(|mode| STREAM_MODES.contains(&mode))) {
            let message = format!("streamMode takes {}", STREAM_MODES.join(", "));
            return Err(Refusal::new(
                StatusCode::BAD_REQUEST,
                "unsupported_stream_mode",
                message,
            ));
        }
        let mut next = match wire::header(request, "last-event-id").map(str::parse::<usize>) {
            None => 0,
            Some(Ok(last)) => last.saturating_add(1),
            Some(Err(_)) => return Err(Refusal::invalid("Last-Event-ID is not a sequence")),
        };
        lock(&self.ledger).get(run_id)?;

        let (host, run_id) = (Arc::clone(self), run_id.to_owned());
        let frames = std::iter::from_fn(move || {
            let run = host.await_events(&run_id, next, KEEP_ALIVE).ok()?;
            let events = run.envelopes(next);
            next += events.len();
            match (events.is_empty(), run.end()) {
                (true, Some(_)) => None,
                (true, None) => Some(b": waiting\n\n".to_vec()),
                (false, _) => Some(events.iter().map(frame).collect::<String>().into_bytes()),
            }
        });
        let mut response = Response::default();
        wire::set_header(&mut response, CONTENT_TYPE, "text/event-stream");
        wire::set_header(&mut response, CACHE_CONTROL, "no-cache");
        response.extensions_mut().insert(Streamed::new(frames));
        Ok(response)
    }

    /// The run, as soon as it has an event at sequence `first`, is over, or `patience` is spent.
    fn await_events(&self, run_id: &str, first: usize, patience: Duration) -> Result<Run, Refusal> {
        let is_quiet = |ledger: &mut Ledger| {
            ledger
                .get(run_id)
                .is_ok_and(|run| run.events.len() <= first && run.end().is_none())
        };
        let (ledger, _) = self
            .ledger_changed
            .wait_timeout_while(lock(&self.ledger), patience, is_quiet)
            .unwrap_or_else(PoisonError::into_inner);
        ledger.get(run_id).cloned()
    }

    pub(super) fn eval_summary(&self, run_id: &str) -> Result<Response, Refusal> {
        let ledger = lock(&self.ledger);
        let run = ledger.get(run_id)?;
        let payload = |kind| {
            run.payload_of(kind)
                .ok_or_else(|| Refusal::not_found("eval run"))
        };
        let mut summary = payload("eval.completed")?.clone();
        for field in ["suiteId", "suiteVersion"] {
            summary[field] = payload("eval.started")?[field].clone();
        }
        summary["tasks"] = json!([payload("eval.scored")?]);
        Ok(wire::json(StatusCode::OK, &summary))
    }
}

fn frame(envelope: &Value) -> String {
    let kind = envelope["type"].as_str().unwrap_or_default();
    format!(
        "id: {}\nevent: {kind}\ndata: {envelope}\n\n",
        envelope["sequence"]
    )
}
