//! The tree. Aliases and merge keys are already expanded.

use serde_json::Value as Json;

use super::{Kind, Scalar};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Node<'a> {
    pub value: Value<'a>,
    /// Without a leading anchor or tag. For an alias this is the `*name`, while the nodes inside it
    /// keep the spans of the original.
    pub span: Span,
    /// Written as `*name`.
    pub alias: bool,
    /// A collection written in `[]` or `{}`.
    pub flow: bool,
    /// Carries a tag such as `!reference`, which only a pipeline may.
    pub custom_tag: bool,
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Scalar(Scalar<'a>),
    List(Vec<Node<'a>>),
    Map(Vec<Entry<'a>>),
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::Scalar(Scalar::default())
    }
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Scalar<'a>,
    pub key_span: Span,
    pub value: Node<'a>,
    /// Brought in by `<<`. Its spans are where it was written.
    pub merged: bool,
}

impl Entry<'_> {
    pub fn name(&self) -> &str {
        &self.key.text
    }
}

impl<'a> Node<'a> {
    pub fn scalar(&self) -> Option<&Scalar<'a>> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The text of a string or a date.
    pub fn as_str(&self) -> Option<&str> {
        self.scalar()
            .filter(|scalar| scalar.is_text())
            .map(|scalar| scalar.text.as_ref())
    }

    pub fn is_null(&self) -> bool {
        self.scalar()
            .is_some_and(|scalar| scalar.kind == Kind::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Node<'a>] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is a mapping.
    pub fn entries(&self) -> &[Entry<'a>] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// By the key's text, whatever its type.
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries().iter().find(|entry| entry.name() == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Follows keys down through mappings.
    pub fn at(&self, path: &[&str]) -> Option<&Node<'a>> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// For a message: `a list`, `the number 5`.
    pub fn describe(&self) -> String {
        let scalar = match &self.value {
            Value::List(items) if items.is_empty() => return "an empty list".into(),
            Value::List(_) => return "a list".into(),
            Value::Map(_) => return "a mapping".into(),
            Value::Scalar(scalar) => scalar,
        };
        let text = crate::text::clip(&scalar.text, 60);
        match scalar.kind {
            Kind::Null => "empty".into(),
            Kind::Bool(_) => format!("the boolean `{text}`"),
            Kind::Int | Kind::Float => format!("the number `{text}`"),
            Kind::Text | Kind::Timestamp if text.trim().is_empty() => "blank".into(),
            Kind::Text | Kind::Timestamp => format!("`{text}`"),
        }
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => entries
                .iter()
                .map(|entry| (entry.name(), entry.value.to_json()))
                .collect(),
            Value::Scalar(scalar) => match scalar.kind {
                Kind::Null => Json::Null,
                Kind::Bool(value) => value.into(),
                Kind::Int | Kind::Float => scalar.number().into(),
                Kind::Text | Kind::Timestamp => scalar.text.as_ref().into(),
            },
        }
    }
}
