//! The contract as a function: from a workspace and a command to the outcomes that it allows.
//!
//! It starts from the files and tenants as they are before each command, so it keeps no state of
//! its own that could drift, and it shares nothing with the reference.

mod deploy;
mod episodes;
mod migrate;
mod replay;
mod steps;

pub use deploy::deploy;
pub use episodes::episode;
pub use migrate::migrate;
pub use replay::replay;

use super::harness::{Catalogue, Rule, Sandbox, Snapshot, shard};
use super::judge::{Exit, Expect};
use super::vendors::RemoteRule;
use crate::runner::{Step, Stop};

const IN_RULE: &str = "external_id_in_rule";
const IGNORED: &str = "deployment_state_ignored";
/// The ignore rule that setup writes, which must never get in the way.
const SHARING_CACHE: &str = ".opentide/states/sharing.jsonl";

pub struct World<'a> {
    pub catalogue: &'a Catalogue,
    pub sandbox: &'a Sandbox,
    pub files: &'a Snapshot,
    pub remote: &'a [RemoteRule],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ignored {
    No,
    /// Git keeps the shard, but a cautious CLI may read the ignore rules otherwise.
    Arguably,
    Yes,
}

impl World<'_> {
    /// A reader may accept or refuse a sound shard that is not in canonical form.
    fn require_canonical_shards(&self) -> Step {
        for (uuid, shard) in self.files.shards() {
            let Some(shard) = shard.filter(|shard| shard.defect(uuid).is_none()) else {
                continue;
            };
            let bytes = self.files.bytes(&shard::path(uuid)).unwrap_or_default();
            if shard.canonical() != Some(shard::unescaped(&String::from_utf8_lossy(bytes))) {
                return Err(Stop::blocked(
                    "the model cannot judge a shard that is not canonical; add `expect`",
                ));
            }
        }
        Ok(())
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.catalogue.rules.values()
    }

    /// The written files that might make Git ignore a shard.
    fn ignore_files(&self) -> Vec<&str> {
        let written = self.catalogue.written.iter().filter(|(path, text)| {
            !path.ends_with(".json") && !["", SHARING_CACHE].contains(&text.trim())
        });
        written.map(|(path, _)| path.as_str()).collect()
    }

    fn ignored(&self, rule: &Rule) -> Step<Ignored> {
        Ok(if self.ignore_files().is_empty() {
            Ignored::No
        } else if self.sandbox.ignores(&shard::path(&rule.id()))? {
            Ignored::Yes
        } else {
            Ignored::Arguably
        })
    }

    /// Each shard that a reader must refuse: the uuid that it stands for, and the code.
    fn defects(&self) -> impl Iterator<Item = (String, &'static str)> {
        self.files.shards().filter_map(|(stem, shard)| {
            let uuid = stem.to_lowercase();
            let code = match shard {
                _ if uuid != stem => "deployment_state_uuid_mismatch",
                Some(shard) => shard.defect(stem)?,
                None => "deployment_state_shape",
            };
            Some((uuid, code))
        })
    }

    /// The codes that a rule's shard earns. With several, any one of them will do.
    fn defects_of(&self, rule: &Rule) -> Vec<&'static str> {
        let uuid = rule.id();
        let own = self.defects().filter(|(owner, _)| *owner == uuid);
        own.map(|(_, code)| code).collect()
    }
}

pub fn validate(world: &World) -> Step<Vec<Expect>> {
    world.require_canonical_shards()?;
    let mut expect = Expect::success();
    let legacy = || world.rules().filter(|rule| !rule.legacy.is_empty());
    if legacy().any(|rule| rule.file.is_none()) {
        fail_with(&mut expect, &[IN_RULE]);
        expect.only_about = Some("rule_id".into());
    } else if world.rules().any(|rule| rule.file.is_some()) {
        // Which other names and folders hold objects is not this contract's business.
        expect.exit = Exit::Any;
    }
    for (uuid, _) in world.defects() {
        let own = world.defects().filter(|(owner, _)| *owner == uuid);
        fail_with(&mut expect, &own.map(|(_, code)| code).collect::<Vec<_>>());
    }
    Ok(vec![expect])
}

/// Demands exit 1, and the code unless there are several causes to choose from.
fn fail_with(expect: &mut Expect, causes: &[&str]) {
    expect.exit = Exit::Code(1);
    if let [code] = causes {
        mention(expect, code);
    }
}

fn mention(expect: &mut Expect, code: &str) {
    if !expect.codes.iter().any(|known| known == code) {
        expect.codes.push(code.to_owned());
    }
}
