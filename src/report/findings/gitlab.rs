//! A GitLab Code Quality report.

use std::collections::HashMap;
use std::path::Path;

use ring::digest::{SHA256, digest};
use serde::Serialize;

use super::message_and_help;
use crate::validate::Level;
use crate::validate::report::Report;

#[derive(Serialize)]
struct Issue {
    description: String,
    check_name: &'static str,
    fingerprint: String,
    severity: &'static str,
    location: Location,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: usize,
}

pub fn render(report: &Report, base: &Path) -> anyhow::Result<String> {
    let mut repeats: HashMap<String, usize> = HashMap::new();
    let mut issues = Vec::new();
    for located in &report.findings {
        let (code, path) = (
            located.finding.code.id,
            located.path(base).unwrap_or_else(|| ".".into()),
        );
        // GitLab compares fingerprints across branches and merges equal ones: no line, but a count.
        let identity = format!("{code}\0{path}\0{}", located.finding.message);
        let repeat = repeats
            .entry(identity.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        issues.push(Issue {
            description: message_and_help(located),
            check_name: code,
            fingerprint: hex::encode(
                &digest(&SHA256, format!("{identity}\0{repeat}").as_bytes()).as_ref()[..16],
            ),
            severity: match located.level() {
                Level::Error => "major",
                Level::Warning => "minor",
                Level::Advice => "info",
            },
            location: Location {
                path,
                lines: Lines {
                    begin: located.excerpt.as_ref().map_or(1, |at| at.start.line),
                },
            },
        });
    }
    crate::report::json(&issues)
}
