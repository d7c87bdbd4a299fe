//! The result of a run: findings in order, each with its line and column.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::catalogue::Check;
use super::{Finding, Findings, Level, Request};
use crate::excerpt::Excerpt;
use crate::schema::MAX_VIOLATIONS;
use crate::source::{self, Lines};
use crate::text::{self, count};
use crate::workspace::{Workspace, config};

#[derive(Debug)]
pub struct Located {
    pub finding: Finding,
    pub excerpt: Option<Excerpt>,
}

impl Located {
    pub fn level(&self) -> Level {
        self.finding.code.level
    }

    /// The file, from `base` if it is under it.
    pub fn path(&self, base: &Path) -> Option<String> {
        let file = self.finding.file.as_deref()?;
        Some(
            file.strip_prefix(base)
                .unwrap_or(file)
                .to_string_lossy()
                .into_owned(),
        )
    }
}

#[derive(Debug)]
pub struct Report {
    pub workspace: PathBuf,
    /// The check that was asked for by name.
    pub check: Option<Check>,
    pub strict: bool,
    /// By file, then position.
    pub findings: Vec<Located>,
    pub unchecked: Vec<String>,
    pub objects_checked: usize,
    pub shards_checked: usize,
    /// The files that a narrowed run looked at.
    pub covered: Option<Vec<PathBuf>>,
    /// How many findings a baseline excused.
    pub baselined: usize,
    pub elapsed: Duration,
}

impl Report {
    pub(super) fn new(
        workspace: &Workspace,
        request: &Request,
        found: Findings,
        started: Instant,
    ) -> Self {
        let Findings {
            mut findings,
            unchecked,
            objects_checked,
            shards_checked,
            covered,
        } = found;
        let mut report = Self {
            workspace: workspace.root.clone(),
            check: request.check,
            strict: request.strict,
            findings: Vec::new(),
            unchecked,
            objects_checked,
            shards_checked,
            covered,
            baselined: 0,
            elapsed: Duration::ZERO,
        };
        findings.retain(|finding| report.ran(finding.code.check));
        findings.par_sort_by(|left, right| order(left).cmp(&order(right)));

        cap_per_file(&mut findings);

        let configuration = workspace.root.join(config::FOLDER);
        let same_file = |left: &Finding, right: &Finding| order(left).0 == order(right).0;
        let excerpts: Vec<_> = findings
            .par_chunk_by(same_file)
            .flat_map_iter(|in_file| excerpts(in_file, &configuration))
            .collect();
        report.findings = findings
            .into_iter()
            .zip(excerpts)
            .map(|(finding, excerpt)| Located { finding, excerpt })
            .collect();
        report.elapsed = started.elapsed();
        report
    }

    pub fn checks(&self) -> &[Check] {
        self.check
            .as_ref()
            .map_or(&Check::DEFAULT, std::slice::from_ref)
    }

    /// Whether codes of this check are reported.
    pub fn ran(&self, check: Option<Check>) -> bool {
        check.is_none_or(|check| self.checks().contains(&check))
    }

    pub fn fails(&self, level: Level) -> bool {
        level == Level::Error || level == Level::Warning && self.strict
    }

    pub fn ok(&self) -> bool {
        !self
            .findings
            .iter()
            .any(|located| self.fails(located.level()))
    }

    pub fn at_level(&self, level: Level) -> impl Iterator<Item = &Located> {
        self.findings
            .iter()
            .filter(move |located| located.level() == level)
    }

    /// One line.
    pub fn summary(&self) -> String {
        let [errors, warnings, advice] =
            [Level::Error, Level::Warning, Level::Advice].map(|level| self.at_level(level).count());
        let tallies = [
            (errors, count(errors, "error")),
            (warnings, count(warnings, "warning")),
            (advice, format!("{} of advice", count(advice, "piece"))),
            (
                self.baselined,
                format!("{} in the baseline", count(self.baselined, "finding")),
            ),
        ];
        let mut found: Vec<_> = tallies
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(_, words)| words)
            .collect();
        if errors + warnings == 0 {
            found.insert(0, "no errors or warnings".into());
        }
        let subject = match self.check {
            Some(Check::Pipeline) => "the pipelines".to_owned(),
            Some(Check::IdUniqueness | Check::UuidFormat) => count(self.objects_checked, "object"),
            None | Some(Check::Schema) => format!(
                "{} and {}",
                count(self.objects_checked, "object"),
                count(self.shards_checked, "shard")
            ),
        };
        let mut summary = format!("Checked {subject}: {}.", found.join(", "));
        if !self.unchecked.is_empty() {
            summary += &format!(" Not checked: {}.", self.unchecked.join("; "));
        }
        text::inert_line(&summary).into_owned()
    }
}

fn order(
    finding: &Finding,
) -> (
    Option<&std::ffi::OsStr>,
    Option<source::Span>,
    &str,
    &[String],
    &str,
) {
    let file = finding.file.as_deref().map(Path::as_os_str);
    (
        file,
        finding.span,
        finding.code.id,
        &finding.field_path,
        &finding.message,
    )
}

/// Locating a finding takes time in proportion to its line, which may be the whole file.
fn cap_per_file(sorted: &mut Vec<Finding>) {
    let mut file = None;
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    sorted.retain(|finding| {
        if file != finding.file {
            file.clone_from(&finding.file);
            counts.clear();
        }
        let count = counts.entry(finding.code.id).or_default();
        *count += 1;
        *count <= MAX_VIOLATIONS
    });
}

/// Checks keep no text, so the few files with findings are read again.
fn excerpts(in_file: &[Finding], configuration: &Path) -> Vec<Option<Excerpt>> {
    let file = in_file[0]
        .file
        .as_deref()
        .filter(|_| in_file.iter().any(|finding| finding.span.is_some()));
    let Some((file, bytes)) = file.and_then(|file| Some((file, source::read_bytes(file).ok()?)))
    else {
        return in_file.iter().map(|_| None).collect();
    };
    let text = String::from_utf8_lossy(&bytes);
    let lines = Lines::new(&text);
    let may_hold_credentials =
        file.starts_with(configuration) || in_file[0].code.id == super::codes::CONFIG_INVALID.id;
    let excerpt = |span| {
        let excerpt = Excerpt::new(&lines, span);
        if may_hold_credentials {
            excerpt.without_text()
        } else {
            excerpt
        }
    };
    in_file
        .iter()
        .map(|finding| finding.span.map(excerpt))
        .collect()
}
