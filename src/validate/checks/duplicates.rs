//! No two objects or signals share a uuid.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::identity;
use crate::text::clip;
use crate::validate::object::Object;
use crate::validate::{Finding, codes};
use crate::workspace::{Workspace, ids};

pub fn check(workspace: &Workspace, objects: &[Object]) -> Vec<Finding> {
    let mut owners = FxHashMap::with_capacity_and_hasher(objects.len() * 2, FxBuildHasher);
    let mut findings = Vec::new();
    for object in objects {
        let signals = object.signals.iter().map(|(index, id)| (Some(*index), id));
        for (signal, id) in object.uuid.iter().map(|id| (None, id)).chain(signals) {
            // Every spelling of one uuid is that uuid; anything else is compared as text.
            let key = ids::lenient(&id.text).ok_or(id.text.as_str());
            let (first, first_signal): (&Object, _) =
                *owners.entry(key).or_insert((object, signal));
            let is_first = std::ptr::eq(first, object) && first_signal == signal;
            if is_first || !(first.selected || object.selected) {
                continue;
            }
            let owner = if first_signal.is_some() {
                "a signal in "
            } else {
                ""
            };
            let path = workspace.relative(&first.file.path).display();
            let message = format!(
                "`{}` is already the uuid of {owner}`{path}`",
                clip(&id.text, 60)
            );
            let finding = Finding::new(&codes::DUPLICATE_ID, message)
                .at(id.span)
                .field(signal.into_iter().flat_map(identity::signal_path));
            findings.push(object.own(finding.help("give the copy a new uuid".to_owned())));
        }
    }
    findings
}
