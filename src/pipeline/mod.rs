//! CI pipelines: reading them, taking a job through its steps, and linting them.

pub mod context;
pub mod driver;
mod expression;
pub mod files;
pub mod job;
pub mod lint;
mod model;
mod predefined;
mod provider;
mod shell;
#[cfg(test)]
mod tests;

pub use model::Layout;
pub use provider::{Provider, read};

use files::Files;
use job::Job;
use model::{Deploy, Event, Situation, sample};

/// Stands in a text for a part that only the real job could know. A private-use character.
pub const UNKNOWN: char = '\u{f8ff}';

/// Programs whose work is to install others.
pub const INSTALLERS: [&str; 12] = [
    "apk", "apt", "apt-get", "cargo", "dnf", "pip", "pip3", "pipenv", "pipx", "poetry", "uv", "yum",
];

const EXTERNAL_FLAG: &str = "--persist-state-externally";

/// Whether a value of `--strategy` or `--plan` is that of the production job.
fn selects_production(selector: &str) -> bool {
    ["RELEASE", "PRODUCTION"].contains(&selector.to_uppercase().as_str())
}

/// If this is a production job, where it finds the workspace. `usual` holds unless the job names
/// another folder.
fn production_layout(files: &Files, job: &Job, usual: &Layout) -> Option<Layout> {
    let outcome = model::play(files, job, usual, Situation::default());
    outcome
        .records
        .into_iter()
        .find_map(|record| match record.event {
            Event::Deploy {
                dry: false,
                production: true,
                workspace,
                ..
            } => Some(Layout {
                workspace: if workspace.is_empty() {
                    usual.workspace.clone()
                } else {
                    workspace
                },
                rules: usual.rules.clone(),
            }),
            _ => None,
        })
}

/// What the model tells of a production job to those who run it for real.
pub struct Survey {
    pub layout: Layout,
    /// It commits the rule files that a deploy changes, which a job need not do.
    pub commits_rules: bool,
    /// It writes nothing back when cancelled, and says so, which the contract allows on GitLab.
    pub excused_on_cancellation: bool,
    /// It writes back only in GitLab's `after_script`, whose exit status GitLab ignores.
    pub writes_back_afterwards: bool,
    /// The first thing in it that the model does not know, and so may not be emulated well.
    pub doubt: Option<String>,
}

impl Survey {
    /// `None` unless this is a production job.
    pub fn of(files: &Files, job: &Job) -> Option<Self> {
        let written = || lint::mentions_production(job).map(|_| Layout::default());
        let layout = production_layout(files, job, &Layout::default()).or_else(written)?;
        let play = |deploy| {
            model::play(
                files,
                job,
                &layout,
                Situation {
                    deploy,
                    production: true,
                    promotes: &[sample::RULE],
                    ..Situation::default()
                },
            )
        };
        let promoting = play(Deploy::Creates);
        Some(Self {
            commits_rules: promoting.has_promotion(&layout),
            excused_on_cancellation: lint::admits_cancellation(files, job)
                && !play(Deploy::CreatesThenIsCancelled).has_id(),
            writes_back_afterwards: promoting.writes_back_afterwards(job).is_some(),
            doubt: promoting.doubts(files).next(),
            layout,
        })
    }
}

/// Whether this job deploys if a pull or merge request starts it.
pub fn deploys_for_requests(files: &Files, job: &Job, layout: &Layout) -> bool {
    let situation = Situation {
        request: true,
        ..Situation::default()
    };
    model::play(files, job, layout, situation)
        .deploy()
        .is_some()
}
