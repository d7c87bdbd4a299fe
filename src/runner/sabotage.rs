//! Proves the legs: they pass on every legal reference, and fail on every broken one.

use anyhow::Result;
use serde::Serialize;

use super::results::{LegResult, Outcome};
use super::{
    Build, Fault, Filter, Leg, Session, Settings, Suite, Variant, cores, explore, map_on_threads,
};

/// The name under which the unchanged reference is listed among the variants.
pub const CLEAN: &str = "reference";

const EXPLORED_STEPS: usize = 400;
/// The share of black-box faults that exploration must find unaided.
const EXPLORATION_GOAL: f64 = 0.8;

/// What each build of the reference is tried with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judge {
    NamedLegs,
    AllLegs,
    /// The first seed on each black-box fault, and this many on each legal variant.
    Exploration {
        first: u64,
        seeds: u64,
    },
}

#[derive(Debug)]
pub struct Plan {
    /// Only these faults and variants. None means all, which also proves coverage.
    pub only: Vec<String>,
    pub judge: Judge,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    pub summary: String,
    pub ok: bool,
    /// The legs that must fail. None for a legal variant.
    pub named: Vec<String>,
    pub failed: Vec<String>,
    pub passed: usize,
    /// Why it is not ok.
    pub problems: Vec<String>,
    #[serde(skip)]
    passed_legs: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Matrix {
    pub suite: &'static str,
    pub ok: bool,
    pub partial: bool,
    pub legs: Vec<String>,
    pub variants: Vec<Row>,
    pub faults: Vec<Row>,
    /// Legs that no fault tripped.
    pub never_failed: Vec<String>,
    /// Legs that passed on no legal variant.
    pub never_passed: Vec<String>,
}

pub fn variants_with_clean(suite: &dyn Suite) -> Vec<Variant> {
    let clean = Variant {
        name: CLEAN.into(),
        summary: "The reference, unchanged.".into(),
        legs: Vec::new(),
    };
    [vec![clean], suite.variants()].concat()
}

/// The legs that a fault must trip.
pub fn named_legs(fault: &Fault, legs: &[Leg]) -> Result<Vec<Leg>> {
    anyhow::ensure!(
        !fault.trips.is_empty(),
        "fault `{}` names no leg",
        fault.name
    );
    let filter = Filter::new(&fault.trips)?;
    filter.check_against(legs)?;
    Ok(filter.select(legs))
}

pub fn run(suite: &dyn Suite, plan: &Plan, settings: &Settings) -> Result<Matrix> {
    let chosen = |name: &String| plan.only.is_empty() || plan.only.contains(name);
    let mut variants = variants_with_clean(suite);
    let mut faults = suite.faults();
    variants.retain(|variant| chosen(&variant.name));
    let exploring = matches!(plan.judge, Judge::Exploration { .. });
    faults.retain(|fault| chosen(&fault.name) && (fault.black_box || !exploring));
    settings
        .progress
        .inc_length((variants.len() + faults.len()) as u64);

    let bench = Bench {
        suite,
        legs: suite.legs(),
        judge: plan.judge,
        settings,
    };
    let variants = map_on_threads(&variants, cores(), |variant| bench.legal(variant));
    let faults = map_on_threads(&faults, 2 * cores(), |fault| bench.broken(fault));
    let variants = variants.into_iter().collect::<Result<Vec<_>>>()?;
    let faults = faults.into_iter().collect::<Result<Vec<_>>>()?;

    let legs = if exploring {
        Vec::new()
    } else {
        ids(&bench.legs)
    };
    let partial = !plan.only.is_empty();
    let absent_from = |rows: &[Row], list: fn(&Row) -> &Vec<String>| -> Vec<String> {
        let absent = |id: &&String| !partial && !rows.iter().any(|row| list(row).contains(id));
        legs.iter().filter(absent).cloned().collect()
    };
    let never_failed = absent_from(&faults, |row| &row.failed);
    let never_passed = absent_from(&variants, |row| &row.passed_legs);
    let goal = if exploring { EXPLORATION_GOAL } else { 1.0 };
    let caught = faults.iter().filter(|row| row.ok).count();
    let ok = variants.iter().all(|row| row.ok)
        && caught as f64 >= goal * faults.len() as f64
        && never_failed.is_empty()
        && never_passed.is_empty();
    Ok(Matrix {
        suite: suite.name(),
        ok,
        partial,
        legs,
        variants,
        faults,
        never_failed,
        never_passed,
    })
}

struct Bench<'a> {
    suite: &'a dyn Suite,
    legs: Vec<Leg>,
    judge: Judge,
    settings: &'a Settings,
}

impl Bench<'_> {
    fn legal(&self, variant: &Variant) -> Result<Row> {
        let filter = Filter::new(&variant.legs)?;
        filter.check_against(&self.legs)?;
        let build = Build {
            variant: (variant.name != CLEAN).then_some(&variant.name),
            fault: None,
        };
        let results = self.results(&variant.name, build, filter.select(&self.legs))?;
        let alarmed =
            |leg: &LegResult| matches!(leg.result, Outcome::ExecutedFail | Outcome::Blocked);
        Ok(row(
            &variant.name,
            &variant.summary,
            Vec::new(),
            &results,
            alarmed,
        ))
    }

    fn broken(&self, fault: &Fault) -> Result<Row> {
        let legs = named_legs(fault, &self.legs)?;
        let named = ids(&legs);
        let results = self.results(&fault.name, fault.build(), legs)?;
        if let Judge::Exploration { .. } = self.judge {
            let found = row(&fault.name, &fault.summary, Vec::new(), &results, |_| false);
            return Ok(Row {
                ok: !found.failed.is_empty(),
                ..found
            });
        }
        let missed =
            |leg: &LegResult| named.contains(&leg.id) && leg.result != Outcome::ExecutedFail;
        Ok(row(
            &fault.name,
            &fault.summary,
            named.clone(),
            &results,
            missed,
        ))
    }

    fn results(&self, name: &str, build: Build, legs: Vec<Leg>) -> Result<Vec<LegResult>> {
        self.settings.progress.set_message(name.to_owned());
        let quiet = Settings {
            progress: indicatif::ProgressBar::hidden(),
            ..self.settings.clone()
        };
        let start = || self.suite.reference(build);
        let results = match self.judge {
            Judge::NamedLegs => Session::run(self.suite, start()?.as_ref(), legs, &quiet).legs,
            Judge::AllLegs => {
                Session::run(self.suite, start()?.as_ref(), self.legs.clone(), &quiet).legs
            }
            Judge::Exploration { first, seeds } => {
                let mut walks = Vec::new();
                let seeds = if build.fault.is_some() { 1 } else { seeds };
                for seed in (0..seeds).map(|offset| first.wrapping_add(offset)) {
                    let plan = explore::Plan {
                        seed,
                        steps: EXPLORED_STEPS,
                        keep_going: false,
                        shrink: false,
                    };
                    walks.extend(
                        explore::run(self.suite, start()?.as_ref(), plan, &quiet)?
                            .run
                            .legs,
                    );
                }
                walks
            }
        };
        self.settings.progress.inc(1);
        Ok(results)
    }
}

fn ids(legs: &[Leg]) -> Vec<String> {
    legs.iter().map(|leg| leg.id.clone()).collect()
}

fn row(
    name: &str,
    summary: &str,
    named: Vec<String>,
    results: &[LegResult],
    is_problem: impl Fn(&LegResult) -> bool,
) -> Row {
    let with = |outcome| -> Vec<String> {
        results
            .iter()
            .filter(|leg| leg.result == outcome)
            .map(|leg| leg.id.clone())
            .collect()
    };
    let describe = |leg: &LegResult| {
        let detail = leg
            .detail
            .as_ref()
            .map_or_else(String::new, |detail| format!(": {detail}"));
        format!("{} {}{detail}", leg.id, leg.result.word())
    };
    let problems: Vec<_> = results
        .iter()
        .filter(|leg| is_problem(leg))
        .map(describe)
        .collect();
    let passed_legs = with(Outcome::ExecutedPass);
    Row {
        name: name.to_owned(),
        summary: summary.to_owned(),
        ok: problems.is_empty(),
        named,
        failed: with(Outcome::ExecutedFail),
        passed: passed_legs.len(),
        problems,
        passed_legs,
    }
}
