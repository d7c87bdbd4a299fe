//! JSON read one level at a time, so that repeated keys, positions and exact numbers survive.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 32;

/// The members of an object in file order, repeats included.
pub struct Members<'a>(pub Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// A value that we only carry. Numbers keep their digits.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Json {
    Object(BTreeMap<String, Json>),
    Array(Vec<Json>),
    Text(String),
    Verbatim(Box<RawValue>),
}

impl Json {
    pub fn of(raw: &RawValue) -> Result<Self, String> {
        Self::within(raw, MAX_DEPTH)
    }

    fn within(raw: &RawValue, depth: usize) -> Result<Self, String> {
        let deeper = || {
            depth
                .checked_sub(1)
                .ok_or_else(|| format!("it is nested deeper than the limit of {MAX_DEPTH} levels"))
        };
        let text = raw.get();
        let unreadable = |error: serde_json::Error| error.to_string();
        Ok(match text.as_bytes().first() {
            Some(b'{') => {
                let Members(members) = serde_json::from_str(text).map_err(unreadable)?;
                let members = members
                    .into_iter()
                    .map(|(key, raw)| Ok((key, Self::within(raw, deeper()?)?)));
                Self::Object(members.collect::<Result<_, String>>()?)
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text).map_err(unreadable)?;
                Self::Array(
                    items
                        .into_iter()
                        .map(|raw| Self::within(raw, deeper()?))
                        .collect::<Result<_, _>>()?,
                )
            }
            _ => serde_json::from_str(text)
                .map_or_else(|_| Self::Verbatim(raw.to_owned()), Self::Text),
        })
    }
}
