//! Lets jsonschema validate the tree in place.

use std::borrow::Cow;
use std::{iter, slice};

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};
use serde_json::Number;

use super::{Entry, Kind, Node, Scalar, Value};

/// The representation to give to `jsonschema::options_for`.
pub struct Tree;

impl json::Json for Tree {
    type Node<'a> = &'a Node<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(_: &mut (), string: &str, visit: impl FnOnce(Self::Node<'_>) -> T) -> T {
        let scalar = Scalar {
            text: string.into(),
            kind: Kind::Text,
            plain: false,
        };
        visit(&Node {
            value: Value::Scalar(scalar),
            ..Node::default()
        })
    }
}

impl<'a> json::Node<'a, Tree> for &'a Node<'a> {
    type Object = &'a [Entry<'a>];
    type Array = &'a [Node<'a>];
    type Number = Numeric;

    fn as_object(&self) -> Option<Self::Object> {
        self.is_map().then(|| self.entries())
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.is_list().then(|| self.items())
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Numeric> {
        let scalar = self.scalar()?;
        matches!(scalar.kind, Kind::Int | Kind::Float).then(|| Numeric(scalar.number()))
    }

    fn as_boolean(&self) -> Option<bool> {
        match self.scalar()?.kind {
            Kind::Bool(value) => Some(value),
            _ => None,
        }
    }

    fn is_null(&self) -> bool {
        Node::is_null(self)
    }

    fn json_type(&self) -> JsonType {
        match &self.value {
            Value::Map(_) => JsonType::Object,
            Value::List(_) => JsonType::Array,
            Value::Scalar(scalar) => match scalar.kind {
                Kind::Null => JsonType::Null,
                Kind::Bool(_) => JsonType::Boolean,
                Kind::Int | Kind::Float => JsonType::Number,
                Kind::Text | Kind::Timestamp => JsonType::String,
            },
        }
    }

    /// Each error keeps one, and a mapping can have an error for every key. So it comes empty.
    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(match self.value {
            Value::Map(_) => serde_json::json!({}),
            Value::List(_) => serde_json::json!([]),
            Value::Scalar(_) => self.to_json(),
        })
    }

    fn equals_value(&self, expected: &serde_json::Value) -> bool {
        json::cmp::equal(&self.to_json(), expected)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Node>(self) as usize))
    }
}

pub struct Numeric(Number);

impl json::JsonNumber for Numeric {
    fn as_u64(&self) -> Option<u64> {
        self.0.as_u64()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.as_i64()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.as_f64()
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.to_string().into()
    }

    fn to_number(&self) -> Cow<'_, Number> {
        Cow::Borrowed(&self.0)
    }
}

type Member<'a> = (&'a str, &'a Node<'a>);

impl<'a> json::Object<'a, Tree> for &'a [Entry<'a>] {
    type Node = &'a Node<'a>;
    type MemberName = &'a str;
    type MembersIter = iter::Map<slice::Iter<'a, Entry<'a>>, fn(&'a Entry<'a>) -> Member<'a>>;

    fn len(&self) -> usize {
        <[Entry]>::len(self)
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        self.iter()
            .find(|entry| entry.name() == key)
            .map(|entry| &entry.value)
    }

    fn members(&self) -> Self::MembersIter {
        self.iter().map(|entry| (entry.name(), &entry.value))
    }
}

impl<'a> json::Array<'a, Tree> for &'a [Node<'a>] {
    type Node = &'a Node<'a>;
    type ElementsIter = slice::Iter<'a, Node<'a>>;

    fn len(&self) -> usize {
        <[Node]>::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.iter()
    }

    fn is_unique(&self) -> bool {
        json::unique::is_unique(&self.iter().map(Node::to_json).collect::<Vec<_>>())
    }
}
