//! Known findings that do not fail the run. Entries hold no line numbers, so they survive edits.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::report::{Located, Report};
use super::{Finding, Level, catalogue, codes};
use crate::text;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Fingerprint {
    /// From the workspace root.
    path: String,
    code: String,
    /// Without list indices, which shift as items are added.
    field: String,
    /// The text that the finding points at, so that a different fault in the same field is new.
    at: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    fingerprint: Fingerprint,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    findings: Vec<Entry>,
}

/// `None` for what a baseline never holds: advice, and findings about the command line.
fn fingerprint(located: &Located, root: &Path) -> Option<Fingerprint> {
    let path = located
        .path(root)
        .filter(|_| located.level() != Level::Advice)?;
    let keys = located
        .finding
        .field_path
        .iter()
        .map(String::as_str)
        .filter(|key| key.parse::<usize>().is_err());
    let at = located
        .excerpt
        .as_ref()
        .map_or("", |excerpt| &excerpt.marked);
    Some(Fingerprint {
        path,
        code: located.finding.code.id.to_owned(),
        field: keys.collect::<Vec<_>>().join("."),
        at: at.trim().trim_matches(['"', '\'']).to_owned(),
    })
}

#[derive(Debug)]
pub struct Baseline(BTreeMap<Fingerprint, usize>);

impl Baseline {
    pub fn of(report: &Report) -> Self {
        let mut counts = BTreeMap::new();
        for fingerprint in report
            .findings
            .iter()
            .filter_map(|located| fingerprint(located, &report.workspace))
        {
            *counts.entry(fingerprint).or_default() += 1;
        }
        Self(counts)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let unusable = || {
            format!(
                "cannot use the baseline {} (`--write-baseline` makes one)",
                path.display()
            )
        };
        let content = std::fs::read_to_string(path).with_context(unusable)?;
        let file: File =
            serde_json::from_str(text::without_bom(&content)).with_context(unusable)?;
        ensure!(
            file.version == VERSION,
            "the baseline {} has version {}, and this shakedown reads {VERSION}",
            path.display(),
            file.version
        );
        Ok(Self(
            file.findings
                .into_iter()
                .map(|entry| (entry.fingerprint, entry.count))
                .collect(),
        ))
    }

    pub fn render(&self) -> Result<String> {
        let entry = |(fingerprint, count): (&Fingerprint, &usize)| Entry {
            fingerprint: fingerprint.clone(),
            count: *count,
        };
        crate::report::json(&File {
            version: VERSION,
            findings: self.0.iter().map(entry).collect(),
        })
    }

    /// Removes the findings that it lists, and adds one for each entry that the run should have met and did not.
    pub fn apply(mut self, report: &mut Report, own_path: &Path) {
        let before = report.findings.len();
        report.findings.retain(|located| {
            let left = fingerprint(located, &report.workspace)
                .and_then(|fingerprint| self.0.get_mut(&fingerprint));
            left.filter(|left| **left > 0)
                .map(|left| *left -= 1)
                .is_none()
        });
        report.baselined = before - report.findings.len();

        let covered: Option<HashSet<_>> =
            report.covered.as_ref().map(|files| files.iter().collect());
        let was_looked_for = |entry: &Fingerprint| {
            report.ran(catalogue::named(&entry.code).and_then(|code| code.check))
                && covered
                    .as_ref()
                    .is_none_or(|files| files.contains(&report.workspace.join(&entry.path)))
        };
        let stale = self
            .0
            .iter()
            .filter(|(entry, left)| **left > 0 && was_looked_for(entry));
        let stale: Vec<_> = stale
            .map(|(entry, _)| stale_finding(entry, own_path))
            .collect();
        report.findings.extend(stale);
    }
}

fn stale_finding(
    Fingerprint {
        path, code, field, ..
    }: &Fingerprint,
    baseline: &Path,
) -> Located {
    let field = if field.is_empty() {
        String::new()
    } else {
        format!(" at `{field}`")
    };
    let finding = Finding::new(
        &codes::BASELINE_STALE,
        format!("stale baseline entry: `{path}` no longer has `{code}`{field}"),
    );
    Located {
        finding: finding
            .in_file(baseline)
            .help("write the baseline again with `--write-baseline`".to_owned()),
        excerpt: None,
    }
}
