//! The sentence and the help for each kind of schema error.

use std::collections::HashSet;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::place::Place;
use super::{Cause, MAX_VIOLATIONS, Violation};
use crate::text::{self, clip, count};

/// More choices than this are not spelled out.
const CHOICES_LISTED: usize = 12;

/// A violation and, for a misspelt key, the path of the key that was meant.
pub type Worded = (Violation, Option<Vec<String>>);

pub fn word(error: &ValidationError, place: &Place, schema: &Value) -> Vec<Worded> {
    let violation = match error.kind() {
        Kind::AdditionalProperties { unexpected } => {
            return unknown_keys(unexpected, place, schema);
        }
        Kind::Required { property } => {
            let key = property.as_str().unwrap_or_default();
            let message = format!("{} is missing `{key}`", place.name());
            Violation {
                path: place.child(key),
                span: place.head,
                message,
                help: None,
                cause: Cause::MissingKey,
            }
        }
        Kind::PropertyNames { error } => {
            let key = error.instance().as_str().unwrap_or_default();
            let expected = schema["x-expected"]
                .as_str()
                .or(schema["propertyNames"]["x-expected"].as_str());
            let message = format!(
                "the key `{}` of {} must be {}",
                clip(key, 60),
                place.name(),
                expected.unwrap_or("another name")
            );
            let span = place
                .node
                .entry(key)
                .map_or(place.head, |entry| entry.key_span);
            Violation {
                path: place.child(key),
                span,
                message,
                help: None,
                cause: Cause::Shape,
            }
        }
        kind => wrong_value(kind, place, schema),
    };
    vec![(violation, None)]
}

fn unknown_keys(keys: &[String], place: &Place, schema: &Value) -> Vec<Worded> {
    let known = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys());
    let known: Vec<_> = known.map(String::as_str).collect();
    let absent: Vec<_> = known
        .iter()
        .copied()
        .filter(|key| place.node.get(key).is_none())
        .collect();
    let unknown: HashSet<_> = keys.iter().map(String::as_str).collect();
    let entries = place
        .node
        .entries()
        .iter()
        .filter(|entry| unknown.contains(entry.name()));
    let word = |entry: &crate::yaml::Entry| {
        let meant = text::closest(entry.name(), absent.iter().copied());
        let violation = Violation {
            path: place.child(entry.name()),
            span: entry.key_span,
            message: format!(
                "{} has the unknown key `{}`",
                place.name(),
                clip(entry.name(), 60)
            ),
            help: suggestion(meant).or_else(|| choices("the keys here are", &known, "and")),
            cause: Cause::UnknownKey,
        };
        (violation, meant.map(|key| place.child(key)))
    };
    entries.take(MAX_VIOLATIONS).map(word).collect()
}

fn wrong_value(kind: &Kind, place: &Place, schema: &Value) -> Violation {
    let (name, seen) = (place.name(), place.node.describe());
    let must_be = |fallback: String| {
        format!(
            "{name} must be {}, but it is {seen}",
            schema["x-expected"].as_str().unwrap_or(&fallback)
        )
    };
    let options: Vec<_> = schema["enum"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|option| !option.is_null())
        .map(plain)
        .collect();
    let options: Vec<_> = options.iter().map(String::as_str).collect();
    let near = || {
        suggestion(
            place
                .node
                .as_str()
                .and_then(|text| near_option(text, &options)),
        )
    };
    let items = |limit: &u64| count(*limit as usize, "item");

    let mut cause = Cause::Shape;
    let (message, help) = match (kind, schema["x-code"].as_str(), place.node.as_str()) {
        (Kind::Enum { .. } | Kind::Format { .. }, Some(code), Some(text)) => {
            let format = schema["format"].as_str().map(str::to_owned);
            cause = Cause::NotMember {
                code: code.to_owned(),
                format,
                text: text.to_owned(),
            };
            (
                format!("{name} cannot be {seen}"),
                near().or_else(|| choices("use", &options, "or")),
            )
        }
        (Kind::Enum { .. }, ..) if schema.get("x-expected").is_some() => {
            (must_be(String::new()), None)
        }
        (Kind::Enum { .. }, ..) => (
            must_be(choices("", &options, "or").unwrap_or_else(|| "one of a fixed set".into())),
            near(),
        ),
        (Kind::Type { .. }, ..) => (must_be(types(&schema["type"])), type_help(place, schema)),
        (Kind::Constant { expected_value }, ..) => {
            (must_be(format!("`{}`", plain(expected_value))), None)
        }
        (Kind::Minimum { limit }, ..) => (must_be(format!("at least {limit}")), None),
        (Kind::Maximum { limit }, ..) => (must_be(format!("at most {limit}")), None),
        (Kind::Pattern { pattern }, ..) => {
            (must_be(format!("text that matches `{pattern}`")), None)
        }
        (Kind::MinLength { limit }, ..) => (
            must_be(format!(
                "at least {} long",
                count(*limit as usize, "character")
            )),
            None,
        ),
        (Kind::MinItems { limit }, ..) => (format!("{name} needs at least {}", items(limit)), None),
        (Kind::MaxItems { limit }, ..) => {
            (format!("{name} can have at most {}", items(limit)), None)
        }
        (Kind::MinProperties { limit }, ..) => (
            format!("{name} needs at least {}", count(*limit as usize, "key")),
            None,
        ),
        (Kind::MaxProperties { limit }, ..) => (
            format!("{name} can have at most {}", count(*limit as usize, "key")),
            None,
        ),
        (Kind::UniqueItems, ..) => (format!("{name} repeats an item"), None),
        (Kind::OneOfMultipleValid { .. }, ..) => {
            (format!("{name} mixes forms that exclude each other"), None)
        }
        (Kind::Custom { message, .. }, ..) => (format!("{name} {message}"), None),
        (Kind::Not { .. } | Kind::FalseSchema, ..) => (
            format!(
                "{name} {}",
                schema["errorMessage"]
                    .as_str()
                    .unwrap_or("is not allowed here")
            ),
            None,
        ),
        (kind, ..) => (
            must_be(format!("within its `{}` rule", kind.keyword())),
            None,
        ),
    };
    Violation {
        path: place.path.clone(),
        span: place.span(),
        message,
        help,
        cause,
    }
}

/// A near spelling, or the same value with its `Stage::` prefix.
fn near_option<'a>(text: &str, options: &[&'a str]) -> Option<&'a str> {
    let staged = options.iter().find(|option| {
        option
            .split_once("::")
            .is_some_and(|(_, value)| value == text)
    });
    staged
        .copied()
        .or_else(|| text::closest(text, options.iter().copied()))
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn suggestion(meant: Option<&str>) -> Option<String> {
    meant.map(|meant| format!("did you mean `{meant}`?"))
}

fn choices(lead: &str, names: &[&str], conjunction: &str) -> Option<String> {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    (1..=CHOICES_LISTED).contains(&names.len()).then(|| {
        format!("{lead} {}", text::list(&quoted, conjunction))
            .trim()
            .to_owned()
    })
}

fn type_names(types: &Value) -> impl Iterator<Item = &str> {
    types
        .as_array()
        .map_or(std::slice::from_ref(types), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

fn types(types: &Value) -> String {
    let words = type_names(types).filter_map(|name| match name {
        "string" => Some("text"),
        "array" => Some("a list"),
        "object" => Some("a mapping"),
        "boolean" => Some("a boolean"),
        "integer" => Some("a whole number"),
        "number" => Some("a number"),
        _ => None,
    });
    let words: Vec<_> = words.collect();
    if words.is_empty() {
        "empty".into()
    } else {
        text::list(&words, "or")
    }
}

fn type_help(place: &Place, schema: &Value) -> Option<String> {
    let scalar = place.node.scalar().filter(|_| !place.node.is_null())?;
    let allows = |wanted| type_names(&schema["type"]).any(|name| name == wanted);
    let text = clip(&scalar.text, 60);
    if allows("string") && schema.get("format").is_none() && schema.get("enum").is_none() {
        return Some(format!("put it in quotes: \"{text}\""));
    }
    (allows("array") && schema["items"]["type"] != "object")
        .then(|| format!("write it as a list: [{text}]"))
}
