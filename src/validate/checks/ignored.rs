//! Git ignores no shard, and no place where one will be written.

use std::collections::BTreeMap;

use anyhow::Result;

use super::shards::{Shards, shard_uuid};
use crate::source::{self, Lines, Span};
use crate::text::{clip, count};
use crate::validate::object::Object;
use crate::validate::{Finding, codes};
use crate::workspace::git::{self, IgnoreRule};
use crate::workspace::{Workspace, shard_folder};

/// One finding for each ignore rule at fault, on its line.
pub fn check(workspace: &Workspace, objects: &[Object], shards: &Shards) -> Result<Vec<Finding>> {
    let folder = workspace.root.join(shard_folder::FOLDER);
    let present = shards
        .selected()
        .filter(|shard| shard.file.path.starts_with(&folder))
        .filter_map(|shard| shard.file.uuid);
    let future = objects
        .iter()
        .filter(|object| object.needs_shard)
        .filter_map(shard_uuid);
    let mut uuids: Vec<_> = present.chain(future).collect();
    uuids.sort_unstable();
    uuids.dedup();
    let paths: Vec<_> = uuids.into_iter().map(shard_folder::relative_path).collect();

    let mut hidden: BTreeMap<IgnoreRule, Vec<&str>> = BTreeMap::new();
    for (path, rule) in paths.iter().zip(git::ignored(&workspace.root, &paths)?) {
        if let Some(rule) = rule {
            hidden.entry(rule).or_default().push(path);
        }
    }
    Ok(hidden
        .iter()
        .map(|(rule, paths)| finding(rule, paths))
        .collect())
}

fn finding(rule: &IgnoreRule, paths: &[&str]) -> Finding {
    let what = match paths {
        [path] => format!("`{path}`"),
        _ => format!("the shards of {}", count(paths.len(), "rule")),
    };
    let text = source::read(&rule.source).unwrap_or_default();
    let help = "an id that is not committed becomes a duplicate rule; under `.opentide/states/`, ignore `sharing.jsonl` only";
    Finding::new(
        &codes::STATE_IGNORED,
        format!(
            "the pattern `{}` makes Git ignore {what}",
            clip(&rule.pattern, 80)
        ),
    )
    .in_file(&rule.source)
    .at(Lines::new(&text).range(rule.line).map(Span::from))
    .help(help.to_owned())
}
