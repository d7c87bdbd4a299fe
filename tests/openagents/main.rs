//! `serve openagents` as a client sees it, and `run openagents` against it as against any host.

mod durability;
mod host;
mod suite;
mod wire;

const SHAKEDOWN: &str = env!("CARGO_BIN_EXE_shakedown");
