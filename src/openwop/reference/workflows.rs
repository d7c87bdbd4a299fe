//! Starting runs: channel dispatch, evals and forks. Each is over before it is answered.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::agent::{CHANNEL_AGENT, STABLE};
use super::auth::Caller;
use super::error::Refusal;
use super::runs::{Event, MANAGEMENT_WORKFLOW, Run};
use super::wire::{self, Response};
use super::{Host, ids, lock};

pub const CHANNEL_FIXTURE: &str = "conformance-agent-channel-dispatch";
pub const FAILING_SUITE: &str = "conformance-eval-gate-failing";
pub const PASSING_SUITE: &str = "shakedown-eval-passing";
/// Followed by a channel, the fixture's workflow bound to that channel.
const DISPATCH_PREFIX: &str = "shakedown-dispatch-";

/// Fields of a create request that are legal and mean nothing to these workflows.
const UNUSED_OPTIONS: [&str; 7] = [
    "inputs",
    "scopeId",
    "residency",
    "callbackUrl",
    "configurable",
    "tags",
    "metadata",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CreateRun {
    workflow_id: Option<String>,
    tenant_id: Option<String>,
    mode: Option<String>,
    eval_suite_ref: Option<String>,
    agent_id: Option<String>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Fork {
    mode: String,
    #[serde(default)]
    from_seq: usize,
    run_options_overlay: Option<Map<String, Value>>,
}

impl Host {
    pub(super) fn create_run(&self, caller: Caller, body: &[u8]) -> Result<Response, Refusal> {
        let request: CreateRun = wire::parse(body)?;
        if let Some(name) = request
            .options
            .keys()
            .find(|name| !UNUSED_OPTIONS.contains(&name.as_str()))
        {
            return Err(Refusal::invalid(format!("unknown field {name:.64}")));
        }
        caller.require_tenant(request.tenant_id.as_deref().unwrap_or(caller.tenant))?;
        let run = match (
            request.mode.as_deref(),
            request.workflow_id,
            request.agent_id,
            request.eval_suite_ref,
        ) {
            (None, Some(workflow_id), ..) => self.dispatch(caller, &workflow_id)?,
            (Some("eval"), _, Some(agent_id), Some(suite)) => {
                self.evaluate(caller, &agent_id, &suite)?
            }
            _ => {
                return Err(Refusal::invalid(
                    "give workflowId, or mode eval with agentId and evalSuiteRef",
                ));
            }
        };
        let status_url = ids::run_path(&run.id);
        Ok(self.announce(run, json!({ "statusUrl": status_url })))
    }

    /// Resolves the channel once, and records the version where every fork will find it.
    fn dispatch(&self, caller: Caller, workflow_id: &str) -> Result<Run, Refusal> {
        let channel = match workflow_id {
            CHANNEL_FIXTURE => STABLE,
            other => other
                .strip_prefix(DISPATCH_PREFIX)
                .ok_or_else(|| Refusal::not_found("workflow"))?,
        };
        let agent = self.agent(caller, CHANNEL_AGENT)?;
        let record = (self.rules.resolve)(&agent, channel, fastrand::u8(..100))
            .filter(|_| {
                self.config
                    .facet
                    .channels
                    .iter()
                    .any(|offered| offered == channel)
            })
            .ok_or_else(|| Refusal::invalid(format!("no version is active on {channel:.64}")))?;

        let mut run = Run::start(ids::mint(caller.tenant), workflow_id, caller);
        let invocation = ids::opaque();
        run.emit(
            "node.started",
            json!({ "nodeId": "resolve", "typeId": "core.identity" }),
        );
        run.emit(
            "agent.invocation-started",
            json!({
                "invocationId": invocation,
                "agentId": agent.id,
                "source": "workflow-node",
                "resolvedChannel": channel,
                "resolvedAgentVersion": record.version,
            }),
        );
        run.emit(
            "agent.invocation-completed",
            json!({ "invocationId": invocation, "agentId": agent.id, "outcome": "completed" }),
        );
        run.emit(
            "node.completed",
            json!({ "nodeId": "resolve", "outputs": {} }),
        );
        run.complete();
        Ok(run)
    }

    /// The reference to a suite is a name. It is never fetched.
    fn evaluate(&self, caller: Caller, agent_id: &str, suite_ref: &str) -> Result<Run, Refusal> {
        let (suite, passed) = match suite_ref.rsplit('/').next() {
            Some(FAILING_SUITE) => (FAILING_SUITE, false),
            Some(PASSING_SUITE) => (PASSING_SUITE, true),
            _ => return Err(Refusal::not_found("eval suite")),
        };
        let score = u8::from(passed);
        let mut run = Run::start(ids::mint(caller.tenant), "shakedown.eval", caller);
        run.evaluated = Some(self.agent(caller, agent_id)?.id);
        run.emit(
            "eval.started",
            json!({
                "suiteId": format!("shakedown.evals.{suite}"),
                "suiteVersion": "1.0.0",
                "taskCount": 1,
                "modes": ["golden"],
            }),
        );
        run.emit(
            "eval.scored",
            json!({ "taskId": "only-task", "score": score, "passed": passed }),
        );
        run.emit(
            "eval.completed",
            json!({ "aggregateScore": score, "passed": passed, "taskCount": 1, "passedCount": score }),
        );
        run.complete();
        Ok(run)
    }

    /// The workflows are deterministic once pinned, so a fork from any point repeats the log.
    pub(super) fn fork(
        &self,
        caller: Caller,
        source_id: &str,
        body: &[u8],
    ) -> Result<Response, Refusal> {
        let Fork {
            mode,
            from_seq,
            run_options_overlay,
        } = wire::parse(body)?;
        if !matches!(
            (mode.as_str(), run_options_overlay),
            ("replay", None) | ("branch", _)
        ) {
            return Err(Refusal::invalid(
                "mode is replay or branch, and only a branch takes an overlay",
            ));
        }
        let source = lock(&self.ledger).get(source_id)?.clone();
        if source.workflow_id == MANAGEMENT_WORKFLOW {
            return Err(Refusal::invalid(
                "a transition happens once, so its run cannot be forked",
            ));
        }
        if from_seq >= source.events.len() {
            let message = "fromSeq is not in the run's log";
            return Err(Refusal::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "fork_point_invalid",
                message,
            ));
        }
        let events = source.events.iter().map(|event| Event {
            id: ids::opaque(),
            ..event.clone()
        });
        let run = Run {
            id: ids::mint(caller.tenant),
            events: events.collect(),
            ..source
        };
        Ok(self.announce(
            run,
            json!({ "sourceRunId": source_id, "mode": mode, "fromSeq": from_seq }),
        ))
    }

    /// Stores a run and answers for it. The answer to a create is never terminal.
    fn announce(&self, run: Run, mut answer: Value) -> Response {
        answer["runId"] = json!(run.id);
        answer["status"] = json!("running");
        answer["eventsUrl"] = json!(format!("{}/events", ids::run_path(&run.id)));
        lock(&self.ledger).insert(run);
        wire::json(StatusCode::CREATED, &answer)
    }
}
