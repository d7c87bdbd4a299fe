//! Faults in management runs, in events, and in the version that a run records.

use serde_json::{Value, json};

use super::rig::{Next, Rig, body_of, ends_in, is_kind, remove};
use super::{Fault, fault};
use crate::net::server::Request;
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::agent::{CHANNEL_AGENT, STABLE};
use crate::openwop::reference::auth::HOME_TENANT;
use crate::openwop::reference::lifecycle::{event, resolve};
use crate::openwop::reference::wire::State::*;
use crate::openwop::reference::workflows::CHANNEL_FIXTURE;
use crate::openwop::reference::{ids, lock};

const INVOCATION: &str = "agent.invocation-started";

/// Answers a fork in `mode` with a new run of the fixture, which resolves the channel afresh.
fn fork_afresh(rig: &mut Rig, mode: &'static str) {
    rig.on_request(move |_, request: &mut Request| {
        if ends_in(request, ":fork") && body_of(request)["mode"] == mode {
            *request.uri_mut() = http::Uri::from_static("/runs");
            *request.body_mut() = json!({ "workflowId": CHANNEL_FIXTURE })
                .to_string()
                .into_bytes();
        }
    });
}

/// Adds a copy of the last event, with another type and payload, to a log that holds `beside`.
pub fn append(
    events: &mut Vec<Value>,
    beside: &str,
    kind: &str,
    payload: impl FnOnce(&Value) -> Value,
) {
    let (Some(found), Some(last)) = (
        events.iter().find(|event| is_kind(event, beside)),
        events.last(),
    ) else {
        return;
    };
    let mut extra = last.clone();
    extra["payload"] = payload(&found["payload"]);
    extra["type"] = json!(kind);
    extra["eventId"] = json!(ids::opaque());
    extra["sequence"] = json!(last["sequence"].as_u64().map(|last| last + 1));
    events.push(extra);
}

fn record_denial(next: &Next, request: &Value) {
    let agent = next.host.store.load(HOME_TENANT, CHANNEL_AGENT);
    let record = agent
        .as_ref()
        .and_then(|agent| agent.record(request["version"].as_str()?));
    let run_id = record.and_then(|record| record.transition_run_id.as_deref());
    if let Ok(run) = lock(&next.host.ledger).get_mut(run_id.unwrap_or_default()) {
        let denial = json!({ "principal": "reader", "action": "deploy:*", "resource": "agent", "allowed": false });
        let end = run.events.pop();
        run.emit("authorization.decided", denial);
        run.events.extend(end);
    }
}

pub const FAULTS: &[Fault] = &[
    fault(
        "event-missing",
        &[EVENT_RECORDED],
        "A rollback records no deployment event.",
        |rig| {
            rig.on_events(|events| {
                events.retain(|event| !is_kind(event, "deployment.rolled-back"))
            });
        },
    ),
    fault(
        "event-v1-names",
        &[EVENT_RECORDED, EVENTS_TRUE],
        "Events have their v1 names, such as `deployment.state.changed`.",
        |rig| {
            rig.rules.event = |change| match event(change) {
                ("deployment.state-changed", payload) => ("deployment.state.changed", payload),
                ("deployment.canary-adjusted", payload) => ("deployment.canary.adjusted", payload),
                other => other,
            };
        },
    ),
    fault(
        "event-states-swapped",
        &[EVENT_RECORDED],
        "A state change has `fromState` and `toState` the wrong way round.",
        |rig| {
            rig.on_payload("deployment.state-changed", |payload| {
                let from = payload["fromState"].take();
                payload["fromState"] = std::mem::replace(&mut payload["toState"], from);
            });
        },
    ),
    fault(
        "resume-as-promotion",
        &[RESUME_EVENT],
        "A resume records `deployment.promoted`.",
        |rig| {
            rig.rules.event = |change| match change.before.state {
                Paused => (
                    "deployment.promoted",
                    json!({ "agentId": CHANNEL_AGENT, "toVersion": change.before.version, "toState": Active }),
                ),
                _ => event(change),
            };
        },
    ),
    fault(
        "resume-also-promotion",
        &[RESUME_EVENT, EVENTS_TRUE],
        "A resume records a promotion beside its state change.",
        |rig| {
            rig.on_events(|events| if events.iter().any(|event| event["payload"]["fromState"] == "paused") {
            append(events, "deployment.", "deployment.promoted", |change| {
                json!({ "agentId": CHANNEL_AGENT, "toVersion": change["version"], "toState": Active })
            });
        });
        },
    ),
    fault(
        "event-leaks-content",
        &[EVENT_RECORDED, EVENTS_TRUE],
        "A promotion's event holds the agent's prompt.",
        |rig| {
            rig.on_payload("deployment.promoted", |payload| {
                payload["systemPrompt"] = json!("You are a helpful agent.")
            });
        },
    ),
    fault(
        "second-event-leaks-content",
        &[EVENTS_TRUE],
        "A clean event is followed by one for the restored version that holds its manifest.",
        |rig| {
            rig.on_events(|events| append(events, "deployment.rolled-back", "deployment.state-changed", |rollback| json!({
            "agentId": CHANNEL_AGENT, "version": rollback["toVersion"], "fromState": Active, "toState": Active, "x-manifest": {},
        })));
        },
    ),
    fault(
        "event-twice",
        &[EVENTS_TRUE],
        "A share's event is recorded twice.",
        |rig| {
            rig.on_events(|events| {
                append(
                    events,
                    "deployment.canary-adjusted",
                    "deployment.canary-adjusted",
                    Value::clone,
                )
            });
        },
    ),
    fault(
        "event-wrong-agent",
        &[EVENTS_TRUE],
        "Deployment events name another agent.",
        |rig| {
            rig.on_payload("deployment.", |payload| {
                payload["agentId"] = json!("some.other-agent")
            });
        },
    ),
    fault(
        "event-from-percent-fixed",
        &[EVENTS_TRUE],
        "`fromPercent` is always 100.",
        |rig| {
            rig.on_payload("deployment.canary-adjusted", |payload| {
                payload["fromPercent"] = json!(100)
            });
        },
    ),
    fault(
        "event-wrong-pointer",
        &[EVENTS_TRUE],
        "The event's `rollbackPointer` names the withdrawn version.",
        |rig| {
            rig.on_payload("deployment.rolled-back", |payload| {
                payload["rollbackPointer"] = payload["fromVersion"].clone()
            });
        },
    ),
    fault(
        "event-on-user-runs",
        &[EVENTS_STAY],
        "A run that uses the agent records a deployment event.",
        |rig| {
            rig.on_events(|events| append(events, INVOCATION, "deployment.promoted", |invocation| {
            json!({ "agentId": CHANNEL_AGENT, "toVersion": invocation["resolvedAgentVersion"], "toState": Active })
        }));
        },
    ),
    fault(
        "decision-missing",
        &[AUTHORIZATION_DECIDED],
        "The run of a pause or resume holds no authorization decision.",
        |rig| {
            rig.on_events(|events| {
                if events
                    .iter()
                    .any(|event| is_kind(event, "deployment.state-changed"))
                {
                    events.retain(|event| !is_kind(event, "authorization."));
                }
            });
        },
    ),
    fault(
        "decision-denies",
        &[AUTHORIZATION_DECIDED],
        "The decision on an accepted transition says `allowed: false`.",
        |rig| {
            rig.on_payload("authorization.", |payload| {
                payload["allowed"] = json!(false)
            });
        },
    ),
    fault(
        "decision-names-key",
        &[NO_CREDENTIAL_ECHO],
        "The decision's principal is the caller's key.",
        |rig| {
            let key = rig.config.keys.operator.clone();
            rig.on_payload("authorization.", move |payload| {
                payload["principal"] = json!(key)
            });
        },
    ),
    fault(
        "envelope-has-extra-key",
        &[LOG_VALID],
        "An event's envelope has a field of the host's own.",
        |rig| {
            rig.on_events(|events| {
                events
                    .iter_mut()
                    .for_each(|event| event["tenantId"] = json!(HOME_TENANT))
            });
        },
    ),
    fault(
        "sequence-repeats",
        &[LOG_VALID],
        "The deployment event reuses the sequence before it.",
        |rig| {
            rig.on_events(|events| {
                events
                    .iter_mut()
                    .filter(|event| is_kind(event, "deployment."))
                    .for_each(|event| event["sequence"] = json!(1))
            });
        },
    ),
    fault(
        "snapshot-without-owner",
        &[RUN_READABLE],
        "A run's snapshot has no owner.",
        |rig| {
            rig.on_answer(|answer| remove(&mut answer.body, "owner"));
        },
    ),
    fault(
        "percent-id-not-found",
        &[RUN_READABLE],
        "A run id with `%2F` is decoded before routing, and not found.",
        |rig| {
            rig.on_request(|_, request| {
                if let Ok(uri) = request.uri().to_string().replace("%2F", "/").parse() {
                    *request.uri_mut() = uri;
                }
            });
        },
    ),
    fault(
        "pin-not-recorded",
        &[PIN_RECORDED],
        "A run does not record the version that it resolved.",
        |rig| {
            rig.on_payload(INVOCATION, |payload| {
                remove(payload, "resolvedAgentVersion")
            });
        },
    ),
    fault(
        "pin-wrong-channel",
        &[PIN_RECORDED],
        "A run records `latest` for its channel.",
        |rig| {
            rig.on_payload(INVOCATION, |payload| {
                payload["resolvedChannel"] = json!("latest")
            });
        },
    ),
    fault(
        "replay-resolves-again",
        &[REPLAY_PIN, PIN_OUTLIVES],
        "A replay resolves the channel afresh.",
        |rig| {
            fork_afresh(rig, "replay");
        },
    ),
    fault(
        "branch-resolves-again",
        &[PIN_OUTLIVES],
        "A branch resolves the channel afresh.",
        |rig| {
            fork_afresh(rig, "branch");
        },
    ),
    fault(
        "rollback-rewrites-pins",
        &[PIN_OUTLIVES],
        "A rollback moves finished runs to the restored version.",
        |rig| {
            rig.after(200, |next, request| {
                let Some(agent) = next
                    .host
                    .store
                    .load(HOME_TENANT, CHANNEL_AGENT)
                    .filter(|_| request["transition"] == "rollback")
                else {
                    return;
                };
                let now = json!(resolve(&agent, STABLE, 0).map(|record| &record.version));
                let mut ledger = lock(&next.host.ledger);
                let ids: Vec<_> = ledger
                    .newest(usize::MAX)
                    .map(|(_, run)| run.id.clone())
                    .collect();
                for id in ids {
                    let events = ledger
                        .get_mut(&id)
                        .into_iter()
                        .flat_map(|run| &mut run.events);
                    let pins =
                        events.filter_map(|event| event.payload.get_mut("resolvedAgentVersion"));
                    pins.filter(|pin| **pin == request["version"])
                        .for_each(|pin| *pin = now.clone());
                }
            });
        },
    ),
    fault(
        "reason-on-every-event",
        &[EVENT_RECORDED, EVENTS_TRUE],
        "Every deployment event repeats the request's `reason`.",
        |rig| {
            rig.rules.event = |change| {
                let (kind, mut payload) = event(change);
                if let Some(reason) = &change.request.reason {
                    payload["reason"] = json!(reason);
                }
                (kind, payload)
            };
        },
    ),
    fault(
        "denial-on-last-run",
        &[REFUSAL_CHANGES_NOTHING],
        "The decision on a 403 is recorded on the run of the version's last transition.",
        |rig| {
            rig.after(403, record_denial);
        },
    ),
];
