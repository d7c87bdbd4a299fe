//! A detection rule as a scenario describes it, and the YAML that it stands for.

use std::collections::BTreeMap;

use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::opentide::vendors::Platform;

/// A valid block of each platform, without its `schema` and `status`.
const BLOCKS: [(&str, &str); 8] = [
    (
        "defender_for_endpoint",
        "query: DeviceEvents | take 1\nscheduling: 1H\nalert:\n  category: Execution\n\
         impacted_entities:\n  device: DeviceId\nscope:\n  selection: All",
    ),
    (
        "sentinel_one",
        "condition:\n  type: Single Event\n  single_event:\n    query: event.type = \"Login\"",
    ),
    (
        "crowdstrike",
        "query: event_simpleName=UserLogon\ndetails:\n  trigger: summary\n  outcome: detection\n\
         schedule:\n  frequency: 1h\n  lookback: 2h",
    ),
    (
        "sentinel",
        "query: SigninLogs | take 1\nscheduling:\n  frequency: 1h\n  lookback: 2h\n\
         alert:\n  title: Sign-in",
    ),
    ("splunk", "query: index=main | head 1"),
    ("harfanglab", "maturity: Stable"),
    ("carbon_black_cloud", "query: process_name:cmd.exe"),
    ("elastic", "type: query\nquery: '*'\nindex: [logs]"),
];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Rule {
    /// What steps call it. It also gives the file name, the title and the uuid.
    pub name: String,
    pub title: Option<String>,
    /// Relative to `objects/rules/`.
    pub file: Option<String>,
    pub uuid: Option<String>,
    /// Its blocks; the three platforms with state if empty.
    pub platforms: Vec<String>,
    /// Of every block; `PRODUCTION` if absent.
    pub status: Option<String>,
    /// Exceptions to `status`, by platform.
    pub statuses: BTreeMap<String, String>,
    /// Limits every block to these tenants.
    pub tenants: Vec<String>,
    /// What migration must remove, by platform.
    pub legacy: BTreeMap<String, Legacy>,
    /// Pairs of old and new text, applied to the finished file.
    pub replace: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Legacy {
    /// Keys at the root of the block, with their values.
    Keys(Map<String, Value>),
    /// Lines of YAML, where the spelling is the point.
    Lines(String),
}

impl Rule {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.name)
    }

    /// The file's path in the workspace.
    pub fn path(&self) -> String {
        let file = self
            .file
            .clone()
            .unwrap_or_else(|| format!("{}.yaml", self.name));
        match file.strip_prefix("../") {
            Some(beside) => format!("objects/{beside}"),
            None => format!("objects/rules/{file}"),
        }
    }

    /// The uuid in canonical form.
    pub fn id(&self) -> String {
        self.spelled_uuid().to_ascii_lowercase()
    }

    fn spelled_uuid(&self) -> String {
        self.uuid.clone().unwrap_or_else(|| {
            let tail = hex::encode(&digest(&SHA256, self.name.as_bytes()).as_ref()[..6]);
            format!("5eedc0de-7a1b-4c2d-9e3f-{tail}")
        })
    }

    pub fn blocks(&self) -> Vec<&str> {
        if self.platforms.is_empty() {
            Platform::ALL.map(Platform::key).to_vec()
        } else {
            self.platforms.iter().map(String::as_str).collect()
        }
    }

    /// The blocks whose platform keeps its ids in a shard.
    pub fn stateful_platforms(&self) -> Vec<Platform> {
        self.blocks()
            .into_iter()
            .filter_map(Platform::from_key)
            .collect()
    }

    pub fn status_on(&self, platform: &str) -> &str {
        let status = self.statuses.get(platform).or(self.status.as_ref());
        status.map_or("PRODUCTION", String::as_str)
    }

    /// The rule as a migration must leave it.
    pub fn migrated(&self) -> Self {
        Self {
            legacy: BTreeMap::new(),
            ..self.clone()
        }
    }

    /// Its statuses and legacy keys, on one line.
    pub fn summary(&self) -> String {
        let block = |platform: &&str| {
            let legacy = self
                .legacy
                .get(*platform)
                .map(|legacy| format!(" with {:?}", legacy.yaml().trim_end()));
            format!(
                "{platform} {}{}",
                self.status_on(platform),
                legacy.unwrap_or_default()
            )
        };
        let edits = self
            .replace
            .iter()
            .map(|(old, new)| format!("{new:?} for {old:?}"));
        let facts: Vec<_> = self.blocks().iter().map(block).chain(edits).collect();
        format!("{}: {}", self.name, facts.join(", "))
    }

    pub fn yaml(&self) -> String {
        let mut text = format!(
            "# Kept under review.\n\
             name: {title}\n\
             metadata:\n  uuid: {uuid}\n  schema: rule::1.0\n  version: 1\n  \
             created: 2026-01-05\n  modified: 2026-01-05\n  tlp: clear\n  author: shakedown\n\
             description: 'A probe'   # quoted on purpose\n\
             response:\n  alert_severity: Low\n\n\
             configurations:\n",
            title = self.title(),
            uuid = self.spelled_uuid(),
        );
        for platform in self.blocks() {
            let mut block = format!("schema: platform::{platform}::1.0\n");
            if let Some(legacy) = self.legacy.get(platform) {
                block += &legacy.yaml();
            }
            block += &format!("status: {}\n", self.status_on(platform));
            if !self.tenants.is_empty() {
                block += &format!("tenants: {}\n", Value::from(self.tenants.clone()));
            }
            block.extend(BLOCKS.iter().filter(|b| b.0 == platform).map(|b| b.1));
            text += &format!("  {platform}:\n");
            text.extend(block.lines().map(|line| format!("    {line}\n")));
        }
        (self.replace.iter()).fold(text, |text, (old, new)| text.replace(old, new))
    }
}

impl Legacy {
    fn yaml(&self) -> String {
        let entry = |(key, value): (&String, &Value)| match value.as_object() {
            Some(ids) if !ids.is_empty() => {
                let line = |(tenant, id): (&String, &Value)| format!("  {}: {id}\n", quote(tenant));
                format!("{key}:\n{}", ids.iter().map(line).collect::<String>())
            }
            _ => format!("{key}: {value}\n"),
        };
        match self {
            Self::Keys(keys) => keys.iter().map(entry).collect(),
            Self::Lines(lines) => format!("{}\n", lines.trim_end()),
        }
    }

    /// Each tenant and the value it is given, or `None` unless the keys have their usual shapes.
    pub fn entries(&self) -> Option<Vec<(&str, &Value)>> {
        let Self::Keys(keys) = self else { return None };
        let mut entries = Vec::new();
        for (key, value) in keys {
            match key.strip_prefix("rule_id::") {
                Some(tenant) => entries.push((tenant.trim(), value)),
                None => entries.extend(value.as_object()?.iter().map(|(t, id)| (t.trim(), id))),
            }
        }
        Some(entries)
    }
}

fn quote(key: &str) -> String {
    if !key.is_empty() && key.chars().all(char::is_alphabetic) {
        key.to_owned()
    } else {
        Value::from(key).to_string()
    }
}
