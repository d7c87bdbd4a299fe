//! What a leg needs of the host, and of the operator.

use crate::openwop::model::api::Caller;
use crate::openwop::model::offer::Offer;
use crate::openwop::model::wire::{CHANNEL_FIXTURE, EVAL_FIXTURE, STABLE, State};
use crate::openwop::target::Endpoint;
use crate::runner::{Step, Stop};

/// List facts about the host first: a leg that does not apply is not waiting for a key.
#[derive(Clone, Copy)]
pub enum Need {
    Fixture,
    EvalFixture,
    /// A draft of the fixture agent can become active on `stable`.
    Walkable,
    /// There is a state between `draft` and `active`.
    Waypoint,
    /// Some state other than `staged` is not advertised.
    Subset,
    /// Some state, or canary, is not advertised.
    Limited,
    Canary,
    NoCanary,
    Pause,
    Deprecate,
    Rollback,
    Replay,
    RunList,
    LowScopeKey,
    NeighbourKey,
    GatedAgent,
}

impl Need {
    pub fn check(self, offer: &Offer, endpoint: &Endpoint) -> Step {
        let fact = |holds: bool, why: &str| {
            if holds {
                Ok(())
            } else {
                Err(Stop::inapplicable(why))
            }
        };
        let fixture = |name| {
            fact(
                offer.lists(name),
                &format!("the host does not list the fixture {name}"),
            )
        };
        let state = |state| fact(offer.has(state), &format!("the host has no {state} state"));
        let subset = !State::ALL.into_iter().all(|state| offer.has(state));
        match self {
            Self::Fixture => fixture(CHANNEL_FIXTURE),
            Self::EvalFixture => {
                fact(
                    offer.has_evals(),
                    "the host does not advertise agents.evalSuite",
                )?;
                fixture(EVAL_FIXTURE)
            }
            Self::Walkable => {
                fixture(CHANNEL_FIXTURE)?;
                state(State::Draft)?;
                state(State::Active)?;
                fact(offer.has_channel(STABLE), "the host has no stable channel")
            }
            Self::Waypoint => fact(
                offer.has(State::Test) || offer.has(State::Staged),
                "the host has no state between draft and active",
            ),
            Self::Subset => fact(
                State::ALL
                    .into_iter()
                    .any(|state| state != State::Staged && !offer.has(state)),
                "the host advertises test, paused, deprecated and rolled-back",
            ),
            Self::Limited => fact(
                subset || !offer.canary,
                "the host advertises canary and all seven states",
            ),
            Self::Canary => fact(offer.canary, "the host does not advertise canary"),
            Self::NoCanary => fact(!offer.canary, "the host advertises canary"),
            Self::Pause => state(State::Paused),
            Self::Deprecate => state(State::Deprecated),
            Self::Rollback => fact(offer.rolls_back(), "the host does not offer rollback"),
            Self::Replay => fact(offer.forks("replay"), "the host does not advertise replay"),
            Self::RunList => fact(
                offer.run_page().is_some(),
                "the host does not advertise runList",
            ),
            Self::LowScopeKey => endpoint.key_of(Caller::LowScope).map(drop),
            Self::NeighbourKey => endpoint.key_of(Caller::Neighbour).map(drop),
            Self::GatedAgent => match endpoint.gated_agent {
                Some(_) => Ok(()),
                None => Err(Stop::skipped("no agent is named with --gated-agent")),
            },
        }
    }
}
