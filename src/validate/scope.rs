//! Narrowing a run with `--file`, `--uuid`, `--type` and paths.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::checks::shards::Shards;
use super::object::Object;
use super::{Finding, codes};
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::objects::{ObjectFile, ObjectType};
use crate::workspace::shard_folder::ShardFile;

#[derive(Debug, Default)]
pub struct Scope {
    /// Each a bare name, or a path from the working directory or the root.
    pub files: Vec<PathBuf>,
    /// Shard files that exist, as [`resolve`] spells them, sorted.
    pub shards: Vec<PathBuf>,
    pub uuids: Vec<String>,
    pub types: Vec<ObjectType>,
}

impl Scope {
    pub fn is_everything(&self) -> bool {
        !self.names_objects() && self.types.is_empty()
    }

    fn names_objects(&self) -> bool {
        !(self.files.is_empty() && self.shards.is_empty() && self.uuids.is_empty())
    }
}

/// An absolute path with its folders resolved. The name stays, since a linked file is an object.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    Some(
        std::path::absolute(path)
            .ok()?
            .parent()?
            .canonicalize()
            .ok()?
            .join(path.file_name()?),
    )
}

struct FileTarget {
    index: usize,
    /// `None` for a bare name, which matches in any folder.
    paths: Option<Vec<PathBuf>>,
}

pub struct Selection<'s> {
    scope: &'s Scope,
    by_name: HashMap<&'s OsStr, Vec<FileTarget>>,
}

impl<'s> Selection<'s> {
    pub fn new(scope: &'s Scope, workspace: &Workspace) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, file) in scope.files.iter().enumerate() {
            let name = file.file_name().unwrap_or_default();
            let candidates = || {
                [resolve(file), resolve(&workspace.root.join(file))]
                    .into_iter()
                    .flatten()
                    .collect()
            };
            by_name.entry(name).or_default().push(FileTarget {
                index,
                paths: (file.as_os_str() != name).then(candidates),
            });
        }
        Self { scope, by_name }
    }

    pub fn is_everything(&self) -> bool {
        self.scope.is_everything()
    }

    /// The indices of the `--file` targets that name this file.
    fn targets_of(&self, file: &ObjectFile) -> Vec<usize> {
        if self.by_name.is_empty() {
            return Vec::new();
        }
        let Some(targets) = file
            .path
            .file_name()
            .and_then(|name| self.by_name.get(name))
        else {
            return Vec::new();
        };
        let names_it = |paths: &Vec<PathBuf>| {
            paths.contains(&file.path)
                || resolve(&file.path).is_some_and(|path| paths.contains(&path))
        };
        targets
            .iter()
            .filter(|target| target.paths.as_ref().is_none_or(names_it))
            .map(|target| target.index)
            .collect()
    }

    pub fn selects(&self, file: &ObjectFile, uuid: Option<&str>) -> bool {
        let Scope { types, uuids, .. } = self.scope;
        let named = || {
            !self.targets_of(file).is_empty()
                || uuids.iter().any(|wanted| Some(wanted.as_str()) == uuid)
        };
        (types.is_empty() || types.contains(&file.object_type))
            && (!self.scope.names_objects() || named())
    }

    pub fn names_shard(&self, file: &ShardFile) -> bool {
        self.scope.shards.binary_search(&file.path).is_ok()
    }

    /// Adds the named shards that lie outside the workspace's folder.
    pub fn with_named_shards(&self, mut listed: Vec<ShardFile>) -> Vec<ShardFile> {
        let is_listed = |path: &PathBuf| {
            listed
                .binary_search_by(|file| file.path.as_os_str().cmp(path.as_os_str()))
                .is_ok()
        };
        let outside: Vec<_> = self
            .scope
            .shards
            .iter()
            .filter(|path| !is_listed(path))
            .cloned()
            .map(ShardFile::alone)
            .collect();
        listed.extend(outside);
        listed
    }

    pub fn unmatched(&self, objects: &[Object], shards: &Shards) -> Vec<Finding> {
        let mut matched = vec![false; self.scope.files.len()];
        for index in objects
            .iter()
            .filter(|object| object.selected)
            .flat_map(|object| self.targets_of(object.file))
        {
            matched[index] = true;
        }
        let of_type = if self.scope.types.is_empty() {
            ""
        } else {
            " of the selected type"
        };
        let no_match = |file: &PathBuf| {
            let names = objects
                .iter()
                .filter_map(|object| object.file.path.file_name()?.to_str());
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let near = text::closest(&name, names).filter(|near| *near != name);
            Finding::new(
                &codes::SCOPE_NO_MATCH,
                format!("`{}` matches no object{of_type}", file.display()),
            )
            .help(near.map(|near| format!("did you mean `{near}`?")))
        };
        let targets = self.scope.files.iter().zip(matched);
        let mut findings: Vec<_> = targets
            .filter(|(_, matched)| !matched)
            .map(|(file, _)| no_match(file))
            .collect();
        let nothing =
            !objects.iter().any(|object| object.selected) && shards.selected().next().is_none();
        if findings.is_empty() && nothing && !self.is_everything() {
            findings.push(Finding::new(
                &codes::SCOPE_NO_MATCH,
                "the selection matches no object",
            ));
        }
        findings
    }

    /// opentide lets an unmatched `--uuid` pass when something else matched. We say so.
    pub fn unmatched_uuids(&self, objects: &[Object]) -> Vec<String> {
        let matches = |uuid: &String| {
            objects.iter().any(|object| {
                object.selected && object.uuid.as_ref().is_some_and(|id| id.text == *uuid)
            })
        };
        self.scope
            .uuids
            .iter()
            .filter(|uuid| !matches(uuid))
            .map(|uuid| format!("`--uuid {uuid}`, which matches no object"))
            .collect()
    }
}
