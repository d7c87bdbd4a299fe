//! Where agents are kept.

use std::sync::Mutex;

use super::agent::{AGENTS, Agent};
use super::auth::{HOME_TENANT, OTHER_TENANT};
use super::lock;

pub trait Store: Send + Sync {
    fn load(&self, tenant: &str, agent_id: &str) -> Option<Agent>;

    /// Saves `agent` unless someone else did since it was loaded, and says whether it was saved.
    fn save(&self, agent: &Agent) -> bool;
}

/// Each tenant's own copy of the built-in agents.
pub struct Memory(Mutex<Vec<Agent>>);

impl Memory {
    pub fn seeded(drafts: usize) -> Self {
        let seed = |tenant| {
            AGENTS.map(|(id, gate)| {
                let mut agent = Agent::seeded(tenant, id, gate);
                agent.replenish(drafts);
                agent
            })
        };
        Self(Mutex::new(
            [HOME_TENANT, OTHER_TENANT]
                .into_iter()
                .flat_map(seed)
                .collect(),
        ))
    }
}

impl Store for Memory {
    fn load(&self, tenant: &str, agent_id: &str) -> Option<Agent> {
        lock(&self.0)
            .iter()
            .find(|agent| agent.tenant == tenant && agent.id == agent_id)
            .cloned()
    }

    fn save(&self, agent: &Agent) -> bool {
        let identity = |agent: &Agent| (agent.tenant, agent.id, agent.revision);
        let mut agents = lock(&self.0);
        let Some(stored) = agents
            .iter_mut()
            .find(|stored| identity(stored) == identity(agent))
        else {
            return false;
        };
        *stored = Agent {
            revision: agent.revision + 1,
            ..agent.clone()
        };
        true
    }
}
