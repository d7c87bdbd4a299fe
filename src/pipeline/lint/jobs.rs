//! What a job's settings and text must say, and what holds for every job.

use super::trial::{first, is_push};
use super::{Linter, codes};
use crate::pipeline::files::{Files, Place};
use crate::pipeline::job::{Job, Queue};
use crate::pipeline::model::{Event, Outcome};
use crate::pipeline::{Provider, shell};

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
    const TOPICS: [&str; 12] = [
        "after_script",
        "binding",
        "commit",
        "cover",
        "id",
        "persist",
        "push",
        "record",
        "sav",
        "shard",
        "state",
        "writ",
    ];
    let denies = |word: &str| DENIALS.contains(&word) || word.ends_with("n't");
    let admits = |sentence: &str| {
        let words = || sentence.split([' ', ',', '`']);
        let is_topic = |word: &str| TOPICS.iter().any(|topic| word.starts_with(topic));
        sentence.contains("cancel") && words().any(denies) && words().any(is_topic)
    };
    job.provider == Provider::Gitlab && comments(files, job).split(['.', ';']).any(admits)
}

/// Every command of the job, whether or not a run reaches it.
pub fn written_commands(job: &Job) -> impl Iterator<Item = (Place, String)> {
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
pub fn written_deploys(job: &Job) -> impl Iterator<Item = (Place, String)> {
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
