//! The two deployment routes, and the gates between a legal transition and its effect.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::{Agent, Gate};
use super::auth::{Caller, DEPLOY};
use super::error::Refusal;
use super::lifecycle::Change;
use super::runs::{Ledger, MANAGEMENT_WORKFLOW, Pending, Run};
use super::wire::{self, Response, Transition};
use super::{Host, ids, lock};

const RELEASE_GATE: &str = "release-gate";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Resolution {
    resume_value: Value,
}

impl Host {
    pub(super) fn agent(&self, caller: Caller, agent_id: &str) -> Result<Agent, Refusal> {
        self.store
            .load(caller.tenant, agent_id)
            .ok_or_else(|| Refusal::not_found("agent"))
    }

    pub(super) fn list_deployments(
        &self,
        caller: Caller,
        agent_id: &str,
    ) -> Result<Response, Refusal> {
        Ok(wire::json(
            StatusCode::OK,
            &self.agent(caller, agent_id)?.records,
        ))
    }

    pub(super) fn transition(
        &self,
        caller: Caller,
        agent_id: &str,
        body: &[u8],
    ) -> Result<Response, Refusal> {
        let request = Transition::parse(body)?;
        let run_id = ids::mint(caller.tenant);
        // The loser of a race decides again from what the winner left.
        loop {
            let mut agent = self.agent(caller, agent_id)?;
            let change = self
                .rules
                .plan(&self.config.facet, &agent, &request, &run_id)?;
            // Held over the save, so that no record names a run that cannot be read yet.
            let mut ledger = lock(&self.ledger);
            check_gates(&ledger, &agent, &change)?;

            let mut run = Run::start(run_id.clone(), MANAGEMENT_WORKFLOW, caller);
            let resource = format!("agent:{}", agent.id);
            run.emit(
                "authorization.decided",
                json!({ "principal": caller.name, "action": DEPLOY, "resource": resource, "allowed": true }),
            );
            let status = if agent.gate == Gate::Approval && change.activates() {
                suspend(&mut run, &mut agent, &change);
                StatusCode::ACCEPTED
            } else {
                self.carry_out(&mut run, &mut agent, &change);
                StatusCode::OK
            };
            if self.store.save(&agent) {
                ledger.insert(run);
                return Ok(wire::json(status, &agent.record(&request.version)));
            }
        }
    }

    fn carry_out(&self, run: &mut Run, agent: &mut Agent, change: &Change) {
        (self.rules.apply)(agent, change);
        agent.replenish(self.config.drafts);
        let (kind, payload) = (self.rules.event)(change);
        run.emit(kind, payload);
        run.complete();
    }

    pub(super) fn resolve_interrupt(
        &self,
        caller: Caller,
        run_id: &str,
        node_id: &str,
        body: &[u8],
    ) -> Result<Response, Refusal> {
        let Resolution { resume_value } = wire::parse(body)?;
        let mut ledger = lock(&self.ledger);
        let run = ledger.get_mut(run_id)?;
        if run
            .payload_of("node.suspended")
            .is_none_or(|node| node["nodeId"] != node_id)
        {
            return Err(Refusal::not_found("interrupt"));
        }
        let Some(pending) = run.pending.clone() else {
            let message = "this approval was already answered";
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "interrupt_already_resolved",
                message,
            ));
        };
        let accepted = match resume_value["action"].as_str() {
            Some("accept") => true,
            Some("reject") => false,
            _ => return Err(Refusal::invalid("resumeValue.action is accept or reject")),
        };

        let mut agent = self.agent(caller, pending.agent_id)?;
        let mut resumed = Run {
            pending: None,
            ..run.clone()
        };
        resumed.emit(
            "interrupt.resolved",
            json!({
                "nodeId": node_id,
                "interruptId": pending.interrupt_id,
                "kind": "approval",
                "action": resume_value["action"],
                "decision": if accepted { "granted" } else { "rejected" },
                "resolvedBy": caller.subject(),
            }),
        );
        if accepted {
            let change = self
                .rules
                .plan(&self.config.facet, &agent, &pending.request, run_id)?;
            let change = Change {
                approval_gate: Some(RELEASE_GATE),
                ..change
            };
            self.carry_out(&mut resumed, &mut agent, &change);
            // Every save is made under the ledger's lock, so this copy cannot be stale.
            self.store.save(&agent);
        } else {
            resumed.fail("approval_rejected", "the approver rejected the transition");
        }
        *run = resumed;
        self.ledger_changed.notify_all();
        let answer = json!({ "runId": run_id, "nodeId": node_id, "status": "running" });
        Ok(wire::json(StatusCode::OK, &answer))
    }
}

fn check_gates(ledger: &Ledger, agent: &Agent, change: &Change) -> Result<(), Refusal> {
    let run = |id: &Option<String>| id.as_ref().and_then(|id| ledger.get(id).ok());
    if run(&change.before.transition_run_id).is_some_and(|run| run.pending.is_some()) {
        let message = "an earlier transition of this version waits for approval";
        return Err(Refusal::conflict(
            change.before.state,
            change.request.verb,
            message,
        ));
    }
    let passed = run(&change.request.eval_run_id)
        .filter(|run| run.owner.tenant == agent.tenant && run.evaluated == Some(agent.id))
        .and_then(|run| run.payload_of("eval.completed"))
        .is_some_and(|result| result["passed"] == true);
    // Evidence goes on the record, so it is checked even where none is needed.
    let is_checked = agent.gate == Gate::Eval || change.request.eval_run_id.is_some();
    if is_checked && change.is_forward() && !passed {
        let message = "evalRunId must name a passed eval run of this agent";
        return Err(Refusal::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "eval_gate_unmet",
            message,
        ));
    }
    Ok(())
}

/// Parks the change on its run. The record gains that run's id and nothing else.
fn suspend(run: &mut Run, agent: &mut Agent, change: &Change) {
    let version = &change.request.version;
    agent.update(version, |record| {
        record.transition_run_id = Some(run.id.clone())
    });
    let interrupt_id = ids::mint(agent.tenant);
    let key = format!("{}:{RELEASE_GATE}", run.id);
    run.emit(
        "node.suspended",
        json!({ "nodeId": RELEASE_GATE, "interruptId": interrupt_id, "kind": "approval", "key": key }),
    );
    let data = json!({
        "artifactId": format!("{}@{version}", agent.id),
        "artifactType": "agent-deployment",
        "title": format!("Promote {} {version} to {}", agent.id, change.to),
        "actions": ["accept", "reject"],
    });
    run.emit(
        "interrupt.requested",
        json!({ "kind": "approval", "key": key, "data": data }),
    );
    run.pending = Some(Box::new(Pending {
        agent_id: agent.id,
        request: change.request.clone(),
        node_id: RELEASE_GATE,
        interrupt_id,
    }));
}
