//! The suite's own reading and writing of shards. It shares nothing with the reference's.

use serde_json::{Value, json};

use crate::opentide::vendors::Platform;

pub const FOLDER: &str = ".opentide/states/deployment";

pub fn path(uuid: &str) -> String {
    format!("{FOLDER}/{uuid}.json")
}

/// The content of a shard, right or wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Shard(Value);

impl Shard {
    pub fn new(uuid: &str) -> Self {
        Self(json!({"schema": "deployment.state::1.0", "object_uuid": uuid, "platforms": {}}))
    }

    /// Accepts any JSON object whose `platforms` is a map of maps.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let document: Value = serde_json::from_slice(bytes).ok()?;
        let platforms = document.get("platforms")?.as_object()?;
        platforms
            .values()
            .all(Value::is_object)
            .then_some(Self(document))
    }

    pub fn get(&self, platform: Platform, tenant: &str) -> Option<&str> {
        self.0["platforms"][platform.key()][tenant].as_str()
    }

    /// Sets a binding, or removes it.
    pub fn set(&mut self, platform: Platform, tenant: &str, id: Option<&str>) {
        let tenants = &mut self.0["platforms"][platform.key()];
        tenants[tenant] = id.into();
        if let (None, Some(tenants)) = (id, tenants.as_object_mut()) {
            tenants.remove(tenant);
        }
    }

    /// Adds a root key that the format does not define.
    pub fn annotate(&mut self, key: &str, value: Value) {
        if key != "platforms" {
            self.0[key] = value;
        }
    }

    /// What a writer must leave on disk: `None` when no binding is left.
    pub fn canonical(&self) -> Option<String> {
        let mut document = self.0.clone();
        let platforms = document["platforms"].as_object_mut()?;
        platforms.retain(|_, tenants| *tenants != json!({}));
        if platforms.is_empty() {
            return None;
        }
        Some(layout(document))
    }

    /// Each binding whose platform is known and whose id is a string.
    pub fn bindings(&self) -> impl Iterator<Item = (Platform, &str, &str)> {
        Platform::ALL.into_iter().flat_map(|platform| {
            let tenants = self.0["platforms"][platform.key()]
                .as_object()
                .into_iter()
                .flatten();
            tenants.filter_map(move |(tenant, id)| Some((platform, tenant.as_str(), id.as_str()?)))
        })
    }

    /// The root keys that the format does not define.
    pub fn annotations(&self) -> impl Iterator<Item = (&String, &Value)> {
        let root = self.0.as_object().into_iter().flatten();
        root.filter(|(key, _)| !matches!(key.as_str(), "schema" | "object_uuid" | "platforms"))
    }

    /// The bindings and unknown root keys, on one line and in a fixed order.
    pub fn summary(&self) -> String {
        let mut sorted = self.clone();
        sorted.0.sort_all_objects();
        let platforms = sorted.0["platforms"].as_object().into_iter().flatten();
        let bindings = platforms.flat_map(|(platform, tenants)| {
            let tenants = tenants.as_object().into_iter().flatten();
            tenants.map(move |(tenant, id)| format!("{platform}/{tenant}={id}"))
        });
        let annotations = sorted
            .annotations()
            .map(|(key, value)| format!("{key}={value}"));
        format!(
            "[{}]",
            bindings.chain(annotations).collect::<Vec<_>>().join(", ")
        )
    }

    /// The code with which a reader must refuse this shard when it is named after `uuid`.
    pub fn defect(&self, uuid: &str) -> Option<&'static str> {
        if self.0["schema"] != "deployment.state::1.0" || !self.0["object_uuid"].is_string() {
            return Some("deployment_state_shape");
        }
        if self.0["object_uuid"] != uuid {
            return Some("deployment_state_uuid_mismatch");
        }
        for (key, tenants) in self.0["platforms"].as_object()? {
            let Some(platform) = Platform::from_key(key) else {
                return Some("deployment_state_platform");
            };
            let sound = |(tenant, id): (&String, &Value)| {
                let named = !tenant.is_empty() && tenant == tenant.trim();
                named && id.as_str().is_some_and(|id| is_id(platform, id))
            };
            if !tenants.as_object()?.iter().all(sound) {
                return Some("deployment_state_shape");
            }
        }
        None
    }
}

/// Any JSON, laid out as a shard must be.
pub fn layout(mut document: Value) -> String {
    document.sort_all_objects();
    format!("{document:#}\n")
}

/// The id that a legacy value stands for, if it is a sound one.
pub fn id_from(platform: Platform, value: &Value) -> Option<String> {
    let id = match value {
        Value::String(id) => id.clone(),
        _ => value.as_u64()?.to_string(),
    };
    is_id(platform, &id).then_some(id)
}

fn is_id(platform: Platform, id: &str) -> bool {
    let decimal =
        id.bytes().all(|byte| byte.is_ascii_digit()) && (id == "0" || !id.starts_with('0'));
    !id.trim().is_empty() && (decimal || platform == Platform::Crowdstrike)
}

/// Spells every string in a JSON text one way, since the contract leaves escaping open.
pub fn unescaped(mut text: &str) -> String {
    let mut result = String::new();
    while let Some(quote) = text.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&text[quote..]).into_iter::<Value>();
        let Some(Ok(string)) = strings.next() else {
            break;
        };
        result += &format!("{}{string}", &text[..quote]);
        text = &text[quote + strings.byte_offset()..];
    }
    result + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_binding_takes_the_file_with_it() {
        let mut shard = Shard::new("u");
        shard.set(Platform::SentinelOne, "acme", Some("7"));
        shard.set(Platform::Crowdstrike, "acme", None);
        let expected = "{\n  \"object_uuid\": \"u\",\n  \"platforms\": {\n    \"sentinel_one\": {\n      \
                        \"acme\": \"7\"\n    }\n  },\n  \"schema\": \"deployment.state::1.0\"\n}\n";
        assert_eq!(shard.canonical().as_deref(), Some(expected));
        shard.set(Platform::SentinelOne, "acme", None);
        assert_eq!(shard.canonical(), None);
    }

    #[test]
    fn escaping_is_ignored_and_layout_is_not() {
        assert_eq!(unescaped(r#"{ "\u00e9\/":  "\"" }"#), r#"{ "é/":  "\"" }"#);
    }
}
