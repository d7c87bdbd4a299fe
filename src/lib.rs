//! Conformance and validation suite for deployment contracts.

mod cli;
mod excerpt;
mod explain;
mod fixture;
mod interrupt;
mod net;
mod openagents;
mod opentide;
mod openwop;
mod pipeline;
mod report;
mod runner;
mod schema;
mod shrink;
mod source;
mod suites;
#[cfg(test)]
mod testing;
mod text;
mod validate;
mod workspace;
mod yaml;

#[doc(hidden)]
pub use cli::main;
