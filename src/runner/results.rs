//! The report of `run` and `explore`. Its JSON form is `schemas/run-report.schema.json`.

use serde::Serialize;

use super::{Exchange, Lifecycle};

const REPORT_VERSION: u32 = 1;

/// How a leg ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It was checked, and held.
    ExecutedPass,
    /// It was checked, and is broken.
    ExecutedFail,
    /// A fact about the target means that it does not bind.
    Inapplicable,
    /// It binds, but could not be measured.
    Blocked,
    /// It was not provided for.
    Skipped,
}

impl Outcome {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::ExecutedPass => "passed",
            Self::ExecutedFail => "failed",
            Self::Inapplicable => "inapplicable",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LegResult {
    pub id: String,
    pub suite: &'static str,
    pub requirement: String,
    pub result: Outcome,
    pub assertions: usize,
    /// Why the leg did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// It failed, and the baseline says that it would.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known_failure: bool,
    pub duration_ms: u128,
}

impl LegResult {
    pub fn is_new_failure(&self) -> bool {
        self.result == Outcome::ExecutedFail && !self.known_failure
    }
}

/// In rising order of what a reader must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EdgeStatus {
    /// A legal edge that no leg took.
    Untested,
    /// A legal edge that the target took correctly.
    Witnessed,
    /// An illegal edge that the target refused.
    Refused,
    /// An illegal edge taken, or a legal one refused or taken wrongly.
    Broken,
}

#[derive(Clone, Debug, Serialize)]
pub struct Edge {
    pub from: String,
    pub action: String,
    pub to: Option<String>,
    pub status: EdgeStatus,
}

/// A lifecycle with what the run showed of each edge.
#[derive(Clone, Debug, Serialize)]
pub struct Drawing {
    pub states: &'static [&'static str],
    pub edges: Vec<Edge>,
}

impl Drawing {
    pub fn new(lifecycle: Lifecycle, mut seen: Vec<Edge>) -> Self {
        seen.extend(lifecycle.edges.iter().map(|&(from, action, to)| Edge {
            from: from.to_owned(),
            action: action.to_owned(),
            to: Some(to.to_owned()),
            status: EdgeStatus::Untested,
        }));
        let key = |edge: &Edge| (edge.from.clone(), edge.action.clone(), edge.to.clone());
        seen.sort_by_cached_key(|edge| (key(edge), std::cmp::Reverse(edge.status)));
        seen.dedup_by_key(|edge| key(edge));
        Self {
            states: lifecycle.states,
            edges: seen,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SuiteRun {
    pub name: &'static str,
    pub contract: &'static str,
    pub target: String,
    pub notes: Vec<String>,
    pub lifecycle: Drawing,
    /// The report lists the legs of all suites together.
    #[serde(skip)]
    pub legs: Vec<LegResult>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub executed_pass: usize,
    pub executed_fail: usize,
    pub inapplicable: usize,
    pub blocked: usize,
    pub skipped: usize,
}

impl Totals {
    pub fn of<'a>(legs: impl IntoIterator<Item = &'a LegResult>) -> Self {
        let mut totals = Self::default();
        for leg in legs {
            *match leg.result {
                Outcome::ExecutedPass => &mut totals.executed_pass,
                Outcome::ExecutedFail => &mut totals.executed_fail,
                Outcome::Inapplicable => &mut totals.inapplicable,
                Outcome::Blocked => &mut totals.blocked,
                Outcome::Skipped => &mut totals.skipped,
            } += 1;
        }
        totals
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} passed, {} failed",
            self.executed_pass, self.executed_fail
        )?;
        let rest = [
            (self.blocked, Outcome::Blocked),
            (self.inapplicable, Outcome::Inapplicable),
            (self.skipped, Outcome::Skipped),
        ];
        rest.iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, outcome)| write!(f, ", {count} {}", outcome.word()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Failed,
    /// No failure, but a leg was blocked or none applied.
    Inconclusive,
}

#[derive(Debug, Serialize)]
pub struct Results {
    pub totals: Totals,
    pub requirements: Vec<LegResult>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    pub version: u32,
    pub shakedown: &'static str,
    pub verdict: Verdict,
    /// The verdict as a sentence.
    pub summary: String,
    /// Not every leg of the suites was asked for.
    pub partial: bool,
    pub suites: Vec<SuiteRun>,
    pub results: Results,
    /// Legs that the baseline lists, and that passed.
    pub stale_baseline: Vec<String>,
}

/// What a run set out to do. Only one over every leg can say that a target conforms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    AllLegs,
    SomeLegs,
    Walks,
}

impl RunReport {
    pub fn new(mut suites: Vec<SuiteRun>, coverage: Coverage, baseline: &[String]) -> Self {
        let partial = coverage == Coverage::SomeLegs;
        let mut legs: Vec<_> = suites
            .iter_mut()
            .flat_map(|suite| std::mem::take(&mut suite.legs))
            .collect();
        let mut stale_baseline = Vec::new();
        for leg in legs.iter_mut().filter(|leg| baseline.contains(&leg.id)) {
            match leg.result {
                Outcome::ExecutedFail => leg.known_failure = true,
                Outcome::ExecutedPass => stale_baseline.push(leg.id.clone()),
                _ => {}
            }
        }
        let totals = Totals::of(&legs);
        let (verdict, reason) = if legs.iter().any(LegResult::is_new_failure) {
            (Verdict::Failed, "Does not conform")
        } else if !stale_baseline.is_empty() {
            (Verdict::Failed, "The baseline lists legs that now pass")
        } else if totals.blocked > 0 {
            (
                Verdict::Inconclusive,
                "No verdict, because legs were blocked",
            )
        } else if totals.executed_pass + totals.executed_fail == 0 {
            (Verdict::Inconclusive, "No verdict, because no leg applied")
        } else if totals.executed_fail > 0 {
            (Verdict::Passed, "No failure beyond the baseline")
        } else if coverage != Coverage::AllLegs {
            (Verdict::Passed, "No failure")
        } else {
            (Verdict::Passed, "Conforms")
        };
        let scope = if partial {
            " This run is partial: it does not cover every leg."
        } else {
            ""
        };
        Self {
            version: REPORT_VERSION,
            shakedown: env!("CARGO_PKG_VERSION"),
            verdict,
            summary: format!("{reason}: {totals}.{scope}"),
            partial,
            suites,
            results: Results {
                totals,
                requirements: legs,
            },
            stale_baseline,
        }
    }

    pub fn legs_of<'a>(&'a self, suite: &'a SuiteRun) -> impl Iterator<Item = &'a LegResult> {
        self.results
            .requirements
            .iter()
            .filter(|leg| leg.suite == suite.name)
    }
}
