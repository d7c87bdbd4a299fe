//! The deployment record, the transition request, and how bodies are read and written.

use std::fmt;
use std::ops::RangeInclusive;

use http::header::{CONTENT_TYPE, IntoHeaderName};
use http::{HeaderValue, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::Refusal;
use super::ids;
pub use crate::net::server::{Request, Response};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Draft,
    Test,
    Staged,
    Active,
    Paused,
    Deprecated,
    RolledBack,
}

impl State {
    pub const ALL: [Self; 7] = [
        Self::Draft,
        Self::Test,
        Self::Staged,
        Self::Active,
        Self::Paused,
        Self::Deprecated,
        Self::RolledBack,
    ];
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Promote,
    Pause,
    Deprecate,
    Rollback,
    AdjustCanary,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub agent_id: &'static str,
    pub version: String,
    pub state: State,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary_percent: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_pointer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eval_run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_gate_id: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transition_run_id: Option<String>,
}

impl Record {
    pub fn draft(agent_id: &'static str, version: String) -> Self {
        Self {
            agent_id,
            version,
            state: State::Draft,
            channels: Vec::new(),
            canary_percent: None,
            rollback_pointer: None,
            eval_run_id: None,
            approval_gate_id: None,
            transition_run_id: None,
        }
    }

    pub fn share(&self) -> u8 {
        self.canary_percent.unwrap_or(100)
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Transition {
    pub version: String,
    #[serde(rename = "transition")]
    pub verb: Verb,
    pub to_state: Option<State>,
    pub channel: Option<String>,
    pub canary_percent: Option<u8>,
    pub eval_run_id: Option<String>,
    pub reason: Option<String>,
}

impl Transition {
    pub fn parse(body: &[u8]) -> Result<Self, Refusal> {
        let request: Self = parse(body)?;
        check_length("version", Some(&request.version), 0..=64)?;
        check_length("channel", request.channel.as_ref(), 1..=64)?;
        check_length("reason", request.reason.as_ref(), 1..=512)?;
        if request.canary_percent.is_some_and(|share| share > 100) {
            return Err(Refusal::invalid("canaryPercent runs from 0 to 100"));
        }
        if request
            .eval_run_id
            .as_deref()
            .is_some_and(|id| ids::tenant_of(id).is_none())
        {
            return Err(Refusal::invalid("evalRunId is not a run id"));
        }
        Ok(request)
    }
}

fn check_length(
    field: &str,
    text: Option<&String>,
    allowed: RangeInclusive<usize>,
) -> Result<(), Refusal> {
    match text {
        Some(text) if !allowed.contains(&text.chars().count()) => Err(Refusal::invalid(format!(
            "{field} takes {} to {} characters",
            allowed.start(),
            allowed.end()
        ))),
        _ => Ok(()),
    }
}

/// Reads a request body. Serde alone would take an array for a struct, and `null` for an absent field.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let invalid =
        |error: serde_json::Error| Refusal::invalid(format!("{:.300}", error.to_string()));
    let fields: Map<String, Value> = serde_json::from_slice(body).map_err(invalid)?;
    if let Some((name, _)) = fields.iter().find(|(_, value)| value.is_null()) {
        return Err(Refusal::invalid(format!(
            "{name:.64} is null; leave it out instead"
        )));
    }
    T::deserialize(Value::Object(fields)).map_err(invalid)
}

/// The value of a query parameter.
pub fn query(request: &Request, name: &str) -> Option<String> {
    url::form_urlencoded::parse(request.uri().query()?.as_bytes())
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

/// A whole-number query parameter within `allowed`.
pub fn query_number(
    request: &Request,
    name: &str,
    allowed: RangeInclusive<usize>,
) -> Result<Option<usize>, Refusal> {
    let number = |text: String| {
        text.parse()
            .ok()
            .filter(|number| allowed.contains(number))
            .ok_or_else(|| Refusal::invalid(format!("{name} is not a whole number in range")))
    };
    query(request, name).map(number).transpose()
}

/// A request header. One that is not text reads as empty, which no rule accepts.
pub fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

pub fn set_header(response: &mut Response, name: impl IntoHeaderName, value: &str) {
    let value = HeaderValue::from_str(value).expect("the host writes only ASCII headers");
    response.headers_mut().insert(name, value);
}

pub fn json(status: StatusCode, body: &impl Serialize) -> Response {
    let mut response = Response::new(serde_json::to_vec(body).expect("wire types serialize"));
    *response.status_mut() = status;
    set_header(&mut response, CONTENT_TYPE, "application/json");
    response
}

/// Drops the fields of an object that are unset, since `null` fits no field of the protocol.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transition_is_a_closed_typed_object() {
        assert!(Transition::parse(br#"{"version":"1","transition":"adjust-canary"}"#).is_ok());
        for body in [
            r#"["1","pause",null,null,null,null,null]"#,
            r#"{"version":"1","transition":"pause","reason":null}"#,
            r#"{"version":"1","transition":"pause","reason":""}"#,
            r#"{"version":"1","transition":"promote","evalRunId":"no-tenant"}"#,
            r#"{"version":"1","transition":"promote","canaryPercent":true}"#,
        ] {
            let refusal = Transition::parse(body.as_bytes()).expect_err(body);
            assert_eq!(refusal.code, "validation_error");
        }
    }
}
