//! Faults in `migrate-state` and `replay-state`.

use std::fs;

use anyhow::Result;

use super::{Alteration, REAL, alter, unless};
use crate::opentide::reference::event::Checked;
use crate::opentide::reference::migrate::{Found, Migration};
use crate::opentide::reference::replay::{Replayed, Sides};
use crate::opentide::reference::{Job, codes, rule};
use crate::validate::codes::{INVALID_UUID, STATE_IGNORED, YAML_PARSE};
use crate::workspace::shard::Shard;
use crate::yaml::Node;

pub const FAULTS: &[Alteration] = &[
    alter(
        "migration-stores-nothing",
        "Removes legacy keys without storing their ids.",
        &[
            "migrate.{key,file,awkward}.*",
            "migrate.impossible-date",
            "migrate.existing-shard.merged",
        ],
        |seams| seams.collect = |root| (REAL.collect)(root).map(|_| Vec::new()),
    ),
    alter(
        "migration-keeps-keys",
        "Copies ids into shards and leaves the keys in the rules.",
        &["migrate.key.*", "migrate.existing-shard.*"],
        |seams| seams.strip = |text, _| Some(text.to_owned()),
    ),
    alter(
        "migration-edits-rules-first",
        "Removes the keys even when the shard is not safely written.",
        &["migrate.shard-first"],
        |seams| seams.migrate = strip_regardless,
    ),
    alter(
        "migration-drops-comments",
        "Writes a migrated rule back without its comments.",
        &["migrate.file.comments-around", "migrate.key.*"],
        |seams| {
            seams.strip = |text, root| {
                let edited = (REAL.strip)(text, root)?;
                Some(
                    edited
                        .split_inclusive('\n')
                        .filter(|line| !line.trim_start().starts_with('#'))
                        .collect(),
                )
            }
        },
    ),
    alter(
        "migration-normalises-text",
        "Writes a migrated rule back with line feeds, a final one, and no byte order mark.",
        &["migrate.file.{crlf,byte-order-mark,no-final-newline}"],
        |seams| {
            seams.strip = |text, root| {
                let edited = (REAL.strip)(text, root)?;
                Some(
                    crate::text::without_bom(&edited)
                        .lines()
                        .flat_map(|line| [line, "\n"])
                        .collect(),
                )
            }
        },
    ),
    alter(
        "migration-edits-by-text",
        "Deletes every line that starts like a legacy key, even inside a query.",
        &["migrate.file.lookalikes"],
        |seams| {
            seams.strip = |text, root| {
                let edited = (REAL.strip)(text, root)?;
                Some(
                    edited
                        .split_inclusive('\n')
                        .filter(|line| !line.trim_start().starts_with("rule_id"))
                        .collect(),
                )
            }
        },
    ),
    alter(
        "migration-skips-subfolders",
        "Migrates only the files that deploy reads.",
        &["migrate.file.subfolder"],
        |seams| {
            seams.rule_files = |job| {
                (REAL.rule_files)(job)
                    .into_iter()
                    .filter(|file| !file.nested)
                    .collect()
            }
        },
    ),
    alter(
        "migration-skips-yml",
        "Overlooks rule files that end in `.yml`.",
        &["migrate.file.yml"],
        |seams| {
            seams.rule_files = |job| {
                let files = (REAL.rule_files)(job).into_iter();
                files
                    .filter(|file| file.path.extension().is_some_and(|ending| ending == "yaml"))
                    .collect()
            }
        },
    ),
    alter(
        "migration-drops-bad-ids",
        "Removes a key whose value it cannot store.",
        &[
            "migrate.refused.{zero-led*,signed,wordy,boolean,fraction,list,null-id,empty-*,not-a-map,one-bad-of-two}",
        ],
        |seams| seams.collect = |root| nothing_on(codes::ID_SHAPE.id, root),
    ),
    alter(
        "migration-drops-repeated-tenant",
        "Removes the keys of a rule that binds one tenant twice.",
        &["migrate.refused.tenant-twice*"],
        |seams| seams.collect = |root| nothing_on(codes::ID_CONFLICT.id, root),
    ),
    alter(
        "shards-never-read",
        "Acts as if no rule had a shard yet.",
        &[
            "migrate.refused.shard-disagrees",
            "migrate.existing-shard.*",
        ],
        |seams| seams.load = |_, uuid| Ok(Shard::new(uuid)),
    ),
    alter(
        "migration-skips-unreadable-rules",
        "Passes in silence over a rule that does not parse or has no usable uuid.",
        &["migrate.refused.{invalid-uuid,missing-uuid,unparseable*,unknown-tag}"],
        |seams| {
            seams.event = |event| {
                unless(YAML_PARSE.id, event).and_then(|event| unless(INVALID_UUID.id, event))
            }
        },
    ),
    alter(
        "migration-stores-unused-ids",
        "Stores the ids of platforms that never read one.",
        &["migrate.unused.*"],
        |seams| {
            seams.collect = |root| {
                let found = (REAL.collect)(root)?.into_iter();
                Ok(found
                    .map(|found| Found {
                        stored: true,
                        ..found
                    })
                    .collect())
            }
        },
    ),
    alter(
        "migration-drops-unused-silently",
        "Drops the key of a platform without state, and does not say so.",
        &["migrate.unused.*"],
        |seams| seams.event = |event| unless(codes::ID_UNUSED.id, event),
    ),
    alter(
        "ignore-source-unnamed",
        "Reports ignored state without saying which file or pattern ignores it.",
        &["migrate.ignored.*"],
        |seams| {
            seams.event = |mut event| {
                if event.code == STATE_IGNORED.id {
                    (event.file, event.message) = (None, "Git ignores deployment state".into());
                }
                Some(event)
            }
        },
    ),
    alter(
        "replay-copies-shards",
        "Replays by copying the commit's shard over the tip's.",
        &["replay.merges.{other-*,tip-*,we-deleted-shard,each-deleted-one,same-change,root-keys}"],
        |seams| {
            seams.replay = |sides| Replayed {
                shard: sides.ours.clone(),
                ..(REAL.replay)(sides)
            }
        },
    ),
    alter(
        "replay-keeps-tip",
        "Replays nothing, so the tip always wins.",
        &["replay.conflict.*", "replay.merges.new-shard"],
        |seams| {
            seams.replay = |sides| Replayed {
                shard: sides.tip.clone(),
                ..(REAL.replay)(sides)
            }
        },
    ),
    alter(
        "replay-forgets-base",
        "Replays every binding of the commit, and none of its deletions.",
        &["replay.merges.{tip-*,we-deleted-shard}"],
        |seams| {
            seams.replay = |Sides { ours, tip, .. }| {
                (REAL.replay)(&Sides {
                    base: Shard::new(ours.uuid),
                    ours: ours.clone(),
                    tip: tip.clone(),
                })
            }
        },
    ),
    alter(
        "replay-conflict-unreported",
        "Overwrites another run's binding without a word.",
        &["replay.conflict.*"],
        |seams| seams.event = |event| unless(codes::STATE_CONFLICT.id, event),
    ),
];

fn nothing_on(code: &str, root: &Node) -> Checked<Vec<Found>> {
    match (REAL.collect)(root) {
        Err(event) if event.code == code => Ok(Vec::new()),
        found => found,
    }
}

fn strip_regardless(job: &Job, dry_run: bool) -> Result<Migration> {
    let migration = (REAL.migrate)(job, dry_run)?;
    for file in (REAL.rule_files)(job) {
        let text = fs::read_to_string(&file.path)?;
        if let Some(edited) = rule::parse(&text)
            .ok()
            .and_then(|root| (REAL.strip)(&text, &root))
        {
            fs::write(&file.path, edited)?;
        }
    }
    Ok(migration)
}
