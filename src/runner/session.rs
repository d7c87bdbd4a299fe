//! One run of one suite: which legs are wanted, and what each has shown so far.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::probe::Evidence;
use super::results::{self, Edge, LegResult, Outcome, SuiteRun};
use super::secrets::Secrets;
use super::{Exchange, Leg, Probe, Step, Stop, Suite, Target, map_on_threads};
use crate::{interrupt, text};

const DETAIL_CHARACTERS: usize = 1_000;
const EXCHANGE_CHARACTERS: usize = 4_000;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long one request, command or wait may take.
    pub timeout: Duration,
    /// How many independent legs run at once.
    pub jobs: usize,
    pub progress: ProgressBar,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            jobs: 2 * super::cores(),
            progress: ProgressBar::hidden(),
        }
    }
}

/// Everything that one leg has shown, over all its visits.
#[derive(Debug, Default)]
struct Ledger {
    assertions: usize,
    /// Whether some visit asserted something and ran to its end.
    passed_once: bool,
    stop: Option<Stop>,
    exchanges: Vec<Exchange>,
    notes: Vec<String>,
    elapsed: Duration,
}

#[derive(Debug, Default)]
struct Findings {
    ledgers: HashMap<String, Ledger>,
    edges: Vec<Edge>,
    notes: Vec<String>,
}

pub struct Session {
    legs: Vec<Leg>,
    settings: Settings,
    secrets: Arc<Secrets>,
    findings: Mutex<Findings>,
}

impl Session {
    pub fn new(legs: Vec<Leg>, settings: &Settings) -> Self {
        Self {
            legs,
            settings: settings.clone(),
            secrets: Arc::default(),
            findings: Mutex::default(),
        }
    }

    /// Runs `legs` of `suite` against `target`.
    pub fn run(
        suite: &dyn Suite,
        target: &dyn Target,
        legs: Vec<Leg>,
        settings: &Settings,
    ) -> SuiteRun {
        let session = Self::new(legs, settings);
        target.run(&session);
        session.finish(suite, target)
    }

    pub fn wants(&self, id: &str) -> bool {
        self.legs.iter().any(|leg| leg.id == id)
    }

    /// Visits a leg, unless it is filtered out.
    ///
    /// A leg may be visited many times, and from inside another. Its assertions add up. A failure
    /// outweighs a block, a block outweighs a pass, and a pass outweighs the rest.
    pub fn leg(&self, id: &str, body: impl FnOnce(&Probe) -> Step) {
        if self.wants(id) {
            drop(self.needed(id, body));
        }
    }

    /// Visits a leg that others build on. It runs even when filtered out, but is then not reported.
    pub fn needed<T>(&self, id: &str, body: impl FnOnce(&Probe) -> Step<T>) -> Step<T> {
        self.settings.progress.set_message(id.to_owned());
        let started = Instant::now();
        let (result, evidence) = self.observe(body);
        if self.wants(id) {
            self.enter(id, result.as_ref().err(), evidence, started.elapsed());
        }
        result
    }

    /// Runs legs that do not affect each other, several at once.
    pub fn in_parallel<L: Sync>(
        &self,
        legs: &[L],
        id: impl Fn(&L) -> &str + Sync,
        body: impl Fn(&L, &Probe) -> Step + Sync,
    ) {
        map_on_threads(legs, self.settings.jobs, |leg| {
            self.leg(id(leg), |probe| body(leg, probe))
        });
    }

    /// Work that belongs to no leg, such as discovery. Its notes go to the head of the report.
    pub fn aside<T>(&self, body: impl FnOnce(&Probe) -> Step<T>) -> Step<T> {
        let (result, evidence) = self.observe(body);
        self.findings().notes.extend(evidence.notes);
        result
    }

    /// Runs `undo` even after Ctrl-C. If it stops, the head of the report says so.
    pub fn clean_up(&self, undo: impl FnOnce(&Probe) -> Step) {
        let probe = self.probe();
        probe.clean_up(undo);
        self.findings().notes.extend(probe.into_evidence().notes);
    }

    /// Gives every leg not yet visited this outcome.
    pub fn settle_rest(&self, stop: &Stop) {
        for leg in &self.legs {
            if !self.findings().ledgers.contains_key(&leg.id) {
                self.enter(&leg.id, Some(stop), Evidence::default(), Duration::ZERO);
            }
        }
    }

    /// Masks a credential everywhere in the report.
    pub fn conceal(&self, secret: &str) {
        self.secrets.add(secret);
    }

    fn probe(&self) -> Probe {
        Probe::new(self.settings.timeout, self.secrets.clone())
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn observe<T>(&self, body: impl FnOnce(&Probe) -> Step<T>) -> (Step<T>, Evidence) {
        let probe = self.probe();
        // A bug of ours must not skip the clean-up of someone's host.
        let result = catch_unwind(AssertUnwindSafe(|| {
            probe.proceed().and_then(|()| body(&probe))
        }))
        .unwrap_or_else(|_| {
            Err(Stop::blocked(
                "internal error in shakedown; please report it",
            ))
        });
        (result, probe.into_evidence())
    }

    pub(super) fn enter(
        &self,
        id: &str,
        stop: Option<&Stop>,
        evidence: Evidence,
        elapsed: Duration,
    ) {
        let mut findings = self.findings();
        findings.edges.extend(evidence.edges);
        let ledger = findings.ledgers.entry(id.to_owned()).or_insert_with(|| {
            self.settings.progress.inc(1);
            Ledger::default()
        });
        ledger.assertions += evidence.assertions;
        ledger.passed_once |= stop.is_none() && evidence.assertions > 0;
        ledger.elapsed += elapsed;
        ledger.notes.extend(evidence.notes);
        if weight(stop) > weight(ledger.stop.as_ref()) {
            ledger.stop = stop.cloned();
            ledger.exchanges = evidence.exchanges.into();
        }
    }

    /// Legs that were never visited are blocked: silence is not a pass.
    pub fn finish(self, suite: &dyn Suite, target: &dyn Target) -> SuiteRun {
        let unreached = if interrupt::requested() {
            "interrupted"
        } else {
            "the run did not reach this leg"
        };
        self.settle_rest(&Stop::blocked(unreached));
        let mut findings = std::mem::take(&mut *self.findings());
        let arguments: Vec<_> = target
            .arguments()
            .iter()
            .map(|word| self.mask(word))
            .collect();
        let legs = self.legs.iter().map(|leg| {
            let words = ["shakedown", "run", suite.name()].into_iter();
            let words = words
                .chain(arguments.iter().map(String::as_str))
                .chain(["--leg", &leg.id]);
            let ledger = findings.ledgers.remove(&leg.id).unwrap_or_default();
            self.result(suite, leg, ledger, text::shell_words(words))
        });
        let legs = legs.collect();
        for edge in &mut findings.edges {
            edge.from = self.mask(&edge.from);
            edge.to = edge.to.as_deref().map(|to| self.mask(to));
        }
        SuiteRun {
            name: suite.name(),
            contract: suite.contract(),
            target: self.mask(&target.describe()),
            notes: self.mask_notes(&findings.notes),
            lifecycle: results::Drawing::new(suite.lifecycle(), findings.edges),
            legs,
        }
    }

    fn result(&self, suite: &dyn Suite, leg: &Leg, ledger: Ledger, rerun: String) -> LegResult {
        let stop = match ledger.stop {
            Some(Stop::Inapplicable(_) | Stop::Skipped(_)) | None if ledger.passed_once => None,
            None => Some(Stop::blocked("the leg had nothing to assert")),
            stop => stop,
        };
        let result = match stop {
            None => Outcome::ExecutedPass,
            Some(Stop::Failed { .. }) => Outcome::ExecutedFail,
            Some(Stop::Blocked(_)) => Outcome::Blocked,
            Some(Stop::Inapplicable(_)) => Outcome::Inapplicable,
            Some(Stop::Skipped(_)) => Outcome::Skipped,
        };
        let (expected, seen) = match &stop {
            Some(Stop::Failed { expected, seen }) => {
                (Some(self.mask(expected)), Some(self.mask(seen)))
            }
            _ => (None, None),
        };
        let troubled = matches!(result, Outcome::ExecutedFail | Outcome::Blocked);
        let exchanges = ledger
            .exchanges
            .iter()
            .filter(|_| troubled)
            .map(|exchange| Exchange {
                request: self.secrets.mask(&exchange.request, EXCHANGE_CHARACTERS),
                response: self.secrets.mask(&exchange.response, EXCHANGE_CHARACTERS),
            });
        LegResult {
            id: leg.id.clone(),
            suite: suite.name(),
            requirement: leg.requirement.clone(),
            result,
            assertions: ledger.assertions,
            detail: stop.map(|stop| self.mask(&stop.to_string())),
            expected,
            seen,
            notes: self.mask_notes(&ledger.notes),
            exchanges: exchanges.collect(),
            rerun: troubled.then_some(rerun),
            known_failure: false,
            duration_ms: ledger.elapsed.as_millis(),
        }
    }

    fn mask(&self, text: &str) -> String {
        self.secrets.mask(text, DETAIL_CHARACTERS)
    }

    fn mask_notes(&self, notes: &[String]) -> Vec<String> {
        let mut masked = Vec::new();
        for note in notes.iter().map(|note| self.mask(note)) {
            if !masked.contains(&note) {
                masked.push(note);
            }
        }
        masked
    }
}

fn weight(stop: Option<&Stop>) -> u8 {
    match stop {
        None => 0,
        Some(Stop::Skipped(_)) => 1,
        Some(Stop::Inapplicable(_)) => 2,
        Some(Stop::Blocked(_)) => 3,
        Some(Stop::Failed { .. }) => 4,
    }
}
