//! Argument parsing and printing, one file per command.

mod deploy;
mod explain;
mod explore;
mod fixture;
mod mcp;
mod openagents;
mod opentide;
mod openwop;
mod output;
mod run;
mod sabotage;
mod serve;
mod setup;
mod target;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::opentide::reference::Seams;
use crate::report::style::{BAD, paint};
use crate::runner::results::Verdict;

/// Conformance and validation for the OpenTide, OpenWOP and OpenAgents deployment contracts
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str = "Exit status: 0 clean or conforming, 1 a finding or a failed leg, \
2 a usage or tool error, 3 no verdict (a leg was blocked, or none applied).";

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// The OpenTide workspace [default: found from the working directory]
    #[arg(long, global = true, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// opentide's data folder, for the large vocabularies [env: OPENTIDE_DATA_ROOT]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Never use colour
    #[arg(long, global = true)]
    no_color: bool,
    #[arg(skip)]
    seams: Seams,
}

#[derive(Subcommand)]
enum Command {
    /// Lint an OpenTide workspace
    Validate(validate::Arguments),
    /// Say what a diagnostic, a leg or a fault means
    Explain(explain::Arguments),
    /// Run conformance legs against a host, a CLI or the built-in reference
    Run(run::Arguments),
    /// Judge seeded random walks by a model, and shrink those that fail
    Explore(explore::Arguments),
    /// Break the reference one fault at a time, and prove that the legs notice
    Sabotage(sabotage::Arguments),
    /// Start a reference host, or the vendor mocks
    #[command(subcommand)]
    Serve(serve::Service),
    /// Author fixtures and scenarios
    #[command(subcommand)]
    Fixture(fixture::Action),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Migrate vendor ids, preview a deploy, or deploy to the vendor mocks
    Deploy(deploy::Arguments),
    /// The reference deployer as an MCP server
    #[command(subcommand)]
    Mcp(mcp::Action),
    /// Write a production pipeline, or the start of a workspace
    Setup(setup::Arguments),
}

/// How a command ends. A usage or tool error is an `Err` instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Clean = 0,
    Finding = 1,
    NoVerdict = 3,
}

const TOOL_ERROR: u8 = 2;

impl Exit {
    fn clean_if(ok: bool) -> Self {
        if ok { Self::Clean } else { Self::Finding }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Clean,
            Verdict::Failed => Self::Finding,
            Verdict::Inconclusive => Self::NoVerdict,
        }
    }
}

pub fn main() -> ExitCode {
    ExitCode::from(status(Cli::parse()))
}

fn status(cli: Cli) -> u8 {
    if let Command::Sabotage(arguments) = &cli.command
        && let Some((seams, mut command)) = arguments.acting()
    {
        (seams.arguments)(&mut command);
        let mut cli = Cli::parse_from(std::env::args_os().take(1).chain(command));
        cli.globals.seams = seams;
        return (seams.exit)(status(cli));
    }
    match execute(cli) {
        Ok(exit) => exit as u8,
        Err(error) => {
            let message = format!("{error:#}");
            output::log(&format!(
                "{} {}",
                paint(BAD, "error:"),
                crate::text::inert(&message)
            ));
            TOOL_ERROR
        }
    }
}

fn execute(Cli { globals, command }: Cli) -> anyhow::Result<Exit> {
    if globals.no_color {
        anstream::ColorChoice::Never.write_global();
    }
    match command {
        Command::Validate(arguments) => validate::execute(&arguments, &globals),
        Command::Fixture(action) => fixture::execute(&action, &globals),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Cli as clap::CommandFactory>::command(),
                "shakedown",
                &mut script,
            );
            output::print_plain(&String::from_utf8_lossy(&script)).map(|()| Exit::Clean)
        }
        Command::Explain(arguments) => explain::execute(&arguments, &globals),
        Command::Run(arguments) => run::execute(&arguments, &globals),
        Command::Explore(arguments) => explore::execute(&arguments, &globals),
        Command::Sabotage(arguments) => sabotage::execute(&arguments, &globals),
        Command::Serve(service) => serve::execute(&service),
        Command::Deploy(arguments) => deploy::execute(&arguments, &globals),
        Command::Setup(arguments) => setup::execute(&arguments, &globals),
        Command::Mcp(action) => mcp::execute(&action, &globals),
    }
}
