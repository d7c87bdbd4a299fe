//! Where the model's assertions go: to the leg that each belongs to, or to one walk.

use std::cell::RefCell;

use serde_json::Value;

use super::api::Call;
use super::wire;
use crate::openwop::legs::Leg;
use crate::runner::{Exchange, Probe, Session, Step, Stop};

pub enum Judge<'a> {
    /// A failure is entered under its leg, and the walk goes on.
    Legs {
        session: &'a Session,
        /// The legs that are wanted and that apply.
        open: &'a [&'static Leg],
    },
    /// The first failure ends the walk.
    Walk {
        probe: &'a Probe,
        /// The first thing that could not be measured. The rest is still worth walking.
        blocked: &'a RefCell<Option<Stop>>,
    },
}

impl Judge<'_> {
    /// Makes assertions on behalf of `leg`. A failure shows the `evidence`.
    pub fn rule(&self, leg: &Leg, evidence: &[&Call], body: impl FnOnce(&Probe) -> Step) -> Step {
        let body = |probe: &Probe| {
            let exchange = |call: &&Call| Exchange {
                request: call.request.to_string(),
                response: call.reply.to_string(),
            };
            body(probe).inspect_err(|_| probe.show_only(evidence.iter().map(exchange)))
        };
        match self {
            Self::Legs { session, .. } if self.wants(leg) => session.leg(leg.id, body),
            Self::Legs { .. } => {}
            Self::Walk { probe, blocked } => match body(probe) {
                Err(failure @ Stop::Failed { .. }) => {
                    probe.note(format_args!("this breaks {}: {}", leg.id, leg.requirement));
                    return Err(failure);
                }
                Err(stop @ Stop::Blocked(_)) => drop(blocked.borrow_mut().get_or_insert(stop)),
                _ => {}
            },
        }
        Ok(())
    }

    /// Says why `leg` could not be measured here.
    pub fn give_up(&self, leg: &Leg, stop: Stop) -> Step {
        self.rule(leg, &[], |_| Err(stop))
    }

    pub fn wants(&self, leg: &Leg) -> bool {
        match self {
            Self::Legs { open, .. } => open.iter().any(|other| other.id == leg.id),
            Self::Walk { .. } => true,
        }
    }

    /// Whether a request made for `leg` alone matters to any leg that is wanted.
    pub fn cares_for(&self, leg: &Leg) -> bool {
        self.wants(leg)
            || matches!(self, Self::Legs { open, .. } if open.iter().any(|other| other.watches_all()))
    }
}

/// Asserts that `value` fits the wire schema of that name.
pub fn fits(probe: &Probe, name: &str, value: &Value) -> Step {
    match wire::schema(name) {
        Some(schema) => probe.conforms(name, value, schema),
        None => Err(probe.fail("a published kind of message", name)),
    }
}

/// Asserts the value of one field, and shows both sides as JSON.
pub fn field_is(probe: &Probe, object: &Value, field: &str, expected: impl Into<Value>) -> Step {
    let (seen, expected) = (object.get(field), expected.into());
    let same_number = |seen: &Value| seen.is_number() && seen.as_f64() == expected.as_f64();
    probe.check(
        seen.is_some_and(|seen| *seen == expected || same_number(seen)),
        format_args!("{field} to be {expected}"),
        seen.map_or_else(|| format!("no {field}"), Value::to_string),
    )
}
