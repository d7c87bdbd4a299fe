//! The steps of a walk, as a scenario file writes them.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::openagents::fixtures::Person;

#[derive(Deserialize)]
pub struct WalkStep {
    #[serde(default)]
    pub by: Sender,
    /// Counts back from the latest run.
    #[serde(default)]
    pub run: usize,
    /// Counts only the runs that still wait. If none does, the owner requests one.
    #[serde(default)]
    pub waiting: bool,
    #[serde(default)]
    pub environment: Kind,
    /// Rules that hold for this step alone.
    #[serde(default)]
    pub under: Map<String, Value>,
    /// Lets a few seconds pass first.
    #[serde(default)]
    pub later: bool,
    /// The state that the step's run must be in afterwards, beyond what the model demands.
    pub expect: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Policy {
        set: Map<String, Value>,
    },
    Request(Ask),
    Repeat {
        change: Option<Change>,
    },
    Check(Verdict),
    Approve,
    Reject,
    Cancel {
        if_state: Option<Precondition>,
    },
    Grant(Terms),
    Revoke {
        #[serde(default)]
        grant: Slot,
    },
    Read,
    Garble,
    Trespass,
    Abroad,
    Wait,
}

/// A walk has one environment of each of these kinds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Preview,
    Production,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    #[default]
    Grant,
    SecondGrant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    Anonymous,
    /// The owner's token with one character changed.
    Forger,
    #[serde(untagged)]
    Workflow(Slot),
    #[serde(untagged)]
    Person(Person),
}

impl Default for Sender {
    fn default() -> Self {
        Self::Person(Person::Owner)
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Ask {
    /// Which of the target file's commits.
    pub commit: usize,
    /// Runs that give the same number get the same digest. Without one the digest is new.
    pub digest: Option<u8>,
    /// A grant always sends its own.
    pub source_ref: Option<String>,
    pub built_seconds_ago: Option<u32>,
    /// Sends several copies at once.
    pub race: bool,
    /// Adds fields that claim authority.
    pub boast: bool,
}

/// How a repeated request or a check differs from the run that it is about.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Digest,
    Commit,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// Without one, the first check that the run's policy requires.
    pub name: Option<String>,
    pub status: Option<String>,
    pub change: Option<Change>,
    /// Gives it a `valid_until` in the past.
    pub expired: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precondition {
    Right,
    Wrong,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub grant: Slot,
    /// Binds it to the step's environment.
    pub bound: bool,
    pub only_scope: Option<String>,
    pub source_ref: Option<String>,
    pub source_workflow: Option<String>,
    pub lifetime_seconds: Option<u32>,
}
