//! Hosts that differ from the reference in ways that the contract allows.

mod access;
mod offers;
mod records;
mod runs;

use super::rig::Rig;

pub struct Variant {
    pub name: &'static str,
    pub summary: &'static str,
    pub fit: fn(&mut Rig),
}

const fn variant(name: &'static str, summary: &'static str, fit: fn(&mut Rig)) -> Variant {
    Variant { name, summary, fit }
}

pub fn all() -> impl Iterator<Item = &'static Variant> {
    [
        offers::VARIANTS,
        records::VARIANTS,
        runs::VARIANTS,
        access::VARIANTS,
    ]
    .into_iter()
    .flatten()
}
