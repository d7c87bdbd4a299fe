//! Faults in how a host refuses a request, and in what it fails to refuse.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::rig::{Answer, Next, Rig, body_of, ends_in, remove};
use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::agent::CHANNEL_AGENT;
use crate::openwop::reference::auth::{Caller, HOME_TENANT};
use crate::openwop::reference::runs::{MANAGEMENT_WORKFLOW, Run};
use crate::openwop::reference::store::Store;
use crate::openwop::reference::wire::Record;
use crate::openwop::reference::wire::State::{Paused, Staged};
use crate::openwop::reference::{ids, lock};

fn on_conflict(rig: &mut Rig, rewrite: fn(&mut Answer)) {
    rig.on_answer(move |answer| {
        if answer.is("deployment_state_conflict") {
            rewrite(answer);
        }
    });
}

pub fn stray_run(next: &Next) {
    let mut run = Run::start(
        ids::mint(HOME_TENANT),
        MANAGEMENT_WORKFLOW,
        Caller::OPERATOR,
    );
    run.complete();
    lock(&next.host.ledger).insert(run);
}

pub const FAULTS: &[Fault] = &[
    fault(
        "conflict-as-400",
        &[ILLEGAL_REFUSED, SKIP_REFUSED, ILLEGAL_VERBS],
        "An illegal edge is a validation error.",
        |rig| {
            on_conflict(rig, |answer| answer.recode(400, "validation_error"));
        },
    ),
    fault(
        "conflict-wrong-code",
        &[ILLEGAL_REFUSED, ONE_STEP],
        "A conflict has the code of a run's conflict.",
        |rig| {
            on_conflict(rig, |answer| answer.recode(409, "run_state_conflict"));
        },
    ),
    fault(
        "conflict-without-details",
        &[ILLEGAL_REFUSED, ERROR_BODY],
        "A conflict has no `details`.",
        |rig| {
            on_conflict(rig, |answer| remove(&mut answer.body, "details"));
        },
    ),
    fault(
        "conflict-always-names-draft",
        &[ILLEGAL_VERBS],
        "`details.state` is always `draft`.",
        |rig| {
            on_conflict(rig, |answer| {
                answer.body["details"]["state"] = json!("draft")
            });
        },
    ),
    fault(
        "conflict-misnames-verb",
        &[ILLEGAL_VERBS],
        "`details.transition` spells `adjust-canary` with an underscore.",
        |rig| {
            on_conflict(rig, |answer| {
                let verb = answer.body["details"]["transition"]
                    .as_str()
                    .unwrap_or_default()
                    .replace('-', "_");
                answer.body["details"]["transition"] = json!(verb);
            });
        },
    ),
    fault(
        "refusal-moves-record",
        &[ILLEGAL_REFUSED, REFUSAL_CHANGES_NOTHING],
        "A refused pause is stored all the same.",
        |rig| {
            rig.after(409, |next, request| {
                let version = request["version"]
                    .as_str()
                    .filter(|_| request["transition"] == "pause");
                next.tamper(|agent| {
                    agent.update(version.unwrap_or_default(), |record| record.state = Paused)
                });
            });
        },
    ),
    fault(
        "refusal-stamps-record",
        &[REFUSAL_CHANGES_NOTHING],
        "A conflict overwrites `transitionRunId`.",
        |rig| {
            rig.after(409, |next, request| {
                let stamp =
                    |record: &mut Record| record.transition_run_id = Some(ids::mint(HOME_TENANT));
                next.tamper(|agent| {
                    agent.update(request["version"].as_str().unwrap_or_default(), stamp)
                });
            });
        },
    ),
    fault(
        "refusal-creates-run",
        &[REFUSAL_CREATES_NO_RUN],
        "A conflict leaves a management run behind.",
        |rig| {
            rig.after(409, |next, _| stray_run(next));
        },
    ),
    fault(
        "denial-creates-run",
        &[REFUSAL_CREATES_NO_RUN],
        "A 403 leaves a management run behind.",
        |rig| {
            rig.after(403, |next, _| stray_run(next));
        },
    ),
    fault(
        "race-applies-twice",
        &[RACE],
        "The store lets the last writer win, so racing transitions all apply.",
        |rig| {
            rig.save = |store, agent| {
                // Long enough for the other racers to have read what this save replaces.
                if agent
                    .records
                    .iter()
                    .any(|record| matches!(record.state, Staged | Paused))
                {
                    std::thread::sleep(Duration::from_millis(200));
                }
                let mut agent = agent.clone();
                agent.revision = store
                    .load(agent.tenant, agent.id)
                    .map_or(0, |stored| stored.revision);
                store.save(&agent)
            };
        },
    ),
    fault(
        "unknown-field-ignored",
        &[REQUEST_CLOSED],
        "A request may hold unknown fields.",
        |rig| {
            rig.on_body(|body| remove(body, "force"));
        },
    ),
    fault(
        "share-clamped",
        &[REQUEST_CLOSED],
        "A share above 100 is taken as 100.",
        |rig| {
            rig.on_body(|body| {
                if body["canaryPercent"].as_u64() > Some(100) {
                    body["canaryPercent"] = json!(100)
                }
            });
        },
    ),
    fault(
        "share-coerced",
        &[REQUEST_CLOSED],
        "A share may be a string.",
        |rig| {
            rig.on_body(|body| {
                if let Some(Ok(share)) = body["canaryPercent"].as_str().map(str::parse::<u8>) {
                    body["canaryPercent"] = json!(share);
                }
            });
        },
    ),
    fault(
        "unknown-verb-conflicts",
        &[REQUEST_CLOSED],
        "An unknown verb is a conflict.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.body["message"]
                    .as_str()
                    .is_some_and(|text| text.contains("variant"))
                {
                    answer.recode(409, "run_state_conflict");
                }
            });
        },
    ),
    fault(
        "unknown-version-created",
        &[ABSENT_NOT_FOUND],
        "Naming an unknown version creates a draft of it.",
        |rig| {
            rig.around(|next, request| {
                let body = body_of(&request);
                let version = body["version"]
                    .as_str()
                    .filter(|_| request.uri().path().contains(CHANNEL_AGENT));
                next.tamper(|agent| {
                    if let Some(version) = version.filter(|version| agent.record(version).is_none())
                    {
                        agent
                            .records
                            .insert(0, Record::draft(CHANNEL_AGENT, version.to_owned()));
                    }
                });
                next.call(request)
            });
        },
    ),
    fault(
        "unknown-agent-is-400",
        &[ABSENT_NOT_FOUND],
        "An unknown agent is a validation error.",
        |rig| {
            rig.on_answer(|answer| {
                if ends_in(answer.request, "/deployments") && answer.is("not_found") {
                    answer.recode(400, "validation_error");
                }
            });
        },
    ),
    fault(
        "refusal-stores-share",
        &[REFUSAL_CHANGES_NOTHING],
        "The share of a refused request is stored all the same.",
        |rig| {
            rig.after(409, |next, request| {
                let version = request["version"].as_str().unwrap_or_default();
                if let Ok(share) = u8::deserialize(&request["canaryPercent"]) {
                    next.tamper(|agent| {
                        agent.update(version, |record| record.canary_percent = Some(share))
                    });
                }
            });
        },
    ),
    fault(
        "refusal-binds-channel",
        &[REFUSAL_CHANGES_NOTHING],
        "The channel of a refused promote is stored all the same.",
        |rig| {
            rig.after(409, |next, request| {
                let version = request["version"].as_str().unwrap_or_default();
                if let Some(channel) = request["channel"].as_str() {
                    next.tamper(|agent| {
                        agent.update(version, |record| record.channels = vec![channel.to_owned()])
                    });
                }
            });
        },
    ),
    fault(
        "share-may-be-boolean",
        &[REQUEST_CLOSED],
        "A share of `true` is taken as 1.",
        |rig| {
            rig.on_body(|body| {
                if body["canaryPercent"] == true {
                    body["canaryPercent"] = json!(1)
                }
            });
        },
    ),
    fault(
        "empty-reason-ignored",
        &[REQUEST_CLOSED],
        "An empty `reason` is taken for none.",
        |rig| {
            rig.on_body(|body| {
                if body["reason"] == "" {
                    remove(body, "reason")
                }
            });
        },
    ),
];
