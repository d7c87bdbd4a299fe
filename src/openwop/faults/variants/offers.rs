//! Hosts that advertise less, or have fewer drafts.

use serde_json::json;

use super::{Variant, variant};
use crate::openwop::faults::rig::{ends_in, remove};
use crate::openwop::reference::agent::STABLE;
use crate::openwop::reference::config::Facet;
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::lifecycle::admit;
use crate::openwop::reference::versioned;
use crate::openwop::reference::wire::State::{self, *};
use crate::openwop::reference::wire::Transition;

fn admit_with_channel(facet: &Facet, from: State, request: &Transition) -> Result<State, Refusal> {
    match admit(facet, from, request)? {
        Active if matches!(from, Draft | Test | Staged) && request.channel.is_none() => {
            Err(Refusal::invalid("channel is required"))
        }
        to => Ok(to),
    }
}

pub const VARIANTS: &[Variant] = &[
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
            rig.rules.admit = admit_with_channel;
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
        "one-step-needs-channel",
        "A draft goes straight to active, and that promote must name a channel.",
        |rig| {
            rig.config.facet.states = vec![Draft, Active, Paused, Deprecated, RolledBack];
            rig.rules.admit = admit_with_channel;
        },
    ),
];
