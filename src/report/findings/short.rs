//! `path:line:column: level[code] message`, which editors and grep understand.

use std::path::Path;

use super::message_and_help;
use crate::report::frame::position;
use crate::text::inert_line;
use crate::validate::report::{Located, Report};

pub fn render(report: &Report, base: &Path) -> String {
    let lines = report.findings.iter().map(|located| line(located, base));
    lines.chain([report.summary() + "\n"]).collect()
}

pub fn line(located: &Located, base: &Path) -> String {
    let place = located.path(base).map_or_else(String::new, |path| {
        position(&path, located.excerpt.as_ref()) + ": "
    });
    let (level, code) = (located.level().name(), located.finding.code.id);
    format!(
        "{place}{level}[{code}] {}\n",
        inert_line(&message_and_help(located))
    )
}
