//! The library's whole public surface: running a suite against a host from Rust.

use std::fmt;
use std::path::PathBuf;

use crate::net::Client;
use crate::openagents::ControlPlane;
use crate::openwop::target::{Keys, Remote};
use crate::report::legs::{explanation, terminal};
pub use crate::runner::results::Outcome;
use crate::runner::results::{Coverage, LegResult, RunReport, Verdict};
use crate::runner::{Session, Settings, Target};
use crate::suites;

/// The suite could not start: a bad URL, key or file.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Error(anyhow::Error);

/// A host that serves OpenWOP `agents.deployment` at v2.
pub struct OpenWop {
    url: String,
    keys: Keys,
    gated_agent: Option<String>,
    ca_file: Option<PathBuf>,
}

impl OpenWop {
    /// `api_key` needs the scopes `deploy:*`, `runs:create` and `runs:read`.
    pub fn new(url: impl Into<String>, api_key: impl Into<String>) -> Self {
        let keys = Keys {
            operator: Some(api_key.into()),
            ..Keys::default()
        };
        Self {
            url: url.into(),
            keys,
            gated_agent: None,
            ca_file: None,
        }
    }

    /// A valid key without `deploy:*`. The legs about scopes are blocked without one.
    pub fn low_scope_key(mut self, key: impl Into<String>) -> Self {
        self.keys.low_scope = Some(key.into());
        self
    }

    /// A key of another tenant. The legs about privacy are blocked without one.
    pub fn tenant_b_key(mut self, key: impl Into<String>) -> Self {
        self.keys.neighbour = Some(key.into());
        self
    }

    /// An agent whose promotion waits for approval, and a key that may give it.
    pub fn gated_agent(
        mut self,
        agent_id: impl Into<String>,
        approver_key: impl Into<String>,
    ) -> Self {
        (self.gated_agent, self.keys.approver) = (Some(agent_id.into()), Some(approver_key.into()));
        self
    }

    /// Trusts the certificates in this PEM file instead of the public roots.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self {
            ca_file: Some(path.into()),
            ..self
        }
    }

    /// Runs every leg, and blocks until the host is cleaned up.
    pub fn run(self) -> Result<Report, Error> {
        let client = Client::remote(&self.url, self.ca_file.as_deref()).map_err(Error)?;
        let arguments = vec!["--url".to_owned(), client.base().to_owned()];
        Report::of(
            "openwop",
            &Remote::new(
                client,
                self.keys.checked().map_err(Error)?,
                self.gated_agent,
                arguments,
            ),
        )
    }
}

/// A host that serves the OpenAgents deployment control plane.
pub struct OpenAgents {
    url: String,
    target_file: PathBuf,
    ca_file: Option<PathBuf>,
}

impl OpenAgents {
    /// `target_file` lists repositories and tokens, as for `shakedown run openagents --target`.
    pub fn new(url: impl Into<String>, target_file: impl Into<PathBuf>) -> Self {
        Self {
            url: url.into(),
            target_file: target_file.into(),
            ca_file: None,
        }
    }

    /// Trusts the certificates in this PEM file instead of the public roots.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self {
            ca_file: Some(path.into()),
            ..self
        }
    }

    /// Runs every leg, and blocks until the host is cleaned up.
    pub fn run(self) -> Result<Report, Error> {
        Report::of(
            "openagents",
            &ControlPlane::remote(&self.url, &self.target_file, self.ca_file.as_deref())
                .map_err(Error)?,
        )
    }
}

/// The outcome of every leg. It displays as the command line prints it, without credentials.
pub struct Report(RunReport);

impl Report {
    fn of(suite: &str, target: &dyn Target) -> Result<Self, Error> {
        let suite = suites::named(suite).map_err(|message| Error(anyhow::Error::msg(message)))?;
        let run = Session::run(suite, target, suite.legs(), &Settings::default());
        Ok(Self(RunReport::new(vec![run], Coverage::AllLegs, &[])))
    }

    /// Some leg passed, and none failed or was blocked.
    pub fn conforms(&self) -> bool {
        self.0.verdict == Verdict::Passed
    }

    /// In the order of `shakedown run --list`.
    pub fn legs(&self) -> impl Iterator<Item = Leg> {
        self.0.results.requirements.iter().cloned().map(Leg)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&terminal::render(&self.0, false)).fmt(f)
    }
}

/// One leg's result. It displays as its requirement, the reason and the HTTP exchange.
pub struct Leg(LegResult);

impl Leg {
    /// The stable id that `--leg` and baselines use.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// How the leg ended.
    pub fn outcome(&self) -> Outcome {
        self.0.result
    }
}

impl fmt::Display for Leg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::inert(&explanation(&self.0, usize::MAX)))
    }
}
