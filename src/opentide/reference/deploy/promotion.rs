//! Moving a rule that reached the default branch on to its final status.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::workspace::config::{Deployment, Strategy};
use crate::yaml;

pub fn check_target(deployment: &Deployment) -> Result<()> {
    let target = &deployment.promotion.promotion_target;
    ensure!(
        deployment
            .statuses
            .iter()
            .any(|status| status.name == *target),
        "the promotion target `{target}` in deployment.toml is not one of the statuses"
    );
    Ok(())
}

/// The document with each status that is not final at the target. `None` if that changes nothing.
pub fn promoted(body: &Value, deployment: &Deployment) -> Option<Value> {
    let is_open = |name: &Value| {
        let status = deployment
            .statuses
            .iter()
            .find(|status| *name == status.name);
        let strategy = status.and_then(|status| status.strategy);
        matches!(
            strategy,
            Some(Strategy::Inert | Strategy::Preview | Strategy::Universal)
        )
    };
    let mut promoted = body.clone();
    for block in promoted
        .get_mut("configurations")?
        .as_object_mut()?
        .values_mut()
    {
        if is_open(&block["status"]) {
            block["status"] = deployment.promotion.promotion_target.as_str().into();
        }
    }
    (promoted != *body).then_some(promoted)
}

/// `text` with only its statuses rewritten. `None` unless it then reads as `promoted`.
pub fn rewrite(text: &str, promoted: &Value) -> Option<String> {
    let root = yaml::parse(text).ok()?;
    let mut edits = Vec::new();
    for block in root.get("configurations")?.entries() {
        let new = promoted["configurations"][block.name()]["status"].as_str();
        if let Some(status) = block.value.get("status").filter(|status| !status.alias)
            && let (Some(old), Some(new)) = (status.as_str(), new)
        {
            edits.push((status.span, old, new));
        }
    }
    // Blocks that share an anchor share a span.
    edits.sort_unstable();
    edits.dedup();
    let mut edited = text.to_owned();
    for (span, old, new) in edits.into_iter().rev() {
        edited.replace_range(span.range(), &text[span.range()].replacen(old, new, 1));
    }
    let faithful = yaml::parse(&edited).ok()?.to_json() == *promoted;
    faithful.then_some(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn promote(text: &str) -> Option<String> {
        let body = yaml::parse(text).unwrap().to_json();
        rewrite(text, &promoted(&body, &Deployment::default())?)
    }

    #[test]
    fn only_the_statuses_change() {
        let rule = |status: &str| {
            format!(
                "configurations:\r\n  splunk: &base\r\n    status: '{status}' # STAGING\r\n    \
                 query: |\r\n      status: STAGING_AREA\r\n  elastic: *base\r\n  sentinel:\r\n    \
                 status: DISABLED\r\n  harfanglab:\r\n"
            )
        };
        assert_eq!(promote(&rule("STAGING")), Some(rule("PRODUCTION")));
        assert_eq!(promote(&rule("PRODUCTION")), None);
    }

    #[test]
    fn a_status_that_another_field_shares_is_not_rewritten() {
        let rule = "configurations:\n  splunk:\n    status: &s STAGING\n    name: *s\n";
        assert_eq!(promote(rule), None);
    }
}
