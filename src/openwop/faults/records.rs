//! Faults in the list, and in what an accepted transition does to the records.

use serde_json::json;

use super::rig::remove;
use super::{Fault, fault};
use crate::openwop::legs::catalogue::*;
use crate::openwop::reference::agent::{Agent, STABLE};
use crate::openwop::reference::lifecycle::{Change, apply};
use crate::openwop::reference::store::Store;
use crate::openwop::reference::wire::Record;
use crate::openwop::reference::wire::State::*;
use crate::openwop::reference::wire::Verb::*;

/// Applies a change, and then `spoil`s the named record.
fn apply_then(agent: &mut Agent, change: &Change, when: bool, spoil: impl FnOnce(&mut Record)) {
    apply(agent, change);
    if when {
        agent.update(&change.before.version, spoil);
    }
}

pub const FAULTS: &[Fault] = &[
    fault(
        "list-wrapped",
        &[LIST_VALID],
        "The list is an object that holds the array.",
        |rig| {
            rig.on_answer(|answer| {
                if answer.body.is_array() {
                    answer.body = json!({ "deployments": answer.body })
                }
            });
        },
    ),
    fault(
        "record-has-vendor-key",
        &[LIST_VALID, RECORDS_VALID],
        "A record has a field of the host's own.",
        |rig| {
            rig.on_record(|record| record["x-updated-by"] = json!("someone"));
        },
    ),
    fault(
        "record-has-null",
        &[RECORDS_VALID],
        "A paused record has a null share.",
        |rig| {
            rig.on_record(|record| {
                if record["state"] == "paused" {
                    record["canaryPercent"] = json!(null)
                }
            });
        },
    ),
    fault(
        "list-newest-first",
        &[RECORDS_VALID],
        "The list runs from the highest version down.",
        |rig| {
            rig.on_answer(|answer| {
                answer
                    .body
                    .as_array_mut()
                    .into_iter()
                    .for_each(|list| list.reverse())
            });
        },
    ),
    fault(
        "channel-not-bound",
        &[TRANSITION_LEGAL],
        "A promote into active ignores its channel.",
        |rig| {
            rig.on_body(|body| remove(body, "channel"));
        },
    ),
    fault(
        "every-channel-is-stable",
        &[LATER_DRAFTS],
        "A promote binds `stable`, whichever channel it names.",
        |rig| {
            rig.on_body(|body| {
                if body["channel"] == "canary" {
                    body["channel"] = json!(STABLE)
                }
            });
        },
    ),
    fault(
        "share-not-stored",
        &[CANARY_ADJUSTED],
        "The store loses `canaryPercent`.",
        |rig| {
            rig.save = |store, agent| {
                let mut agent = agent.clone();
                agent
                    .records
                    .iter_mut()
                    .for_each(|record| record.canary_percent = None);
                store.save(&agent)
            };
        },
    ),
    fault(
        "zero-share-is-absent",
        &[SHARE_OBEYED],
        "A share of 0 is taken for no share, and so for 100.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(
                    agent,
                    change,
                    change.request.canary_percent == Some(0),
                    |record| record.canary_percent = None,
                )
            };
        },
    ),
    fault(
        "promote-ignores-share",
        &[PROMOTE_SETS_SHARE],
        "A promote into active always takes all traffic.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(agent, change, change.activates(), |record| {
                    record.canary_percent = None
                })
            };
        },
    ),
    fault(
        "resume-loses-channel",
        &[RESUME],
        "A resumed version is on no channel.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(agent, change, change.before.state == Paused, |record| {
                    record.channels.clear()
                })
            };
        },
    ),
    fault(
        "pause-takes-whole-channel",
        &[OTHERS_UNTOUCHED],
        "A pause also pauses the versions beneath it.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply(agent, change);
                let beneath = agent
                    .records
                    .iter_mut()
                    .filter(|record| record.state == Active && change.to == Paused);
                beneath.for_each(|record| record.state = Paused);
            };
        },
    ),
    fault(
        "run-id-on-every-record",
        &[OTHERS_UNTOUCHED],
        "A transition stamps its run on all of the agent's records.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply(agent, change);
                agent
                    .records
                    .iter_mut()
                    .for_each(|record| record.transition_run_id = Some(change.run_id.clone()));
            };
        },
    ),
    fault(
        "run-id-missing",
        &[RUN_LINKED],
        "The answer to `adjust-canary` names no run.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(
                    agent,
                    change,
                    change.request.verb == AdjustCanary,
                    |record| record.transition_run_id = None,
                )
            };
        },
    ),
    fault(
        "run-id-stale",
        &[RUN_STORED],
        "A resume keeps the run of the pause.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(agent, change, change.before.state == Paused, |record| {
                    record
                        .transition_run_id
                        .clone_from(&change.before.transition_run_id);
                })
            };
        },
    ),
    fault(
        "run-id-not-stored",
        &[RUN_STORED],
        "Answers name the run, but the list does not.",
        |rig| {
            rig.save = |store, agent| {
                let mut agent = agent.clone();
                agent
                    .records
                    .iter_mut()
                    .for_each(|record| record.transition_run_id = None);
                store.save(&agent)
            };
        },
    ),
    fault(
        "restored-not-stamped",
        &[RUN_STORED],
        "A version that a rollback reactivates keeps its old run.",
        |rig| {
            rig.on_record(|record| {
                if record["version"] == "1.0.0" && record["state"] == "active" {
                    remove(record, "transitionRunId")
                }
            });
        },
    )
    .on("displaced-is-deprecated"),
    fault(
        "pointer-missing",
        &[ROLLBACK_POINTER],
        "A rolled-back record has no `rollbackPointer`.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(agent, change, true, |record| record.rollback_pointer = None)
            };
        },
    ),
    fault(
        "pointer-names-itself",
        &[ROLLBACK_POINTER],
        "`rollbackPointer` names the withdrawn version.",
        |rig| {
            rig.rules.apply = |agent, change| {
                apply_then(agent, change, change.to == RolledBack, |record| {
                    record.rollback_pointer = Some(record.version.clone());
                })
            };
        },
    ),
    fault(
        "restored-stays-inactive",
        &[ROLLBACK_POINTER],
        "A rollback does not reactivate the version that it points at.",
        |rig| {
            rig.on_answer(|answer| {
                if let Some(list) = answer.body.as_array_mut().filter(|list| {
                    list.iter()
                        .any(|record| record["rollbackPointer"] == "1.0.0")
                }) {
                    list[0]["state"] = json!("deprecated");
                }
            });
        },
    )
    .on("displaced-is-deprecated"),
    fault(
        "displaced-not-stamped",
        &[RUN_STORED],
        "A version that a promotion deprecates keeps its old run.",
        |rig| {
            rig.on_record(|record| {
                if record["version"] == "1.0.0" && record["state"] == "deprecated" {
                    remove(record, "transitionRunId")
                }
            });
        },
    )
    .on("displaced-is-deprecated"),
    fault(
        "pausing-a-canary-does-nothing",
        &[RESUME],
        "A version below share 100 stays active when it is paused.",
        |rig| {
            rig.rules.apply = |agent, change| {
                let is_canary = change.to == Paused && change.before.share() < 100;
                apply_then(agent, change, is_canary, |record| record.state = Active)
            };
        },
    ),
    fault(
        "same-share-is-no-transition",
        &[RUN_STORED],
        "Setting the share that a version already has leaves its record alone.",
        |rig| {
            rig.rules.apply = |agent, change| {
                let is_same = change.request.canary_percent == Some(change.before.share());
                if change.request.verb != AdjustCanary || !is_same {
                    apply(agent, change);
                }
            };
        },
    ),
];
