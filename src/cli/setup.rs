//! `shakedown setup`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Exit, Globals, output};
use crate::opentide::pipeline::setup::{self, Written};
use crate::pipeline::Provider;
use crate::text;
use crate::workspace::objects::ObjectType;
use crate::workspace::{Workspace, git, locate, shard_folder};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    part: Part,
    /// The same as --repo
    #[arg(long, short = 'C', global = true, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Accepted as opentide spells it; setup never asks
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum Part {
    /// Write a production pipeline that cannot lose an id, and a .gitignore if there is none
    Ci {
        provider: Provider,
        /// The branch that deploys [default: origin's default, else the current one]
        #[arg(long, value_name = "NAME")]
        default_branch: Option<String>,
        /// Print the pipeline and write nothing
        #[arg(long)]
        print: bool,
    },
    /// Make the object folders, and a .gitignore if there is none
    Repo,
}

pub(super) fn execute(arguments: &Arguments, globals: &Globals) -> Result<Exit> {
    let workspace = Workspace::at(root(arguments.path.clone().or(globals.repo.clone()))?);
    let top = git::top_level(&workspace.root).unwrap_or(&workspace.root);
    let mut files = Vec::new();
    match &arguments.part {
        Part::Ci {
            provider,
            default_branch,
            print,
        } => {
            let pipeline = setup::pipeline(*provider, &workspace, top, default_branch.as_deref())?;
            if *print {
                return output::print_plain(&pipeline).map(|()| Exit::Clean);
            }
            let path = top.join(provider.path());
            files.push(((globals.seams.scaffold)(&path, &pipeline)?, path));
        }
        Part::Repo => {
            let folder = |object_type| workspace.root.join(workspace.config.folder(object_type));
            ObjectType::ALL
                .map(folder)
                .iter()
                .try_for_each(|folder| output::create_folder(folder))?;
        }
    }
    let ok = files.iter().all(|(written, _)| *written != Written::Kept);
    let ignore = workspace.root.join(".gitignore");
    files.push(((globals.seams.scaffold)(&ignore, setup::IGNORE)?, ignore));

    let mut warnings = Vec::from_iter(hidden_shards(&workspace));
    if !ok {
        warnings.push("the pipeline that is there was left as it is; `--print` shows ours, and `validate --check pipeline` checks yours".into());
    }
    let name = |path: &PathBuf| path.strip_prefix(top).unwrap_or(path).display().to_string();
    if globals.json {
        let files: Vec<_> = files
            .iter()
            .map(|(written, path)| json!({"path": name(path), "result": written}))
            .collect();
        let (status, message) = if ok {
            ("completed", "Setup is complete")
        } else {
            ("failed", "A different pipeline exists")
        };
        output::print_json(
            &json!({"ok": ok, "status": status, "message": message, "files": files, "warnings": warnings}),
        )?;
    } else {
        for (written, path) in &files {
            let verb = if *written == Written::Created {
                "Wrote"
            } else {
                "Kept"
            };
            output::print(&format!("{verb} {}\n", text::inert_line(&name(path))))?;
        }
        warnings
            .iter()
            .for_each(|warning| output::log(&format!("warning: {}", text::inert_line(warning))));
    }
    Ok(Exit::clean_if(ok))
}

/// Unlike other commands, setup also works in a folder that is not a workspace yet.
fn root(named: Option<PathBuf>) -> Result<PathBuf> {
    let folder = named.clone().unwrap_or_else(|| ".".into());
    let root = folder
        .canonicalize()
        .with_context(|| format!("cannot open {}", folder.display()))?;
    ensure!(root.is_dir(), "{} is not a folder", folder.display());
    Ok(named
        .is_none()
        .then(|| locate::root(None).ok())
        .flatten()
        .unwrap_or(root))
}

fn hidden_shards(workspace: &Workspace) -> Option<String> {
    let rule = git::ignored(
        &workspace.root,
        &[shard_folder::relative_path(uuid::Uuid::nil())],
    )
    .ok()?
    .pop()??;
    let (source, line) = (workspace.relative(&rule.source).display(), rule.line);
    Some(format!(
        "Git ignores the shards through `{}` at {source}:{line}; ignore only {}",
        rule.pattern,
        setup::IGNORE.trim_end()
    ))
}
