//! One agent's records, and the order in which they became active on each channel.

use std::collections::BTreeMap;

use super::wire::{Record, State};

pub const STABLE: &str = "stable";
/// Reserved: it follows the highest active version, and nothing is bound to it.
pub const LATEST: &str = "latest";

pub const CHANNEL_AGENT: &str = "core.conformance.channel-agent";
pub const SCRIPTED_AGENT: &str = "core.conformance.agents.scripted";
pub const GATED_AGENT: &str = "shakedown.gated-agent";

/// What host policy puts in the way of a promotion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    None,
    /// Every forward step needs a passed eval run.
    Eval,
    /// The step into `active` waits for an approver.
    Approval,
}

pub const AGENTS: [(&str, Gate); 3] = [
    (CHANNEL_AGENT, Gate::None),
    (SCRIPTED_AGENT, Gate::Eval),
    (GATED_AGENT, Gate::Approval),
];

#[derive(Debug, Clone)]
pub struct Agent {
    pub id: &'static str,
    pub tenant: &'static str,
    pub gate: Gate,
    /// How many saves this copy has seen.
    pub revision: u64,
    /// Lowest version first.
    pub records: Vec<Record>,
    /// For each channel, the versions that were activated on it, earliest first.
    pub activations: BTreeMap<String, Vec<String>>,
}

impl Agent {
    /// An agent with 1.0.0 active on `stable`.
    pub fn seeded(tenant: &'static str, id: &'static str, gate: Gate) -> Self {
        let records = vec![Record {
            state: State::Active,
            ..Record::draft(id, "1.0.0".into())
        }];
        let mut agent = Self {
            id,
            tenant,
            gate,
            revision: 0,
            records,
            activations: BTreeMap::new(),
        };
        agent.bind("1.0.0", STABLE);
        agent
    }

    /// No operation creates a record, so the host supplies the next draft when none is left.
    pub fn replenish(&mut self, drafts: usize) {
        let minor = self.records.len();
        if minor <= drafts
            && self
                .records
                .iter()
                .all(|record| record.state != State::Draft)
        {
            self.records
                .push(Record::draft(self.id, format!("1.{minor}.0")));
        }
    }

    pub fn record(&self, version: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.version == version)
    }

    pub fn update(&mut self, version: &str, change: impl FnOnce(&mut Record)) {
        if let Some(record) = self
            .records
            .iter_mut()
            .find(|record| record.version == version)
        {
            change(record);
        }
    }

    pub fn bind(&mut self, version: &str, channel: &str) {
        self.update(version, |record| record.channels.push(channel.to_owned()));
        self.activations
            .entry(channel.to_owned())
            .or_default()
            .push(version.to_owned());
    }

    /// Every record that was ever active on `channel`, most recent first.
    pub fn history(&self, channel: &str) -> impl Iterator<Item = &Record> {
        let order = self.activations.get(channel).map_or(&[][..], Vec::as_slice);
        order
            .iter()
            .rev()
            .filter_map(|version| self.record(version))
    }
}
