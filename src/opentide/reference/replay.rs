//! `deploy replay-state`: applies what one commit did to each binding, and nothing else, to the tree.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use uuid::Uuid;

use super::event::Checked;
use super::history::History;
use super::store::{self, Binding, Store};
use super::{Event, Job, codes, durable};
use crate::workspace::ids;
use crate::workspace::shard::{self, Fault, FaultKind, Shard};
use crate::workspace::shard_folder::{self, FOLDER};

/// One rule's shard in three places. An absent one is empty.
pub struct Sides {
    /// In the commit's first parent.
    pub base: Shard,
    /// In the commit.
    pub ours: Shard,
    /// In the working tree.
    pub tip: Shard,
}

pub struct Replayed {
    pub shard: Shard,
    /// The platform and tenant of each binding that both sides changed, to different values.
    pub conflicts: Vec<(String, String)>,
}

pub fn merge(Sides { base, ours, tip }: &Sides) -> Replayed {
    let mut replayed = Replayed {
        shard: tip.clone(),
        conflicts: Vec::new(),
    };
    let bindings = base.bindings().iter().chain(ours.bindings());
    let places: BTreeSet<_> = bindings
        .flat_map(|(platform, tenants)| tenants.keys().map(move |tenant| (platform, tenant)))
        .collect();
    for (platform, tenant) in places {
        let [base, ours, tip] = [base, ours, tip].map(|shard| shard.get(platform, tenant));
        if ours != base {
            replayed.shard.set(platform, tenant, ours);
            if tip != base && tip != ours {
                replayed.conflicts.push((platform.clone(), tenant.clone()));
            }
        }
    }
    replayed
}

/// Returns the shards that it changed.
pub fn run(job: &Job, commit: &str) -> Result<Vec<String>> {
    let _lock = job.lock()?;
    let history = History {
        root: &job.workspace.root,
    };
    let parent = history
        .first_parent(commit)
        .with_context(|| format!("cannot read the commit `{commit}`"))?;
    let base = parent
        .map(|parent| history.files(&parent, FOLDER))
        .transpose();
    let base = base
        .context(
            "cannot read the commit's parent (in a shallow clone, run `git fetch --deepen=1`)",
        )?
        .unwrap_or_default();
    let ours = history.files(commit, FOLDER)?;
    let paths: BTreeSet<_> = (base.keys().chain(ours.keys()))
        .filter(|path| shard_folder::has_json_name(path) && base.get(*path) != ours.get(*path))
        .collect();
    let blobs = paths
        .iter()
        .flat_map(|path| [base.get(*path), ours.get(*path)])
        .flatten();
    let contents = history.contents(&blobs.map(String::as_str).collect::<Vec<_>>())?;

    let store = Store::open(job);
    durable::sweep(&store.folder);
    let mut changed = Vec::new();
    for path in paths {
        let sides =
            [&base, &ours].map(|files| Some(contents[files.get(path)?.as_str()].as_slice()));
        match replay(&store, path, sides) {
            Ok(true) => changed.push(job.show(path)),
            Ok(false) => {}
            Err(event) => job.report(*event),
        }
    }
    Ok(changed)
}

fn replay(store: &Store, path: &Path, [base, ours]: [Option<&[u8]>; 2]) -> Checked<bool> {
    let job = store.job;
    let file = job.show(path);
    let uuid = uuid_named_by(path).ok_or_else(|| {
        let message = "the commit changes a shard that is not named as a lower-case uuid";
        store::fault_event(Fault::new(FaultKind::UuidMismatch, message), &file)
    })?;
    let read = |content: Option<&[u8]>, place: &str| -> Checked<Shard> {
        let Some(content) = content else {
            return Ok(Shard::new(uuid));
        };
        let text = str::from_utf8(content)
            .map_err(|_| Fault::new(FaultKind::Shape, "the shard is not UTF-8"));
        let parsed = text.and_then(|text| shard::parse(text, uuid, &job.workspace.config));
        let event = |fault| store::fault_event(fault, &format!("{file} in {place}")).into();
        parsed.map(|parsed| parsed.shard).map_err(event)
    };
    let sides = Sides {
        base: read(base, "the commit's parent")?,
        ours: read(ours, "the commit")?,
        tip: store.load(uuid)?,
    };
    let Replayed { shard, conflicts } = (job.seams.replay)(&sides);
    for (platform, tenant) in &conflicts {
        let binding = Binding {
            uuid,
            platform,
            tenant,
        };
        let [kept, lost] = [&sides.ours, &sides.tip].map(|shard| shard.get(platform, tenant));
        let [ours, tip] = [kept, lost].map(|id| id.unwrap_or("removal"));
        let message = format!(
            "{binding} changed on both sides: kept this run's {ours} over the branch's {tip}"
        );
        let event = Event::warning(codes::STATE_CONFLICT.id, message).about(&binding, kept);
        job.report(
            event
                .in_file(&file)
                .help("look on the tenant for a rule that is now unbound"),
        );
    }
    if shard.bindings() == sides.tip.bindings() {
        return Ok(false);
    }
    store.save(&shard).map_err(|error| {
        let message = format!("the shard cannot be written: {error:#}");
        Event::error(codes::STATE_WRITE_FAILED.id, message)
            .of_rule(uuid)
            .in_file(&file)
    })?;
    Ok(true)
}

fn uuid_named_by(path: &Path) -> Option<Uuid> {
    ids::canonical(
        path.strip_prefix(FOLDER)
            .ok()?
            .to_str()?
            .strip_suffix(".json")?,
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PLACES: [(&str, &str); 4] = [
        ("crowdstrike", "a"),
        ("crowdstrike", "b"),
        ("sentinel_one", "a"),
        ("defender_for_endpoint", "c"),
    ];

    /// Three ids and absence, so that every pattern of agreement comes up often.
    fn shard() -> impl Strategy<Value = Shard> {
        prop::array::uniform4(prop::option::of(prop::sample::select(&["1", "2", "3"][..])))
            .prop_map(|ids| {
                let mut shard = Shard::new(Uuid::max());
                for ((platform, tenant), id) in PLACES.into_iter().zip(ids) {
                    shard.set(platform, tenant, id);
                }
                shard
            })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_binding_has_the_value_of_whoever_changed_it(base in shard(), ours in shard(), tip in shard()) {
            let sides = Sides { base, ours, tip };
            let replayed = merge(&sides);
            for (platform, tenant) in PLACES {
                let [base, ours, tip, result] =
                    [&sides.base, &sides.ours, &sides.tip, &replayed.shard].map(|shard| shard.get(platform, tenant));
                prop_assert_eq!(result, if ours == base { tip } else { ours });
                let three_values = BTreeSet::from([base, ours, tip]).len() == 3;
                prop_assert_eq!(replayed.conflicts.contains(&(platform.into(), tenant.into())), three_values);
            }
        }

        #[test]
        fn what_the_tip_deleted_never_comes_back(base in shard(), ours in shard()) {
            let sides = Sides { base, ours, tip: Shard::new(Uuid::max()) };
            let result = merge(&sides).shard;
            for (platform, tenant) in PLACES {
                let id = result.get(platform, tenant);
                prop_assert!(id.is_none() || id != sides.base.get(platform, tenant));
            }
        }

        #[test]
        fn a_second_replay_changes_nothing(base in shard(), ours in shard(), tip in shard()) {
            let sides = Sides { base, ours, tip };
            let once = merge(&sides).shard;
            let twice = merge(&Sides { tip: once.clone(), ..sides });
            prop_assert_eq!(twice.shard.bindings(), once.bindings());
            prop_assert!(twice.conflicts.is_empty());
        }
    }
}
