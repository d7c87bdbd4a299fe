//! `shakedown explore`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use super::target::{ReportOptions, TargetOptions};
use super::{Exit, Globals, output};
use crate::runner::results::{Coverage, Outcome, RunReport};
use crate::runner::{Suite, explore, scenario};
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
    /// Where to save each failing walk as a scenario [default: scenarios/ in the --report folder, else shakedown-scenarios/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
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
    let mut found = explore::run(arguments.suite, target.as_ref(), plan, &settings)?;
    settings.progress.finish_and_clear();

    let in_report = arguments
        .reporting
        .report
        .as_ref()
        .map(|report| report.join("scenarios"));
    let folder = arguments
        .out
        .clone()
        .or(in_report)
        .unwrap_or_else(|| "shakedown-scenarios".into());
    // A folder that cannot be written must not cost the finding, whose steps are in the report too.
    let saved = found
        .reproductions
        .iter()
        .try_for_each(|reproduction| save(reproduction, &folder));
    scenario::add_to_reruns(&mut found.run, &folder);
    for leg in found
        .run
        .legs
        .iter_mut()
        .filter(|leg| leg.result != Outcome::ExecutedFail || saved.is_err())
    {
        leg.rerun = None;
    }
    let exit = arguments.reporting.deliver(
        &RunReport::new(vec![found.run], Coverage::Walks, &[]),
        globals,
    )?;
    saved.map(|()| exit)
}

fn save(reproduction: &Value, folder: &Path) -> Result<()> {
    output::create_folder(folder)?;
    let path = folder.join(format!(
        "{}.yaml",
        reproduction["id"].as_str().unwrap_or("walk")
    ));
    output::write_file(&path, &scenario::render(reproduction))?;
    output::log(&format!(
        "Saved {}",
        crate::text::inert_line(&path.to_string_lossy())
    ));
    Ok(())
}
