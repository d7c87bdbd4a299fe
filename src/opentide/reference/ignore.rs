//! Whether Git would keep a rule's shard out of the next commit.

use uuid::Uuid;

use super::{Event, Job};
use crate::validate::codes::STATE_IGNORED;
use crate::workspace::shard_folder;

const REPLACEMENT: &str = "shards must be committed: ignore `.opentide/states/sharing.jsonl` only";

/// For each rule, the error to give if its shard is ignored. When Git cannot say, it counts as
/// ignored: a false alarm costs a rerun, and a miss costs a duplicate rule.
pub fn check(job: &Job, rules: &[Uuid]) -> Vec<Option<Event>> {
    let paths: Vec<_> = rules
        .iter()
        .copied()
        .map(shard_folder::relative_path)
        .collect();
    match (job.seams.ignored)(&job.workspace.root, &paths) {
        Ok(answers) => answers
            .into_iter()
            .map(|rule| {
                let rule = rule?;
                let message = format!(
                    "the pattern `{}` makes Git ignore deployment state",
                    rule.pattern
                );
                let mut event = Event::error(STATE_IGNORED.id, message).help(REPLACEMENT);
                event.line = Some(rule.line);
                Some(event.in_file(&job.show(&rule.source)))
            })
            .collect(),
        Err(error) => {
            let message =
                format!("Git may ignore deployment state, and cannot be asked: {error:#}");
            vec![Some(Event::error(STATE_IGNORED.id, message)); rules.len()]
        }
    }
}
