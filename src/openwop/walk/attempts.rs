//! Turning a transition step into a request, within the limits that keep someone's host safe.

use super::Walker;
use super::steps::{Attempt, Channel, Key, Role};
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::*;
use crate::openwop::model::api::{Call, Caller};
use crate::openwop::model::idempotency::keyed;
use crate::openwop::model::ruling::Ruling;
use crate::openwop::model::wire::{Record, STABLE, State, Transition, Verb};
use crate::runner::{Step, Stop};

/// The most drafts that one walk takes out of `draft`.
const MAX_DRAFTS: usize = 6;

impl Walker<'_> {
    pub(super) fn attempt(&mut self, attempt: &Attempt) -> Step {
        let probe = self.agent.api.probe;
        let call = self.send(attempt)?;
        match (attempt.expect, &call) {
            (Some(status), Some(call)) => probe.check(call.status() == status, status, call)?,
            (Some(_), None) => {
                return Err(Stop::blocked(
                    "a step with `expect` had no version to act on, or was not safe to send",
                ));
            }
            (None, _) => {}
        }
        let is_remembered = |call: &Call| {
            let is_keyed = attempt.key == Some(Key::Fresh) && attempt.version != Role::Unknown;
            is_keyed && matches!(call.status(), 200 | 400 | 401 | 403 | 409)
        };
        let Some(call) = call.filter(|call| call.succeeded() || is_remembered(call)) else {
            probe.step_was_idle();
            return Ok(());
        };
        if call.succeeded() {
            self.agent.audit_what_is_there()?;
            // Most mistakes in routing show in the very next run.
            if self
                .agent
                .applied
                .last()
                .is_some_and(|applied| applied.to != State::Test)
            {
                self.run_fixture()?;
            }
        }
        if is_remembered(&call) {
            self.keyed.push(call);
        }
        Ok(())
    }

    /// Runs the fixture on behalf of the leg that speaks of the latest change.
    pub(super) fn run_fixture(&mut self) -> Step {
        let latest = self
            .agent
            .applied
            .last()
            .map(|applied| (applied.was.state, applied.request.verb, applied.to));
        let leg = match latest {
            None => PIN_RECORDED,
            Some((State::Paused, ..) | (_, Verb::Pause, _)) => PAUSE_STOPS_TRAFFIC,
            Some((_, Verb::Promote, State::Active)) => PROMOTE_MOVES_TRAFFIC,
            Some((_, Verb::Promote, _)) => UNRELEASED_IDLE,
            Some((_, Verb::AdjustCanary, _)) => SHARE_OBEYED,
            Some((_, Verb::Rollback, _)) => ROLLBACK_MOVES_TRAFFIC,
            Some((_, Verb::Deprecate, _)) => DEPRECATE_FINAL,
        };
        self.agent.dispatch(leg, 1).map(drop)
    }

    /// Gives no call if the step was passed over.
    fn send(&mut self, attempt: &Attempt) -> Step<Option<Call>> {
        if attempt.version == Role::Unknown {
            return self.agent.unknown_version(attempt.transition).map(Some);
        }
        let Some(record) = self.version(attempt.version).cloned() else {
            return Ok(None);
        };
        let Some(transition) = self.request(attempt, &record) else {
            return Ok(None);
        };
        let ruling = self.agent.ruling(&transition)?;
        let mut request = self.agent.post(&transition);
        if attempt.key == Some(Key::Fresh) {
            request = keyed(request);
        }

        // A request is wrong in one way at a time, or two answers could be right.
        let spoiled = attempt.caller != Caller::Operator
            || attempt.flaw.is_some()
            || attempt.key == Some(Key::Malformed);
        if spoiled && !ruling.must_succeed()
            || attempt.flaw.is_some_and(|flaw| !flaw.suits(&transition))
        {
            return Ok(None);
        }
        if !spoiled
            && ruling
                .accepted
                .is_some_and(|to| !self.may_move(attempt, &record, &transition, to))
        {
            return Ok(None);
        }
        let (agent, leg) = (&mut self.agent, leg_of(&record, &transition, &ruling));
        // Only a request that its own success makes illegal has one winner.
        let applies_once = transition.verb != Verb::AdjustCanary
            && (!record.state.is_unreleased() || transition.to_state.is_some());
        let races = attempt.race && ruling.must_succeed();
        match (attempt.caller, attempt.flaw, attempt.key) {
            (Caller::Operator, Some(flaw), _) => agent.malformed(flaw, &transition, request),
            (Caller::Operator, None, Some(Key::Malformed)) => agent.bad_keys(&transition),
            (Caller::Operator, None, Some(Key::Fresh)) if races => {
                agent.race_with_key(leg, &transition)
            }
            (Caller::Operator, None, None) if races && applies_once => agent.race(leg, &transition),
            (Caller::Operator, ..) => agent.deliver(leg, &transition, request),
            (Caller::LowScope, ..) => {
                return agent.unauthorized(SCOPE_EVERY_VERB, Caller::LowScope, request);
            }
            (stranger, ..) => return agent.unauthorized(CREDENTIAL_REQUIRED, stranger, request),
        }
        .map(Some)
    }

    /// Never a version that the host had released itself: no step of a walk names one.
    pub(super) fn version(&self, role: Role) -> Option<&Record> {
        let (agent, history) = (&self.agent, &self.agent.history);
        let is_retired = |record: &&Record| {
            record.state == State::RolledBack || record.state == State::Deprecated
        };
        let record = match role {
            Role::Candidate => agent.candidate(),
            Role::Stable => history.stack(STABLE, &agent.records).next(),
            Role::Side => history.stack(agent.side_channel()?, &agent.records).next(),
            Role::Retired => history.released(&agent.records).find(is_retired),
            Role::Unknown => None,
        };
        record.filter(|record| !history.was_released(&record.version))
    }

    fn request(&self, attempt: &Attempt, record: &Record) -> Option<Transition> {
        let agent = &self.agent;
        let mut transition = Transition::new(attempt.transition, &record.version);
        transition.to_state = attempt.to_state;
        transition.share = attempt.canary_percent.or(transition.share);
        transition.reason.clone_from(&attempt.reason);
        transition.eval_run_id = agent
            .traffic
            .runs
            .last()
            .filter(|_| attempt.cite_run)
            .map(|run| run.run_id.clone());
        let next = agent
            .api
            .offer
            .promotion_from(record.state)
            .filter(|_| record.state.is_unreleased());
        let activates = attempt.transition == Verb::Promote
            && next == Some(State::Active)
            && attempt.to_state.is_none_or(|to| to == State::Active);
        transition.channel = match attempt.channel {
            None => activates.then(|| STABLE.to_owned()),
            Some(Channel::Either) => activates.then(|| self.channel_in_turn().to_owned()),
            Some(Channel::Stable) => Some(STABLE.to_owned()),
            Some(Channel::Side) => Some(agent.side_channel()?.to_owned()),
            Some(Channel::Unadvertised) => Some("no-such-channel".to_owned()),
        };
        // What a share means for a version that is alone on its channel is open.
        if activates && transition.channel.as_deref() != Some(STABLE) {
            transition.share = None;
        }
        if attempt.race && attempt.transition == Verb::Promote {
            transition.to_state = transition.to_state.or(next);
        }
        Some(transition)
    }

    /// The first release goes to `stable`, since it may be the only one.
    fn channel_in_turn(&self) -> &str {
        let activations = self
            .agent
            .applied
            .iter()
            .filter(|applied| applied.activates());
        let (stable, side): (Vec<_>, Vec<_>) =
            activations.partition(|applied| applied.request.channel.as_deref() == Some(STABLE));
        self.agent
            .side_channel()
            .filter(|_| 2 * side.len() < stable.len())
            .unwrap_or(STABLE)
    }

    /// Whether a transition that the host may accept leaves it in a state that the contract describes,
    /// and from which the incumbent can be put back.
    fn may_move(
        &self,
        attempt: &Attempt,
        record: &Record,
        transition: &Transition,
        to: State,
    ) -> bool {
        let (agent, offer) = (&self.agent, self.agent.api.offer);
        let history = &agent.history;
        let channel = transition.channel.as_deref();
        let safe = if record.state.is_unreleased() {
            // A version resumed beneath a newer one has no settled place in the channel's order.
            let one_is_paused = history
                .released(&agent.records)
                .any(|ours| ours.state == State::Paused && history.is_benched(&ours.version));
            channel.is_none_or(|channel| offer.has_channel(channel))
                && !(to == State::Active && one_is_paused)
        } else {
            let channels = history.channels_of(&record.version).unwrap_or_default();
            let is_newest = |channel: &String| {
                history
                    .stack(channel, &agent.records)
                    .next()
                    .is_some_and(|top| top.version == record.version)
            };
            let on_stable = channels.iter().any(|channel| channel == STABLE);
            let verb_is_safe = match transition.verb {
                Verb::Rollback => offer.rolls_back(),
                Verb::Deprecate => {
                    !on_stable || !offer.rolls_back() && agent.incumbent_serves(&agent.records)
                }
                _ => on_stable || transition.share.is_none_or(|share| share == 100),
            };
            verb_is_safe
                && channels.iter().all(is_newest)
                && channel.is_none_or(|channel| channels.iter().any(|own| own == channel))
        };
        safe && (attempt.expect.is_some() || self.can_afford(record, to))
    }

    /// The last draft is paced, so that each of its states gets a part of a long walk.
    fn can_afford(&self, record: &Record, to: State) -> bool {
        let spent = self
            .agent
            .applied
            .iter()
            .filter(|applied| applied.was.state == State::Draft)
            .count();
        if record.state == State::Draft {
            return spent < MAX_DRAFTS;
        }
        let is_spare =
            |other: &Record| other.version != record.version && other.state == State::Draft;
        let hold_until_left = match to {
            _ if self.agent.records.iter().any(is_spare) => return true,
            State::Staged => 330,
            State::Active if record.state.is_unreleased() => 270,
            State::RolledBack | State::Deprecated => 90,
            _ => return true,
        };
        self.steps_left <= hold_until_left
    }
}

/// The written leg whose requirement a failure of this request would break.
fn leg_of(record: &Record, transition: &Transition, ruling: &Ruling) -> &'static Leg {
    match (ruling.accepted, transition.verb) {
        (None, _) if ruling.must_be_invalid() => INVALID_FIRST,
        (None, Verb::Rollback) if record.state == State::Active => ROLLBACK_NEEDS_PREDECESSOR,
        (None, Verb::Promote) if transition.to_state.is_some() => ONE_STEP,
        (None, _) => ILLEGAL_VERBS,
        (Some(_), Verb::Promote) if record.state.is_unreleased() => TRANSITION_LEGAL,
        (Some(_), Verb::Promote | Verb::Pause) => RESUME,
        (Some(_), Verb::Deprecate) => DEPRECATE_FINAL,
        (Some(_), Verb::Rollback) => ROLLBACK_POINTER,
        (Some(_), Verb::AdjustCanary) => CANARY_ADJUSTED,
    }
}
