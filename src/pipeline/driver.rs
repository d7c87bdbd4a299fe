//! Takes a job through its steps as its provider would, on a real machine or a model of one.

use super::context::{Context, Status, Trigger, Variables};
use super::files::{Place, Script};
use super::job::{Action, Job, Step};
use super::{Provider, UNKNOWN};

pub struct Launch<'a> {
    pub step: Place,
    pub script: &'a Script,
    pub options: &'a [String],
    pub variables: &'a Variables,
    pub directory: &'a str,
}

pub trait Machine {
    type Error;

    /// Runs one script in a new shell. Returns how it ended, and what it printed.
    fn shell(&mut self, launch: &Launch) -> Result<(Status, String), Self::Error>;
    /// Reads and removes a file by which a step speaks to the provider.
    fn take_file(&mut self, path: &str) -> String;
    /// Meets something that cannot be emulated. Unless this fails, the step is taken to succeed.
    fn unreadable(&mut self, step: Place, what: &str) -> Result<(), Self::Error>;
}

#[derive(Debug, Default)]
pub struct Ending {
    pub failed: bool,
    /// The setting by which a failure was passed over.
    pub tolerated: Option<Place>,
    /// Each step that did not run, and the condition that kept it from running.
    pub skipped: Vec<(Place, Place)>,
    pub log: String,
}

pub fn run<M: Machine>(job: &Job, trigger: &Trigger, machine: &mut M) -> Result<Ending, M::Error> {
    let mut run = Run {
        context: Context::new(job, trigger),
        trigger,
        machine,
        ending: Ending::default(),
    };
    let failed = run.steps(&job.steps)? != Status::Success;
    Ok(Ending {
        failed: failed && job.tolerated.is_none(),
        tolerated: job.tolerated.filter(|_| failed).or(run.ending.tolerated),
        ..run.ending
    })
}

struct Run<'a, M> {
    context: Context,
    trigger: &'a Trigger,
    machine: &'a mut M,
    ending: Ending,
}

impl<M: Machine> Run<'_, M> {
    fn steps(&mut self, steps: &[Step]) -> Result<Status, M::Error> {
        let mut status = Status::Success;
        for step in steps {
            self.context.status = status;
            let outcome = self.admits(step)?.then(|| self.step(step)).transpose()?;
            let excused = step.tolerated.filter(|_| outcome == Some(Status::Failure));
            let conclusion = if excused.is_some() {
                Some(Status::Success)
            } else {
                outcome
            };
            self.ending.tolerated = excused.or(self.ending.tolerated);
            if let Some(bad @ (Status::Failure | Status::Cancelled)) = conclusion
                && status != Status::Cancelled
            {
                status = bad;
            }
            for (key, result) in [("outcome", outcome), ("conclusion", conclusion)] {
                self.record(
                    step,
                    key,
                    result.map_or("skipped", |status| status.word(Provider::Github)),
                );
            }
        }
        Ok(status)
    }

    fn record(&mut self, step: &Step, key: &str, value: &str) {
        if let Some(id) = &step.id {
            self.context
                .facts
                .insert(format!("steps.{id}.{key}"), value.to_owned());
        }
    }

    fn admits(&mut self, step: &Step) -> Result<bool, M::Error> {
        let condition = step.condition.as_ref();
        let text = condition.map_or("success()", |condition| &condition.text);
        let truth = self.context.evaluate(text).truth();
        match truth {
            None => self
                .machine
                .unreadable(step.place, "the step's condition")?,
            Some(false) => self.ending.skipped.push((
                step.place,
                condition.map_or(step.place, |text| text.place(0)),
            )),
            Some(true) => {}
        }
        Ok(truth != Some(false))
    }

    fn step(&mut self, step: &Step) -> Result<Status, M::Error> {
        let mut own = self.context.clone();
        match own.provider {
            Provider::Github => {}
            Provider::Gitlab => own.set("CI_JOB_STATUS", own.status.word(own.provider).into()),
            Provider::Azure => own.set("Agent.JobStatus", own.status.word(own.provider).into()),
        }
        for (name, value) in &step.variables {
            own.variables.insert(name.clone(), own.value(value));
        }
        match &step.action {
            Action::Harmless => Ok(Status::Success),
            Action::Unreadable(what) => {
                self.machine.unreadable(step.place, what)?;
                self.record(step, "outputs", &UNKNOWN.to_string());
                Ok(Status::Success)
            }
            Action::Group(steps) => {
                self.context = own;
                self.steps(steps)
            }
            Action::Shell(script, options) => {
                let directory = own.value(step.directory.as_deref().unwrap_or("."));
                let directory = std::path::Path::new(&self.trigger.checkout).join(directory);
                let (status, output) = self.machine.shell(&Launch {
                    step: step.place,
                    script: &script.rewritten(own.script(&script.text)),
                    options,
                    variables: &own.variables,
                    directory: &directory.to_string_lossy(),
                })?;
                let status = self.listen(step, status, &output);
                self.ending.log += &output;
                Ok(status)
            }
        }
    }

    /// Takes in what a step told the provider.
    fn listen(&mut self, step: &Step, mut status: Status, output: &str) -> Status {
        let mut take = |name| {
            self.machine
                .take_file(&format!("{}/{name}", self.trigger.temporary))
        };
        match self.context.provider {
            Provider::Gitlab => {}
            Provider::Github => {
                let (variables, outputs) = (take("env"), take("output"));
                for (name, value) in assignments(&variables) {
                    self.context.set(name, value);
                }
                for (name, value) in assignments(&outputs) {
                    self.record(step, &format!("outputs.{name}"), &value);
                }
            }
            Provider::Azure => {
                let commands = output
                    .lines()
                    .filter_map(|line| line.split_once("##vso[task.")?.1.split_once(']'));
                for (command, value) in commands {
                    let property = |key: &str| {
                        command
                            .split([' ', ';'])
                            .find_map(|word| word.strip_prefix(key))
                    };
                    if let Some(name) =
                        property("variable=").filter(|_| command.starts_with("setvariable"))
                    {
                        // Azure makes up a name for a step that has none.
                        let owner = Some(step.id.as_deref().unwrap_or("step"))
                            .filter(|_| command.to_lowercase().contains("isoutput=true"));
                        let name = owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}"));
                        self.context.set(&name, value.to_owned());
                    } else if property("result=") == Some("Failed") && status == Status::Success {
                        status = Status::Failure;
                    }
                }
            }
        }
        status
    }
}

/// GitHub's `name=value` lines, and its `name<<END` blocks.
fn assignments(text: &str) -> Vec<(&str, String)> {
    let (mut lines, mut found) = (text.lines(), Vec::new());
    while let Some(line) = lines.next() {
        match line
            .split_once("<<")
            .filter(|(name, _)| !name.contains('='))
        {
            Some((name, end)) => {
                let block: Vec<_> = lines.by_ref().take_while(|line| *line != end).collect();
                found.push((name, block.join("\n")));
            }
            None => found.extend(
                line.split_once('=')
                    .map(|(name, value)| (name, value.to_owned())),
            ),
        }
    }
    found
}
