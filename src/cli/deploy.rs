//! `shakedown deploy`, with `migrate-state` and `replay-state`

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::{Exit, Globals, output};
use crate::interrupt;
use crate::opentide::reference::deploy::{Plan, Run, Scope, Selection};
use crate::opentide::reference::{Event, Job, query, replay};
use crate::report::deployment as report;
use crate::workspace::Workspace;
use crate::workspace::platform::PLATFORMS;

#[derive(Args)]
#[command(
    override_usage = "shakedown deploy [OPTIONS] <--strategy <STRATEGY>|--plan <PLAN>>\n       shakedown deploy <COMMAND>",
    subcommand_negates_reqs = true,
    group = ArgGroup::new("run").required(true),
    after_help = "Without --dry-run this reaches only the mocks of `shakedown serve vendors`, never a real tenant."
)]
pub struct Arguments {
    #[command(subcommand)]
    state: Option<State>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args, Default, PartialEq)]
struct Options {
    /// Which statuses to deploy (repeatable). RELEASE also disables and deletes
    #[arg(long, group = "run", ignore_case = true)]
    strategy: Vec<Run>,
    /// The same choice, as RFC 0010 spells it. FULL implies --all
    #[arg(long, group = "run", ignore_case = true)]
    plan: Option<Plan>,
    /// Read every rule, not just those that the last commit, push or request changed
    #[arg(long)]
    all: bool,
    /// Deploy to this platform only
    #[arg(long, value_name = "ID", value_parser = platforms(), hide_possible_values = true)]
    platform: Option<String>,
    /// Print what would be created, updated, deleted or refused, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Disable and delete retired rules [default: yes, except with --all]
    #[arg(long, overrides_with = "drop_deprecated")]
    keep_deprecated: bool,
    /// Leave retired rules alone
    #[arg(long)]
    drop_deprecated: bool,
    /// In the production job, do not move changed rules on to their final status
    #[arg(long)]
    skip_promotion: bool,
    /// Pass over an enabled platform that has no tenant
    #[arg(long)]
    skip_unconfigured: bool,
    /// Allow creates in a CI job other than production, which then has to keep the shards itself
    #[arg(long)]
    persist_state_externally: bool,
}

#[derive(Subcommand)]
enum State {
    /// Move vendor ids out of rule files and into .opentide/states/deployment/
    MigrateState {
        /// Print the changes as a diff, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Apply one commit's changes to the bindings in the working tree
    ReplayState {
        /// The commit that holds a run's state
        commit: String,
    },
}

/// `shakedown validate query`
#[derive(Args)]
pub struct Query {
    /// The platform whose queries would be sent. A legacy key on any block refuses the rule
    #[arg(long, value_name = "ID", value_parser = platforms(), hide_possible_values = true)]
    platform: String,
    /// As in opentide; no query is ever sent
    #[arg(long, required = true)]
    live: bool,
}

fn platforms() -> PossibleValuesParser {
    PossibleValuesParser::new(PLATFORMS.iter().map(|platform| platform.name))
}

impl Options {
    fn selection(&self) -> Selection {
        let all = self.all || self.plan == Some(Plan::Full);
        Selection {
            runs: self.plan.map_or_else(|| self.strategy.clone(), Plan::runs),
            production: self.plan == Some(Plan::Production)
                || self.strategy.contains(&Run::Release),
            scope: if all { Scope::All } else { Scope::Changed },
            platform: self.platform.clone(),
            keep_deprecated: self.keep_deprecated || !(all || self.drop_deprecated),
            promote: !all && !self.skip_promotion,
            skip_unconfigured: self.skip_unconfigured,
            persisted_externally: self.persist_state_externally,
            dry_run: self.dry_run,
        }
    }
}

/// A job whose events go to stderr as they happen.
pub(super) fn job(globals: &Globals) -> Result<Job> {
    let tell: fn(&Event) = if globals.json {
        |event| output::log(&json!(event).to_string())
    } else {
        |event| output::log(&report::event(event))
    };
    Ok(Job::new(
        Workspace::find(globals.repo.as_deref())?,
        globals.seams,
        tell,
    ))
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    // Left to clap, this would also refuse a global option in that place.
    ensure!(
        arguments.state.is_none() || arguments.options == Options::default(),
        "a subcommand takes none of the options of `deploy`; its own go after its name"
    );
    let job = job(globals)?;
    interrupt::catch()?;
    let report = match &arguments.state {
        None => {
            let selection = arguments.options.selection();
            report::deploy(&selection, &(job.seams.deploy)(&job, &selection)?)
        }
        Some(State::MigrateState { dry_run }) => {
            report::migration(&job, &(job.seams.migrate)(&job, *dry_run)?, *dry_run)
        }
        Some(State::ReplayState { commit }) => report::replay(&replay::run(&job, commit)?),
    };
    deliver(&job, &report, globals)
}

pub(super) fn validate_query(arguments: &Query, globals: &Globals) -> Result<Exit> {
    let job = job(globals)?;
    query::refuse(&job)?;
    let platform = &arguments.platform;
    let (verdict, status, exit) = if job.ok() {
        ("No rule is refused", "skipped", Exit::NoVerdict)
    } else {
        ("Rules are refused", "failed", Exit::Finding)
    };
    let summary = format!("{verdict}. No query was checked: shakedown sends none to {platform}.");
    deliver(
        &job,
        &report::Report {
            summary,
            details: String::new(),
            fields: json!({"status": status}),
        },
        globals,
    )?;
    Ok(exit)
}

fn deliver(job: &Job, report: &report::Report, globals: &Globals) -> Result<Exit> {
    if globals.json {
        output::print_json(&report.json(job))?;
    } else {
        output::print(&report.text())?;
    }
    Ok(Exit::clean_if(job.ok()))
}
