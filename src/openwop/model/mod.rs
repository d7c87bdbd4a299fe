//! The contract as seen from outside: what each request may be answered, given all before it.
//!
//! The written legs and the random walks both choose requests and leave the judging to this model.
//! It allows every behaviour that the contract leaves open.

mod access;
pub mod agent;
pub mod api;
pub mod audit;
pub mod effects;
pub mod eval;
mod history;
pub mod idempotency;
pub mod judge;
pub mod listing;
pub mod log;
mod malformed;
pub mod offer;
pub mod protocol;
pub mod restore;
pub mod ruling;
pub mod stay;
mod strays;
pub mod traffic;
pub mod wire;

pub use access::View;
pub use malformed::Flaw;
