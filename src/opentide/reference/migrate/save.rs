//! Migration's writes: every shard, and only then the rules whose shards are safe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use uuid::Uuid;

use super::{Move, Rewrite};
use crate::opentide::reference::durable::{self, Change};
use crate::opentide::reference::store::Store;
use crate::opentide::reference::{Event, Job, codes};
use crate::workspace::shard_folder;

/// Removes what a killed run left beside the rules and the shards.
pub fn sweep(store: &Store, rules: &[PathBuf]) {
    let targets: Vec<_> = rules
        .iter()
        .flat_map(|path| durable::through_link(path))
        .collect();
    let folders: BTreeSet<_> = targets
        .iter()
        .map(|path| durable::folder_of(path))
        .collect();
    folders
        .into_iter()
        .chain([store.folder.as_path()])
        .for_each(durable::sweep);
}

/// Drops the shards that cannot be made durable, and the moves that depend on them.
pub fn shards(store: &Store, shards: &mut BTreeMap<Uuid, Rewrite>, moves: &mut Vec<Move>) {
    if !moves.iter().any(Move::stores_ids) {
        return;
    }
    // A killed run may have left shards that agree with their rules, in folders that it never synced.
    let mut above = store
        .folder
        .ancestors()
        .take_while(|folder| folder.starts_with(&store.job.workspace.root));
    if let Err(error) =
        durable::create_folder(&store.folder).and_then(|()| above.try_for_each(durable::sync))
    {
        let message = format!("the folder cannot be written, so the rules keep their ids: {error}");
        store.job.report(
            Event::error(codes::STATE_WRITE_FAILED.id, message).in_file(shard_folder::FOLDER),
        );
        shards.clear();
        moves.retain(|one| !one.stores_ids());
        return;
    }
    let paths: Vec<_> = shards.keys().map(|uuid| store.path(*uuid)).collect();
    let changes: Vec<_> = (paths.iter().zip(shards.values()))
        .map(|(path, shard)| Change {
            path,
            content: &shard.after,
            expected: shard.before.as_deref(),
        })
        .collect();
    let mut results = durable::apply(&changes).into_iter();
    let mut unsaved = BTreeSet::new();
    shards.retain(|uuid, shard| {
        let Some(Err(error)) = results.next() else {
            return true;
        };
        let message = format!("the shard cannot be written, so the rule keeps its ids: {error}");
        store.job.report(
            Event::error(codes::STATE_WRITE_FAILED.id, message)
                .of_rule(*uuid)
                .in_file(&shard.file),
        );
        unsaved.insert(*uuid);
        false
    });
    moves.retain(|one| !unsaved.contains(&one.uuid));
}

/// Drops the moves that cannot be written.
pub fn rules(job: &Job, moves: &mut Vec<Move>) {
    let changes: Vec<_> = (moves.iter())
        .map(|one| Change {
            path: &one.path,
            content: &one.edited,
            expected: Some(&one.text),
        })
        .collect();
    let mut results = durable::apply(&changes).into_iter();
    moves.retain(|one| {
        let Some(Err(error)) = results.next() else {
            return true;
        };
        let message = format!("the rule cannot be written, so it keeps its keys: {error}");
        job.report(
            Event::error(codes::RULE_WRITE_FAILED.id, message)
                .of_rule(one.uuid)
                .in_file(&one.file),
        );
        false
    });
}
