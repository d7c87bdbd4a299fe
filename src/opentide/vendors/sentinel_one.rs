//! SentinelOne's STAR custom rules.

use std::collections::HashMap;

use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use wiremock::Request;

use super::call::{Action, Platform, RemoteRule};
use super::wire::{self, Api, Operation, Reply};

const RULES: &str = "/web/api/v2.1/cloud-detection/rules";

pub struct Star;

impl Api for Star {
    fn platform(&self) -> Platform {
        Platform::SentinelOne
    }

    fn hosts(&self) -> &'static [&'static str] {
        &["*.mock.test", "*.sentinelone.net"]
    }

    fn tenant(&self, request: &Request) -> Option<String> {
        let token = wire::token(request, "ApiToken")?;
        // Only the token tells tenants apart, and someone's own must not show in the traffic.
        let fingerprint = || hex::encode(&digest(&SHA256, token.as_bytes()).as_ref()[..4]);
        Some(wire::tenant_named_by(token).unwrap_or_else(fingerprint))
    }

    fn operations(&self, request: &Request) -> Vec<Operation> {
        let Some(rest) = request.url.path().strip_prefix(RULES) else {
            return Vec::new();
        };
        let rule = &wire::json(request)["data"];
        let written = |action, id| {
            let enabled = rule["status"].as_str().map(|status| status == "Active");
            vec![Operation::new(action, id).setting(&rule["name"], enabled)]
        };
        let each = |action, ids: Vec<String>, enabled| {
            let operation = |id: &String| Operation::new(action, Some(id));
            ids.iter()
                .map(|id| operation(id).setting(&Value::Null, enabled))
                .collect()
        };
        let queried = wire::query_ids(request);
        match (request.method.as_str(), rest.trim_matches('/')) {
            ("GET", "") if queried.is_empty() => vec![Operation::new(Action::List, None)],
            ("GET", "") => each(Action::Read, queried, None),
            ("GET", id) => vec![Operation::new(Action::Read, Some(id))],
            ("POST", "") => written(Action::Create, None),
            ("DELETE", "") => each(Action::Delete, filtered_ids(request), None),
            ("PUT", "enable") => each(Action::Update, filtered_ids(request), Some(true)),
            ("PUT", "disable") => each(Action::Update, filtered_ids(request), Some(false)),
            ("PUT", id) if !id.is_empty() => written(Action::Update, Some(id)),
            _ => Vec::new(),
        }
    }

    fn mint(&self, serial: u64) -> String {
        // Nineteen digits, like the real ones: a client that goes through a float corrupts them.
        (1_846_205_937_412_650_001 + serial).to_string()
    }

    fn success(&self, action: Action, _tenant: &str, rules: &[RemoteRule]) -> Reply {
        let affected = rules.len();
        let mut rules = rules.iter().map(|rule| {
            let status = if rule.enabled { "Active" } else { "Disabled" };
            json!({"id": rule.id, "name": rule.name, "status": status})
        });
        let mut data = match action {
            Action::List | Action::Read => rules.collect(),
            Action::Delete => json!({}),
            _ => rules.next().unwrap_or_else(|| json!({})),
        };
        // The enable and disable routes are updates too, and answer with a count.
        if matches!(action, Action::Update | Action::Delete) {
            data["affected"] = affected.into();
        }
        Reply::new(200, json!({"data": data}))
    }

    fn failure(&self, status: u16, message: &str) -> Reply {
        let error = json!({"code": status, "title": message, "detail": message});
        Reply::new(status, json!({"errors": [error]}))
    }
}

/// The ids in a `filter` body, digit for digit, whether sent as strings or as numbers of any size.
fn filtered_ids(request: &Request) -> Vec<String> {
    #[derive(Deserialize)]
    struct Body {
        filter: HashMap<String, Box<RawValue>>,
    }
    let ids = request.body_json::<Body>().ok().and_then(|body| {
        serde_json::from_str::<Vec<Box<RawValue>>>(body.filter.get("ids")?.get()).ok()
    });
    ids.iter()
        .flatten()
        .map(|id| id.get().trim_matches('"').to_owned())
        .collect()
}
