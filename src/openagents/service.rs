//! The reference as a long-running service, with a database file, secrets and a log.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::fixtures::parse_toml;
use super::host::{Host, Parts};
use super::reference::plane::Plane;
use super::reference::provider::{Execution, Fake, Provider, Report, Vault};
use super::reference::store::Store;
use crate::runner::Build;

pub struct Service<'a> {
    pub address: SocketAddr,
    pub database: Option<&'a Path>,
    pub secrets: Option<&'a Path>,
    pub worker: bool,
    pub build: Build<'a>,
    /// Gets a line for each run that reaches the provider.
    pub log: fn(&str),
}

impl Service<'_> {
    pub fn start(&self) -> Result<Host> {
        let vault = self
            .secrets
            .map(read_vault)
            .transpose()?
            .unwrap_or_default();
        let store = self.database.map_or_else(Store::in_memory, Store::open)?;
        let provider = Arc::new(Logged {
            fake: Fake::default(),
            log: self.log,
        });
        let mut parts = Parts::new(
            Plane {
                provider,
                vault,
                ..Plane::new(store)
            },
            self.build,
        )?;
        parts.worker_pause = parts.worker_pause.filter(|_| self.worker);
        parts.serve(self.address)
    }
}

fn read_vault(path: &Path) -> Result<Vault> {
    let read = || {
        let table = parse_toml(&std::fs::read_to_string(path)?)?;
        // The parser's own message would quote a secret.
        table
            .try_into()
            .ok()
            .context("it must hold tables such as [\"harbor/ledger\".staging], of NAME = \"value\"")
    };
    read().with_context(|| format!("cannot use the secrets file {}", path.display()))
}

struct Logged {
    fake: Fake,
    log: fn(&str),
}

impl Provider for Logged {
    fn deploy(&self, execution: &Execution) -> Report {
        let Execution {
            run_id,
            repository,
            environment,
            ..
        } = execution;
        (self.log)(&format!("deploying {run_id} to {repository} {environment}"));
        self.fake.deploy(execution)
    }

    fn cancel(&self, execution: &Execution) {
        self.fake.cancel(execution);
    }

    fn required_secrets(&self, config: &Map<String, Value>) -> Vec<String> {
        self.fake.required_secrets(config)
    }
}
