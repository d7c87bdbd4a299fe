//! Faults in the eval gate and the approval gate.

use serde_json::{Value, json};

use super::refusals::stray_run;
use super::rig::{Rig, body_of, is_kind, presents, remove};
use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::agent::{Agent, GATED_AGENT, Gate, SCRIPTED_AGENT};
use crate::openwop::reference::auth::HOME_TENANT;
use crate::openwop::reference::lifecycle::apply;
use crate::openwop::reference::lock;
use crate::openwop::reference::wire::State;

/// Changes an agent behind the host's back, just before each transition whose body `when` picks.
fn beforehand(
    rig: &mut Rig,
    agent_id: &'static str,
    when: fn(&Value) -> bool,
    change: fn(&mut Agent),
) {
    rig.around(move |next, request| {
        let is_picked = request.uri().path().contains(agent_id) && when(&body_of(&request));
        if let Some(mut agent) = next
            .host
            .store
            .load(HOME_TENANT, agent_id)
            .filter(|_| is_picked)
        {
            change(&mut agent);
            next.host.store.save(&agent);
        }
        next.call(request)
    });
}

pub const FAULTS: &[Fault] = &[
    fault(
        "any-eval-passes",
        &[EVAL_REFUSED, EVAL_UNCHANGED],
        "Citing an eval run is enough, though it failed.",
        |rig| {
            rig.on_body(|body| remove(body, "evalRunId"));
            beforehand(
                rig,
                SCRIPTED_AGENT,
                |body| body["evalRunId"].is_string(),
                |agent| agent.gate = Gate::None,
            );
        },
    ),
    fault(
        "eval-only-checked-if-cited",
        &[EVAL_EVIDENCE],
        "A promote that cites no eval run passes the gate.",
        |rig| {
            beforehand(
                rig,
                SCRIPTED_AGENT,
                |body| body.is_object() && body["evalRunId"].is_null(),
                |agent| agent.gate = Gate::None,
            );
        },
    ),
    fault(
        "eval-refusal-moves-record",
        &[EVAL_UNCHANGED],
        "The record moves before the eval gate refuses.",
        |rig| {
            beforehand(
                rig,
                SCRIPTED_AGENT,
                |body| body.is_object(),
                |agent| agent.update("1.1.0", |record| record.state = State::Test),
            );
        },
    ),
    fault(
        "eval-refusal-is-409",
        &[EVAL_REFUSED],
        "An unmet eval gate is 409.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.is("eval_gate_unmet") {
                    answer.status = 409
                }
            });
        },
    ),
    fault(
        "approval-bypassed",
        &[APPROVAL_SUSPENDS],
        "A gated promote is applied at once.",
        |rig| {
            beforehand(rig, GATED_AGENT, |_| true, |agent| agent.gate = Gate::None);
        },
    ),
    fault(
        "gated-answer-shows-target",
        &[APPROVAL_SUSPENDS],
        "The 202 shows the record as it will be once approved.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.status == 202 {
                    answer.body["state"] = json!("active")
                }
            });
        },
    ),
    fault(
        "gated-run-has-no-interrupt",
        &[APPROVAL_SUSPENDS],
        "The waiting run records no approval request.",
        |rig| {
            rig.on_events(|events| events.retain(|event| !is_kind(event, "interrupt.requested")));
        },
    ),
    fault(
        "rejection-applies",
        &[APPROVAL_REJECTED],
        "A rejection counts as an acceptance.",
        |rig| {
            rig.on_body(|body| {
                if body["resumeValue"]["action"] == "reject" {
                    body["resumeValue"]["action"] = json!("accept")
                }
            });
        },
    ),
    fault(
        "acceptance-does-nothing",
        &[APPROVAL_ACCEPTED],
        "An accepted transition is recorded and not applied.",
        |rig| {
            rig.rules.apply = |agent, change| {
                if change.approval_gate.is_none() {
                    apply(agent, change);
                }
            };
        },
    ),
    fault(
        "approval-answered-twice",
        &[APPROVAL_ONCE],
        "A second answer to an approval succeeds.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.is("interrupt_already_resolved") {
                    (answer.status, answer.body) = (200, json!({ "status": "running" }));
                }
            });
        },
    ),
    fault(
        "approval-crosses-tenants",
        &[APPROVAL_ONCE],
        "Another tenant can answer an approval.",
        |rig| {
            rig.trust(|config, request| {
                request.uri().path().contains("/interrupts/")
                    && presents(request, &config.keys.neighbour)
            });
        },
    ),
    fault(
        "gated-run-has-no-decision",
        &[APPROVAL_ACCEPTED],
        "The run of a gated promote holds no authorization decision.",
        |rig| {
            rig.on_events(|events| {
                if events.iter().any(|event| is_kind(event, "interrupt.")) {
                    events.retain(|event| !is_kind(event, "authorization."));
                }
            });
        },
    ),
    fault(
        "eval-refusal-creates-run",
        &[REFUSAL_CREATES_NO_RUN],
        "An unmet eval gate leaves a management run behind.",
        |rig| {
            rig.after(422, |next, _| stray_run(next));
        },
    ),
    fault(
        "unknown-eval-passes",
        &[EVAL_EVIDENCE],
        "A promote that cites a run which does not exist passes the gate.",
        |rig| {
            rig.around(|next, mut request| {
                let mut body = body_of(&request);
                let is_unknown = |run_id: &str| lock(&next.host.ledger).get(run_id).is_err();
                if body["evalRunId"].as_str().is_some_and(is_unknown)
                    && let Some(agent) = next.host.store.load(HOME_TENANT, SCRIPTED_AGENT)
                {
                    next.host.store.save(&Agent {
                        gate: Gate::None,
                        ..agent
                    });
                    remove(&mut body, "evalRunId");
                    *request.body_mut() = body.to_string().into_bytes();
                }
                next.call(request)
            });
        },
    ),
];
