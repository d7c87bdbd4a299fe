//! The HTTP surface: one request in, one transaction, one JSON answer out.

mod bodies;
mod fields;
mod route;
mod views;

use std::collections::BTreeMap;

use http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};

use bodies::Body;
pub use bodies::{intent, verdict};
pub use route::{Address, Route};

use super::authority::{Action, Caller};
use super::plane::{Plane, Txn, sha256};
use super::records::Answer;
use super::refusal::{Refusal, Result};

const DEFAULT_PAGE: i64 = 25;
const MAX_PAGE: i64 = 100;

/// A request, taken apart.
#[derive(Clone)]
pub struct Call {
    pub path: String,
    /// `None` for a route that does not exist.
    pub address: Option<Address>,
    pub token: Option<String>,
    pub query: BTreeMap<String, String>,
    /// Null unless the body was empty or JSON.
    pub body: Value,
}

pub type Reply = (StatusCode, Value);

impl Call {
    pub fn from_http(request: &http::Request<Vec<u8>>) -> Self {
        let credentials: Vec<_> = request.headers().get_all(AUTHORIZATION).iter().collect();
        let token = match credentials[..] {
            [only] => only.to_str().ok().and_then(|header| header.split_once(' ')),
            _ => None,
        };
        let query = request.uri().query().unwrap_or_default();
        Self {
            path: request.uri().path().into(),
            address: Address::parse(request.method(), request.uri().path()),
            token: token
                .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
                .map(|(_, token)| token.trim().into()),
            query: url::form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
            body: match request.body().trim_ascii() {
                [] => json!({}),
                bytes => serde_json::from_slice(bytes).unwrap_or_default(),
            },
        }
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    fn positive(&self, name: &str) -> Option<i64> {
        self.parameter(name)?
            .parse()
            .ok()
            .filter(|number| *number > 0)
    }

    fn limit(&self) -> i64 {
        self.positive("limit").unwrap_or(DEFAULT_PAGE).min(MAX_PAGE)
    }
}

pub fn to_http((status, body): Reply) -> http::Response<Vec<u8>> {
    let mut response = http::Response::new(body.to_string().into_bytes());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
        .headers_mut()
        .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub fn answer(plane: &Plane, call: &Call) -> Reply {
    let answered = plane.transact(|txn| {
        let token = call.token.as_deref().ok_or(Refusal::InvalidCredential)?;
        let principal = txn.authenticate(token)?;
        let address = call.address.as_ref().ok_or(Refusal::NotFound("route"))?;
        let caller = txn.caller(principal, &address.repository)?;
        // First of all, so that no other refusal can betray a private repository or its contents.
        txn.authorize(&caller, Action::Read)?;
        let body = call
            .body
            .as_object()
            .ok_or_else(|| Refusal::invalid("body", "must be a JSON object"))?;
        let perform = || perform(txn, &caller, address, call, body);
        let key = match address.route {
            Route::PutEnvironment
            | Route::Cancel
            | Route::Decide
            | Route::Publish
            | Route::Issue
            | Route::Revoke => bodies::idempotency_key(body)?,
            _ => None,
        };
        let view = match key {
            Some(key) => once(
                txn,
                sha256(&[token, &caller.repository.name, &key]),
                call,
                perform,
            )?,
            None => perform()?,
        };
        Ok((address.route.success(), view))
    });
    answered.unwrap_or_else(|refusal| refusal.to_wire())
}

/// Performs a keyed write the first time, and repeats its answer after that.
fn once(
    txn: &Txn<'_>,
    key_hash: String,
    call: &Call,
    perform: impl FnOnce() -> Result<Value>,
) -> Result<Value> {
    let mut input = json!([call.path.to_lowercase(), call.body]);
    input.sort_all_objects();
    let input_digest = sha256(&[&input.to_string()]);
    if let Some(first) = txn.db.answer(&key_hash)? {
        return if first.input_digest == input_digest {
            Ok(first.body)
        } else {
            Err(Refusal::IdempotencyConflict)
        };
    }
    let view = perform()?;
    let mut body = view.clone();
    // A grant's token is shown once and never stored.
    body.get_mut("token").map(Value::take);
    txn.db.insert(&Answer {
        key_hash,
        input_digest,
        body,
    })?;
    Ok(view)
}

fn perform(
    txn: &Txn<'_>,
    caller: &Caller,
    address: &Address,
    call: &Call,
    body: &Body,
) -> Result<Value> {
    let (repository, item) = (caller.repository.name.as_str(), address.item.as_str());
    Ok(match address.route {
        Route::ListEnvironments => {
            json!({ "environments": Value::from_iter(txn.db.environments(repository)?.iter().map(views::environment)) })
        }
        Route::PutEnvironment => {
            txn.authorize(caller, Action::Configure)?;
            let environment = bodies::environment(
                body,
                repository,
                item,
                txn.db.environment(repository, item)?,
            )?;
            txn.db.put(&environment)?;
            views::environment(&environment)
        }
        Route::ReadProtection => json!(txn.environment(repository, item)?.protection),
        Route::Request => views::run(&txn.request(caller, bodies::intent(body)?)?),
        Route::ListRuns => {
            let runs = txn.db.page_of_runs(
                repository,
                call.parameter("state"),
                call.parameter("cursor"),
                call.limit(),
            )?;
            let mut page = json!({ "deployments": [], "cursor": runs.last().map(|run| &run.id) });
            page["deployments"] = runs.iter().map(views::run).collect();
            page
        }
        Route::ReadRun => views::run(&txn.own_run(caller, item)?),
        Route::Cancel => {
            views::run(&txn.cancel(caller, item, bodies::precondition(body)?.as_deref())?)
        }
        Route::Decide => {
            let (decision, comment) = bodies::decision(body)?;
            views::run(&txn.decide(caller, item, decision, comment)?)
        }
        Route::ListApprovals => {
            let approvals = txn.db.approvals(&txn.own_run(caller, item)?.id)?;
            json!({ "approvals": Value::from_iter(approvals.iter().map(views::approval)) })
        }
        Route::ListEvents => {
            let after = call.positive("after_sequence").unwrap_or(0);
            let events = txn
                .db
                .events(&txn.own_run(caller, item)?.id, after, call.limit())?;
            // An empty page keeps the poller's place.
            let reached = events.last().map_or(after, |event| event.sequence);
            json!({ "events": Value::from_iter(events.iter().map(views::event)), "after_sequence": reached })
        }
        Route::Publish => views::check(&txn.publish(caller, bodies::verdict(body)?)?),
        Route::Issue => {
            let (grant, token) = txn.issue(caller, bodies::terms(body)?)?;
            views::grant(&grant, &token)
        }
        Route::Revoke => {
            let grant = txn.revoke(caller, item)?;
            json!({ "id": grant.id, "revoked_at": grant.revoked_at })
        }
    })
}
