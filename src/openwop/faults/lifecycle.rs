//! Faults in which transitions a host admits.

use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::config::Facet;
use crate::openwop::reference::error::Refusal;
use crate::openwop::reference::lifecycle::{admit, check_offered, follow_edge};
use crate::openwop::reference::wire::State::{self, *};
use crate::openwop::reference::wire::Transition;
use crate::openwop::reference::wire::Verb::*;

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

pub const FAULTS: &[Fault] = &[
    fault(
        "draft-can-pause",
        &[ILLEGAL_REFUSED],
        "A draft can be paused.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                mistake(
                    from == Draft && request.verb == Pause,
                    Active,
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "staged-can-deprecate",
        &[ILLEGAL_VERBS],
        "A staged version can be deprecated.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                mistake(
                    from == Staged && request.verb == Deprecate,
                    Active,
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "paused-can-roll-back",
        &[ILLEGAL_VERBS],
        "A paused version can be rolled back.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                mistake(
                    from == Paused && request.verb == Rollback,
                    Active,
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "pause-twice",
        &[ILLEGAL_VERBS],
        "Pausing a paused version succeeds again.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                mistake(
                    from == Paused && request.verb == Pause,
                    Active,
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "paused-can-adjust",
        &[ILLEGAL_VERBS],
        "The share of a paused version can be adjusted.",
        |rig| {
            rig.rules.admit = |facet, from, request| match (from, request.verb) {
                (Paused, AdjustCanary) => Ok(Paused),
                _ => admit(facet, from, request),
            };
        },
    ),
    fault(
        "rolled-back-revives",
        &[ILLEGAL_VERBS],
        "A promote brings a rolled-back version back.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                mistake(
                    from == RolledBack && request.verb == Promote,
                    Paused,
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "deprecated-revives",
        &[DEPRECATE_FINAL],
        "A promote brings a deprecated version back.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                mistake(
                    from == Deprecated && request.verb == Promote,
                    Paused,
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "deprecate-only-pauses",
        &[DEPRECATE_FINAL],
        "A deprecated version ends up paused.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                admit(facet, from, request).map(|to| if to == Deprecated { Paused } else { to })
            };
        },
    ),
    fault(
        "draft-skips-ahead",
        &[SKIP_REFUSED],
        "A draft goes straight to active on request.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                obey(
                    from == Draft && request.to_state == Some(Active),
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "test-skips-staged",
        &[ONE_STEP],
        "A version in test goes straight to active on request.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                obey(
                    from == Test && request.to_state == Some(Active),
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "promote-goes-backwards",
        &[ONE_STEP],
        "A staged version can be promoted back to test.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                obey(
                    from == Staged && request.to_state == Some(Test),
                    facet,
                    from,
                    request,
                )
            };
        },
    ),
    fault(
        "promote-in-place",
        &[ONE_STEP],
        "A promote to the present state succeeds.",
        |rig| {
            rig.rules.admit =
                |facet, from, request| obey(request.to_state == Some(from), facet, from, request);
        },
    ),
    fault(
        "resume-ignores-target",
        &[ONE_STEP],
        "A paused version resumes whatever `toState` says.",
        |rig| {
            rig.rules.admit = |facet, from, request| match from {
                Paused => admit(
                    facet,
                    from,
                    &Transition {
                        to_state: None,
                        ..request.clone()
                    },
                ),
                _ => admit(facet, from, request),
            };
        },
    ),
    fault(
        "bare-promote-refused",
        &[TRANSITION_LEGAL],
        "A promote of a draft needs `toState`.",
        |rig| {
            rig.rules.admit = |facet, from, request| match (from, request.verb, request.to_state) {
                (Draft, Promote, None) => Err(Refusal::invalid("toState is required")),
                _ => admit(facet, from, request),
            };
        },
    ),
    fault(
        "resume-refused",
        &[RESUME],
        "A paused version cannot be resumed.",
        |rig| {
            rig.rules.admit = |facet, from, request| match (from, request.verb) {
                (Paused, Promote) => Err(Refusal::conflict(from, Promote, "paused is final")),
                _ => admit(facet, from, request),
            };
        },
    ),
    fault(
        "promote-through-unadvertised",
        &[TRANSITION_LEGAL],
        "A promote steps into a state that is not advertised.",
        |rig| {
            rig.rules.admit = |facet, from, request| match request.to_state {
                None => check_offered(facet, request)
                    .and_then(|()| follow_edge(&Facet::default(), from, request)),
                Some(_) => admit(facet, from, request),
            };
        },
    )
    .on("few-states"),
    fault(
        "unadvertised-state-accepted",
        &[STATE_UNADVERTISED],
        "A host without `paused` pauses an active version.",
        |rig| {
            rig.rules.admit = |facet, from, request| match (from, request.verb) {
                (Active, Pause) => Ok(Paused),
                _ => admit(facet, from, request),
            };
        },
    )
    .on("few-states"),
    fault(
        "conflict-before-invalid",
        &[INVALID_FIRST],
        "The state machine is asked before the advertisement.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                follow_edge(facet, from, request)
                    .and_then(|to| check_offered(facet, request).map(|()| to))
            };
        },
    )
    .on("few-states"),
    fault(
        "conflict-before-share",
        &[INVALID_FIRST],
        "An unadvertised share on a draft is a conflict.",
        |rig| {
            rig.rules.admit = |facet, from, request| match request.verb {
                AdjustCanary => {
                    follow_edge(facet, from, request).and_then(|_| admit(facet, from, request))
                }
                _ => admit(facet, from, request),
            };
        },
    )
    .on("no-canary"),
    fault(
        "unadvertised-canary-adjusts",
        &[CANARY_UNSUPPORTED],
        "A host without canary adjusts a share.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                admit(
                    &Facet {
                        canary: from == Active,
                        ..facet.clone()
                    },
                    from,
                    request,
                )
            };
        },
    )
    .on("no-canary"),
    fault(
        "unadvertised-canary-promotes",
        &[SHARE_NEEDS_CANARY],
        "A host without canary promotes at a share below 100.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                admit(
                    &Facet {
                        canary: request.verb == Promote,
                        ..facet.clone()
                    },
                    from,
                    request,
                )
            };
        },
    )
    .on("no-canary"),
    fault(
        "subset-without-draft",
        &[TRANSITION_LEGAL, DISCOVERY_VALID],
        "The advertised states lack `draft`.",
        |rig| {
            rig.config.facet.states.retain(|state| *state != Draft);
        },
    ),
    fault(
        "canary-skips-ahead",
        &[ONE_STEP],
        "A draft goes straight to active if it asks for a share below 100.",
        |rig| {
            rig.rules.admit = |facet, from, request| {
                let is_canary = request.canary_percent.is_some_and(|share| share < 100);
                obey(from == Draft && is_canary, facet, from, request)
            };
        },
    ),
    fault(
        "bare-release-refused",
        &[LATER_DRAFTS],
        "The step into active needs `toState`.",
        |rig| {
            rig.rules.admit = |facet, from, request| match (from, request.verb, request.to_state) {
                (Staged, Promote, None) => Err(Refusal::invalid("toState is required")),
                _ => admit(facet, from, request),
            };
        },
    ),
];
