//! Where policy may send a run. Wherever the contract leaves room, more than one answer is allowed.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::openagents::client::{PARKED, Window, items};
use crate::openagents::fixtures::Person;

/// Seconds that the host's clock may differ from our reckoning of it.
const SLACK: i64 = 120;

/// A check result as it was published.
#[derive(Clone)]
pub struct Published {
    pub status: String,
    pub is_expired: bool,
    /// In seconds, at least and at most.
    pub age: RangeInclusive<i64>,
}

pub struct Case<'a> {
    /// As it is written on the wire.
    pub policy: &'a Value,
    pub window: Option<&'a Window>,
    pub intent: &'a Value,
    /// `None` for a workflow. The owner issues every grant.
    pub requester: Option<Person>,
    pub artifact_age: Option<i64>,
    /// For each required check, in order.
    pub checks: Vec<Option<Published>>,
    /// Who decided, and whether they approved.
    pub decisions: &'a [(Person, bool)],
    pub now: i64,
}

/// What a rule may say, or all the rules together.
#[derive(Default)]
pub struct Prospects {
    /// The reasons that it may be blocked with.
    pub reasons: Vec<&'static str>,
    /// The states that it may wait in.
    pub waits: Vec<&'static str>,
    pub may_pass: bool,
}

impl Prospects {
    fn pass() -> Self {
        Self {
            may_pass: true,
            ..Self::default()
        }
    }

    /// A rule that the facts may satisfy, may break, or both.
    fn rule(may_pass: bool, may_block: bool, reason: &'static str) -> Self {
        Self {
            may_pass,
            reasons: Vec::from_iter(may_block.then_some(reason)),
            waits: Vec::new(),
        }
    }

    /// Any block outranks a wait, and an earlier wait outranks a later one.
    fn then(mut self, next: Self) -> Self {
        let next_may_go_on = next.may_pass || !next.waits.is_empty();
        self.waits.retain(|_| next_may_go_on);
        self.waits
            .extend(next.waits.into_iter().filter(|_| self.may_pass));
        self.reasons.extend(next.reasons);
        Self {
            may_pass: self.may_pass && next.may_pass,
            ..self
        }
    }

    pub fn is_sure_to_pass(&self) -> bool {
        self.reasons.is_empty() && self.waits.is_empty()
    }
}

pub fn role(person: Person) -> &'static str {
    match person {
        Person::SecondMaintainer => "maintainer",
        person => person.key(),
    }
}

pub fn may_decide(policy: &Value, person: Person) -> bool {
    match policy["approver_roles"].as_array() {
        Some(roles) => roles.iter().any(|named| named == role(person)),
        None => matches!(role(person), "owner" | "maintainer"),
    }
}

pub fn separates_duties(policy: &Value) -> bool {
    policy["separation_of_duties"] != false
}

impl Case<'_> {
    pub fn prospects(&self) -> Prospects {
        let is_frozen = self.policy["frozen"] == true;
        let freeze = Prospects::rule(!is_frozen, is_frozen, "frozen");
        let rules = [
            self.workflow(),
            self.source_ref(),
            freeze,
            self.hours(),
            self.age(),
            self.evidence(),
            self.approvals(),
        ];
        rules.into_iter().fold(Prospects::pass(), Prospects::then)
    }

    /// A host need not believe what a person says about a build.
    fn claim(&self, holds: bool, reason: &'static str) -> Prospects {
        Prospects::rule(holds, !holds || self.requester.is_some(), reason)
    }

    fn workflow(&self) -> Prospects {
        match items(&self.policy["allowed_workflows"]) {
            [] => Prospects::pass(),
            listed => self.claim(
                listed.contains(&self.intent["source_workflow"]),
                "source_workflow_not_allowed",
            ),
        }
    }

    fn source_ref(&self) -> Prospects {
        let lists = [
            ("refs/heads/", "allowed_branches"),
            ("refs/tags/", "allowed_tags"),
        ];
        let patterns: Vec<_> = (lists.iter())
            .flat_map(|(family, key)| {
                items(&self.policy[key])
                    .iter()
                    .filter_map(Value::as_str)
                    .map(move |name| format!("{family}{name}"))
            })
            .collect();
        if patterns.is_empty() {
            return Prospects::pass();
        }
        let sent = self.intent["source_ref"].as_str().unwrap_or_default();
        let fits = |pattern: &String| {
            pattern
                .strip_suffix('*')
                .map_or(pattern == sent, |stem| sent.starts_with(stem))
        };
        self.claim(patterns.iter().any(fits), "source_ref_not_allowed")
    }

    fn hours(&self) -> Prospects {
        let open = [self.now - SLACK, self.now + SLACK]
            .map(|second| self.window.is_none_or(|window| window.is_open(second)));
        Prospects::rule(
            open.contains(&true),
            open.contains(&false),
            "outside_window",
        )
    }

    fn age(&self) -> Prospects {
        let Some(limit) = self.policy["maximum_artifact_age_seconds"].as_i64() else {
            return Prospects::pass();
        };
        let known = self.claim(self.artifact_age.is_some(), "artifact_age_unknown");
        let young = |age: i64| {
            Prospects::rule(
                age - SLACK <= limit,
                age + SLACK > limit,
                "artifact_too_old",
            )
        };
        known.then(self.artifact_age.map_or_else(Prospects::pass, young))
    }

    fn evidence(&self) -> Prospects {
        let limit = self.policy["check_validity_seconds"]
            .as_i64()
            .unwrap_or(i64::MAX);
        let judge = |check: &Option<Published>| match check {
            Some(check) if check.status == "failed" => {
                Prospects::rule(false, true, "checks_failed")
            }
            Some(check) if check.status == "succeeded" => {
                let may_be_stale = check.is_expired || *check.age.end() > limit;
                let fresh = Prospects::rule(
                    !check.is_expired && *check.age.start() <= limit,
                    may_be_stale,
                    "checks_expired",
                );
                // A host may wait for a fresh result instead of failing the run.
                Prospects {
                    waits: Vec::from_iter(may_be_stale.then_some("checking")),
                    ..fresh
                }
            }
            _ => Prospects {
                waits: vec!["checking"],
                ..Prospects::default()
            },
        };
        self.checks
            .iter()
            .map(judge)
            .fold(Prospects::pass(), Prospects::then)
    }

    fn approvals(&self) -> Prospects {
        let required = self.policy["required_approvals"].as_u64().unwrap_or(0) as usize;
        if self.decisions.iter().any(|(_, approved)| !approved) {
            return Prospects::rule(required == 0, true, "rejected");
        }
        // The requester's own approval stops counting. Any other that could not be given again may count or not.
        let is_own = |person| {
            separates_duties(self.policy) && self.requester.unwrap_or(Person::Owner) == person
        };
        let sure = self
            .decisions
            .iter()
            .filter(|(person, _)| may_decide(self.policy, *person) && !is_own(*person))
            .count();
        let is_void = |person| separates_duties(self.policy) && self.requester == Some(person);
        let most = self
            .decisions
            .iter()
            .filter(|(person, _)| !is_void(*person))
            .count();
        Prospects {
            may_pass: most >= required,
            waits: Vec::from_iter((sure < required).then_some(PARKED)),
            reasons: Vec::new(),
        }
    }
}
