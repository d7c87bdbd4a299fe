//! What the mocks hold and what they record.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The platforms whose rules are addressed by a vendor id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub enum Platform {
    #[serde(rename = "crowdstrike")]
    Crowdstrike,
    #[serde(rename = "defender_for_endpoint")]
    Defender,
    #[serde(rename = "sentinel_one")]
    SentinelOne,
}

impl Platform {
    pub const ALL: [Self; 3] = [Self::Crowdstrike, Self::Defender, Self::SentinelOne];

    /// The platform's key in rules, shards and configuration.
    pub fn key(self) -> &'static str {
        match self {
            Self::Crowdstrike => "crowdstrike",
            Self::Defender => "defender_for_endpoint",
            Self::SentinelOne => "sentinel_one",
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.key() == key)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Auth,
    Create,
    /// Disabling and enabling are updates.
    Update,
    Delete,
    /// Fetches a rule by its id.
    Read,
    /// Lists or searches a tenant's rules.
    List,
    /// Any other request to a mocked host.
    #[default]
    Other,
    /// The proxy turned it away: plain HTTP, or a host that is not mocked.
    Refused,
}

/// A rule on a mock tenant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RemoteRule {
    pub platform: Platform,
    pub tenant: String,
    pub id: String,
    pub name: String,
    pub enabled: bool,
}

impl RemoteRule {
    pub fn is(&self, platform: Platform, tenant: &str, id: &str) -> bool {
        self.platform == platform && self.tenant == tenant && self.id == id
    }
}

/// One recorded request; a batch gives one per rule. It holds no header and no credential.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Call {
    pub platform: Option<Platform>,
    /// `None` without valid credentials.
    pub tenant: Option<String>,
    pub action: Action,
    /// The id that was addressed, or that a create got.
    pub id: Option<String>,
    /// The name in the request, else that of the addressed rule.
    pub name: Option<String>,
    /// The vendor carried it out.
    pub applied: bool,
    /// Scripted trouble spoiled the reply.
    pub troubled: bool,
    pub method: String,
    pub url: String,
    pub body: String,
    /// `None` when the connection was dropped.
    pub status: Option<u16>,
    pub reply: String,
}

impl Call {
    /// The vendor carried it out and said so.
    pub fn confirmed(&self) -> bool {
        self.applied && !self.troubled
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(platform) = self.platform.filter(|_| self.action != Action::Other) else {
            return write!(f, "a request for {}", self.url);
        };
        f.write_str(&format!("{:?}", self.action).to_lowercase())?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))?;
        write!(
            f,
            " on {platform}/{}",
            self.tenant.as_deref().unwrap_or("?")
        )?;
        self.id.iter().try_for_each(|id| write!(f, ", id {id}"))
    }
}
