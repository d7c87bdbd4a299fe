//! Faults in which version a rollback restores, and in which version a run takes.

use serde_json::json;

use super::rig::is_transition;
use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::agent::{Agent, STABLE};
use crate::openwop::reference::lifecycle::{earlier, predecessor, resolve, split};
use crate::openwop::reference::wire::Record;
use crate::openwop::reference::wire::State::*;

fn active_on<'a>(agent: &'a Agent, channel: &str) -> impl Iterator<Item = &'a Record> {
    agent
        .history(channel)
        .filter(|record| record.state == Active)
}

pub const FAULTS: &[Fault] = &[
    fault(
        "rollback-restores-rolled-back",
        &[ROLLBACK_PASSES_OVER],
        "A rollback restores the previous version even if it was rolled back.",
        |rig| {
            rig.rules.predecessor = |agent, record| earlier(agent, record).first().copied();
        },
    ),
    fault(
        "rollback-restores-oldest",
        &[ROLLBACK_RESTORES_LATEST],
        "A rollback restores the channel's first version.",
        |rig| {
            rig.rules.predecessor = |agent, record| earlier(agent, record).last().copied();
        },
    ),
    fault(
        "rollback-restores-oldest-incumbent",
        &[ROLLBACK_POINTER],
        "Of two incumbents, a rollback restores the older.",
        |rig| {
            rig.rules.predecessor = |agent, record| {
                earlier(agent, record)
                    .into_iter()
                    .rfind(|record| record.state == Active)
            };
        },
    )
    .on("long-history"),
    fault(
        "rollback-ignores-channel",
        &[ROLLBACK_NEEDS_PREDECESSOR],
        "With no predecessor, a rollback restores another channel's version.",
        |rig| {
            rig.rules.predecessor = |agent, record| {
                predecessor(agent, record).or_else(|| active_on(agent, STABLE).next())
            };
        },
    ),
    fault(
        "rollback-by-version-number",
        &[ROLLBACK_PASSES_OVER],
        "A rollback restores the next lower version of any channel.",
        |rig| {
            rig.rules.predecessor = |agent, record| {
                let lower = agent
                    .records
                    .iter()
                    .take_while(|other| other.version != record.version);
                predecessor(agent, record)
                    .and(lower.filter(|other| other.state != RolledBack).last())
            };
        },
    ),
    fault(
        "nothing-to-restore-is-400",
        &[ROLLBACK_NEEDS_PREDECESSOR],
        "A rollback with nothing to restore is a validation error.",
        |rig| {
            rig.on_answer(|answer| {
                if is_transition(answer.request)
                    && answer.body["details"]
                        == json!({ "state": "active", "transition": "rollback" })
                {
                    answer.recode(400, "validation_error");
                }
            });
        },
    ),
    fault(
        "traffic-stays-on-incumbent",
        &[PROMOTE_MOVES_TRAFFIC],
        "Runs take the oldest active version.",
        |rig| {
            rig.rules.resolve = |agent, channel, _| active_on(agent, channel).last();
        },
    ),
    fault(
        "share-ignored",
        &[SHARE_OBEYED, PROMOTE_SETS_SHARE],
        "Runs take the newest active version at any share.",
        |rig| {
            rig.rules.resolve = |agent, channel, _| active_on(agent, channel).next();
        },
    ),
    fault(
        "share-inverted",
        &[SHARE_OBEYED],
        "Below 100, the share goes to the incumbent and the rest to the canary.",
        |rig| {
            rig.rules.resolve = |agent, channel, draw| {
                let newest = active_on(agent, channel).next()?;
                if draw >= newest.share() || newest.share() == 100 {
                    Some(newest)
                } else {
                    active_on(agent, channel).nth(1)
                }
            };
        },
    ),
    fault(
        "paused-takes-runs",
        &[PAUSE_STOPS_TRAFFIC],
        "A paused version keeps taking runs.",
        |rig| {
            rig.rules.resolve = |agent, channel, draw| {
                split(
                    agent
                        .history(channel)
                        .filter(|record| matches!(record.state, Active | Paused)),
                    draw,
                )
            };
        },
    ),
    fault(
        "deprecated-takes-runs",
        &[DEPRECATE_FINAL],
        "A deprecated version keeps taking runs.",
        |rig| {
            rig.rules.resolve = |agent, channel, draw| {
                split(
                    agent
                        .history(channel)
                        .filter(|record| record.state != Paused),
                    draw,
                )
            };
        },
    )
    .on("no-rollback"),
    fault(
        "rolled-back-takes-runs",
        &[ROLLBACK_MOVES_TRAFFIC],
        "A rollback changes the records and not the traffic.",
        |rig| {
            rig.rules.resolve = |agent, channel, draw| {
                split(
                    agent
                        .history(channel)
                        .filter(|record| record.state != Paused),
                    draw,
                )
            };
        },
    ),
    fault(
        "staged-takes-runs",
        &[UNRELEASED_IDLE],
        "A staged version takes the channel's runs.",
        |rig| {
            rig.rules.resolve = |agent, channel, draw| {
                agent
                    .records
                    .iter()
                    .find(|record| record.state == Staged)
                    .or_else(|| resolve(agent, channel, draw))
            };
        },
    ),
    fault(
        "channels-share-traffic",
        &[UNRELEASED_IDLE],
        "Runs take the newest active version of any channel.",
        |rig| {
            rig.rules.resolve = |agent, _, draw| {
                split(
                    agent
                        .records
                        .iter()
                        .rev()
                        .filter(|record| record.state == Active),
                    draw,
                )
            };
        },
    ),
    fault(
        "any-share-takes-all",
        &[SHARE_SPLITS],
        "A version takes every run at any share above 0.",
        |rig| {
            rig.rules.resolve = |agent, channel, _| resolve(agent, channel, 0);
        },
    ),
    fault(
        "canary-takes-nothing",
        &[SHARE_SPLITS],
        "A version takes no run at any share below 100.",
        |rig| {
            rig.rules.resolve = |agent, channel, _| resolve(agent, channel, 99);
        },
    ),
    fault(
        "remainder-goes-to-oldest",
        &[REMAINDER],
        "The runs that a canary leaves go to the channel's oldest active version.",
        |rig| {
            rig.rules.resolve = |agent, channel, draw| {
                let ends = [
                    active_on(agent, channel).next(),
                    active_on(agent, channel).last(),
                ];
                split(ends.into_iter().flatten(), draw)
            };
        },
    ),
    fault(
        "any-share-takes-all-until-displaced",
        &[SHARE_SPLITS],
        "A host that retires the incumbent at 100 gives a version every run at any share above 0.",
        |rig| {
            rig.rules.resolve = |agent, channel, _| resolve(agent, channel, 0);
        },
    )
    .on("displaced-is-unbound"),
];
