//! Lints an OpenTide workspace. Checks return findings, and never print.

pub mod baseline;
pub mod catalogue;
mod checks;
pub mod codes;
mod finding;
mod object;
pub mod report;
pub mod scope;
mod vocabulary;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::text;
use crate::workspace::Workspace;
use crate::workspace::objects::{self, ObjectType, Unlisted};
use crate::workspace::shard_folder;
use catalogue::Check;
use checks::structure::Structure;
pub use checks::structure::object_schemas;
use checks::{duplicates, ignored, references, shards};
pub use finding::{Finding, Level};
use object::Object;
use report::Report;
use scope::{Scope, Selection};
use vocabulary::Vocabularies;

/// Each thread reserves address space of its own, and past this many the disk is the limit.
const MAX_THREADS: usize = 12;

#[derive(Debug, Default)]
pub struct Request {
    pub scope: Scope,
    /// `None` runs [`Check::DEFAULT`].
    pub check: Option<Check>,
    /// opentide's data folder, for the large vocabularies.
    pub data: Option<PathBuf>,
    /// Warnings fail the run.
    pub strict: bool,
}

/// What the checks found, before it is filtered and located.
#[derive(Debug, Default)]
pub struct Findings {
    pub findings: Vec<Finding>,
    /// What could not be checked, and why.
    pub unchecked: Vec<String>,
    pub objects_checked: usize,
    pub shards_checked: usize,
    /// The files that a narrowed run looked at. `None` if it looked at all.
    pub covered: Option<Vec<PathBuf>>,
}

pub fn run(workspace: &Workspace, request: &Request) -> Result<Report> {
    let started = std::time::Instant::now();
    // The pool outlives the call, so a second call finds it already built.
    let threads = crate::runner::cores().min(MAX_THREADS);
    drop(
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global(),
    );
    let found = match request.check {
        Some(Check::Pipeline) => crate::pipeline::lint::check(workspace, &request.scope.files),
        _ => check_workspace(workspace, request)?,
    };
    Ok(Report::new(workspace, request, found, started))
}

fn check_workspace(workspace: &Workspace, request: &Request) -> Result<Findings> {
    let vocabularies = Arc::new(Vocabularies::new(workspace, request.data.as_deref())?);
    let structure = Structure::new(&workspace.config, &vocabularies);
    let selection = Selection::new(&request.scope, workspace);
    let (listings, shard_listing) = rayon::join(
        || ObjectType::ALL.map(|object_type| objects::list(workspace, object_type)),
        || shard_folder::list(&workspace.root),
    );
    let files: Vec<_> = listings.iter().flat_map(|listing| &listing.files).collect();
    let shard_files = selection.with_named_shards(shard_listing.files);
    let (objects, shards) = rayon::join(
        || {
            files
                .par_iter()
                .map(|file| Object::check(file, workspace, &structure, &selection))
                .collect::<Result<Vec<_>>>()
        },
        || shards::read_all(&shard_files, &workspace.config),
    );
    let mut objects = objects?;
    let shards = shards::Shards::new(shards, &objects, &selection);

    let mut found = Findings::default();
    let (ignored, across_files) = rayon::join(
        || ignored::check(workspace, &objects, &shards),
        || {
            [
                duplicates::check(workspace, &objects),
                references::check(&objects),
                shards.check(workspace),
                selection.unmatched(&objects, &shards),
            ]
        },
    );
    found.findings.extend(across_files.into_iter().flatten());
    found.findings.extend(
        objects
            .iter_mut()
            .flat_map(|object| std::mem::take(&mut object.findings)),
    );
    found
        .findings
        .extend(workspace.config.problems.iter().map(|problem| {
            Finding::new(&codes::CONFIG_INVALID, &problem.message)
                .in_file(&problem.path)
                .at(problem.span)
        }));
    let unlisted = listings
        .iter()
        .flat_map(|listing| &listing.unlisted)
        .chain(&shard_listing.unlisted);
    found.findings.extend(unlisted.map(unreadable_folder));
    if selection.is_everything() {
        found.findings.extend(
            listings
                .iter()
                .flat_map(|listing| &listing.linked_folders)
                .map(|link| linked_folder(link)),
        );
    }

    let selected = || objects.iter().filter(|object| object.selected);
    if request.check.is_none_or(|check| check == Check::Schema) {
        match ignored {
            Ok(findings) => found.findings.extend(findings),
            Err(error) => found
                .unchecked
                .push(format!("whether Git ignores the shards ({error:#})")),
        }
        found.unchecked.extend(vocabularies.unchecked()?);
        found.shards_checked = shards.selected().count();
    } else if let broken @ 1.. = selected().filter(|object| !object.loaded).count() {
        found.unchecked.push(format!(
            "{} that did not load (`--check schema` says why)",
            text::count(broken, "file")
        ));
    }
    found.unchecked.extend(selection.unmatched_uuids(&objects));
    found.objects_checked = selected()
        .filter(|object| object.uuid.is_some() && !object.file.is_debug_copy())
        .count();
    found.covered = (!selection.is_everything()).then(|| {
        let shard_paths = shards.selected().map(|shard| &shard.file.path);
        selected()
            .map(|object| &object.file.path)
            .chain(shard_paths)
            .cloned()
            .collect()
    });
    Ok(found)
}

fn unreadable_folder(unlisted: &Unlisted) -> Finding {
    Finding::new(
        &codes::FOLDER_UNREADABLE,
        format!("this cannot be listed: {}", unlisted.reason),
    )
    .in_file(&unlisted.path)
}

fn linked_folder(link: &Path) -> Finding {
    let message = "this links to a folder, whose files are neither checked nor deployed";
    Finding::new(&codes::NESTED_OBJECT_FILE, message)
        .in_file(link)
        .help("link or move each file into the object folder".to_owned())
}
