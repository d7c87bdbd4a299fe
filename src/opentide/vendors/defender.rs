//! Microsoft Graph's custom detection rules, and the token endpoint in front of them.

use serde_json::{Value, json};
use wiremock::Request;

use super::call::{Action, Platform, RemoteRule};
use super::wire::{self, Api, Operation, Reply};

const RULES: &str = "/beta/security/rules/detectionRules";

pub struct Graph;

impl Api for Graph {
    fn platform(&self) -> Platform {
        Platform::Defender
    }

    fn hosts(&self) -> &'static [&'static str] {
        &["graph.microsoft.com", "login.microsoftonline.com"]
    }

    fn tenant(&self, request: &Request) -> Option<String> {
        match directory(request) {
            Some(directory) => wire::form_field(request, "client_secret")
                .map(|_| wire::tenant_identified_by(directory)),
            None => wire::tenant_named_by(wire::token(request, "Bearer")?),
        }
    }

    fn operations(&self, request: &Request) -> Vec<Operation> {
        if directory(request).is_some() {
            return vec![Operation::new(Action::Auth, None)];
        }
        let Some(rest) = request.url.path().strip_prefix(RULES) else {
            return Vec::new();
        };
        let id = Some(wire::decode(rest.trim_matches('/'))).filter(|id| !id.is_empty());
        let action = match (request.method.as_str(), &id) {
            ("GET", None) => Action::List,
            ("POST", None) => Action::Create,
            ("GET", Some(_)) => Action::Read,
            ("PATCH", Some(_)) => Action::Update,
            ("DELETE", Some(_)) => Action::Delete,
            _ => return Vec::new(),
        };
        let body = wire::json(request);
        let operation = Operation::new(action, id.as_deref());
        vec![operation.setting(&body["displayName"], body["isEnabled"].as_bool())]
    }

    fn mint(&self, serial: u64) -> String {
        (73_510_000 + serial).to_string()
    }

    fn success(&self, action: Action, tenant: &str, rules: &[RemoteRule]) -> Reply {
        let mut rules = rules.iter().map(
            |rule| json!({"id": rule.id, "displayName": rule.name, "isEnabled": rule.enabled}),
        );
        match action {
            Action::Auth => {
                let token = wire::credential(tenant);
                let body =
                    json!({"token_type": "Bearer", "expires_in": 3599, "access_token": token});
                Reply::new(200, body)
            }
            Action::List => Reply::new(200, json!({"value": rules.collect::<Value>()})),
            Action::Delete => Reply::new(204, Value::Null),
            Action::Create => Reply::new(201, rules.next().unwrap_or_else(|| json!({}))),
            _ => Reply::new(200, rules.next().unwrap_or_else(|| json!({}))),
        }
    }

    fn failure(&self, status: u16, message: &str) -> Reply {
        let error = json!({"code": status.to_string(), "message": message, "innerError": {}});
        Reply::new(status, json!({"error": error}))
    }
}

/// The tenant id in the path of a token request.
fn directory(request: &Request) -> Option<&str> {
    let path = request.url.path().strip_prefix('/')?;
    path.strip_suffix("/oauth2/v2.0/token")
}
