//! Hosts that differ from the reference in ways that the contract allows.

use std::sync::atomic::{AtomicUsize, Ordering};

use http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::refusals::stray_run;
use super::rig::{Rig, body_of, ends_in, is_kind, is_transition, present, presents, remove};
use super::runs::append;
use crate::openwop::reference::agent::{Agent, CHANNEL_AGENT, STABLE};
use crate::openwop::reference::auth::{Caller, HOME_TENANT};
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::lifecycle::{Change, admit, apply, earlier};
use crate::openwop::reference::runs::Run;
use crate::openwop::reference::wire::State::{self, *};
use crate::openwop::reference::wire::{self, Record, Verb};
use crate::openwop::reference::workflows::CHANNEL_FIXTURE;
use crate::openwop::reference::{ids, lock, versioned};

pub struct Variant {
    pub name: &'static str,
    pub summary: &'static str,
    pub fit: fn(&mut Rig),
}

const fn variant(name: &'static str, summary: &'static str, fit: fn(&mut Rig)) -> Variant {
    Variant { name, summary, fit }
}

/// Well within the patience that the legs have for the reference.
const LATENESS: SignedDuration = SignedDuration::from_millis(5);

fn is_recent(event: &Value) -> bool {
    let at = event["timestamp"]
        .as_str()
        .and_then(|at| at.parse::<Timestamp>().ok());
    at.is_some_and(|at| Timestamp::now().duration_since(at) < LATENESS)
}

/// Once a version takes all of a channel, the others on it go to `state` and leave it.
fn displace(agent: &mut Agent, change: &Change, state: State) {
    apply(agent, change);
    let Some(moved) = agent.record(&change.before.version).cloned() else {
        return;
    };
    if let Some(restored) = &change.restored {
        agent.update(restored, |record| {
            record.channels.clone_from(&change.before.channels)
        });
    } else if moved.state == Active && moved.share() == 100 {
        let others = agent
            .records
            .iter_mut()
            .filter(|other| other.version != moved.version && other.state == Active);
        for other in others.filter(|other| {
            other
                .channels
                .iter()
                .any(|channel| moved.channels.contains(channel))
        }) {
            other.state = state;
            other.channels.clear();
            other.transition_run_id = Some(change.run_id.clone());
        }
    }
}

/// Replaces an agent's past with versions that were active on `stable` in turn and are now in `states`.
fn relive(agent: &mut Agent, states: &[State]) {
    agent.records.clear();
    agent.activations.clear();
    for (minor, &state) in states.iter().enumerate() {
        let version = format!("1.{minor}.0");
        agent.records.push(Record {
            state,
            ..Record::draft(agent.id, version.clone())
        });
        agent.bind(&version, STABLE);
    }
    agent.replenish(usize::MAX);
}

/// Applies `rename` to every string in a value.
fn rename_versions(value: &mut Value, rename: &impl Fn(&str) -> Option<String>) {
    match value {
        Value::String(text) => *text = rename(text).unwrap_or_else(|| text.clone()),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| rename_versions(item, rename)),
        Value::Object(fields) => {
            let versions = fields
                .iter_mut()
                .filter(|(name, _)| *name != "suiteVersion");
            versions.for_each(|(_, field)| rename_versions(field, rename));
        }
        _ => {}
    }
}

pub const ALL: &[Variant] = &[
    variant("no-canary", "Canary is not advertised.", |rig| {
        rig.config.facet.canary = false
    }),
    variant(
        "no-rollback",
        "Rollback is not advertised, though `rolled-back` is.",
        |rig| rig.config.facet.rollback = false,
    ),
    variant(
        "few-states",
        "The states are draft, staged, active and rolled-back.",
        |rig| {
            rig.config.facet.states = vec![Draft, Staged, Active, RolledBack];
        },
    ),
    variant(
        "least",
        "Only draft and active, one channel, and neither canary nor rollback.",
        |rig| {
            let facet = &mut rig.config.facet;
            (facet.states, facet.channels) = (vec![Draft, Active], vec![STABLE.into()]);
            (facet.canary, facet.rollback) = (false, false);
        },
    ),
    variant(
        "stable-only",
        "The only channel is `stable`, and a promote into active must name it.",
        |rig| {
            rig.config.facet.channels = vec![STABLE.into()];
            rig.rules.admit = |facet, from, request| match admit(facet, from, request)? {
                Active if from == Staged && request.channel.is_none() => {
                    Err(Refusal::invalid("channel is required"))
                }
                to => Ok(to),
            };
        },
    ),
    variant(
        "stable-by-default",
        "The only channel is `stable`, and a promote that names none means it.",
        |rig| {
            rig.config.facet.channels = vec![STABLE.into()];
            rig.on_body(|body| {
                if body["transition"] == "promote" && body["channel"].is_null() {
                    body["channel"] = json!(STABLE)
                }
            });
        },
    ),
    variant(
        "terse-discovery",
        "Discovery omits `states`, and offers no replay, run list or evals.",
        |rig| {
            rig.on_discovery(|document| {
                ["replay", "runList", "authorization", "auth"]
                    .into_iter()
                    .for_each(|family| remove(document, family));
                remove(&mut document["agents"], "evalSuite");
                remove(&mut document["agents"]["deployment"], "states");
            });
        },
    ),
    variant(
        "no-facet",
        "A v2 host without `agents.deployment`.",
        |rig| {
            rig.on_discovery(|document| remove(&mut document["agents"], "deployment"));
            rig.around(|next, request| match ends_in(&request, "/deployments") {
                true => versioned(Refusal::not_found("operation").into_response()),
                false => next.call(request),
            });
        },
    ),
    variant("v1-only", "A host that serves major 1 alone.", |rig| {
        rig.on_answer(|answer| {
            answer.headers.remove("openwop-version");
            answer.body = json!({ "protocolVersion": "1.0", "agents": { "deployment": { "supported": true } } });
        });
    }),
    variant("one-draft", "The draft is never replenished.", |rig| {
        rig.config.drafts = 1
    }),
    variant("three-drafts", "There are three drafts in all.", |rig| {
        rig.config.drafts = 3
    }),
    variant(
        "long-history",
        "Two incumbents lie above a deprecated version and beneath a rolled-back one.",
        |rig| {
            rig.seed = |agent| relive(agent, &[Deprecated, Active, Active, RolledBack]);
        },
    ),
    variant(
        "paused-predecessor",
        "A paused version lies above the incumbent, so the first rollback restores that one.",
        |rig| {
            rig.seed = |agent| relive(agent, &[Active, Paused]);
        },
    ),
    variant(
        "displaced-is-unbound",
        "A version that takes a whole channel takes it away from the one before.",
        |rig| {
            rig.rules.apply = |agent, change| displace(agent, change, Active);
        },
    ),
    variant(
        "displaced-is-deprecated",
        "A version that takes a whole channel deprecates the one before, until a rollback.",
        |rig| {
            rig.rules.apply = |agent, change| displace(agent, change, Deprecated);
        },
    ),
    variant(
        "displaced-is-paused",
        "A version that takes a whole channel pauses the one before, until a rollback.",
        |rig| {
            rig.rules.apply = |agent, change| displace(agent, change, Paused);
        },
    ),
    variant(
        "empty-channel-fails-run",
        "A displaced version leaves its channel, and a run on an empty channel starts and fails.",
        |rig| {
            rig.rules.apply = |agent, change| displace(agent, change, Active);
            rig.around(|next, request| {
            let is_create = ends_in(&request, "/runs");
            let response = next.call(request);
            if !is_create || response.status() != 400 {
                return response;
            }
            let mut run = Run::start(ids::mint(HOME_TENANT), CHANNEL_FIXTURE, Caller::OPERATOR);
            run.fail("not_found", "no version is active");
            let created = json!({ "runId": run.id, "status": "pending", "eventsUrl": format!("{}/events", ids::run_path(&run.id)) });
            lock(&next.host.ledger).insert(run);
            versioned(wire::json(StatusCode::ACCEPTED, &created))
        });
        },
    ),
    variant(
        "restores-only-active",
        "A rollback passes over paused and deprecated versions, and stamps only the withdrawn one.",
        |rig| {
            rig.rules.predecessor = |agent, record| {
                earlier(agent, record)
                    .into_iter()
                    .find(|other| other.state == Active)
            };
            rig.rules.apply = |agent, change| {
                let untouched = change
                    .restored
                    .as_ref()
                    .and_then(|version| agent.record(version))
                    .cloned();
                apply(agent, change);
                untouched
                    .into_iter()
                    .for_each(|was| agent.update(&was.version.clone(), |record| *record = was));
            };
        },
    ),
    variant(
        "strict-about-extras",
        "A field that the step has no use for, and `adjust-canary` without canary, are 400.",
        |rig| {
            rig.config.facet.canary = false;
            rig.rules.admit = |facet, from, request| {
                let activates =
                    admit(facet, from, request).is_ok_and(|to| to == Active && from == Staged);
                let has_extras = request.channel.is_some() || request.canary_percent.is_some();
                if has_extras && !activates
                    || request.to_state.is_some() && request.verb != Verb::Promote
                {
                    return Err(Refusal::invalid("this step takes no such field"));
                }
                admit(facet, from, request)
            };
        },
    ),
    variant(
        "evidence-ignored",
        "`evalRunId` is ignored on an agent that has no eval gate.",
        |rig| {
            rig.on_request(|_, request| {
                let mut body = body_of(request);
                if request.uri().path().contains(CHANNEL_AGENT) && body["evalRunId"].is_string() {
                    remove(&mut body, "evalRunId");
                    *request.body_mut() = body.to_string().into_bytes();
                }
            });
        },
    ),
    variant(
        "records-spelled-out",
        "Active records write out 100 and `latest`; the others show no channels or share.",
        |rig| {
            rig.on_record(|record| {
                if record["state"] == "active" {
                    record["canaryPercent"] =
                        record.get("canaryPercent").cloned().unwrap_or(json!(100));
                    record
                        .get_mut("channels")
                        .and_then(Value::as_array_mut)
                        .into_iter()
                        .for_each(|channels| channels.insert(0, json!("latest")));
                } else {
                    record["channels"] = json!([]);
                    remove(record, "canaryPercent");
                }
            });
        },
    ),
    variant(
        "odd-versions",
        "Versions are not semver, and sort the other way as text.",
        |rig| {
            rig.on_body(|body| {
                rename_versions(body, &|text| {
                    Some(format!(
                        "1.{}.0",
                        9999usize.checked_sub(text.strip_prefix("build é ")?.parse().ok()?)?
                    ))
                })
            });
            rig.on_answer(|answer| {
                rename_versions(&mut answer.body, &|text| {
                    Some(format!(
                        "build é {}",
                        9999 - text
                            .strip_prefix("1.")?
                            .strip_suffix(".0")?
                            .parse::<i64>()
                            .ok()?
                    ))
                })
            });
        },
    ),
    variant(
        "late-events",
        "Events appear a moment after the answer, even on a run that is over.",
        |rig| {
            rig.on_events(|events| events.retain(|event| !is_recent(event)));
        },
    ),
    variant(
        "slow-runs",
        "A run is pending for a moment, with no events yet.",
        |rig| {
            rig.on_answer(|answer| if answer.body["events"].get(0).is_some_and(|first| first["sequence"] == 0 && is_recent(first)) {
            let run_id = answer.body["runId"].take();
            answer.body = json!({ "runId": run_id, "events": [], "lastSequence": -1, "status": "pending", "isTerminal": false });
        });
        },
    ),
    variant(
        "sparse-events",
        "A management run has no start or end event, and events omit what is optional.",
        |rig| {
            rig.on_events(|events| {
                if events.iter().any(|event| is_kind(event, "deployment.")) {
                    events.retain(|event| !is_kind(event, "run."));
                }
            });
            rig.on_payload("deployment.", |payload| {
                ["channel", "canaryPercent", "reason"]
                    .into_iter()
                    .for_each(|field| remove(payload, field))
            });
        },
    ),
    variant(
        "paged-events",
        "A poll gives two events at a time.",
        |rig| rig.on_events(|events| events.truncate(2)),
    ),
    variant(
        "extra-events",
        "A rollback also records the restored version's state, and runs hold vendor events.",
        |rig| {
            rig.on_events(|events| {
            append(events, "deployment.rolled-back", "deployment.state-changed", |rollback| {
                json!({ "agentId": rollback["agentId"], "version": rollback["toVersion"], "fromState": Active, "toState": Active })
            });
            append(events, "run.completed", "acme.audited", |_| json!({ "anything": [null] }));
        });
        },
    ),
    variant(
        "discreet",
        "Another tenant's run is 404, no challenge is sent, and codes and details are the host's choice.",
        |rig| {
            rig.on_answer(|answer| {
                answer.headers.remove("www-authenticate");
                match answer.body["error"].as_str() {
                    Some("id_tenant_mismatch") => answer.recode(404, "not_found"),
                    Some("unauthenticated") => answer.recode(401, "identity_unverified"),
                    Some("interrupt_already_resolved") => answer.recode(404, "not_found"),
                    Some("deployment_state_conflict") => {
                        answer.body["details"]["allowed"] = json!([])
                    }
                    Some("not_found")
                        if body_of(answer.request)["version"].is_string()
                            && answer.body["message"] == "no such version" =>
                    {
                        answer.recode(400, "validation_error");
                    }
                    _ => {}
                }
            });
        },
    ),
    variant(
        "oauth-lane",
        "An OAuth lane is advertised, so challenges are owed.",
        |rig| {
            rig.on_discovery(|document| document["auth"]["lanes"][0]["lane"] = json!("oauth2"));
        },
    ),
    variant(
        "foreign-low-scope-key",
        "The key without `deploy:*` belongs to the second tenant.",
        |rig| {
            rig.on_request(|config, request| {
                if !is_transition(request) && presents(request, &config.keys.reader) {
                    present(request, &config.keys.neighbour);
                }
            });
        },
    ),
    variant(
        "busy-tenant",
        "Someone else starts management runs in the tenant all the time.",
        |rig| {
            let requests = AtomicUsize::new(0);
            rig.around(move |next, request| {
                if requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(3) {
                    stray_run(next);
                }
                next.call(request)
            });
        },
    ),
    variant(
        "throttled",
        "Every seventh request is 429 with `Retry-After`.",
        |rig| {
            let requests = AtomicUsize::new(1);
            rig.around(
                move |next, request| match requests.fetch_add(1, Ordering::Relaxed) % 7 {
                    0 => versioned(
                        Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", "slow down")
                            .with_retry_after(0)
                            .into_response(),
                    ),
                    _ => next.call(request),
                },
            );
        },
    ),
    variant("base-path", "The base URL has a path of its own.", |rig| {
        rig.base_path = "/api/wop";
        rig.around(|next, mut request| {
            match request
                .uri()
                .to_string()
                .strip_prefix("/api/wop")
                .and_then(|rest| rest.parse().ok())
            {
                Some(uri) => *request.uri_mut() = uri,
                None => return Refusal::not_found("page").into_response(),
            }
            next.call(request)
        });
    }),
];
