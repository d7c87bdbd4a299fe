//! The OpenAgents options of `run` and `explore`, and `serve openagents`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;

use super::serve::{self, Listen};
use super::target::TargetOptions;
use super::{Exit, output};
use crate::openagents::{ControlPlane, Service};
use crate::runner::{Build, Target};

#[derive(Args)]
#[command(next_help_heading = "OpenAgents options")]
pub struct FixtureOptions {
    /// A TOML file of the repositories and tokens to use at --url (`serve openagents` prints one)
    #[arg(long = "target", value_name = "FILE")]
    pub target_file: Option<PathBuf>,
}

/// The host that the options name, if any.
pub fn target(options: &TargetOptions) -> Result<Option<Box<dyn Target>>> {
    match (&options.url, &options.openagents.target_file) {
        (None, None) => Ok(None),
        (None, Some(_)) => bail!("--target needs --url; the reference has its own fixtures"),
        (Some(_), None) => bail!(
            "--url needs --target FILE, which lists repositories and tokens (`shakedown serve openagents` prints an example)"
        ),
        (Some(url), Some(file)) => Ok(Some(Box::new(ControlPlane::remote(
            url,
            file,
            options.ca_cert.as_deref(),
        )?))),
    }
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    listen: Listen,
    /// Keep everything in this SQLite file [default: in memory]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Record and evaluate requests, and execute none
    #[arg(long)]
    no_worker: bool,
    /// Write the target file, with its fresh tokens, here instead of printing it
    #[arg(long, value_name = "FILE")]
    write_target: Option<PathBuf>,
    /// Secret values, as TOML tables such as ["harbor/ledger".staging]
    #[arg(long, value_name = "FILE")]
    secrets: Option<PathBuf>,
    /// Log each run that reaches the provider
    #[arg(long, short)]
    verbose: bool,
    /// Differ from the reference in a way that the contract allows (`sabotage openagents` lists them)
    #[arg(long, value_name = "NAME", conflicts_with = "db")]
    variant: Option<String>,
    /// Break the contract in one way (`sabotage openagents` lists them)
    // Some faults damage the store, so they never get a file.
    #[arg(long, value_name = "NAME", conflicts_with = "db")]
    fault: Option<String>,
}

pub(super) fn serve(arguments: &Serve) -> Result<Exit> {
    let service = Service {
        address: arguments.listen.address(),
        database: arguments.db.as_deref(),
        secrets: arguments.secrets.as_deref(),
        worker: !arguments.no_worker,
        build: Build {
            variant: arguments.variant.as_deref(),
            fault: arguments.fault.as_deref(),
        },
        log: if arguments.verbose {
            output::log
        } else {
            |_| ()
        },
    };
    let host = service.start()?;
    let Some(path) = &arguments.write_target else {
        return serve::until_interrupted(host.url(), &host.target_file);
    };
    write_private(path, &host.target_file)
        .with_context(|| format!("cannot write {}", path.display()))?;
    serve::until_interrupted(host.url(), "")
}

/// A new file can be read by its owner alone.
fn write_private(path: &Path, content: &str) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)?
        .write_all(content.as_bytes())
}
