//! No job may lift the refusal to create rules whose ids nothing commits.

use super::jobs::{written_commands, written_deploys};
use super::{Linter, codes};
use crate::pipeline::EXTERNAL_FLAG;
use crate::pipeline::files::{Files, Place};
use crate::pipeline::job::{Action, Job};
use crate::pipeline::model::{Event, Outcome};

pub fn check<'a>(linter: &mut Linter, job: &Job, runs: impl Iterator<Item = &'a Outcome>) {
    let records: Vec<_> = runs.flat_map(|outcome| &outcome.records).collect();
    for record in &records {
        if let Event::Deploy {
            dry: false,
            production: false,
            sees_ci: false,
            ..
        } = record.event
        {
            linter.report(
                &codes::PERSIST_EXTERNALLY,
                record.place,
                format!("`{}` hides from opentide that it runs in CI, which lets it create rules", job.name),
                "leave the provider's variables as they are; only the production job may create rules",
            );
        }
    }
    let played = records
        .iter()
        .filter(|record| matches!(record.event, Event::Deploy { external: true, .. }));
    let written = written_deploys(job).filter(|(_, command)| command.contains(EXTERNAL_FLAG));
    let mut places: Vec<_> = played
        .map(|record| record.place)
        .chain(written.map(|(place, _)| place))
        .collect();
    if places.is_empty() {
        places.extend(flag_in_variable(job).or_else(|| flag_in_unreadable_step(linter.files, job)));
    }
    for place in places {
        linter.report(
            &codes::PERSIST_EXTERNALLY,
            place,
            format!("`{}` deploys with `{EXTERNAL_FLAG}`", job.name),
            "remove the flag; only the production job may create rules, and it needs none",
        );
    }
}

/// A deploy that is given a variable in which the job may put the flag, on a branch that no play took.
fn flag_in_variable(job: &Job) -> Option<Place> {
    let commands: Vec<_> = written_commands(job).map(|(_, command)| command).collect();
    let assigned = commands.iter().filter_map(|command| {
        let (left, value) = command.split_once('=')?;
        Some((left.rsplit(' ').next()?.trim_end_matches('+'), value))
    });
    let declared = job
        .all_steps()
        .into_iter()
        .flat_map(|step| &step.variables)
        .chain(&job.variables);
    let holders: Vec<_> = assigned
        .chain(declared.map(|(name, value)| (name.as_str(), value.as_str())))
        .filter(|(name, value)| !name.is_empty() && value.contains(EXTERNAL_FLAG))
        .map(|(name, _)| name)
        .collect();
    let is_given = |command: &str| {
        let mut names = command.split('$').skip(1).filter_map(|rest| {
            rest.trim_start_matches(['{', '('])
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        });
        names.any(|name| holders.contains(&name))
    };
    written_deploys(job)
        .find(|(_, command)| is_given(command))
        .map(|(place, _)| place)
}

/// A deploy that is written out with the flag in PowerShell, or in the arguments of an action.
fn flag_in_unreadable_step(files: &Files, job: &Job) -> Option<Place> {
    let has_flag = |place: &Place| {
        let (file, start) = (files.of(*place), place.span.range().start);
        let column = start - file.text[..start].rfind('\n').map_or(0, |end| end + 1);
        let inside =
            |line: &&str| line.trim().is_empty() || line.len() - line.trim_start().len() >= column;
        let mut lines = file.text[start..].lines();
        let first = lines.next();
        let mut befores = first
            .into_iter()
            .chain(lines.take_while(inside))
            .filter_map(before_flag);
        befores.any(|before| before.split([' ', '"', '\'']).any(|word| word == "deploy"))
    };
    let unreadable = job
        .all_steps()
        .into_iter()
        .filter(|step| matches!(step.action, Action::Unreadable(_)));
    unreadable.map(|step| step.place).find(has_flag)
}

/// What comes before the flag on a line that is no comment or message.
fn before_flag(line: &str) -> Option<&str> {
    let (before, _) = line.split_once(EXTERNAL_FLAG)?;
    let prose = ["#", "echo ", "grep ", "Write-", "name:", "Name:"];
    (!prose.iter().any(|mark| before.contains(mark))).then_some(before)
}

/// The flag may also reach opentide through an action or a program that the model does not know.
pub fn list_strays(linter: &mut Linter) {
    if linter
        .found
        .findings
        .iter()
        .any(|finding| finding.code.id == codes::PERSIST_EXTERNALLY.id)
    {
        return;
    }
    for file in linter.files.opened() {
        let uses = |line| before_flag(line).is_some();
        if let Some(index) = file.text.lines().position(uses) {
            linter.unchecked(format!(
                "whether the `{EXTERNAL_FLAG}` at {}:{} reaches a deploy",
                file.path.display(),
                index + 1
            ));
        }
    }
}
