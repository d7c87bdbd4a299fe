//! Drives an OpenTide CLI from outside: a child process, a throwaway Git workspace, the mocks.

mod catalogue;
mod ci;
mod mcp;
mod output;
mod process;
mod rule;
mod sandbox;
pub mod shard;
mod snapshot;
mod subject;

pub use catalogue::Catalogue;
pub use ci::Ci;
pub use mcp::McpSession;
pub use output::Output;
pub use process::{Killer, Process};
pub use rule::Rule;
pub use sandbox::{Layout, Sandbox, overwrite};
pub use snapshot::{Entry, Snapshot};
pub use subject::{Dialect, Selector, Subject};
