//! A deployment-state shard: the vendor ids of one rule. Reading is strict, writing is canonical.

mod json;
mod read;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;
use uuid::Uuid;

use crate::source::Span;
use json::Json;
pub use read::{Parsed, parse};

pub const SCHEMA: &str = "deployment.state::1.0";

/// Platform, then tenant, to id.
pub type Bindings = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Clone, Debug)]
pub struct Shard {
    pub uuid: Uuid,
    /// Never holds an empty map.
    bindings: Bindings,
    /// Root keys from a newer writer, which a rewrite must keep.
    unknown: BTreeMap<String, Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    UuidMismatch,
    Platform,
    Shape,
}

impl FaultKind {
    pub fn code(self) -> &'static str {
        match self {
            Self::UuidMismatch => "deployment_state_uuid_mismatch",
            Self::Platform => "deployment_state_platform",
            Self::Shape => "deployment_state_shape",
        }
    }
}

/// Why a shard cannot be trusted.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub help: Option<String>,
    pub span: Option<Span>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            help: None,
            span: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }
}

impl Shard {
    pub fn new(uuid: Uuid) -> Self {
        Self {
            uuid,
            bindings: Bindings::new(),
            unknown: BTreeMap::new(),
        }
    }

    /// A writer deletes such a shard.
    pub fn is_empty(&self) -> bool {
        self.bindings.is_empty()
    }

    pub fn bindings(&self) -> &Bindings {
        &self.bindings
    }

    pub fn get(&self, platform: &str, tenant: &str) -> Option<&str> {
        self.bindings.get(platform)?.get(tenant).map(String::as_str)
    }

    /// Binds a tenant, or with `None` unbinds it.
    pub fn set(&mut self, platform: &str, tenant: &str, id: Option<&str>) {
        let tenants = self.bindings.entry(platform.to_owned()).or_default();
        match id {
            Some(id) => tenants.insert(tenant.to_owned(), id.to_owned()),
            None => tenants.remove(tenant),
        };
        self.bindings.retain(|_, tenants| !tenants.is_empty());
    }

    /// Sorted keys at every level, two spaces of indent, one final line feed.
    pub fn render(&self) -> String {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Field<'a> {
            Text(&'a str),
            Bindings(&'a Bindings),
            Unknown(&'a Json),
        }
        let uuid = self.uuid.to_string();
        let unknown = self
            .unknown
            .iter()
            .map(|(key, value)| (key.as_str(), Field::Unknown(value)));
        let known = [
            ("object_uuid", Field::Text(&uuid)),
            ("platforms", Field::Bindings(&self.bindings)),
            ("schema", Field::Text(SCHEMA)),
        ];
        let root: BTreeMap<_, _> = unknown.chain(known).collect();
        crate::report::json(&root).expect("maps with string keys always serialise")
    }

    /// Whether a writer could have produced `text`. Writers differ in escaping non-ASCII characters.
    pub fn is_written_as(&self, text: &str) -> bool {
        let rendered = self.render();
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        !self.is_empty()
            && (rendered == text || rendered.encode_utf16().map(escape).collect::<String>() == text)
    }
}
