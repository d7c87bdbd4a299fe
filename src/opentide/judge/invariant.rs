//! What must hold after every command: each remote rule has one binding, or its id was reported.

use super::{Findings, Observation};
use crate::opentide::harness::Snapshot;
use crate::opentide::vendors::{Action, Call, RemoteRule};

pub fn check(seen: &Observation, findings: &mut Findings) {
    for rule in &seen.remote_after {
        let RemoteRule {
            platform,
            tenant,
            id,
            name,
            ..
        } = rule;
        let place = format!("{platform} rule {id} ({name}) on {tenant}");
        let created = |call: &&Call| call.action == Action::Create && call.id.as_ref() == Some(id);
        let create = seen.calls.iter().find(created);
        if create.is_some_and(|call| call.troubled) {
            if handles(rule, &seen.after) == 0 {
                findings.notes.push(format!(
                    "{place} has no binding: the vendor stored it, but its id never reached the CLI"
                ));
            }
            continue;
        }
        // Only what this command changed is held against it.
        let before = if create.is_some() {
            1
        } else {
            bindings(rule, &seen.before)
        };
        let after = handles(rule, &seen.after);
        let found = match after {
            0 if seen.output.mentions(id) => continue,
            0 => "no binding, and no word of its id".to_owned(),
            several => format!("{several} bindings"),
        };
        findings.check(
            after == 1 || after == before,
            format_args!("one binding for {place}"),
            found,
        );
    }
}

fn bindings(rule: &RemoteRule, files: &Snapshot) -> usize {
    let shards = files.shards().filter_map(|(_, shard)| shard);
    shards
        .filter(|shard| shard.get(rule.platform, &rule.tenant) == Some(&rule.id))
        .count()
}

/// Without a binding, an id that is still written in some file counts as one.
fn handles(rule: &RemoteRule, files: &Snapshot) -> usize {
    bindings(rule, files).max(usize::from(files.mentions(&rule.id)))
}
