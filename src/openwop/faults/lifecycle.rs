//! Faults in which transitions a host admits, and in how it refuses the others.

use std::time::Duration;

use serde_json::json;

use super::rig::{Answer, Next, Rig, body_of, remove};
use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::agent::CHANNEL_AGENT;
use crate::openwop::reference::auth::{Caller, HOME_TENANT};
use crate::openwop::reference::config::Facet;
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::lifecycle::{admit, check_offered, follow_edge};
use crate::openwop::reference::runs::{MANAGEMENT_WORKFLOW, Run};
use crate::openwop::reference::store::Store;
use crate::openwop::reference::wire::State::{self, *};
use crate::openwop::reference::wire::Verb::*;
use crate::openwop::reference::wire::{Record, Transition};
use crate::openwop::reference::{ids, lock};

/// Admits `request` as if its version were in state `believed`, when `confused`.
fn mistake(
    confused: bool,
    believed: State,
    facet: &Facet,
    from: State,
    request: &Transition,
) -> Result<State, Refusal> {
    admit(facet, if confused { believed } else { from }, request)
}

/// Lets a promote go to the state that it names, when `lax`.
fn obey(lax: bool, facet: &Facet, from: State, request: &Transition) -> Result<State, Refusal> {
    match request.to_state.filter(|_| lax && request.verb == Promote) {
        Some(named) => check_offered(facet, request).map(|()| named),
        None => admit(facet, from, request),
    }
}

fn on_conflict(rig: &mut Rig, rewrite: fn(&mut Answer)) {
    rig.on_answer(move |answer| {
        if answer.is("deployment_state_conflict") {
            rewrite(answer);
        }
    });
}

#[rustfmt::skip]
pub const FAULTS: &[Fault] = &[
    fault("draft-can-pause", &[ILLEGAL_REFUSED], "A draft can be paused.", |rig| {
        rig.rules.admit = |facet, from, request| mistake(from == Draft && request.verb == Pause, Active, facet, from, request);
    }),
    fault("staged-can-deprecate", &[ILLEGAL_VERBS], "A staged version can be deprecated.", |rig| {
        rig.rules.admit = |facet, from, request| mistake(from == Staged && request.verb == Deprecate, Active, facet, from, request);
    }),
    fault("paused-can-roll-back", &[ILLEGAL_VERBS], "A paused version can be rolled back.", |rig| {
        rig.rules.admit = |facet, from, request| mistake(from == Paused && request.verb == Rollback, Active, facet, from, request);
    }),
    fault("pause-twice", &[ILLEGAL_VERBS], "Pausing a paused version succeeds again.", |rig| {
        rig.rules.admit = |facet, from, request| mistake(from == Paused && request.verb == Pause, Active, facet, from, request);
    }),
    fault("paused-can-adjust", &[ILLEGAL_VERBS], "The share of a paused version can be adjusted.", |rig| {
        rig.rules.admit = |facet, from, request| match (from, request.verb) {
            (Paused, AdjustCanary) => Ok(Paused),
            _ => admit(facet, from, request),
        };
    }),
    fault("rolled-back-revives", &[ILLEGAL_VERBS], "A promote brings a rolled-back version back.", |rig| {
        rig.rules.admit = |facet, from, request| mistake(from == RolledBack && request.verb == Promote, Paused, facet, from, request);
    }),
    fault("deprecated-revives", &[DEPRECATE_FINAL], "A promote brings a deprecated version back.", |rig| {
        rig.rules.admit = |facet, from, request| mistake(from == Deprecated && request.verb == Promote, Paused, facet, from, request);
    }),
    fault("deprecate-only-pauses", &[DEPRECATE_FINAL], "A deprecated version ends up paused.", |rig| {
        rig.rules.admit = |facet, from, request| admit(facet, from, request).map(|to| if to == Deprecated { Paused } else { to });
    }),
    fault("draft-skips-ahead", &[SKIP_REFUSED], "A draft goes straight to active on request.", |rig| {
        rig.rules.admit = |facet, from, request| obey(from == Draft && request.to_state == Some(Active), facet, from, request);
    }),
    fault("test-skips-staged", &[ONE_STEP], "A version in test goes straight to active on request.", |rig| {
        rig.rules.admit = |facet, from, request| obey(from == Test && request.to_state == Some(Active), facet, from, request);
    }),
    fault("promote-goes-backwards", &[ONE_STEP], "A staged version can be promoted back to test.", |rig| {
        rig.rules.admit = |facet, from, request| obey(from == Staged && request.to_state == Some(Test), facet, from, request);
    }),
    fault("promote-in-place", &[ONE_STEP], "A promote to the present state succeeds.", |rig| {
        rig.rules.admit = |facet, from, request| obey(request.to_state == Some(from), facet, from, request);
    }),
    fault("resume-ignores-target", &[ONE_STEP], "A paused version resumes whatever `toState` says.", |rig| {
        rig.rules.admit = |facet, from, request| match from {
            Paused => admit(facet, from, &Transition { to_state: None, ..request.clone() }),
            _ => admit(facet, from, request),
        };
    }),
    fault("bare-promote-refused", &[TRANSITION_LEGAL], "A promote of a draft needs `toState`.", |rig| {
        rig.rules.admit = |facet, from, request| match (from, request.verb, request.to_state) {
            (Draft, Promote, None) => Err(Refusal::invalid("toState is required")),
            _ => admit(facet, from, request),
        };
    }),
    fault("resume-refused", &[RESUME], "A paused version cannot be resumed.", |rig| {
        rig.rules.admit = |facet, from, request| match (from, request.verb) {
            (Paused, Promote) => Err(Refusal::conflict(from, Promote, "paused is final")),
            _ => admit(facet, from, request),
        };
    }),
    fault("promote-through-unadvertised", &[TRANSITION_LEGAL], "A promote steps into a state that is not advertised.", |rig| {
        rig.rules.admit = |facet, from, request| match request.to_state {
            None => check_offered(facet, request).and_then(|()| follow_edge(&Facet::default(), from, request)),
            Some(_) => admit(facet, from, request),
        };
    }).on("few-states"),
    fault("unadvertised-state-accepted", &[STATE_UNADVERTISED], "A host without `paused` pauses an active version.", |rig| {
        rig.rules.admit = |facet, from, request| match (from, request.verb) {
            (Active, Pause) => Ok(Paused),
            _ => admit(facet, from, request),
        };
    }).on("few-states"),
    fault("conflict-before-invalid", &[INVALID_FIRST], "The state machine is asked before the advertisement.", |rig| {
        rig.rules.admit = |facet, from, request| {
            follow_edge(facet, from, request).and_then(|to| check_offered(facet, request).map(|()| to))
        };
    }).on("few-states"),
    fault("conflict-before-share", &[INVALID_FIRST], "An unadvertised share on a draft is a conflict.", |rig| {
        rig.rules.admit = |facet, from, request| match request.verb {
            AdjustCanary => follow_edge(facet, from, request).and_then(|_| admit(facet, from, request)),
            _ => admit(facet, from, request),
        };
    }).on("no-canary"),
    fault("unadvertised-canary-adjusts", &[CANARY_UNSUPPORTED], "A host without canary adjusts a share.", |rig| {
        rig.rules.admit = |facet, from, request| {
            admit(&Facet { canary: from == Active, ..facet.clone() }, from, request)
        };
    }).on("no-canary"),
    fault("unadvertised-canary-promotes", &[SHARE_NEEDS_CANARY], "A host without canary promotes at a share below 100.", |rig| {
        rig.rules.admit = |facet, from, request| {
            admit(&Facet { canary: request.verb == Promote, ..facet.clone() }, from, request)
        };
    }).on("no-canary"),
    fault("subset-without-draft", &[TRANSITION_LEGAL, DISCOVERY_VALID], "The advertised states lack `draft`.", |rig| {
        rig.config.facet.states.retain(|state| *state != Draft);
    }),
    fault("conflict-as-400", &[ILLEGAL_REFUSED, SKIP_REFUSED, ILLEGAL_VERBS], "An illegal edge is a validation error.", |rig| {
        on_conflict(rig, |answer| answer.recode(400, "validation_error"));
    }),
    fault("conflict-wrong-code", &[ILLEGAL_REFUSED, ONE_STEP], "A conflict has the code of a run's conflict.", |rig| {
        on_conflict(rig, |answer| answer.recode(409, "run_state_conflict"));
    }),
    fault("conflict-without-details", &[ILLEGAL_REFUSED, ERROR_BODY], "A conflict has no `details`.", |rig| {
        on_conflict(rig, |answer| remove(&mut answer.body, "details"));
    }),
    fault("conflict-always-names-draft", &[ILLEGAL_VERBS], "`details.state` is always `draft`.", |rig| {
        on_conflict(rig, |answer| answer.body["details"]["state"] = json!("draft"));
    }),
    fault("conflict-misnames-verb", &[ILLEGAL_VERBS], "`details.transition` spells `adjust-canary` with an underscore.", |rig| {
        on_conflict(rig, |answer| {
            let verb = answer.body["details"]["transition"].as_str().unwrap_or_default().replace('-', "_");
            answer.body["details"]["transition"] = json!(verb);
        });
    }),
    fault("refusal-moves-record", &[ILLEGAL_REFUSED, REFUSAL_CHANGES_NOTHING], "A refused pause is stored all the same.", |rig| {
        rig.after(409, |next, request| {
            let version = request["version"].as_str().filter(|_| request["transition"] == "pause");
            next.tamper(|agent| agent.update(version.unwrap_or_default(), |record| record.state = Paused));
        });
    }),
    fault("refusal-stamps-record", &[REFUSAL_CHANGES_NOTHING], "A conflict overwrites `transitionRunId`.", |rig| {
        rig.after(409, |next, request| {
            let stamp = |record: &mut Record| record.transition_run_id = Some(ids::mint(HOME_TENANT));
            next.tamper(|agent| agent.update(request["version"].as_str().unwrap_or_default(), stamp));
        });
    }),
    fault("refusal-creates-run", &[REFUSAL_CREATES_NO_RUN], "A conflict leaves a management run behind.", |rig| {
        rig.after(409, |next, _| stray_run(next));
    }),
    fault("denial-creates-run", &[REFUSAL_CREATES_NO_RUN], "A 403 leaves a management run behind.", |rig| {
        rig.after(403, |next, _| stray_run(next));
    }),
    fault("race-applies-twice", &[RACE], "The store lets the last writer win, so racing transitions all apply.", |rig| {
        rig.save = |store, agent| {
            // Long enough for the other racers to have read what this save replaces.
            if agent.records.iter().any(|record| matches!(record.state, Staged | Paused)) {
                std::thread::sleep(Duration::from_millis(200));
            }
            let mut agent = agent.clone();
            agent.revision = store.load(agent.tenant, agent.id).map_or(0, |stored| stored.revision);
            store.save(&agent)
        };
    }),
    fault("unknown-field-ignored", &[REQUEST_CLOSED], "A request may hold unknown fields.", |rig| {
        rig.on_body(|body| remove(body, "force"));
    }),
    fault("share-clamped", &[REQUEST_CLOSED], "A share above 100 is taken as 100.", |rig| {
        rig.on_body(|body| if body["canaryPercent"].as_u64() > Some(100) { body["canaryPercent"] = json!(100) });
    }),
    fault("share-coerced", &[REQUEST_CLOSED], "A share may be a string.", |rig| {
        rig.on_body(|body| if let Some(Ok(share)) = body["canaryPercent"].as_str().map(str::parse::<u8>) {
            body["canaryPercent"] = json!(share);
        });
    }),
    fault("unknown-verb-conflicts", &[REQUEST_CLOSED], "An unknown verb is a conflict.", |rig| {
        rig.on_answer(|answer| if answer.body["message"].as_str().is_some_and(|text| text.contains("variant")) {
            answer.recode(409, "run_state_conflict");
        });
    }),
    fault("unknown-version-created", &[ABSENT_NOT_FOUND], "Naming an unknown version creates a draft of it.", |rig| {
        rig.around(|next, request| {
            let body = body_of(&request);
            let version = body["version"].as_str().filter(|_| request.uri().path().contains(CHANNEL_AGENT));
            next.tamper(|agent| if let Some(version) = version.filter(|version| agent.record(version).is_none()) {
                agent.records.insert(0, Record::draft(CHANNEL_AGENT, version.to_owned()));
            });
            next.call(request)
        });
    }),
];

pub fn stray_run(next: &Next) {
    let mut run = Run::start(
        ids::mint(HOME_TENANT),
        MANAGEMENT_WORKFLOW,
        Caller::OPERATOR,
    );
    run.complete();
    lock(&next.host.ledger).insert(run);
}
