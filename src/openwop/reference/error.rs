//! The flat error body, and the status registered for each code.

use http::StatusCode;
use http::header::{HeaderName, RETRY_AFTER, WWW_AUTHENTICATE};
use serde_json::{Value, json};

use super::wire::{self, Response, State, Verb};

#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    pub code: &'static str,
    message: String,
    details: Option<Box<Value>>,
    header: Option<Box<(HeaderName, String)>>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            details: None,
            header: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "validation_error", message)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "not_found",
            format!("no such {what}"),
        )
    }

    pub fn conflict(state: State, verb: Verb, message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "deployment_state_conflict", message)
            .with_details(json!({ "state": state, "transition": verb }))
    }

    pub fn with_details(self, details: Value) -> Self {
        Self {
            details: Some(Box::new(details)),
            ..self
        }
    }

    pub fn with_challenge(self, challenge: impl Into<String>) -> Self {
        Self {
            header: Some(Box::new((WWW_AUTHENTICATE, challenge.into()))),
            ..self
        }
    }

    pub fn with_retry_after(self, seconds: u64) -> Self {
        Self {
            header: Some(Box::new((RETRY_AFTER, seconds.to_string()))),
            ..self
        }
    }

    pub fn into_response(self) -> Response {
        let mut body = json!({ "error": self.code, "message": self.message });
        if let Some(details) = self.details {
            body["details"] = *details;
        }
        let mut response = wire::json(self.status, &body);
        if let Some((name, value)) = self.header.map(|header| *header) {
            wire::set_header(&mut response, name, &value);
        }
        response
    }
}
