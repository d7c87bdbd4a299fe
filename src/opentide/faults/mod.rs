//! Ways to break the reference, and ways to vary it that still conform. Each swaps some of its
//! seams, in the child process that `sabotage --act-as` starts.

mod decisions;
mod guards;
mod migration;
mod shards;
mod surfaces;
mod variants;
mod vendors;

use super::pipeline::faults as pipeline;
use super::reference::{Event, Seams};
use crate::runner::{Fault, Variant};

const REAL: Seams = Seams::REAL;

pub struct Alteration {
    name: &'static str,
    summary: &'static str,
    /// Globs of the legs that a fault must trip, or that a variant can affect, less `opentide.`.
    legs: &'static [&'static str],
    fit: fn(&mut Seams),
}

pub const fn alter(
    name: &'static str,
    summary: &'static str,
    legs: &'static [&'static str],
    fit: fn(&mut Seams),
) -> Alteration {
    Alteration {
        name,
        summary,
        legs,
        fit,
    }
}

const FAULTS: &[&[Alteration]] = &[
    decisions::FAULTS,
    guards::FAULTS,
    shards::FAULTS,
    vendors::FAULTS,
    migration::FAULTS,
    surfaces::FAULTS,
    pipeline::FAULTS,
];

fn all_faults() -> impl Iterator<Item = &'static Alteration> {
    FAULTS.iter().copied().flatten()
}

impl Alteration {
    fn globs(&self) -> Vec<String> {
        self.legs
            .iter()
            .map(|glob| format!("opentide.{glob}"))
            .collect()
    }
}

pub fn faults() -> Vec<Fault> {
    let describe = |fault: &Alteration| Fault {
        name: fault.name.into(),
        summary: fault.summary.into(),
        trips: fault.globs(),
        variant: None,
        // A pipeline shows its faults only under an emulated CI provider.
        black_box: !pipeline::FAULTS
            .iter()
            .any(|other| other.name == fault.name),
    };
    all_faults().map(describe).collect()
}

pub fn variants() -> Vec<Variant> {
    let describe = |variant: &Alteration| Variant {
        name: variant.name.into(),
        summary: variant.summary.into(),
        legs: variant.globs(),
    };
    variants::VARIANTS.iter().map(describe).collect()
}

/// The reference's seams with one fault or variant fitted.
pub fn seams(name: &str) -> Result<Seams, &'static str> {
    let named = all_faults()
        .chain(variants::VARIANTS)
        .find(|one| one.name == name);
    let mut seams = REAL;
    (named.ok_or("it is no opentide fault or variant")?.fit)(&mut seams);
    Ok(seams)
}

/// For the `event` seam: hides one code.
fn unless(code: &str, event: Event) -> Option<Event> {
    (event.code != code).then_some(event)
}
