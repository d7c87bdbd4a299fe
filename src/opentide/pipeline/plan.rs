//! A pipeline that is ready to be run: its jobs, and the files that they call.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::opentide::harness::{self, Dialect, Process, Sandbox, Subject};
use crate::opentide::legs::USAGE_ERROR;
use crate::pipeline::files::Files;
use crate::pipeline::job::Job;
use crate::pipeline::{self, Layout, Provider, Survey, lint};
use crate::runner::{Probe, Step, Stop};
use crate::text;
use crate::workspace::git;

pub struct Plan {
    /// The production job.
    pub job: Job,
    pub survey: Survey,
    /// The jobs that deploy when a request starts them. Failing any, the production job.
    pub for_requests: Vec<Job>,
    /// The repository's scripts and templates, by path.
    pub support: Vec<(String, String)>,
}

impl Plan {
    /// Reads a team's own file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let path = path.canonicalize()?;
            let folder = path.parent().unwrap_or(&path);
            let above_workflows = folder
                .ancestors()
                .nth(2)
                .filter(|_| folder.ends_with(".github/workflows"));
            let top = above_workflows.or(git::top_level(folder)).unwrap_or(folder);
            let (files, path) = (Files::new(top), path.strip_prefix(top)?);
            // Linting plays every branch of the job, and so opens every script that it may call.
            lint::lint(&files, &[path], &Layout::default());
            Self::from_file(&files, path)
        };
        read().with_context(|| format!("cannot use the pipeline {}", path.display()))
    }

    /// Asks the subject for its pipeline.
    pub(super) fn generated(
        subject: &Subject,
        provider: Provider,
        dialect: Dialect,
        probe: &Probe,
    ) -> Step<Self> {
        let sandbox = Sandbox::new(dialect, harness::Layout::Root, probe.timeout())?;
        sandbox.configure(&[super::forge::TENANT])?;
        let arguments = ["setup", "ci", provider.name(), "--yes"];
        let output = Process::run(sandbox.subject(subject).args(arguments), probe.timeout())?;
        let command = arguments.join(" ");
        if output.code == USAGE_ERROR {
            return Err(Stop::inapplicable(format_args!(
                "the CLI has no `{command}`; give --pipeline FILE"
            )));
        }
        let files = Files::new(&sandbox.checkout);
        let read = |path: &Path| Self::from_file(&files, path.strip_prefix(&sandbox.checkout)?);
        let written = lint::pipelines_in(&sandbox.checkout)
            .iter()
            .map(|path| read(path))
            .reduce(Result::or);
        let plan = written.unwrap_or_else(|| {
            Err(anyhow!(
                "{}: {}",
                output.ending(),
                text::clip(output.stderr.trim(), 300)
            ))
        });
        plan.map_err(|error| {
            Stop::blocked(format_args!(
                "`{command}` gave no pipeline to run: {error:#}"
            ))
        })
    }

    fn from_file(files: &Files, path: &Path) -> Result<Self> {
        let file = files.open(path)?;
        let jobs = pipeline::read(files, &file).map_err(|error| anyhow!(error.message))?;
        let production = jobs
            .iter()
            .find_map(|job| Some((job.clone(), Survey::of(files, job)?)));
        let (job, survey) =
            production.context("no job can be seen to run `opentide deploy --strategy RELEASE`")?;
        let deploys = |job: &Job| pipeline::deploys_for_requests(files, job, &survey.layout);
        let mut for_requests: Vec<_> = jobs
            .into_iter()
            .filter(|job| job.runs_on_requests && deploys(job))
            .collect();
        if for_requests.is_empty() && deploys(&job) {
            for_requests.push(job.clone());
        }
        let followed = files
            .opened()
            .into_iter()
            .filter(|file| file.followed.get() && !may_hold_credentials(&file.path));
        let support = followed
            .map(|file| (file.path.display().to_string(), file.text.clone()))
            .collect();
        Ok(Self {
            job,
            survey,
            for_requests,
            support,
        })
    }
}

fn may_hold_credentials(path: &Path) -> bool {
    path.iter()
        .any(|name| name == ".opentide" || name.to_string_lossy().ends_with(".env"))
}
