//! Requirements 5 and 6: a rejected push is replayed, and a push that cannot succeed is recovered.

use super::trial::{Breach, Trial, breach, first, is_push};
use super::{codes, overlay};
use crate::pipeline::model::sample::{
    ADDED, CREATED, DROPPED, OTHER_BINDING, OUR_BINDING, RIVAL_BINDING, RULE,
};
use crate::pipeline::model::{Event, Outage, Outcome, Situation, Tip};

const RECOVERY_PREFIX: &str = "refs/opentide/deployment-state/";
const RETRY: &str =
    "while the push is rejected, fetch the default branch, rebase onto it and push again";
const REPLAY: &str = "on a conflict run `git rebase --abort`, `git reset --hard FETCH_HEAD` and \
    `opentide deploy replay-state STATE_COMMIT`, then commit and push";
const TRAP: &str = "right after the state commit, set a `trap ... EXIT` that prints the commit's diff of the state folder and \
    pushes it to `refs/opentide/deployment-state/COMMIT`; clear it once the push has succeeded";

pub fn check(trial: &mut Trial) {
    let play = |trial: &Trial, meanwhile, outage| {
        trial.play(Situation {
            meanwhile: Some(meanwhile),
            outage,
            ..Situation::default()
        })
    };
    let rejected = play(trial, Tip::Moved, None);
    let (other, same) = (
        play(trial, Tip::Bound(OTHER_BINDING), None),
        play(trial, Tip::Bound(RIVAL_BINDING), None),
    );
    let late = trial.play(Situation {
        before: Some(Tip::Moved),
        ..Situation::default()
    });
    let mut runs = [(&rejected, false), (&other, true), (&same, false)].into_iter();
    if let Some((outcome, _)) = runs.find(|(outcome, shared)| !merged(outcome, *shared)) {
        let breach = unmerged(trial, outcome, !merged(&rejected, false));
        if breach.code.id == codes::REPLAY_MISSING.id && cannot_replay(trial, outcome) {
            trial.report(breach);
        } else {
            trial.infer_after_deploy(breach, outcome);
        }
    } else if let Some(breach) = unreported(trial, &same) {
        trial.infer_after_deploy(breach, &same);
    } else if late.deploy().is_some() && overlay::misled(&late).is_none() && !merged(&late, false) {
        let breach = unmerged(trial, &late, true);
        trial.infer(breach, &late.records);
    } else {
        left_out_rule(trial);
    }

    for (meanwhile, outage, when) in [
        (Tip::Moved, Outage::Pushes, "every push is rejected"),
        (Tip::Moved, Outage::FetchesAfterDeploy, "a fetch fails"),
        (
            Tip::Bound(OTHER_BINDING),
            Outage::Replay,
            "the replay fails",
        ),
        (Tip::Moved, Outage::Remote, "the remote is down"),
    ] {
        let outcome = play(trial, meanwhile, Some(outage));
        if let Some(breach) = unrecovered(trial, &outcome, outage, when) {
            return trial.infer_after_deploy(breach, &outcome);
        }
    }
}

/// No file names the replay, and all that is unknown is Git commands, of which none is one.
fn cannot_replay(trial: &Trial, outcome: &Outcome) -> bool {
    let files = trial.linter.files;
    !files
        .opened()
        .iter()
        .any(|file| file.text.contains("replay-state"))
        && outcome
            .doubts(files)
            .all(|doubt| doubt.starts_with("`git "))
}

/// A rule file that is not committed stays edited, and may be in the way of the rebase.
fn left_out_rule(trial: &mut Trial) {
    let outcome = trial.play(Situation {
        meanwhile: Some(Tip::Moved),
        promotes: &[RULE],
        invalid: true,
        ..Situation::default()
    });
    let refusal = first(outcome.after_deploy(), |event| {
        *event == Event::RebaseRefused
    });
    if let Some(record) = refusal.filter(|_| !outcome.has_id()) {
        let breach = breach(
            &codes::REBASE_BLOCKED,
            record.place,
            "a rule file that was left out of the commit stops this rebase, so the ids miss the default branch",
            "run `git reset --hard` after the state commit, or rebase with `--autostash`",
        );
        trial.infer_after_deploy(breach, &outcome);
    }
}

/// Whether the default branch has this run's id and all that the other run did.
fn merged(outcome: &Outcome, shared_shard: bool) -> bool {
    let state = &outcome.state_after;
    outcome.has_id()
        && state.contains_key(ADDED)
        && !state.contains_key(DROPPED)
        && first(&outcome.records, erases).is_none()
        && (!shared_shard
            || state
                .get(CREATED)
                .is_some_and(|shard| shard.contains(OTHER_BINDING)))
}

fn erases(event: &Event) -> bool {
    matches!(event, Event::Push(push) if push.erases)
}

fn unmerged(trial: &Trial, outcome: &Outcome, without_conflict: bool) -> Breach {
    let find = |wanted: fn(&Event) -> bool| {
        first(outcome.after_deploy(), wanted).map(|record| record.place)
    };
    let push = trial.place_of(is_push);
    if let Some(place) = find(erases) {
        breach(
            &codes::PUSH_NOT_RETRIED,
            place,
            "this forced push erases what others pushed to the default branch",
            RETRY,
        )
    } else if let Some(place) = find(|event| *event == Event::CopiedState) {
        breach(
            &codes::SHARDS_COPIED,
            place,
            "whole shard files are put in place, which undoes another run's changes",
            REPLAY,
        )
    } else if without_conflict {
        breach(
            &codes::PUSH_NOT_RETRIED,
            push,
            "the state is not merged and pushed when the default branch has moved",
            RETRY,
        )
    } else if let Some(place) = find(|event| matches!(event, Event::Replay { .. })) {
        breach(
            &codes::REPLAY_MISSING,
            place,
            "this replay does not bring both runs' bindings to the default branch",
            REPLAY,
        )
    } else {
        let place = find(|event| *event == Event::Rebase).unwrap_or(push);
        breach(
            &codes::REPLAY_MISSING,
            place,
            "nothing replays this run's bindings when the rebase conflicts",
            REPLAY,
        )
    }
}

/// For a run in which both sides changed one binding.
fn unreported(trial: &Trial, outcome: &Outcome) -> Option<Breach> {
    let replay = first(outcome.after_deploy(), |event| {
        matches!(event, Event::Replay { .. })
    });
    let place = replay.map_or(trial.place_of(is_push), |record| record.place);
    if replay.is_some_and(|record| record.event == Event::Replay { mid_rebase: true }) {
        Some(breach(
            &codes::REPLAY_MISSING,
            place,
            "the rebase is not aborted before the replay",
            REPLAY,
        ))
    } else if !outcome.ending.failed {
        let message = "the job passes although another run bound the same tenant, which leaves a duplicate rule";
        let help = "`replay-state` exits 0 on a conflict: remember that the replay ran, and exit 1 after the push";
        Some(trial.hidden(outcome, place, message, help))
    } else if !outcome.ending.log.contains("deployment_state_conflict") {
        let message =
            "the replay's report of a conflict, which names both ids, does not reach the log";
        Some(breach(
            &codes::LOG_DISCARDED,
            place,
            message,
            "let its standard error through",
        ))
    } else {
        None
    }
}

fn unrecovered(trial: &Trial, outcome: &Outcome, outage: Outage, when: &str) -> Option<Breach> {
    let records = outcome.after_deploy();
    let trap = first(trial.plain.after_deploy(), |event| *event == Event::Trap);
    let place = trap.map_or(trial.place_of(is_push), |record| record.place);
    let references = outcome.references_with_id();
    let own_reference = |name: &&str| {
        let commit = name
            .strip_prefix(RECOVERY_PREFIX)
            .filter(|commit| commit.len() >= 7);
        commit.is_some_and(|commit| outcome.commits.iter().any(|made| made.starts_with(commit)))
    };
    let missing = |place, what: &str| {
        Some(breach(
            &codes::RECOVERY_MISSING,
            place,
            format!("when {when}, {what}"),
            TRAP,
        ))
    };
    if outcome.has_id() {
        None
    } else if first(records, |event| *event == Event::Endless).is_some() {
        missing(
            trial.place_of(is_push),
            "the job retries without end and never recovers",
        )
    } else if outage != Outage::Remote && references.is_empty() {
        missing(place, "the state commit is not pushed to a recovery ref")
    } else if outage != Outage::Remote && !references.iter().any(own_reference) {
        let push = first(
            records,
            |event| matches!(event, Event::Push(push) if references.contains(&push.reference.as_str())),
        );
        missing(
            push.map_or(place, |record| record.place),
            &format!(
                "the state commit goes to a ref other than `{RECOVERY_PREFIX}` and its own id"
            ),
        )
    } else if !outcome.ending.log.contains(OUR_BINDING.trim_end()) {
        missing(place, "the diff of the state is not printed")
    } else if !outcome.ending.failed {
        let message =
            format!("when {when}, the job passes although its ids are not on the default branch");
        Some(trial.hidden(
            outcome,
            place,
            &message,
            "exit with a failure after the recovery",
        ))
    } else {
        None
    }
}
