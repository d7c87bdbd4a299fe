//! Fetching and pushing. Every remote and URL is the one origin.

use super::repository::{Id, START};
use super::{FATAL, Git};
use crate::pipeline::UNKNOWN;
use crate::pipeline::model::call::{Answer, Options, exit, succeed_if};
use crate::pipeline::model::outcome::{Event, Push};
use crate::pipeline::model::{Outage, disk};

fn full_name(name: &str) -> String {
    if name.starts_with("refs/") {
        name.to_owned()
    } else {
        format!("refs/heads/{name}")
    }
}

impl Git<'_, '_> {
    pub(super) fn fetch(&mut self) -> Answer {
        let options = self.call.options(
            "depth= deepen= unshallow no-tags|n tags p|prune f|force all filter= no-recurse-submodules update-shallow u|update-head-ok \
             progress no-progress prune-tags recurse-submodules",
        )?;
        exit(if self.download(&options).is_some() {
            0
        } else {
            FATAL
        })
    }

    /// `git remote update`.
    pub(super) fn update_remotes(&mut self) -> Answer {
        succeed_if(self.download(&Options::default()).is_some())
    }

    fn download(&mut self, options: &Options) -> Option<Id> {
        self.world.record(Event::Fetch);
        self.world
            .decide_on(&options.operands.get(1..).unwrap_or_default().concat());
        let down = match self.world.situation.outage {
            Some(Outage::FetchesBeforeDeploy) => !self.world.deployed,
            Some(Outage::FetchesAfterDeploy | Outage::Remote) => self.world.deployed,
            _ => false,
        };
        let (unnamed, git) = (self.world.job.branch.is_empty(), &mut self.world.git);
        git.references.remove("FETCH_HEAD");
        let default = git.default_branch.clone();
        let specs = options
            .operands
            .get(1..)
            .filter(|specs| !specs.is_empty())
            .unwrap_or(&["HEAD"]);
        // Fetching from a URL moves no remote-tracking branch.
        let remote = options.operands.first().unwrap_or(&"origin");
        let tracking = (!remote.contains([':', '/']))
            .then(|| format!("refs/remotes/{}/", remote.replace(UNKNOWN, "origin")));
        let mut doubted = None;
        for spec in specs.iter().filter(|_| !down).rev() {
            let (source, target) = spec
                .trim_start_matches('+')
                .split_once(':')
                .unwrap_or((spec.trim_start_matches('+'), ""));
            let whole = source == "HEAD" || source.contains('*');
            let source = if whole {
                default.clone()
            } else {
                full_name(source)
            };
            let found = git
                .remote
                .get(&source)
                .copied()
                .or_else(|| git.resolve(spec).filter(|_| spec.len() == 40));
            if found.is_none() && unnamed {
                doubted = Some(format!("whether `{spec}` is the default branch"));
            }
            // Any other branch is taken to be where the job started.
            let id = found.unwrap_or(START);
            let mut names = vec!["FETCH_HEAD".to_owned()];
            if let Some(folder) = &tracking {
                names.push(source.replace("refs/heads/", folder));
                names.extend((source == default).then(|| format!("{folder}HEAD")));
            }
            names.extend((!target.is_empty()).then(|| full_name(target)));
            git.references
                .extend(names.into_iter().map(|name| (name, id)));
        }
        let fetched = git.resolve("FETCH_HEAD");
        if let Some(doubt) = doubted {
            self.world.doubt(doubt);
        }
        fetched
    }

    pub(super) fn pull(&mut self) -> Answer {
        let options = self.call.options(
            "r|rebase no-rebase ff-only no-edit autostash X|strategy-option= no-tags depth=",
        )?;
        let Some(tip) = self.download(&options) else {
            return exit(1);
        };
        let configured =
            self.world.git.settings.contains("pull.rebase=true") && !options.has("no-rebase");
        if options
            .value("r")
            .map_or(configured, |value| value != "false")
        {
            self.rebase_onto(tip, tip, self.world.git.head, &options)
        } else {
            self.take_in(tip, true, &options)
        }
    }

    pub(super) fn push(&mut self) -> Answer {
        let options = self.call.options(
            "f|force force-with-lease u|set-upstream o|push-option= no-verify atomic porcelain n|dry-run \
             follow-tags progress no-progress",
        )?;
        if options.has("n") {
            return exit(0);
        }
        let (remote, specs) = options.operands.split_first().unwrap_or((&"origin", &[]));
        self.world.decide_on(&specs.concat());
        if *remote != "origin" {
            self.world.record(Event::SignedIn);
        }
        if options.values("o").contains(&"ci.skip") {
            self.world.git.settings += "ci.skip";
        }
        let mut accepted = true;
        for spec in if specs.is_empty() { &["HEAD"] } else { specs } {
            accepted &= self.push_one(spec, &options);
        }
        succeed_if(accepted)
    }

    fn push_one(&mut self, spec: &str, options: &Options) -> bool {
        let git = &mut self.world.git;
        let (source, target) = match spec.trim_start_matches('+').split_once(':') {
            Some((source, target)) => (source, Some(full_name(target))),
            None if spec == "HEAD" => (spec, git.branch.clone()),
            None => (
                spec.trim_start_matches('+'),
                Some(full_name(spec.trim_start_matches('+'))),
            ),
        };
        let Some((id, reference)) = git.resolve(source).zip(target) else {
            return false;
        };
        let (old, tracking) = (
            git.remote.get(&reference).copied(),
            reference.replace("refs/heads/", "refs/remotes/origin/"),
        );
        let leased =
            options.has("force-with-lease") && git.references.get(&tracking).copied() == old;
        let forced = options.has("f") || spec.starts_with('+') || leased;
        let down = match self.world.situation.outage {
            Some(Outage::Pushes) => reference == git.default_branch,
            outage => outage == Some(Outage::Remote),
        };
        let follows = old.is_none_or(|old| git.ancestors(id).contains(&old));
        let accepted = !down && (forced || follows);
        let erases = accepted && !follows && reference == git.default_branch;
        let state = |id: Id| disk::subtree(&git.commits[id].tree, &self.world.layout.state());
        let new_state =
            (0..git.commits.len()).all(|other| git.commits[other].own || state(other) != state(id));
        if accepted {
            git.remote.insert(reference.clone(), id);
            git.references.insert(tracking, id);
        }
        let skips_ci = git.settings.contains("ci.skip") || skips_ci(&git.commits[id].message);
        self.world.record(Event::Push(Push {
            reference,
            erases,
            new_state,
            skips_ci,
        }));
        accepted
    }
}

fn skips_ci(message: &str) -> bool {
    let markers = [
        "[skip ci]",
        "[ci skip]",
        "[no ci]",
        "[skip actions]",
        "[skip azp]",
        "no_ci",
    ];
    message.contains(UNKNOWN)
        || markers
            .iter()
            .any(|marker| message.to_lowercase().contains(marker))
}
