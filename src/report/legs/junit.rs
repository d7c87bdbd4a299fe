//! A run as JUnit XML. A blocked leg is an error, so that no CI shows it green.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::explanation;
use crate::report::xml_text;
use crate::runner::results::{LegResult, Outcome, RunReport};

pub fn render(report: &RunReport) -> anyhow::Result<String> {
    let mut junit = Report::new("shakedown");
    for suite in &report.suites {
        let mut cases = TestSuite::new(suite.name);
        cases.add_property(("target", suite.target.as_str()));
        cases.add_test_cases(
            report
                .legs_of(suite)
                .map(|leg| case(leg, report.stale_baseline.contains(&leg.id))),
        );
        junit.add_test_suite(cases);
    }
    Ok(junit.to_string()?)
}

fn case(leg: &LegResult, stale: bool) -> TestCase {
    let mut status = match leg.result {
        Outcome::ExecutedPass if !stale => TestCaseStatus::success(),
        Outcome::ExecutedPass | Outcome::ExecutedFail if !leg.known_failure => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        Outcome::Blocked => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    let detail = if stale {
        Some("passes now; remove it from the baseline")
    } else {
        leg.detail.as_deref()
    };
    if let Some(detail) = detail {
        status.set_message(xml_text(detail));
        status.set_description(xml_text(&explanation(leg, usize::MAX)));
    }
    let mut case = TestCase::new(leg.id.as_str(), status);
    case.set_classname(leg.suite)
        .set_assertions(leg.assertions)
        .set_time(Duration::from_millis(leg.duration_ms as u64));
    case
}
