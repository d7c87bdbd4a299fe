//! SARIF 2.1.0.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::message_and_help;
use crate::validate::Level;
use crate::validate::catalogue::{self, Code};
use crate::validate::report::{Located, Report};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Value,
    column_kind: &'static str,
    invocations: Value,
    results: Vec<Box<RawValue>>,
}

#[derive(serde::Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

pub fn render(report: &Report, base: &Path) -> anyhow::Result<String> {
    let rules: Vec<_> = catalogue::all().map(rule).collect();
    let notes = report.unchecked.iter().map(
        |what| json!({ "level": "note", "message": message(&format!("Not checked: {what}.")) }),
    );
    let results = report
        .findings
        .par_iter()
        .map(|located| to_raw_value(&result(located, base)));
    let run = Run {
        tool: json!({ "driver": { "name": "shakedown", "version": env!("CARGO_PKG_VERSION"), "rules": rules } }),
        column_kind: "unicodeCodePoints",
        invocations: json!([{ "executionSuccessful": true, "toolExecutionNotifications": notes.collect::<Vec<_>>() }]),
        results: results.collect::<Result<_, _>>()?,
    };
    crate::report::json(&Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    })
}

fn level(level: Level) -> &'static str {
    if level == Level::Advice {
        "note"
    } else {
        level.name()
    }
}

/// In a SARIF message, `[text](target)` is a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}") })
}

fn rule(code: &Code) -> Value {
    json!({
        "id": code.id,
        "shortDescription": message(code.summary),
        "fullDescription": message(code.explanation),
        "help": message(&format!("{}\n\nWrong:\n{}\n\nRight:\n{}", code.explanation, code.wrong, code.right)),
        "defaultConfiguration": { "level": level(code.level) },
    })
}

fn result(located: &Located, base: &Path) -> Value {
    // Code scanning drops a result with no location, so one about the run points at the root.
    let path = located.path(base).unwrap_or_else(|| ".".into());
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let mut location = json!({ "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED_IN_URI)) } });
    location["region"] = match &located.excerpt {
        Some(at) => {
            json!({ "startLine": at.start.line, "startColumn": at.start.column, "endLine": at.end.line, "endColumn": at.end.column })
        }
        None => json!({ "startLine": 1 }),
    };
    json!({
        "ruleId": located.finding.code.id,
        "level": level(located.level()),
        "message": message(&message_and_help(located)),
        "locations": [{ "physicalLocation": location }],
    })
}
