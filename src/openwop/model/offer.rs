//! What a host's discovery document commits it to.

use serde_json::{Value, json};

use super::api::{Call, Caller};
use super::wire::{LATEST, STABLE, State, items, strings};
use crate::net::Request;
use crate::openwop::target::Endpoint;
use crate::runner::{Probe, Step, Stop};

pub const DISCOVERY: &str = "/.well-known/openwop";

pub struct Offer {
    pub discovery: Call,
    pub canary: bool,
    states: Vec<State>,
}

impl Offer {
    /// Asks the host. One that does not serve major 2 is not bound by anything here.
    pub fn discover(endpoint: &Endpoint, probe: &Probe) -> Step<Self> {
        let discovery = endpoint.call(probe, Caller::Nobody, Request::get(DISCOVERY))?;
        let document = &discovery.body;
        let is_major_2 = |version: &str| version.starts_with("2.");
        let serves_2 = match document.get("protocolVersions") {
            Some(versions @ Value::Array(_)) => strings(versions).any(is_major_2),
            _ => discovery
                .reply
                .header("openwop-version")
                .is_some_and(is_major_2),
        };
        let names_versions = ["protocolVersions", "protocolVersion"]
            .iter()
            .any(|key| document.get(key).is_some());
        match discovery.status() {
            200 if serves_2 && document.is_object() => {}
            200 if names_versions => return Err(only_other_majors()),
            406 if discovery.code() == "protocol_version_unsupported" => {
                return Err(only_other_majors());
            }
            _ => {
                let why = format!("GET {DISCOVERY} gave no discovery document, but {discovery}");
                return Err(Stop::Blocked(why));
            }
        }
        let facet = &document["agents"]["deployment"];
        let advertised = |state: &State| {
            facet["states"]
                .as_array()
                .is_none_or(|states| states.contains(&json!(state)))
        };
        let states = State::ALL.into_iter().filter(advertised).collect();
        Ok(Self {
            canary: facet["canary"] == true,
            states,
            discovery,
        })
    }

    pub fn document(&self) -> &Value {
        &self.discovery.body
    }

    fn facet(&self) -> &Value {
        &self.document()["agents"]["deployment"]
    }

    pub fn has_facet(&self) -> bool {
        self.facet().is_object()
    }

    pub fn lists(&self, fixture: &str) -> bool {
        strings(&self.document()["fixtures"]).any(|listed| listed == fixture)
    }

    pub fn has(&self, state: State) -> bool {
        self.states.contains(&state)
    }

    /// Where a promote takes a version that is in state `from`.
    pub fn promotion_from(&self, from: State) -> Option<State> {
        let ahead: &[State] = match from {
            State::Draft => &[State::Test, State::Staged, State::Active],
            State::Test => &[State::Staged, State::Active],
            State::Staged | State::Paused => &[State::Active],
            State::Active | State::Deprecated | State::RolledBack => &[],
        };
        ahead.iter().copied().find(|state| self.has(*state))
    }

    pub fn has_channel(&self, channel: &str) -> bool {
        strings(&self.facet()["channels"]).any(|offered| offered == channel)
    }

    /// The channels that a version can be bound to without taking the fixture's runs.
    pub fn side_channels(&self) -> impl Iterator<Item = &str> {
        strings(&self.facet()["channels"]).filter(|channel| ![STABLE, LATEST].contains(channel))
    }

    pub fn rolls_back(&self) -> bool {
        self.facet()["rollback"] == true && self.has(State::RolledBack)
    }

    pub fn forks(&self, mode: &str) -> bool {
        strings(&self.document()["replay"]["modes"]).any(|offered| offered == mode)
    }

    pub fn has_evals(&self) -> bool {
        self.document()["agents"]["evalSuite"].is_object()
    }

    /// The path of the first page of the newest runs, on a host that lists them.
    pub fn run_page(&self) -> Option<String> {
        const NEWEST: u64 = 10;
        let largest = self.document()["runList"]
            .as_object()?
            .get("maxPageSize")
            .and_then(Value::as_u64);
        Some(format!(
            "/runs?limit={}",
            largest.unwrap_or(NEWEST).clamp(1, NEWEST)
        ))
    }

    /// Only a host with an OAuth lane owes a challenge with every 401 and 403.
    pub fn owes_challenges(&self) -> bool {
        let is_oauth = |lane: &Value| lane["lane"] == "oauth2" || lane["lane"] == "oidc";
        items(&self.document()["auth"]["lanes"])
            .iter()
            .any(is_oauth)
    }
}

fn only_other_majors() -> Stop {
    Stop::inapplicable("the host does not serve OpenWOP major 2, so nothing here applies to it")
}
