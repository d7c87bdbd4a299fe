//! What a suite gives the runner: its catalogues, and targets to run against.

use proptest::strategy::BoxedStrategy;
use serde_json::Value;

use super::{Probe, Session, Step};

/// One normative statement of a contract, in our words.
#[derive(Clone, Debug)]
pub struct Clause {
    pub id: &'static str,
    pub statement: &'static str,
    /// Why no leg can witness it. Every other clause must be cited by a leg.
    pub unobservable: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Leg {
    /// Stable and public: baselines and `--leg` name it.
    pub id: String,
    /// One sentence, printed when the leg fails.
    pub requirement: String,
    /// The ids of the clauses that it witnesses.
    pub clauses: Vec<String>,
}

/// One way to break the reference.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Unique across all suites, since `explain` takes it alone.
    pub name: String,
    pub summary: String,
    /// Globs of leg ids. Every leg that they match must fail by assertion.
    pub trips: Vec<String>,
    /// The variant that it breaks, if the default reference cannot show it.
    pub variant: Option<String>,
    /// Whether it shows without control of a clock, a crash or a provider.
    pub black_box: bool,
}

/// A reference that behaves differently and still conforms.
#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    pub summary: String,
    /// Globs of the legs that it can affect; none means all.
    pub legs: Vec<String>,
}

/// Which reference to start. The default is the clean one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Build<'a> {
    pub variant: Option<&'a str>,
    pub fault: Option<&'a str>,
}

impl Fault {
    pub fn build(&self) -> Build<'_> {
        Build {
            variant: self.variant.as_deref(),
            fault: Some(&self.name),
        }
    }
}

/// The state machine that reports draw.
#[derive(Clone, Copy, Debug)]
pub struct Lifecycle {
    /// In reading order, first state first.
    pub states: &'static [&'static str],
    /// The legal edges: from, action, to.
    pub edges: &'static [(&'static str, &'static str, &'static str)],
}

pub trait Suite: Sync {
    /// As typed on the command line.
    fn name(&self) -> &'static str;
    /// The contract's title.
    fn contract(&self) -> &'static str;
    fn clauses(&self) -> Vec<Clause>;
    /// In the order that reports list them.
    fn legs(&self) -> Vec<Leg>;
    fn faults(&self) -> Vec<Fault>;
    fn variants(&self) -> Vec<Variant>;
    fn lifecycle(&self) -> Lifecycle;
    /// Starts a reference, which stops when it is dropped.
    fn reference(&self, build: Build) -> anyhow::Result<Box<dyn Target>>;

    /// The JSON Schema (draft 7, self-contained) of a scenario file. Every suite's has the keys
    /// `suite`, `id` and `requirement`, and accepts `walk`: a list of the steps that episodes draw.
    fn scenario_schema(&self) -> &'static str;
    /// A commented scenario that passes on the reference, for `fixture new`.
    fn scenario_template(&self) -> &'static str;
    /// The next stretch of a random walk.
    fn episode(&self) -> BoxedStrategy<Episode>;
}

/// A generator for each of some steps that belong together. A step must still make sense after any
/// other steps, because shrinking removes them freely.
pub type Episode = Vec<BoxedStrategy<Value>>;

/// An implementation under test.
pub trait Target: Sync {
    /// For the head of a report.
    fn describe(&self) -> String;
    /// The options that select this target again. No credentials.
    fn arguments(&self) -> Vec<String>;
    /// Runs the legs that the session wants, then cleans up.
    fn run(&self, session: &Session);

    /// Plays one scenario that passed its schema, from a fresh start if the target allows one, then
    /// cleans up. A `walk` is judged by the suite's model, which calls [`Probe::begin_step`].
    fn play(&self, probe: &Probe, scenario: &Value) -> Step;
    /// How long a walk should be before starting afresh. `None` if [`Target::play`] cannot start
    /// afresh: exploration is then one walk, which is not shrunk.
    fn walk_length(&self) -> Option<usize>;
    /// For a walk that cannot be shrunk: whether an earlier step can bear on the one that failed.
    fn bears_on(&self, _earlier: &Value, _failed: &Value) -> bool {
        true
    }
}
