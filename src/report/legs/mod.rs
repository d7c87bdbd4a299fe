//! The formats of a `run` or `explore` report.

pub mod junit;
pub mod markdown;
pub mod terminal;

use crate::runner::results::LegResult;

/// Everything about a failed or blocked leg, as plain text. Shows the last `exchanges` exchanges.
pub fn explanation(leg: &LegResult, exchanges: usize) -> String {
    let mut lines = Vec::new();
    let mut field = |label: &str, value: &str| {
        lines.push(format!(
            "{label:<12} {}",
            value.trim_end().replace('\n', "\n             ")
        ));
    };
    field("requirement", &leg.requirement);
    match (&leg.expected, &leg.seen, &leg.detail) {
        (Some(expected), Some(seen), _) => {
            field("expected", expected);
            field("seen", seen);
        }
        (.., Some(detail)) => field("because", detail),
        _ => {}
    }
    for note in &leg.notes {
        field("note", note);
    }
    for exchange in &leg.exchanges[leg.exchanges.len().saturating_sub(exchanges)..] {
        field("sent", &exchange.request);
        field("received", &exchange.response);
    }
    if let Some(rerun) = &leg.rerun {
        field("rerun", rerun);
    }
    lines.join("\n")
}
