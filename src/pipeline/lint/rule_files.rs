//! Requirement 4: rule files are committed only if they validate, and never cost a shard.

use std::collections::BTreeSet;

use super::codes;
use super::trial::{Breach, Trial, breach, first};
use crate::pipeline::model::sample::{AWKWARD_RULE, RULE};
use crate::pipeline::model::{Event, Outcome, Situation};

const GATE: &str = "stage the changed rule files only if `opentide validate --strict --file PATH...` passes on exactly those files";
const LIST: &str = "list them with `git diff -z --name-only`, read the list with `while IFS= read -r -d '' file`, and quote each name";

pub fn check(trial: &mut Trial) {
    let play = |promotes, invalid| {
        trial.play(Situation {
            promotes,
            invalid,
            ..Situation::default()
        })
    };
    let (valid, awkward, invalid) = (
        play(&[RULE], false),
        play(&[RULE, AWKWARD_RULE], false),
        play(&[RULE], true),
    );
    if let Some(breach) = mangled(trial, &valid, &awkward) {
        if only_line_by_line(&awkward) {
            trial.report(breach);
        } else {
            trial.infer_after_deploy(breach, &awkward);
        }
    } else if let Some(breach) = unvalidated(trial, &valid, &invalid) {
        trial.infer_after_deploy(breach, &invalid);
    } else if committed(trial, &awkward) && !validated(&awkward, true).contains(RULE) {
        let validation = first(awkward.after_deploy(), is_validation);
        let place = validation.map_or(trial.deploy_place(), |record| record.place);
        let message = "when several rule files changed, some are committed without validation";
        let breach = breach(&codes::RULES_UNVALIDATED, place, message, GATE);
        trial.infer_after_deploy(breach, &awkward);
    }

    let validation = first(invalid.after_deploy(), is_validation).map(|record| record.place);
    if let Some(outcome) = [&valid, &invalid]
        .into_iter()
        .find(|outcome| !outcome.has_id())
    {
        let message = "a changed or invalid rule file keeps the shards from being pushed";
        let help = "stage the shards unconditionally; remember that validation failed, and exit only after the push";
        trial.infer_after_deploy(
            breach(
                &codes::STATE_NOT_STAGED,
                validation.unwrap_or(trial.deploy_place()),
                message,
                help,
            ),
            outcome,
        );
    } else if let Some(place) = validation.filter(|_| {
        !invalid.ending.failed && committed(trial, &valid) && !committed(trial, &invalid)
    }) {
        let message = "the job passes although it left out a rule file that failed validation";
        let help = "remember the failure, and exit with it after the push";
        trial.infer_after_deploy(trial.hidden(&invalid, place, message, help), &invalid);
    }
}

fn is_validation(event: &Event) -> bool {
    matches!(event, Event::Validate { .. })
}

fn committed(trial: &Trial, outcome: &Outcome) -> bool {
    outcome.has_promotion(trial.layout)
}

/// The files that validation was given after the deploy.
fn validated(outcome: &Outcome, only_strict: bool) -> BTreeSet<&str> {
    let lists = outcome
        .after_deploy()
        .iter()
        .filter_map(|record| match &record.event {
            Event::Validate { strict, files } if *strict || !only_strict => Some(files),
            _ => None,
        });
    lists.flatten().map(String::as_str).collect()
}

/// Whether validation got its names from a list without NULs, which no filter can mend.
fn only_line_by_line(outcome: &Outcome) -> bool {
    first(outcome.after_deploy(), |event| {
        *event == Event::ListedRules { nul: true }
    })
    .is_none()
        && validated(outcome, false)
            .iter()
            .any(|name| name.contains(RULE))
}

fn mangled(trial: &Trial, valid: &Outcome, awkward: &Outcome) -> Option<Breach> {
    let before_validation = awkward
        .after_deploy()
        .iter()
        .take_while(|record| !is_validation(&record.event));
    let list = before_validation
        .filter(|record| matches!(record.event, Event::ListedRules { .. }))
        .last()?;
    let file = trial.linter.files.of(list.place);
    let names_files = file
        .text
        .get(list.place.span.range().start..)
        .is_some_and(|rest| rest.contains("--file"));
    // Either unusual names are garbled, or the reader and the list disagree and no name arrives.
    let garbled =
        !validated(awkward, false).is_empty() && !validated(awkward, false).contains(AWKWARD_RULE);
    let unread = names_files
        && first(valid.after_deploy(), is_validation).is_none()
        && !committed(trial, valid);
    let message = if list.event == (Event::ListedRules { nul: true }) {
        "this NUL-delimited list of rule files does not reach validation name by name"
    } else {
        "this list of rule files is not NUL-delimited, so an unusual name misses validation"
    };
    (garbled || unread).then(|| breach(&codes::FILE_LIST_NOT_NUL, list.place, message, LIST))
}

fn unvalidated(trial: &Trial, valid: &Outcome, invalid: &Outcome) -> Option<Breach> {
    let validation = first(valid.after_deploy(), is_validation);
    let message = match validation {
        _ if !committed(trial, valid) && !committed(trial, invalid) => return None,
        None => "rule files that the deploy changed are committed without validation",
        Some(_) if committed(trial, invalid) => {
            "a rule file is committed although it fails this validation"
        }
        Some(_) if validated(valid, false) != [RULE].into() => {
            "this validates something other than the changed rule files"
        }
        Some(_) if validated(valid, true) != [RULE].into() => {
            "the changed rule files are validated without `--strict`, or by only some checks"
        }
        Some(_) => return None,
    };
    let place = validation.map_or(
        trial.place_of(|event| matches!(event, Event::Staged { .. })),
        |record| record.place,
    );
    Some(breach(&codes::RULES_UNVALIDATED, place, message, GATE))
}
