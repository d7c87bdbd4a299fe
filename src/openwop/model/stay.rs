//! Requests that must be refused, sent while a version stays in one state.

use super::Flaw;
use super::agent::Agent;
use super::api::Caller;
use super::wire::{STABLE, State, Transition, Verb};
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{
    CANARY_UNSUPPORTED, DEPRECATE_FINAL, ILLEGAL_VERBS, INVALID_FIRST, ONE_STEP, REQUEST_CLOSED,
    SHARE_NEEDS_CANARY, STATE_UNADVERTISED,
};
use crate::runner::{Step, Stop};

/// A version, and the state in which it is being probed.
pub struct Stay<'s, 'a> {
    agent: &'s mut Agent<'a>,
    version: &'s str,
    state: State,
}

impl<'s, 'a> Stay<'s, 'a> {
    pub fn new(agent: &'s mut Agent<'a>, version: &'s str) -> Step<Self> {
        Ok(Self {
            state: agent.state(version)?,
            agent,
            version,
        })
    }

    /// Once a probe is wrongly accepted, the ones planned for this state no longer mean anything.
    fn probe<T>(&mut self, leg: &Leg, send: impl FnOnce(&mut Agent<'a>) -> Step<T>) -> Step {
        let judge = &self.agent.api.judge;
        if self.agent.state(self.version)? != self.state {
            let why = format!(
                "a request that had to be refused moved {} out of {}",
                self.version, self.state
            );
            return judge.give_up(leg, Stop::Blocked(why));
        }
        if judge.cares_for(leg) {
            send(self.agent)?;
        }
        Ok(())
    }

    pub fn refused(&mut self, leg: &Leg, transition: &Transition) -> Step {
        self.probe(leg, |agent| agent.transition(leg, transition))
    }

    /// Sends a legal transition as a caller who may not make it.
    pub fn unauthorized(&mut self, leg: &Leg, caller: Caller, legal: &Transition) -> Step {
        self.probe(leg, |agent| {
            agent.unauthorized(leg, caller, agent.post(legal))
        })
    }

    pub fn malformed(&mut self, flaws: &[Flaw], legal: &Transition) -> Step {
        for flaw in flaws.iter().filter(|flaw| flaw.suits(legal)) {
            self.probe(REQUEST_CLOSED, |agent| {
                agent.malformed(*flaw, legal, agent.post(legal))
            })?;
        }
        Ok(())
    }

    /// Sends every verb, a promote to every state and any split, where this state or this host forbids it.
    pub fn sweep(&mut self) -> Step {
        let version = self.version;
        let mut requests = Vec::from(Verb::ALL.map(|verb| Transition::new(verb, version)));
        requests.extend(State::ALL.map(|state| Transition::promote(version).to(state)));
        // A refused request must not leave its channel or its share behind either.
        let release = Transition {
            channel: Some(STABLE.to_owned()),
            ..Transition::promote(version).to(State::Active)
        };
        if self.agent.api.offer.canary {
            requests.extend([Transition::adjust(version, 30), release.at(30)]);
        } else {
            requests.push(release);
            requests.extend([50, 0].map(|share| Transition::adjust(version, share)));
            if let Ok(step) = self.agent.next_step(version, Some(STABLE)) {
                requests.extend([99, 0].map(|share| step.clone().at(share)));
            }
        }
        let mut plan = Vec::new();
        for request in requests {
            let ruling = self.agent.ruling(&request)?;
            if ruling.accepted.is_none() {
                plan.push((self.leg_for(&request, ruling.must_be_invalid()), request));
            }
        }
        plan.iter()
            .try_for_each(|(leg, request)| self.refused(leg, request))
    }

    fn leg_for(&self, request: &Transition, unadvertised: bool) -> &'static Leg {
        match (self.state, request.verb, request.to_state) {
            (State::Deprecated, ..) => DEPRECATE_FINAL,
            (_, _, Some(_)) if !unadvertised => ONE_STEP,
            _ if !unadvertised => ILLEGAL_VERBS,
            // These would be legal on a host that advertised more.
            (State::Active, Verb::AdjustCanary, _) => CANARY_UNSUPPORTED,
            (_, Verb::Promote, _) if request.share.is_some() => SHARE_NEEDS_CANARY,
            (State::Draft, _, Some(State::Test)) | (State::Active, _, None) => STATE_UNADVERTISED,
            _ => INVALID_FIRST,
        }
    }
}
