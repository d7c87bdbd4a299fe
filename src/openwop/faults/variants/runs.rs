//! Hosts whose runs hold other events, or show them at another pace.

use http::Method;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Variant, variant};
use crate::openwop::faults::rig::{Answer, is_kind, remove};
use crate::openwop::faults::runs::append;
use crate::openwop::reference::lock;
use crate::openwop::reference::runs::{Ledger, MANAGEMENT_WORKFLOW};
use crate::openwop::reference::wire::State::Active;

/// Well within the patience that the legs have for the reference.
const LATENESS: SignedDuration = SignedDuration::from_millis(5);

fn is_recent(event: &Value) -> bool {
    let at = event["timestamp"]
        .as_str()
        .and_then(|at| at.parse::<Timestamp>().ok());
    at.is_some_and(|at| Timestamp::now().duration_since(at) < LATENESS)
}

fn hide_young_run(answer: &mut Answer) {
    let first = &answer.body["events"][0];
    if first["sequence"] == 0 && is_recent(first) {
        answer.body = json!({
            "runId": answer.body["runId"],
            "events": [],
            "lastSequence": -1,
            "status": "pending",
            "isTerminal": false,
        });
    }
}

fn add_extra_events(events: &mut Vec<Value>) {
    let restoration = |rollback: &Value| {
        json!({
            "agentId": rollback["agentId"],
            "version": rollback["toVersion"],
            "fromState": Active,
            "toState": Active,
        })
    };
    append(
        events,
        "deployment.rolled-back",
        "deployment.state-changed",
        restoration,
    );
    append(
        events,
        "run.completed",
        "acme.audited",
        |_| json!({ "anything": [null] }),
    );
}

fn reopen_management_runs(ledger: &mut Ledger) {
    let completed: Vec<_> = ledger
        .newest(usize::MAX)
        .filter(|(_, run)| run.workflow_id == MANAGEMENT_WORKFLOW && run.status() == "completed")
        .map(|(_, run)| run.id.clone())
        .collect();
    for id in completed {
        if let Ok(run) = ledger.get_mut(&id) {
            run.events.pop();
        }
    }
}

pub const VARIANTS: &[Variant] = &[
    variant(
        "late-events",
        "Events appear a moment after the answer, even on a run that is over.",
        |rig| {
            rig.on_events(|events| events.retain(|event| !is_recent(event)));
        },
    ),
    variant(
        "slow-runs",
        "A run is pending for a moment, with no events yet.",
        |rig| rig.on_answer(hide_young_run),
    ),
    variant(
        "sparse-events",
        "A management run has no start or end event, and events omit what is optional.",
        |rig| {
            rig.on_events(|events| {
                if events.iter().any(|event| is_kind(event, "deployment.")) {
                    events.retain(|event| !is_kind(event, "run."));
                }
            });
            rig.on_payload("deployment.", |payload| {
                ["channel", "canaryPercent", "reason"]
                    .into_iter()
                    .for_each(|field| remove(payload, field))
            });
        },
    ),
    variant(
        "paged-events",
        "A poll gives two events at a time.",
        |rig| rig.on_events(|events| events.truncate(2)),
    ),
    variant(
        "extra-events",
        "A rollback also records the restored version's state, and runs hold vendor events.",
        |rig| rig.on_events(add_extra_events),
    ),
    variant(
        "endless-management-runs",
        "A management run that was carried out stays `running`, and its stream stays open.",
        |rig| {
            rig.around(|next, request| {
                let is_post = request.method() == Method::POST;
                let response = next.call(request);
                if is_post {
                    reopen_management_runs(&mut lock(&next.host.ledger));
                }
                response
            });
        },
    ),
    variant(
        "decision-after-approval",
        "A gated run shows its authorization decision only once it is answered.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.body["status"] == "waiting-approval"
                    && let Some(Value::Array(events)) = answer.body.get_mut("events")
                {
                    events.retain(|event| !is_kind(event, "authorization."));
                }
            });
        },
    ),
];
