//! A run as Markdown, for a job summary or a pull request.

use super::explanation;
use crate::report::markdown::{block, inline};
use crate::runner::results::{Outcome, RunReport};

pub fn render(report: &RunReport) -> String {
    let mut page = format!(
        "# shakedown {} report\n\n**{}**\n",
        report.shakedown, report.summary
    );
    for id in &report.stale_baseline {
        page += &format!(
            "\n{} passes now; remove it from the baseline.\n",
            inline(id)
        );
    }
    for suite in &report.suites {
        page += &format!(
            "\n## {}\n\nTarget: {}\n",
            suite.contract,
            inline(&suite.target)
        );
        for note in &suite.notes {
            page += &format!("\nNote: {}\n", inline(note));
        }
        for leg in report
            .legs_of(suite)
            .filter(|leg| leg.result == Outcome::ExecutedFail)
        {
            let known = if leg.known_failure {
                " (in the baseline)"
            } else {
                ""
            };
            page += &format!("\n### Failed: {}{known}\n\n", inline(&leg.id));
            page += &block(&explanation(leg, usize::MAX));
        }
        page += "\n| Leg | Result | Assertions | Detail |\n| --- | --- | ---: | --- |\n";
        for leg in report.legs_of(suite) {
            let details: Vec<_> = leg
                .detail
                .iter()
                .chain(&leg.notes)
                .map(|text| inline(text))
                .collect();
            let (id, result) = (inline(&leg.id), leg.result.word());
            page += &format!(
                "| {id} | {result} | {} | {} |\n",
                leg.assertions,
                details.join("; ")
            );
        }
    }
    page
}
