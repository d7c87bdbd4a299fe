//! `shakedown validate`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};

use super::{Exit, Globals, deploy, output};
use crate::report::findings::{self, Format};
use crate::validate::baseline::Baseline;
use crate::validate::catalogue::Check;
use crate::validate::scope::{self, Scope};
use crate::validate::{self, Request};
use crate::workspace::objects::{self, ObjectType};
use crate::workspace::{Workspace, config, locate, shard_folder};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    live: Option<Live>,
    /// A workspace folder, or object and shard files [default: the workspace around the working directory]
    paths: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Check only this object file: a path, or a bare name. Each must match (repeatable)
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check only the object with this uuid (repeatable)
    #[arg(long = "uuid", value_name = "UUID")]
    uuids: Vec<String>,
    /// Check only objects of this type (repeatable)
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<ObjectType>,
    /// Run one check only; the last one given wins
    #[arg(long, overrides_with = "check")]
    check: Option<Check>,
    /// How to print the findings [default: human]
    #[arg(long)]
    format: Option<Format>,
    /// Do not report the findings that this file lists, but do report its stale entries
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the present errors and warnings as a baseline
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Live {
    /// Refuse the rules that may not be sent to a vendor, as opentide does before a live check
    Query(deploy::Query),
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    if let Some(Live::Query(query)) = &arguments.live {
        return deploy::validate_query(query, globals);
    }
    let format = match (arguments.format, globals.json) {
        (None | Some(Format::Json), true) => Format::Json,
        (Some(_), true) => bail!("--json and --format ask for different formats"),
        (format, false) => format.unwrap_or(Format::Human),
    };
    let (workspace, scope) = arguments.subject(globals.repo.as_deref())?;
    ensure!(
        arguments.write_baseline.is_none() || scope.is_everything(),
        "--write-baseline needs a run over the whole workspace, or it would drop the other files' entries"
    );
    let baseline = arguments
        .baseline
        .as_deref()
        .map(|path| Baseline::read(path).map(|baseline| (baseline, path)))
        .transpose()?;
    let data = globals.data.clone().or_else(|| {
        std::env::var_os("OPENTIDE_DATA_ROOT")
            .filter(|root| !root.is_empty())
            .map(PathBuf::from)
    });
    let mut report = validate::run(
        &workspace,
        &Request {
            scope,
            check: arguments.check,
            data,
            strict: arguments.strict,
        },
    )?;
    (globals.seams.findings)(&mut report.findings);

    let written = |path| {
        let baseline = Baseline::of(&report);
        output::write_file(path, &baseline.render()?)?;
        anyhow::Ok((baseline, path))
    };
    if let Some((baseline, path)) = arguments
        .write_baseline
        .as_deref()
        .map(written)
        .transpose()?
        .or(baseline)
    {
        baseline.apply(
            &mut report,
            &scope::resolve(path).unwrap_or_else(|| path.to_owned()),
        );
    }
    output::print_plain(&findings::render(&report, format, output::wants_colour())?)?;
    let exit = Exit::clean_if(report.ok());
    // The process ends here, and freeing every finding first would only take time.
    std::mem::forget(report);
    Ok(exit)
}

impl Arguments {
    /// Sorts the positional paths into a workspace, objects and shards.
    fn subject(&self, repo: Option<&Path>) -> Result<(Workspace, Scope)> {
        let mut scope = Scope {
            files: self.files.clone(),
            shards: Vec::new(),
            uuids: self.uuids.clone(),
            types: self.types.clone(),
        };
        let mut roots = Vec::new();
        let mut whole = false;
        for path in &self.paths {
            if path.is_dir() {
                roots.push(locate::root(Some(path))?);
                whole = true;
                continue;
            }
            let from_repo = || scope::resolve(&repo?.join(path));
            let existing = [scope::resolve(path), from_repo()]
                .into_iter()
                .flatten()
                .find(|file| file.symlink_metadata().is_ok());
            let root = existing
                .as_deref()
                .and_then(Path::parent)
                .and_then(locate::enclosing);
            match existing {
                // Configuration bears on every object.
                Some(file)
                    if root
                        .as_ref()
                        .is_some_and(|root| file.starts_with(root.join(config::FOLDER))) =>
                {
                    whole = true
                }
                Some(file) if shard_folder::has_json_name(&file) => scope.shards.push(file),
                Some(file) => {
                    scope
                        .files
                        .push(if root.is_some() && path.parent() == Some(Path::new("")) {
                            file
                        } else {
                            path.clone()
                        })
                }
                None if objects::has_yaml_name(path) || shard_folder::has_json_name(path) => {
                    scope.files.push(path.clone())
                }
                None => bail!(
                    "no OpenTide workspace at {}: there is no such file or folder",
                    path.display()
                ),
            }
            roots.extend(root);
        }
        if repo.is_some() {
            roots.push(locate::root(repo)?);
        }
        roots.sort();
        roots.dedup();
        scope.shards.sort();
        scope.shards.dedup();

        let workspace = match (roots.as_slice(), scope.shards.first()) {
            ([root], _) => Workspace::at(root.clone()),
            ([first, second, ..], _) => bail!(
                "the paths are in two workspaces, {} and {}; validate each by itself",
                first.display(),
                second.display()
            ),
            ([], Some(shard)) if scope.files.is_empty() && locate::root(repo).is_err() => {
                Workspace::at(shard.parent().context("a shard has no folder")?.to_owned())
            }
            ([], _) => Workspace::find(repo)?,
        };
        if whole {
            // The full run covers the files named beside it. One that does not exist still fails.
            let mut named_beside = scope.files.split_off(self.files.len());
            named_beside.retain(|file| !file.exists());
            scope.files.extend(named_beside);
            scope.shards.clear();
        }
        Ok((workspace, scope))
    }
}
