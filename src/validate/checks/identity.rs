//! An object has a uuid, and it and those of its signals are well formed.

use crate::source::Span;
use crate::text::clip;
use crate::validate::object::{Id, Object};
use crate::validate::{Finding, codes};
use crate::workspace::ids;
use crate::yaml::Node;

const UUID_PATH: [&str; 2] = ["metadata", "uuid"];

pub fn uuid(root: &Node) -> Option<Id> {
    root.at(&UUID_PATH)
        .and_then(Id::of)
        .filter(|id| !id.text.is_empty())
}

/// A uuid of the wrong type is not missing; the structure check reports that.
pub fn is_missing(root: &Node) -> bool {
    root.at(&UUID_PATH)
        .is_none_or(|uuid| uuid.is_null() || uuid.as_str() == Some(""))
}

pub fn signals(root: &Node) -> Vec<(usize, Id)> {
    let signals = root
        .at(&["objective", "signals"])
        .into_iter()
        .flat_map(Node::items);
    signals
        .enumerate()
        .filter_map(|(index, signal)| Some((index, Id::of(signal.get("uuid")?)?)))
        .collect()
}

pub fn signal_path(index: usize) -> [String; 4] {
    [
        "objective".into(),
        "signals".into(),
        index.to_string(),
        "uuid".into(),
    ]
}

pub fn check(root: &Node, object: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    if is_missing(root) {
        let span = root
            .entry("metadata")
            .map_or(Span::at(root.span.start as usize), |entry| entry.key_span);
        findings
            .push(Finding::new(&codes::MISSING_UUID, "the object has no `metadata.uuid`").at(span));
    }
    findings.extend(
        object
            .uuid
            .as_ref()
            .and_then(malformed)
            .map(|finding| finding.field(UUID_PATH)),
    );
    findings.extend(
        object
            .signals
            .iter()
            .filter_map(|(index, id)| Some(malformed(id)?.field(signal_path(*index)))),
    );
    findings
}

fn malformed(id: &Id) -> Option<Finding> {
    let (problem, help) = match ids::lenient(&id.text) {
        None => (
            "is not a uuid",
            "a uuid is 32 hex digits, grouped 8-4-4-4-12".to_owned(),
        ),
        Some(uuid) if !ids::is_version_4(uuid) => (
            "is not a version 4 uuid",
            "`uuidgen --random` makes one".to_owned(),
        ),
        Some(uuid) if ids::hyphenated(&id.text).is_none() => (
            "is not spelt as 8-4-4-4-12",
            format!("write it as `{uuid}`"),
        ),
        Some(_) => return None,
    };
    Some(
        Finding::new(
            &codes::INVALID_UUID,
            format!("`{}` {problem}", clip(&id.text, 60)),
        )
        .at(id.span)
        .help(help),
    )
}
