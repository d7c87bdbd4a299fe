//! The matrix of `sabotage` on a terminal.

use crate::report::style::{BAD, GOOD, STRONG, paint};
use crate::runner::sabotage::{Matrix, Row};
use crate::text::{count, inert_line};

const LEGS_LISTED: usize = 4;

pub fn render(matrix: &Matrix) -> String {
    let rows = || matrix.variants.iter().chain(&matrix.faults);
    let width = rows().map(|row| row.name.len()).max().unwrap_or(0);
    let mut lines = vec![paint(STRONG, matrix.suite)];
    let mut add = |row: &Row, good: &str, bad: &str, detail: String| {
        let (style, word) = if row.ok { (GOOD, good) } else { (BAD, bad) };
        lines.push(format!(
            "  {} {:width$}  {detail}",
            paint(style, format!("{word:<7}")),
            row.name
        ));
        lines.extend(
            row.problems
                .iter()
                .map(|problem| format!("          {}", inert_line(problem))),
        );
    };
    for row in &matrix.variants {
        add(
            row,
            "legal",
            "ALARM",
            format!(
                "{} passed",
                count(
                    row.passed,
                    if matrix.legs.is_empty() {
                        "walk"
                    } else {
                        "leg"
                    }
                )
            ),
        );
    }
    for row in &matrix.faults {
        add(row, "caught", "MISSED", some_of(&row.failed));
    }
    for id in &matrix.never_failed {
        lines.push(format!("  {} no fault trips {id}", paint(BAD, "GAP    ")));
    }
    for id in &matrix.never_passed {
        lines.push(format!(
            "  {} no legal variant passes {id}",
            paint(BAD, "GAP    ")
        ));
    }
    lines.push(paint(if matrix.ok { GOOD } else { BAD }, summary(matrix)));
    lines.join("\n") + "\n"
}

pub fn summary(matrix: &Matrix) -> String {
    let tally = |rows: &[Row]| {
        format!(
            "{} of {}",
            rows.iter().filter(|row| row.ok).count(),
            rows.len()
        )
    };
    let coverage = if matrix.partial {
        "this run is partial".to_owned()
    } else if matrix.legs.is_empty() {
        "by exploration alone".to_owned()
    } else {
        let legs = matrix.legs.len();
        format!(
            "{} of {legs} legs tripped",
            legs - matrix.never_failed.len()
        )
    };
    let (faults, variants) = (tally(&matrix.faults), tally(&matrix.variants));
    format!(
        "{}: {faults} faults caught, {variants} legal variants passed, {coverage}.",
        matrix.suite
    )
}

fn some_of(ids: &[String]) -> String {
    let names = ids
        .iter()
        .take(LEGS_LISTED)
        .map(|id| id.rsplit('.').next().unwrap_or(id));
    let listed = names.collect::<Vec<_>>().join(", ");
    match ids.len().saturating_sub(LEGS_LISTED) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
