//! The eval gate, tried on the fixture agent whose promotions need a passed eval.

use serde_json::json;

use super::agent::Agent;
use super::api::{Api, Caller};
use super::judge::fits;
use super::listing::check_stands;
use super::traffic::fixture_run;
use super::wire::{
    CHANNEL_FIXTURE, EVAL_AGENT, EVAL_FIXTURE, Record, STABLE, Transition, run_path,
};
use crate::net::Request;
use crate::openwop::legs::catalogue::{EVAL_EVIDENCE, EVAL_REFUSED, EVAL_UNCHANGED, EVENTS_STAY};
use crate::runner::{Step, Stop};

impl Api<'_> {
    /// Promotes the agent on evidence that must not be enough.
    pub fn try_eval_gate(&self) -> Step {
        let mut agent = Agent::open(self, EVAL_AGENT)?;
        let was = gated_record(&agent)?;
        // A host may insist on a channel where this step leads into `active`.
        let channel = agent
            .side_channel()
            .or(self.offer.has_channel(STABLE).then_some(STABLE));
        let promote = Transition {
            channel: agent.next_step(&was.version, channel)?.channel,
            ..Transition::promote(&was.version)
        };
        let failed = self.run_failing_eval()?;
        let request = agent.post(&promote.clone().citing(&failed));
        let call = agent.refuse(EVAL_REFUSED, Caller::Operator, request, |probe, call| {
            call.expect(probe, 422, "eval_gate_unmet")
        })?;
        self.judge
            .rule(EVAL_UNCHANGED, &[&call, &agent.listing], |probe| {
                check_stands(probe, &was, &agent.records)
            })?;
        agent.judge_strays_now()?;
        if !self.judge.cares_for(EVAL_EVIDENCE) {
            return Ok(());
        }

        let tenant = failed.split('/').next().unwrap_or_default();
        let unknown = format!("{tenant}/{}", uuid::Uuid::new_v4());
        let mut attempts = vec![promote.clone(), promote.clone().citing(&unknown)];
        if self.offer.lists(CHANNEL_FIXTURE) {
            let ordinary = self.send(Caller::Operator, fixture_run())?;
            attempts.extend(
                ordinary.body["runId"]
                    .as_str()
                    .map(|run_id| promote.citing(run_id)),
            );
        }
        for attempt in attempts {
            if agent.state(&was.version)? != was.state {
                return self.judge.give_up(
                    EVAL_EVIDENCE,
                    Stop::blocked("an earlier promote got past the eval gate"),
                );
            }
            // A host may also hold that such a request lacks a field, or names no run that it can use.
            agent.refuse(
                EVAL_EVIDENCE,
                Caller::Operator,
                agent.post(&attempt),
                |probe, call| {
                    let refused = call.is(422, "eval_gate_unmet")
                        || call.is(400, "validation_error")
                        || call.is(404, "not_found")
                            && attempt.eval_run_id.as_ref() == Some(&unknown);
                    probe.check(refused, "422 eval_gate_unmet", call)
                },
            )?;
        }
        Ok(())
    }

    fn run_failing_eval(&self) -> Step<String> {
        let suite = format!("https://conformance.openwop.dev/eval-suites/{EVAL_FIXTURE}");
        let body = json!({ "mode": "eval", "agentId": EVAL_AGENT, "evalSuiteRef": suite });
        let created = self.send(Caller::Operator, Request::post("/runs", &body))?;
        let run_id = created.body["runId"].as_str();
        let run_id = run_id
            .ok_or_else(|| Stop::Blocked(format!("the failing eval did not start ({created})")))?;
        let log = self.await_end(run_id)?;
        self.judge.rule(EVENTS_STAY, &[&log.call], |probe| {
            log.check_undeployed(probe)
        })?;
        let summary = self.get(&format!("{}/eval-summary", run_path(run_id)))?;
        if log.status() != "completed" || summary.body["passed"] != false {
            return Err(Stop::blocked(
                "the failing eval did not complete with passed: false",
            ));
        }
        self.judge.rule(EVAL_EVIDENCE, &[&summary], |probe| {
            fits(probe, "eval-summary", &summary.body)
        })?;
        Ok(run_id.to_owned())
    }
}

fn gated_record(agent: &Agent) -> Step<Record> {
    let record = agent
        .records
        .iter()
        .find(|record| record.state.is_unreleased());
    record
        .cloned()
        .ok_or_else(|| Stop::Blocked(format!("{EVAL_AGENT} has no version to promote")))
}
