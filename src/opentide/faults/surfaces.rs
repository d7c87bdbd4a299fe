//! Faults in the MCP tools and in validation.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Alteration, REAL, alter};
use crate::opentide::reference::mcp::Tool;
use crate::opentide::reference::{Job, rule};
use crate::validate::Finding;
use crate::validate::catalogue::Code;
use crate::validate::codes::{
    EXTERNAL_ID_IN_RULE, SCHEMA_VALIDATION, SCOPE_NO_MATCH, STATE_ORPHAN, STATE_UUID_MISMATCH,
};
use crate::validate::report::Located;

pub const FAULTS: &[Alteration] = &[
    alter(
        "mcp-refusal-succeeds",
        "`deploy_rule` reports success for a refused rule.",
        &["mcp.refused.*"],
        |seams| {
            seams.tool = |job, tool| match tool {
                Tool::DeployRule { .. } => {
                    (REAL.tool)(job, tool).map(|_| json!({"status": "completed"}))
                }
                Tool::DeploymentStatus { .. } => (REAL.tool)(job, tool),
            }
        },
    ),
    alter(
        "mcp-failure-sticks",
        "`deploy_rule` keeps reporting an earlier call's failure.",
        &["mcp.resets"],
        |seams| {
            seams.tool = |job, tool| {
                static FAILED: AtomicBool = AtomicBool::new(false);
                let mut result = (REAL.tool)(job, tool)?;
                if FAILED.fetch_or(!job.ok(), Ordering::Relaxed) {
                    result["status"] = "failed".into();
                }
                Ok(result)
            }
        },
    ),
    alter(
        "status-reads-rule-files",
        "`deployment_status` also shows the ids in legacy keys.",
        &["mcp.status.*"],
        |seams| seams.tool = with_legacy_ids,
    ),
    alter(
        "validate-passes-legacy-keys",
        "`validate` does not report a legacy key.",
        &["validate.legacy.*"],
        |seams| seams.findings = |found| found.retain(|one| !is(one, &EXTERNAL_ID_IN_RULE)),
    ),
    alter(
        "validate-reports-key-twice",
        "`validate` also reports a legacy key as an unknown one.",
        &["validate.legacy.*"],
        |seams| {
            seams.findings = |found| {
                let again = |one: &Located| {
                    let message = format!("unknown key `{}`", one.finding.field_path.join("."));
                    let finding = Finding {
                        code: &SCHEMA_VALIDATION,
                        message,
                        help: None,
                        ..one.finding.clone()
                    };
                    Located {
                        finding,
                        excerpt: None,
                    }
                };
                let legacy = found.iter().filter(|one| is(one, &EXTERNAL_ID_IN_RULE));
                found.extend(legacy.map(again).collect::<Vec<_>>());
            }
        },
    ),
    alter(
        "validate-skips-shards",
        "`validate` reads no shard.",
        &["validate.shard.*"],
        |seams| {
            seams.findings =
                |found| found.retain(|one| !one.finding.code.id.starts_with("deployment_state_"))
        },
    ),
    alter(
        "validate-rejects-orphans",
        "`validate` fails on a sound shard whose rule is gone.",
        &["validate.clean"],
        |seams| {
            seams.findings = |found| {
                let orphans = found.iter_mut().filter(|one| is(one, &STATE_ORPHAN));
                orphans.for_each(|one| one.finding.code = &STATE_UUID_MISMATCH);
            }
        },
    ),
    alter(
        "validate-passes-unmatched-file",
        "`validate` passes over a `--file` that matches nothing.",
        &["validate.unmatched-file"],
        |seams| seams.findings = |found| found.retain(|one| !is(one, &SCOPE_NO_MATCH)),
    ),
];

fn is(located: &Located, code: &Code) -> bool {
    located.finding.code.id == code.id
}

fn with_legacy_ids(job: &Job, tool: &Tool) -> Result<Value> {
    let mut result = (REAL.tool)(job, tool)?;
    let Tool::DeploymentStatus { uuid } = tool else {
        return Ok(result);
    };
    for rule in rule::Rule::load_all(job, &(REAL.rule_files)(job)) {
        let found = rule::parse(&rule.text).and_then(|root| (REAL.collect)(&root));
        for found in found
            .into_iter()
            .flatten()
            .filter(|_| rule.uuid.to_string() == *uuid)
        {
            result["platforms"][found.platform]["external_ids"][found.tenant] = found.id.into();
        }
    }
    Ok(result)
}
