//! `shakedown run`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::target::{ReportOptions, TargetOptions};
use super::{Exit, Globals, output};
use crate::report::style::{STRONG, paint};
use crate::runner::results::{Coverage, RunReport};
use crate::runner::scenario::{self, Scenario};
use crate::runner::{Build, Filter, Leg, Session, Suite, baseline};
use crate::suites;

#[derive(Args)]
pub struct Arguments {
    /// openwop, opentide or openagents [default: all three, each against its reference]
    #[arg(value_parser = suites::named)]
    suite: Option<&'static dyn Suite>,
    /// List the legs and run none
    #[arg(long)]
    list: bool,
    /// Run only the legs whose id matches this glob (repeatable)
    #[arg(long = "leg", value_name = "GLOB")]
    legs: Vec<String>,
    /// A file of legs that are known to fail, one id a line. One that passes fails the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Play the scenario files in this folder, or this one file, instead of the built-in legs
    #[arg(long, value_name = "DIR")]
    scenarios: Option<PathBuf>,
    #[command(flatten)]
    reporting: ReportOptions,
    #[command(flatten)]
    target: TargetOptions,
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    arguments.target.check_suite(arguments.suite)?;
    let suites = arguments
        .suite
        .map_or_else(|| suites::ALL.to_vec(), |suite| vec![suite]);
    let scenarios = arguments
        .scenarios
        .as_deref()
        .map(Scenario::load_all)
        .transpose()?;
    let legs_of = |suite: &dyn Suite| match &scenarios {
        Some(scenarios) => scenarios
            .iter()
            .filter(|scenario| scenario.suite.name() == suite.name())
            .map(|scenario| scenario.leg.clone())
            .collect(),
        None => suite.legs(),
    };
    let catalogues: Vec<_> = suites
        .iter()
        .map(|suite| (*suite, legs_of(*suite)))
        .collect();
    let all: Vec<Leg> = catalogues
        .iter()
        .flat_map(|(_, legs)| legs.clone())
        .collect();
    ensure!(!all.is_empty(), "none of the scenarios is for this suite");
    let filter = Filter::new(&arguments.legs)?;
    filter.check_against(&all)?;
    let wanted = filter.select(&all);
    if arguments.list {
        return list(&wanted, globals);
    }
    let baseline = arguments
        .baseline
        .as_ref()
        .map(|path| baseline::read(path, &all))
        .transpose()?;

    let settings = arguments.reporting.begin()?;
    settings.progress.set_length(wanted.len() as u64);
    let mut runs = Vec::new();
    for (suite, legs) in catalogues {
        let legs = filter.select(&legs);
        if legs.is_empty() {
            continue;
        }
        let target = match arguments.suite {
            Some(_) => arguments.target.open(suite)?,
            None => suite.reference(Build::default())?,
        };
        runs.push(
            match scenarios.as_deref().zip(arguments.scenarios.as_deref()) {
                Some((scenarios, path)) => {
                    let mut run = scenario::run(suite, target.as_ref(), scenarios, legs, &settings);
                    scenario::add_to_reruns(&mut run, path);
                    run
                }
                None => Session::run(suite, target.as_ref(), legs, &settings),
            },
        );
    }
    settings.progress.finish_and_clear();
    let coverage = if wanted.len() < all.len() || scenarios.is_some() {
        Coverage::SomeLegs
    } else {
        Coverage::AllLegs
    };
    let report = RunReport::new(runs, coverage, &baseline.unwrap_or_default());
    arguments.reporting.deliver(&report, globals)
}

fn list(legs: &[Leg], globals: &Globals) -> Result<Exit> {
    if globals.json {
        let row = |leg: &Leg| json!({ "id": leg.id, "requirement": leg.requirement, "clauses": leg.clauses });
        output::print_json(&json!({ "legs": legs.iter().map(row).collect::<Vec<_>>() }))?;
    } else {
        let line = |leg: &Leg| {
            let (id, requirement) = (
                crate::text::inert_line(&leg.id),
                crate::text::inert_line(&leg.requirement),
            );
            format!("{}  {requirement}\n", paint(STRONG, id))
        };
        output::print(&legs.iter().map(line).collect::<String>())?;
    }
    Ok(Exit::Clean)
}
