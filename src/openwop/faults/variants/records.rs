//! Hosts with another past, or another answer where the lifecycle leaves a choice.

use http::StatusCode;
use serde_json::{Value, json};

use super::{Variant, variant};
use crate::net::server::{Request, Response};
use crate::openwop::faults::rig::{Next, body_of, ends_in, remove};
use crate::openwop::reference::agent::{Agent, CHANNEL_AGENT, STABLE};
use crate::openwop::reference::auth::{Caller, HOME_TENANT};
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::lifecycle::{Change, admit, apply, earlier};
use crate::openwop::reference::runs::Run;
use crate::openwop::reference::wire::State::{self, *};
use crate::openwop::reference::wire::{self, Record, Verb};
use crate::openwop::reference::workflows::CHANNEL_FIXTURE;
use crate::openwop::reference::{ids, lock, versioned};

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

fn fail_run_instead_of_refusing(next: &Next, request: Request) -> Response {
    let is_create = ends_in(&request, "/runs");
    let response = next.call(request);
    if !is_create || response.status() != 400 {
        return response;
    }
    let mut run = Run::start(ids::mint(HOME_TENANT), CHANNEL_FIXTURE, Caller::OPERATOR);
    run.fail("not_found", "no version is active");
    let events_url = format!("{}/events", ids::run_path(&run.id));
    let created = json!({ "runId": run.id, "status": "pending", "eventsUrl": events_url });
    lock(&next.host.ledger).insert(run);
    versioned(wire::json(StatusCode::ACCEPTED, &created))
}

pub const VARIANTS: &[Variant] = &[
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
            rig.around(fail_run_instead_of_refusing);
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
        "staged-spare",
        "There is one draft, and a further version that is already staged.",
        |rig| {
            rig.config.drafts = 1;
            rig.seed = |agent| {
                let spare = Record::draft(agent.id, "1.2.0".to_owned());
                agent.records.push(Record {
                    state: Staged,
                    ..spare
                });
            };
        },
    ),
    variant(
        "displaced-from-two-channels",
        "The incumbent serves two channels, and is deprecated once a version takes all of either.",
        |rig| {
            rig.seed = |agent| agent.bind("1.0.0", "canary");
            rig.rules.apply = |agent, change| displace(agent, change, Deprecated);
        },
    ),
];
