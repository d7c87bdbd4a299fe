//! Seeded random walks, judged by a suite's model and shrunk when they fail.

use std::time::Instant;

use anyhow::{Error, Result};
use proptest::strategy::{BoxedStrategy, Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use super::probe::Evidence;
use super::results::SuiteRun;
use super::{Episode, Leg, Session, Settings, Step, Stop, Suite, Target, scenario};
use crate::shrink;

/// Walks that shrinking may play for one failure.
const SHRINK_BUDGET: usize = 400;
const REQUIREMENT: &str = "Each step of this walk gets an answer that the contract allows.";

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub seed: u64,
    pub steps: usize,
    /// Play the remaining walks after one has failed.
    pub keep_going: bool,
    pub shrink: bool,
}

pub struct Exploration {
    pub run: SuiteRun,
    /// A scenario for each walk that failed. Its `id` is that of the walk's leg.
    pub reproductions: Vec<Value>,
}

type StepTree = Box<dyn ValueTree<Value = Value>>;

pub fn run(
    suite: &dyn Suite,
    target: &dyn Target,
    plan: Plan,
    settings: &Settings,
) -> Result<Exploration> {
    let length = target.walk_length().unwrap_or(plan.steps).max(1);
    let leg = |number| Leg {
        id: format!("explore.{}.seed-{}.walk-{number}", suite.name(), plan.seed),
        requirement: REQUIREMENT.to_owned(),
        clauses: Vec::new(),
    };
    let legs: Vec<_> = (1..=plan.steps.div_ceil(length)).map(leg).collect();
    settings.progress.inc_length(legs.len() as u64);
    let session = Session::new(legs.clone(), settings);

    let episodes = suite.episode();
    let mut random = seeded(plan.seed);
    let mut reproductions = Vec::new();
    for (index, leg) in legs.iter().enumerate() {
        settings.progress.set_message(leg.id.clone());
        let steps = draw(
            &episodes,
            length.min(plan.steps - index * length),
            &mut random,
        )?;
        let started = Instant::now();
        let walker = Walker {
            suite,
            target,
            session: &session,
            id: &leg.id,
        };
        let mut played = walker.play(steps.iter().map(ValueTree::current).collect());
        if played.failed() {
            played = walker.reduce(played, steps, plan.shrink);
            played.evidence.notes.extend(
                played
                    .walk
                    .iter()
                    .zip(1..)
                    .map(|(step, number)| format!("step {number}: {}", scenario::flow(step))),
            );
            reproductions.push(walker.scenario(&played.walk));
        }
        let go_on = played.result.is_ok() || played.failed() && plan.keep_going;
        session.enter(
            &leg.id,
            played.result.as_ref().err(),
            played.evidence,
            started.elapsed(),
        );
        if !go_on {
            session.settle_rest(&Stop::skipped("exploration ended at an earlier walk"));
            break;
        }
    }
    Ok(Exploration {
        run: session.finish(suite, target),
        reproductions,
    })
}

fn draw(
    episodes: &BoxedStrategy<Episode>,
    length: usize,
    random: &mut TestRunner,
) -> Result<Vec<StepTree>> {
    let mut steps = Vec::new();
    while steps.len() < length {
        let episode = episodes.new_tree(random).map_err(Error::msg)?.current();
        for step in episode.iter().take(length - steps.len()) {
            steps.push(step.new_tree(random).map_err(Error::msg)?);
        }
    }
    Ok(steps)
}

fn seeded(seed: u64) -> TestRunner {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    TestRunner::new_with_rng(
        Config::default(),
        TestRng::from_seed(RngAlgorithm::ChaCha, &key),
    )
}

struct Played {
    /// Up to the step at which it stopped.
    walk: Vec<Value>,
    result: Step,
    evidence: Evidence,
}

impl Played {
    fn failed(&self) -> bool {
        matches!(self.result, Err(Stop::Failed { .. }))
    }
}

struct Walker<'a> {
    suite: &'a dyn Suite,
    target: &'a dyn Target,
    session: &'a Session,
    id: &'a str,
}

impl Walker<'_> {
    fn scenario(&self, walk: &[Value]) -> Value {
        json!({ "suite": self.suite.name(), "id": self.id, "requirement": REQUIREMENT, "walk": walk })
    }

    fn play(&self, mut walk: Vec<Value>) -> Played {
        let scenario = self.scenario(&walk);
        let (result, evidence) = self
            .session
            .observe(|probe| self.target.play(probe, &scenario));
        walk.truncate(evidence.steps_begun.max(1));
        Played {
            walk,
            result,
            evidence,
        }
    }

    fn reduce(&self, mut failure: Played, steps: Vec<StepTree>, shrink: bool) -> Played {
        if shrink && self.target.walk_length().is_some() {
            return Shrinker {
                walker: self,
                best: failure,
                steps,
                budget: SHRINK_BUDGET,
            }
            .finish();
        }
        if let Some(failed) = failure.walk.pop() {
            let (idle, mut number) = (&failure.evidence.idle_steps, 0);
            failure.walk.retain(|earlier| {
                number += 1;
                idle.binary_search(&number).is_err() && self.target.bears_on(earlier, &failed)
            });
            failure.walk.push(failed);
        }
        failure
    }
}

struct Shrinker<'a> {
    walker: &'a Walker<'a>,
    best: Played,
    /// The generator of each step of `best.walk`, which knows that step's simpler forms.
    steps: Vec<StepTree>,
    budget: usize,
}

impl Shrinker<'_> {
    fn finish(mut self) -> Played {
        self.remove_steps();
        self.simplify_steps();
        self.remove_steps();
        self.best
    }

    /// Keeps the walk if it still fails.
    fn attempt(&mut self, walk: Vec<Value>) -> bool {
        if self.budget == 0 || walk.is_empty() {
            return false;
        }
        self.budget -= 1;
        let played = self.walker.play(walk);
        let failed = played.failed();
        if failed {
            self.best = played;
        }
        failed
    }

    fn remove_steps(&mut self) {
        let numbered: Vec<_> = self.best.walk.iter().cloned().enumerate().collect();
        let kept = shrink::remove_runs(numbered, |steps| {
            self.attempt(steps.iter().map(|(_, step)| step.clone()).collect())
        });
        let steps = std::mem::take(&mut self.steps).into_iter().enumerate();
        self.steps = steps
            .filter(|(index, _)| kept.iter().any(|(kept, _)| kept == index))
            .map(|(_, step)| step)
            .collect();
    }

    fn simplify_steps(&mut self) {
        for index in 0..self.best.walk.len() {
            let mut changed = self.steps[index].simplify();
            while changed && self.budget > 0 && index < self.best.walk.len() {
                let mut walk = self.best.walk.clone();
                walk[index] = self.steps[index].current();
                changed = if walk == self.best.walk || self.attempt(walk) {
                    self.steps[index].simplify()
                } else {
                    self.steps[index].complicate()
                };
            }
        }
    }
}
