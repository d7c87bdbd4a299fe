//! What a deploy was asked to do, in either dialect, and which tenants that reaches.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Intent;
use crate::workspace::config::{PlatformConfig, Strategy};
use crate::workspace::ids;

/// A kind of run: `--strategy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "UPPERCASE")]
#[value(rename_all = "UPPER")]
pub enum Run {
    Preview,
    Release,
}

/// The RFC's name for a kind of run: `--plan`, and a tenant's `deployment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "UPPERCASE")]
#[value(rename_all = "UPPER")]
pub enum Plan {
    Production,
    Staging,
    Full,
    Always,
    Manual,
    Debug,
}

impl Run {
    pub const BOTH: [Self; 2] = [Self::Preview, Self::Release];

    /// What this run does with a rule whose status has that strategy.
    pub fn intent(self, strategy: Strategy) -> Option<Intent> {
        match (self, strategy) {
            (_, Strategy::Universal)
            | (Self::Preview, Strategy::Preview)
            | (Self::Release, Strategy::Release) => Some(Intent::Activate),
            (Self::Release, Strategy::Disablement) => Some(Intent::Disable),
            (Self::Release, Strategy::Deletion) => Some(Intent::Delete),
            _ => None,
        }
    }
}

impl Plan {
    pub fn runs(self) -> Vec<Run> {
        match self {
            Self::Production => vec![Run::Release],
            Self::Staging => vec![Run::Preview],
            Self::Full | Self::Always | Self::Manual | Self::Debug => Run::BOTH.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The files that the last commit, the push or the request changed.
    Changed,
    All,
    Rule(Uuid),
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub runs: Vec<Run>,
    /// These are the arguments of the production job, which commits shards.
    pub production: bool,
    pub scope: Scope,
    pub platform: Option<String>,
    pub keep_deprecated: bool,
    pub promote: bool,
    pub skip_unconfigured: bool,
    pub persisted_externally: bool,
    pub dry_run: bool,
}

/// One `[[tenants]]` table. It has no `Debug` form, because `setup` holds credentials.
#[derive(Deserialize)]
pub struct Tenant {
    pub name: String,
    strategies: Option<Vec<Run>>,
    #[serde(default)]
    manual: bool,
    deployment: Option<Plan>,
    #[serde(default)]
    setup: toml::Table,
}

impl Tenant {
    /// The tenants of a platform, under the names by which shards know them.
    pub fn all(platform: &PlatformConfig) -> Result<Vec<Self>, String> {
        let mut tenants: Vec<Self> = Vec::new();
        for (table, number) in platform.tenants.iter().zip(1..) {
            // The parser's message would quote the value, which may be a credential.
            let mut tenant: Self = table.clone().try_into().map_err(|_| {
                format!("tenant {number} needs a `name`, or has a bad `strategies`, `manual`, `deployment` or `setup`")
            })?;
            tenant.name = ids::strip(&tenant.name).to_owned();
            if tenant.name.is_empty() {
                return Err(format!(
                    "tenant {number} has a blank name, under which no id can be stored"
                ));
            }
            if tenants.iter().any(|other| other.name == tenant.name) {
                return Err(format!(
                    "two tenants are named `{}`, and would share one id",
                    tenant.name
                ));
            }
            tenants.push(tenant);
        }
        Ok(tenants)
    }

    /// `named` is the block's own list of tenants, which may be empty.
    pub fn takes(&self, runs: &[Run], named: &[&str]) -> bool {
        let accepted = self.strategies.clone().or(self.deployment.map(Plan::runs));
        let manual = self.manual || self.deployment == Some(Plan::Manual);
        accepted.is_none_or(|accepted| runs.iter().any(|run| accepted.contains(run)))
            && (named.contains(&self.name.as_str()) || named.is_empty() && !manual)
    }

    /// A value of `setup`. One written `$NAME` comes from the environment.
    pub fn setting(&self, key: &str) -> Result<String, String> {
        match self.setup.get(key) {
            Some(toml::Value::String(text)) => match text.strip_prefix('$') {
                Some(name) => std::env::var(name)
                    .map_err(|_| format!("the variable that `setup.{key}` names is not set")),
                None => Ok(text.clone()),
            },
            Some(toml::Value::Integer(number)) => Ok(number.to_string()),
            _ => Err(format!("the tenant has no `setup.{key}`")),
        }
    }
}
