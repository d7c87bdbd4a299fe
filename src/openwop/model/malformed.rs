//! Requests that are wrong in exactly one way, and would be legal otherwise.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::agent::Agent;
use super::api::{Call, Caller};
use super::wire::{Transition, UNKNOWN_VERSION, Verb};
use crate::net::Request;
use crate::openwop::legs::catalogue::{ABSENT_NOT_FOUND, REQUEST_CLOSED};
use crate::runner::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    UnknownField,
    UnknownVerb,
    UnknownState,
    NoVersion,
    NoVerb,
    NumericVersion,
    LongReason,
    EmptyReason,
    NotAnObject,
    NotJson,
    ShareAbove,
    ShareBelow,
    ShareAsText,
    ShareFraction,
    ShareAsBoolean,
}

impl Flaw {
    pub const OF_SHAPE: [Self; 10] = [
        Self::UnknownField,
        Self::UnknownVerb,
        Self::UnknownState,
        Self::NoVersion,
        Self::NoVerb,
        Self::NumericVersion,
        Self::LongReason,
        Self::EmptyReason,
        Self::NotAnObject,
        Self::NotJson,
    ];
    pub const OF_SHARE: [Self; 5] = [
        Self::ShareAbove,
        Self::ShareBelow,
        Self::ShareAsText,
        Self::ShareFraction,
        Self::ShareAsBoolean,
    ];

    /// A host may ignore a field that the verb has no use for, so a flaw in it proves nothing.
    pub fn suits(self, transition: &Transition) -> bool {
        match self {
            Self::UnknownState => transition.verb == Verb::Promote,
            _ if Self::OF_SHARE.contains(&self) => transition.share.is_some(),
            _ => true,
        }
    }

    fn spoil(self, mut body: Value) -> String {
        match self {
            Self::UnknownField => body["force"] = json!(true),
            Self::UnknownVerb => body["transition"] = json!("resume"),
            Self::UnknownState => body["toState"] = json!("live"),
            Self::NoVersion => drop(
                body.as_object_mut()
                    .map(|fields| fields.shift_remove("version")),
            ),
            Self::NoVerb => drop(
                body.as_object_mut()
                    .map(|fields| fields.shift_remove("transition")),
            ),
            Self::NumericVersion => body["version"] = json!(1),
            Self::LongReason => body["reason"] = json!("x".repeat(513)),
            Self::EmptyReason => body["reason"] = json!(""),
            Self::NotAnObject => body = json!([body]),
            Self::NotJson => return body.to_string().trim_end_matches('}').to_owned(),
            Self::ShareAbove => body["canaryPercent"] = json!(101),
            Self::ShareBelow => body["canaryPercent"] = json!(-1),
            Self::ShareAsText => body["canaryPercent"] = json!("100"),
            Self::ShareFraction => body["canaryPercent"] = json!(99.5),
            Self::ShareAsBoolean => body["canaryPercent"] = json!(true),
        }
        body.to_string()
    }
}

impl Agent<'_> {
    /// Sends `request` with the body of `transition`, spoiled by `flaw`.
    pub fn malformed(
        &mut self,
        flaw: Flaw,
        transition: &Transition,
        request: Request,
    ) -> Step<Call> {
        let request = Request {
            body: Some(flaw.spoil(transition.body())),
            ..request
        };
        self.refuse(REQUEST_CLOSED, Caller::Operator, request, |probe, call| {
            call.expect(probe, 400, "validation_error")
        })
    }

    /// How a host refuses an unknown version is open, but no operation creates a record.
    pub fn unknown_version(&mut self, verb: Verb) -> Step<Call> {
        let request = self.post(&Transition::new(verb, UNKNOWN_VERSION));
        self.refuse(
            ABSENT_NOT_FOUND,
            Caller::Operator,
            request,
            |probe, call| {
                probe.check(
                    (400..500).contains(&call.status()),
                    "a refusal of an unknown version",
                    call,
                )
            },
        )
    }
}
