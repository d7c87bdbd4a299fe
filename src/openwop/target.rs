//! The two things that the suite runs against: someone's host, and the reference.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::faults::Rig;
use super::reference::agent::GATED_AGENT;
use super::reference::config::{self, Config};
use super::walk::steps::Move;
use super::{legs, walk};
use crate::net::{Client, Server};
use crate::runner::{Build, Probe, Session, Step, Stop, Target};

pub const BASE_URL: &str = "OPENWOP_BASE_URL";
pub const API_KEY: &str = "OPENWOP_API_KEY";
pub const LOW_SCOPE_KEY: &str = "OPENWOP_TEST_LOW_SCOPE_KEY";
pub const TENANT_B_KEY: &str = "OPENWOP_TEST_TENANT_B_API_KEY";
pub const APPROVER_KEY: &str = "OPENWOP_TEST_APPROVER_KEY";

/// How late a host may record an event. It is what the upstream suite allows, whatever `--timeout` is.
const PATIENCE: Duration = Duration::from_secs(10);
/// The reference's events are late by a known time at most, and a missing one need not cost ten seconds.
const REFERENCE_PATIENCE: Duration = Duration::from_millis(100);
/// Long enough for one walk to meet what several drafts leave behind.
const WALK_LENGTH: usize = 400;

#[derive(Default)]
pub struct Keys {
    pub operator: Option<String>,
    pub low_scope: Option<String>,
    pub neighbour: Option<String>,
    pub approver: Option<String>,
}

impl Keys {
    pub fn checked(self) -> Result<Self> {
        let named = [
            (API_KEY, &self.operator),
            (LOW_SCOPE_KEY, &self.low_scope),
            (TENANT_B_KEY, &self.neighbour),
            (APPROVER_KEY, &self.approver),
        ];
        for (name, key) in named
            .into_iter()
            .filter_map(|(name, key)| Some((name, key.as_ref()?)))
        {
            ensure!(
                key.bytes().all(|byte| byte.is_ascii_graphic()),
                "{name} holds a space or a character that a bearer key cannot"
            );
            // With the operator's rights, the requests meant to be refused would be carried out.
            let must_differ = [LOW_SCOPE_KEY, TENANT_B_KEY].contains(&name);
            ensure!(
                !must_differ || self.operator.as_ref() != Some(key),
                "{name} must differ from {API_KEY}"
            );
        }
        Ok(self)
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        [
            &self.operator,
            &self.low_scope,
            &self.neighbour,
            &self.approver,
        ]
        .into_iter()
        .filter_map(Option::as_deref)
    }
}

/// A running host, and what the operator has told us about it.
pub struct Endpoint {
    pub client: Client,
    pub keys: Keys,
    pub gated_agent: Option<String>,
    pub patience: Duration,
}

impl Endpoint {
    fn run(&self, session: &Session) {
        self.keys.all().for_each(|key| session.conceal(key));
        legs::run(self, session);
    }

    fn play(&self, probe: &Probe, scenario: &Value) -> Step {
        self.keys.all().for_each(|key| probe.conceal(key));
        walk::play(self, probe, scenario)
    }
}

pub struct Remote {
    endpoint: Endpoint,
    arguments: Vec<String>,
}

impl Remote {
    /// `arguments` select this host again on the command line.
    pub fn new(
        client: Client,
        keys: Keys,
        gated_agent: Option<String>,
        arguments: Vec<String>,
    ) -> Self {
        Self {
            endpoint: Endpoint {
                client,
                keys,
                gated_agent,
                patience: PATIENCE,
            },
            arguments,
        }
    }
}

impl Target for Remote {
    fn describe(&self) -> String {
        self.endpoint.client.base().to_owned()
    }

    fn arguments(&self) -> Vec<String> {
        self.arguments.clone()
    }

    fn run(&self, session: &Session) {
        self.endpoint.run(session);
    }

    fn play(&self, probe: &Probe, scenario: &Value) -> Step {
        self.endpoint.play(probe, scenario)
    }

    fn walk_length(&self) -> Option<usize> {
        None
    }

    fn bears_on(&self, earlier: &Value, failed: &Value) -> bool {
        match (Move::deserialize(earlier), Move::deserialize(failed)) {
            (Ok(earlier), Ok(failed)) => earlier.bears_on(&failed),
            _ => true,
        }
    }
}

/// Starts a fresh host for each run and each walk.
pub struct Reference {
    variant: Option<String>,
    fault: Option<String>,
}

impl Reference {
    pub fn new(build: Build) -> Result<Self> {
        let reference = Self {
            variant: build.variant.map(str::to_owned),
            fault: build.fault.map(str::to_owned),
        };
        reference.rig()?;
        Ok(reference)
    }

    fn rig(&self) -> Result<Rig> {
        let build = Build {
            variant: self.variant.as_deref(),
            fault: self.fault.as_deref(),
        };
        Rig::new(Config::new(config::Keys::fresh()), build)
    }

    fn start(&self) -> Result<(Server, Endpoint)> {
        let rig = self.rig()?;
        let config::Keys {
            operator,
            reader,
            neighbour,
            approver,
        } = rig.config.keys.clone();
        let keys = Keys {
            operator: Some(operator),
            low_scope: Some(reader),
            neighbour: Some(neighbour),
            approver: Some(approver),
        };
        let (server, url) = rig.serve(Server::LOOPBACK)?;
        let gated_agent = Some(GATED_AGENT.to_owned());
        Ok((
            server,
            Endpoint {
                client: Client::local(&url),
                keys,
                gated_agent,
                patience: REFERENCE_PATIENCE,
            },
        ))
    }
}

impl Target for Reference {
    fn describe(&self) -> String {
        "the built-in reference".to_owned()
    }

    fn arguments(&self) -> Vec<String> {
        Vec::new()
    }

    fn run(&self, session: &Session) {
        match self.start() {
            Ok((_server, endpoint)) => endpoint.run(session),
            Err(error) => session.settle_rest(&Stop::from(error)),
        }
    }

    fn play(&self, probe: &Probe, scenario: &Value) -> Step {
        let (_server, endpoint) = self.start()?;
        endpoint.play(probe, scenario)
    }

    fn walk_length(&self) -> Option<usize> {
        Some(WALK_LENGTH)
    }
}
