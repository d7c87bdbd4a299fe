//! A CI job, in the same terms for every provider.

use super::Provider;
use super::files::{Place, Script};

#[derive(Clone, Debug)]
pub struct Job {
    pub provider: Provider,
    pub name: String,
    pub place: Place,
    /// The default branch. Empty if the file does not tell.
    pub branch: String,
    /// A pull or merge request is certain to start it.
    pub runs_on_requests: bool,
    pub queue: Queue,
    /// The setting that decides `queue`, or else the job.
    pub queue_place: Place,
    /// The setting that leaves the checkout without the right to push.
    pub read_only: Option<Place>,
    /// No step checks the repository out, so the file does not tell whether the job may push.
    pub implicit_checkout: bool,
    /// How many commits the checkout has; 0 for all.
    pub depth: usize,
    pub variables: Vec<(String, String)>,
    /// Those that it has instead when a request starts it.
    pub request_variables: Option<Vec<(String, String)>>,
    /// Azure gives it more variables than the file shows.
    pub has_variable_groups: bool,
    pub steps: Vec<Step>,
    /// The setting by which the pipeline passes although this job failed.
    pub tolerated: Option<Place>,
    /// Why some of its settings are not known.
    pub incomplete: Option<String>,
}

/// What the provider does with runs of a job that arrive while one is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Overlapping,
    OneAtATime,
    /// One at a time, and a newer run cancels a waiting one.
    NewestOnly,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub place: Place,
    pub id: Option<String>,
    /// Without one, the step runs while nothing has failed.
    pub condition: Option<Script>,
    pub variables: Vec<(String, String)>,
    pub directory: Option<String>,
    /// The setting by which its failure does not fail the job.
    pub tolerated: Option<Place>,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A script, and the options that the provider gives Bash.
    Shell(Script, Vec<String>),
    /// A composite action, whose steps see only each other's failures.
    Group(Vec<Step>),
    /// Known to leave the repository alone, such as installing Python.
    Harmless,
    /// What it is, for a message.
    Unreadable(String),
}

impl Job {
    pub fn new(provider: Provider, name: &str, place: Place, steps: Vec<Step>) -> Self {
        Self {
            provider,
            name: name.to_owned(),
            place,
            branch: String::new(),
            runs_on_requests: false,
            queue: Queue::Overlapping,
            queue_place: place,
            read_only: None,
            implicit_checkout: false,
            depth: 0,
            variables: Vec::new(),
            request_variables: None,
            has_variable_groups: false,
            steps,
            tolerated: None,
            incomplete: None,
        }
    }

    pub fn default_branch(&self) -> &str {
        if self.branch.is_empty() {
            "main"
        } else {
            &self.branch
        }
    }

    /// With those inside composite actions.
    pub fn all_steps(&self) -> Vec<&Step> {
        fn flatten(step: &Step) -> Vec<&Step> {
            match &step.action {
                Action::Group(inner) => [step]
                    .into_iter()
                    .chain(inner.iter().flat_map(flatten))
                    .collect(),
                _ => vec![step],
            }
        }
        self.steps.iter().flat_map(flatten).collect()
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.all_steps()
            .into_iter()
            .filter_map(|step| match &step.action {
                Action::Shell(script, _) => Some(script),
                _ => None,
            })
    }
}

impl Step {
    pub fn new(place: Place, action: Action) -> Self {
        Self {
            place,
            id: None,
            condition: None,
            variables: Vec::new(),
            directory: None,
            tolerated: None,
            action,
        }
    }
}

impl Action {
    pub fn shell(script: &Script, options: &str) -> Self {
        Self::Shell(
            script.clone(),
            options.split_whitespace().map(str::to_owned).collect(),
        )
    }
}
