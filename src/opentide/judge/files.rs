//! Judges the workspace afterwards: shards follow the vendors' replies, and nothing else moves.

use std::collections::{BTreeMap, BTreeSet};

use super::{Findings, Kind, Trial, Verb};
use crate::opentide::harness::Entry;
use crate::opentide::harness::shard::{self, Shard};
use crate::opentide::legs::scenario::Content;

pub fn check(trial: &Trial, findings: &mut Findings) {
    let Trial {
        expect,
        seen,
        catalogue,
        ..
    } = trial;
    let mut settled = BTreeSet::new();
    for name in &expect.unchecked {
        let rule = catalogue.rule(name);
        settled.extend([name.clone(), rule.path(), shard::path(&rule.id())]);
    }

    for (uuid, wanted) in changed_shards(trial) {
        if settled.insert(shard::path(&uuid)) {
            check_shard(trial, &uuid, &wanted, findings);
        }
    }
    for rule in expect.migrated.iter().map(|name| catalogue.rule(name)) {
        let (path, wanted) = (rule.path(), rule.migrated().yaml());
        let found = String::from_utf8_lossy(seen.after.bytes(&path).unwrap_or_default());
        let expected = format_args!("{path} to lose its legacy keys and no other byte");
        findings.check(found == wanted, expected, difference(&wanted, &found));
        settled.insert(path);
    }

    findings.held += 1;
    for path in seen.changed_paths() {
        if !settled.contains(path) {
            check_unasked_change(trial, path, findings);
        }
    }
}

/// What each shard that the command had to write must now hold.
fn changed_shards(trial: &Trial) -> BTreeMap<String, Shard> {
    let Trial {
        expect,
        seen,
        catalogue,
        ..
    } = trial;
    let mut shards = BTreeMap::new();
    for slot in &trial.slots {
        let uuid = slot.rule.id();
        let (before, after) = (seen.before.shard(&uuid), seen.after.shard(&uuid));
        let [old, new] =
            [&before, &after].map(|shard| shard.as_ref()?.get(slot.platform, slot.tenant));
        let id = match (slot.verb, slot.done()) {
            (Verb::Any, _) if old != new => new,
            (Verb::Create, Some(id)) => Some(id),
            (Verb::Delete, Some(_)) => None,
            _ => continue,
        };
        let start = || before.clone().unwrap_or_else(|| Shard::new(&uuid));
        let shard = shards.entry(uuid.clone()).or_insert_with(start);
        shard.set(slot.platform, slot.tenant, id);
    }
    for (uuid, shard) in &mut shards {
        let (before, after) = (seen.before.shard(uuid), seen.after.shard(uuid));
        let kept = |(platform, tenant, id)| shard.get(platform, tenant) == Some(id);
        // If the deletes came before the creates, the file went, and its unknown keys with it.
        let emptied = before
            .as_ref()
            .is_some_and(|before| !before.bindings().any(kept));
        if emptied && after.is_some_and(|after| after.annotations().next().is_none()) {
            let mut content = Content::of(shard);
            content.root.clear();
            *shard = content.shard(uuid);
        }
    }
    for (name, content) in &expect.shards {
        let uuid = catalogue.rule(name).id();
        shards.insert(uuid.clone(), content.shard(&uuid));
    }
    shards
}

fn check_shard(trial: &Trial, uuid: &str, wanted: &Shard, findings: &mut Findings) {
    let (after, path) = (&trial.seen.after, shard::path(uuid));
    let name = trial.catalogue.name_of(uuid);
    let Some(canonical) = wanted.canonical() else {
        let expected = format_args!("no shard for {name}");
        return findings.check(
            !after.0.contains_key(&path),
            expected,
            after.describe(&path),
        );
    };
    let text = shard::unescaped(&String::from_utf8_lossy(
        after.bytes(&path).unwrap_or_default(),
    ));
    let found = after.shard(uuid);
    if found
        .as_ref()
        .is_some_and(|found| found.summary() == wanted.summary())
    {
        let expected = format_args!("the shard of {name} in canonical form");
        findings.check(text == canonical, expected, difference(&canonical, &text));
    } else {
        let expected = format_args!("the shard of {name} to hold {}", wanted.summary());
        let found = found.map_or_else(|| after.describe(&path), |found| found.summary());
        findings.check(false, expected, found);
    }
}

fn check_unasked_change(trial: &Trial, path: &str, findings: &mut Findings) {
    let seen = trial.seen;
    let (before, after) = (seen.before.0.get(path), seen.after.0.get(path));
    let is_shard = path.starts_with(shard::FOLDER) && path.to_lowercase().ends_with(".json");
    if before.is_none() && !is_shard {
        if seen.kind != Kind::Setup && path != shard::FOLDER {
            findings
                .notes
                .push(format!("the command left the file {path}"));
        }
        return;
    }
    // A writer may put a sound shard into canonical form, which for an empty one is no file.
    let tidied = seen.before.shards().any(|(uuid, shard)| {
        let sound = shard.filter(|shard| shard::path(uuid) == path && shard.defect(uuid).is_none());
        let now = seen
            .after
            .bytes(path)
            .map(|bytes| shard::unescaped(&String::from_utf8_lossy(bytes)));
        sound.is_some_and(|shard| shard.canonical() == now)
    });
    let found = match (before, after) {
        (Some(Entry::File(old)), Some(Entry::File(new))) => {
            difference(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new))
        }
        _ => seen.after.describe(path),
    };
    let state = if before.is_some() {
        "stay as it was"
    } else {
        "stay absent"
    };
    let holds = tidied && seen.kind != Kind::Inspect;
    findings.check(holds, format_args!("{path} to {state}"), found);
}

/// Names the first line that differs.
fn difference(wanted: &str, found: &str) -> String {
    let lines = |text| str::split_inclusive(text, '\n').map(Some).chain([None]);
    let quote =
        |line: Option<&str>| line.map_or_else(|| "the end".into(), |line| format!("{line:?}"));
    let mut pairs = lines(wanted).zip(lines(found)).zip(1..);
    let differing = pairs.find(|((wanted, found), _)| wanted != found);
    differing.map_or_else(String::new, |((wanted, found), number)| {
        format!(
            "{} in place of {} at line {number}",
            quote(found),
            quote(wanted)
        )
    })
}
