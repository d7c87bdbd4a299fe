//! The real binary as an OpenWOP host, and as a runner aimed at hosts on loopback.

mod host;
mod load;
mod runner;
mod support;
mod trouble;
