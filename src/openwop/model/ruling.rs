//! Which answers the contract allows to a well-formed, authorized transition.

use std::fmt::{self, Display};

use super::history::History;
use super::offer::Offer;
use super::wire::{LATEST, Record, State, Transition, Verb};

/// More than one answer is allowed wherever the contract leaves the point open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ruling {
    /// 200, with the version in this state.
    pub accepted: Option<State>,
    /// 409 `deployment_state_conflict`.
    pub conflict: bool,
    /// 400 `validation_error`.
    pub invalid: bool,
    /// 422 `eval_gate_unmet`.
    pub unmet: bool,
}

impl Ruling {
    pub fn of(
        offer: &Offer,
        history: &History,
        records: &[Record],
        record: &Record,
        request: &Transition,
    ) -> Self {
        let Transition {
            verb,
            to_state,
            share,
            ..
        } = *request;
        let edge = match (record.state, verb) {
            (from, Verb::Promote) => offer
                .promotion_from(from)
                .filter(|next| to_state.is_none_or(|named| named == *next)),
            (State::Active, _) => Some(implied_state(verb).unwrap_or(State::Active)),
            _ => None,
        };
        let activates = record.state.is_unreleased() && edge == Some(State::Active);
        let takes_share = activates || verb == Verb::AdjustCanary;
        let share_unoffered = !offer.canary && share.is_some_and(|share| share < 100);
        let target = if verb == Verb::Promote {
            to_state
        } else {
            implied_state(verb)
        };
        if target.is_some_and(|state| !offer.has(state)) || takes_share && share_unoffered {
            return Self {
                invalid: true,
                ..Self::default()
            };
        }

        // A field with nothing to act on may be ignored or refused.
        let stray_state = verb != Verb::Promote && to_state.is_some();
        let stray_field = stray_state
            || !takes_share && share.is_some()
            || !activates && request.channel.is_some();
        let unbindable = match &request.channel {
            Some(channel) => channel == LATEST || !offer.has_channel(channel),
            None => activates,
        };
        let verb_unoffered = match verb {
            Verb::Rollback => !offer.rolls_back(),
            Verb::AdjustCanary => !offer.canary || share.is_none(),
            _ => false,
        };
        let cites_a_run = request.eval_run_id.is_some();
        let mut ruling = Self {
            accepted: edge,
            conflict: edge.is_none() || stray_state || verb == Verb::Rollback && verb_unoffered,
            invalid: stray_field || unbindable || verb_unoffered || cites_a_run,
            unmet: cites_a_run,
        };
        if edge == Some(State::RolledBack) {
            let restorable = history.restorable(&record.version, records);
            ruling.conflict |= restorable.doubtful;
            ruling.accepted = edge.filter(|_| !restorable.versions.is_empty());
        }
        ruling
    }

    /// Only 400 will do.
    pub fn must_be_invalid(&self) -> bool {
        self.accepted.is_none() && !self.conflict
    }

    /// Only 200 will do.
    pub fn must_succeed(&self) -> bool {
        !(self.conflict || self.invalid || self.unmet)
    }
}

/// The state that a verb leads to by its very name.
pub fn implied_state(verb: Verb) -> Option<State> {
    match verb {
        Verb::Pause => Some(State::Paused),
        Verb::Deprecate => Some(State::Deprecated),
        Verb::Rollback => Some(State::RolledBack),
        Verb::Promote | Verb::AdjustCanary => None,
    }
}

impl Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answers = [
            (self.accepted.is_some(), "200"),
            (self.conflict, "409 deployment_state_conflict"),
            (self.invalid, "400 validation_error"),
            (self.unmet, "422 eval_gate_unmet"),
        ];
        let allowed: Vec<_> = answers
            .iter()
            .filter(|(allowed, _)| *allowed)
            .map(|(_, answer)| answer)
            .collect();
        f.write_str(&crate::text::list(&allowed, "or"))
    }
}
