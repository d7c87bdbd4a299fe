//! Lints an OpenTide workspace. Checks return findings, and never print.

pub mod catalogue;
mod codes;
mod finding;

pub use finding::{Finding, Level};
