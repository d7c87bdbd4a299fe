//! What happened when a job was played.

use super::{Layout, Tree, sample};
use crate::pipeline::Provider;
use crate::pipeline::driver::Ending;
use crate::pipeline::files::{Files, Place};
use crate::pipeline::job::Job;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Deploy {
        dry: bool,
        production: bool,
        external: bool,
        /// Its environment shows that it runs in CI.
        sees_ci: bool,
        /// As in [`Layout`].
        workspace: String,
        /// The shards that it found.
        state: Tree,
    },
    /// One that a deploy was given. It may quieten the log, but is no reason to doubt the rest.
    UnknownOption(String),
    /// The files are those of the sample that it was given; others keep their spelling.
    Validate {
        /// With `--strict`, and with every check.
        strict: bool,
        files: Vec<String>,
    },
    Replay {
        mid_rebase: bool,
    },
    Fetch,
    /// Git named a changed rule file.
    ListedRules {
        nul: bool,
    },
    RemovedState,
    /// Something other than opentide put whole shard files in place.
    CopiedState,
    Staged {
        names_state: bool,
    },
    Commit,
    Rebase,
    /// Git would not rebase, because of an edit that is not committed.
    RebaseRefused,
    Push(Push),
    Trap,
    /// The script gave Git a credential of its own.
    SignedIn,
    /// The job did not end.
    Endless,
    /// What the model does not understand.
    Doubt(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Push {
    pub reference: String,
    /// It was forced, and took commits off the default branch.
    pub erases: bool,
    /// It holds a change to the state that the remote had nowhere.
    pub new_state: bool,
    /// It starts no new pipeline.
    pub skips_ci: bool,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub event: Event,
    pub place: Place,
    pub step: Place,
}

impl Record {
    pub fn doubt(&self, files: &Files) -> Option<String> {
        let Event::Doubt(what) = &self.event else {
            return None;
        };
        Some(format!("{what} at {}", files.describe(self.place)))
    }
}

pub struct Outcome {
    pub records: Vec<Record>,
    pub ending: Ending,
    /// The default branch at the end.
    pub(super) tip: Tree,
    /// The shards on it when the job started, and at the end.
    pub state_before: Tree,
    pub state_after: Tree,
    /// The remote's other references, each with its shards.
    pub(super) references: Vec<(String, Tree)>,
    /// The ids of the commits that the job made.
    pub commits: Vec<String>,
}

impl Outcome {
    /// The position in `records` of the first real deploy.
    pub fn deploy(&self) -> Option<usize> {
        self.records
            .iter()
            .position(|record| matches!(record.event, Event::Deploy { dry: false, .. }))
    }

    /// Whether it deployed with arguments that only the real job knows.
    pub fn deploys_in_doubt(&self) -> bool {
        let pair = self.before_deploy().last().zip(self.after_deploy().first());
        pair.is_some_and(|(last, deploy)| {
            matches!(last.event, Event::Doubt(_)) && last.place == deploy.place
        })
    }

    /// Everything, if it never deployed.
    pub fn before_deploy(&self) -> &[Record] {
        &self.records[..self.deploy().unwrap_or(self.records.len())]
    }

    /// Starts with the deploy itself.
    pub fn after_deploy(&self) -> &[Record] {
        &self.records[self.before_deploy().len()..]
    }

    /// What the model did not understand, and where.
    pub fn doubts<'a>(&'a self, files: &'a Files) -> impl Iterator<Item = String> + 'a {
        self.records.iter().filter_map(|record| record.doubt(files))
    }

    /// Whether the default branch ends up with the id that the deploy created.
    pub fn has_id(&self) -> bool {
        holds_id(&self.state_after)
    }

    /// Whether it ends up with the rule file that the deploy rewrote.
    pub fn has_promotion(&self, layout: &Layout) -> bool {
        self.tip
            .get(&layout.rule(sample::RULE))
            .is_some_and(|text| text == sample::PROMOTED)
    }

    /// GitLab's `after_script`, if that is the step that pushed the state.
    pub fn writes_back_afterwards(&self, job: &Job) -> Option<Place> {
        let pushing = self
            .records
            .iter()
            .find(|record| matches!(&record.event, Event::Push(push) if push.new_state))?;
        let last = job
            .steps
            .last()
            .filter(|_| job.provider == Provider::Gitlab)?;
        last.tolerated.filter(|step| *step == pushing.step)
    }

    /// The other references that have the id.
    pub fn references_with_id(&self) -> Vec<&str> {
        let holding = self.references.iter().filter(|(_, state)| holds_id(state));
        holding.map(|(name, _)| name.as_str()).collect()
    }
}

fn holds_id(state: &Tree) -> bool {
    let sound = |shard: &String| {
        shard.contains(sample::OUR_BINDING) && !shard.contains(sample::RIVAL_BINDING)
    };
    state.get(sample::CREATED).is_some_and(sound)
}
