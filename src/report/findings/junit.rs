//! JUnit XML: one case for each finding, failed if it fails the run and skipped if not.

use std::path::Path;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::short;
use crate::report::frame::position;
use crate::report::xml_text;
use crate::validate::report::Report;

pub fn render(report: &Report, base: &Path) -> anyhow::Result<String> {
    let mut suite = TestSuite::new("validate");
    for located in &report.findings {
        let (code, path) = (
            located.finding.code.id,
            located.path(base).unwrap_or_else(|| "workspace".into()),
        );
        let mut status = if report.fails(located.level()) {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        } else {
            TestCaseStatus::skipped()
        };
        status
            .set_type(code)
            .set_message(xml_text(&located.finding.message))
            .set_description(xml_text(&short::line(located, base)));
        let mut case = TestCase::new(
            xml_text(&format!(
                "{code} at {}",
                position(&path, located.excerpt.as_ref())
            )),
            status,
        );
        case.set_classname(xml_text(&path));
        suite.add_test_case(case);
    }
    // CI services take a report with no case for a missing one.
    if report.ok() {
        let mut case = TestCase::new("workspace", TestCaseStatus::success());
        case.set_classname("validate");
        suite.add_test_case(case);
    }
    suite.set_system_out(xml_text(&report.summary()));
    let mut junit = quick_junit::Report::new("shakedown");
    junit.add_test_suite(suite);
    Ok(junit.to_string()?)
}
