//! The OpenWOP options of `run` and `explore`, and `serve openwop`.

use std::env::VarError;

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::serve::{self, Listen};
use super::target::TargetOptions;
use super::{Exit, output};
use crate::net::Client;
use crate::openwop::faults::Rig;
use crate::openwop::reference::config::{self, Config, Facet};
use crate::openwop::reference::wire::State;
use crate::openwop::target::{
    API_KEY, APPROVER_KEY, BASE_URL, Keys, LOW_SCOPE_KEY, Remote, TENANT_B_KEY,
};
use crate::runner::{Build, Target};

#[derive(Args)]
pub struct HostOptions {
    /// An agent whose promotion waits for approval. The legs release and withdraw one of its drafts
    ///
    /// Keys come from OPENWOP_API_KEY, OPENWOP_TEST_LOW_SCOPE_KEY, OPENWOP_TEST_TENANT_B_API_KEY and
    /// OPENWOP_TEST_APPROVER_KEY. OPENWOP_BASE_URL stands in for --url.
    #[arg(long, value_name = "AGENT_ID", help_heading = "OpenWOP options")]
    pub gated_agent: Option<String>,
}

/// The host that the options or the environment name, if any.
pub fn target(options: &TargetOptions) -> Result<Option<Box<dyn Target>>> {
    let gated_agent = options.openwop.gated_agent.clone();
    let Some(url) = options
        .url
        .clone()
        .map_or_else(|| variable(BASE_URL), |url| Ok(Some(url)))?
    else {
        ensure!(
            gated_agent.is_none(),
            "--gated-agent needs --url; the reference has its own"
        );
        // A CI job whose variable came out empty must not turn green on the reference.
        ensure!(
            std::env::var_os(BASE_URL).is_none(),
            "{BASE_URL} is empty: give it the host's URL, or unset it to test the built-in reference"
        );
        if variable(API_KEY)?.is_some() {
            output::log(&format!(
                "{API_KEY} is set, but --url and {BASE_URL} are not, so this tests the built-in reference."
            ));
        }
        return Ok(None);
    };
    let client = Client::remote(&url, options.ca_cert.as_deref())?;
    let ca_cert = options
        .ca_cert
        .as_ref()
        .filter(|_| client.base().starts_with("https"));
    let flags = [
        ("--url", Some(client.base().to_owned())),
        ("--ca-cert", ca_cert.map(|path| path.display().to_string())),
        ("--gated-agent", gated_agent.clone()),
    ];
    let arguments = flags
        .into_iter()
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten()
        .collect();
    Ok(Some(Box::new(Remote::new(
        client,
        keys()?,
        gated_agent,
        arguments,
    ))))
}

/// `None` for an empty variable too, which is how CI passes a secret that it does not have.
fn variable(name: &str) -> Result<Option<String>> {
    match std::env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not valid text"),
    }
}

fn keys() -> Result<Keys> {
    let keys = Keys {
        operator: variable(API_KEY)?,
        low_scope: variable(LOW_SCOPE_KEY)?,
        neighbour: variable(TENANT_B_KEY)?,
        approver: variable(APPROVER_KEY)?,
    };
    keys.checked()
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    listen: Listen,
    /// The states to advertise, draft and active among them [default: all seven]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    states: Vec<State>,
    /// Do not offer shares below 100
    #[arg(long)]
    no_canary: bool,
    /// Do not offer rollback
    #[arg(long)]
    no_rollback: bool,
    /// How many drafts each agent is given in all, one at a time
    #[arg(long, value_name = "N", default_value_t = Config::MAX_DRAFTS as u16,
        value_parser = clap::value_parser!(u16).range(..=Config::MAX_DRAFTS as i64))]
    drafts: u16,
    /// Differ from the reference in a way that the contract allows (`sabotage openwop` lists them)
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Break the contract in one way (`sabotage openwop` lists them)
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,
}

impl Serve {
    fn facet(&self) -> Result<Facet> {
        let mut facet = Facet {
            canary: !self.no_canary,
            rollback: !self.no_rollback,
            ..Facet::default()
        };
        facet
            .states
            .retain(|state| self.states.is_empty() || self.states.contains(state));
        let has = |state| facet.states.contains(&state);
        ensure!(
            has(State::Draft) && has(State::Active),
            "--states must include draft and active"
        );
        facet.rollback &= has(State::RolledBack);
        Ok(facet)
    }
}

pub(super) fn serve(arguments: &Serve) -> Result<Exit> {
    let (given, fresh) = (keys()?, config::Keys::fresh());
    // Only the keys that we made up are printed. The others are someone's secrets.
    let mut exports = String::new();
    let mut choose = |name: &str, given: Option<String>, fresh: String| {
        given.unwrap_or_else(|| {
            exports += &format!("export {name}={fresh}\n");
            fresh
        })
    };
    let keys = config::Keys {
        operator: choose(API_KEY, given.operator, fresh.operator),
        reader: choose(LOW_SCOPE_KEY, given.low_scope, fresh.reader),
        neighbour: choose(TENANT_B_KEY, given.neighbour, fresh.neighbour),
        approver: choose(APPROVER_KEY, given.approver, fresh.approver),
    };
    let config = Config {
        facet: arguments.facet()?,
        keys,
        drafts: arguments.drafts.into(),
    };
    let build = Build {
        variant: arguments.variant.as_deref(),
        fault: arguments.fault.as_deref(),
    };
    let (_server, url) = Rig::new(config, build)?.serve(arguments.listen.address())?;
    serve::until_interrupted(&url, &exports)
}
