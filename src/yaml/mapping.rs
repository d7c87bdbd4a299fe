//! The rules for the keys of a mapping: repeats, and `<<` merges.

use std::collections::HashSet;

use super::{Entry, Error, Value, error};
use crate::text::clip;

/// Up to this many keys, comparing each pair is quicker than hashing.
const SMALL_MAPPING: usize = 24;

pub fn refuse_duplicates(entries: &[Entry]) -> Result<(), Error> {
    let repeated = if entries.len() <= SMALL_MAPPING {
        let seen_before = |(index, entry): &(usize, &Entry)| {
            entries[..*index]
                .iter()
                .any(|other| other.name() == entry.name())
        };
        entries
            .iter()
            .enumerate()
            .find(seen_before)
            .map(|(_, entry)| entry)
    } else {
        let mut seen = HashSet::new();
        entries.iter().find(|entry| !seen.insert(entry.name()))
    };
    repeated.map_or(Ok(()), |entry| {
        error(
            entry.key_span,
            format!(
                "the key `{}` appears twice in this mapping",
                clip(entry.name(), 60)
            ),
        )
    })
}

/// As Ruby reads a mapping: each key, and each `<<`, overwrites whatever stands above it.
pub fn last_wins(entries: Vec<Entry>) -> Result<Vec<Entry>, Error> {
    let mut all = Vec::new();
    for entry in entries {
        all.extend(merge(vec![entry])?);
    }
    let mut taken = HashSet::new();
    all.reverse();
    all.retain(|entry| taken.insert(entry.key.text.clone()));
    all.reverse();
    Ok(all)
}

/// A mapping's own keys win over merged ones, and earlier sources over later ones.
pub fn merge(mut entries: Vec<Entry>) -> Result<Vec<Entry>, Error> {
    let Some(at) = entries
        .iter()
        .position(|entry| entry.key.plain && entry.name() == "<<")
    else {
        return Ok(entries);
    };
    let merged = entries.remove(at).value;
    let sources = match merged.value {
        Value::List(items) => items,
        _ => vec![merged],
    };
    let mut taken: HashSet<_> = entries.iter().map(|entry| entry.key.text.clone()).collect();
    for source in sources {
        let Value::Map(inherited) = source.value else {
            return error(source.span, "`<<` merges a mapping or a list of mappings");
        };
        let fresh = inherited
            .into_iter()
            .filter(|entry| taken.insert(entry.key.text.clone()));
        entries.extend(fresh.map(|entry| Entry {
            merged: true,
            ..entry
        }));
    }
    Ok(entries)
}
