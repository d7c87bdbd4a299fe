//! The three-way replay, one binding at a time.

use super::World;
use crate::opentide::judge::{Exit, Expect};
use crate::opentide::legs::scenario::{Content, Replay};

const CONFLICT: &str = "deployment_state_conflict";

pub fn replay(replay: &Replay, world: &World) -> Vec<Expect> {
    let mut expect = Expect::success();
    let mut disputed = None::<Vec<String>>;
    for name in replay.names() {
        let sides = [&replay.base, &replay.ours, &replay.tip];
        let [base, ours, tip] = sides.map(|side| side.get(name).cloned().unwrap_or_default());
        let mut merged = tip.clone();
        for (platform, tenant, _) in base.entries().chain(ours.entries()) {
            let id = |side: &Content| side.bindings.get(&platform)?.get(tenant).cloned();
            let [was, mine, theirs] = [&base, &ours, &tip].map(id);
            if was == mine {
                continue;
            }
            if theirs != was && theirs != mine {
                disputed
                    .get_or_insert_default()
                    .extend(mine.iter().cloned().chain(theirs));
            }
            let ids = merged.bindings.entry(platform).or_default();
            match mine {
                Some(id) => ids.insert(tenant.to_owned(), id),
                None => ids.remove(tenant),
            };
        }
        expect.shards.insert(name.clone(), merged);
    }
    // On a conflict it is the pipeline that must fail; the command's own status is open.
    if disputed.is_some() || world.defects().next().is_some() {
        expect.exit = Exit::Any;
    }
    match disputed {
        Some(ids) => expect.details.extend([(CONFLICT.to_owned(), ids)]),
        None => expect.no_codes.push(CONFLICT.to_owned()),
    }
    vec![expect]
}
