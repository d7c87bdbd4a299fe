//! The keys in which rules held vendor ids before RFC 0010. Validate, migrate and deploy all ask here.

use crate::yaml::{Entry, Node};

/// Where a rule keeps its platform blocks. `platforms` is the older name.
pub const BLOCK_MAPS: [&str; 2] = ["configurations", "platforms"];
pub const TENANT_PREFIX: &str = "rule_id::";

pub fn is_key(key: &str) -> bool {
    matches!(key, "rule_id" | "rule_id_bundle") || key.starts_with(TENANT_PREFIX)
}

pub struct Key<'t, 'a> {
    /// One of [`BLOCK_MAPS`].
    pub map: &'static str,
    /// The platform's name and its block.
    pub block: &'t Entry<'a>,
    pub entry: &'t Entry<'a>,
}

/// Every legacy key at the root of a platform block, merged ones included.
pub fn keys<'t, 'a>(rule: &'t Node<'a>) -> impl Iterator<Item = Key<'t, 'a>> {
    BLOCK_MAPS.into_iter().flat_map(move |map| {
        rule.get(map)
            .into_iter()
            .flat_map(Node::entries)
            .flat_map(move |block| {
                let legacy = block
                    .value
                    .entries()
                    .iter()
                    .filter(|entry| is_key(entry.name()));
                legacy.map(move |entry| Key { map, block, entry })
            })
    })
}
