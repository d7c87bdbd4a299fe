//! `deploy`: decide everything first, then call the vendors and record what they answer.

mod decision;
mod execute;
mod planner;
mod promotion;
mod selection;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::history::History;
use super::rule::Rule;
use super::store::Store;
use super::vendor::Vendors;
use super::{Event, Job, codes, durable};
use crate::validate::codes::{DUPLICATE_ID, NESTED_OBJECT_FILE};
use crate::workspace::objects::ObjectType;
pub use decision::{Decision, Intent, Situation, decide};
use planner::Planner;
pub use selection::{Plan, Run, Scope, Selection, Tenant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Create,
    Update,
    Disable,
    Delete,
    Promote,
    Refuse,
    /// It was tried, and an error says how it went.
    Fail,
    Skip,
}

/// What a run did, or a dry run would do, with a rule, one of its blocks or one tenant of that.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub action: Verb,
    pub file: String,
    pub uuid: Option<String>,
    pub platform: Option<String>,
    pub tenant: Option<String>,
    pub external_id: Option<String>,
    pub reason: String,
}

impl Step {
    fn new(action: Verb, rule: &Rule, reason: impl Into<String>) -> Self {
        Self {
            action,
            file: rule.file.clone(),
            uuid: (!rule.uuid.is_nil()).then(|| rule.uuid.to_string()),
            platform: None,
            tenant: None,
            external_id: None,
            reason: reason.into(),
        }
    }
}

/// A rule in the run's scope.
struct Candidate {
    rule: Rule,
    /// The file's text once it is promoted. `rule.body` already has the new statuses.
    promoted: Option<String>,
}

pub fn run(job: &Job, selection: &Selection) -> Result<Vec<Step>> {
    job.check_configuration()?;
    // Held from the first read, so that a second run finds the ids that this one creates.
    let _lock = (!selection.dry_run).then(|| job.lock()).transpose()?;
    let ci = (job.seams.ci)();
    let production_job = selection.production && ci.as_ref().is_some_and(|ci| !ci.request);
    let deployment = &job.workspace.config.deployment;
    let promote = production_job && selection.promote && deployment.promotion.enabled;
    if promote {
        promotion::check_target(deployment)?;
    }

    let base = ci.as_ref().and_then(|ci| ci.base.as_deref());
    let candidates: Vec<_> = in_scope(job, selection.scope, base)?
        .into_iter()
        .map(|rule| {
            if promote {
                promoted(job, rule)
            } else {
                Candidate {
                    rule,
                    promoted: None,
                }
            }
        })
        .collect();
    let store = Store::open(job);
    let planner = Planner::new(&store, selection, production_job || ci.is_none());
    let planned = planner.plan(&candidates);

    if selection.dry_run || planned.iter().all(|planned| planned.work.is_none()) {
        return Ok(planned.into_iter().map(|planned| planned.step).collect());
    }
    let vendors = Vendors::connect()?;
    durable::sweep(&store.folder);
    if promote {
        durable::sweep(
            &job.workspace
                .root
                .join(job.workspace.config.folder(ObjectType::Rule)),
        );
    }
    Ok(execute::all(&store, &vendors, planned))
}

fn in_scope(job: &Job, scope: Scope, base: Option<&str>) -> Result<Vec<Rule>> {
    let changed = match scope {
        Scope::Changed => History {
            root: &job.workspace.root,
        }
        .changed(base)
        .context("cannot tell which rules changed (`--all` deploys every rule)")?,
        Scope::All | Scope::Rule(_) => BTreeSet::new(),
    };
    let is_selected = |path| scope == Scope::All || changed.contains(job.workspace.relative(path));
    let files = (job.seams.rule_files)(job);
    for file in files
        .iter()
        .filter(|file| file.nested && is_selected(&file.path))
    {
        let message = "a rule in a subfolder is not deployed";
        job.report(Event::warning(NESTED_OBJECT_FILE.id, message).in_file(&job.show(&file.path)));
    }
    // All are read, since an unchanged file can hold the uuid of a changed one.
    let mut rules = Rule::load_all(job, &files);
    refuse_shared_uuids(&mut rules);
    rules.retain(|rule| match scope {
        Scope::Rule(uuid) => rule.uuid == uuid,
        Scope::All => true,
        Scope::Changed => changed.contains(job.workspace.relative(&rule.path)),
    });
    Ok(rules)
}

/// Two files with one uuid would take turns at overwriting one remote rule.
fn refuse_shared_uuids(rules: &mut [Rule]) {
    let mut first_with = FxHashMap::default();
    for index in 0..rules.len() {
        let uuid = rules[index].uuid;
        let first = *first_with.entry(uuid).or_insert(index);
        for (this, other) in [(first, index), (index, first)] {
            if this != other && rules[this].body.is_ok() {
                let message = format!(
                    "{} has the same uuid, and so the same shard",
                    rules[other].file
                );
                let event = Event::error(DUPLICATE_ID.id, message).of_rule(uuid);
                rules[this].body = Err(event.in_file(&rules[this].file).into());
            }
        }
    }
}

fn promoted(job: &Job, mut rule: Rule) -> Candidate {
    let deployment = &job.workspace.config.deployment;
    let Some(body) = rule
        .body
        .as_ref()
        .ok()
        .and_then(|body| promotion::promoted(body, deployment))
    else {
        return Candidate {
            rule,
            promoted: None,
        };
    };
    let promoted = promotion::rewrite(&rule.text, &body);
    rule.body = promoted.as_ref().map(|_| body).ok_or_else(|| {
        let message = "the status cannot be promoted without changing another field";
        let event = Event::error(codes::RULE_WRITE_FAILED.id, message).in_file(&rule.file);
        event
            .help("write each `status` as plain text, with no anchor")
            .into()
    });
    Candidate { rule, promoted }
}
