//! A run as a person reads it: failures in full, the rest in brief, then the verdict.

use super::explanation;
use crate::report::style::{BAD, GOOD, QUIET, STRONG, WARY, paint};
use crate::runner::results::{LegResult, Outcome, RunReport, Totals, Verdict};
use crate::text::{self, inert, inert_line};

const EXCHANGES_SHOWN: usize = 3;
/// When more legs than this share a reason, it is printed once, with a count.
const LEGS_LISTED: usize = 3;

pub fn render(report: &RunReport, verbose: bool) -> String {
    let mut lines = Vec::new();
    for suite in &report.suites {
        lines.push(format!(
            "{} against {}",
            paint(STRONG, suite.contract),
            inert_line(&suite.target)
        ));
        lines.extend(
            suite
                .notes
                .iter()
                .map(|note| format!("  note: {}", inert_line(note))),
        );
        let legs: Vec<_> = report.legs_of(suite).collect();
        for leg in &legs {
            if leg.is_new_failure() {
                let exchanges = if verbose { usize::MAX } else { EXCHANGES_SHOWN };
                let body = inert(&explanation(leg, exchanges)).replace('\n', "\n      ");
                lines.push(format!("\n{}\n      {body}\n", heading(leg)));
                continue;
            }
            let noted = !leg.notes.is_empty();
            if leg.known_failure || noted || verbose && leg.result == Outcome::ExecutedPass {
                lines.push(heading(leg));
            }
            lines.extend(
                leg.notes
                    .iter()
                    .map(|note| format!("      note: {}", inert_line(note))),
            );
        }
        for outcome in [Outcome::Blocked, Outcome::Inapplicable, Outcome::Skipped] {
            lines.extend(unmeasured(&legs, outcome, verbose));
        }
        if report.suites.len() > 1 {
            lines.push(format!("  {}", Totals::of(legs)));
        }
        lines.push(String::new());
    }
    for id in &report.stale_baseline {
        lines.push(format!(
            "{} {id} passes now; remove it from the baseline",
            paint(BAD, "stale")
        ));
    }
    let style = match report.verdict {
        Verdict::Passed => GOOD,
        Verdict::Failed => BAD,
        Verdict::Inconclusive => WARY,
    };
    lines.push(paint(style, &report.summary));
    lines.join("\n") + "\n"
}

fn label(outcome: Outcome) -> String {
    let style = match outcome {
        Outcome::ExecutedPass => GOOD,
        Outcome::ExecutedFail => BAD,
        Outcome::Blocked => WARY,
        Outcome::Inapplicable | Outcome::Skipped => QUIET,
    };
    paint(style, outcome.word())
}

fn heading(leg: &LegResult) -> String {
    let known = if leg.known_failure {
        " (in the baseline)"
    } else {
        ""
    };
    format!("  {} {}{known}", label(leg.result), inert_line(&leg.id))
}

/// The legs with this outcome, grouped by reason.
fn unmeasured(legs: &[&LegResult], outcome: Outcome, verbose: bool) -> Vec<String> {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for leg in legs.iter().filter(|leg| leg.result == outcome) {
        let reason = leg.detail.as_deref().unwrap_or_default();
        match groups.iter_mut().find(|(other, _)| *other == reason) {
            Some((_, ids)) => ids.push(&leg.id),
            None => groups.push((reason, vec![&leg.id])),
        }
    }
    let line = |(reason, ids): &(&str, Vec<&str>)| {
        let who = if verbose || ids.len() <= LEGS_LISTED {
            ids.join(", ")
        } else {
            text::count(ids.len(), "leg")
        };
        format!(
            "  {} {}: {}",
            label(outcome),
            inert_line(&who),
            inert_line(reason)
        )
    };
    groups.iter().map(line).collect()
}
