//! Plays a list of steps against a host, and lets the model judge each.

mod attempts;
pub mod steps;

use std::cell::RefCell;

use serde::Deserialize;
use serde_json::Value;

use self::steps::{Move, Reuse, Role};
use super::legs::catalogue::{PIN_OUTLIVES, RESUME, ROLLBACK_POINTER};
use super::model::View;
use super::model::agent::Agent;
use super::model::api::{Api, Call};
use super::model::idempotency::is_stored;
use super::model::judge::Judge;
use super::model::offer::Offer;
use super::model::stay::Stay;
use super::model::wire::{CHANNEL_AGENT, CHANNEL_FIXTURE, EVAL_FIXTURE, State, Transition, Verb};
use super::target::Endpoint;
use crate::runner::{Probe, Step, Stop};

pub fn play(endpoint: &Endpoint, probe: &Probe, scenario: &Value) -> Step {
    let moves = Vec::<Move>::deserialize(&scenario["walk"]).map_err(Stop::blocked)?;
    let offer = Offer::discover(endpoint, probe)?;
    let unmeasured = RefCell::default();
    let api = Api::new(
        endpoint,
        &offer,
        Judge::Walk {
            probe,
            blocked: &unmeasured,
        },
        probe,
    );
    api.require_facet()?;
    if !offer.lists(CHANNEL_FIXTURE) {
        return Err(Stop::Inapplicable(format!(
            "the host does not list the fixture {CHANNEL_FIXTURE}"
        )));
    }
    api.check_discovery()?;
    let mut walker = Walker {
        agent: Agent::open(&api, CHANNEL_AGENT)?,
        keyed: Vec::new(),
        steps_left: 0,
        tried_eval: false,
    };
    let walked = walker.walk(&moves);
    probe.clean_up(|probe| walker.agent.restore(probe));
    walked?;
    unmeasured.take().map_or(Ok(()), Err)
}

struct Walker<'a> {
    agent: Agent<'a>,
    /// The requests that carried a key, with their answers, oldest first.
    keyed: Vec<Call>,
    steps_left: usize,
    tried_eval: bool,
}

/// The item `back` places before the last, going round.
fn recent<T>(items: &[T], back: usize) -> Option<usize> {
    back.checked_rem(items.len())
        .map(|back| items.len() - 1 - back)
}

impl Walker<'_> {
    fn walk(&mut self, moves: &[Move]) -> Step {
        self.agent.require_incumbent()?;
        if self.agent.candidate().is_none() {
            return Err(Stop::Blocked(format!("{CHANNEL_AGENT} has no draft")));
        }
        self.run_fixture()?;
        for (index, step) in moves.iter().enumerate() {
            self.agent.api.probe.begin_step()?;
            self.steps_left = moves.len() - index - 1;
            self.take(step)?;
            self.agent.judge_strays_now()?;
        }
        self.wind_down()?;
        self.agent.audit()
    }

    /// Clean-up would roll these versions back anyway, so the model may as well watch.
    fn wind_down(&mut self) -> Step {
        while self.agent.api.offer.rolls_back()
            && let Some(newest) = self.version(Role::Stable).cloned()
        {
            let (leg, verb) = match newest.state {
                State::Active => (ROLLBACK_POINTER, Verb::Rollback),
                State::Paused => (RESUME, Verb::Promote),
                _ => break,
            };
            if !self
                .agent
                .transition(leg, &Transition::new(verb, &newest.version))?
                .succeeded()
            {
                break;
            }
            self.run_fixture()?;
        }
        Ok(())
    }

    /// A step that finds nothing to act on, or that the host does not offer, is passed over.
    fn take(&mut self, step: &Move) -> Step {
        let (api, agent) = (self.agent.api, &mut self.agent);
        match step {
            Move::Transition(attempt) => self.attempt(attempt),
            Move::Sweep { version } => {
                let version = self.version(*version).map(|record| record.version.clone());
                version.map_or(Ok(()), |version| {
                    Stay::new(&mut self.agent, &version)?.sweep()
                })
            }
            Move::Run => self.run_fixture(),
            Move::Fork { run, mode } => {
                let Some(index) = recent(&agent.traffic.runs, *run) else {
                    return Ok(());
                };
                let run = agent.traffic.runs[index].clone();
                agent.reread(PIN_OUTLIVES, &run)?;
                if api.offer.forks(mode) {
                    agent.fork(PIN_OUTLIVES, &run, mode)?;
                }
                Ok(())
            }
            Move::Read { run, caller, via } => {
                agent.audit_what_is_there()?;
                let run_id = recent(&agent.applied[..agent.audited], *run)
                    .and_then(|index| agent.applied[index].run_id());
                let Some(run_id) = run_id else { return Ok(()) };
                let mut views = View::ALL
                    .into_iter()
                    .filter(|view| via.is_none_or(|via| via == *view));
                views.try_for_each(|view| agent.read_as(*caller, run_id, view))
            }
            Move::Repeat { request, with } => self.repeat(*request, *with),
            Move::List { caller } => agent.list_as_stranger(*caller),
            Move::Negotiate => api.check_negotiation(),
            Move::UnknownAgent => api.check_unknown_agent(),
            Move::EvalGate => {
                // An eval may be slow and costly, and a second would show nothing new.
                let offered = api.offer.has_evals() && api.offer.lists(EVAL_FIXTURE);
                if offered && !std::mem::replace(&mut self.tried_eval, true) {
                    agent.count_strays()?;
                    api.try_eval_gate()?;
                }
                Ok(())
            }
        }
    }

    fn repeat(&mut self, back: usize, with: Reuse) -> Step {
        let Some(index) = recent(&self.keyed, back) else {
            return Ok(());
        };
        let first = &self.keyed[index];
        match with {
            _ if !is_stored(first) => self.agent.reuse_unspent_key(&self.keyed.remove(index)),
            Reuse::SameBody => self.agent.repeat(first).map(drop),
            Reuse::OtherBody => self.agent.repeat_altered(first).map(drop),
            // The second tenant stores its own answer, so it can be asked only once.
            Reuse::OtherTenant => self.agent.reuse_key_next_door(&self.keyed.remove(index)),
        }
    }
}
