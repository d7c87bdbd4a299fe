//! Scripted misbehaviour of a vendor.

use serde::Deserialize;

use super::call::{Action, Call, Platform};

/// What goes wrong, and for which calls. A selector that is left out matches every call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trouble {
    pub platform: Option<Platform>,
    pub tenant: Option<String>,
    pub action: Option<Action>,
    /// The remote rule's name.
    pub rule: Option<String>,
    /// How many calls it hits; without a limit, retries fail too.
    pub times: Option<u32>,
    pub answer: Answer,
    /// The vendor carries out the request although its answer says otherwise.
    pub lands: bool,
    /// The id that a create gets, unless the tenant already has it.
    pub id: Option<String>,
    /// Holds the reply this long.
    pub hold_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    #[default]
    Normal,
    /// A success that names no rule: no id after a create, nothing affected after a delete.
    Empty,
    /// The connection closes without a reply.
    Drop,
    /// An error in the vendor's format.
    #[serde(untagged)]
    Status(ErrorStatus),
}

/// An HTTP status from 400 to 599.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "u16")]
pub struct ErrorStatus(u16);

impl TryFrom<u16> for ErrorStatus {
    type Error = String;

    fn try_from(status: u16) -> Result<Self, String> {
        match status {
            400..=599 => Ok(Self(status)),
            _ => Err(format!("{status} is not an error status")),
        }
    }
}

impl ErrorStatus {
    pub fn code(self) -> u16 {
        self.0
    }
}

impl Trouble {
    pub(super) fn hits(&self, call: &Call) -> bool {
        fn admits<T: PartialEq>(wanted: &Option<T>, seen: &Option<T>) -> bool {
            wanted.is_none() || wanted == seen
        }
        self.times != Some(0)
            && admits(&self.platform, &call.platform)
            && admits(&self.tenant, &call.tenant)
            && admits(&self.action, &Some(call.action))
            && admits(&self.rule, &call.name)
    }
}
