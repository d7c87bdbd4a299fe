//! A pipeline file as a tree that can be merged with other files and still knows its places.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::pipeline::UNKNOWN;
use crate::pipeline::files::{File, Files, Place, Script};
use crate::source::Span;
use crate::yaml::{self, Dialect, Node};

static NOTHING: LazyLock<Item> = LazyLock::new(Item::default);
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"((?:(?:github\.event\.)?inputs|parameters|matrix)\.[A-Za-z0-9_-]+)";
    let pattern = format!(r"\$(?:\{{\{{|\[\[) *{name} *(?:\}}\}}|\]\])|{name}");
    Regex::new(&pattern).expect("the pattern is valid")
});
/// The document in which a GitLab file declares its inputs.
static SPEC_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A\u{feff}?(?:(?:#.*|---)?\r?\n)*spec:(?s:.*?)\n--- *\r?\n")
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, Default)]
pub struct Item {
    /// Of its key, if it has one.
    pub place: Place,
    pub value: Value,
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Text(Script),
    List(Vec<Item>),
    Map(Vec<(String, Item)>),
    /// GitLab's `!reference [job, key]`.
    Reference(Vec<String>),
}

impl Item {
    pub fn read(file: &File, dialect: Dialect) -> Result<Self, yaml::Error> {
        let parse = |text: &str| Ok(Self::from_node(&yaml::parse_with(text, dialect)?, file));
        let Some(header) = SPEC_HEADER.find(&file.text) else {
            return parse(&file.text);
        };
        // Blank lines in its stead keep every span in place.
        let root = parse(&("\n".repeat(header.end()) + &file.text[header.end()..]))?;
        let mut both = parse(header.as_str().trim_end().trim_end_matches("---"))?;
        both.merge(&root);
        Ok(both)
    }

    /// Another file of the repository.
    pub fn follow(files: &Files, path: &str, dialect: Dialect) -> Option<Self> {
        Self::read(files.follow(path)?.as_ref(), dialect).ok()
    }

    fn from_node(node: &Node, file: &File) -> Self {
        let place = |span| Place {
            file: file.index,
            span,
        };
        let value = match &node.value {
            _ if node.is_null() => Value::Null,
            yaml::Value::Scalar(scalar) => Value::Text(Script::within(
                scalar.text.to_string(),
                file,
                written_at(node, file),
            )),
            yaml::Value::List(items) if node.custom_tag => Value::Reference(
                items
                    .iter()
                    .filter_map(Node::as_str)
                    .map(str::to_owned)
                    .collect(),
            ),
            yaml::Value::List(items) => Value::List(
                items
                    .iter()
                    .map(|item| Self::from_node(item, file))
                    .collect(),
            ),
            yaml::Value::Map(entries) => {
                let entry = |entry: &yaml::Entry| {
                    let value = Self::from_node(&entry.value, file).value;
                    (
                        entry.name().to_owned(),
                        Self {
                            place: place(entry.key_span),
                            value,
                        },
                    )
                };
                Value::Map(entries.iter().map(entry).collect())
            }
        };
        let first_key = node.entries().first().map(|entry| entry.key_span);
        Self {
            place: place(first_key.unwrap_or(node.span)),
            value,
        }
    }

    pub fn is_set(&self) -> bool {
        !matches!(self.value, Value::Null)
    }

    /// This item if it is set, else `fallback`.
    pub fn or<'a>(&'a self, fallback: &'a Self) -> &'a Self {
        if self.is_set() { self } else { fallback }
    }

    pub fn entries(&self) -> &[(String, Item)] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().iter().any(|(name, _)| name == key)
    }

    /// An unset item if there is no such key.
    pub fn get(&self, key: &str) -> &Self {
        let entry = self.entries().iter().find(|(name, _)| name == key);
        entry.map_or(&NOTHING, |(_, item)| item)
    }

    /// A list's items. Providers accept one value in place of a list of one.
    pub fn items(&self) -> &[Item] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn script(&self) -> Option<&Script> {
        match &self.value {
            Value::Text(script) => Some(script),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        self.script().map(|script| script.text.as_str())
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::text)
    }

    pub fn is(&self, word: &str) -> bool {
        self.text()
            .is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    /// A map of names to values, or to maps that hold the value under `key`.
    pub fn pairs(&self, key: &str) -> Vec<(String, String)> {
        let pair = |(name, item): &(String, Item)| {
            (
                name.clone(),
                item.get(key).or(item).text().unwrap_or_default().to_owned(),
            )
        };
        self.entries().iter().map(pair).collect()
    }

    /// The default of each input that is declared here.
    pub fn defaults(&self) -> Vec<(String, String)> {
        let default = |(name, input): &(String, Item)| {
            let value = input.get("default").text();
            (name.clone(), value.map_or(UNKNOWN.into(), str::to_owned))
        };
        self.entries().iter().map(default).collect()
    }

    /// Lays `over` on this item. Maps merge by key; anything else is replaced.
    pub fn merge(&mut self, over: &Self) {
        let (Value::Map(entries), Value::Map(more)) = (&mut self.value, &over.value) else {
            *self = over.clone();
            return;
        };
        self.place = over.place;
        for (key, item) in more {
            match entries.iter_mut().find(|(name, _)| name == key) {
                Some((_, known)) => known.merge(item),
                None => entries.push((key.clone(), item.clone())),
            }
        }
    }

    /// Fills in a template's parameters, and `matrix.` values by their full names. The last value
    /// of a name counts.
    pub fn bind(&mut self, arguments: &[(String, String)]) {
        let fill = |found: &Captures| {
            let name = found
                .get(1)
                .or(found.get(2))
                .and_then(|name| match name.as_str() {
                    name if name.starts_with("matrix.") => Some(name),
                    name => name.rsplit('.').next(),
                });
            let argument = arguments
                .iter()
                .rfind(|(known, _)| Some(known.as_str()) == name);
            match argument.map(|(_, value)| value.as_str()) {
                None => found[0].to_owned(),
                Some(value) if found.get(1).is_some() || matches!(value, "true" | "false") => {
                    value.to_owned()
                }
                Some(value) => match value
                    .strip_prefix("${{")
                    .and_then(|rest| rest.strip_suffix("}}"))
                {
                    Some(expression) => format!("({expression})"),
                    None => format!("'{}'", value.replace('\'', "''")),
                },
            }
        };
        match &mut self.value {
            Value::Text(script) => {
                script.text = PARAMETER.replace_all(&script.text, fill).into_owned()
            }
            Value::List(items) => items.iter_mut().for_each(|item| item.bind(arguments)),
            Value::Map(entries) => {
                for (key, item) in entries {
                    // Azure writes conditions as keys.
                    if key.starts_with("${{") && key.contains("if ") {
                        *key = PARAMETER.replace_all(key, &fill).into_owned();
                    }
                    item.bind(arguments);
                }
            }
            Value::Null | Value::Reference(_) => {}
        }
    }
}

/// For an alias, everything from its anchor on.
fn written_at(node: &Node, file: &File) -> Span {
    let range = node.span.range();
    let anchor = || {
        let name = file.text.get(range.clone())?.strip_prefix('*')?;
        file.text[..range.start].rfind(&format!("&{name}"))
    };
    let start = node.alias.then(anchor).flatten();
    start.map_or(node.span, |start| (start..range.end).into())
}
