//! A rule's platform blocks: legacy keys, which platforms count, and rules that span keys.

use super::{elastic, splunk};
use crate::schema::MAX_VIOLATIONS;
use crate::source::Span;
use crate::text::clip;
use crate::validate::{Finding, codes};
use crate::workspace::config::{self, Config};
use crate::workspace::{legacy, platform};
use crate::yaml::{Entry, Node};

/// A broken rule that spans several keys of a block: where, and what.
pub type Conflict = (Span, String);

/// The entry, unless it is absent or null.
pub fn given<'t, 'a>(node: &'t Node<'a>, key: &str) -> Option<&'t Entry<'a>> {
    node.entry(key).filter(|entry| !entry.value.is_null())
}

fn blocks<'t, 'a>(rule: &'t Node<'a>) -> impl Iterator<Item = &'t Entry<'a>> {
    rule.get("configurations")
        .into_iter()
        .flat_map(Node::entries)
        .filter(|block| block.value.is_map())
}

pub fn needs_shard(rule: &Node, config: &Config) -> bool {
    blocks(rule).any(|block| {
        config
            .platform(block.name())
            .is_some_and(|platform| platform.id_form.is_some())
    })
}

pub fn check(rule: &Node, config: &Config) -> Vec<Finding> {
    let mut findings: Vec<_> = legacy::keys(rule)
        .take(MAX_VIOLATIONS)
        .map(|key| legacy_key(&key))
        .collect();
    for block in blocks(rule) {
        let name = block.name();
        let about = |code, message, span| {
            Finding::new(code, message)
                .at(span)
                .field(["configurations", name])
        };
        let file = || format!("`{}/platforms/{name}.toml`", config::FOLDER);
        match (platform::named(name), config.platform(name)) {
            (Some(_), None) => {
                let message = format!("`{name}` is not a platform of this workspace");
                findings.push(
                    about(&codes::SCHEMA_VALIDATION, message, block.key_span)
                        .help(format!("it counts once {} exists", file())),
                );
            }
            (_, Some(_)) if !config.is_enabled(name) => {
                let message = format!("`{name}` is not enabled, so this block does not deploy");
                findings.push(
                    about(&codes::PLATFORM_NOT_ENABLED, message, block.key_span).help(format!(
                        "set `enabled = true` under `[platform]` in {}",
                        file()
                    )),
                );
            }
            _ => {}
        }
        let conflicts = match name {
            "elastic" => elastic::conflicts(block),
            "splunk" => splunk::conflicts(block),
            _ => continue,
        };
        findings.extend(
            conflicts
                .into_iter()
                .take(MAX_VIOLATIONS)
                .map(|(span, message)| about(&codes::SCHEMA_VALIDATION, message, span)),
        );
    }
    findings
}

fn legacy_key(legacy::Key { map, block, entry }: &legacy::Key) -> Finding {
    let how = if entry.merged {
        " through a merge key"
    } else {
        ""
    };
    let message = format!(
        "the `{}` block holds a vendor id in `{}`{how}",
        clip(block.name(), 60),
        clip(entry.name(), 60)
    );
    let help = "run `shakedown deploy migrate-state` to move it into the rule's shard; deleting it would make the next deploy create a second rule";
    Finding::new(&codes::EXTERNAL_ID_IN_RULE, message)
        .at(entry.key_span)
        .field([map, block.name(), entry.name()])
        .help(help.to_owned())
}
