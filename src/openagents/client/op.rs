//! The thirteen routes as the suite calls them, each with the success that it promises.

use std::collections::HashMap;
use std::sync::LazyLock;

use http::Method;
use jsonschema::Validator;
use serde_json::{Value, json};

const WIRE_SCHEMA: &str = include_str!("../../../schemas/openagents/wire.schema.json");
const BODIES: [&str; 11] = [
    "error",
    "environments",
    "environment",
    "protection",
    "run",
    "runs",
    "approvals",
    "events",
    "check",
    "grant",
    "revocation",
];

static WIRE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(WIRE_SCHEMA).expect("the embedded schema is JSON"));

pub static SCHEMAS: LazyLock<HashMap<&str, Validator>> = LazyLock::new(|| {
    let compile = |name| {
        let schema =
            json!({ "$ref": format!("#/definitions/{name}"), "definitions": WIRE["definitions"] });
        (
            name,
            jsonschema::draft7::new(&schema).expect("the embedded schema is valid"),
        )
    };
    BODIES.map(compile).into()
});

/// The part of an object that the wire schema names, under this pointer into its definitions.
pub fn defined_keys(object: &Value, definition: &str) -> Value {
    let properties = WIRE
        .pointer(&format!("/definitions{definition}/properties"))
        .and_then(Value::as_object)
        .expect("the embedded schema has that definition");
    let keys = properties.keys();
    keys.map(|key| (key, object[key].clone())).collect()
}

#[derive(Clone)]
pub struct Op {
    pub method: Method,
    /// Below the repository.
    pub path: String,
    pub body: Option<Value>,
    pub success: u16,
    /// The schema of a successful answer.
    pub shape: &'static str,
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl Op {
    fn read(path: String, shape: &'static str) -> Self {
        Self {
            method: Method::GET,
            path,
            body: None,
            success: 200,
            shape,
        }
    }

    fn post(path: String, body: &Value, success: u16, shape: &'static str) -> Self {
        Self {
            method: Method::POST,
            path,
            body: Some(body.clone()),
            success,
            shape,
        }
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::GET
    }

    /// Adds fields to the body.
    pub fn with(self, fields: Value) -> Self {
        Self {
            body: self.body.map(|body| body.with(fields)),
            ..self
        }
    }
}

/// An id from a host, as one segment of a path or one value of a query.
pub fn segment(id: &Value) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let text = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    percent_encoding::utf8_percent_encode(&text, RESERVED).to_string()
}

pub fn environments() -> Op {
    Op::read("deployment-environments".into(), "environments")
}

pub fn put(name: &str, body: &Value) -> Op {
    Op {
        method: Method::PUT,
        ..Op::post(
            format!("deployment-environments/{name}"),
            body,
            200,
            "environment",
        )
    }
}

pub fn protection(name: &str) -> Op {
    Op::read(
        format!("deployment-environments/{name}/protection"),
        "protection",
    )
}

pub fn request(intent: &Value) -> Op {
    Op::post("deployments".into(), intent, 202, "run")
}

pub fn runs(query: &str) -> Op {
    Op::read(
        format!("deployments?{query}").trim_end_matches('?').into(),
        "runs",
    )
}

pub fn run(id: &str) -> Op {
    Op::read(format!("deployments/{id}"), "run")
}

pub fn cancel(id: &str) -> Op {
    Op::post(format!("deployments/{id}/cancel"), &json!({}), 200, "run")
}

/// Always with a comment, which a host may insist on.
pub fn decide(id: &str, decision: &str) -> Op {
    let body = json!({ "decision": decision, "comment": "conformance" });
    Op::post(format!("deployments/{id}/approvals"), &body, 200, "run")
}

pub fn approve(id: &str) -> Op {
    decide(id, "approved")
}

pub fn approvals(id: &str) -> Op {
    Op::read(format!("deployments/{id}/approvals"), "approvals")
}

pub fn events(id: &str, after: u64, limit: usize) -> Op {
    Op::read(
        format!("deployments/{id}/events?after_sequence={after}&limit={limit}"),
        "events",
    )
}

pub fn publish(check: &Value) -> Op {
    Op::post("deployment-checks".into(), check, 201, "check")
}

pub fn issue(terms: &Value) -> Op {
    Op::post("deployment-workflow-grants".into(), terms, 201, "grant")
}

pub fn revoke(id: &str) -> Op {
    Op {
        method: Method::DELETE,
        ..Op::read(format!("deployment-workflow-grants/{id}"), "revocation")
    }
}

/// Building one JSON object from another.
pub trait Edit {
    fn with(&self, fields: Value) -> Value;
    fn without(&self, key: &str) -> Value;
}

impl Edit for Value {
    fn with(&self, fields: Value) -> Value {
        let mut edited = self.clone();
        if let (Some(object), Value::Object(fields)) = (edited.as_object_mut(), fields) {
            object.extend(fields);
        }
        edited
    }

    fn without(&self, key: &str) -> Value {
        let mut edited = self.clone();
        edited
            .as_object_mut()
            .map(|object| object.shift_remove(key));
        edited
    }
}
