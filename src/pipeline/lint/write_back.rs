//! Requirements 3 and 7: what the deploy recorded reaches the default branch and the log.

use super::trial::{Trial, breach, first, is_push};
use super::{codes, jobs, overlay};
use crate::pipeline::Provider;
use crate::pipeline::model::{Deploy, Event, Outcome, Push, Situation, sample};
use crate::text::clip;

const STAGE: &str = "run `git add --all -- .opentide/states/deployment` before anything that can fail, then commit and push";

fn after(trial: &Trial, deploy: Deploy) -> Outcome {
    trial.play(Situation {
        deploy,
        ..Situation::default()
    })
}

pub fn exists(trial: &mut Trial) -> bool {
    let plain = trial.plain;
    if plain.has_id() {
        return true;
    }
    let staged = first(plain.after_deploy(), |event| {
        matches!(event, Event::Staged { .. })
    });
    let push = first(plain.after_deploy(), is_push);
    let breach = match (push, staged, plain.ending.skipped.last()) {
        (Some(push), ..) => breach(
            &codes::WRITE_BACK_MISSING,
            push.place,
            format!(
                "the state is not pushed to `{}`",
                trial.job.default_branch()
            ),
            "push with `git push origin HEAD:BRANCH`, where BRANCH is the default branch",
        ),
        (None, Some(staged), _) => breach(
            &codes::WRITE_BACK_MISSING,
            staged.place,
            "a new shard is not staged, committed and pushed",
            STAGE,
        ),
        (None, None, Some((_, condition))) => breach(
            &codes::WRITE_BACK_MISSING,
            *condition,
            "no write-back runs after a successful deploy",
            condition_help(trial.job.provider),
        ),
        (None, None, None) => breach(
            &codes::WRITE_BACK_MISSING,
            trial.deploy_place(),
            "nothing commits the ids that this deploy creates",
            STAGE,
        ),
    };
    // An earlier step may set what a skipped step waits for, or a trap in the deploy's own shell.
    let deploying = plain.after_deploy().first().map(|record| record.step);
    let earlier = plain.before_deploy().iter().filter(|record| {
        staged.is_none() && (!plain.ending.skipped.is_empty() || Some(record.step) == deploying)
    });
    trial.infer(breach, plain.after_deploy().iter().chain(earlier));
    false
}

pub fn check(trial: &mut Trial) {
    let signed_in = first(&trial.plain.records, |event| *event == Event::SignedIn).is_some();
    if trial.job.implicit_checkout && !signed_in {
        let (id, name) = (codes::PUSH_FORBIDDEN.id, &trial.job.name);
        trial.linter.unchecked(format!("`{id}` in `{name}`, whose default checkout keeps no credential, so that the agent must have one"));
    }
    if let Some(place) = trial.job.read_only.filter(|_| !signed_in) {
        let help = match trial.job.provider {
            Provider::Azure => "set `persistCredentials: true` on the checkout",
            _ => {
                "give the job `permissions: {contents: write}`, and let the checkout keep its credentials"
            }
        };
        trial.infer(
            breach(
                &codes::PUSH_FORBIDDEN,
                place,
                "the job has no credential that may push the state",
                help,
            ),
            &trial.plain.records,
        );
    }
    if let Some(record) = first(trial.plain.after_deploy(), |event| {
        matches!(
            event,
            Event::Push(Push {
                new_state: true,
                skips_ci: false,
                ..
            })
        )
    }) {
        let commit =
            first(trial.plain.after_deploy(), |event| *event == Event::Commit).unwrap_or(record);
        trial.report(breach(
            &codes::RETRIGGERS,
            commit.place,
            "the state commit can start the pipeline again",
            "put `[skip ci]` in its message",
        ));
    }

    every_change(trial);
    later_deploy(trial);

    let (failed, cancelled) = (
        after(trial, Deploy::CreatesThenFails),
        after(trial, Deploy::CreatesThenIsCancelled),
    );
    let gitlab = trial.job.provider == Provider::Gitlab;
    let admitted = jobs::admits_cancellation(trial.linter.files, trial.job);
    let doubts = |outcome: &Outcome| outcome.doubts(trial.linter.files).count();
    // An unknown step may write back after a failure, and still not run after a cancellation.
    if !cancelled.has_id() && !admitted && doubts(&cancelled) < doubts(&failed) {
        skipped(trial, &cancelled, "is cancelled");
    } else if !failed.has_id() {
        skipped(trial, &failed, "fails");
    } else if !cancelled.has_id() && admitted {
        let message = "a cancelled job writes nothing back, as the file admits";
        trial.report(breach(
            &codes::CANCELLATION_UNCOVERED,
            trial.deploy_place(),
            message,
            condition_help(Provider::Gitlab),
        ));
    } else if !cancelled.has_id() {
        skipped(trial, &cancelled, "is cancelled");
    } else if gitlab
        && !["timeout", "time out", "times out", "timed out"]
            .iter()
            .any(|word| jobs::comments(trial.linter.files, trial.job).contains(word))
    {
        let step =
            first(cancelled.after_deploy(), is_push).map_or(trial.job.place, |record| record.step);
        let message = "no comment says that GitLab skips `after_script` when the job times out";
        trial.report(breach(
            &codes::LIMIT_UNSTATED,
            step,
            message,
            "add that comment, or set `RUNNER_SCRIPT_TIMEOUT` below the job's timeout and say so",
        ));
    }
}

/// A new shard is not the only change that a deploy makes.
fn every_change(trial: &mut Trial) {
    for (deploy, message) in [
        (
            Deploy::Deletes,
            "a shard that the deploy deleted stays on the default branch",
        ),
        (
            Deploy::Extends,
            "an id that the deploy added to an existing shard misses the default branch",
        ),
    ] {
        let outcome = after(trial, deploy);
        let unchanged =
            outcome.state_after.get(sample::RETIRED) == outcome.state_before.get(sample::RETIRED);
        if unchanged && overlay::misled(&outcome).is_none() {
            let place = trial.place_of(|event| matches!(event, Event::Staged { .. }));
            let breach = breach(&codes::STATE_NOT_STAGED, place, message, STAGE);
            return trial.infer_after_deploy(breach, &outcome);
        }
    }
}

fn later_deploy(trial: &mut Trial) {
    let records = trial.plain.after_deploy().get(1..).unwrap_or_default();
    let second = records
        .iter()
        .position(|record| matches!(record.event, Event::Deploy { dry: false, .. }));
    if let Some(index) = second.filter(|_| !trial.plain.state_after.contains_key(sample::LATER)) {
        let message = "nothing commits the ids that this second deploy creates";
        let breach = breach(
            &codes::WRITE_BACK_MISSING,
            records[index].place,
            message,
            "write back after the last deploy",
        );
        trial.infer(breach, &records[index..]);
    }
}

fn skipped(trial: &mut Trial, outcome: &Outcome, how: &str) {
    let pushing = first(trial.plain.after_deploy(), is_push).map(|record| record.step);
    let by_condition = outcome
        .ending
        .skipped
        .iter()
        .find(|(step, _)| Some(*step) == pushing)
        .or(outcome.ending.skipped.first());
    let place = by_condition.map_or(trial.deploy_place(), |(_, condition)| *condition);
    let message = format!("the write-back is skipped when the deploy {how} after creating a rule");
    trial.infer_after_deploy(
        breach(
            &codes::WRITE_BACK_SKIPPED,
            place,
            message,
            condition_help(trial.job.provider),
        ),
        outcome,
    );
}

fn condition_help(provider: Provider) -> &'static str {
    match provider {
        Provider::Github => {
            "give the deploy step `id: deploy`, and the write-back a step of its own with \
            `if: ${{ always() && steps.deploy.outcome != 'skipped' }}`"
        }
        Provider::Gitlab => {
            "write a marker file before the deploy, and run the write-back from `after_script` when it exists"
        }
        Provider::Azure => {
            "print `##vso[task.setvariable variable=OPENTIDE_DEPLOY_STARTED]true` before the deploy, and give the \
            write-back step `condition: and(always(), eq(variables['OPENTIDE_DEPLOY_STARTED'], 'true'))`"
        }
    }
}

pub fn logs_ids(trial: &mut Trial) {
    for record in &trial.plain.records {
        if let Event::UnknownOption(option) = &record.event {
            let (option, at) = (clip(option, 60), trial.linter.files.describe(record.place));
            trial.linter.unchecked(format!(
                "whether `{option}` at {at} keeps the ids out of the log"
            ));
        }
    }
    let cancelled = after(trial, Deploy::CreatesThenIsCancelled);
    for (outcome, message) in [
        (
            trial.plain,
            "the deploy's standard error, which names each created id, does not reach the log",
        ),
        (
            &cancelled,
            "the deploy's standard error is held back, so a cancelled job's log names no id",
        ),
    ] {
        if !outcome.ending.log.contains(sample::RECORDED) {
            let deploying = outcome.after_deploy().first().map(|record| record.step);
            let breach = breach(
                &codes::LOG_DISCARDED,
                trial.deploy_place(),
                message,
                "remove the redirection, or copy the output with `2>&1 | tee FILE`",
            );
            return trial.infer(
                breach,
                outcome
                    .after_deploy()
                    .iter()
                    .filter(|record| Some(record.step) == deploying),
            );
        }
    }
}
