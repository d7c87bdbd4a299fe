//! Which keys of an Elastic block go with which rule type, and with each other.

use super::blocks::{Conflict, given};
use crate::yaml::{Entry, Node};

/// Each rule type, the keys that it needs, and the keys that it cannot have besides other types' sections.
const TYPES: [(&str, &[&str], &[&str]); 7] = [
    ("query", &["query"], &[]),
    ("eql", &["query"], &["language"]),
    (
        "esql",
        &["query"],
        &["language", "index", "data_view_id", "filters"],
    ),
    ("threshold", &["query", "threshold"], &[]),
    ("new_terms", &["query", "new_terms"], &[]),
    ("threat_match", &["query", "threat"], &[]),
    (
        "machine_learning",
        &["machine_learning"],
        &["language", "index", "data_view_id", "filters"],
    ),
];

/// Each section, and the one type that it belongs to.
const SECTIONS: [(&str, &str); 5] = [
    ("eql", "eql"),
    ("threshold", "threshold"),
    ("new_terms", "new_terms"),
    ("threat", "threat_match"),
    ("machine_learning", "machine_learning"),
];

pub fn conflicts(block: &Entry) -> Vec<Conflict> {
    let node = &block.value;
    let mut conflicts = Vec::new();
    let written = node.get("type").and_then(Node::as_str);
    if let Some((rule_type, needs, refuses)) =
        TYPES.into_iter().find(|(name, ..)| Some(*name) == written)
    {
        for key in needs.iter().filter(|key| given(node, key).is_none()) {
            conflicts.push((
                block.key_span,
                format!("an Elastic `{rule_type}` rule needs `{key}`"),
            ));
        }
        let foreign = SECTIONS
            .iter()
            .filter(|(_, owner)| *owner != rule_type)
            .filter_map(|(key, _)| given(node, key));
        for entry in foreign.chain(refuses.iter().filter_map(|key| filled(node, key))) {
            conflicts.push((
                entry.key_span,
                format!(
                    "an Elastic `{rule_type}` rule cannot have `{}`",
                    entry.name()
                ),
            ));
        }
        conflicts
            .extend(given(node, "suppression").and_then(|entry| suppression(entry, rule_type)));
    }
    if let (Some(_), Some(view)) = (filled(node, "index"), filled(node, "data_view_id")) {
        conflicts.push((
            view.key_span,
            "an Elastic rule reads `index` or `data_view_id`, not both".into(),
        ));
    }
    let filters = [node.get("filters"), node.at(&["threat", "filters"])]
        .into_iter()
        .flatten()
        .flat_map(Node::items);
    for filter in filters.filter(|filter| filter.is_map() && !is_one_filter_form(filter)) {
        conflicts.push((
            filter.span,
            "a filter has `field` and `value` (and perhaps `negate`), or else `meta` and `query`"
                .into(),
        ));
    }
    conflicts
}

/// The entry, unless it is absent, null, empty text or an empty list.
fn filled<'t, 'a>(node: &'t Node<'a>, key: &str) -> Option<&'t Entry<'a>> {
    given(node, key).filter(|Entry { value, .. }| {
        value.as_str() != Some("") && !(value.is_list() && value.items().is_empty())
    })
}

fn suppression(entry: &Entry, rule_type: &str) -> Option<Conflict> {
    let has = |key| filled(&entry.value, key).is_some();
    let message = match rule_type {
        _ if !entry.value.is_map() => return None,
        "threshold" if has("group_by") || !has("duration") => {
            "a `threshold` rule's `suppression` has a `duration` and no `group_by`"
        }
        "threshold" => return None,
        _ if has("group_by") => return None,
        _ => "`suppression` needs one to three names in `group_by`",
    };
    Some((entry.key_span, message.into()))
}

fn is_one_filter_form(filter: &Node) -> bool {
    let has = ["field", "value", "negate", "meta", "query"].map(|key| given(filter, key).is_some());
    matches!(
        has,
        [true, true, _, false, false] | [false, false, false, true, true]
    )
}
