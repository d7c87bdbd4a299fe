//! The decision table, for one rule on one tenant whose file and shard are sound.

use crate::opentide::reference::vendor::Action;

/// What a rule's status asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Activate,
    Disable,
    Delete,
}

#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    pub intent: Intent,
    /// The id in the shard.
    pub binding: Option<&'a str>,
    /// Git ignores the shard.
    pub ignored: bool,
    /// A person or the production job will commit the shard.
    pub committed: bool,
    pub persisted_externally: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Send(Action),
    /// There is nothing to disable or delete.
    Missing,
    RefuseIgnored,
    RefuseUnpersisted,
}

pub fn decide(situation: Situation) -> Decision {
    match (situation.binding.map(str::to_owned), situation.intent) {
        (Some(id), Intent::Activate) => Decision::Send(Action::Update(id)),
        (Some(id), Intent::Disable) => Decision::Send(Action::Disable(id)),
        (Some(id), Intent::Delete) => Decision::Send(Action::Delete(id)),
        (None, Intent::Disable | Intent::Delete) => Decision::Missing,
        (None, Intent::Activate) if situation.ignored => Decision::RefuseIgnored,
        (None, Intent::Activate) if situation.committed || situation.persisted_externally => {
            Decision::Send(Action::Create)
        }
        (None, Intent::Activate) => Decision::RefuseUnpersisted,
    }
}
