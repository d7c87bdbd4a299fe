//! Commits, references and the index.

use std::collections::{BTreeMap, BTreeSet};

use crate::pipeline::Provider;
use crate::pipeline::context::REQUEST_BRANCH;
use crate::pipeline::job::Job;
use crate::pipeline::model::disk::Tree;
use crate::pipeline::model::{Layout, Situation, Tip, sample};

/// A position in the list of commits. A parent's is always lower.
pub type Id = usize;

/// The commit that starts the job, after its parent.
pub const START: Id = 1;

#[derive(Clone)]
pub struct Commit {
    pub parents: Vec<Id>,
    pub tree: Tree,
    pub message: String,
    /// Made by the job.
    pub own: bool,
}

/// A rebase, merge or pick that met a conflict.
#[derive(Clone)]
pub struct Stopped {
    pub head: Id,
    pub branch: Option<String>,
    pub incoming: Id,
}

pub struct Repository {
    pub commits: Vec<Commit>,
    pub head: Id,
    /// The full name of the branch that is checked out.
    pub branch: Option<String>,
    pub default_branch: String,
    pub references: BTreeMap<String, Id>,
    pub remote: BTreeMap<String, Id>,
    pub index: Tree,
    pub stopped: Option<Stopped>,
    /// The working tree before and after each stash.
    pub stashes: Vec<(Tree, Tree)>,
    /// Everything that was configured, as lower-case `key=value` text.
    pub settings: String,
}

pub fn hash(id: Id) -> String {
    format!("{:x}{}", 0xc0d_0000 + id, "e".repeat(33))
}

impl Repository {
    pub(in crate::pipeline::model) fn new(
        job: &Job,
        layout: &Layout,
        situation: Situation,
    ) -> Self {
        let (name, tree) = (job.default_branch(), layout.tree());
        let default_branch = format!("refs/heads/{name}");
        let commit = |parents| Commit {
            parents,
            tree: tree.clone(),
            message: String::new(),
            own: false,
        };
        let tip = if situation.request { 0 } else { START };
        let mut repository = Self {
            commits: vec![commit(vec![]), commit(vec![0])],
            head: START,
            branch: (job.provider == Provider::Github && !situation.request)
                .then(|| default_branch.clone()),
            references: [
                (format!("refs/remotes/origin/{name}"), tip),
                ("refs/remotes/origin/HEAD".into(), tip),
            ]
            .into(),
            remote: [
                (format!("refs/heads/{REQUEST_BRANCH}"), START),
                (default_branch.clone(), tip),
            ]
            .into(),
            default_branch,
            index: tree.clone(),
            stopped: None,
            stashes: Vec::new(),
            settings: String::new(),
        };
        repository.commits[0]
            .tree
            .remove(&layout.rule(sample::RULE));
        repository.move_head(START);
        if let Some(change) = situation.before {
            repository.move_tip(change, layout);
        }
        repository
    }

    /// The ids of the commit that starts the job and of its parent, parent first.
    pub fn start(&self) -> (String, String) {
        (hash(0), hash(START))
    }

    pub fn tip(&self) -> &Tree {
        &self.commits[self.remote[&self.default_branch]].tree
    }

    pub fn published(&self) -> impl Iterator<Item = (&String, &Tree)> {
        let others = self
            .remote
            .iter()
            .filter(|(name, _)| **name != self.default_branch);
        others.map(|(name, id)| (name, &self.commits[*id].tree))
    }

    pub fn made(&self) -> Vec<String> {
        (0..self.commits.len())
            .filter(|id| self.commits[*id].own)
            .map(hash)
            .collect()
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.is_some()
    }

    /// Another run pushes to the default branch.
    pub fn move_tip(&mut self, change: Tip, layout: &Layout) {
        let mut tree = self.tip().clone();
        change.apply(&mut tree, layout);
        let id = self.add(vec![self.remote[&self.default_branch]], tree, "");
        self.commits[id].own = false;
        self.remote.insert(self.default_branch.clone(), id);
    }

    /// The trees of a commit's first parent and of the commit.
    pub fn change_of(&self, revision: &str) -> Option<(&Tree, &Tree)> {
        let commit = &self.commits[self.resolve(revision)?];
        Some((&self.commits[*commit.parents.first()?].tree, &commit.tree))
    }

    pub(super) fn add(&mut self, parents: Vec<Id>, tree: Tree, message: &str) -> Id {
        self.commits.push(Commit {
            parents,
            tree,
            message: message.to_owned(),
            own: true,
        });
        self.commits.len() - 1
    }

    pub(super) fn move_head(&mut self, id: Id) {
        self.head = id;
        self.references
            .extend(self.branch.clone().map(|branch| (branch, id)));
    }

    pub(super) fn head_tree(&self) -> &Tree {
        &self.commits[self.head].tree
    }

    pub(super) fn tree_of(&self, revision: &str) -> Option<&Tree> {
        Some(&self.commits[self.resolve(revision)?].tree)
    }

    pub(super) fn resolve(&self, revision: &str) -> Option<Id> {
        let revision = revision
            .trim_end_matches("^{commit}")
            .trim_end_matches("^{tree}");
        let (name, mut steps) =
            revision.split_at(revision.find(['^', '~']).unwrap_or(revision.len()));
        let places = ["", "refs/", "refs/heads/", "refs/tags/", "refs/remotes/"];
        let named = places
            .iter()
            .find_map(|place| self.references.get(&format!("{place}{name}")));
        let mut id = match name {
            "HEAD" | "@" => self.head,
            _ if name.ends_with("@{u}") || name.ends_with("@{upstream}") => {
                let branch = self.branch.as_ref()?;
                *self
                    .references
                    .get(&branch.replace("refs/heads/", "refs/remotes/origin/"))?
            }
            _ if named.is_some() => *named?,
            _ => {
                (0..self.commits.len()).find(|id| name.len() >= 7 && hash(*id).starts_with(name))?
            }
        };
        while let Some(rest) = steps.strip_prefix(['^', '~']) {
            steps = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            for _ in 0..rest[..rest.len() - steps.len()].parse().unwrap_or(1) {
                id = *self.commits[id].parents.first()?;
            }
        }
        steps.is_empty().then_some(id)
    }

    /// With the commit itself.
    pub(super) fn ancestors(&self, id: Id) -> BTreeSet<Id> {
        let mut found = BTreeSet::from([id]);
        for older in (0..=id).rev() {
            if found.contains(&older) {
                found.extend(&self.commits[older].parents);
            }
        }
        found
    }

    pub(super) fn merge_base(&self, left: Id, right: Id) -> Id {
        self.ancestors(left)
            .intersection(&self.ancestors(right))
            .last()
            .copied()
            .unwrap_or(0)
    }
}
