//! The wire as a client sees it. The reference keeps its own types, so that no mistake is shared.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use jsonschema::{Validator, ValidatorMap};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const STABLE: &str = "stable";
pub const LATEST: &str = "latest";
pub const CHANNEL_FIXTURE: &str = "conformance-agent-channel-dispatch";
pub const CHANNEL_AGENT: &str = "core.conformance.channel-agent";
pub const EVAL_FIXTURE: &str = "conformance-eval-gate-failing";
pub const EVAL_AGENT: &str = "core.conformance.agents.scripted";
pub const UNKNOWN_VERSION: &str = "0.0.0-no-such-version";

static SCHEMAS: LazyLock<ValidatorMap> = LazyLock::new(|| {
    let text = include_str!("../../../schemas/openwop/wire.schema.json");
    let document = serde_json::from_str(text).expect("the embedded schema is JSON");
    jsonschema::validator_map_for(&document).expect("the embedded schema is valid")
});

/// The schema of a message or of an event type's payload, if there is one of that name.
pub fn schema(name: &str) -> Option<&'static Validator> {
    SCHEMAS.get(&format!("#/$defs/{name}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Draft,
    Test,
    Staged,
    Active,
    Paused,
    Deprecated,
    RolledBack,
}

impl State {
    pub const ALL: [Self; 7] = [
        Self::Draft,
        Self::Test,
        Self::Staged,
        Self::Active,
        Self::Paused,
        Self::Deprecated,
        Self::RolledBack,
    ];

    pub fn is_unreleased(self) -> bool {
        matches!(self, Self::Draft | Self::Test | Self::Staged)
    }

    /// Out of service, yet still a version that a rollback might restore.
    pub fn is_benched(self) -> bool {
        matches!(self, Self::Paused | Self::Deprecated)
    }
}

impl Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Promote,
    Pause,
    Deprecate,
    Rollback,
    AdjustCanary,
}

impl Verb {
    pub const ALL: [Self; 5] = [
        Self::Promote,
        Self::Pause,
        Self::AdjustCanary,
        Self::Rollback,
        Self::Deprecate,
    ];
}

impl Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A well-formed transition request.
#[derive(Clone, Debug)]
pub struct Transition {
    pub version: String,
    pub verb: Verb,
    pub to_state: Option<State>,
    pub channel: Option<String>,
    pub share: Option<u8>,
    pub eval_run_id: Option<String>,
    pub reason: Option<String>,
}

impl Transition {
    /// The least that the verb needs: `adjust-canary` asks for 100, which every host knows.
    pub fn new(verb: Verb, version: &str) -> Self {
        Self {
            version: version.to_owned(),
            verb,
            to_state: None,
            channel: None,
            share: (verb == Verb::AdjustCanary).then_some(100),
            eval_run_id: None,
            reason: None,
        }
    }

    pub fn promote(version: &str) -> Self {
        Self::new(Verb::Promote, version)
    }

    pub fn adjust(version: &str, share: u8) -> Self {
        Self::new(Verb::AdjustCanary, version).at(share)
    }

    pub fn to(self, state: State) -> Self {
        Self {
            to_state: Some(state),
            ..self
        }
    }

    pub fn at(self, share: u8) -> Self {
        Self {
            share: Some(share),
            ..self
        }
    }

    pub fn because(self, reason: &str) -> Self {
        Self {
            reason: Some(reason.to_owned()),
            ..self
        }
    }

    pub fn citing(self, run_id: &str) -> Self {
        Self {
            eval_run_id: Some(run_id.to_owned()),
            ..self
        }
    }

    pub fn body(&self) -> Value {
        let mut body = json!({
            "version": self.version,
            "transition": self.verb,
            "toState": self.to_state,
            "channel": self.channel,
            "canaryPercent": self.share,
            "evalRunId": self.eval_run_id,
            "reason": self.reason,
        });
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        body
    }
}

/// A record, read as leniently as the model can afford. Its schema is checked apart.
#[derive(Clone, Debug)]
pub struct Record {
    pub version: String,
    pub state: State,
    pub json: Value,
}

impl Record {
    pub fn read(json: &Value) -> Option<Self> {
        let version = json["version"].as_str()?.to_owned();
        Some(Self {
            version,
            state: State::deserialize(&json["state"]).ok()?,
            json: json.clone(),
        })
    }

    /// The channels that it is bound to. `latest` binds nothing, and listing it is optional.
    pub fn channels(&self) -> impl Iterator<Item = &str> {
        strings(&self.json["channels"]).filter(|channel| *channel != LATEST)
    }

    pub fn is_on(&self, channel: &str) -> bool {
        self.channels().any(|own| own == channel)
    }

    pub fn serves(&self, channel: &str) -> bool {
        self.state == State::Active && self.is_on(channel)
    }

    pub fn share(&self) -> u8 {
        self.json["canaryPercent"]
            .as_f64()
            .map_or(100, |share| share as u8)
    }

    pub fn run_id(&self) -> Option<&str> {
        self.json["transitionRunId"]
            .as_str()
            .filter(|id| !id.is_empty())
    }

    /// Equal in everything but `transitionRunId`, however the host chose to write it.
    pub fn stands_as(&self, other: &Self) -> bool {
        let same = |field: &&str| self.json[field] == other.json[field];
        self.state == other.state
            && self.share() == other.share()
            && self.channels().all(|channel| other.is_on(channel))
            && other.channels().all(|channel| self.is_on(channel))
            && ["rollbackPointer", "evalRunId", "approvalGateId"]
                .iter()
                .all(same)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.stands_as(other) && self.run_id() == other.run_id()
    }

    /// The numbers of a plain `x.y.z` version. The order of any other kind is the host's affair.
    pub fn semver(&self) -> Option<[u64; 3]> {
        let numbers: Option<Vec<u64>> = self
            .version
            .split('.')
            .map(|part| part.parse().ok())
            .collect();
        numbers?.try_into().ok()
    }
}

impl Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json.fmt(f)
    }
}

pub fn find<'a>(records: &'a [Record], version: &str) -> Option<&'a Record> {
    records.iter().find(|record| record.version == version)
}

/// The strings of an array, and none of anything else.
pub fn strings(array: &Value) -> impl Iterator<Item = &str> {
    items(array).iter().filter_map(Value::as_str)
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// Percent-encodes an agent or node id for a path.
pub fn segment(id: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'.')
        .remove(b'_')
        .remove(b'-')
        .remove(b'~');
    utf8_percent_encode(id, RESERVED).to_string()
}

pub fn deployments_path(agent_id: &str) -> String {
    format!("/agents/{}/deployments", segment(agent_id))
}

/// A run's path, with its id as one segment: `acme/123` is `acme~2F123`.
pub fn run_path(run_id: &str) -> String {
    run_id.bytes().fold("/runs/".to_owned(), |mut path, byte| {
        if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) {
            path.push(char::from(byte));
        } else {
            path += &format!("~{byte:02X}");
        }
        path
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_from_the_host_stays_one_path_segment() {
        assert_eq!(run_path("anon:k/é?#"), "/runs/anon~3Ak~2F~C3~A9~3F~23");
        assert_eq!(deployments_path("a/../b"), "/agents/a%2F..%2Fb/deployments");
    }

    #[test]
    fn a_record_is_the_same_however_it_is_spelled() {
        let read = |json| Record::read(&json).unwrap();
        let plain = read(json!({ "version": "1", "state": "active", "channels": ["a", "b"] }));
        let spelled = json!({ "version": "1", "state": "active", "channels": ["b", "latest", "a"], "canaryPercent": 100 });
        assert!(plain.is_same_as(&read(spelled)));
        assert!(!plain.is_same_as(&read(
            json!({ "version": "1", "state": "active", "channels": ["a"] })
        )));
    }

    #[test]
    fn a_request_with_every_field_fits_its_schema() {
        let mut request = Transition::adjust("1", 0)
            .to(State::Active)
            .because("why")
            .citing("t/0123456789abcdef");
        request.channel = Some(STABLE.into());
        assert!(schema("transition").unwrap().is_valid(&request.body()));
    }
}
