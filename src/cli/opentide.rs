//! The OpenTide suite's options, and `shakedown serve vendors`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Exit, serve};
use crate::opentide::Cli;
use crate::opentide::harness::Dialect;
use crate::opentide::vendors::Vendors;
use crate::text;

#[derive(Args)]
#[group(skip)]
pub struct TargetOptions {
    /// The OpenTide CLI to test: a program, or a command line in quotes [default: the built-in reference]
    #[arg(long, value_name = "PROGRAM")]
    pub cmd: Option<String>,
    /// How that CLI is told what to deploy [default: the one that it accepts]
    #[arg(long)]
    pub dialect: Option<Dialect>,
    /// Run the pipeline legs on this GitHub, GitLab or Azure file. This EXECUTES the file's shell on this machine [default: what the CLI's `setup ci` writes]
    #[arg(long, value_name = "FILE")]
    pub pipeline: Option<PathBuf>,
}

impl TargetOptions {
    pub fn open(&self) -> Result<Cli> {
        let cli = match &self.cmd {
            Some(command) => Cli::new(command, self.dialect),
            None => Cli::reference(None, self.dialect),
        };
        cli?.with_pipeline(self.pipeline.as_deref())
    }
}

#[derive(Args)]
pub struct ServeVendors {
    /// The proxy's port on loopback; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
}

pub(super) fn serve_vendors(arguments: &ServeVendors) -> Result<Exit> {
    let vendors = Vendors::start(arguments.port)?;
    let folder = tempfile::TempDir::with_prefix("shakedown-")?;
    let variables = vendors.environment(&folder.path().join("ca.pem"))?;
    let export =
        |(name, value): &(&str, String)| format!("export {name}={}\n", text::shell_words([value]));
    // An inherited exception would send a vendor's traffic past the proxy.
    let script = variables.iter().map(export).collect::<String>() + "unset NO_PROXY no_proxy\n";
    serve::until_interrupted(&vendors.url(), &script)
}
