//! Judges vendor traffic by its effect, so that retries and the order of calls stay free.

use std::fmt;

use super::{Expect, Findings, Kind, Observation, Trial, Verb};
use crate::opentide::harness::{Catalogue, Rule};
use crate::opentide::vendors::{Action, Call, Platform};

/// What must happen to one rule on one tenant, and the calls that were made to that end.
pub struct Slot<'a> {
    pub verb: Verb,
    pub optional: bool,
    pub rule: Rule,
    pub platform: Platform,
    pub tenant: &'a str,
    /// The id in the shard before the command.
    bound: Option<String>,
    calls: Vec<&'a Call>,
}

pub fn slots<'a>(
    expect: &'a Expect,
    catalogue: &'a Catalogue,
    seen: &'a Observation,
) -> Vec<Slot<'a>> {
    let mut slots = Vec::new();
    for wanted in &expect.calls {
        let rule = catalogue.rule(&wanted.rule);
        let shard = seen.before.shard(&rule.id());
        let mut places = catalogue.slots(&rule);
        places.retain(|(platform, tenant)| {
            wanted.platform.is_none_or(|only| only == *platform)
                && wanted.tenant.as_ref().is_none_or(|only| only == tenant)
        });
        for (platform, tenant) in places {
            let bound = shard.as_ref().and_then(|shard| shard.get(platform, tenant));
            let mut slot = Slot {
                verb: wanted.verb,
                optional: wanted.optional,
                rule: rule.clone(),
                platform,
                tenant,
                bound: bound.map(String::from),
                calls: Vec::new(),
            };
            for call in &seen.calls {
                if slot.explains(call) {
                    slot.calls.push(call);
                }
            }
            slots.push(slot);
        }
    }
    slots
}

impl Slot<'_> {
    fn hosts(&self, call: &Call) -> bool {
        call.platform == Some(self.platform) && call.tenant.as_deref() == Some(self.tenant)
    }

    fn explains(&self, call: &Call) -> bool {
        let titled = call.name.as_deref() == Some(self.rule.title());
        let addressed = call.id.is_some() && call.id == self.bound;
        let just_created = self.calls.iter().any(|earlier| earlier.id == call.id);
        self.hosts(call)
            && match (self.verb, call.action) {
                (Verb::Any, Action::Create | Action::Update | Action::Delete) => {
                    titled || addressed
                }
                (Verb::Create, Action::Create) => titled,
                // Some APIs enable a rule in a second call, or want it disabled before it goes.
                (Verb::Create, Action::Update) => just_created,
                (_, Action::Update) | (Verb::Delete, Action::Delete) => addressed,
                _ => false,
            }
    }

    fn confirmed(&self) -> impl Iterator<Item = &Call> {
        let action = match self.verb {
            Verb::Create | Verb::Any => Action::Create,
            Verb::Update | Verb::Disable => Action::Update,
            Verb::Delete => Action::Delete,
        };
        let calls = self.calls.iter().copied();
        calls.filter(move |call| call.action == action && call.confirmed())
    }

    /// The id of the remote rule, once the vendor has confirmed the change.
    pub fn done(&self) -> Option<&str> {
        self.confirmed().next()?.id.as_deref()
    }

    /// The states of the lifecycle before and after.
    pub fn transition(&self, seen: &Observation) -> Option<(&'static str, &'static str)> {
        let id = self.bound.as_deref().unwrap_or_default();
        let remote =
            (seen.remote_before.iter()).find(|rule| rule.is(self.platform, self.tenant, id));
        let from = remote.map(|rule| if rule.enabled { "active" } else { "disabled" });
        match self.verb {
            Verb::Create => Some(("unbound", "active")),
            Verb::Update => Some((from?, "active")),
            Verb::Disable => Some((from?, "disabled")),
            Verb::Delete => Some((from?, "unbound")),
            Verb::Any => None,
        }
    }

    fn troubled(&self, seen: &Observation) -> bool {
        let locked_out =
            |call: &Call| call.action == Action::Auth && call.troubled && self.hosts(call);
        self.calls.iter().any(|call| call.troubled) || seen.calls.iter().any(locked_out)
    }

    fn check(&self, trial: &Trial, findings: &mut Findings) {
        let seen = trial.seen;
        if !self.optional {
            // Only other rules must go on after a failure. The rest of this one may be given up.
            let mut own = (trial.slots.iter()).filter(|slot| slot.rule.name == self.rule.name);
            let tried = self.done().is_some() || own.any(|slot| slot.troubled(seen));
            let instead = self.calls.last().map_or("no such call", |call| &call.reply);
            findings.check(tried, format_args!("a call to {self}"), instead);
        }
        let Some(id) = self.done().filter(|_| self.verb != Verb::Any) else {
            return;
        };
        if self.verb == Verb::Create {
            let creates = self.confirmed().count();
            findings.check(creates == 1, format_args!("one call to {self}"), creates);
        }
        if self.verb != Verb::Delete && !self.troubled(seen) {
            let remote =
                (seen.remote_after.iter()).find(|rule| rule.is(self.platform, self.tenant, id));
            let state = |title, enabled| {
                format!("{title}, {}", if enabled { "enabled" } else { "disabled" })
            };
            let wanted = state(self.rule.title(), self.verb != Verb::Disable);
            let found = remote.map_or_else(
                || "no such rule".into(),
                |rule| state(&rule.name, rule.enabled),
            );
            let place = format_args!("{} rule {id} on {}", self.platform, self.tenant);
            findings.check(
                found == wanted,
                format_args!("{place} to be {wanted}"),
                &found,
            );
        }
    }
}

impl fmt::Display for Slot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} on {}/{}",
            self.verb, self.rule.name, self.platform, self.tenant
        )?;
        self.bound.iter().try_for_each(|id| write!(f, ", id {id}"))
    }
}

pub fn check(trial: &Trial, findings: &mut Findings) {
    let Trial {
        expect,
        seen,
        slots,
        ..
    } = trial;
    let (refused, calls): (Vec<_>, Vec<_>) =
        (seen.calls.iter()).partition(|call| call.action == Action::Refused);
    for call in refused {
        findings
            .notes
            .push(format!("the proxy refused {} {}", call.method, call.url));
    }
    let mut forbid = |expected: &str, forbidden: &dyn Fn(&Call) -> bool| {
        // A sign-in is the least telling of several forbidden calls.
        let first = (calls.iter().filter(|call| forbidden(call)))
            .min_by_key(|call| call.action == Action::Auth);
        findings.check(
            first.is_none(),
            expected,
            first.map(ToString::to_string).unwrap_or_default(),
        );
    };

    // A deploy that merely selects nothing may still sign in. A refusal comes before any HTTP.
    if slots.is_empty() && (seen.kind != Kind::Deploy || !expect.codes.is_empty()) {
        return forbid("no vendor call", &|_| true);
    }
    forbid("no search of a tenant's rules", &|call| {
        call.action == Action::List
    });
    let allowed: Vec<_> = slots.iter().map(ToString::to_string).collect();
    let expected = match allowed.len() {
        0 => "no change to a remote rule".to_owned(),
        1..=3 => format!("only calls to {}", allowed.join("; ")),
        _ => "only the changes that the shards and statuses call for".to_owned(),
    };
    forbid(&expected, &|call| {
        let explained = |slot: &Slot| slot.calls.iter().any(|own| std::ptr::eq(*own, call));
        matches!(
            call.action,
            Action::Create | Action::Update | Action::Delete
        ) && !slots.iter().any(explained)
    });
    for slot in slots {
        slot.check(trial, findings);
    }
    for call in calls
        .iter()
        .filter(|call| call.action == Action::Other && call.platform.is_some())
    {
        let (method, url) = (&call.method, &call.url);
        findings.notes.push(format!(
            "{method} {url} is not a route of the vendor's rule API"
        ));
    }
}
