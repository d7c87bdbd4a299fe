//! Frames for errors and warnings, a few lines of advice, then the summary.

use std::collections::BTreeMap;
use std::path::Path;

use miette::Severity;
use rayon::prelude::*;

use super::short;
use crate::report::frame::Frame;
use crate::report::style::{BAD, GOOD, paint};
use crate::text::{count, inert_line};
use crate::validate::Level;
use crate::validate::report::{Located, Report};

const FRAMES_PER_FILE: usize = 10;
const ADVICE_PER_CODE: usize = 3;
const SEE_ALL: &str = "`--format short` lists all";

pub fn render(report: &Report, base: &Path, colour: bool) -> String {
    let framed: Vec<_> = report
        .findings
        .iter()
        .filter(|located| located.level() != Level::Advice)
        .collect();
    let by_file = framed.par_chunk_by(|left, right| left.finding.file == right.finding.file);
    let mut text: String = by_file
        .map(|in_file| frames(in_file, base, colour))
        .collect();

    let mut advice: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for located in report.at_level(Level::Advice) {
        advice
            .entry(located.finding.code.id)
            .or_default()
            .push(located);
    }
    for (code, all) in advice {
        text.extend(
            all.iter()
                .take(ADVICE_PER_CODE)
                .map(|located| short::line(located, base)),
        );
        if all.len() > ADVICE_PER_CODE {
            text += &format!(
                "… and {} more of advice[{code}]; {SEE_ALL}\n",
                all.len() - ADVICE_PER_CODE
            );
        }
        text.push('\n');
    }
    text += &if colour {
        paint(if report.ok() { GOOD } else { BAD }, report.summary())
    } else {
        report.summary()
    };
    text + "\n"
}

fn frames(in_file: &[&Located], base: &Path, colour: bool) -> String {
    let path = in_file[0].path(base);
    let frame = |located: &&Located| {
        let Located { finding, excerpt } = located;
        let severity = if located.level() == Level::Error {
            Severity::Error
        } else {
            Severity::Warning
        };
        let (message, help) = (finding.message.as_str(), finding.help.as_deref());
        Frame {
            code: finding.code.id,
            severity,
            message,
            help,
            path: path.as_deref(),
            excerpt: excerpt.as_ref(),
        }
        .render(colour)
            + "\n"
    };
    let mut text: String = in_file.iter().take(FRAMES_PER_FILE).map(frame).collect();
    if in_file.len() > FRAMES_PER_FILE {
        let (more, path) = (
            count(in_file.len() - FRAMES_PER_FILE, "more finding"),
            path.as_deref().unwrap_or("the selection"),
        );
        text += &format!("… and {more} in {}; {SEE_ALL}\n\n", inert_line(path));
    }
    text
}
