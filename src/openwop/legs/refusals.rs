//! Requests that must be refused, sent while a version stays in one state.

use super::Leg;
use super::catalogue::{
    DEPRECATE_FINAL, ILLEGAL_VERBS, INVALID_FIRST, ONE_STEP, REQUEST_CLOSED, STATE_UNADVERTISED,
};
use crate::openwop::model::Flaw;
use crate::openwop::model::agent::Agent;
use crate::openwop::model::api::Caller;
use crate::openwop::model::wire::{State, Transition, Verb};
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

    /// Sends every verb, and a promote to every state, that this state or this host does not allow.
    pub fn sweep(&mut self) -> Step {
        let verbs = Verb::ALL.map(|verb| Transition::new(verb, self.version));
        let targets = State::ALL.map(|state| Transition::promote(self.version).to(state));
        let split = (!self.agent.api.offer.canary && self.state != State::Active)
            .then(|| Transition::adjust(self.version, 50));
        let mut plan = Vec::new();
        for transition in verbs.into_iter().chain(targets).chain(split) {
            let ruling = self.agent.ruling(&transition)?;
            if ruling.accepted.is_none() {
                plan.push((
                    self.leg_for(&transition, ruling.must_be_invalid()),
                    transition,
                ));
            }
        }
        plan.iter()
            .try_for_each(|(leg, transition)| self.refused(leg, transition))
    }

    fn leg_for(&self, transition: &Transition, unadvertised: bool) -> &'static Leg {
        let legal_elsewhere = match transition.verb {
            Verb::Promote => self.state == State::Draft && transition.to_state == Some(State::Test),
            _ => self.state == State::Active,
        };
        match (unadvertised, transition.to_state) {
            _ if self.state == State::Deprecated => DEPRECATE_FINAL,
            (true, _) if legal_elsewhere => STATE_UNADVERTISED,
            (true, _) => INVALID_FIRST,
            (false, Some(_)) => ONE_STEP,
            (false, None) => ILLEGAL_VERBS,
        }
    }
}
