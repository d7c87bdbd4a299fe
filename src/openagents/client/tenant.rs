//! The things that legs commonly do as a tenant.

use std::fmt::Display;

use serde_json::{Value, json};

use super::op::{self, Edit, Op};
use super::{Answer, Caller, FORBIDDEN, PARKED, Run, instant, items, random_digest};
use crate::runner::{Step, Stop};

pub const BRANCH: &str = "refs/heads/trunk";
pub const WORKFLOW: &str = "deploy.yml";

/// How many pages to search for a run that was made moments ago.
const MAX_PAGES: usize = 1000;
/// How many times `--timeout` a run may spend behind others.
const MAX_WAITS: usize = 4;

/// An environment of the leg's own, with the whole body that defines it.
#[derive(Clone)]
pub struct Environment {
    pub name: String,
    pub body: Value,
}

impl Environment {
    pub fn new(name: String, protection: Value) -> Self {
        Self {
            name,
            body: json!({ "kind": "staging", "provider": "fake", "protection": protection }),
        }
    }

    pub fn with(&self, fields: Value) -> Self {
        Self {
            name: self.name.clone(),
            body: self.body.with(fields),
        }
    }

    /// Restates the rest, since a PUT may replace as well as merge.
    pub fn with_policy(&self, changes: Value) -> Self {
        self.with(json!({ "protection": self.body["protection"].with(changes) }))
    }

    pub fn put(&self) -> Op {
        op::put(&self.name, &self.body)
    }
}

pub struct Grant<'a> {
    pub id: String,
    pub body: Value,
    pub workflow: Caller<'a>,
}

impl<'a> Caller<'a> {
    /// Creates a staging environment with a fresh name.
    pub fn environment(&self, protection: Value) -> Step<Environment> {
        self.put(Environment::new(self.visit.fresh_name(), protection))
    }

    /// Creates an environment whose runs wait for one approval, out of a worker's reach.
    pub fn parking(&self) -> Step<Environment> {
        self.environment(json!({ "required_approvals": 1 }))
    }

    pub fn put(&self, environment: Environment) -> Step<Environment> {
        self.ok(&environment.put())?;
        Ok(environment)
    }

    /// A valid request for fresh bytes, under a fresh key.
    pub fn intent(&self, environment: &Environment) -> Step<Value> {
        let intent = json!({
            "environment": environment.name,
            "commit_sha": self.repository.commit(0)?,
            "artifact_digest": random_digest(),
            "source_ref": BRANCH,
            "idempotency_key": self.visit.fresh_name(),
        });
        Ok(intent.with(self.context.clone()))
    }

    pub fn request(&self, intent: &Value) -> Step<Run> {
        self.run(&op::request(intent))
    }

    pub fn deploy(&self, environment: &Environment) -> Step<Run> {
        self.request(&self.intent(environment)?)
    }

    /// Asserts that a request is either turned down or failed at once.
    pub fn gets_nowhere(&self, intent: &Value, which: impl Display) -> Step {
        let answer = self.send(&op::request(intent))?;
        answer.if_accepted()?.map_or(Ok(()), |run| {
            self.visit.expect(&run.into(), &["failed"], which)
        })
    }

    /// Requests a run that must wait for approval.
    pub fn park(&self, environment: &Environment) -> Step<Run> {
        let run = self.deploy(environment)?;
        self.visit
            .expect(&run, &[PARKED], "a run that lacks an approval")?;
        Ok(run)
    }

    pub fn reread(&self, run: &Run) -> Step<Run> {
        let now = self.run(&op::run(&run.id))?;
        self.visit
            .probe
            .equal("the id of the run read back", &now.id, &run.id)?;
        Ok(now)
    }

    /// Reads the run again, and asserts that it is in one of these states.
    pub fn finds(&self, run: &Run, states: &[&str], which: impl Display) -> Step<Run> {
        let now = self.reread(run)?;
        self.visit.expect(&now, states, which)?;
        Ok(now)
    }

    pub fn finds_unchanged(&self, run: &Run, after: impl Display) -> Step {
        let now = self.reread(run)?;
        for key in [
            "state",
            "result_reason",
            "cancel_requested",
            "superseded_by_run_id",
            "environment",
        ] {
            let expected = format_args!("the run's `{key}` to stay {} after {after}", run[key]);
            self.visit
                .probe
                .check(now[key] == run[key], expected, &now[key])?;
        }
        let expected = format_args!(
            "the run's `request` to stay {} after {after}",
            run.request()
        );
        self.visit
            .probe
            .check(now.request() == run.request(), expected, now.request())
    }

    /// Waits for a worker to finish with the run.
    pub fn settled(&self, run: &Run) -> Step<Run> {
        let ask = || Ok(Some(self.reread(run)?).filter(Run::is_terminal));
        self.outwait_queue(run, || {
            self.visit.probe.poll(
                "a worker to finish the run; if the host has none, set `worker = false`",
                ask,
            )
        })
    }

    /// Repeats a wait that ran out while the worker was busy with other runs. The legs share one
    /// queue, so with many at once even a sound worker is more than `--timeout` behind.
    pub fn outwait_queue<T>(&self, run: &Run, wait: impl Fn() -> Step<T>) -> Step<T> {
        let mut last_start = run.created_at();
        for _ in 1..MAX_WAITS {
            let result = wait();
            if !matches!(result, Err(Stop::Blocked(_))) {
                return result;
            }
            let page = self.ok(&op::runs("limit=100&state=succeeded"))?;
            let starts = items(&page["deployments"])
                .iter()
                .map(|other| instant(&other["started_at"]));
            match starts.max().filter(|start| *start > last_start) {
                Some(start) => last_start = start,
                None => return result,
            }
        }
        wait()
    }

    /// A verdict on the bytes of an intent, or of a run's `request`.
    pub fn check(&self, name: &str, bytes: &Value, status: &str) -> Value {
        let (commit, digest) = (&bytes["commit_sha"], &bytes["artifact_digest"]);
        json!({ "name": name, "commit_sha": commit, "artifact_digest": digest, "status": status })
            .with(self.context.clone())
    }

    /// Publishes as this person, or through a grant where the host trusts only workflows with checks.
    pub fn try_publish(&self, check: &Value) -> Step<Answer<'a>> {
        let answer = self.send(&op::publish(check))?;
        if !answer.is(FORBIDDEN) {
            return Ok(answer);
        }
        let workflow = self
            .grant(json!({ "scopes": ["deployments:checks"] }))?
            .workflow;
        workflow.send(&op::publish(&check.with(workflow.context.clone())))
    }

    pub fn publish(&self, name: &str, bytes: &Value, status: &str) -> Step<Value> {
        self.try_publish(&self.check(name, bytes, status))?.ok()
    }

    /// The body that asks for a grant with both scopes.
    pub fn terms(&self) -> Value {
        json!({
            "audience": "shakedown",
            "scopes": ["deployments:request", "deployments:checks"],
            "source_ref": BRANCH,
            "source_workflow": WORKFLOW,
            "workflow_run_id": "4711",
        })
    }

    pub fn grant(&self, changes: Value) -> Step<Grant<'a>> {
        let terms = self.terms().with(changes);
        Ok(self.granted(&terms, self.ok(&op::issue(&terms))?))
    }

    pub fn grant_for(&self, environment: &Environment) -> Step<Grant<'a>> {
        self.grant(json!({ "environment": environment.name }))
    }

    /// The grant that these terms were answered with.
    pub fn granted(&self, terms: &Value, body: Value) -> Grant<'a> {
        let context = ["source_ref", "source_workflow", "workflow_run_id"]
            .map(|key| (key, terms[key].clone()));
        let workflow = Self {
            context: Value::from_iter(context),
            ..self.holding(body["token"].as_str())
        };
        Grant {
            id: op::segment(&body["id"]),
            body,
            workflow,
        }
    }

    /// The listed runs, newest first, back to just before `oldest`.
    pub fn runs_back_to(&self, oldest: &Run, query: &str) -> Step<Vec<Run>> {
        let mut runs: Vec<Run> = Vec::new();
        let mut cursor = String::new();
        for _ in 0..MAX_PAGES {
            let page = self.ok(&op::runs(&format!("{query}{cursor}")))?;
            let listed = items(&page["deployments"]);
            for run in listed.iter().cloned().map(Run::from) {
                let is_new = runs.iter().all(|other| other.id != run.id);
                self.visit.probe.check(
                    is_new,
                    "each run once in a walk of the list",
                    format_args!("{} twice", run.id),
                )?;
                if let Some(last) = runs.last() {
                    let seen = format_args!("{} before {}", last["created_at"], run["created_at"]);
                    self.visit.probe.check(
                        run.created_at() <= last.created_at(),
                        "the newest run first",
                        seen,
                    )?;
                }
                runs.push(run);
            }
            let is_past = runs
                .last()
                .is_some_and(|last| last.created_at() < oldest.created_at());
            if is_past || listed.is_empty() || page["cursor"].is_null() {
                return Ok(runs);
            }
            cursor = format!("&cursor={}", op::segment(&page["cursor"]));
        }
        Err(Stop::Blocked(format!(
            "{MAX_PAGES} pages of runs did not reach one made by this leg"
        )))
    }

    /// The runs of `first`'s environment, which had none before it.
    pub fn siblings(&self, first: &Run) -> Step<Vec<Run>> {
        let mut runs = self.runs_back_to(first, "limit=20")?;
        runs.retain(|run| run["environment"] == first["environment"]);
        Ok(runs)
    }

    pub fn finds_no_run_but(&self, only: &Run, after: impl Display) -> Step {
        let count = self.siblings(only)?.len();
        self.visit.probe.check(
            count == 1,
            format_args!("the environment to have just its one run after {after}"),
            count,
        )
    }

    /// Whether the first page for this query shows a run. Ids may repeat across repositories.
    pub fn lists(&self, run: &Run, query: &str) -> Step<bool> {
        let page = self.ok(&op::runs(query))?;
        let mut listed = items(&page["deployments"]).iter().cloned().map(Run::from);
        Ok(listed.any(|other| other.request() == run.request()))
    }

    pub fn decisions(&self, run: &Run) -> Step<Vec<Value>> {
        Ok(items(&self.ok(&op::approvals(&run.id))?["approvals"]).to_vec())
    }
}
