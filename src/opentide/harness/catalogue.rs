//! What the suite has put into a workspace.

use std::collections::BTreeMap;

use super::Rule;
use crate::opentide::vendors::Platform;

#[derive(Debug, Default)]
pub struct Catalogue {
    pub rules: BTreeMap<String, Rule>,
    /// The tenants of every platform, without surrounding whitespace.
    pub tenants: Vec<String>,
    /// Files written as plain text, by path.
    pub written: BTreeMap<String, String>,
}

impl Catalogue {
    /// A name without a file stands for a rule too: that of an orphan shard.
    pub fn rule(&self, name: &str) -> Rule {
        self.rules
            .get(name)
            .cloned()
            .unwrap_or_else(|| Rule::named(name))
    }

    pub fn name_of<'a>(&'a self, uuid: &'a str) -> &'a str {
        let rule = self.rules.values().find(|rule| rule.id() == uuid);
        rule.map_or(uuid, |rule| &rule.name)
    }

    /// Each platform with state and tenant that a rule is meant for.
    pub fn slots(&self, rule: &Rule) -> Vec<(Platform, &str)> {
        let targeted = |tenant: &&String| rule.tenants.is_empty() || rule.tenants.contains(tenant);
        let tenants = || self.tenants.iter().filter(targeted);
        let platforms = rule.stateful_platforms().into_iter();
        platforms
            .flat_map(|platform| tenants().map(move |tenant| (platform, tenant.as_str())))
            .collect()
    }

    pub fn has_preview_status(&self) -> bool {
        let is_final = |status: &str| matches!(status, "PRODUCTION" | "DISABLED" | "REMOVED");
        let settled = |rule: &Rule| {
            rule.blocks()
                .iter()
                .all(|block| is_final(rule.status_on(block)))
        };
        !self.rules.values().all(settled)
    }
}
