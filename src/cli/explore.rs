//! `shakedown explore`

use anyhow::Result;
use clap::Args;

use super::target::{ReportOptions, TargetOptions};
use super::{Exit, Globals};
use crate::runner::results::RunReport;
use crate::runner::{Suite, explore};
use crate::suites;

#[derive(Args)]
pub struct Arguments {
    /// openwop, opentide or openagents
    #[arg(value_parser = suites::named)]
    suite: &'static dyn Suite,
    /// One seed always gives the same steps
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many steps to take in all
    #[arg(long, value_name = "N", default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    steps: u32,
    /// Play the remaining walks after one has failed
    #[arg(long)]
    keep_going: bool,
    /// Report a failing walk as it was found
    #[arg(long)]
    no_shrink: bool,
    #[command(flatten)]
    reporting: ReportOptions,
    #[command(flatten)]
    target: TargetOptions,
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    arguments.target.check_suite(Some(arguments.suite))?;
    let settings = arguments.reporting.begin()?;
    let target = arguments.target.open(arguments.suite)?;
    let plan = explore::Plan {
        seed: arguments.seed,
        steps: arguments.steps as usize,
        keep_going: arguments.keep_going,
        shrink: !arguments.no_shrink,
    };
    let found = explore::run(arguments.suite, target.as_ref(), plan, &settings)?;
    settings.progress.finish_and_clear();
    arguments
        .reporting
        .deliver(&RunReport::new(vec![found.run], false, &[]), globals)
}
