//! `validate --check pipeline`: finds the production jobs, and tries each requirement on them.

pub mod codes;
mod external_flag;
mod jobs;
mod overlay;
mod publishing;
mod rule_files;
mod trial;
mod write_back;

use std::path::{Path, PathBuf};

use super::files::{Files, Place};
use super::job::Job;
use super::model::{self, Situation};
use super::{Layout, Provider};
use crate::validate::catalogue::Code;
use crate::validate::{Finding, Findings};
use crate::workspace::objects::has_yaml_name;
use crate::workspace::{Workspace, git};
pub use jobs::{admits_cancellation, mentions_production};
use trial::Trial;

const FOLDERS: [&str; 4] = [
    ".github/workflows",
    ".azure-pipelines",
    ".azuredevops",
    ".pipelines",
];
const NAMES: [&str; 3] = [".gitlab-ci", "azure-pipelines", ".azure-pipelines"];

/// Lints the `named` files, or else every pipeline in a usual place.
pub fn check(workspace: &Workspace, named: &[PathBuf]) -> Findings {
    let own = !pipelines_in(&workspace.root).is_empty();
    let top = git::top_level(&workspace.root)
        .filter(|_| !own)
        .unwrap_or(&workspace.root);
    let locate = |path: &PathBuf| {
        path.canonicalize()
            .unwrap_or_else(|_| workspace.root.join(path))
    };
    let paths = if named.is_empty() {
        pipelines_in(top)
    } else {
        named.iter().map(locate).collect()
    };
    let paths: Vec<_> = paths
        .iter()
        .map(|path| path.strip_prefix(top).unwrap_or(path))
        .collect();
    let files = Files::new(top);
    let mut found = lint(&files, &paths, &Layout::of(workspace, top));
    found.covered = (!named.is_empty()).then(|| {
        files
            .opened()
            .iter()
            .map(|file| top.join(&file.path))
            .collect()
    });
    found
}

pub fn pipelines_in(top: &Path) -> Vec<PathBuf> {
    let list = |folder: &str| {
        let entries = std::fs::read_dir(top.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| has_yaml_name(path))
    };
    let usual_name = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        NAMES.iter().any(|start| name.starts_with(start))
    };
    let mut paths: Vec<_> = list("")
        .filter(usual_name)
        .chain(FOLDERS.into_iter().flat_map(list))
        .collect();
    paths.sort();
    paths
}

pub fn lint(files: &Files, paths: &[&Path], usual: &Layout) -> Findings {
    let mut linter = Linter {
        files,
        found: Findings::default(),
    };
    let jobs = linter.read(paths);
    let (mut production, mut unsure) = (false, Vec::new());
    for job in &jobs {
        let layout = super::production_layout(files, job, usual);
        let play = |request| {
            model::play(
                files,
                job,
                layout.as_ref().unwrap_or(usual),
                Situation {
                    request,
                    production: layout.is_some() && !request,
                    ..Situation::default()
                },
            )
        };
        let (on_push, on_request) = (play(false), job.runs_on_requests.then(|| play(true)));
        external_flag::check(&mut linter, job, on_request.iter().chain([&on_push]));
        on_request
            .iter()
            .for_each(|outcome| jobs::commits_no_state(&mut linter, job, outcome, true));
        if let Some(layout) = &layout {
            production = true;
            jobs::serialised(&mut linter, job);
            Trial::run(&mut linter, job, layout, &on_push);
        } else if let Some(place) = jobs::mentions_production(job) {
            production = true;
            jobs::serialised(&mut linter, job);
            let at = files.describe(place);
            linter.unchecked(format!(
                "the scripts of `{}`, which cannot be followed as far as the deploy at {at}",
                job.name
            ));
            linter.found.unchecked.extend(on_push.doubts(files));
        } else {
            if !on_push.deploys_in_doubt() {
                jobs::commits_no_state(&mut linter, job, &on_push, false);
            }
            let about = |doubt: String| {
                format!(
                    "whether `{}` is a production job, as it depends on {doubt}",
                    job.name
                )
            };
            let deploys = on_push.deploy().is_some() || jobs::written_deploys(job).next().is_some();
            unsure.extend(
                on_push
                    .doubts(files)
                    // Whatever a Git command does, it is no deploy.
                    .find(|doubt| !doubt.starts_with("`git "))
                    .map(|doubt| (deploys, about(doubt))),
            );
        }
    }
    external_flag::list_strays(&mut linter);
    let unsure = unsure
        .into_iter()
        .filter(|(deploys, _)| *deploys || !production);
    linter
        .found
        .unchecked
        .extend(unsure.map(|(_, doubt)| doubt));
    let unreadable = linter
        .found
        .findings
        .iter()
        .any(|finding| finding.code.id == codes::FILE_UNREADABLE.id);
    if !production && !unreadable && linter.found.unchecked.is_empty() {
        linter.found.findings.push(no_production_job(files, paths));
    }
    linter.found
}

fn no_production_job(files: &Files, paths: &[&Path]) -> Finding {
    let names: Vec<_> = Provider::ALL
        .iter()
        .map(|provider| provider.name())
        .collect();
    let help = format!(
        "`shakedown setup ci {}` writes one; name a pipeline that is kept elsewhere with --file",
        names.join("|")
    );
    let finding = match paths {
        [] => Finding::new(
            &codes::PRODUCTION_JOB_MISSING,
            "the repository has no pipeline file",
        ),
        [first, ..] => Finding::new(
            &codes::PRODUCTION_JOB_MISSING,
            "no job runs `opentide deploy --strategy RELEASE`",
        )
        .in_file(&files.root.join(first))
        .at(crate::source::Span::default()),
    };
    finding.help(help)
}

struct Linter<'a> {
    files: &'a Files,
    found: Findings,
}

impl Linter<'_> {
    /// A file that another one includes is read only as a part of that one.
    fn read(&mut self, paths: &[&Path]) -> Vec<Job> {
        let mut pipelines = Vec::new();
        for path in paths {
            let opened = self
                .files
                .open(path)
                .map_err(|error| (error.to_string(), error.span()));
            let read = opened.and_then(|file| match super::read(self.files, &file) {
                Ok(jobs) => Ok((file, jobs)),
                Err(error) => Err((error.message, Some(error.span))),
            });
            match read {
                Ok(pipeline) => pipelines.push(pipeline),
                Err((message, span)) => {
                    let finding = Finding::new(&codes::FILE_UNREADABLE, message);
                    self.found
                        .findings
                        .push(finding.in_file(&self.files.root.join(path)).at(span));
                }
            }
        }
        let roots = pipelines
            .into_iter()
            .filter(|(file, _)| !file.followed.get());
        roots.flat_map(|(_, jobs)| jobs).collect()
    }

    fn report(
        &mut self,
        code: &'static Code,
        place: Place,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let path = self.files.root.join(&self.files.of(place).path);
        let finding = Finding::new(code, message)
            .in_file(&path)
            .at(place.span)
            .help(help.into());
        let same = |known: &Finding| {
            (known.code.id, &known.file, known.span) == (code.id, &finding.file, finding.span)
        };
        if !self.found.findings.iter().any(same) {
            self.found.findings.push(finding);
        }
    }

    fn unchecked(&mut self, what: String) {
        if !self.found.unchecked.contains(&what) {
            self.found.unchecked.push(what);
        }
    }
}
