//! Looking in the run list for management runs that refusals started.
//!
//! Others may use the tenant, so a new run proves nothing. A refusal is blamed only when each
//! repeat of it brings another such run, and doing nothing brings none.

use std::collections::HashSet;

use serde_json::Value;

use super::agent::Agent;
use super::api::Call;
use super::effects::Applied;
use super::judge::fits;
use super::wire::{Record, items};
use crate::openwop::legs::catalogue::REFUSAL_CREATES_NO_RUN;
use crate::runner::{Step, Stop};

const REPEATS: usize = 3;

#[derive(Default)]
pub struct Strays {
    watching: bool,
    seen: HashSet<String>,
    /// The refusals since the list was last read.
    suspects: Vec<Call>,
    /// Refusals that do start a run, with the list that shows it and that run's workflow.
    culprits: Vec<(Call, Call, Value)>,
    counted: bool,
}

impl Strays {
    pub fn suspect(&mut self, refusal: &Call) {
        if self.watching {
            self.suspects.push(refusal.clone());
        }
    }

    pub fn saw_own_run(&mut self, run_id: &str) {
        self.seen.insert(run_id.to_owned());
    }
}

impl Agent<'_> {
    /// Takes note of the runs that are there before the first refusal.
    pub(super) fn watch_for_strays(&mut self) -> Step {
        let wanted =
            self.api.judge.wants(REFUSAL_CREATES_NO_RUN) && self.api.offer.run_page().is_some();
        if wanted && !std::mem::replace(&mut self.strays.watching, true) {
            self.new_runs()?;
        }
        Ok(())
    }

    /// Call it before the records change, while each suspect would still be refused.
    pub fn count_strays(&mut self) -> Step {
        let suspects = std::mem::take(&mut self.strays.suspects);
        if suspects.is_empty() {
            return Ok(());
        }
        self.strays.counted = true;
        let (_, workflows) = self.new_runs()?;
        let management = self.api.management_workflows.borrow();
        let is_blamed = |workflow: &Value| {
            self.strays
                .culprits
                .iter()
                .any(|(.., blamed)| blamed == workflow)
        };
        let is_open = |workflow: &Value| {
            (management.is_empty() || management.contains(workflow)) && !is_blamed(workflow)
        };
        let workflows: Vec<_> = workflows.into_iter().filter(is_open).collect();
        for refusal in suspects.iter().filter(|_| !workflows.is_empty()) {
            if self.blame(refusal, workflows.clone())? {
                break;
            }
        }
        Ok(())
    }

    fn blame(&mut self, refusal: &Call, mut workflows: Vec<Value>) -> Step<bool> {
        let mut evidence = None;
        for _ in 0..REPEATS {
            self.api.send(refusal.caller, refusal.request.clone())?;
            let (list, after_refusal) = self.new_runs()?;
            workflows.retain(|workflow| after_refusal.contains(workflow));
            if workflows.is_empty() {
                return Ok(false);
            }
            self.refresh()?;
            let (_, after_nothing) = self.new_runs()?;
            workflows.retain(|workflow| !after_nothing.contains(workflow));
            evidence = Some(list);
        }
        let blamed = workflows
            .pop()
            .zip(evidence)
            .map(|(workflow, list)| (refusal.clone(), list, workflow));
        let found = blamed.is_some();
        self.strays.culprits.extend(blamed);
        Ok(found)
    }

    /// The newest runs, and the workflow of each that nothing of ours accounts for.
    fn new_runs(&mut self) -> Step<(Call, Vec<Value>)> {
        let list = self
            .api
            .get(&self.api.offer.run_page().unwrap_or_default())?;
        if list.status() != 200 {
            let why = Stop::Blocked(format!("runList is advertised, but GET /runs gave {list}"));
            self.api.judge.give_up(REFUSAL_CREATES_NO_RUN, why)?;
        }
        let linked: HashSet<_> = self.applied.iter().filter_map(Applied::run_id).collect();
        let mut workflows = Vec::new();
        for run in items(&list.body["runs"]) {
            let id = run["runId"].as_str().unwrap_or_default();
            let is_linked = linked.contains(id)
                || self
                    .records
                    .iter()
                    .filter_map(Record::run_id)
                    .any(|own| own == id);
            if self.strays.seen.insert(id.to_owned()) && !is_linked {
                workflows.push(run["workflowId"].clone());
            }
        }
        if !self.strays.counted && list.status() == 200 {
            self.api
                .judge
                .rule(REFUSAL_CREATES_NO_RUN, &[&list], |probe| {
                    fits(probe, "run-list", &list.body)
                })?;
        }
        Ok((list, workflows))
    }

    /// Judges the refusals so far. A walk must fail at the step that caused it, to be replayed.
    pub fn judge_strays_now(&mut self) -> Step {
        if self.api.management_workflows.borrow().is_empty() {
            self.strays.suspects.clear();
        }
        self.count_strays()?;
        self.judge_strays()
    }

    pub(super) fn judge_strays(&self) -> Step {
        let Strays {
            culprits, counted, ..
        } = &self.strays;
        let management_workflows = self.api.management_workflows.borrow();
        if !counted || management_workflows.is_empty() {
            return Ok(());
        }
        let culprit = culprits
            .iter()
            .find(|(.., workflow)| management_workflows.contains(workflow));
        let evidence: Vec<_> = culprit
            .iter()
            .flat_map(|(refusal, list, _)| [refusal, list])
            .collect();
        self.api
            .judge
            .rule(REFUSAL_CREATES_NO_RUN, &evidence, |probe| {
                let seen = format_args!("a new one after each of {REPEATS} repeats of it");
                probe.check(
                    culprit.is_none(),
                    "no management run for this request",
                    seen,
                )
            })
    }
}
