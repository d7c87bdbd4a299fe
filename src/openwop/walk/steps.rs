//! The steps of a random walk or a scenario, and how they are drawn.
//!
//! A step names versions and runs by their part in the walk, so it means something on any host.

use proptest::prelude::*;
use proptest::sample::select;
use serde::{Deserialize, Serialize};

use crate::openwop::model::api::Caller;
use crate::openwop::model::wire::{State, Verb};
use crate::openwop::model::{Flaw, View};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "kebab-case")]
pub enum Move {
    Transition(Attempt),
    /// Sends every transition that the model says this version must refuse.
    Sweep {
        version: Role,
    },
    /// Runs the fixture workflow.
    Run,
    Fork {
        /// Counted back from the latest.
        #[serde(default)]
        run: usize,
        mode: String,
    },
    /// Reads a management run.
    Read {
        #[serde(default)]
        run: usize,
        #[serde(default, rename = "as")]
        caller: Caller,
        /// Every view, if none is named.
        #[serde(skip_serializing_if = "Option::is_none")]
        via: Option<View>,
    },
    /// Uses the key of an earlier request again.
    Repeat {
        #[serde(default)]
        request: usize,
        #[serde(default)]
        with: Reuse,
    },
    List {
        #[serde(rename = "as")]
        caller: Caller,
    },
    Negotiate,
    UnknownAgent,
    EvalGate,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub version: Role,
    pub transition: Verb,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Channel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary_percent: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Sends the latest run of the fixture as `evalRunId`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cite_run: bool,
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub caller: Caller,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Flaw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Key>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub race: bool,
    /// The status that a scenario's author insists on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<u16>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The version on its way to `active`, or else the first draft.
    Candidate,
    /// The latest version that the walk put on `stable` and has not rolled back.
    Stable,
    /// The same for the side channel.
    Side,
    /// The latest version that the walk rolled back or deprecated.
    Retired,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    Stable,
    /// An advertised channel that no run is bound to.
    Side,
    /// Names a channel only on the step into `active`, and sends one release in three to the side.
    Either,
    Unadvertised,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    Fresh,
    Malformed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reuse {
    #[default]
    SameBody,
    OtherBody,
    OtherTenant,
}

impl Attempt {
    fn plain(version: Role, transition: Verb) -> Self {
        Self {
            version,
            transition,
            to_state: None,
            channel: None,
            canary_percent: None,
            reason: None,
            cite_run: false,
            caller: Caller::Operator,
            flaw: None,
            key: None,
            race: false,
            expect: None,
        }
    }

    /// False for a request that is refused in whichever state it finds its version.
    fn may_succeed(&self) -> bool {
        let names_a_step = !matches!(
            self.to_state,
            Some(State::Draft | State::Paused | State::Deprecated | State::RolledBack)
        );
        let suits_role = match (self.version, self.transition) {
            (Role::Retired | Role::Unknown, _) => false,
            (_, Verb::Promote) => names_a_step,
            (role, _) => role != Role::Candidate,
        };
        suits_role
            && self.caller == Caller::Operator
            && self.flaw.is_none()
            && self.key != Some(Key::Malformed)
    }
}

impl Move {
    /// Whether this earlier step can have set the scene for `later`.
    pub fn bears_on(&self, later: &Self) -> bool {
        match (self, later) {
            (Self::Transition(attempt), Self::Repeat { .. }) if attempt.key.is_some() => true,
            (Self::Transition(attempt), _) => attempt.may_succeed(),
            (Self::Run, Self::Fork { .. }) | (Self::Repeat { .. }, Self::Repeat { .. }) => true,
            _ => false,
        }
    }
}

fn share() -> impl Strategy<Value = u8> {
    // Only at 0 and 100 does a single run say anything.
    prop_oneof![3 => Just(100), 3 => Just(0), 1 => select(&[1, 50, 99][..]), 2 => 0..=100u8]
}

fn rarely<T: std::fmt::Debug>(
    chance: f64,
    value: impl Strategy<Value = T>,
) -> impl Strategy<Value = Option<T>> {
    proptest::option::weighted(chance, value)
}

/// The requests that move a version. Drafts are scarce, so the ones that spend them are rare.
fn progress() -> impl Strategy<Value = Attempt> {
    let advance = rarely(0.5, share()).prop_map(|canary_percent| Attempt {
        channel: Some(Channel::Either),
        canary_percent,
        ..Attempt::plain(Role::Candidate, Verb::Promote)
    });
    let adjust = share().prop_map(|share| Attempt {
        canary_percent: Some(share),
        ..Attempt::plain(Role::Stable, Verb::AdjustCanary)
    });
    let plain = |role, verb| Just(Attempt::plain(role, verb));
    prop_oneof![
        18 => advance,
        12 => adjust,
        5 => plain(Role::Stable, Verb::Pause),
        7 => plain(Role::Stable, Verb::Promote),
        3 => plain(Role::Stable, Verb::Rollback),
        1 => plain(Role::Stable, Verb::Deprecate),
        5 => plain(Role::Side, Verb::Rollback),
        2 => plain(Role::Side, Verb::Deprecate),
    ]
}

fn role() -> impl Strategy<Value = Role> {
    prop_oneof![
        10 => Just(Role::Candidate),
        5 => Just(Role::Stable),
        2 => Just(Role::Side),
        5 => Just(Role::Retired),
        1 => Just(Role::Unknown),
    ]
}

/// Any verb on any version, with any fields. Most are illegal.
fn anything() -> impl Strategy<Value = Attempt> {
    let request = prop_oneof![
        3 => select(&Verb::ALL[..]).prop_map(|verb| (verb, None)),
        2 => select(&State::ALL[..]).prop_map(|state| (Verb::Promote, Some(state))),
    ];
    let channel = select(&[Channel::Stable, Channel::Side, Channel::Unadvertised][..]);
    let strays = (
        rarely(0.03, select(&State::ALL[..])),
        rarely(0.05, channel),
        rarely(0.05, share()),
        rarely(0.03, Just(())),
    );
    (role(), request, share(), strays).prop_map(
        |(role, (verb, to_state), share, (state, channel, stray_share, cite))| Attempt {
            to_state: to_state.or(state),
            channel,
            canary_percent: if verb == Verb::AdjustCanary {
                Some(share)
            } else {
                stray_share
            },
            cite_run: cite.is_some(),
            ..Attempt::plain(role, verb)
        },
    )
}

/// A request that is likely to be legal, spoiled by its caller, its body or its key.
fn spoiled() -> impl Strategy<Value = Attempt> {
    let legal = || {
        let on_stable = select(&Verb::ALL[..]).prop_map(|verb| Attempt::plain(Role::Stable, verb));
        prop_oneof![1 => Just(Attempt::plain(Role::Candidate, Verb::Promote)), 3 => on_stable]
    };
    let caller = prop_oneof![4 => Just(Caller::LowScope), 1 => Just(Caller::Nobody), 1 => Just(Caller::WrongKey)];
    let shape = (
        legal(),
        prop_oneof![1 => Just(Flaw::UnknownField), 5 => select(&Flaw::OF_SHAPE[..])],
    );
    let share = (
        Just(Attempt::plain(Role::Stable, Verb::AdjustCanary)),
        select(&Flaw::OF_SHARE[..]),
    );
    prop_oneof![
        6 => (legal(), caller).prop_map(|(legal, caller)| Attempt { caller, ..legal }),
        7 => prop_oneof![2 => shape, 1 => share].prop_map(|(legal, flaw)| Attempt { flaw: Some(flaw), ..legal }),
        1 => legal().prop_map(|legal| Attempt { key: Some(Key::Malformed), ..legal }),
    ]
}

pub fn strategy() -> impl Strategy<Value = Move> {
    let reason = select(&["incident", "é ✓ \"quoted\""][..]).prop_map(str::to_owned);
    let attempt = prop_oneof![17 => progress(), 20 => anything(), 30 => spoiled()];
    let manner = (
        rarely(0.25, Just(Key::Fresh)),
        rarely(0.35, Just(())),
        rarely(0.15, reason),
    );
    let transition = (attempt, manner).prop_map(|(attempt, (key, race, reason))| {
        Move::Transition(Attempt {
            key: attempt.key.or(key),
            race: race.is_some(),
            reason,
            ..attempt
        })
    });
    let others = select(&[Caller::Operator, Caller::LowScope, Caller::Nobody][..]);
    let reader = prop_oneof![1 => Just(Caller::Neighbour), 2 => others];
    let reuse = prop_oneof![3 => Just(Reuse::SameBody), 1 => Just(Reuse::OtherBody), 1 => Just(Reuse::OtherTenant)];
    let stranger =
        select(&[Caller::Nobody, Caller::WrongKey][..]).prop_map(|caller| Move::List { caller });
    prop_oneof![
        6 => Just(Move::Run),
        67 => transition,
        8 => role().prop_map(|version| Move::Sweep { version }),
        4 => (0..24usize, select(&["replay", "branch"][..])).prop_map(|(run, mode)| Move::Fork { run, mode: mode.to_owned() }),
        4 => (0..4usize, reader, rarely(0.3, select(&View::ALL[..])))
            .prop_map(|(run, caller, via)| Move::Read { run, caller, via }),
        7 => (0..6usize, reuse).prop_map(|(request, with)| Move::Repeat { request, with }),
        4 => prop_oneof![stranger.clone(), stranger, Just(Move::Negotiate), Just(Move::UnknownAgent), Just(Move::EvalGate)],
    ]
}

#[cfg(test)]
mod tests {
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;
    use serde_json::json;

    use super::*;
    use crate::runner::Suite;

    #[test]
    fn every_drawn_step_fits_the_scenario_schema_and_reads_back() {
        let schema = serde_json::from_str(crate::openwop::OpenWop.scenario_schema()).unwrap();
        let schema = jsonschema::validator_for(&schema).unwrap();
        let (strategy, mut random) = (strategy(), TestRunner::deterministic());
        for _ in 0..2000 {
            let step = json!(strategy.new_tree(&mut random).unwrap().current());
            let scenario =
                json!({ "suite": "openwop", "id": "a", "requirement": "b", "walk": [step] });
            assert!(schema.is_valid(&scenario), "{step}");
            assert_eq!(json!(Move::deserialize(&step).unwrap()), step);
        }
    }
}
