//! Turns one scenario file into its legs, by filling in `<placeholders>`.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use crate::opentide::harness::{Rule, shard};
use crate::opentide::vendors::Platform;

/// A case that sets one of these replaces the file's own.
const OVERRIDES: [&str; 4] = ["requirement", "clauses", "dialect", "layout"];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<([a-zA-Z_.]+)>").expect("the pattern is valid"));

type Variables = Map<String, Value>;

/// One scenario for each case and, under `each_platform`, for each platform with state.
pub fn expand(file: &Value) -> Vec<Value> {
    let mut template = file.as_object().cloned().unwrap_or_default();
    let mut take = |key| template.remove(key).unwrap_or_default();
    let (defaults, cases, each_platform) = (take("defaults"), take("cases"), take("each_platform"));
    let only = Map::from_iter([(String::new(), Value::Null)]);
    let platforms = match each_platform {
        Value::Bool(true) => Platform::ALL.map(Platform::key).to_vec(),
        _ => vec![""],
    };

    let mut scenarios = Vec::new();
    for (case, values) in cases.as_object().unwrap_or(&only) {
        for platform in &platforms {
            let given = [&defaults, values].into_iter().filter_map(Value::as_object);
            let mut variables: Variables = given
                .flatten()
                .map(|(k, v)| (k.clone(), v.clone()))
                .collect();
            if !platform.is_empty() {
                variables.insert("platform".into(), json!(platform));
            }
            let mut scenario = template.clone();
            scenario.extend(
                OVERRIDES
                    .into_iter()
                    .filter_map(|key| variables.remove_entry(key)),
            );
            let parts = [file["id"].as_str().unwrap_or_default(), case, platform];
            let id: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            scenario.insert("id".into(), id.join(".").into());
            // Twice, because a case's values may hold placeholders too.
            scenarios.push(fill(&fill(&scenario.into(), &variables), &variables));
        }
    }
    scenarios
}

fn fill(value: &Value, variables: &Variables) -> Value {
    match value {
        Value::String(text) => whole(value, variables)
            .cloned()
            .unwrap_or_else(|| fill_text(text, variables).into()),
        Value::Array(items) => (items.iter())
            .flat_map(|item| match whole(item, variables) {
                Some(Value::Array(spliced)) => spliced.clone(),
                _ => vec![fill(item, variables)],
            })
            .collect(),
        Value::Object(fields) => (fields.iter())
            .filter(|(_, field)| whole(field, variables) != Some(&Value::Null))
            .map(|(key, field)| (fill_text(key, variables), fill(field, variables)))
            .collect(),
        _ => value.clone(),
    }
}

/// A string that is one placeholder and nothing else takes the variable's type.
fn whole<'a>(value: &Value, variables: &'a Variables) -> Option<&'a Value> {
    variables.get(value.as_str()?.strip_prefix('<')?.strip_suffix('>')?)
}

fn fill_text(text: &str, variables: &Variables) -> String {
    let replacement = |found: &Captures| match (variables.get(&found[1]), found[1].split_once('.'))
    {
        (Some(Value::String(text)), _) => text.clone(),
        (Some(value), _) => value.to_string(),
        (None, Some((rule, "uuid"))) => Rule::named(rule).id(),
        (None, Some((rule, "UUID"))) => Rule::named(rule).id().to_uppercase(),
        (None, Some((rule, "shard"))) => shard::path(&Rule::named(rule).id()),
        (None, _) => found[0].to_owned(),
    };
    PLACEHOLDER.replace_all(text, replacement).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_and_platforms_multiply_and_lists_are_spliced() {
        let file = json!({
            "id": "x", "requirement": "general", "each_platform": true,
            "defaults": {"gone": null, "code": 0},
            "cases": {"a": {"more": [1, "<platform>"], "requirement": "special"}, "b": {"more": []}},
            "steps": ["<more>", {"<platform>": "<code>", "text": "is <code>", "key": "<gone>"}],
        });
        let scenarios = expand(&file);
        assert_eq!(scenarios.len(), 6);
        let steps = json!([1, "crowdstrike", {"crowdstrike": 0, "text": "is 0"}]);
        let first = json!({"id": "x.a.crowdstrike", "requirement": "special", "steps": steps});
        assert_eq!(scenarios[0], first);
        assert_eq!(scenarios[5]["id"], "x.b.sentinel_one");
    }
}
