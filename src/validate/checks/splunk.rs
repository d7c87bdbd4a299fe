//! Splunk's older flat layout is read only where the present one is absent.

use super::blocks::{Conflict, given};
use crate::workspace::ids::strip;
use crate::yaml::{Entry, Node};

pub fn conflicts(block: &Entry) -> Vec<Conflict> {
    let node = &block.value;
    let mut conflicts = Vec::new();
    let mut belongs_under = |holder: &Node, parent: Option<&Entry>, keys: &[&str]| {
        let Some(parent) = parent.map(Entry::name) else {
            return;
        };
        for entry in keys.iter().filter_map(|key| holder.entry(key)) {
            conflicts.push((
                entry.key_span,
                format!(
                    "`{}` belongs under `{parent}`, since this block has one",
                    entry.name()
                ),
            ));
        }
    };
    belongs_under(node, given(node, "trigger"), &["throttling", "threshold"]);
    belongs_under(node, given(node, "actions"), &["notable", "risk", "email"]);
    if let Some(scheduling) = node.get("scheduling") {
        belongs_under(
            scheduling,
            scheduling.entry("schedule"),
            &["frequency", "cron", "custom_time"],
        );
        belongs_under(scheduling, scheduling.entry("timerange"), &["lookback"]);
    }

    // A value of the wrong type is the schema's to report.
    let is_blank = |key| {
        given(node, key).is_none_or(|entry| {
            entry
                .value
                .as_str()
                .is_some_and(|text| strip(text).is_empty())
        })
    };
    if is_blank("query") && is_blank("search") {
        let span = node.entry("query").unwrap_or(block).key_span;
        conflicts.push((
            span,
            "the `splunk` block needs a `query` that is not blank".into(),
        ));
    }
    conflicts
}
