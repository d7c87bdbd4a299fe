//! Conformance and validation suite for deployment contracts.
//!
//! Most of shakedown is its command line. The library lets a host written in Rust run the
//! conformance legs from its own tests:
//!
//! ```no_run
//! let report = shakedown::OpenWop::new("http://127.0.0.1:8080", "operator-key")
//!     .low_scope_key("reader-key")
//!     .tenant_b_key("neighbour-key")
//!     .run()?;
//! assert!(report.conforms(), "{report}");
//! # Ok::<(), shakedown::Error>(())
//! ```

mod cli;
mod excerpt;
mod explain;
mod fixture;
mod host;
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
pub use host::{Error, Leg, OpenAgents, OpenWop, Outcome, Report};
