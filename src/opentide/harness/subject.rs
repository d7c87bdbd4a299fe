//! The CLI under test, and how each edition spells a deploy.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

/// A program and the arguments that come before every subcommand.
#[derive(Clone, Debug)]
pub struct Subject {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

impl Subject {
    /// This binary, with `arguments` in front of each command.
    pub fn built_in(arguments: &[&str]) -> Result<Self> {
        Ok(Self {
            program: std::env::current_exe().context("cannot find shakedown's own binary")?,
            arguments: arguments.iter().map(OsString::from).collect(),
        })
    }

    /// Reads a path or a shell-style command line. Relative paths are made absolute, because
    /// the command will run in other folders.
    pub fn parse(line: &str) -> Result<Self> {
        let words = if Path::new(line).is_file() {
            vec![line.to_owned()]
        } else {
            shlex::split(line).with_context(|| format!("`{line}` has an unclosed quote"))?
        };
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let anchored = |word: &String| match std::path::absolute(word) {
            Ok(path) if path.is_file() => path.into_os_string(),
            _ => word.into(),
        };
        Ok(Self {
            program: locate(program)?,
            arguments: arguments.iter().map(anchored).collect(),
        })
    }
}

fn locate(program: &str) -> Result<PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&search).filter(|_| !program.contains('/'));
    let executable = |path: &PathBuf| {
        (path.metadata()).is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
    };
    let found = (on_path.map(|folder| folder.join(program)))
        .chain([program.into()])
        .find(executable)
        .with_context(|| format!("`{program}` is not an executable file, here or on the PATH"))?;
    // Symlinks stay: a virtualenv's interpreter finds its packages through its own path.
    Ok(std::path::absolute(found)?)
}

/// How a CLI is told what to deploy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// `deploy --strategy RELEASE`, as in opentide 0.17
    Strategy,
    /// `deploy --plan PRODUCTION`, as in RFC 0010 and opentide up to 0.16
    Plan,
}

/// Which run a deploy is. `Release` and `Preview` exist in both dialects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    #[default]
    Release,
    Preview,
    /// Both strategies at once, or the plan `FULL`.
    Full,
    Always,
    Manual,
    Debug,
}

impl Dialect {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Strategy => "--strategy",
            Self::Plan => "--plan",
        }
    }

    /// The arguments that select a run, or `None` if this dialect has no such run.
    pub fn arguments(self, selector: Selector) -> Option<Vec<&'static str>> {
        let names: &[&str] = match (self, selector) {
            (Self::Strategy, Selector::Release) => &["RELEASE"],
            (Self::Strategy, Selector::Preview) => &["PREVIEW"],
            (Self::Strategy, Selector::Full) => &["PREVIEW", "RELEASE"],
            (Self::Strategy, _) => return None,
            (Self::Plan, Selector::Release) => &["PRODUCTION"],
            (Self::Plan, Selector::Preview) => &["STAGING"],
            (Self::Plan, Selector::Full) => &["FULL"],
            (Self::Plan, Selector::Always) => &["ALWAYS"],
            (Self::Plan, Selector::Manual) => &["MANUAL"],
            (Self::Plan, Selector::Debug) => &["DEBUG"],
        };
        Some(names.iter().flat_map(|name| [self.flag(), name]).collect())
    }
}
