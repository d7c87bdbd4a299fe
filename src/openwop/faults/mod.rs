//! Ways to break the reference, and ways to vary it that still conform. Each works from outside.

mod access;
mod gates;
mod keys;
mod lifecycle;
mod records;
mod refusals;
mod rig;
mod runs;
mod traffic;
mod variants;

pub use rig::Rig;

use super::legs::Leg;
use crate::runner::{self, Variant};

struct Fault {
    name: &'static str,
    summary: &'static str,
    trips: &'static [&'static Leg],
    /// The variant that it needs in order to show.
    variant: Option<&'static str>,
    fit: fn(&mut Rig),
}

const fn fault(
    name: &'static str,
    trips: &'static [&'static Leg],
    summary: &'static str,
    fit: fn(&mut Rig),
) -> Fault {
    Fault {
        name,
        summary,
        trips,
        variant: None,
        fit,
    }
}

impl Fault {
    const fn on(self, variant: &'static str) -> Self {
        Self {
            variant: Some(variant),
            ..self
        }
    }
}

fn all() -> impl Iterator<Item = &'static Fault> {
    [
        lifecycle::FAULTS,
        refusals::FAULTS,
        records::FAULTS,
        traffic::FAULTS,
        runs::FAULTS,
        access::FAULTS,
        keys::FAULTS,
        gates::FAULTS,
    ]
    .into_iter()
    .flatten()
}

pub fn faults() -> Vec<runner::Fault> {
    let describe = |fault: &Fault| runner::Fault {
        name: fault.name.to_owned(),
        summary: fault.summary.to_owned(),
        trips: fault.trips.iter().map(|leg| leg.id.to_owned()).collect(),
        variant: fault.variant.map(str::to_owned),
        black_box: true,
    };
    all().map(describe).collect()
}

pub fn variants() -> Vec<Variant> {
    let describe = |variant: &variants::Variant| Variant {
        name: variant.name.to_owned(),
        summary: variant.summary.to_owned(),
        legs: Vec::new(),
    };
    variants::all().map(describe).collect()
}
