//! `shakedown serve`

use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{Exit, output};
use crate::interrupt;

#[derive(Subcommand)]
pub enum Service {
    /// An OpenWOP v2 host with agent deployments; prints the keys that the environment does not set
    Openwop(super::openwop::Serve),
    /// An OpenAgents deployment control plane; prints a target file with fresh tokens
    Openagents(super::openagents::Serve),
    /// Mocks of Defender, SentinelOne and CrowdStrike behind a proxy; prints the variables to export
    Vendors(super::opentide::ServeVendors),
}

#[derive(Args)]
pub struct Listen {
    /// The port; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// The address to bind
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: IpAddr,
}

impl Listen {
    pub fn address(&self) -> SocketAddr {
        SocketAddr::new(self.bind, self.port)
    }
}

pub(super) fn execute(service: &Service) -> Result<Exit> {
    interrupt::catch()?;
    match service {
        Service::Openagents(arguments) => super::openagents::serve(arguments),
        Service::Openwop(arguments) => super::openwop::serve(arguments),
        Service::Vendors(arguments) => super::opentide::serve_vendors(arguments),
    }
}

/// Prints the URL as the first line, then `details`, and returns on Ctrl-C.
pub(super) fn until_interrupted(url: &str, details: &str) -> Result<Exit> {
    output::print_plain(&format!("{url}\n{details}"))?;
    interrupt::wait();
    Ok(Exit::Clean)
}
