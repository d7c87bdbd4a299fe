//! `deploy migrate-state`: moves vendor ids out of rule files and into shards.

mod collect;
mod edit;
mod save;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use uuid::Uuid;

use super::event::Checked;
use super::store::Store;
use super::{Event, Job, codes, ignore, rule};
use crate::workspace::legacy;
use crate::workspace::shard::Shard;
use crate::workspace::shard_folder;
use crate::{interrupt, source};
use collect::repeated_tenant;
pub use collect::{Found, collect};
pub use edit::strip;

/// A file that was rewritten, or that a dry run would rewrite.
pub struct Rewrite {
    pub file: String,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

#[derive(Default)]
pub struct Migration {
    pub shards: Vec<Rewrite>,
    pub rules: Vec<Rewrite>,
}

/// A rule with legacy keys that can be removed.
struct Move {
    path: PathBuf,
    file: String,
    text: String,
    edited: String,
    uuid: Uuid,
    found: Vec<Found>,
}

/// A shard with the ids of every rule so far.
struct Merged {
    shard: Shard,
    /// The last rule that added an id, if any did.
    grown_by: Option<String>,
}

pub fn run(job: &Job, dry_run: bool) -> Result<Migration> {
    job.check_configuration()?;
    let _lock = (!dry_run).then(|| job.lock()).transpose()?;
    let paths = distinct_files(job);
    let store = Store::open(job);
    let scanned = rule::map(&paths, |path| scan(job, path));
    if refuse_if_ignored(job, scanned.iter().flatten().flatten()) {
        return Ok(Migration::default());
    }

    let mut shards = BTreeMap::new();
    let mut moves = Vec::new();
    for scanned in scanned.into_iter().filter_map(Result::transpose) {
        match scanned.and_then(|one| merge(&store, &mut shards, &one).map(|()| one)) {
            Ok(one) => moves.push(one),
            Err(event) => job.report(*event),
        }
    }
    let grown = shards
        .into_iter()
        .filter_map(|(uuid, merged)| Some((uuid, merged.rewrite(&store)?)));
    let mut shards: BTreeMap<_, _> = grown.collect();
    if !dry_run {
        save::sweep(&store, &paths);
        save::shards(&store, &mut shards, &mut moves);
        if interrupt::requested() {
            let message = "stopped before any rule was edited; run it again to finish";
            job.report(Event::error(codes::RUN_INTERRUPTED.id, message));
            moves.clear();
        }
    }
    moves.iter().for_each(|one| warn_of_unused(job, one));
    if !dry_run {
        save::rules(job, &mut moves);
    }
    let rewrite = |one: Move| Rewrite {
        file: one.file,
        before: Some(one.text),
        after: one.edited,
    };
    Ok(Migration {
        shards: shards.into_values().collect(),
        rules: moves.into_iter().map(rewrite).collect(),
    })
}

/// Each rule file once, however many symbolic links lead to it.
fn distinct_files(job: &Job) -> Vec<PathBuf> {
    let mut files = (job.seams.rule_files)(job);
    // Where a debug copy disagrees with its rule, the rule wins.
    files.sort_by_key(|file| file.is_debug_copy());
    let paths: Vec<_> = files.into_iter().map(|file| file.path).collect();
    let real = rule::map(&paths, |path| path.canonicalize().ok());
    let mut seen = HashSet::new();
    let is_new = |(path, real): (PathBuf, Option<PathBuf>)| {
        real.is_none_or(|real| seen.insert(real)).then_some(path)
    };
    paths.into_iter().zip(real).filter_map(is_new).collect()
}

/// `None` for a rule with no legacy key.
fn scan(job: &Job, path: &Path) -> Checked<Option<Move>> {
    let file = job.show(path);
    let text = rule::read(path).map_err(|event| event.in_file(&file))?;
    let inspect = || -> Checked<_> {
        let root = rule::parse(&text).map_err(|event| repeated_tenant(&text).unwrap_or(event))?;
        let Some(first) = legacy::keys(&root).next() else {
            return Ok(None);
        };
        let uuid = rule::uuid(&root)?;
        let found = (job.seams.collect)(&root).map_err(|event| event.of_rule(uuid))?;
        let edited = (job.seams.strip)(&text, &root).ok_or_else(|| {
            let names: BTreeSet<_> = legacy::keys(&root)
                .map(|key| format!("`{}`", key.entry.name()))
                .collect();
            let names = crate::text::list(&Vec::from_iter(names), "and");
            let message =
                format!("deleting the lines of {names} would change something else in the rule");
            let help = edit::obstacle(&text, &root);
            Event::error(codes::ID_SHAPE.id, message)
                .at(first.entry.key_span)
                .of_rule(uuid)
                .help(help)
        })?;
        Ok(Some((uuid, found, edited)))
    };
    let inspected = inspect().map_err(|event| event.in_text(&file, &text))?;
    Ok(inspected.map(|(uuid, found, edited)| Move {
        path: path.to_owned(),
        file,
        text,
        edited,
        uuid,
        found,
    }))
}

/// Asks about the real shard paths, since a pattern can match some shards and not others.
fn refuse_if_ignored<'a>(job: &Job, moves: impl Iterator<Item = &'a Move>) -> bool {
    let mut uuids: Vec<_> = moves
        .filter(|one| one.stores_ids())
        .map(|one| one.uuid)
        .collect();
    if uuids.is_empty() {
        uuids.push(Uuid::nil());
    }
    let refusal = ignore::check(job, &uuids).into_iter().flatten().next();
    refusal.map(|event| job.report(event)).is_some()
}

/// Adds all of a rule's ids to its shard, or none.
fn merge(store: &Store, shards: &mut BTreeMap<Uuid, Merged>, one: &Move) -> Checked<()> {
    if !one.stores_ids() {
        return Ok(());
    }
    let (mut shard, mut grown_by) = match shards.get(&one.uuid) {
        Some(merged) => (merged.shard.clone(), merged.grown_by.clone()),
        None => (store.load(one.uuid)?, None),
    };
    let twin = grown_by.clone();
    for Found {
        platform,
        tenant,
        id,
        span,
        ..
    } in one.found.iter().filter(|found| found.stored)
    {
        match shard.get(platform, tenant) {
            Some(held) if held == id => {}
            Some(held) => {
                let mut message =
                    format!("{platform} tenant `{tenant}` is {id} here, and {held} in the shard");
                message.extend(
                    twin.map(|twin| format!(", which {twin} shares by having the same uuid")),
                );
                let event = Event::error(codes::ID_CONFLICT.id, message)
                    .at(*span)
                    .of_rule(one.uuid);
                return Err(event
                    .on(platform, tenant, Some(id))
                    .in_text(&one.file, &one.text)
                    .into());
            }
            None => {
                shard.set(platform, tenant, Some(id));
                grown_by = Some(one.file.clone());
            }
        }
    }
    shards.insert(one.uuid, Merged { shard, grown_by });
    Ok(())
}

impl Merged {
    /// `None` if the shard holds every id already.
    fn rewrite(&self, store: &Store) -> Option<Rewrite> {
        let uuid = self.grown_by.as_ref().map(|_| self.shard.uuid)?;
        Some(Rewrite {
            file: shard_folder::relative_path(uuid),
            before: source::read(&store.path(uuid)).ok(),
            after: (store.job.seams.render)(&self.shard)?,
        })
    }
}

impl Move {
    fn stores_ids(&self) -> bool {
        self.found.iter().any(|found| found.stored)
    }
}

fn warn_of_unused(job: &Job, one: &Move) {
    for Found {
        platform,
        tenant,
        id,
        span,
        ..
    } in one.found.iter().filter(|found| !found.stored)
    {
        let message = format!("{platform} reads no id, so {id} of tenant `{tenant}` is dropped");
        let event = Event::warning(codes::ID_UNUSED.id, message)
            .at(*span)
            .of_rule(one.uuid);
        job.report(
            event
                .on(platform, tenant, Some(id))
                .in_text(&one.file, &one.text),
        );
    }
}
