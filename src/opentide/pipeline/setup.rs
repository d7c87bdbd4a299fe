//! `setup`: the files that a repository starts with. None that exists is ever rewritten.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::template::{self, Project};
use crate::pipeline::{Layout, Provider};
use crate::workspace::{Workspace, git};

/// The shards beside this cache must be committed.
pub const IGNORE: &str = ".opentide/states/sharing.jsonl\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Written {
    Created,
    /// It was there already, with this content.
    Unchanged,
    /// It was there already, with other content.
    Kept,
}

pub fn write_new(path: &Path, text: &str) -> Result<Written> {
    let create = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match File::create_new(path) {
            Ok(mut file) => {
                let written = file.write_all(text.as_bytes());
                // Half a file would be kept by every later run.
                written
                    .inspect_err(|_| drop(fs::remove_file(path)))
                    .map(|()| Written::Created)
            }
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            Err(_) if crate::source::read(path).is_ok_and(|present| present == text) => {
                Ok(Written::Unchanged)
            }
            Err(_) => Ok(Written::Kept),
        }
    };
    create().with_context(|| format!("cannot write {}", path.display()))
}

/// The pipeline for a workspace whose repository starts at `top`.
pub fn pipeline(
    provider: Provider,
    workspace: &Workspace,
    top: &Path,
    branch: Option<&str>,
) -> Result<String> {
    let branch = branch.map_or_else(|| default_branch(top), str::to_owned);
    let layout = Layout::of(workspace, top);
    // Every provider expands some of the other characters.
    let plain = |text: &str| !text.contains(|c: char| c.is_control() || "$`\\*?[".contains(c));
    ensure!(
        plain(&branch)
            && !branch.is_empty()
            && !branch.starts_with('-')
            && !branch.contains([' ', ':', '~', '^']),
        "`{branch}` cannot be the default branch of a pipeline; name another with --default-branch"
    );
    let rules = layout.rule("");
    ensure!(
        plain(&rules),
        "a pipeline cannot name the folder `{rules}` safely; rename it"
    );
    Ok(template::render(
        provider,
        &Project {
            branch,
            layout,
            credentials: credentials(workspace),
        },
    ))
}

/// The remote's default branch, else the one that is checked out, else `main`.
fn default_branch(top: &Path) -> String {
    let target = |reference, prefix| {
        let name = git::run(top, &["symbolic-ref", "--quiet", reference], &[], &[0]).ok()?;
        Some(
            String::from_utf8_lossy(&name)
                .trim()
                .strip_prefix(prefix)?
                .to_owned(),
        )
    };
    (target("refs/remotes/origin/HEAD", "refs/remotes/origin/")
        .or_else(|| target("HEAD", "refs/heads/")))
    .unwrap_or_else(|| "main".into())
}

/// The variables that enabled tenants name as `"$NAME"`.
fn credentials(workspace: &Workspace) -> Vec<String> {
    let platforms = workspace
        .config
        .platforms
        .values()
        .filter(|platform| platform.enabled);
    let setups = platforms
        .flat_map(|platform| &platform.tenants)
        .filter_map(|tenant| tenant.get("setup")?.as_table());
    let names = setups
        .flat_map(|setup| setup.values())
        .filter_map(|value| value.as_str()?.strip_prefix('$'));
    let is_name = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    names
        .filter(is_name)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(str::to_owned)
        .collect()
}
