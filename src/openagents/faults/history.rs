//! Faults in the lifecycle and in its events.

use serde_json::{Value, json};

use super::Change::{Rule, Sql, Wire};
use super::{Flaw, elements, flaw};
use crate::openagents::reference::api::Route;
use crate::openagents::reference::lifecycle::{State, is_legal};

/// Appends a copy of a run's first event that changes no state.
pub const REPEAT_FIRST_EVENT: &str = "INSERT INTO events (record)
    SELECT json_set(record, '$.to_state', NULL, '$.sequence', (SELECT max(sequence) + 1 FROM events WHERE run_id = ?))
    FROM events WHERE run_id = ? AND sequence = 1";

pub const FLAWS: &[Flaw] = &[
    flaw("if-state-ignored", "cancel-precondition", "A cancel's precondition is ignored.",
        Wire(|inner, call| inner.asking(Route::Cancel, call, |call| call.drop_field("if_state")))),
    flaw("checking-cannot-be-cancelled", "cancel-any-state ref-transition-table", "The edge from `checking` to `cancelled` is missing.",
        Rule(|rules| rules.is_legal = |from, to| is_legal(from, to) && (from, to) != (State::Checking, State::Cancelled))),
    flaw("queued-cannot-be-cancelled", "cancel-any-state", "The edge from `queued` to `cancelled` is missing.",
        Rule(|rules| rules.is_legal = |from, to| is_legal(from, to) && (from, to) != (State::Queued, State::Cancelled))).on("no-worker"),
    flaw("failed-can-be-cancelled", "life-terminal ref-transition-table", "A failed run can still be cancelled.",
        Rule(|rules| rules.is_legal = |from, to| is_legal(from, to) || (from, to) == (State::Failed, State::Cancelled))),
    flaw("cancel-twice-succeeds", "life-terminal life-races", "Cancelling a cancelled run is answered 200.",
        Wire(|inner, call| inner.instead_of(Route::Cancel, 409, call, |call, refusal| {
            let (status, run) = inner.answer(call.to(Route::ReadRun, &call.item(), json!({})));
            if run["state"] == "cancelled" { (status, run) } else { refusal }
        }))),
    flaw("check-revives-failed-run", "life-terminal", "A green check brings back the runs that it had failed.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON checks WHEN NEW.record ->> 'status' = 'succeeded' BEGIN
             UPDATE runs SET record = json_set(record, '$.state', 'checking', '$.finished_at', NULL)
             WHERE subject = NEW.subject AND state = 'failed'; END")),
    flaw("queued-can-succeed", "ref-transition-table", "The table lets a run succeed without deploying.",
        Rule(|rules| rules.is_legal = |from, to| is_legal(from, to) || (from, to) == (State::Queued, State::Succeeded))),
    flaw("supersede-leaves-no-event", "evt-history", "Superseding a run writes no event.",
        Sql("CREATE TEMP TRIGGER fault BEFORE INSERT ON events WHEN NEW.record ->> 'to_state' = 'superseded' BEGIN SELECT RAISE(IGNORE); END")),
    flaw("sequence-has-gaps", "evt-history", "Events that change no state use up a number and are not shown.",
        Wire(|inner, call| inner.showing(Route::ListEvents, call, |_, page| {
            page["events"].as_array_mut().into_iter().for_each(|events| events.retain(|event| !event["to_state"].is_null()));
        }))),
    flaw("cancel-rewrites-history", "evt-history", "Cancelling a run alters its first event.",
        Sql("DROP TRIGGER events_are_never_changed;
             CREATE TEMP TRIGGER fault AFTER UPDATE ON runs WHEN NEW.state = 'cancelled' BEGIN
             UPDATE events SET record = json_set(record, '$.detail.cancelled', 1) WHERE run_id = NEW.id AND sequence = 1; END")),
    flaw("events-lose-from-state", "evt-history", "A failure's event always claims to leave from `requested`.",
        Wire(|inner, call| inner.showing(Route::ListEvents, call, |_, page| {
            elements(&mut page["events"]).filter(|event| event["to_state"] == "failed").for_each(|event| event["from_state"] = "requested".into());
        }))),
    flaw("finish-time-missing", "evt-history", "Only a run that deployed gets `finished_at`.",
        Wire(|inner, call| {
            let (status, mut body) = inner.answer(call);
            if body.get("started_at").is_some_and(Value::is_null) {
                body["finished_at"] = Value::Null;
            }
            (status, body)
        })),
    flaw("after-sequence-inclusive", "evt-paging", "`after_sequence` includes the event that it names.",
        Wire(|inner, call| inner.asking(Route::ListEvents, call, |call| {
            let after = call.query.get("after_sequence").and_then(|after| after.parse().ok()).unwrap_or(0_i64);
            call.query.insert("after_sequence".into(), after.saturating_sub(1).to_string());
        }))),
    flaw("event-limit-ignored", "evt-paging", "The events route ignores `limit`.",
        Wire(|inner, call| inner.asking(Route::ListEvents, call, |call| drop(call.query.remove("limit"))))),
    flaw("comment-in-event", "evt-redaction", "A decision's comment goes into its event unmasked.",
        Sql("DROP TRIGGER events_are_never_changed;
             CREATE TEMP TRIGGER fault AFTER INSERT ON events WHEN NEW.record ->> 'kind' = 'approval_recorded' BEGIN
             UPDATE events SET record = json_set(record, '$.detail.comment',
                 (SELECT record ->> 'comment' FROM approvals ORDER BY position DESC LIMIT 1))
             WHERE rowid = NEW.rowid; END")),
    flaw("events-unbounded", "evt-history", "A refusal's event carries a payload of any size.",
        Wire(|inner, call| inner.showing(Route::ListEvents, call, |_, page| {
            elements(&mut page["events"]).filter(|event| event["type"] == "policy_denied").for_each(|event| event["detail"]["trace"] = "at policy\n".repeat(500).into());
        }))),
];
