//! CrowdStrike Falcon's correlation rules.

use serde_json::{Value, json};
use wiremock::Request;

use super::call::{Action, Platform, RemoteRule};
use super::wire::{self, Api, Operation, Reply};

const TOKEN: &str = "/oauth2/token";
const RULES: &str = "/correlation-rules/entities/rules/v1";

pub struct Falcon;

impl Api for Falcon {
    fn platform(&self) -> Platform {
        Platform::Crowdstrike
    }

    fn hosts(&self) -> &'static [&'static str] {
        &[
            "api.crowdstrike.com",
            "api.us-2.crowdstrike.com",
            "api.eu-1.crowdstrike.com",
            "api.laggar.gcw.crowdstrike.com",
            "api.falcon.us-gov-2.crowdstrike.mil",
        ]
    }

    fn tenant(&self, request: &Request) -> Option<String> {
        if request.url.path() == TOKEN {
            wire::form_field(request, "client_secret")?;
            wire::form_field(request, "client_id").map(|id| wire::tenant_identified_by(&id))
        } else {
            wire::tenant_named_by(wire::token(request, "Bearer")?)
        }
    }

    fn operations(&self, request: &Request) -> Vec<Operation> {
        let written = |action, rule: &Value| {
            let enabled = rule["status"].as_str().map(|status| status == "active");
            Operation::new(action, rule["id"].as_str()).setting(&rule["name"], enabled)
        };
        let queried = wire::query_ids(request);
        let each = |action| {
            queried
                .iter()
                .map(move |id| Operation::new(action, Some(id)))
        };
        let body = wire::json(request);
        match (request.method.as_str(), request.url.path()) {
            ("POST", TOKEN) => vec![Operation::new(Action::Auth, None)],
            ("POST", RULES) => vec![written(Action::Create, &body)],
            ("PATCH", RULES) => (body.as_array().into_iter().flatten())
                .map(|rule| written(Action::Update, rule))
                .collect(),
            ("DELETE", RULES) => each(Action::Delete).collect(),
            ("GET", RULES) if !queried.is_empty() => each(Action::Read).collect(),
            ("GET", path) if path.starts_with("/correlation-rules/") => {
                vec![Operation::new(Action::List, None)]
            }
            _ => Vec::new(),
        }
    }

    fn mint(&self, serial: u64) -> String {
        format!("0c5e7b2af4d8419b8e3d6a1f{serial:08x}")
    }

    fn success(&self, action: Action, tenant: &str, rules: &[RemoteRule]) -> Reply {
        if action == Action::Auth {
            let token = wire::credential(tenant);
            let body = json!({"token_type": "bearer", "expires_in": 1799, "access_token": token});
            return Reply::new(201, body);
        }
        let resource = |rule: &RemoteRule| match action {
            Action::Delete => json!(rule.id),
            _ => {
                let status = if rule.enabled { "active" } else { "inactive" };
                json!({"id": rule.id, "name": rule.name, "status": status})
            }
        };
        let resources: Value = rules.iter().map(resource).collect();
        let body = json!({"meta": {}, "resources": resources, "errors": []});
        Reply::new(200, body)
    }

    fn failure(&self, status: u16, message: &str) -> Reply {
        let errors = json!([{"code": status, "message": message}]);
        let mut reply = Reply::new(status, json!({"meta": {}, "errors": errors}));
        if status == 429 {
            // In seconds, so a client that reads milliseconds sees the past and does not wait either.
            let now = jiff::Timestamp::now().as_second().to_string();
            reply.headers.push(("X-RateLimit-RetryAfter", now));
        }
        reply
    }
}
