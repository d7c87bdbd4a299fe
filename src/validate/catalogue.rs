//! Every diagnostic code. `explain`, SARIF rules and the docs' table all come from here.

use serde::Serialize;

use super::Level;

/// What `--check` selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// No uuid is used twice
    IdUniqueness,
    /// Every uuid is well formed
    UuidFormat,
    /// YAML, fields, vocabularies, references and shards
    Schema,
    /// The production CI job cannot lose an id (runs only when named)
    Pipeline,
}

impl Check {
    pub const DEFAULT: [Self; 3] = [Self::IdUniqueness, Self::UuidFormat, Self::Schema];

    pub fn name(self) -> &'static str {
        match self {
            Self::IdUniqueness => "id-uniqueness",
            Self::UuidFormat => "uuid-format",
            Self::Schema => "schema",
            Self::Pipeline => "pipeline",
        }
    }
}

#[derive(Debug)]
pub struct Code {
    pub id: &'static str,
    pub level: Level,
    /// `None` if it is reported whichever check runs.
    pub check: Option<Check>,
    /// One sentence.
    pub summary: &'static str,
    /// Why it matters, and what to do.
    pub explanation: &'static str,
    pub wrong: &'static str,
    pub right: &'static str,
}

pub fn all() -> impl Iterator<Item = &'static Code> {
    (super::codes::ALL
        .iter()
        .chain(crate::pipeline::lint::codes::ALL))
    .copied()
}

pub fn named(id: &str) -> Option<&'static Code> {
    all().find(|code| code.id == id)
}
