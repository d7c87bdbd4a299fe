//! `shakedown mcp start`

use std::io::{BufRead, Read};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;

use super::{Exit, Globals, deploy, output};
use crate::interrupt;
use crate::opentide::reference::mcp;

const MAX_MESSAGE_BYTES: usize = 4 << 20;

#[derive(Subcommand)]
pub enum Action {
    /// Serve the tools `deploy_rule` and `deployment_status` on standard input and output
    Start,
}

pub(super) fn execute(Action::Start: &Action, globals: &Globals) -> Result<Exit> {
    static ANSWERING: Mutex<()> = Mutex::new(());
    let answering = || ANSWERING.lock().unwrap_or_else(PoisonError::into_inner);
    // A missing workspace is an error now, and not on the first call.
    deploy::job(globals)?;
    interrupt::catch()?;
    // A signal ends the server between calls, so that a create in flight is still recorded.
    std::thread::spawn(move || {
        interrupt::wait();
        let _idle = answering();
        std::process::exit(0);
    });

    let mut input = std::io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let mut bounded = input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1);
        bounded
            .read_until(b'\n', &mut line)
            .context("cannot read standard input")?;
        ensure!(
            line.len() <= MAX_MESSAGE_BYTES,
            "a message is over the limit of {} MiB",
            MAX_MESSAGE_BYTES >> 20
        );
        if line.is_empty() {
            return Ok(Exit::Clean);
        }
        let _busy = answering();
        if !line.trim_ascii().is_empty()
            && let Some(reply) = mcp::answer(&line, || deploy::job(globals))
        {
            output::print_plain(&format!("{reply}\n"))?;
        }
    }
}
