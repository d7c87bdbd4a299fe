//! The suite's side of the wire. It shares no type and no table with the reference.

mod answer;
mod caller;
pub mod history;
pub mod op;
mod run;
mod tenant;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::json;
use uuid::Uuid;

pub use answer::*;
pub use caller::Caller;
pub use op::{Edit, Op};
pub use run::*;
pub use tenant::{BRANCH, Environment, Grant, WORKFLOW};
pub use window::Window;

use super::fixtures::{Fixtures, Person, Place};
use crate::net::Client;
use crate::runner::{Probe, Step};

/// Longer than any limit of one second, even for a host that counts whole seconds.
pub const A_MOMENT: u64 = 3;

/// How to reach a host, and what may be used there.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub client: &'a Client,
    pub fixtures: &'a Fixtures,
    /// Moves the host's clock on by so many seconds, if it can be moved.
    pub clock: Option<&'a (dyn Fn(u64) + Sync)>,
}

/// What a leg has made on the host.
#[derive(Default)]
pub struct Footprint {
    /// Each run as last seen.
    pub runs: BTreeMap<(Place, String), Run>,
    grants: Vec<(Place, String)>,
    grant_tokens: Vec<String>,
    /// Where a request got no usable answer, and so may have left a run that is not known by id.
    unanswered: BTreeSet<Place>,
}

/// One leg's dealings with a host.
pub struct Visit<'a> {
    pub probe: &'a Probe,
    pub link: Link<'a>,
    /// In every name that it makes.
    tag: String,
    footprint: Mutex<Footprint>,
}

/// Random lower-case hex digits.
pub fn random_hex(digits: usize) -> String {
    let blocks = (0..digits.div_ceil(32)).map(|_| Uuid::new_v4().simple().to_string());
    let hex: String = blocks.collect();
    hex[hex.len() - digits..].to_owned()
}

pub fn random_digest() -> String {
    format!("sha256:{}", random_hex(64))
}

/// The same text but for the character at `from_end`, which becomes another hex digit.
pub fn altered(text: &str, from_end: usize) -> String {
    let index = text.chars().count().saturating_sub(from_end);
    let swap = |(at, c)| {
        if at != index {
            c
        } else if c == '0' {
            '1'
        } else {
            '0'
        }
    };
    text.chars().enumerate().map(swap).collect()
}

impl<'a> Visit<'a> {
    pub fn new(probe: &'a Probe, link: Link<'a>) -> Self {
        Self {
            probe,
            link,
            tag: format!("shakedown-{}", random_hex(8)),
            footprint: Mutex::default(),
        }
    }

    pub fn footprint(&self) -> MutexGuard<'_, Footprint> {
        self.footprint
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Fit for an environment, a check or an idempotency key.
    pub fn fresh_name(&self) -> String {
        format!("{}-{}", self.tag, random_hex(10))
    }

    /// That person at the private repository.
    pub fn person(&self, person: Person) -> Step<Caller<'_>> {
        self.person_at(person, Place::Private)
    }

    pub fn owner(&self) -> Step<Caller<'_>> {
        self.person(Person::Owner)
    }

    pub fn maintainer(&self) -> Step<Caller<'_>> {
        self.person(Person::Maintainer)
    }

    pub fn owner_of(&self, place: Place) -> Step<Caller<'_>> {
        self.person_at(place.owner(), place)
    }

    pub fn person_at(&self, person: Person, place: Place) -> Step<Caller<'_>> {
        let fixtures = self.link.fixtures;
        let token = Some(fixtures.token(person)?.to_owned());
        Ok(Caller {
            visit: self,
            token,
            repository: fixtures.repository(place)?.clone(),
            context: json!({}),
        })
    }

    /// For a fixture that deepens a leg without being needed by it.
    pub fn if_lent<T>(&self, fixture: Step<T>) -> Option<T> {
        fixture
            .map_err(|lack| {
                self.probe
                    .note(format_args!("part of this was not tried: {lack}"))
            })
            .ok()
    }

    /// Lets time pass on the host.
    pub fn elapse(&self, seconds: u64) -> Step {
        let Some(advance) = self.link.clock else {
            return self.probe.pause(Duration::from_secs(seconds));
        };
        advance(seconds);
        Ok(())
    }

    /// Asserts that the run described by `which` is in one of these states.
    pub fn expect(&self, run: &Run, states: &[&str], which: impl Display) -> Step {
        let names: Vec<_> = states.iter().map(|state| format!("`{state}`")).collect();
        let expected = format_args!("{which} to be {}", crate::text::list(&names, "or"));
        self.probe
            .check(states.contains(&run.state()), expected, run)
    }

    pub fn expect_failed(&self, run: &Run, reason: &str, which: impl Display) -> Step {
        let holds = run.state() == "failed" && run["result_reason"] == reason;
        self.probe.check(
            holds,
            format_args!("{which} to be `failed` ({reason})"),
            run,
        )
    }

    /// For what the contract leaves open: says so if the host does not do the usual thing.
    pub fn remark_unless(&self, usual: bool, note: impl Display) {
        if !usual {
            self.probe.note(note);
        }
    }

    /// Cancels the runs and revokes the grants made so far, even after Ctrl-C.
    pub fn clean_up(&self) {
        let Footprint {
            runs,
            grants,
            unanswered,
            ..
        } = std::mem::take(&mut *self.footprint());
        if runs.is_empty() && grants.is_empty() && unanswered.is_empty() {
            return;
        }
        self.probe.clean_up(|probe| {
            let visit = Visit::new(probe, self.link);
            let in_flight = runs.iter().filter(|(_, run)| !run.is_terminal());
            let mut undo: Vec<_> = in_flight
                .map(|((place, id), _)| (*place, op::cancel(id)))
                .collect();
            undo.extend(grants.iter().map(|(place, id)| (*place, op::revoke(id))));
            // One refusal must not strand the rest, but a host that has gone is not asked again and again.
            let mut troubles = Vec::new();
            for (place, op) in undo {
                if troubles.len() < 2 {
                    troubles.extend(visit.owner_of(place)?.undo(&op).err());
                }
            }
            for place in unanswered {
                visit.owner_of(place)?.cancel_strays(&self.tag)?;
            }
            troubles.into_iter().next().map_or(Ok(()), Err)
        });
    }
}

/// However a leg ends, it leaves nothing in flight.
impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.clean_up();
    }
}
