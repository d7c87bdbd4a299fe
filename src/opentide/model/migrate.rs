//! What a migration moves, drops and refuses.

use std::collections::BTreeSet;

use super::{IGNORED, Ignored, World, fail_with, mention};
use crate::opentide::harness::{Rule, shard};
use crate::opentide::judge::{Exit, Expect};
use crate::opentide::legs::scenario::Content;
use crate::opentide::vendors::Platform;
use crate::runner::{Step, Stop};

const SHAPE: &str = "external_id_shape";
const UNUSED: &str = "external_id_unused";

pub fn migrate(world: &World) -> Step<Vec<Expect>> {
    world.require_canonical_shards()?;
    let mut refusal = Expect::default();
    fail_with(&mut refusal, &[IGNORED]);
    refusal.prints.push("sharing.jsonl".into());
    // With no rule to ask about, any shard's path shows whether the folder is ignored.
    let mut ignored = vec![world.ignored(&Rule::named("any"))?];
    let mut expect = Expect::success();
    for rule in world.rules().filter(|rule| !rule.legacy.is_empty()) {
        let verdict = world.ignored(rule)?;
        predict(rule, world, verdict, &mut expect)?;
        ignored.push(verdict);
    }
    let doubtful = world.defects().next().is_some() || !expect.unchecked.is_empty();
    if expect.exit == Exit::Code(0) && doubtful {
        expect.exit = Exit::Any;
    }
    Ok(if ignored.iter().all(|verdict| *verdict == Ignored::Yes) {
        // For a file outside the repository, its pattern will do.
        if let [path] = world.ignore_files()[..] {
            let names = [".gitignore", "info/exclude"].into_iter();
            refusal
                .prints
                .extend(names.filter(|name| path.ends_with(name)).map(String::from));
        }
        vec![refusal]
    } else if ignored.iter().all(|verdict| *verdict == Ignored::No) {
        vec![expect]
    } else {
        vec![expect, refusal]
    })
}

fn predict(rule: &Rule, world: &World, ignored: Ignored, expect: &mut Expect) -> Step {
    let stored = world.files.shard(&rule.id());
    let mut content = stored.as_ref().map(Content::of).unwrap_or_default();
    let mut causes = BTreeSet::from_iter(world.defects_of(rule));
    causes.extend((ignored == Ignored::Yes).then_some(IGNORED));
    let (mut named, mut unused) = (BTreeSet::new(), Vec::new());
    // Keys that are only dropped need not be checked against each other, or against the shard.
    let only_dropped = rule
        .legacy
        .keys()
        .all(|key| Platform::from_key(key).is_none());
    let mut arguable = only_dropped && !causes.is_empty();
    for (key, legacy) in &rule.legacy {
        let entries = legacy.entries().ok_or_else(|| {
            let name = &rule.name;
            Stop::blocked(format_args!(
                "the model cannot read the legacy keys of {name}; add `expect`"
            ))
        })?;
        for (tenant, value) in entries {
            let first = named.insert((key, tenant));
            let Some(platform) = Platform::from_key(key) else {
                arguable |= !first;
                let value = value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from);
                unused.extend([key.clone(), tenant.to_owned(), value]);
                continue;
            };
            let id = shard::id_from(platform, value).filter(|_| !tenant.is_empty());
            let ids = content.bindings.entry(platform).or_default();
            let agrees = |id: String| *ids.entry(tenant.to_owned()).or_insert(id.clone()) == id;
            let agrees = id.map(agrees);
            causes.extend(agrees.is_none().then_some(SHAPE));
            causes.extend((!first || agrees == Some(false)).then_some("external_id_conflict"));
        }
    }

    if arguable {
        expect.unchecked.push(rule.name.clone());
    } else if causes.is_empty() {
        expect.migrated.push(rule.name.clone());
        // A shard that already holds every id need not be written.
        if stored.is_none_or(|stored| stored.canonical() != content.shard(&rule.id()).canonical()) {
            expect.shards.insert(rule.name.clone(), content);
        }
        if !unused.is_empty() {
            mention(expect, UNUSED);
            expect
                .details
                .entry(UNUSED.into())
                .or_default()
                .extend(unused);
        }
    } else {
        fail_with(expect, &Vec::from_iter(causes));
    }
    Ok(())
}
