//! The page of a `run` or an `explore`.

use super::{escape, filter_bar, lifecycle, page};
use crate::runner::results::{LegResult, Outcome, RunReport, Verdict};

/// What a reader must see first comes first.
const ORDER: [Outcome; 5] = [
    Outcome::ExecutedFail,
    Outcome::Blocked,
    Outcome::ExecutedPass,
    Outcome::Inapplicable,
    Outcome::Skipped,
];

fn tone(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::ExecutedPass => "good",
        Outcome::ExecutedFail => "bad",
        Outcome::Blocked => "wary",
        Outcome::Inapplicable | Outcome::Skipped => "idle",
    }
}

pub fn render(report: &RunReport) -> String {
    let with = |outcome| {
        report
            .results
            .requirements
            .iter()
            .filter(move |leg| leg.result == outcome)
    };
    let mut body = filter_bar(
        "Filter legs",
        &ORDER.map(|outcome| (outcome.word(), tone(outcome), with(outcome).count())),
    );
    for id in &report.stale_baseline {
        body += &format!(
            "<p><code>{}</code> passes now; remove it from the baseline.</p>\n",
            escape(id)
        );
    }
    for suite in &report.suites {
        body += &format!(
            "<h2>{}</h2>\n<p class=\"quiet\">Against {}</p>\n",
            escape(suite.contract),
            escape(&suite.target)
        );
        body.extend(
            suite
                .notes
                .iter()
                .map(|note| format!("<p>Note: {}</p>\n", escape(note))),
        );
        body += &lifecycle::figure(&suite.lifecycle);
        body.extend(
            ORDER
                .into_iter()
                .flat_map(with)
                .filter(|leg| leg.suite == suite.name)
                .map(row),
        );
    }
    let tone = match report.verdict {
        Verdict::Passed => "good",
        Verdict::Failed => "bad",
        Verdict::Inconclusive => "wary",
    };
    let (headline, detail) = report
        .summary
        .split_once(": ")
        .unwrap_or((&report.summary, ""));
    page("conformance report", tone, headline, detail, &body)
}

fn row(leg: &LegResult) -> String {
    let prose = |label: &str, text: &str| format!("<dt>{label}</dt><dd>{}</dd>", escape(text));
    let verbatim =
        |label: &str, text: &str| format!("<dt>{label}</dt><dd><pre>{}</pre></dd>", escape(text));
    let mut fields = prose("Requirement", &leg.requirement);
    match (&leg.expected, &leg.seen) {
        (Some(expected), Some(seen)) => {
            fields += &(prose("Expected", expected) + &prose("Seen", seen))
        }
        _ => fields.extend(leg.detail.iter().map(|detail| prose("Because", detail))),
    }
    fields += &prose("Assertions", &leg.assertions.to_string());
    fields.extend(leg.notes.iter().map(|note| prose("Note", note)));
    fields.extend(leg.exchanges.iter().map(|exchange| {
        verbatim("Sent", &exchange.request) + &verbatim("Received", &exchange.response)
    }));
    fields.extend(leg.rerun.iter().map(|command| verbatim("Rerun", command)));
    let remark = match (leg.known_failure, leg.notes.is_empty()) {
        (true, _) => "in the baseline",
        (false, false) => "with a note",
        (false, true) => "",
    };
    let (word, tone, id) = (leg.result.word(), tone(leg.result), escape(&leg.id));
    format!(
        "<details class=\"{tone}\" data-kind=\"{word}\"><summary><b>{word}</b><code>{id}</code> <span class=\"quiet\">{remark}</span></summary><dl>{fields}</dl></details>\n"
    )
}
