//! Checks a YAML tree against a JSON Schema, and says what is wrong in plain words.
//!
//! Schemas may use four annotations:
//! - `x-expected` ends the sentence "this must be …";
//! - `errorMessage` says why a `not` forbids a value;
//! - `x-code` names the diagnostic for text outside an `enum` or a `format`;
//! - `x-yaml` is `text-keys` or `no-float`, two distinctions that JSON does not make.

mod place;
mod wording;
mod yaml_keyword;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use anyhow::anyhow;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Retrieve, Uri, ValidationError, ValidationOptions, Validator};
use serde_json::Value;

use crate::source::Span;
use crate::yaml::{Node, Tree};

/// Makes relative references resolve. Nothing is ever fetched.
const BASE: &str = "shakedown:///";
/// Locating a violation takes time in proportion to the file, so their number is bounded.
pub const MAX_VIOLATIONS: usize = 1_000;

pub type Options = ValidationOptions<'static, Arc<dyn Retrieve>, Tree>;

/// The relative path and the text of each schema file, the root first.
pub type Documents = Vec<(&'static str, &'static str)>;

#[derive(Clone, Debug)]
pub struct Violation {
    /// Keys and list indices. For a missing or unknown key, that key is last.
    pub path: Vec<String>,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    UnknownKey,
    MissingKey,
    Shape,
    /// Text outside a set that has a code of its own. `format` names the set, unless it is an `enum`.
    NotMember {
        code: String,
        format: Option<String>,
        text: String,
    },
}

pub struct Schema {
    validator: Validator<Tree>,
    documents: Documents,
    /// Needed only to word a violation.
    parsed: OnceLock<Vec<Value>>,
}

struct Embedded(Documents);

impl Retrieve for Embedded {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let found = self
            .0
            .iter()
            .find(|(name, _)| uri.as_str().strip_prefix(BASE) == Some(name));
        Ok(serde_json::from_str(
            found.ok_or("no such embedded schema")?.1,
        )?)
    }
}

impl Schema {
    pub fn options() -> Options {
        jsonschema::options_for::<Tree>()
    }

    pub fn compile(documents: Documents, options: Options) -> anyhow::Result<Self> {
        let (name, text) = documents[0];
        let validator = options
            .with_base_uri(format!("{BASE}{name}"))
            .with_retriever(Embedded(documents.clone()))
            .with_keyword("x-yaml", yaml_keyword::compile)
            .should_validate_formats(true)
            .build(&serde_json::from_str(text)?)
            .map_err(|error| anyhow!("the built-in schema {name} is invalid: {error}"))?;
        Ok(Self {
            validator,
            documents,
            parsed: OnceLock::new(),
        })
    }

    /// One violation for each place at fault.
    pub fn violations(&self, root: &Node) -> Vec<Violation> {
        if self.validator.is_valid(root) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for error in self.validator.iter_errors(root).take(MAX_VIOLATIONS) {
            self.explain(&error, root, &mut found);
        }
        // A misspelt key is one mistake, though it also leaves the right key missing.
        let suggested: HashSet<_> = found
            .iter()
            .filter_map(|(_, meant)| meant.clone())
            .collect();
        let mut found: Vec<_> = found.into_iter().map(|(violation, _)| violation).collect();
        found.retain(|violation| {
            violation.cause != Cause::MissingKey || !suggested.contains(&violation.path)
        });
        found.sort_by(|left, right| (&left.path, &left.cause).cmp(&(&right.path, &right.cause)));
        found.dedup_by(|later, first| later.path == first.path);
        found
    }

    fn explain(&self, error: &ValidationError, root: &Node, found: &mut Vec<wording::Worded>) {
        if let Kind::AnyOf { context } | Kind::OneOfNotValid { context } = error.kind() {
            // The branch that was meant is the one that fails least, and not on a fixed value.
            let mismatches = |branch: &&Vec<ValidationError>| {
                let fixed = |error: &&ValidationError| {
                    matches!(
                        error.kind(),
                        Kind::Constant { .. } | Kind::Enum { .. } | Kind::Type { .. }
                    )
                };
                (branch.iter().filter(fixed).count(), branch.len())
            };
            for error in context.iter().min_by_key(mismatches).into_iter().flatten() {
                self.explain(error, root, found);
            }
            return;
        }
        let place = place::Place::of(root, error.instance_path().as_str());
        found.extend(wording::word(
            error,
            &place,
            self.failing_schema(error).unwrap_or(&Value::Null),
        ));
    }

    /// The subschema that holds the keyword which failed.
    fn failing_schema(&self, error: &ValidationError) -> Option<&Value> {
        let parsed = self.parsed.get_or_init(|| {
            self.documents
                .iter()
                .map(|(_, text)| serde_json::from_str(text).unwrap_or_default())
                .collect()
        });
        let location = error.absolute_keyword_location().map_or("", Uri::as_str);
        let file = location
            .strip_prefix(BASE)
            .and_then(|rest| rest.split('#').next());
        let index = self
            .documents
            .iter()
            .position(|(name, _)| Some(*name) == file)
            .unwrap_or(0);
        parsed[index].pointer(error.schema_path().as_str().rsplit_once('/')?.0)
    }
}
