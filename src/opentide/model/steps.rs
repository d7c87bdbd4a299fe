//! The steps of a random walk. The first choice of each list is the one that shrinking prefers.

use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::SHARING_CACHE;
use crate::opentide::harness::{Rule, shard};
use crate::opentide::vendors::Platform;

const RULES: [&str; 3] = ["alpha", "bravo", "charlie"];
const TENANTS: [&str; 2] = ["acme", "globex-EU"];
const STATUSES: &[&str] = &[
    "PRODUCTION",
    "PRODUCTION",
    "PRODUCTION",
    "DISABLED",
    "DISABLED",
    "REMOVED",
    "REMOVED",
    "REMOVED",
    "STAGING",
    "DESIGN",
];
const LIVE_STATUSES: &[&str] = &[
    "PRODUCTION",
    "PRODUCTION",
    "PRODUCTION",
    "PRODUCTION",
    "STAGING",
];
const CI_RUNS: [&str; 6] = [
    "github-push",
    "gitlab-push",
    "azure-push",
    "github-pull-request",
    "gitlab-merge-request",
    "azure-pull-request",
];
/// Edits that change nothing that matters: other line ends, and text that looks like a legacy key.
const RESPELLINGS: [(&str, &str); 2] = [
    ("\n", "\r\n"),
    (
        "description: 'A probe'",
        "description: |\n  rule_id::acme: 7\n",
    ),
];
const IGNORE_FILES: [(&str, &str); 9] = [
    (".gitignore", ".opentide/states/"),
    (".gitignore", "UUID.json"),
    (".gitignore", "UUID.*"),
    (".gitignore", "**/states/"),
    (".gitignore", "*.json"),
    (".opentide/.gitignore", "states/"),
    (".git/info/exclude", ".opentide/states/"),
    ("~/.config/git/ignore", "deployment/"),
    (
        ".gitignore",
        ".opentide/states/*\n!.opentide/states/deployment/",
    ),
];

pub type Step = BoxedStrategy<Value>;

pub fn any() -> Step {
    let tenants = select(vec![
        json!(TENANTS),
        json!(["acme"]),
        json!([" acme ", TENANTS[1]]),
    ]);
    let unmatched = [
        "--file",
        "objects/rules/alpha.yaml",
        "--file",
        "absent.yaml",
    ];
    prop_oneof![
        6 => name().prop_flat_map(rule),
        8 => deploy(Mode::Any),
        2 => migrate(),
        4 => validate(),
        4 => Just(json!({"validate": {"args": unmatched, "expect": {"exit": "failure"}}})),
        12 => tenants.prop_map(|tenants| json!({"tenants": tenants})),
        8 => name().prop_map(|rule| json!({"stray": rule})),
    ]
    .boxed()
}

pub fn migrate() -> Step {
    Just(json!({"migrate": {}})).boxed()
}

pub fn validate() -> Step {
    Just(json!({"validate": {}})).boxed()
}

pub fn bind(rule: &'static str) -> Step {
    let tenant = weighted(0.2, select(&TENANTS[..]));
    let id = weighted(0.35, select(&["0", "123456789012345678901234567891"][..]));
    let step = move |(platform, tenant, id)| json!({"bind": sparse(json!({"rule": rule, "platform": platform, "tenant": tenant, "id": id}))});
    (weighted(0.25, platform()), tenant, id)
        .prop_map(step)
        .boxed()
}

pub fn forget(rule: &str) -> Step {
    Just(json!({"forget": rule})).boxed()
}

pub fn unbind(rule: &str) -> Step {
    Just(json!({"remove": shard::path(&Rule::named(rule).id())})).boxed()
}

pub fn name() -> impl Strategy<Value = &'static str> {
    select(&RULES[..])
}

fn platform() -> impl Strategy<Value = &'static str> {
    select(Platform::ALL.map(Platform::key).to_vec())
}

/// An object without the fields that are null, false or empty, so that a saved walk reads well.
fn sparse(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields
            .retain(|_, value| ![json!(null), json!(false), json!([]), json!({})].contains(value));
    }
    object
}

pub fn rule(name: &'static str) -> Step {
    rule_with(name, STATUSES, Just(None))
}

/// A rule that some run must create.
pub fn live_rule(name: &'static str) -> Step {
    rule_with(name, LIVE_STATUSES, Just(None))
}

pub fn legacy_rule(name: &'static str) -> Step {
    rule_with(name, STATUSES, legacy().prop_map(Some))
}

fn rule_with(
    name: &'static str,
    statuses: &'static [&str],
    legacy: impl Strategy<Value = Option<Legacy>> + 'static,
) -> Step {
    let platforms = subsequence(Platform::ALL.map(Platform::key).to_vec(), 1..=3);
    let statuses = (
        select(statuses),
        weighted(0.2, (platform(), select(STATUSES))),
    );
    let only = weighted(0.1, select(&TENANTS[..]));
    let spelling = (
        prop::bool::weighted(0.15),
        weighted(0.45, select(&RESPELLINGS[..])),
    );
    let parts = (platforms, statuses, only, spelling, legacy);
    parts
        .prop_map(
            move |(platforms, (status, odd), only, (uppercase, edit), legacy)| {
                let mut rule = json!({
                    "name": name,
                    "uuid": uppercase.then(|| Rule::named(name).id().to_uppercase()),
                    "platforms": platforms,
                    "status": status,
                    "statuses": odd.into_iter().collect::<Value>(),
                    "tenants": only.as_slice(),
                    "replace": edit.as_slice(),
                });
                if let Some(legacy) = legacy {
                    legacy.add_to(&mut rule, name, &platforms);
                }
                json!({"rule": sparse(rule)})
            },
        )
        .boxed()
}

#[derive(Clone, Debug)]
struct Legacy {
    keys: Vec<LegacyKey>,
    /// Which of the rule's blocks has them; `None` adds a block without state.
    block: Option<usize>,
    /// A file name that only migration has to read.
    file: Option<&'static str>,
}

fn legacy() -> impl Strategy<Value = Legacy> {
    let keys = prop::collection::vec(legacy_key(), 1..=2);
    let file = weighted(0.4, select(&["NAME.yml", "old/NAME.yaml"][..]));
    (keys, weighted(0.75, 0..3_usize), file).prop_map(|(keys, block, file)| Legacy {
        keys,
        block,
        file,
    })
}

impl Legacy {
    fn add_to(&self, rule: &mut Value, name: &str, platforms: &[&str]) {
        let platform = self
            .block
            .map_or("splunk", |index| platforms[index % platforms.len()]);
        if self.block.is_none() {
            rule["platforms"] = [platforms, &[platform]].concat().into();
        }
        let keys = self
            .keys
            .iter()
            .map(|key| key.entry(name, self.block.is_none()));
        rule["legacy"][platform] = keys.collect();
        if let Some(file) = self.file {
            // Whether deploy reads such a file is open, so it gets nothing to do there.
            rule["file"] = file.replace("NAME", name).into();
            (rule["status"], rule["statuses"]) = ("DESIGN".into(), Value::Null);
        }
    }
}

#[derive(Clone, Debug)]
struct LegacyKey {
    key: &'static str,
    tenant: usize,
    spelling: u8,
}

fn legacy_key() -> impl Strategy<Value = LegacyKey> {
    let key = select(&["rule_id::", "rule_id_bundle", "rule_id"][..]);
    (key, 0..TENANTS.len(), 0..8_u8).prop_map(|(key, tenant, spelling)| LegacyKey {
        key,
        tenant,
        spelling,
    })
}

impl LegacyKey {
    fn entry(&self, rule: &str, always_sound: bool) -> (String, Value) {
        let (tenant, id) = (TENANTS[self.tenant], own_id(rule, self.tenant));
        let value = match self.spelling {
            4 | 5 => json!(id.to_string()),
            6 if !always_sound => json!(format!("0{id}")),
            7 if !always_sound => json!(true),
            _ => json!(id),
        };
        match self.key {
            "rule_id::" => (format!("rule_id::{tenant}"), value),
            key => (key.to_owned(), json!({tenant: value})),
        }
    }
}

/// An id that no other rule or tenant of a walk has.
fn own_id(rule: &str, tenant: usize) -> usize {
    let rule = RULES
        .iter()
        .position(|known| *known == rule)
        .unwrap_or_default();
    48_620_011 + 100 * rule + 10 * tenant
}

/// What a deploy is up against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Any,
    Ci,
    CreateFails,
    ChangeFails,
    Killed,
}

pub fn deploy(mode: Mode) -> Step {
    let ci = match mode {
        Mode::Ci => select(&CI_RUNS[..]).prop_map(Some).boxed(),
        _ => weighted(0.15, select(&CI_RUNS[..])).boxed(),
    };
    let trouble = match mode {
        Mode::CreateFails | Mode::ChangeFails => trouble(mode).prop_map(Some).boxed(),
        Mode::Any => weighted(0.1, trouble(mode)).boxed(),
        Mode::Ci | Mode::Killed => Just(None).boxed(),
    };
    let kill =
        (mode == Mode::Killed).then(|| json!({"during": "create", "after": 1, "kill": true}));
    let run = weighted(0.2, select(&["preview", "full"][..]));
    let flags = [0.06, 0.35, 0.15].map(prop::bool::weighted);
    (run, ci, flags, weighted(0.08, platform()), trouble)
        .prop_map(
            move |(run, ci, [dry_run, persist, plain], platform, trouble)| {
                json!({"deploy": sparse(json!({
                    "run": run,
                    "ci": ci,
                    "dry_run": dry_run,
                    "persist_state_externally": persist,
                    "plain": plain,
                    "platform": platform,
                    "trouble": trouble.as_slice(),
                    "meanwhile": kill,
                }))})
            },
        )
        .boxed()
}

fn trouble(mode: Mode) -> impl Strategy<Value = Value> {
    let mut mishaps = vec![
        json!({"answer": 400}),
        json!({"answer": 503}),
        json!({"action": "auth", "answer": 401}),
        json!({"answer": 429, "times": 1}),
    ];
    if mode != Mode::ChangeFails {
        mishaps.extend([
            json!({"action": "create", "answer": 500}),
            json!({"action": "create", "answer": "empty"}),
            json!({"action": "create", "answer": "drop", "lands": true, "times": 1}),
            json!({"action": "create", "platform": "crowdstrike", "id": "007F3aB9-Rule"}),
        ]);
    }
    if mode != Mode::CreateFails {
        for action in ["update", "delete"] {
            mishaps.extend([400, 500].map(|answer| json!({"action": action, "answer": answer})));
        }
    }
    (select(mishaps), weighted(0.2, platform())).prop_map(|(mut trouble, platform)| {
        if trouble["platform"].is_null() {
            trouble["platform"] = json!(platform);
        }
        sparse(trouble)
    })
}

/// A shard as a hand or a newer CLI may leave it: unusual, or broken.
pub fn shard_file(rule: &'static str) -> Step {
    (platform(), 1..10).prop_map(move |(platform, oddity)| {
        let (uuid, id) = (Rule::named(rule).id(), own_id(rule, 0));
        let ids = json!({"acme": id.to_string()});
        let mut document = json!({"schema": "deployment.state::1.0", "object_uuid": uuid, "platforms": {platform: ids}});
        let mut path = shard::path(&uuid);
        match oddity {
            1..=3 => return json!({"shards": {rule: {platform: ids, "root": {"x_owner": "soc"}}}}),
            4 => document = json!([document]),
            5 => document["platforms"][platform]["acme"] = json!(id),
            6 => document["platforms"][platform] = json!({" acme ": id.to_string()}),
            7 => document["platforms"]["splunk"] = ids,
            8 => document["object_uuid"] = json!(Rule::named("other").id()),
            _ => path = shard::path(&uuid.to_uppercase()),
        }
        json!({"write": {"path": path, "json": document}})
    }).boxed()
}

pub fn ignore_file(rule: &'static str) -> Step {
    let step = move |((path, text), harmless)| {
        let text = if harmless { SHARING_CACHE } else { text };
        let text = text.replace("UUID", &Rule::named(rule).id());
        json!({"write": {"path": path, "text": format!("{text}\n")}})
    };
    (select(&IGNORE_FILES[..]), prop::bool::weighted(0.1))
        .prop_map(step)
        .boxed()
}

/// Replays the shards of two rules that nothing else in a walk touches.
pub fn replay() -> Step {
    const BINDINGS: [(&str, &str, &str); 4] = [
        ("delta", "sentinel_one", "acme"),
        ("delta", "sentinel_one", "globex"),
        ("delta", "crowdstrike", "acme"),
        ("echo", "defender_for_endpoint", "acme"),
    ];
    prop::array::uniform4(prop::array::uniform3(0..3_usize))
        .prop_map(|choices| {
            let mut replay = json!({});
            for (index, (rule, platform, tenant)) in BINDINGS.into_iter().enumerate() {
                for (side, choice) in ["base", "ours", "tip"].into_iter().zip(choices[index]) {
                    if choice > 0 {
                        replay[side][rule][platform][tenant] =
                            json!(format!("937100{index}{choice}"));
                    }
                }
            }
            json!({"replay": replay})
        })
        .boxed()
}
