//! The states of a run and the one table of moves between them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Requested,
    Checking,
    WaitingForApproval,
    Queued,
    Deploying,
    Succeeded,
    Failed,
    Cancelled,
    Superseded,
}

use State::*;

impl State {
    fn successors(self) -> &'static [State] {
        match self {
            Requested => &[
                Checking,
                WaitingForApproval,
                Queued,
                Failed,
                Cancelled,
                Superseded,
            ],
            Checking => &[WaitingForApproval, Queued, Failed, Cancelled, Superseded],
            WaitingForApproval => &[Queued, Failed, Cancelled, Superseded],
            Queued => &[Deploying, Failed, Cancelled, Superseded],
            Deploying => &[Succeeded, Failed, Cancelled],
            Succeeded | Failed | Cancelled | Superseded => &[],
        }
    }

    pub fn is_terminal(self) -> bool {
        self.successors().is_empty()
    }

    /// Whether policy has yet to admit or refuse the run.
    pub fn awaits_admission(self) -> bool {
        matches!(self, Requested | Checking | WaitingForApproval)
    }

    pub fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}

pub fn is_legal(from: State, to: State) -> bool {
    from.successors().contains(&to)
}
