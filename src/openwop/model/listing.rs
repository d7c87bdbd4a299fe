//! What the list of an agent's deployments must show.

use std::collections::HashSet;

use super::api::{Api, Call};
use super::judge::{field_is, fits};
use super::wire::{Record, find, items};
use crate::openwop::legs::catalogue::RECORDS_VALID;
use crate::runner::{Probe, Step, Stop};

pub fn read_list(api: &Api, id: &str, listing: &Call) -> Step<Vec<Record>> {
    let records: Option<Vec<_>> = listing
        .body
        .as_array()
        .and_then(|list| list.iter().map(Record::read).collect());
    if listing.status() == 200 {
        api.judge.rule(RECORDS_VALID, &[listing], |probe| {
            check_list(probe, id, listing)?;
            check_order(probe, records.as_deref().unwrap_or_default())
        })?;
    }
    records.ok_or_else(|| {
        Stop::Blocked(format!(
            "the deployments of {id} cannot be read from the answer ({listing})"
        ))
    })
}

pub fn check_list(probe: &Probe, id: &str, listing: &Call) -> Step {
    listing.expect_ok(probe)?;
    fits(probe, "records", &listing.body)?;
    items(&listing.body)
        .iter()
        .try_for_each(|record| field_is(probe, record, "agentId", id))
}

/// Sorting versions as text is a fair reading of "sorted by version" too.
fn check_order(probe: &Probe, records: &[Record]) -> Step {
    let versions: Vec<_> = records
        .iter()
        .map(|record| record.version.as_str())
        .collect();
    let distinct: HashSet<_> = versions.iter().collect();
    probe.check(
        distinct.len() == versions.len(),
        "one record a version",
        versions.join(", "),
    )?;
    let numbers: Option<Vec<_>> = records.iter().map(Record::semver).collect();
    let sorted = numbers.is_none_or(|numbers| numbers.is_sorted()) || versions.is_sorted();
    probe.check(sorted, "the lowest version first", versions.join(", "))
}

/// Asserts that a record is still listed as it was, apart from its run.
pub fn check_stands(probe: &Probe, was: &Record, records: &[Record]) -> Step {
    check_listed(probe, was, records, Record::stands_as)
}

pub fn check_listed(
    probe: &Probe,
    was: &Record,
    records: &[Record],
    same: fn(&Record, &Record) -> bool,
) -> Step {
    let expected = format_args!("the list to still hold {was}");
    match find(records, &was.version) {
        Some(now) => probe.check(same(was, now), expected, now),
        None => Err(probe.fail(expected, "no such version")),
    }
}
