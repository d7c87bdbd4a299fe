//! GitHub Actions workflow commands, which become annotations.

use std::path::Path;

use super::message_and_help;
use crate::text::inert_line;
use crate::validate::Level;
use crate::validate::report::{Located, Report};

pub fn render(report: &Report, base: &Path) -> String {
    let lines = report.findings.iter().map(|located| command(located, base));
    lines.chain([data(&report.summary()) + "\n"]).collect()
}

fn command(located: &Located, base: &Path) -> String {
    let level = if located.level() == Level::Advice {
        "notice"
    } else {
        located.level().name()
    };
    let mut properties = Vec::new();
    properties.extend(
        located
            .path(base)
            .map(|path| format!("file={}", property(&path))),
    );
    properties.extend(located.excerpt.as_ref().map(|at| {
        format!(
            "line={},col={},endColumn={}",
            at.start.line, at.start.column, at.end.column
        )
    }));
    properties.push(format!("title={}", located.finding.code.id));
    format!(
        "::{level} {}::{}\n",
        properties.join(","),
        data(&message_and_help(located))
    )
}

fn data(text: &str) -> String {
    inert_line(
        &text
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A"),
    )
    .into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
