//! The formats of a `validate` report.

mod github;
mod gitlab;
mod human;
mod json;
mod junit;
mod sarif;
mod short;

use std::path::{Path, PathBuf};

use crate::validate::report::{Located, Report};
use crate::workspace::git;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Source frames
    Human,
    /// One line for each finding
    Short,
    /// opentide's JSON, with lines and columns
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML
    Junit,
    /// GitHub Actions annotations
    Github,
    /// A GitLab Code Quality report
    Gitlab,
}

pub fn render(report: &Report, format: Format, colour: bool) -> anyhow::Result<String> {
    // CI services resolve paths from the top of the repository; people, from where they stand.
    let repository = git::top_level(&report.workspace).unwrap_or(&report.workspace);
    Ok(match format {
        Format::Human => human::render(report, &terminal_base(report), colour),
        Format::Short => short::render(report, &terminal_base(report)),
        Format::Json => json::render(report)?,
        Format::Sarif => sarif::render(report, repository)?,
        Format::Junit => junit::render(report, repository)?,
        Format::Github => github::render(report, repository),
        Format::Gitlab => gitlab::render(report, repository)?,
    })
}

/// The working directory if the workspace is under it, else the workspace.
fn terminal_base(report: &Report) -> PathBuf {
    let here = std::env::current_dir()
        .ok()
        .filter(|here| report.workspace.starts_with(here) && here != Path::new("/"));
    here.unwrap_or_else(|| report.workspace.clone())
}

fn message_and_help(located: &Located) -> String {
    let finding = &located.finding;
    finding.help.as_ref().map_or_else(
        || finding.message.clone(),
        |help| format!("{} ({help})", finding.message),
    )
}
