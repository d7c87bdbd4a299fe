//! What a reference host offers, and whose keys it takes.

use super::wire::State;

/// The `agents.deployment` advertisement.
#[derive(Debug, Clone)]
pub struct Facet {
    pub channels: Vec<String>,
    pub canary: bool,
    pub rollback: bool,
    pub states: Vec<State>,
}

impl Default for Facet {
    fn default() -> Self {
        Self {
            channels: ["stable", "canary", "latest"].map(String::from).into(),
            canary: true,
            rollback: true,
            states: State::ALL.into(),
        }
    }
}

/// One bearer key for each role.
#[derive(Clone)]
pub struct Keys {
    /// Holds every scope.
    pub operator: String,
    /// Reads runs and deployments in the operator's tenant, and nothing else.
    pub reader: String,
    /// Holds every scope in a second tenant.
    pub neighbour: String,
    /// Reads runs and answers approvals in the operator's tenant.
    pub approver: String,
}

impl Keys {
    pub fn fresh() -> Self {
        let key = || format!("sk-{}", uuid::Uuid::new_v4().simple());
        Self {
            operator: key(),
            reader: key(),
            neighbour: key(),
            approver: key(),
        }
    }
}

#[derive(Clone)]
pub struct Config {
    pub facet: Facet,
    pub keys: Keys,
    /// How many drafts an agent is given over the life of the host, one at a time.
    pub drafts: usize,
}

impl Config {
    /// No operation deletes a record, so this is what bounds an agent's list.
    pub const MAX_DRAFTS: usize = 1000;

    pub fn new(keys: Keys) -> Self {
        Self {
            facet: Facet::default(),
            keys,
            drafts: Self::MAX_DRAFTS,
        }
    }
}
