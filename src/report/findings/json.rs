//! opentide's JSON shape, with positions added. See `schemas/validate-report.schema.json`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::validate::Level;
use crate::validate::catalogue::Check;
use crate::validate::report::{Located, Report};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<Check>,
    checks: BTreeMap<&'static str, Value>,
    report: Body<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<&'a str>,
    workspace: Cow<'a, str>,
    ok: bool,
    status: &'static str,
    message: String,
}

#[derive(Serialize)]
struct Body<'a> {
    ok: bool,
    issues: Vec<Issue<'a>>,
    warnings: Vec<Issue<'a>>,
    advice: Vec<Issue<'a>>,
    unchecked: &'a [String],
    stats: Value,
}

#[derive(Serialize)]
struct Issue<'a> {
    code: &'static str,
    severity: Level,
    object_uuid: &'a str,
    object_type: &'static str,
    file_path: Option<Cow<'a, str>>,
    /// Zero-based, as in opentide.
    yaml_line: Option<usize>,
    line: Option<usize>,
    column: Option<usize>,
    field_path: &'a [String],
    message: &'a str,
    suggestion: Option<&'a str>,
    context: BTreeMap<&'static str, Cow<'a, str>>,
}

fn status(ok: bool) -> &'static str {
    if ok { "passed" } else { "failed" }
}

pub fn render(report: &Report) -> anyhow::Result<String> {
    let check = |check: &Check| {
        let fails_it = |located: &Located| {
            report.fails(located.level())
                && located.finding.code.check.is_none_or(|own| own == *check)
        };
        (
            check.name(),
            json!({ "check": check, "status": status(!report.findings.iter().any(fails_it)) }),
        )
    };
    let issues = |level| report.at_level(level).map(issue).collect();
    let stats = json!({
        "objects_checked": report.objects_checked,
        "shards_checked": report.shards_checked,
        "baselined": report.baselined,
        "wall_ms": report.elapsed.as_micros() as f64 / 1000.0,
    });
    crate::report::json(&Document {
        version: VERSION,
        check: report.check,
        checks: report.checks().iter().map(check).collect(),
        report: Body {
            ok: report.ok(),
            issues: issues(Level::Error),
            warnings: issues(Level::Warning),
            advice: issues(Level::Advice),
            unchecked: &report.unchecked,
            stats,
        },
        warnings: report
            .at_level(Level::Warning)
            .map(|located| located.finding.message.as_str())
            .collect(),
        workspace: report.workspace.to_string_lossy(),
        ok: report.ok(),
        status: status(report.ok()),
        message: report.summary(),
    })
}

fn issue(Located { finding, excerpt }: &Located) -> Issue<'_> {
    let start = excerpt.as_ref().map(|excerpt| excerpt.start);
    let file_path = finding.file.as_ref().map(|file| file.to_string_lossy());
    let shard = file_path.clone().filter(|_| {
        finding
            .file
            .as_deref()
            .is_some_and(crate::workspace::shard_folder::has_json_name)
    });
    Issue {
        code: finding.code.id,
        severity: finding.code.level,
        object_uuid: finding.object.as_ref().map_or("", |(_, uuid)| uuid),
        object_type: finding
            .object
            .as_ref()
            .map_or("", |(object_type, _)| object_type.name()),
        file_path,
        yaml_line: start.map(|start| start.line - 1),
        line: start.map(|start| start.line),
        column: start.map(|start| start.column),
        field_path: &finding.field_path,
        message: &finding.message,
        suggestion: finding.help.as_deref(),
        context: shard
            .filter(|_| finding.code.check == Some(Check::Schema))
            .map(|path| ("shard", path))
            .into_iter()
            .collect(),
    }
}
