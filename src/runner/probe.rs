//! What a leg holds while it runs: assertions, evidence and deadlines.

use std::collections::VecDeque;
use std::fmt::{Debug, Display};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;

use super::results::{Edge, EdgeStatus};
use super::secrets::Secrets;
use crate::{interrupt, text};

const EXCHANGES_KEPT: usize = 6;
/// Far above what a report shows, so that credentials are masked before the visible cut.
const RECORDED_CHARACTERS: usize = 64 * 1024;
const FIRST_POLL_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_POLL_PAUSE: Duration = Duration::from_millis(250);

/// Why a leg ended without passing.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The target broke the contract.
    Failed { expected: String, seen: String },
    /// The requirement binds the target, but could not be measured.
    Blocked(String),
    /// A fact about the target means that the requirement does not bind it.
    Inapplicable(String),
    /// The operator did not provide for it. Does not spoil the verdict.
    Skipped(String),
}

impl Stop {
    pub fn blocked(reason: impl Display) -> Self {
        Self::Blocked(reason.to_string())
    }

    pub fn inapplicable(reason: impl Display) -> Self {
        Self::Inapplicable(reason.to_string())
    }

    pub fn skipped(reason: impl Display) -> Self {
        Self::Skipped(reason.to_string())
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed { expected, seen } => write!(f, "expected {expected}; saw {seen}"),
            Self::Blocked(reason) | Self::Inapplicable(reason) | Self::Skipped(reason) => {
                f.write_str(reason)
            }
        }
    }
}

/// Trouble on our side, such as a full disk, is never the target's failure.
impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Blocked(format!("{error:#}"))
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::blocked(error)
    }
}

pub type Step<T = ()> = Result<T, Stop>;

/// An HTTP request and its reply, or a command and its output.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    pub request: String,
    pub response: String,
}

#[derive(Debug, Default)]
pub(super) struct Evidence {
    pub assertions: usize,
    pub exchanges: VecDeque<Exchange>,
    pub notes: Vec<String>,
    pub edges: Vec<Edge>,
    pub steps_begun: usize,
    /// The steps, counted from 1, that left the target as it was.
    pub idle_steps: Vec<usize>,
}

/// Shared by reference, so a leg can race requests from several threads.
///
/// Pass text from a target whole: the runner masks credentials and then clips.
#[derive(Debug)]
pub struct Probe {
    timeout: Duration,
    secrets: Arc<Secrets>,
    cleaning_up: bool,
    evidence: Mutex<Evidence>,
}

impl Probe {
    pub(super) fn new(timeout: Duration, secrets: Arc<Secrets>) -> Self {
        Self {
            timeout,
            secrets,
            cleaning_up: false,
            evidence: Mutex::default(),
        }
    }

    pub(super) fn into_evidence(self) -> Evidence {
        self.evidence
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn evidence(&self) -> MutexGuard<'_, Evidence> {
        self.evidence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One assertion. A failure reads "expected `expected`; saw `seen`".
    pub fn check(&self, holds: bool, expected: impl Display, seen: impl Display) -> Step {
        if !holds {
            return Err(self.fail(expected, seen));
        }
        self.evidence().assertions += 1;
        Ok(())
    }

    /// One assertion, already known not to hold.
    pub fn fail(&self, expected: impl Display, seen: impl Display) -> Stop {
        self.evidence().assertions += 1;
        Stop::Failed {
            expected: expected.to_string(),
            seen: seen.to_string(),
        }
    }

    pub fn equal<S, E>(&self, what: impl Display, seen: S, expected: E) -> Step
    where
        S: PartialEq<E> + Debug,
        E: Debug,
    {
        self.check(
            seen == expected,
            format_args!("{what} to be {expected:?}"),
            format_args!("{seen:?}"),
        )
    }

    /// Asserts that `value` fits a wire schema.
    pub fn conforms(
        &self,
        what: impl Display,
        value: &Value,
        schema: &jsonschema::Validator,
    ) -> Step {
        let fault = schema.validate(value).err().map(|error| {
            let place = error.instance_path().to_string();
            if place.is_empty() {
                error.to_string()
            } else {
                format!("{error} (at {place})")
            }
        });
        self.check(
            fault.is_none(),
            format_args!("a valid {what}"),
            fault.unwrap_or_default(),
        )
    }

    /// Something worth the reader's attention that the contract does not forbid.
    pub fn note(&self, note: impl Display) {
        self.evidence().notes.push(note.to_string());
    }

    /// The last few are shown with a failure.
    pub fn record(&self, exchange: Exchange) {
        let bound = |text: &str| text::clip(text, RECORDED_CHARACTERS).into_owned();
        let mut evidence = self.evidence();
        if evidence.exchanges.len() == EXCHANGES_KEPT {
            evidence.exchanges.pop_front();
        }
        evidence.exchanges.push_back(Exchange {
            request: bound(&exchange.request),
            response: bound(&exchange.response),
        });
    }

    /// Replaces what was recorded, for a failure that rests on exchanges from further back.
    pub fn show_only(&self, exchanges: impl Iterator<Item = Exchange>) {
        self.evidence().exchanges.clear();
        exchanges.for_each(|exchange| self.record(exchange));
    }

    /// For the lifecycle drawing. A refused edge has no target state.
    pub fn edge(&self, from: &str, action: &str, to: Option<&str>, status: EdgeStatus) {
        let (from, action, to) = (from.to_owned(), action.to_owned(), to.map(str::to_owned));
        self.evidence().edges.push(Edge {
            from,
            action,
            to,
            status,
        });
    }

    /// Masks a credential everywhere in the report, in what is already recorded too.
    pub fn conceal(&self, secret: &str) {
        self.secrets.add(secret);
    }

    /// Marks the start of a walk's next step, so that a failure names its step.
    pub fn begin_step(&self) -> Step {
        self.evidence().steps_begun += 1;
        self.proceed()
    }

    /// Says that the present step changed nothing, so that a reproduction can leave it out.
    pub fn step_was_idle(&self) {
        let mut evidence = self.evidence();
        let step = evidence.steps_begun;
        evidence.idle_steps.push(step);
    }

    /// How long one request, command or wait may take.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Stops the leg after Ctrl-C. Call it before anything slow.
    pub fn proceed(&self) -> Step {
        if interrupt::requested() && !self.cleaning_up {
            return Err(Stop::blocked("interrupted"));
        }
        Ok(())
    }

    /// Waits for time itself to pass. To wait for the target, poll.
    pub fn pause(&self, duration: Duration) -> Step {
        if self.cleaning_up {
            std::thread::sleep(duration);
        } else {
            interrupt::sleep(duration);
        }
        self.proceed()
    }

    /// Asks until there is an answer. Running out of time blocks the leg.
    pub fn poll<T>(&self, what: impl Display, ask: impl FnMut() -> Step<Option<T>>) -> Step<T> {
        self.poll_for(self.timeout, ask)?
            .ok_or_else(|| Stop::Blocked(format!("waited {:?} for {what}", self.timeout)))
    }

    /// Asks until there is an answer or `patience` is spent, and always once more at its end.
    pub fn poll_for<T>(
        &self,
        patience: Duration,
        mut ask: impl FnMut() -> Step<Option<T>>,
    ) -> Step<Option<T>> {
        let started = Instant::now();
        let mut pause = FIRST_POLL_PAUSE;
        loop {
            let left = patience.saturating_sub(started.elapsed());
            let answer = ask()?;
            if answer.is_some() || left.is_zero() {
                return Ok(answer);
            }
            self.pause(pause.min(left))?;
            pause = (pause * 2).min(LONGEST_POLL_PAUSE);
        }
    }

    /// Runs `undo` even after Ctrl-C. It asserts nothing; if it stops, that becomes a note.
    pub fn clean_up(&self, undo: impl FnOnce(&Probe) -> Step) {
        let probe = Self {
            cleaning_up: true,
            ..Self::new(self.timeout, self.secrets.clone())
        };
        if let Err(stop) = undo(&probe) {
            self.note(format_args!("clean-up did not finish: {stop}"));
        }
        self.evidence().notes.extend(probe.into_evidence().notes);
    }
}
