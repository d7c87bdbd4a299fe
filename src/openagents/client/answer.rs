//! A host's answer, and the refusals that a leg may accept.

use std::fmt::{self, Display};

use serde_json::Value;

use super::op::{Op, SCHEMAS};
use super::run::Run;
use crate::runner::{Probe, Step};
use crate::text;

/// Acceptable pairs of status and error code.
pub type Refusals = &'static [(u16, &'static str)];

pub const UNAUTHENTICATED: Refusals = &[(401, "invalid_credential")];
/// For a credential that is known to the host and useless.
pub const UNWELCOME: Refusals = &[(401, "invalid_credential"), (403, "forbidden")];
pub const FORBIDDEN: Refusals = &[(403, "forbidden")];
pub const NOT_FOUND: Refusals = &[(404, "not_found")];
/// A host may hide what it denies.
pub const DENIED: Refusals = &[(403, "forbidden"), (404, "not_found")];
pub const INVALID: Refusals = &[(422, "invalid_request")];
pub const BAD_COMMIT: Refusals = &[(422, "invalid_request"), (422, "unknown_commit")];
pub const KEY_CONFLICT: Refusals = &[(409, "idempotency_conflict")];
pub const ILLEGAL: Refusals = &[(409, "illegal_transition")];
pub const STALE: Refusals = &[(409, "precondition_failed")];

pub struct Answer<'a> {
    pub(super) probe: &'a Probe,
    pub op: Op,
    pub status: u16,
    /// The text itself, if it was not JSON.
    pub body: Value,
}

impl Display for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        let words = [&self.body["error"]["code"], &self.body["state"]];
        words
            .iter()
            .filter_map(|word| word.as_str())
            .try_for_each(|word| write!(f, " `{word}`"))?;
        self.body["error"]["detail"]
            .as_str()
            .map_or(Ok(()), |detail| write!(f, " ({detail})"))
    }
}

impl Answer<'_> {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Asserts the route's own success status and shape.
    pub fn ok(self) -> Step<Value> {
        let Op { success, shape, .. } = self.op;
        self.probe.check(
            self.status == success,
            format_args!("{} to answer {success}", self.op),
            &self,
        )?;
        self.probe
            .conforms(format_args!("`{shape}` body"), &self.body, &SCHEMAS[shape])?;
        Ok(self.body)
    }

    pub fn run(self) -> Step<Run> {
        self.ok().map(Run::from)
    }

    pub fn is(&self, refusals: &[(u16, &str)]) -> bool {
        refusals
            .iter()
            .any(|(status, code)| self.status == *status && self.body["error"]["code"] == *code)
    }

    /// Asserts one of these refusals, in the error envelope.
    pub fn refused(&self, refusals: &[(u16, &str)], what: impl Display) -> Step {
        let wanted: Vec<_> = refusals
            .iter()
            .map(|(status, code)| format!("{status} `{code}`"))
            .collect();
        self.probe.check(
            self.is(refusals),
            format_args!("{} for {what}", text::list(&wanted, "or")),
            self,
        )?;
        self.enveloped()
    }

    /// Asserts a 403 with one of these details.
    pub fn forbidden(&self, details: &[&str], what: impl Display) -> Step {
        self.refused(FORBIDDEN, &what)?;
        let holds = details
            .iter()
            .any(|detail| self.body["error"]["detail"] == *detail);
        self.probe.check(
            holds,
            format_args!("the detail {} for {what}", text::list(details, "or")),
            self,
        )
    }

    /// For a request that a host is free to take or to turn down: its body if taken.
    pub fn if_accepted(self) -> Step<Option<Value>> {
        if (400..500).contains(&self.status) {
            Ok(None)
        } else {
            self.ok().map(Some)
        }
    }

    pub fn enveloped(&self) -> Step {
        self.probe
            .conforms("error envelope", &self.body, &SCHEMAS["error"])
    }
}
