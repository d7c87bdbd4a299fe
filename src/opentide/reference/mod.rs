//! The reference implementation of RFC 0010: deploy, migration, replay and an MCP server.

pub mod ci;
pub mod codes;
pub mod deploy;
mod durable;
pub mod event;
mod history;
mod ignore;
mod job;
pub mod mcp;
pub mod migrate;
pub mod query;
pub mod replay;
pub mod rule;
mod seams;
pub mod store;
pub mod vendor;

pub use event::Event;
pub use job::Job;
pub use seams::Seams;
