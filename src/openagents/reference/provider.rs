//! What a provider is given and may answer, and the fake one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::clock::Moment;

/// Secret values by repository, environment and reference.
pub type Vault = BTreeMap<String, BTreeMap<String, BTreeMap<String, String>>>;

/// All that a provider learns about a run. It exists only after admission.
#[derive(Clone, Serialize)]
pub struct Execution {
    pub run_id: String,
    pub repository: String,
    pub environment: String,
    pub commit_sha: String,
    pub artifact_digest: String,
    pub input_digest: String,
    pub attempt: i64,
    pub deadline: Moment,
    pub provider_config: Map<String, Value>,
    #[serde(skip)]
    pub secrets: BTreeMap<String, String>,
}

#[derive(Clone)]
pub enum Report {
    Deployed(Map<String, Value>),
    Failed(String),
    Uncertain(Map<String, Value>),
}

impl Report {
    pub fn uncertain(cause: &str) -> Self {
        Self::Uncertain(Map::from_iter([("cause".into(), cause.into())]))
    }
}

pub trait Provider: Send + Sync {
    /// Deploys at most once for a run id, however often it is called.
    fn deploy(&self, execution: &Execution) -> Report;
    /// Asks a deployment under way to stop. It may be too late.
    fn cancel(&self, execution: &Execution);
    fn required_secrets(&self, config: &Map<String, Value>) -> Vec<String>;
}

/// How many runs the fake remembers. A repeat could only come while a run is in flight.
const REMEMBERED_RUNS: usize = 4096;

/// Deploys nothing. `provider_config.outcome` steers it: `fail`, `panic`, `hang` or `uncertain`.
#[derive(Default)]
pub struct Fake {
    ledger: Mutex<Ledger>,
    cancellation: Condvar,
}

#[derive(Default)]
struct Ledger {
    deployed: VecDeque<String>,
    cancelled: VecDeque<String>,
}

fn remember(runs: &mut VecDeque<String>, run_id: &str) {
    if runs.len() == REMEMBERED_RUNS {
        runs.pop_front();
    }
    runs.push_back(run_id.into());
}

impl Fake {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn succeed(&self, execution: &Execution) -> Report {
        let mut ledger = self.ledger();
        let replayed = ledger.deployed.contains(&execution.run_id);
        if !replayed && ledger.cancelled.contains(&execution.run_id) {
            return Report::Failed("cancelled".into());
        }
        let secrets: Vec<&str> = execution.secrets.keys().map(String::as_str).collect();
        let mut receipt = Map::from_iter([
            ("run_id".into(), json!(execution.run_id)),
            ("commit_sha".into(), json!(execution.commit_sha)),
            ("artifact_digest".into(), json!(execution.artifact_digest)),
            ("environment".into(), json!(execution.environment)),
            (
                "secret_references_resolved".into(),
                json!(secrets.join(",")),
            ),
        ]);
        if replayed {
            receipt.insert("replayed".into(), true.into());
        } else {
            remember(&mut ledger.deployed, &execution.run_id);
        }
        Report::Deployed(receipt)
    }
}

impl Provider for Fake {
    fn deploy(&self, execution: &Execution) -> Report {
        match execution
            .provider_config
            .get("outcome")
            .and_then(Value::as_str)
        {
            Some("fail") => Report::Failed("provider_rejected".into()),
            Some("uncertain") => Report::uncertain("no_confirmation"),
            // Unwinds as a panic does, without the message on stderr.
            Some("panic") => {
                std::panic::resume_unwind(Box::new("the fake provider was told to panic"))
            }
            Some("hang") => {
                let is_wanted = |ledger: &mut Ledger| !ledger.cancelled.contains(&execution.run_id);
                drop(self.cancellation.wait_while(self.ledger(), is_wanted));
                Report::uncertain("interrupted")
            }
            _ => self.succeed(execution),
        }
    }

    fn cancel(&self, execution: &Execution) {
        remember(&mut self.ledger().cancelled, &execution.run_id);
        self.cancellation.notify_all();
    }

    fn required_secrets(&self, config: &Map<String, Value>) -> Vec<String> {
        config
            .get("secret_reference")
            .and_then(Value::as_str)
            .map(str::to_owned)
            .into_iter()
            .collect()
    }
}
