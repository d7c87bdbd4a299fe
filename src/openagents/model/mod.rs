//! The model that judges a walk. It knows the contract, and nothing of the reference.

mod draw;
mod moves;
mod oracle;
mod rights;
mod setup;
mod steps;
mod sweeps;
mod world;

use serde::Deserialize;
use serde_json::Value;

pub use draw::step;

use super::client::{ADMITTED, Caller, Visit};
use crate::runner::{Step, Stop};
use steps::{Action, Ask, Sender, WalkStep};
use world::{Cause, World};

pub fn play(visit: &Visit<'_>, scenario: &Value) -> Step {
    let walk = Vec::<WalkStep>::deserialize(&scenario["walk"])
        .map_err(|error| Stop::Blocked(format!("the walk cannot be read: {error}")))?;
    let mut world = World::new(visit)?;
    for step in &walk {
        visit.probe.begin_step()?;
        world.take(step)?;
    }
    world.settle(|_, _| Cause::Near)?;
    (0..world.runs.len()).try_for_each(|index| world.audit(index))
}

impl World<'_> {
    fn take(&mut self, step: &WalkStep) -> Step {
        let Some(caller) = self.caller(step.by)? else {
            return Ok(());
        };
        self.ensure_environment(step.environment)?;
        let is_about_a_run = !matches!(
            step.action,
            Action::Policy { .. }
                | Action::Request(_)
                | Action::Grant(_)
                | Action::Revoke { .. }
                | Action::Wait
        );
        let target = if is_about_a_run {
            self.find_or_request(step)?
        } else {
            None
        };
        if step.later {
            self.elapse()?;
        }
        let kind = target.map_or(step.environment, |run| self.runs[run].kind);
        self.under(kind, &step.under, |world| world.act(&caller, step, target))?;
        target.map(|run| self.audit(run)).transpose()?;

        let Some(state) = step.expect.as_deref() else {
            return Ok(());
        };
        let Some(run) = target.or_else(|| self.find(step)) else {
            return Err(self
                .visit
                .probe
                .fail(format_args!("a run that is {state}"), "no run"));
        };
        let states = if state == "admitted" {
            ADMITTED
        } else {
            &[state]
        };
        self.owner
            .finds(&self.runs[run].run, states, "the step's run")
            .map(drop)
    }

    fn act(&mut self, caller: &Caller<'_>, step: &WalkStep, target: Option<usize>) -> Step {
        let (sender, kind) = (step.by, step.environment);
        match (&step.action, target) {
            (Action::Policy { set }, _) => self.edit_policy(caller, sender, kind, set),
            (Action::Request(ask), _) => self.request(caller, sender, kind, ask),
            (Action::Grant(terms), _) => self.issue(kind, terms),
            (Action::Revoke { grant }, _) => self.revoke(caller, sender, *grant),
            (Action::Wait, _) => self.wait(),
            (_, None) => Ok(()),
            (Action::Repeat { change }, Some(run)) => self.repeat(caller, sender, run, *change),
            (Action::Check(verdict), Some(run)) => self.publish(caller, sender, run, verdict),
            (Action::Approve, Some(run)) => self.decide(caller, sender, run, true),
            (Action::Reject, Some(run)) => self.decide(caller, sender, run, false),
            (Action::Cancel { if_state }, Some(run)) => self.cancel(caller, sender, run, *if_state),
            (Action::Read, Some(run)) => self.read(caller, sender, run),
            (Action::Trespass, Some(run)) => self.trespass(caller, sender, run),
            (Action::Garble, Some(run)) => self.garble(run),
            (Action::Abroad, Some(run)) => self.abroad(run),
        }
    }

    /// The run that a step counts back to, or the earliest if it counts past that.
    fn find(&self, step: &WalkStep) -> Option<usize> {
        let counts = |index: &usize| !step.waiting || self.runs[*index].is_waiting();
        (0..self.runs.len())
            .rev()
            .filter(counts)
            .take(step.run + 1)
            .last()
    }

    fn find_or_request(&mut self, step: &WalkStep) -> Step<Option<usize>> {
        if self.find(step).is_none() {
            let ask = Ask {
                built_seconds_ago: Some(60),
                ..Ask::default()
            };
            self.request(
                &self.owner.clone(),
                Sender::default(),
                step.environment,
                &ask,
            )?;
        }
        Ok(self.find(step))
    }
}
