//! Production pipelines: the ones that `setup ci` writes, and the legs that run anyone's.

pub mod faults;
mod forge;
mod legs;
mod plan;
mod runner;
pub mod setup;
mod template;

use std::sync::OnceLock;

use anyhow::Result;

pub use plan::Plan;

use super::harness::{Dialect, Subject};
use crate::pipeline::Provider;
use crate::runner::{Leg, Probe, Session, Step, Stop};
use forge::Bench;
use legs::Story;
use runner::Shims;

fn each_leg() -> impl Iterator<Item = (String, Provider, &'static Story)> {
    let legs_of = |provider: Provider| {
        let id =
            move |story: &Story| format!("opentide.pipeline.{}.{}", provider.name(), story.name);
        legs::STORIES
            .iter()
            .map(move |story| (id(story), provider, story))
    };
    Provider::ALL.into_iter().flat_map(legs_of)
}

pub fn legs() -> impl Iterator<Item = Leg> {
    each_leg().map(|(id, _, story)| Leg {
        id,
        requirement: story.requirement.into(),
        clauses: vec![story.clause.into()],
    })
}

/// Runs the legs on `own`, or else on what the subject's `setup ci` writes.
pub fn run(session: &Session, subject: &Subject, dialect: Dialect, own: Option<&Plan>) {
    let shims = OnceLock::<Step<Shims>>::new();
    let generated: [OnceLock<Step<Plan>>; 3] = Default::default();
    let play = |provider: Provider, story: &Story, probe: &Probe| {
        let plan = match own {
            Some(plan) if plan.job.provider == provider => plan,
            Some(plan) => {
                return Err(Stop::inapplicable(format_args!(
                    "the file is a pipeline for {}",
                    plan.job.provider.name()
                )));
            }
            None => shared(&generated[provider as usize], || {
                Plan::generated(subject, provider, dialect, probe)
            })?,
        };
        let shims = shared(&shims, || Ok(Shims::new(subject)?))?;
        let bench = Bench {
            probe,
            plan,
            shims,
            dialect,
        };
        let step = (story.play)(&bench);
        if let (Err(Stop::Failed { .. }), Some(doubt)) = (&step, &plan.survey.doubt)
            && session
                .aside(|probe| legs::control(&Bench { probe, ..bench }))
                .is_err()
        {
            return Err(Stop::blocked(format_args!(
                "even an untroubled run records no id here, and the job depends on {doubt}"
            )));
        }
        step
    };
    let legs: Vec<_> = each_leg().collect();
    session.in_parallel(
        &legs,
        |(id, ..)| id,
        |(_, provider, story), probe| play(*provider, story, probe),
    );
}

fn shared<T>(cell: &OnceLock<Step<T>>, make: impl FnOnce() -> Step<T>) -> Result<&T, Stop> {
    cell.get_or_init(make).as_ref().map_err(Stop::clone)
}
