//! The options that `run` and `explore` share: what to test, and how to report.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;

use super::{Exit, Globals, output};
use crate::report::{self, legs};
use crate::runner::results::RunReport;
use crate::runner::{Build, Settings, Suite, Target};

#[derive(Args)]
pub struct TargetOptions {
    /// The host to test [default: the built-in reference]
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    /// Trust the certificates in this PEM file instead of the public roots
    #[arg(
        long,
        value_name = "FILE",
        env = "SSL_CERT_FILE",
        hide_env_values = true
    )]
    pub ca_cert: Option<PathBuf>,
    #[command(flatten)]
    pub openwop: super::openwop::HostOptions,
    #[command(flatten)]
    pub openagents: super::openagents::FixtureOptions,
    #[command(flatten)]
    opentide: super::opentide::TargetOptions,
}

impl TargetOptions {
    /// The options given, each with the suites that take it.
    fn given(&self) -> Vec<(&'static str, &'static [&'static str])> {
        let options: &[(bool, &str, &[&str])] = &[
            (self.url.is_some(), "--url", &["openwop", "openagents"]),
            (
                self.openagents.target_file.is_some(),
                "--target",
                &["openagents"],
            ),
            (
                self.openwop.gated_agent.is_some(),
                "--gated-agent",
                &["openwop"],
            ),
            (self.opentide.cmd.is_some(), "--cmd", &["opentide"]),
            (self.opentide.dialect.is_some(), "--dialect", &["opentide"]),
            (
                self.opentide.pipeline.is_some(),
                "--pipeline",
                &["opentide"],
            ),
        ];
        options
            .iter()
            .filter(|(given, ..)| *given)
            .map(|&(_, flag, suites)| (flag, suites))
            .collect()
    }

    /// An option for another suite must not be ignored: the reference would pass in its place.
    pub fn check_suite(&self, suite: Option<&dyn Suite>) -> Result<()> {
        for (flag, suites) in self.given() {
            if !suite.is_some_and(|suite| suites.contains(&suite.name())) {
                bail!("{flag} needs the suite {}", crate::text::list(suites, "or"));
            }
        }
        Ok(())
    }

    /// What the options name, or else the reference.
    pub fn open(&self, suite: &dyn Suite) -> Result<Box<dyn Target>> {
        let named: Option<Box<dyn Target>> = match suite.name() {
            "openagents" => super::openagents::target(self)?,
            "openwop" => super::openwop::target(self)?,
            "opentide" => Some(Box::new(self.opentide.open()?)),
            _ => None,
        };
        named.map_or_else(|| suite.reference(Build::default()), Ok)
    }
}

#[derive(Args)]
pub struct ReportOptions {
    /// Seconds that one request, command or wait may take
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// How many independent legs run at once [default: twice the cores]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Also write the report to this folder, as JSON, JUnit, Markdown and HTML
    #[arg(long, value_name = "DIR")]
    pub report: Option<PathBuf>,
    /// List every leg, and every recorded exchange of a failure
    #[arg(long, short)]
    verbose: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse::<f64>().ok();
    seconds
        .filter(|seconds| *seconds > 0.0 && *seconds <= 86_400.0)
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds, above 0 and up to 86400")
}

impl ReportOptions {
    /// Also makes the report folder, so that a bad one is found before the run and not after.
    pub fn begin(&self) -> Result<Settings> {
        self.report
            .as_deref()
            .map(output::create_folder)
            .transpose()?;
        crate::interrupt::catch()?;
        let jobs = self.jobs.map_or(Settings::default().jobs, usize::from);
        Ok(Settings {
            timeout: self.timeout,
            jobs,
            progress: output::progress(),
        })
    }

    pub(super) fn deliver(&self, report: &RunReport, globals: &Globals) -> Result<Exit> {
        if globals.json {
            output::print_json(report)?;
        } else {
            output::print(&legs::terminal::render(report, self.verbose))?;
        }
        if let Some(folder) = &self.report {
            output::write_file(&folder.join("report.json"), &report::json(report)?)?;
            output::write_file(&folder.join("junit.xml"), &legs::junit::render(report)?)?;
            output::write_file(&folder.join("report.md"), &legs::markdown::render(report))?;
            output::write_file(&folder.join("report.html"), &report::html::run(report))?;
        }
        Ok(report.verdict.into())
    }
}
