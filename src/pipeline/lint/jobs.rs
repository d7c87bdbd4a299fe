//! What a job's settings and text must say, and what holds for every job.

use super::trial::{first, is_push};
use super::{Linter, codes};
use crate::pipeline::files::{Files, Place};
use crate::pipeline::job::{Action, Job, Queue};
use crate::pipeline::model::{Event, Outcome};
use crate::pipeline::{EXTERNAL_FLAG, Provider, shell};

/// Requirement 1.
pub fn serialised(linter: &mut Linter, job: &Job) {
    let (code, message, help) = match (job.provider, job.queue) {
        (Provider::Github, Queue::NewestOnly) => (
            &codes::CONCURRENCY_GROUP,
            "the production job is in a concurrency group, where GitHub cancels a waiting run",
            "remove `concurrency`; the overlay and the replay deal with runs that overlap",
        ),
        (Provider::Gitlab, Queue::Overlapping) => (
            &codes::RESOURCE_GROUP_MISSING,
            "production jobs share no resource group, so two can create the same rule",
            "add `resource_group: opentide-production` to the job",
        ),
        (Provider::Azure, Queue::NewestOnly) => (
            &codes::LOCK_NOT_SEQUENTIAL,
            "the production stage's lock is not sequential, so Azure cancels waiting runs",
            "set `lockBehavior: sequential` on the stage or at the root of the file",
        ),
        (Provider::Azure, _) if !comments(linter.files, job).contains("exclusive lock") => (
            &codes::LIMIT_UNSTATED,
            "no comment says that `lockBehavior` works only with an Exclusive Lock check",
            "add that comment, and the check to the environment or pool that the stage uses",
        ),
        _ => return,
    };
    match &job.incomplete {
        Some(reason) => {
            linter.unchecked(format!("`{}` in `{}`, since {reason}", code.id, job.name))
        }
        None => linter.report(code, job.queue_place, message, help),
    }
}

/// The comments of the files that define the job, as one line in lower case.
pub fn comments(files: &Files, job: &Job) -> String {
    let files = [job.place, job.queue_place].map(|place| files.of(place));
    let lines = files.iter().flat_map(|file| file.text.lines());
    let comments = lines.filter_map(|line| {
        line.strip_prefix('#')
            .or(line.split_once(" #").map(|(_, comment)| comment))
    });
    comments
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}

/// Whether this is a GitLab job whose comments say that a cancellation is not covered.
pub fn admits_cancellation(files: &Files, job: &Job) -> bool {
    const DENIALS: [&str; 8] = [
        "no", "not", "cannot", "never", "skips", "skipped", "loses", "lost",
    ];
    let denies = |word: &str| DENIALS.contains(&word) || word.ends_with("n't");
    let admits =
        |sentence: &str| sentence.contains("cancel") && sentence.split([' ', ',']).any(denies);
    job.provider == Provider::Gitlab && comments(files, job).split(['.', ';']).any(admits)
}

/// Every command of the job, whether or not a run reaches it.
fn written_commands(job: &Job) -> impl Iterator<Item = (Place, String)> {
    let read = |script| match shell::parse(script) {
        Ok(program) => program.commands,
        Err(_) => script
            .text
            .lines()
            .enumerate()
            .map(|(line, text)| (script.place(line), text.trim().to_owned()))
            .collect(),
    };
    job.scripts().flat_map(read)
}

/// Those that could be a deploy.
fn written_deploys(job: &Job) -> impl Iterator<Item = (Place, String)> {
    written_commands(job).filter(|(_, command)| {
        !["echo ", "printf ", "grep ", "git ", "#"]
            .iter()
            .any(|start| command.starts_with(start))
            && command.split(' ').any(|word| word == "deploy")
    })
}

pub fn mentions_production(job: &Job) -> Option<Place> {
    let production = |command: &str| {
        let command = command.replace('=', " ");
        !command.contains("--dry-run")
            && ["--strategy RELEASE", "--plan PRODUCTION"]
                .iter()
                .any(|words| command.contains(words))
    };
    written_deploys(job)
        .find(|(_, command)| production(command))
        .map(|(place, _)| place)
}

pub fn external_persistence<'a>(
    linter: &mut Linter,
    job: &Job,
    runs: impl Iterator<Item = &'a Outcome>,
) {
    let records = runs.flat_map(|outcome| &outcome.records);
    let played =
        records.filter(|record| matches!(record.event, Event::Deploy { external: true, .. }));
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
    let prose = ["#", "echo ", "Write-", "name:", "Name:"];
    (!prose.iter().any(|mark| before.contains(mark))).then_some(before)
}

/// The flag may also reach opentide through an action or a program that the model does not know.
pub fn stray_flags(linter: &mut Linter) {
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

pub fn commits_no_state(linter: &mut Linter, job: &Job, outcome: &Outcome, request: bool) {
    let staged = || {
        first(&outcome.records, |event| {
            request && *event == Event::Staged { names_state: true }
        })
    };
    if let Some(record) = first(outcome.after_deploy(), is_push).or_else(staged) {
        let when = if request {
            "for a pull or merge request"
        } else {
            "although it is not the production job"
        };
        linter.report(
            &codes::STATE_OUTSIDE_PRODUCTION,
            record.place,
            format!("`{}` commits deployment state {when}", job.name),
            "commit state only in the production job, and run that only on the default branch",
        );
    }
}
