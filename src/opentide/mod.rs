//! OpenTide RFC 0010: where a CLI keeps the ids that vendors give to detection rules.

pub mod harness;
pub mod vendors;
