//! What an `Idempotency-Key` promises.

use serde_json::json;

use super::agent::{Agent, body_of};
use super::api::{Call, Caller};
use super::wire::{Transition, UNKNOWN_VERSION, Verb};
use crate::net::Request;
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{
    KEY_FORM, KEY_MISMATCH, KEY_NOT_SPENT, KEY_PER_TENANT, KEY_RACE, KEY_REPLAYS,
};
use crate::runner::{Step, Stop};

const HEADER: &str = "Idempotency-Key";

/// A key is never used twice, or a second run against the host would be answered from the first.
pub fn keyed(request: Request) -> Request {
    request.header(HEADER, uuid::Uuid::new_v4().to_string())
}

/// Whether the host must keep this answer for its key.
pub fn is_stored(call: &Call) -> bool {
    matches!(call.status(), 200 | 409)
}

impl Agent<'_> {
    /// Sends a keyed request again, however far the record has moved since.
    pub fn repeat(&mut self, first: &Call) -> Step<Call> {
        self.refuse(
            KEY_REPLAYS,
            Caller::Operator,
            first.request.clone(),
            |probe, again| {
                probe.check(
                    !first.is_replay(),
                    "a first answer without OpenWOP-Idempotent-Replay",
                    "that header",
                )?;
                probe.check(
                    again.status() == first.status(),
                    format_args!("the stored {first}"),
                    again,
                )?;
                probe.check(
                    again.body == first.body,
                    format_args!("the stored body {}", first.body),
                    &again.body,
                )?;
                probe.check(
                    again.is_replay(),
                    "the header OpenWOP-Idempotent-Replay: true",
                    "no such header",
                )
            },
        )
    }

    /// Sends a keyed request again with the least change to its body.
    pub fn repeat_altered(&mut self, first: &Call) -> Step<Call> {
        let mut body = body_of(&first.request);
        body["reason"] = json!("another body");
        self.refuse(
            KEY_MISMATCH,
            Caller::Operator,
            first.request.clone().json(&body),
            |probe, call| call.expect(probe, 409, "idempotency_key_mismatch"),
        )
    }

    /// Sends a key that is one character too short, and then one with a character that is not allowed.
    pub fn bad_keys(&mut self, transition: &Transition) -> Step<Call> {
        let mut send = |key| {
            let request = self.post(transition).header(HEADER, key);
            self.refuse(KEY_FORM, Caller::Operator, request, |probe, call| {
                call.expect(probe, 400, "idempotency_key_invalid")
            })
        };
        send("twenty-one-characters")?;
        send("long-enough-but-with-a-*-in-it")
    }

    /// Uses the key of a request whose answer must not have been stored.
    pub fn reuse_unspent_key(&mut self, first: &Call) -> Step {
        let call = self.reuse_key(Caller::Operator, first)?;
        self.api
            .judge
            .rule(KEY_NOT_SPENT, &[first, &call], |probe| {
                probe.check(
                    !remembers(&call),
                    format_args!("the key of a {first} to be free"),
                    &call,
                )
            })
    }

    /// Uses the key of one of our requests in the second tenant.
    pub fn reuse_key_next_door(&mut self, first: &Call) -> Step {
        if let Err(stop) = self.api.endpoint.key_of(Caller::Neighbour) {
            return self.api.judge.give_up(KEY_PER_TENANT, stop);
        }
        let call = self.reuse_key(Caller::Neighbour, first)?;
        self.api
            .judge
            .rule(KEY_PER_TENANT, &[first, &call], |probe| {
                if matches!(call.status(), 401 | 403) {
                    return Err(Stop::Skipped(format!(
                        "the second tenant's key may not deploy ({call})"
                    )));
                }
                let ours = self.traffic.runs.first().map(|run| run.run_id.as_str());
                let ours =
                    ours.or_else(|| self.applied.iter().find_map(|applied| applied.run_id()));
                self.unless_misconfigured(
                    ours.unwrap_or_default(),
                    probe.check(
                        !remembers(&call),
                        "the key to be free in another tenant",
                        &call,
                    ),
                )
            })
    }

    /// The new body names no record, so it does no harm in any tenant.
    fn reuse_key(&mut self, caller: Caller, first: &Call) -> Step<Call> {
        let body = Transition::new(Verb::Promote, UNKNOWN_VERSION).body();
        self.send(caller, first.request.clone().json(&body))
    }

    /// Sends copies of a repeatable transition at the same moment, all with one key.
    pub fn race_with_key(&mut self, leg: &Leg, transition: &Transition) -> Step<Call> {
        let calls = self.send_at_once(&keyed(self.post(transition)))?;
        if let Some(first) = calls.iter().find(|call| call.succeeded()) {
            self.api
                .judge
                .rule(KEY_RACE, &calls.iter().collect::<Vec<_>>(), |probe| {
                    calls.iter().try_for_each(|call| {
                        let holds = call.status() == 409 || call.body == first.body;
                        let expected = format_args!("409, or the one answer {}", first.body);
                        probe.check(holds, expected, format_args!("{call} with {}", call.body))
                    })
                })?;
        }
        self.judge_winner(leg, transition, calls)
    }
}

fn remembers(call: &Call) -> bool {
    call.is_replay() || call.code().starts_with("idempotency_")
}
