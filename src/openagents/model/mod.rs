//! The model that judges a walk. It knows the contract, and nothing of the reference.

mod moves;
mod oracle;
mod rights;
mod setup;
mod steps;
mod sweeps;
mod world;

use serde::Deserialize;
use serde_json::Value;

pub use steps::step;

use super::client::{ADMITTED, Visit};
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
        let (sender, kind) = (step.by, step.environment);
        let Some(caller) = self.caller(sender)? else {
            return Ok(());
        };
        self.ensure_environment(kind)?;
        match &step.action {
            Action::Policy { set } => self.edit_policy(&caller, sender, kind, set),
            Action::Request(ask) => self.request(&caller, sender, kind, ask),
            Action::Grant(terms) => self.issue(kind, terms),
            Action::Revoke { grant } => self.revoke(&caller, sender, *grant),
            Action::Wait => self.wait(),
            Action::Elapse => self.elapse(),
            Action::Repeat { change } => self.on_run(step, |world, run| {
                world.repeat(&caller, sender, run, *change)
            }),
            Action::Check(verdict) => self.on_run(step, |world, run| {
                world.publish(&caller, sender, run, verdict)
            }),
            Action::Approve => {
                self.on_run(step, |world, run| world.decide(&caller, sender, run, true))
            }
            Action::Reject => {
                self.on_run(step, |world, run| world.decide(&caller, sender, run, false))
            }
            Action::Cancel { if_state } => self.on_run(step, |world, run| {
                world.cancel(&caller, sender, run, *if_state)
            }),
            Action::Read => self.on_run(step, |world, run| world.read(&caller, sender, run)),
            Action::Trespass => {
                self.on_run(step, |world, run| world.trespass(&caller, sender, run))
            }
            Action::Garble => self.on_run(step, Self::garble),
            Action::Abroad => self.on_run(step, Self::abroad),
        }?;
        let Some(state) = step.expect.as_deref() else {
            return Ok(());
        };
        let Some(index) = self.index(step.run) else {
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
            .finds(&self.runs[index].run, states, "the step's run")
            .map(drop)
    }

    fn index(&self, back: usize) -> Option<usize> {
        Some(self.runs.len().checked_sub(1)?.saturating_sub(back))
    }

    /// Acts on the step's run, then reads its history. If there is no run yet, the owner requests one.
    fn on_run(&mut self, step: &WalkStep, act: impl FnOnce(&mut Self, usize) -> Step) -> Step {
        if self.runs.is_empty() {
            self.request(
                &self.owner.clone(),
                Sender::default(),
                step.environment,
                &Ask::default(),
            )?;
        }
        let Some(index) = self.index(step.run) else {
            return Ok(());
        };
        act(self, index)?;
        self.audit(index)
    }
}
