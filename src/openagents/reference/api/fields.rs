//! Reading the fields of a JSON body, with every problem collected into one refusal.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::openagents::reference::clock::Moment;
use crate::openagents::reference::refusal::{Refusal, Result};

/// A field's value, or what it must be instead.
pub type Parsed<T> = std::result::Result<T, String>;

pub struct Fields<'a> {
    body: &'a Map<String, Value>,
    problems: Map<String, Value>,
}

impl<'a> Fields<'a> {
    pub fn new(body: &'a Map<String, Value>) -> Self {
        Self {
            body,
            problems: Map::new(),
        }
    }

    pub fn reject(&mut self, name: &str, problem: &str) {
        self.problems
            .entry(name)
            .or_insert_with(|| json!([problem]));
    }

    fn parse<T>(
        &mut self,
        name: &str,
        value: &Value,
        parse: impl Fn(&Value) -> Parsed<T>,
    ) -> Option<T> {
        parse(value)
            .map_err(|wanted| self.reject(name, &format!("must be {wanted}")))
            .ok()
    }

    /// `None` if the field is absent, null or invalid.
    pub fn optional<T>(&mut self, name: &str, parse: impl Fn(&Value) -> Parsed<T>) -> Option<T> {
        let value = self.body.get(name).filter(|value| !value.is_null())?;
        self.parse(name, value, parse)
    }

    /// `None` only when [`Self::finish`] is going to refuse.
    pub fn required<T>(&mut self, name: &str, parse: impl Fn(&Value) -> Parsed<T>) -> Option<T> {
        let value = self.optional(name, parse);
        if value.is_none() {
            self.reject(name, "is required");
        }
        value
    }

    /// Overwrites `stored` if the field was sent.
    pub fn merge<T>(&mut self, name: &str, stored: &mut T, parse: impl Fn(&Value) -> Parsed<T>) {
        if let Some(value) = self
            .body
            .get(name)
            .and_then(|value| self.parse(name, value, parse))
        {
            *stored = value;
        }
    }

    /// Reads the object in a field. Its problems nest under that field's name.
    pub fn nested(&mut self, name: &str, read: impl FnOnce(&mut Fields<'_>)) {
        match self.body.get(name) {
            None => {}
            Some(Value::Object(body)) => {
                let mut inner = Fields::new(body);
                read(&mut inner);
                if !inner.problems.is_empty() {
                    self.problems.insert(name.into(), inner.problems.into());
                }
            }
            Some(_) => self.reject(name, "must be an object"),
        }
    }

    /// Builds the result from the fields that were read, unless any had a problem.
    pub fn finish<T>(self, build: impl FnOnce() -> Option<T>) -> Result<T> {
        build()
            .filter(|_| self.problems.is_empty())
            .ok_or(Refusal::Invalid(self.problems.into()))
    }
}

pub fn string_that(
    wanted: &str,
    accept: impl Fn(&str) -> bool,
) -> impl Fn(&Value) -> Parsed<String> {
    move |value| {
        value
            .as_str()
            .filter(|text| accept(text))
            .map(str::to_owned)
            .ok_or_else(|| wanted.into())
    }
}

pub fn text(chars: RangeInclusive<usize>) -> impl Fn(&Value) -> Parsed<String> {
    move |value| match value.as_str() {
        Some(text) if chars.contains(&text.chars().count()) && !text.contains('\0') => {
            Ok(text.into())
        }
        _ => Err(format!(
            "a string of {} to {} characters",
            chars.start(),
            chars.end()
        )),
    }
}

pub fn integer(range: RangeInclusive<i64>) -> impl Fn(&Value) -> Parsed<i64> {
    move |value| {
        let number = value.as_i64().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("an integer from {} to {}", range.start(), range.end()))
    }
}

pub fn boolean(value: &Value) -> Parsed<bool> {
    value.as_bool().ok_or_else(|| "true or false".into())
}

pub fn time(value: &Value) -> Parsed<Moment> {
    value
        .as_str()
        .and_then(Moment::parse)
        .ok_or_else(|| "an RFC 3339 time since 1970".into())
}

/// One of an enum's names, which `wanted` lists.
pub fn choice<T: DeserializeOwned>(wanted: &str) -> impl Fn(&Value) -> Parsed<T> {
    move |value| {
        T::deserialize(value)
            .ok()
            .filter(|_| value.is_string())
            .ok_or_else(|| wanted.into())
    }
}

pub fn nullable<T>(parse: impl Fn(&Value) -> Parsed<T>) -> impl Fn(&Value) -> Parsed<Option<T>> {
    move |value| (!value.is_null()).then(|| parse(value)).transpose()
}

pub fn list<T>(
    length: RangeInclusive<usize>,
    item: impl Fn(&Value) -> Parsed<T>,
) -> impl Fn(&Value) -> Parsed<Vec<T>> {
    move |value| {
        let wanted = format!("a list of {} to {} items", length.start(), length.end());
        match value
            .as_array()
            .filter(|items| length.contains(&items.len()))
        {
            Some(items) => items
                .iter()
                .map(|each| item(each).map_err(|each| format!("{wanted}, each {each}")))
                .collect(),
            None => Err(wanted),
        }
    }
}

pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
