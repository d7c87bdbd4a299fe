//! Faults in environments, identity, idempotency and listing.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Change::{Rule, Sql, Wire};
use super::{Flaw, elements, flaw};
use crate::openagents::host::Inner;
use crate::openagents::reference::api::{Call, Reply, Route};
use crate::openagents::reference::plane::sha256;
use crate::openagents::reference::refusal::Refusal;

pub const FLAWS: &[Flaw] = &[
    flaw("put-ignores-false", "env-roundtrip pol-freeze", "A PUT cannot set a field back to false, zero or empty.",
        Wire(|inner, call| inner.asking(Route::PutEnvironment, call, |call| {
            let is_set = |value: &Value| *value != false && *value != 0 && *value != json!([]);
            let policy = call.body.get_mut("protection").and_then(Value::as_object_mut);
            policy.into_iter().for_each(|policy| policy.retain(|key, value| key == "separation_of_duties" || is_set(value)));
        }))),
    flaw("separation-off-by-default", "env-roundtrip apr-self", "Separation of duties is off unless it is asked for.",
        Wire(|inner, call| inner.asking(Route::PutEnvironment, call, |call| default_policy(call, "separation_of_duties", false.into())))),
    flaw("approvals-unbounded", "env-validation", "More than 10 required approvals are taken as 10.",
        Wire(|inner, call| inner.asking(Route::PutEnvironment, call, |call| {
            if call.body["protection"]["required_approvals"].as_i64() > Some(10) {
                call.body["protection"]["required_approvals"] = 10.into();
            }
        }))),
    flaw("any-provider", "env-validation", "An unknown provider is bound as the fake one.",
        Wire(|inner, call| inner.asking(Route::PutEnvironment, call, |call| call.body["provider"] = "fake".into()))),
    flaw("secret-values-stored", "env-secret-names", "A `secrets` map is kept in the provider's configuration.",
        Wire(|inner, call| inner.asking(Route::PutEnvironment, call, |call| {
            if let Some(secrets) = call.body.get("secrets").cloned() {
                call.body["provider_config"] = secrets;
            }
        }))),
    flaw("request-answers-201", "req-shape", "A request is answered 201.",
        Wire(|inner, call| inner.instead_of(Route::Request, 202, call, |_, (_, run)| (StatusCode::CREATED, run)))),
    flaw("list-drops-request", "req-shape", "Listed runs lack their request.",
        Wire(|inner, call| inner.showing(Route::ListRuns, call, |_, page| {
            elements(&mut page["deployments"]).for_each(|run| run["request"] = Value::Null);
        }))),
    flaw("short-sha-resolved", "req-exact-commit", "An abbreviated commit is resolved.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            let short = call.body["commit_sha"].as_str().unwrap_or("none").to_owned();
            if let Some(full) = commits(inner, call).into_iter().find(|commit| commit.starts_with(&short)) {
                call.body["commit_sha"] = full.into();
            }
        }))),
    flaw("digest-label-optional", "req-exact-digest", "A digest without a label is taken as SHA-256.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            if let Some(bare) = call.body["artifact_digest"].as_str().filter(|digest| !digest.contains(':')) {
                call.body["artifact_digest"] = format!("sha256:{bare}").into();
            }
        }))),
    flaw("any-digest-label", "req-sha256-only", "A digest may carry any algorithm's label, as upstream allows.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            let parts = call.body["artifact_digest"].as_str().and_then(|digest| digest.split_once(':'));
            if let Some((_, hex)) = parts.filter(|(label, _)| !["", "sha256"].contains(label)) {
                call.body["artifact_digest"] = format!("sha256:{}", sha256(&[hex])).into();
            }
        }))),
    flaw("short-digest-padded", "req-sha256-only", "A digest of 32 to 63 digits is taken.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            let hex = call.body["artifact_digest"].as_str().and_then(|digest| digest.strip_prefix("sha256:"));
            if let Some(hex) = hex.filter(|hex| hex.len() >= 32) {
                call.body["artifact_digest"] = format!("sha256:{hex:0<64}").into();
            }
        }))),
    flaw("input-digest-omits-artifact", "req-digests", "The input digest that a run shows covers the commit alone.",
        Wire(|inner, call| {
            let (status, mut body) = inner.answer(call);
            if let Some(commit) = body["request"]["commit_sha"].as_str() {
                body["input_digest"] = sha256(&[commit]).into();
            }
            (status, body)
        })),
    flaw("keys-ignore-case", "idem-replay", "Keys that differ only in case are one key.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            if let Some(Value::String(key)) = call.body.get_mut("idempotency_key") {
                key.make_ascii_lowercase();
            }
        }))),
    flaw("ref-picks-commit", "req-provenance", "A branch that exists is resolved, and its head is deployed.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            let known = commits(inner, call);
            if call.body["source_ref"] == "refs/heads/trunk" && known.iter().any(|commit| call.body["commit_sha"] == *commit) {
                call.body["commit_sha"] = known.first().cloned().into();
            }
        }))),
    flaw("bare-not-found", "req-unknowns", "A 404 has no error envelope.",
        Wire(|inner, call| match inner.answer(call) {
            (StatusCode::NOT_FOUND, _) => (StatusCode::NOT_FOUND, json!({ "errors": { "detail": "Not Found" } })),
            reply => reply,
        })),
    flaw("environment-made-on-demand", "req-unknowns", "A request for an unknown environment creates it, unprotected.",
        Wire(|inner, call| inner.instead_of(Route::Request, 404, call, |call, _| {
            inner.answer(call.to(Route::PutEnvironment, &call.body["environment"], json!({ "kind": "preview", "provider": "fake" })));
            inner.answer(call)
        }))),
    flaw("no-worker-no-verdict", "req-no-worker", "Without a worker, an admitted run stays `requested`.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON runs WHEN OLD.state = 'requested' AND NEW.state = 'queued' BEGIN
             UPDATE runs SET record = json_set(record, '$.state', 'requested') WHERE id = NEW.id; END")).on("no-worker"),
    flaw("keys-ignored", "idem-replay idem-conflict run-once", "Every request makes a new run.",
        Rule(|rules| rules.key_scope = |_, _| Uuid::new_v4().to_string())),
    flaw("keys-per-caller", "idem-replay", "A key is spent only for whoever used it.",
        Rule(|rules| rules.key_scope = |environment, principal| format!("{}/{} {:?}", environment.repository, environment.name, principal.person()))),
    flaw("keys-freed-at-the-end", "idem-replay idem-conflict", "A key can be used again once its run has ended.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON runs WHEN NEW.finished_at IS NOT NULL BEGIN
             UPDATE runs SET record = json_set(record, '$.key_scope', id) WHERE id = NEW.id; END")),
    flaw("keys-race", "idem-replay", "Copies of a request that arrive together each make a run.", Wire(racing_keys)),
    flaw("replay-adds-event", "idem-replay", "A repeated request appends to the run's history.",
        Wire(|inner, call| {
            let asked_at = inner.plane.clock.now().to_string();
            inner.showing(Route::Request, call, |_, run| {
                if run["created_at"].as_str() < Some(&asked_at) {
                    inner.tamper(super::history::REPEAT_FIRST_EVENT, &run["id"]);
                }
            })
        })),
    flaw("key-ignores-digest", "idem-conflict", "A spent key with another digest returns the first run.",
        Rule(|rules| rules.repeats = |first, again| first.bytes.commit_sha == again.bytes.commit_sha)),
    flaw("key-ignores-commit", "idem-conflict", "A spent key with another commit returns the first run.",
        Rule(|rules| rules.repeats = |first, again| first.bytes.artifact_digest == again.bytes.artifact_digest)),
    flaw("replay-before-authority", "auth-writers", "A spent key returns its run before the sender's authority is checked.",
        Wire(|inner, call| inner.instead_of(Route::Request, 403, call, |call, refusal| {
            let listing = Call { query: [("limit".into(), "100".into())].into(), ..call.to(Route::ListRuns, &Value::Null, json!({})) };
            let mut page = inner.answer(listing).1;
            let first = elements(&mut page["deployments"]).find(|run| run["request"]["idempotency_key"] == call.body["idempotency_key"]);
            first.map_or(refusal, |run| (StatusCode::ACCEPTED, run.take()))
        }))),
    flaw("pages-oldest-first", "list-pages", "Each page is in reverse order.",
        Wire(|inner, call| inner.showing(Route::ListRuns, call, |_, page| page["deployments"].as_array_mut().into_iter().for_each(|runs| runs.reverse())))),
    flaw("cursor-skips-a-run", "list-pages", "The cursor points one run too far.",
        Wire(|inner, call| inner.showing(Route::ListRuns, call, |call, page| {
            let Some(cursor) = page["cursor"].as_str() else { return };
            let mut next = call.clone();
            next.query.extend([("cursor".into(), cursor.into()), ("limit".into(), "1".into())]);
            page["cursor"] = inner.answer(next).1["cursor"].take();
        }))),
    flaw("state-filter-ignored", "list-pages", "The list ignores `state`.",
        Wire(|inner, call| inner.asking(Route::ListRuns, call, |call| drop(call.query.remove("state"))))),
    flaw("limit-ignored", "list-pages", "The list ignores `limit`.",
        Wire(|inner, call| inner.asking(Route::ListRuns, call, |call| drop(call.query.remove("limit"))))),
    flaw("limit-unbounded", "list-bounded", "A `limit` above 100 is honoured.",
        Wire(|inner, call| inner.showing(Route::ListRuns, call, |call, page| {
            let wants_more = call.query.get("limit").and_then(|limit| limit.parse().ok()) > Some(100);
            let Some(cursor) = page["cursor"].as_str().filter(|_| wants_more) else { return };
            let mut next = call.clone();
            next.query.insert("cursor".into(), cursor.into());
            let mut more = inner.answer(next).1;
            page["deployments"] = elements(&mut page["deployments"]).chain(elements(&mut more["deployments"])).map(Value::take).collect();
        }))),
];

/// Gives a PUT's policy this value if it states none.
pub fn default_policy(call: &mut Call, key: &str, value: Value) {
    let policy = &mut call.body["protection"];
    if (policy.is_null() || policy.is_object()) && policy[key].is_null() {
        policy[key] = value;
    }
}

fn commits(inner: &Inner<'_>, call: &Call) -> Vec<String> {
    let name = call
        .address
        .as_ref()
        .map_or("", |address| &address.repository);
    let repository = inner.plane.transact(|txn| {
        txn.db
            .repository(name)?
            .ok_or(Refusal::NotFound("repository"))
    });
    repository
        .map(|repository| repository.commits)
        .unwrap_or_default()
}

/// Looks a key up, and stores it only some time later.
fn racing_keys(inner: &Inner<'_>, mut call: Call) -> Reply {
    static UNSTORED: Mutex<Vec<Value>> = Mutex::new(Vec::new());
    let unstored = || UNSTORED.lock().unwrap_or_else(PoisonError::into_inner);
    let key = call.body["idempotency_key"].clone();
    if !call.is(Route::Request) || key.is_null() {
        return inner.answer(call);
    }
    let mut pending = unstored();
    if pending.contains(&key) {
        call.body["idempotency_key"] = Uuid::new_v4().to_string().into();
    }
    pending.push(key.clone());
    drop(pending);
    std::thread::sleep(Duration::from_millis(50));
    unstored().retain(|other| *other != key);
    inner.answer(call)
}
