//! Conformance and validation suite for deployment contracts.

mod cli;
mod interrupt;
mod net;
mod opentide;
mod openwop;
mod report;
mod runner;
mod suites;
mod text;

#[doc(hidden)]
pub use cli::main;
