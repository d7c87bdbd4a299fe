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
const STATUSES: [&str; 12] = [
    "PRODUCTION",
    "PRODUCTION",
    "PRODUCTION",
    "PRODUCTION",
    "DISABLED",
    "DISABLED",
    "REMOVED",
    "REMOVED",
    "REMOVED",
    "STAGING",
    "STAGING",
    "DESIGN",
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
const IGNORE_FILES: [(&str, &str); 8] = [
    (".gitignore", ".opentide/states/"),
    (".gitignore", "<alpha.uuid>.json"),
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

pub fn step() -> BoxedStrategy<Value> {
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
        26 => rule(),
        32 => deploy(),
        9 => Just(json!({"migrate": {}})),
        5 => Just(json!({"validate": {}})),
        1 => Just(json!({"validate": {"args": unmatched, "expect": {"exit": "failure"}}})),
        4 => tenants.prop_map(|tenants| json!({"tenants": tenants})),
        9 => bind(),
        1 => name().prop_map(|rule| json!({"forget": rule})),
        3 => name().prop_map(|rule| json!({"stray": rule})),
        5 => shard_file(),
        1 => name().prop_map(|rule| json!({"remove": shard::path(&Rule::named(rule).id())})),
        5 => ignore_file(),
        3 => replay(),
    ]
    .boxed()
}

fn bind() -> impl Strategy<Value = Value> {
    let tenant = weighted(0.3, select(&TENANTS[..]));
    let id = weighted(0.25, select(&["0", "123456789012345678901234567891"][..]));
    (name(), weighted(0.4, platform()), tenant, id).prop_map(|(rule, platform, tenant, id)| {
        json!({"bind": sparse(json!({"rule": rule, "platform": platform, "tenant": tenant, "id": id}))})
    })
}

fn name() -> impl Strategy<Value = &'static str> {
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

fn rule() -> impl Strategy<Value = Value> {
    let platforms = subsequence(Platform::ALL.map(Platform::key).to_vec(), 1..=3);
    let statuses = (
        select(&STATUSES[..]),
        weighted(0.2, (platform(), select(&STATUSES[..]))),
    );
    let only = weighted(0.1, select(&TENANTS[..]));
    let spelling = (
        prop::bool::weighted(0.15),
        weighted(0.35, select(&RESPELLINGS[..])),
    );
    let parts = (
        name(),
        platforms,
        statuses,
        only,
        spelling,
        weighted(0.33, legacy()),
    );
    parts.prop_map(
        |(name, platforms, (status, odd), only, (uppercase, edit), legacy)| {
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
    let file = weighted(0.3, select(&["NAME.yml", "old/NAME.yaml"][..]));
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

fn deploy() -> impl Strategy<Value = Value> {
    let run = weighted(0.25, select(&["preview", "full"][..]));
    let ci = weighted(0.45, select(&CI_RUNS[..]));
    let flags = [0.1, 0.25, 0.15].map(prop::bool::weighted);
    (
        run,
        ci,
        flags,
        weighted(0.12, platform()),
        weighted(0.3, trouble()),
    )
        .prop_map(|(run, ci, [dry_run, persist, plain], platform, trouble)| {
            json!({"deploy": sparse(json!({
                "run": run,
                "ci": ci,
                "dry_run": dry_run,
                "persist_state_externally": persist,
                "plain": plain,
                "platform": platform,
                "trouble": trouble.as_slice(),
            }))})
        })
}

fn trouble() -> impl Strategy<Value = Value> {
    let mishaps = vec![
        json!({"answer": 400}),
        json!({"answer": 503}),
        json!({"action": "create", "answer": 500}),
        json!({"action": "delete", "answer": 500}),
        json!({"action": "create", "answer": "empty"}),
        json!({"action": "create", "answer": "drop", "lands": true, "times": 1}),
        json!({"action": "auth", "answer": 401}),
        json!({"answer": 429, "times": 1}),
        json!({"action": "create", "platform": "crowdstrike", "id": "007F3aB9-Rule"}),
    ];
    (select(mishaps), weighted(0.3, platform())).prop_map(|(mut trouble, platform)| {
        if trouble["platform"].is_null() {
            trouble["platform"] = json!(platform);
        }
        sparse(trouble)
    })
}

/// A shard as a hand or a newer CLI may leave it: unusual, or broken.
fn shard_file() -> impl Strategy<Value = Value> {
    (name(), platform(), 0..10).prop_map(|(rule, platform, oddity)| {
        let (uuid, id) = (Rule::named(rule).id(), own_id(rule, 0));
        let ids = json!({"acme": id.to_string()});
        let mut document = json!({"schema": "deployment.state::1.0", "object_uuid": uuid, "platforms": {platform: ids}});
        let mut path = shard::path(&uuid);
        match oddity {
            0..=3 => return json!({"shards": {rule: {platform: ids, "root": {"x_owner": "soc"}}}}),
            4 => document = json!([document]),
            5 => document["platforms"][platform]["acme"] = json!(id),
            6 => document["platforms"][platform] = json!({" acme ": id.to_string()}),
            7 => document["platforms"]["splunk"] = ids,
            8 => document["object_uuid"] = json!(Rule::named("other").id()),
            _ => path = shard::path(&uuid.to_uppercase()),
        }
        json!({"write": {"path": path, "json": document}})
    })
}

fn ignore_file() -> impl Strategy<Value = Value> {
    (select(&IGNORE_FILES[..]), prop::bool::weighted(0.25)).prop_map(|((path, text), harmless)| {
        let text = if harmless { SHARING_CACHE } else { text };
        json!({"write": {"path": path, "text": format!("{text}\n")}})
    })
}

/// Replays the shards of two rules that nothing else in a walk touches.
fn replay() -> impl Strategy<Value = Value> {
    const BINDINGS: [(&str, &str, &str); 4] = [
        ("delta", "sentinel_one", "acme"),
        ("delta", "sentinel_one", "globex"),
        ("delta", "crowdstrike", "acme"),
        ("echo", "defender_for_endpoint", "acme"),
    ];
    prop::array::uniform4(prop::array::uniform3(0..3_usize)).prop_map(|choices| {
        let mut replay = json!({});
        for (index, (rule, platform, tenant)) in BINDINGS.into_iter().enumerate() {
            for (side, choice) in ["base", "ours", "tip"].into_iter().zip(choices[index]) {
                if choice > 0 {
                    replay[side][rule][platform][tenant] = json!(format!("937100{index}{choice}"));
                }
            }
        }
        json!({"replay": replay})
    })
}
