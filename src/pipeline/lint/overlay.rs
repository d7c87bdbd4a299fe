//! Requirement 2: the deploy works on the state at the tip of the default branch.

use super::codes;
use super::trial::{Breach, Trial, breach, first};
use crate::pipeline::model::{Event, Outage, Outcome, Record, Situation, Tip, Tree, sample};

const RECIPE: &str = "before the dry run and the deploy: `git fetch origin BRANCH`, `rm -rf .opentide/states/deployment`, \
    then `git checkout FETCH_HEAD -- .opentide/states/deployment` if the tip has that folder";

pub fn check(trial: &mut Trial) {
    let play = |tip, outage| {
        trial.play(Situation {
            before: Some(tip),
            outage,
            ..Situation::default()
        })
    };
    let moved = play(Tip::Moved, None);
    let emptied = play(Tip::Emptied, None);
    let offline = play(Tip::Moved, Some(Outage::FetchesBeforeDeploy));
    let idle = trial.play(Situation {
        outage: Some(Outage::FetchesBeforeDeploy),
        ..Situation::default()
    });
    let found = (stale(trial, &moved).map(|breach| (breach, &moved)))
        .or_else(|| Some((stale(trial, &emptied)?, &emptied)))
        .or_else(|| Some((blind(trial, &offline)?, &offline)))
        .or_else(|| Some((erased(&idle)?, &idle)));
    if let Some((breach, outcome)) = found {
        // Steps that come before the first sign of an overlay are no part of it.
        let records = outcome.before_deploy();
        let start = first(records, is_overlay).map(|record| record.step);
        trial.infer(
            breach,
            records
                .iter()
                .skip_while(|record| start.is_some_and(|step| step != record.step)),
        );
    }
}

fn is_overlay(event: &Event) -> bool {
    matches!(
        event,
        Event::Fetch | Event::RemovedState | Event::CopiedState
    )
}

/// The first dry run or deploy that met other shards than the tip's.
pub fn misled(outcome: &Outcome) -> Option<(&Record, &Tree)> {
    let through_deploy = outcome
        .records
        .iter()
        .take(outcome.before_deploy().len() + 1);
    let mut deploys = through_deploy.filter_map(|record| match &record.event {
        Event::Deploy {
            production: true,
            state,
            ..
        } => Some((record, state)),
        _ => None,
    });
    deploys.find(|(_, state)| **state != outcome.state_before)
}

fn stale(trial: &Trial, outcome: &Outcome) -> Option<Breach> {
    let copy = first(trial.plain.before_deploy(), |event| {
        *event == Event::CopiedState
    });
    let copy_place = copy.map_or(trial.deploy_place(), |record| record.place);
    let Some((deploy, state)) = misled(outcome) else {
        let (code, message) = if outcome.state_before.is_empty() {
            (
                &codes::OVERLAY_FRAGILE,
                "the job never deploys when the default branch has no state folder",
            )
        } else {
            (
                &codes::OVERLAY_MISSING,
                "the job never deploys when the default branch has newer state",
            )
        };
        return outcome
            .deploy()
            .is_none()
            .then(|| breach(code, copy_place, message, RECIPE));
    };
    Some(
        if outcome
            .state_before
            .iter()
            .all(|(name, shard)| state.get(name) == Some(shard))
        {
            let message = if state.contains_key(sample::UNTOUCHED)
                && outcome.state_before.is_empty()
            {
                "the old shards stay when the default branch has none left"
            } else {
                "the state folder is not removed first, so a shard that the default branch deleted stays"
            };
            breach(&codes::OVERLAY_KEEPS_DELETED, copy_place, message, RECIPE)
        } else {
            let run = if matches!(deploy.event, Event::Deploy { dry: true, .. }) {
                "dry run"
            } else {
                "deploy"
            };
            let message =
                format!("the {run} does not see the ids at the tip of the default branch");
            breach(&codes::OVERLAY_MISSING, deploy.place, message, RECIPE)
        },
    )
}

fn blind(trial: &Trial, outcome: &Outcome) -> Option<Breach> {
    let fetch = first(outcome.before_deploy(), |event| *event == Event::Fetch);
    misled(outcome).filter(|_| outcome.deploy().is_some()).map(|_| {
        breach(
            &codes::OVERLAY_FRAGILE,
            fetch.map_or(trial.deploy_place(), |record| record.place),
            "the job deploys without the tip's ids when this fetch fails",
            "let a failed fetch end the job: start the script with `set -e`, and drop any `|| true`",
        )
    })
}

/// For a run whose overlay stopped halfway.
fn erased(outcome: &Outcome) -> Option<Breach> {
    let removal = first(&outcome.records, |event| *event == Event::RemovedState)?;
    (outcome.deploy().is_none() && outcome.state_after != outcome.state_before).then(|| {
        breach(
            &codes::OVERLAY_FRAGILE,
            removal.place,
            "when the fetch fails, the write-back pushes this removal of every shard",
            "fetch before removing the folder, and write back only if the deploy started",
        )
    })
}
