//! A scenario file: steps that arrange a workspace, and commands with what they must do.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::opentide::harness::shard::{self, Shard};
use crate::opentide::harness::{Ci, Dialect, Layout, Rule, Selector};
use crate::opentide::judge::Expect;
use crate::opentide::vendors::{Action, Platform, Trouble};

#[derive(Clone, Debug, Deserialize)]
pub struct Scenario {
    pub id: String,
    pub requirement: String,
    #[serde(default)]
    pub clauses: Vec<String>,
    /// The only dialect in which the requirement holds.
    pub dialect: Option<Dialect>,
    #[serde(default)]
    pub layout: Layout,
    #[serde(alias = "walk")]
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Writes a rule file. Each sound legacy id gets its remote rule.
    Rule(Rule),
    /// Removes a rule's file.
    Forget(String),
    /// Configures these tenants on every platform. The default is `acme`.
    Tenants(Vec<String>),
    /// Creates remote rules and records them, as an earlier deploy would have.
    Bind(Bind),
    /// Writes shards. Each binding gets its remote rule.
    Shards(Shards),
    /// Puts a rule with this title on every tenant, and in no shard.
    Stray(String),
    Write(File),
    Link(Link),
    Remove(String),
    /// Commits these paths, ignored or not.
    Commit(Vec<String>),
    Deploy(Deploy),
    Migrate(Command),
    Validate(Command),
    Setup(Command),
    Replay(Replay),
    Mcp(Mcp),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Bind {
    pub rule: String,
    /// Else each of the rule's platforms.
    pub platform: Option<Platform>,
    /// Else each tenant.
    pub tenant: Option<String>,
    pub id: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct File {
    pub path: String,
    #[serde(default)]
    text: String,
    json: Option<Value>,
}

impl File {
    pub fn content(&self) -> String {
        self.json
            .clone()
            .map_or_else(|| self.text.clone(), shard::layout)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Link {
    pub path: String,
    pub to: String,
}

/// Shards by the name of their rule. One without a binding is a file that does not exist.
pub type Shards = BTreeMap<String, Content>;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Content {
    /// Root keys that the format does not define.
    #[serde(default)]
    pub root: Map<String, Value>,
    #[serde(flatten)]
    pub bindings: BTreeMap<Platform, BTreeMap<String, String>>,
}

impl Content {
    pub fn of(shard: &Shard) -> Self {
        let mut content = Self::default();
        for (platform, tenant, id) in shard.bindings() {
            content
                .bindings
                .entry(platform)
                .or_default()
                .insert(tenant.into(), id.into());
        }
        content.root.extend(
            shard
                .annotations()
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        content
    }

    pub fn entries(&self) -> impl Iterator<Item = (Platform, &str, &str)> {
        self.bindings.iter().flat_map(|(platform, ids)| {
            ids.iter()
                .map(|(tenant, id)| (*platform, tenant.as_str(), id.as_str()))
        })
    }

    pub fn shard(&self, uuid: &str) -> Shard {
        let mut shard = Shard::new(uuid);
        for (platform, tenant, id) in self.entries() {
            shard.set(platform, tenant, Some(id));
        }
        for (key, value) in &self.root {
            shard.annotate(key, value.clone());
        }
        shard
    }
}

/// What every command has.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Command {
    /// Added to the command line.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Leaves out `--json`.
    pub plain: bool,
    /// Without it, the model says what to expect.
    pub expect: Option<Expect>,
    /// Other outcomes that the contract allows.
    pub or: Vec<Expect>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Deploy {
    pub run: Selector,
    pub ci: Option<Ci>,
    pub dry_run: bool,
    pub platform: Option<String>,
    pub persist_state_externally: bool,
    /// Commits the rules and lets the CLI find them, in place of `--all`.
    pub changed: bool,
    pub trouble: Vec<Trouble>,
    pub meanwhile: Option<Meanwhile>,
    #[serde(flatten)]
    pub command: Command,
}

/// Interference while a vendor's reply is held back.
#[derive(Clone, Debug, Deserialize)]
pub struct Meanwhile {
    pub during: Action,
    /// How many such calls are answered first.
    #[serde(default)]
    pub after: usize,
    pub write: Option<File>,
    #[serde(default)]
    pub kill: bool,
}

/// Three commits: `ours` and `tip` both follow `base`, and `ours` is replayed onto `tip`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Replay {
    pub base: Shards,
    pub ours: Shards,
    pub tip: Shards,
    #[serde(flatten)]
    pub command: Command,
}

impl Replay {
    pub fn names(&self) -> std::collections::BTreeSet<&String> {
        let sides = [&self.base, &self.ours, &self.tip];
        sides.into_iter().flat_map(Shards::keys).collect()
    }
}

/// One server, and the tools that are called on it in order.
#[derive(Clone, Debug, Deserialize)]
pub struct Mcp {
    pub tools: Vec<ToolCall>,
    #[serde(flatten)]
    pub command: Command,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ToolCall {
    pub tool: String,
    pub arguments: Value,
    /// Whether the answer's `status` must be `failed`.
    pub failed: Option<bool>,
    #[serde(default)]
    pub mentions: Vec<String>,
    #[serde(default)]
    pub omits: Vec<String>,
}
