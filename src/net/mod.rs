//! HTTP for legs (a recording client) and for references (a server for blocking handlers).

mod client;
mod message;
pub mod server;
mod single_write;

pub use client::Client;
pub use message::{Reply, Request};
pub use server::Server;

#[expect(
    deprecated,
    reason = "ring builds with a C compiler alone, and is the one provider here"
)]
pub fn crypto() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
