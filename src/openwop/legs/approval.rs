//! The approval gate, tried on the agent that the operator names: reject once, then accept.

use serde_json::{Value, json};

use super::catalogue::{APPROVAL_ACCEPTED, APPROVAL_ONCE, APPROVAL_REJECTED, APPROVAL_SUSPENDS};
use super::lifecycle::require;
use crate::openwop::model::agent::Agent;
use crate::openwop::model::api::{Api, Call, Caller};
use crate::openwop::model::audit::{Owed, check_decided, check_snapshot};
use crate::openwop::model::effects::Applied;
use crate::openwop::model::judge::{field_is, fits};
use crate::openwop::model::listing::check_stands;
use crate::openwop::model::log::Log;
use crate::openwop::model::restore::resolution;
use crate::openwop::model::wire::{Record, STABLE, State, Transition, run_path, strings};
use crate::openwop::target::APPROVER_KEY;
use crate::runner::{Probe, Session, Step, Stop};

const REQUESTED: &str = "interrupt.requested";
const RESOLVED: &str = "interrupt.resolved";

pub fn run(api: &Api, session: &Session) -> Step {
    let agent = Agent::open(api, api.endpoint.gated_agent.as_deref().unwrap_or_default())?;
    let mut gate = Gate {
        agent,
        last_answer: None,
    };
    let result = session.aside(|_| gate.reject_then_accept());
    session.clean_up(|probe| {
        gate.last_answer
            .iter()
            .try_for_each(|answer| gate.agent.settle_approval(probe, answer, "reject"))?;
        gate.agent.restore(probe)
    });
    result
}

struct Gate<'a> {
    agent: Agent<'a>,
    /// The latest 202, whose approval may still be waiting.
    last_answer: Option<Call>,
}

/// A promote that waits for an approver.
struct Waiting {
    promote: Applied,
    run_id: String,
    node_id: String,
    actions: Value,
}

impl Gate<'_> {
    fn reject_then_accept(&mut self) -> Step {
        let candidate = self
            .agent
            .records
            .iter()
            .find(|record| record.state.is_unreleased());
        let version = candidate
            .ok_or_else(|| Stop::Blocked(format!("{} has no version to promote", self.agent.id)))?
            .version
            .clone();
        let first = self.promote_to_gate(&version)?;
        self.answer_as_outsiders(&first)?;
        self.answer_wrongly(&first)?;
        if !strings(&first.actions).any(|action| action == "reject") {
            self.agent.api.judge.give_up(
                APPROVAL_REJECTED,
                Stop::inapplicable("the approval does not offer reject"),
            )?;
            return self.accept(&first);
        }
        self.reject(&first)?;
        require(&self.agent, &version, first.promote.was.state)?;
        let second = self.promote_to_gate(&version)?;
        self.accept(&second)
    }

    /// Host policy says which step is gated, so the version is promoted until one is.
    fn promote_to_gate(&mut self, version: &str) -> Step<Waiting> {
        let agent = &mut self.agent;
        let channel = agent.side_channel().unwrap_or(STABLE);
        loop {
            let step = agent.next_step(version, Some(channel))?;
            let (was, to) = (
                agent.record(version)?.clone(),
                step.to_state.unwrap_or(State::Active),
            );
            let call = agent.send(Caller::Operator, agent.post(&step))?;
            match call.status() {
                202 => return self.check_suspended(&step, was, to, call),
                422 => {
                    return Err(Stop::Blocked(format!(
                        "{} is behind an eval gate too ({call})",
                        agent.id
                    )));
                }
                _ => agent.judge_answer(APPROVAL_SUSPENDS, &step, &call)?,
            }
            if to == State::Active {
                agent.api.judge.rule(APPROVAL_SUSPENDS, &[&call], |probe| {
                    Err(probe.fail("202 at some step into active", &call))
                })?;
                return Err(Stop::blocked(
                    "no promote of the gated agent waited for approval",
                ));
            }
            require(agent, version, to)?;
        }
    }

    fn check_suspended(
        &mut self,
        step: &Transition,
        was: Record,
        to: State,
        call: Call,
    ) -> Step<Waiting> {
        self.last_answer = Some(call.clone());
        self.agent.refresh()?;
        let (agent, api) = (&self.agent, self.agent.api);
        let promote = Applied::new(step, was, to, &call);
        api.judge
            .rule(APPROVAL_SUSPENDS, &[&call, &agent.listing], |probe| {
                fits(probe, "record", &call.body)?;
                check_stands(probe, &promote.was, Record::read(&call.body).as_slice())?;
                check_stands(probe, &promote.was, &agent.records)?;
                let is_new = promote
                    .run_id()
                    .is_some_and(|run_id| Some(run_id) != promote.was.run_id());
                probe.check(is_new, "a new transitionRunId in the answer", &call.body)
            })?;
        let run_id = promote
            .run_id()
            .ok_or_else(|| Stop::blocked("the 202 named no run"))?
            .to_owned();

        let is_waiting = |log: &Log| log.status().starts_with("waiting-");
        let is_ready = |log: &Log| {
            is_waiting(log)
                && [REQUESTED, "node.suspended"]
                    .iter()
                    .all(|kind| log.holds(kind))
        };
        let log = api.await_log(&run_id, api.endpoint.patience, is_ready)?;
        let snapshot = api.get(&run_path(&run_id))?;
        api.judge
            .rule(APPROVAL_SUSPENDS, &[&log.call, &snapshot], |probe| {
                check_snapshot(probe, &snapshot, &run_id)?;
                let status = snapshot.body["status"].as_str().unwrap_or_default();
                probe.check(
                    status.starts_with("waiting-"),
                    "a run that is waiting",
                    status,
                )?;
                field_is(
                    probe,
                    &snapshot.body,
                    "currentNodeId",
                    log.require(probe, "node.suspended")?["nodeId"].clone(),
                )?;
                log.require(probe, REQUESTED)?;
                log.check_undeployed(probe)
            })?;
        let node_id = snapshot.body["currentNodeId"]
            .as_str()
            .ok_or_else(|| Stop::blocked("the run waits on no node"))?;
        let actions = log
            .payloads(REQUESTED)
            .next()
            .map_or(json!(["accept", "reject"]), |asked| {
                asked["data"]["actions"].clone()
            });
        Ok(Waiting {
            promote,
            run_id,
            node_id: node_id.to_owned(),
            actions,
        })
    }

    fn answer(&self, waiting: &Waiting, action: &str) -> Step<Call> {
        let call = self.agent.api.send(
            Caller::Approver,
            resolution(&waiting.run_id, &waiting.node_id, action),
        )?;
        if matches!(call.status(), 401 | 403) {
            return Err(Stop::Blocked(format!(
                "the key may not answer this approval ({call}); set {APPROVER_KEY}"
            )));
        }
        Ok(call)
    }

    /// A rejection, so that a host which takes it releases nothing.
    fn answer_as_outsiders(&self, waiting: &Waiting) -> Step {
        let api = self.agent.api;
        for caller in [Caller::Nobody, Caller::Neighbour] {
            if api.endpoint.key_of(caller).is_err() {
                continue;
            }
            let call = api.send(
                caller,
                resolution(&waiting.run_id, &waiting.node_id, "reject"),
            )?;
            api.judge.rule(APPROVAL_ONCE, &[&call], |probe| {
                let is_refused = (400..500).contains(&call.status());
                let verdict = probe.check(
                    is_refused,
                    "a refusal of a caller from outside the tenant",
                    &call,
                );
                match caller {
                    Caller::Neighbour => self.agent.unless_misconfigured(&waiting.run_id, verdict),
                    _ => verdict,
                }
            })?;
            if call.succeeded() {
                return Err(Stop::blocked(
                    "the approval took an answer from another caller than the approver",
                ));
            }
        }
        Ok(())
    }

    fn answer_wrongly(&self, waiting: &Waiting) -> Step {
        let is_offered =
            |action: &&str| strings(&waiting.actions).any(|offered| offered == *action);
        let action = ["ask", "refine"]
            .into_iter()
            .find(|action| !is_offered(action))
            .unwrap_or("postpone");
        let call = self.answer(waiting, action)?;
        self.agent
            .api
            .judge
            .rule(APPROVAL_ONCE, &[&call], |probe| {
                call.expect(probe, 400, "validation_error")
            })?;
        if call.succeeded() {
            return Err(Stop::blocked(
                "the approval took an action that it did not offer",
            ));
        }
        Ok(())
    }

    fn answer_again(&self, waiting: &Waiting, action: &str) -> Step {
        let call = self.answer(waiting, action)?;
        self.agent.api.judge.rule(APPROVAL_ONCE, &[&call], |probe| {
            probe.check(
                matches!(call.status(), 404 | 409),
                "409 interrupt_already_resolved",
                &call,
            )
        })
    }

    /// Answers, and reads the run once it shows what `complete` looks for. An accepted run need not end.
    fn resolve(
        &mut self,
        waiting: &Waiting,
        action: &str,
        complete: impl Fn(&Log) -> bool,
    ) -> Step<(Call, Log)> {
        let api = self.agent.api;
        let call = self.answer(waiting, action)?;
        let is_complete = |log: &Log| log.holds(RESOLVED) && complete(log);
        let mut patience = std::time::Duration::ZERO;
        if call.succeeded() {
            api.await_end_or(&waiting.run_id, is_complete)?;
            patience = api.endpoint.patience;
        }
        let log = api.await_log(&waiting.run_id, patience, is_complete)?;
        // A run that goes on may have recorded its event before it stored the record.
        let Applied { was, to, .. } = &waiting.promote;
        api.probe.poll_for(patience, || {
            self.agent.refresh()?;
            Ok((log.is_over() || self.agent.state(&was.version)? == *to).then_some(()))
        })?;
        self.agent
            .history
            .saw_request(&waiting.promote.was.version, &self.agent.records);
        Ok((call, log))
    }

    fn reject(&mut self, waiting: &Waiting) -> Step {
        let (call, log) = self.resolve(waiting, "reject", Log::is_over)?;
        let (agent, api) = (&self.agent, self.agent.api);
        let snapshot = api.get(&run_path(&waiting.run_id))?;
        api.judge
            .rule(APPROVAL_REJECTED, &[&call, &log.call, &snapshot], |probe| {
                let resolved = check_resolved(probe, &call, &log, "reject")?;
                field_is(probe, resolved, "decision", "rejected")?;
                check_stands(probe, &waiting.promote.was, &agent.records)?;
                log.check_undeployed(probe)?;
                field_is(probe, &snapshot.body, "status", "failed")?;
                field_is(probe, &snapshot.body["error"], "code", "approval_rejected")
            })?;
        self.answer_again(waiting, "reject")
    }

    fn accept(&mut self, waiting: &Waiting) -> Step {
        let owed = Owed::by(&waiting.promote);
        let (call, log) = self.resolve(waiting, "accept", |log| owed.is_on_record(log))?;
        let agent = &self.agent;
        agent.api.judge.rule(
            APPROVAL_ACCEPTED,
            &[&call, &log.call, &agent.listing],
            |probe| {
                check_resolved(probe, &call, &log, "accept")?;
                let record = &agent.record(&waiting.promote.was.version)?.json;
                field_is(probe, record, "state", json!(waiting.promote.to))?;
                field_is(probe, record, "transitionRunId", waiting.run_id.as_str())?;
                check_decided(probe, &log)?;
                owed.check_recorded(probe, &log)
            },
        )?;
        self.answer_again(waiting, "accept")
    }
}

fn check_resolved<'l>(probe: &Probe, call: &Call, log: &'l Log, action: &str) -> Step<&'l Value> {
    call.expect_ok(probe)?;
    fits(probe, "interrupt-answer", &call.body)?;
    let resolved = log.require(probe, RESOLVED)?;
    field_is(probe, resolved, "action", action)?;
    Ok(resolved)
}
