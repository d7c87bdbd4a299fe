//! A CLI as the target of the suite.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use serde_json::Value;

use super::harness::{Dialect, Layout, Process, Rule, Sandbox, Selector, Subject};
use super::legs::{self, Scenario, USAGE_ERROR};
use super::pipeline::{self, Plan};
use crate::runner::{Probe, Session, Step, Stop, Target};

/// Long enough for a rule to live a whole life, short enough that one broken shard does not
/// silence a walk for long.
const WALK_LENGTH: usize = 25;

pub struct Cli {
    pub subject: Subject,
    /// As the user typed it; `None` for the built-in reference.
    command: Option<String>,
    asked: Option<Dialect>,
    /// A team's own pipeline, to run in place of those that the CLI writes.
    pipeline: Option<(PathBuf, Plan)>,
    /// The dialects that legs may use, the preferred one first.
    spoken: OnceLock<Step<Vec<Dialect>>>,
}

impl Cli {
    pub fn new(command: &str, dialect: Option<Dialect>) -> Result<Self> {
        Ok(Self {
            subject: Subject::parse(command)?,
            command: Some(command.to_owned()),
            asked: dialect,
            pipeline: None,
            spoken: OnceLock::new(),
        })
    }

    /// The reference, or the fault or variant named by `acting_as`. It speaks both dialects.
    pub fn reference(acting_as: Option<&str>, dialect: Option<Dialect>) -> Result<Self> {
        let arguments = acting_as.map(|name| ["sabotage", "--act-as", name, "--"]);
        let spoken = dialect.map_or(vec![Dialect::Strategy, Dialect::Plan], |only| vec![only]);
        Ok(Self {
            subject: Subject::built_in(arguments.as_slice().as_flattened())?,
            command: None,
            asked: dialect,
            pipeline: None,
            spoken: OnceLock::from(Ok(spoken)),
        })
    }

    pub fn with_pipeline(self, file: Option<&Path>) -> Result<Self> {
        let read = |file: &Path| Plan::read(file).map(|plan| (file.to_owned(), plan));
        Ok(Self {
            pipeline: file.map(read).transpose()?,
            ..self
        })
    }

    /// The dialect for a leg that needs `only`, or for one that works in both.
    pub fn dialect(&self, probe: &Probe, only: Option<Dialect>) -> Step<Dialect> {
        let spoken = self.spoken.get_or_init(|| self.detect(probe)).clone()?;
        let fits = |dialect: &Dialect| only.is_none_or(|only| only == *dialect);
        spoken.into_iter().find(fits).ok_or_else(|| {
            let flag = only.map(Dialect::flag).unwrap_or_default();
            Stop::inapplicable(format_args!(
                "this holds only for a CLI that is driven with {flag}"
            ))
        })
    }

    /// A wrong dialect would fail every leg and say nothing about the contract, so ask first.
    fn detect(&self, probe: &Probe) -> Step<Vec<Dialect>> {
        let (first, other) = match self.asked {
            Some(Dialect::Plan) => (Dialect::Plan, Dialect::Strategy),
            _ => (Dialect::Strategy, Dialect::Plan),
        };
        if self.accepts(probe, first)? || !self.accepts(probe, other)? {
            return Ok(vec![first]);
        }
        let finding = format!(
            "the CLI refuses {} and accepts {}",
            first.flag(),
            other.flag()
        );
        if self.asked.is_some() {
            return Err(Stop::blocked(format_args!(
                "{finding}; change or drop --dialect"
            )));
        }
        probe.note(finding);
        Ok(vec![other])
    }

    fn accepts(&self, probe: &Probe, dialect: Dialect) -> Step<bool> {
        let sandbox = Sandbox::new(dialect, Layout::Root, probe.timeout())?;
        sandbox.configure(&["acme"])?;
        sandbox.write_rule(&Rule::named("alpha"))?;
        sandbox.commit_every_rule(false)?;
        let mut command = sandbox.subject(&self.subject);
        command.args(["--json", "deploy", "--dry-run"]);
        command.args(dialect.arguments(Selector::Release).unwrap_or_default());
        Ok(Process::run(&mut command, probe.timeout())?.code != USAGE_ERROR)
    }

    fn play_one(&self, scenario: &Scenario, probe: &Probe) -> Step {
        legs::play(
            scenario,
            &self.subject,
            self.dialect(probe, scenario.dialect)?,
            probe,
        )
    }
}

impl Target for Cli {
    fn describe(&self) -> String {
        let command = self.command.as_ref();
        command.map_or_else(
            || "the built-in reference".into(),
            |command| format!("`{command}`"),
        )
    }

    fn arguments(&self) -> Vec<String> {
        let command = self.command.iter().flat_map(|command| ["--cmd", command]);
        let dialect = (self.asked.iter())
            .flat_map(|dialect| ["--dialect", dialect.flag().trim_start_matches('-')]);
        let pipeline = (self.pipeline.iter())
            .flat_map(|(file, _)| ["--pipeline".into(), file.display().to_string()]);
        command
            .chain(dialect)
            .map(String::from)
            .chain(pipeline)
            .collect()
    }

    fn run(&self, session: &Session) {
        let dialect = match session.aside(|probe| self.dialect(probe, None)) {
            Ok(dialect) => dialect,
            Err(stop) => return session.settle_rest(&stop),
        };
        session.in_parallel(
            &legs::BUILT_IN,
            |leg| &leg.id,
            |leg, probe| self.play_one(leg, probe),
        );
        let own = self.pipeline.as_ref().map(|(_, plan)| plan);
        pipeline::run(session, &self.subject, dialect, own);
    }

    fn play(&self, probe: &Probe, scenario: &Value) -> Step {
        let scenarios = legs::from_file(scenario)?;
        scenarios
            .iter()
            .try_for_each(|scenario| self.play_one(scenario, probe))
    }

    fn walk_length(&self) -> Option<usize> {
        Some(WALK_LENGTH)
    }
}
