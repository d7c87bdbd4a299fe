//! The legs, which are the files in `scenarios/opentide/`, and the player that runs them.

mod cases;
mod commands;
mod interference;
pub mod scenario;
mod stage;
pub mod transcript;

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::Value;

pub use commands::USAGE_ERROR;
pub use scenario::Scenario;
pub use stage::play;

pub const SCHEMA: &str = include_str!("../../../schemas/opentide/scenario.schema.json");

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios/opentide");

/// Every built-in leg, in the order of the files' names.
pub static BUILT_IN: LazyLock<Vec<Scenario>> = LazyLock::new(|| {
    let scenarios = documents().flat_map(|document| cases::expand(&document));
    scenarios
        .map(|scenario| read(&scenario).expect("a test reads every built-in scenario"))
        .collect()
});

fn documents() -> impl Iterator<Item = Value> {
    FILES.files().map(|file| {
        let text = file.contents_utf8().unwrap_or_default();
        let document = crate::yaml::parse(text)
            .unwrap_or_else(|error| panic!("{}: {}", file.path().display(), error.message));
        document.to_json()
    })
}

/// The scenarios that a file stands for. The schema can check a case only once it is filled in.
pub fn from_file(document: &Value) -> Result<Vec<Scenario>> {
    static VALIDATOR: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
        let schema = serde_json::from_str(SCHEMA).expect("the schema is JSON");
        jsonschema::validator_for(&schema).expect("the schema is valid")
    });
    let checked = |scenario: &Value| {
        VALIDATOR.validate(scenario).map_err(|error| {
            anyhow!(
                "{} is malformed at {}: {error}",
                scenario["id"],
                error.instance_path()
            )
        })?;
        read(scenario)
    };
    cases::expand(document).iter().map(checked).collect()
}

fn read(scenario: &Value) -> Result<Scenario> {
    Scenario::deserialize(scenario).with_context(|| format!("{} is malformed", scenario["id"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_scenario_fits_the_schema_and_has_no_placeholder_left() {
        let placeholder = regex::Regex::new("<[a-zA-Z_.]+>").unwrap();
        for document in documents() {
            for scenario in from_file(&document).unwrap() {
                let text = format!("{scenario:?}");
                assert_eq!(placeholder.find(&text), None, "in {}", scenario.id);
            }
        }
    }
}
