//! Scenario files: legs that users write as YAML, and the reproductions that `explore` saves.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use super::results::SuiteRun;
use super::{Leg, Session, Settings, Suite, Target};
use crate::excerpt::Excerpt;
use crate::report::frame::Frame;
use crate::schema::Schema;
use crate::source::{self, Lines, Span};
use crate::workspace::objects::has_yaml_name;
use crate::{suites, text, yaml};

pub struct Scenario {
    pub suite: &'static dyn Suite,
    pub leg: Leg,
    document: Value,
}

/// The frames that say what is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[error("{} is not a valid scenario\n\n{}", path.display(), frames.trim_end())]
pub struct Invalid {
    path: PathBuf,
    frames: String,
}

struct Mistake {
    span: Option<Span>,
    message: String,
    help: Option<String>,
}

fn mistake(span: impl Into<Option<Span>>, message: impl ToString) -> Vec<Mistake> {
    vec![Mistake {
        span: span.into(),
        message: message.to_string(),
        help: None,
    }]
}

const FRAMES_SHOWN: usize = 10;

impl Scenario {
    pub fn load(path: &Path) -> Result<Self, Invalid> {
        let read = source::read(path);
        let text = read.as_deref().unwrap_or_default();
        let parsed = read
            .as_ref()
            .map_err(|error| mistake(None, error))
            .and_then(|text| Self::parse(text));
        parsed.map_err(|mistakes| {
            let (lines, name) = (Lines::new(text), path.to_string_lossy());
            let frame = |Mistake {
                             span,
                             message,
                             help,
                         }: &Mistake| {
                let excerpt = span.map(|span| Excerpt::new(&lines, span));
                let (severity, help) = (miette::Severity::Error, help.as_deref());
                Frame {
                    code: "scenario_invalid",
                    severity,
                    message,
                    help,
                    path: Some(&name),
                    excerpt: excerpt.as_ref(),
                }
                .render(false)
                    + "\n"
            };
            Invalid {
                path: path.to_owned(),
                frames: mistakes.iter().take(FRAMES_SHOWN).map(frame).collect(),
            }
        })
    }

    fn parse(text: &str) -> Result<Self, Vec<Mistake>> {
        let root = yaml::parse(text).map_err(|error| mistake(error.span, error))?;
        let named = root.get("suite").ok_or_else(|| {
            mistake(
                Span::at(root.span.start as usize),
                "the file is missing `suite`",
            )
        })?;
        let suite = suites::named(named.as_str().unwrap_or_default())
            .map_err(|known| mistake(named.span, known))?;
        let schema = Schema::compile(
            vec![("scenario.schema.json", suite.scenario_schema())],
            Schema::options(),
        );
        let mut violations = schema
            .map_err(|error| mistake(None, error))?
            .violations(&root);
        violations.sort_by_key(|violation| violation.span);
        if !violations.is_empty() {
            let convert = |violation: crate::schema::Violation| Mistake {
                span: Some(violation.span),
                message: violation.message,
                help: violation.help,
            };
            return Err(violations.into_iter().map(convert).collect());
        }
        let field = |key| {
            root.get(key)
                .and_then(yaml::Node::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let leg = Leg {
            id: field("id"),
            requirement: field("requirement"),
            clauses: Vec::new(),
        };
        Ok(Self {
            suite,
            leg,
            document: root.to_json(),
        })
    }

    /// Every YAML file under `path`, or that file itself.
    pub fn load_all(path: &Path) -> Result<Vec<Self>> {
        let mut scenarios: Vec<Self> = Vec::new();
        for entry in WalkDir::new(path).sort_by_file_name() {
            let entry = entry
                .with_context(|| format!("cannot read the scenarios in {}", path.display()))?;
            if !entry.file_type().is_dir() && has_yaml_name(entry.path()) {
                let scenario = Self::load(entry.path())?;
                let id = &scenario.leg.id;
                ensure!(
                    scenarios.iter().all(|other| other.leg.id != *id),
                    "{}: another scenario has the id `{id}`",
                    entry.path().display()
                );
                scenarios.push(scenario);
            }
        }
        ensure!(
            !scenarios.is_empty(),
            "{} holds no scenario (`shakedown fixture new` makes one)",
            path.display()
        );
        Ok(scenarios)
    }
}

/// Plays those of `scenarios` that are among `legs`. One at a time, since they may share a host.
pub fn run(
    suite: &dyn Suite,
    target: &dyn Target,
    scenarios: &[Scenario],
    legs: Vec<Leg>,
    settings: &Settings,
) -> SuiteRun {
    let session = Session::new(legs, settings);
    for scenario in scenarios {
        session.leg(&scenario.leg.id, |probe| {
            target.play(probe, &scenario.document)
        });
    }
    session.finish(suite, target)
}

/// The options that make `run` play the scenarios at `path` against this target.
pub fn add_to_reruns(run: &mut SuiteRun, path: &Path) {
    for rerun in run.legs.iter_mut().filter_map(|leg| leg.rerun.as_mut()) {
        *rerun += &format!(
            " --scenarios {}",
            text::shell_words([path.to_string_lossy()])
        );
    }
}

/// A scenario as YAML, with each item of a list on a line of its own.
pub fn render(document: &Value) -> String {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Array(items) => format!(
            "{key}:\n{}",
            items
                .iter()
                .map(|item| format!("  - {}\n", flow(item)))
                .collect::<String>()
        ),
        value => format!("{key}: {}\n", flow(value)),
    };
    document
        .as_object()
        .into_iter()
        .flatten()
        .map(entry)
        .collect()
}

/// One line of YAML.
pub fn flow(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(flow).collect())),
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| {
                format!("{}: {}", flow(&key.as_str().into()), flow(value))
            };
            format!("{{{}}}", joined(members.iter().map(member).collect()))
        }
        Value::String(text) if reads_back_unquoted(text) => text.clone(),
        other => other.to_string(),
    }
}

fn reads_back_unquoted(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && yaml::parse(text).is_ok_and(|node| node.as_str() == Some(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn any_generated_walk_is_saved_as_a_scenario_that_loads_unchanged() {
        for suite in suites::ALL {
            let episodes = prop::collection::vec(suite.episode(), 1..60);
            let walks = episodes.prop_flat_map(|episodes| episodes.concat());
            let outcome = TestRunner::new(seeded(12)).run(&walks, |walk| {
                let document = serde_json::json!({ "suite": suite.name(), "id": "explore.a.seed-1.walk-1", "requirement": "It holds.", "walk": walk });
                let loaded = Scenario::parse(&render(&document)).map_err(|mistakes| TestCaseError::fail(mistakes[0].message.clone()))?;
                prop_assert_eq!(loaded.document, document);
                Ok(())
            });
            outcome.unwrap();
        }
    }

    proptest! {
        #![proptest_config(seeded(48))]

        #[test]
        fn a_damaged_template_loads_or_names_a_mistake(
            which in 0..suites::ALL.len(), at in any::<prop::sample::Index>(), cut in 0..12_usize, insert in r"[-:\[\]{}a1 \n&*é]{0,4}",
        ) {
            let mut text = suites::ALL[which].scenario_template().to_owned();
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + cut), &insert);
            match Scenario::parse(&text) {
                Ok(scenario) => prop_assert!(!scenario.leg.id.is_empty()),
                Err(mistakes) => prop_assert!(mistakes.iter().all(|mistake| !mistake.message.is_empty())),
            }
        }
    }
}
