//! HTTP for legs (a recording client) and for references (a server for blocking handlers).

mod client;
mod message;
pub mod server;

pub use client::{Client, tls};
pub use message::{Reply, Request};
pub use server::Server;
