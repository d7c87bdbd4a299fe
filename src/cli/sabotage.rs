//! `shakedown sabotage`

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::{Exit, Globals, output};
use crate::opentide::{faults, reference::Seams};
use crate::report::{self, matrix};
use crate::runner::sabotage::{self, Judge, Plan};
use crate::runner::{Settings, Suite};
use crate::{interrupt, suites, text};

#[derive(Args)]
pub struct Arguments {
    /// openwop, opentide or openagents [default: all three]
    #[arg(value_parser = suites::named)]
    suite: Option<&'static dyn Suite>,
    /// Try only this fault or legal variant (repeatable)
    #[arg(long, value_name = "NAME", visible_aliases = ["fault", "variant"])]
    only: Vec<String>,
    /// Run every leg against every fault, not just the legs that the fault names
    #[arg(long)]
    full: bool,
    /// Measure exploration instead of the legs: 400 steps on each black-box fault, and this many
    /// seeds on each legal variant
    #[arg(long, value_name = "SEEDS", conflicts_with = "full")]
    explore: Option<u64>,
    /// The seed for the faults, and the first of those for the variants
    #[arg(long, value_name = "N", default_value_t = 1, requires = "explore")]
    seed: u64,
    /// List the faults and legal variants, and run none
    #[arg(long)]
    list: bool,
    /// Also write the matrix to this folder, as JSON and HTML
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Be the opentide reference with this fault or variant, and run the command after `--`
    #[arg(long, hide = true, value_name = "NAME", value_parser = faults::seams)]
    act_as: Option<Seams>,
    #[arg(last = true, hide = true, requires = "act_as")]
    command: Vec<OsString>,
}

impl Arguments {
    pub(super) fn acting(&self) -> Option<(Seams, Vec<OsString>)> {
        Some((self.act_as?, self.command.clone()))
    }
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    let mut suites = arguments
        .suite
        .map_or_else(|| suites::ALL.to_vec(), |suite| vec![suite]);
    if arguments.list {
        return list(&suites, globals);
    }
    let known: Vec<_> = suites.iter().flat_map(|suite| names(*suite)).collect();
    if let Some(name) = arguments.only.iter().find(|name| !known.contains(name)) {
        let hint = text::did_you_mean(name, known.iter().map(String::as_str));
        bail!("`{name}` is neither a fault nor a variant (`--list` shows them){hint}");
    }
    if !arguments.only.is_empty() {
        suites.retain(|suite| {
            names(*suite)
                .iter()
                .any(|name| arguments.only.contains(name))
        });
    }
    arguments
        .report
        .as_deref()
        .map(output::create_folder)
        .transpose()?;
    interrupt::catch()?;

    let judge = match arguments.explore {
        Some(seeds) => Judge::Exploration {
            first: arguments.seed,
            seeds,
        },
        None if arguments.full => Judge::AllLegs,
        None => Judge::NamedLegs,
    };
    let plan = Plan {
        only: arguments.only.clone(),
        judge,
    };
    let settings = Settings {
        progress: output::progress(),
        ..Settings::default()
    };
    let matrices = suites
        .iter()
        .map(|suite| sabotage::run(*suite, &plan, &settings))
        .collect::<Result<Vec<_>>>()?;
    settings.progress.finish_and_clear();
    if interrupt::requested() {
        output::log("Interrupted, so there is no verdict.");
        return Ok(Exit::NoVerdict);
    }

    let ok = matrices.iter().all(|matrix| matrix.ok);
    let document = json!({ "version": 1, "ok": ok, "suites": matrices });
    if globals.json {
        output::print_json(&document)?;
    } else {
        output::print(
            &matrices
                .iter()
                .map(matrix::render)
                .collect::<Vec<_>>()
                .join("\n"),
        )?;
    }
    if let Some(folder) = &arguments.report {
        output::write_file(&folder.join("sabotage.json"), &report::json(&document)?)?;
        output::write_file(
            &folder.join("sabotage.html"),
            &report::html::sabotage(&matrices),
        )?;
    }
    Ok(Exit::clean_if(ok))
}

/// Kind, name and summary of everything that `sabotage` can build.
fn builds(suite: &dyn Suite) -> Vec<(&'static str, String, String)> {
    let variants = sabotage::variants_with_clean(suite).into_iter();
    let variants = variants.map(|variant| ("variant", variant.name, variant.summary));
    variants
        .chain(
            suite
                .faults()
                .into_iter()
                .map(|fault| ("fault", fault.name, fault.summary)),
        )
        .collect()
}

fn names(suite: &dyn Suite) -> Vec<String> {
    builds(suite).into_iter().map(|(_, name, _)| name).collect()
}

fn list(suites: &[&dyn Suite], globals: &Globals) -> Result<Exit> {
    let rows = suites.iter().flat_map(|suite| {
        builds(*suite)
            .into_iter()
            .map(|build| (suite.name(), build))
    });
    if globals.json {
        let rows = rows.map(|(suite, (kind, name, summary))| json!({ "suite": suite, "kind": kind, "name": name, "summary": summary }));
        output::print_json(&json!({ "builds": rows.collect::<Vec<_>>() }))?;
    } else {
        let lines = rows
            .map(|(suite, (kind, name, summary))| format!("{suite} {kind} {name}  {summary}\n"));
        output::print(&lines.collect::<String>())?;
    }
    Ok(Exit::Clean)
}
