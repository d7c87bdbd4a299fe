//! The circumstances in which a job is played, and the repository that it starts from.

use std::path::Path;

use super::disk::Tree;
use crate::workspace::Workspace;
use crate::workspace::objects::ObjectType;
use crate::workspace::shard_folder::FOLDER;

/// The shards, ids and rule files that the model's repository is made of.
pub mod sample {
    /// The shard of the rule that the deploy creates.
    pub const CREATED: &str = "created.json";
    /// The shard of the rule that the deploy deletes or extends.
    pub const RETIRED: &str = "retired.json";
    /// A shard that another run adds.
    pub const ADDED: &str = "added.json";
    /// A shard that another run deletes.
    pub const DROPPED: &str = "dropped.json";
    /// The shard that a job's second deploy writes.
    pub const LATER: &str = "later.json";
    pub const UNTOUCHED: &str = "untouched.json";

    pub const ID: &str = "900101";
    /// A shard is one line per binding.
    pub const OUR_BINDING: &str = "\"acme\": \"900101\"\n";
    pub const OTHER_BINDING: &str = "\"globex\": \"900202\"\n";
    pub const RIVAL_BINDING: &str = "\"acme\": \"900303\"\n";

    /// The log record of a created id.
    pub const RECORDED: &str = "external_id_recorded";

    pub const RULE: &str = "promoted.yaml";
    pub const AWKWARD_RULE: &str = "two words\\and\nlines.yaml";
    pub const PROMOTED: &str = "status: PRODUCTION\n";
}

/// Where things are, relative to the top of the repository and to the workspace.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Empty, or ends in a slash.
    pub workspace: String,
    pub rules: String,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            workspace: String::new(),
            rules: "objects/rules".into(),
        }
    }
}

impl Layout {
    /// Of a workspace whose repository starts at `top`.
    pub fn of(workspace: &Workspace, top: &Path) -> Self {
        let folders = workspace.root.strip_prefix(top).into_iter().flatten();
        Self {
            workspace: folders.map(|name| format!("{}/", name.display())).collect(),
            rules: workspace
                .relative(&workspace.config.folder(ObjectType::Rule))
                .display()
                .to_string(),
        }
    }

    pub fn state(&self) -> String {
        format!("{}{FOLDER}", self.workspace)
    }

    pub fn shard(&self, name: &str) -> String {
        format!("{}/{name}", self.state())
    }

    pub fn rule(&self, name: &str) -> String {
        format!("{}{}/{name}", self.workspace, self.rules)
    }

    /// The tree of the commit that starts the job.
    pub fn tree(&self) -> Tree {
        let shards = [sample::RETIRED, sample::DROPPED, sample::UNTOUCHED]
            .map(|name| (self.shard(name), "\"acme\": \"7\"\n"));
        let rules = [sample::RULE, sample::AWKWARD_RULE, "settled.yaml"]
            .map(|name| (self.rule(name), "status: STAGING\n"));
        let configuration = (
            format!("{}.opentide/configurations/deployment.toml", self.workspace),
            "",
        );
        let files = shards.into_iter().chain(rules).chain([configuration]);
        files.map(|(path, text)| (path, text.to_owned())).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Situation {
    pub request: bool,
    /// The job is known to deploy to production, so its other deploys create nothing.
    pub production: bool,
    /// How the default branch has moved when the job starts.
    pub before: Option<Tip>,
    /// How it moves during the deploy.
    pub meanwhile: Option<Tip>,
    pub deploy: Deploy,
    /// The rule files that the deploy rewrites.
    pub promotes: &'static [&'static str],
    /// They then fail validation.
    pub invalid: bool,
    pub outage: Option<Outage>,
}

/// What another run did to the default branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tip {
    /// Added one shard and deleted another.
    Moved,
    /// Deleted every shard.
    Emptied,
    /// Moved, and also gave the rule that this run creates this binding.
    Bound(&'static str),
}

impl Tip {
    pub(super) fn apply(self, tree: &mut Tree, layout: &Layout) {
        tree.remove(&layout.shard(sample::DROPPED));
        tree.insert(layout.shard(sample::ADDED), sample::OTHER_BINDING.into());
        match self {
            Self::Moved => {}
            Self::Emptied => tree.retain(|path, _| !path.starts_with(&layout.state())),
            Self::Bound(binding) => {
                drop(tree.insert(layout.shard(sample::CREATED), binding.into()))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deploy {
    #[default]
    Creates,
    Deletes,
    /// Adds a binding to a shard that exists.
    Extends,
    CreatesThenFails,
    CreatesThenIsCancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    FetchesBeforeDeploy,
    FetchesAfterDeploy,
    /// Only those to the default branch.
    Pushes,
    /// Every fetch and push after the deploy.
    Remote,
    Replay,
}
