//! The executed legs. Each prepares an origin, runs the job, and reads the origin and the vendor.

mod publishing;
mod starting;
mod writing_back;

use super::forge::{Bench, Change, Contents, Forge, PLATFORM, Run, TENANT};
use crate::opentide::harness::Rule;
use crate::opentide::harness::shard::{self, Shard};
use crate::opentide::vendors::Action;
use crate::runner::{Probe, Step, Stop};

/// A leg, once for each provider.
pub struct Story {
    pub name: &'static str,
    pub clause: &'static str,
    pub requirement: &'static str,
    pub play: fn(&Bench) -> Step,
}

const fn story(
    name: &'static str,
    clause: &'static str,
    play: fn(&Bench) -> Step,
    requirement: &'static str,
) -> Story {
    Story {
        name,
        clause,
        requirement,
        play,
    }
}

#[rustfmt::skip]
pub const STORIES: &[Story] = &[
    story("queue", "ci-1", starting::queue, "Of three pushes in quick succession each is deployed, and where the provider can queue them no rule is created twice."),
    story("old-commit", "ci-2", starting::old_commit, "A job that starts on an old commit uses the ids, and the deletions, at the tip of the default branch."),
    story("deleted-on-tip", "ci-2", starting::deleted_on_tip, "When the default branch has deleted its last shard, the job deploys without any."),
    story("request", "ci-requests", starting::request, "A run for a pull or merge request refuses to create a rule, and commits no state."),
    story("partial-failure", "ci-3", writing_back::partial_failure, "When the deploy fails on one rule, the ids of the others reach the default branch."),
    story("cancelled", "ci-3", writing_back::cancelled, "When the job is cancelled during the deploy, the ids recorded so far reach the default branch."),
    story("invalid-rule", "ci-4", writing_back::invalid_rule, "A changed rule file that fails validation is left out; the ids are pushed, and then the job fails."),
    story("newline-path", "ci-4", writing_back::newline_path, "A changed rule file with a newline in its name is validated and committed like any other."),
    story("ignored-state", "ci-4", writing_back::ignored_state, "A shard that the deploy deleted leaves the default branch, even where Git ignores the folder."),
    story("logged", "ci-7", writing_back::logged, "The job's log names each created id as `external_id_recorded`."),
    story("rejected-push", "ci-5", publishing::rejected_push, "When the default branch moves during the deploy, it ends up with the ids of both runs."),
    story("conflict-other-binding", "ci-5", publishing::other_binding, "A conflict with another tenant's binding keeps both, and brings no deleted shard back."),
    story("conflict-same-binding", "ci-5", publishing::same_binding, "A conflict on one binding publishes this run's id, reports both ids, and fails the job."),
    story("retries-exhausted", "ci-6", publishing::retries_exhausted, "When every push is rejected, the job prints the diff, pushes a recovery ref and fails."),
    story("fetch-fails", "ci-6", publishing::fetch_fails, "When the fetch after a rejected push fails, the job prints the diff, pushes a recovery ref and fails."),
    story("replay-fails", "ci-6", publishing::replay_fails, "When the replay fails, the job prints the diff, pushes a recovery ref and fails."),
];

/// The simplest run. If this fails too, a failure may be the emulation's.
pub fn control(bench: &Bench) -> Step {
    let (alpha, mut forge) = (rule("alpha"), Forge::new(bench)?);
    forge.history(&[&[], &[add(&alpha)]], 1)?;
    let run = forge.run(1)?;
    forge
        .tip()?
        .binds(bench.probe, &alpha, TENANT, Some(run.created(&alpha)?))
}

fn rule(name: &str) -> Rule {
    Rule {
        platforms: vec![PLATFORM.key().into()],
        ..Rule::named(name)
    }
}

fn with_status(rule: &Rule, status: &str) -> Rule {
    Rule {
        status: Some(status.into()),
        ..rule.clone()
    }
}

fn add(rule: &Rule) -> Change {
    (rule.path(), Some(rule.yaml()))
}

/// A change that makes a run select the rule again.
fn touch(rule: &Rule) -> Change {
    (
        rule.path(),
        Some(rule.yaml().replace("A probe", "An edited probe")),
    )
}

fn bind(rule: &Rule, tenant: &str, id: &str) -> Change {
    let mut shard = Shard::new(&rule.id());
    shard.set(PLATFORM, tenant, Some(id));
    (shard::path(&rule.id()), shard.canonical())
}

fn unbind(rule: &Rule) -> Change {
    (shard::path(&rule.id()), None)
}

impl Forge<'_> {
    /// Puts a rule on the tenant, and returns its id.
    fn seed(&self, rule: &Rule) -> String {
        self.sandbox
            .vendors
            .seed(PLATFORM, TENANT, rule.title(), None)
    }
}

impl Run {
    /// The ids in the calls of one kind about a rule.
    fn ids(&self, action: Action, rule: &Rule) -> Vec<&str> {
        let about = self
            .calls
            .iter()
            .filter(|call| call.action == action && call.name.as_deref() == Some(rule.title()));
        about.filter_map(|call| call.id.as_deref()).collect()
    }

    /// Without a create there is no id to lose, and nothing to judge.
    fn created(&self, rule: &Rule) -> Step<&str> {
        let id = self.ids(Action::Create, rule).pop();
        id.ok_or_else(|| {
            let mut lines = self.log.stderr.lines();
            let error = lines.find(|line| line.starts_with("error"));
            let said = error.map_or(String::new(), |line| {
                format!(" ({})", crate::text::clip(line, 200))
            });
            Stop::blocked(format_args!(
                "the job did not create the rule `{}`{said}",
                rule.title()
            ))
        })
    }

    fn fails(&self, probe: &Probe) -> Step {
        probe.check(self.failed, "the job to fail", "it pass")
    }
}

impl Contents {
    /// Asserts a rule's binding on the default branch.
    fn binds(&self, probe: &Probe, rule: &Rule, tenant: &str, id: Option<&str>) -> Step {
        let found = self.binding(rule, tenant);
        let describe = |id: Option<&str>| id.map_or("no id".into(), |id| format!("the id {id}"));
        probe.check(
            found.as_deref() == id,
            format_args!(
                "the default branch to hold {} for `{}` on {tenant}",
                describe(id),
                rule.title()
            ),
            describe(found.as_deref()),
        )
    }
}
