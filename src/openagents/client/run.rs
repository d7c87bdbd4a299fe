//! A run as a host shows it, and the lifecycle as the suite knows it.

use std::ops::Deref;

use jiff::Timestamp;
use serde_json::Value;

use super::op;

pub const STATES: &[&str] = &[
    "requested",
    "checking",
    "waiting_for_approval",
    "queued",
    "deploying",
    "succeeded",
    "failed",
    "cancelled",
    "superseded",
];
pub const PARKED: &str = "waiting_for_approval";
/// Where a worker may have taken a run that policy let through.
pub const ADMITTED: &[&str] = &["queued", "deploying", "succeeded"];

pub const EDGES: &[(&str, &str, &str)] = &[
    ("requested", "check", "checking"),
    ("requested", "park", PARKED),
    ("requested", "admit", "queued"),
    ("requested", "fail", "failed"),
    ("requested", "cancel", "cancelled"),
    ("requested", "supersede", "superseded"),
    ("checking", "park", PARKED),
    ("checking", "admit", "queued"),
    ("checking", "fail", "failed"),
    ("checking", "cancel", "cancelled"),
    ("checking", "supersede", "superseded"),
    (PARKED, "admit", "queued"),
    (PARKED, "fail", "failed"),
    (PARKED, "cancel", "cancelled"),
    (PARKED, "supersede", "superseded"),
    ("queued", "deploy", "deploying"),
    ("queued", "fail", "failed"),
    ("queued", "cancel", "cancelled"),
    ("queued", "supersede", "superseded"),
    ("deploying", "succeed", "succeeded"),
    ("deploying", "fail", "failed"),
    ("deploying", "cancel", "cancelled"),
];

pub fn is_terminal(state: &str) -> bool {
    matches!(state, "succeeded" | "failed" | "cancelled" | "superseded")
}

/// A body that has passed the run schema.
#[derive(Clone)]
pub struct Run {
    pub id: String,
    body: Value,
}

impl Deref for Run {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.body
    }
}

impl From<Value> for Run {
    fn from(body: Value) -> Self {
        Self {
            id: op::segment(&body["id"]),
            body,
        }
    }
}

/// Its state, and the reason if it has one.
impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.state())?;
        self["result_reason"]
            .as_str()
            .map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}

impl Run {
    pub fn state(&self) -> &str {
        self["state"].as_str().unwrap_or_default()
    }

    pub fn is_admitted(&self) -> bool {
        ADMITTED.contains(&self.state())
    }

    pub fn is_terminal(&self) -> bool {
        is_terminal(self.state())
    }

    pub fn has_receipt(&self) -> bool {
        self["provider_receipt"]
            .as_object()
            .is_some_and(|receipt| !receipt.is_empty())
    }

    /// The request without any keys of the host's own, which are free to change between reads.
    pub fn request(&self) -> Value {
        op::defined_keys(&self["request"], "/run/properties/request")
    }

    pub fn created_at(&self) -> Timestamp {
        instant(&self["created_at"])
    }
}

/// A time that has passed the schema. An impossible date reads as the epoch, which fails any comparison.
pub fn instant(value: &Value) -> Timestamp {
    value
        .as_str()
        .and_then(|text| text.parse().ok())
        .unwrap_or_default()
}

/// As the wire writes it, in whole seconds.
pub fn shifted(time: Timestamp, seconds: i64) -> String {
    format!(
        "{:.6}",
        Timestamp::from_second(time.as_second() + seconds).unwrap_or(time)
    )
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
