use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::seeded;
use crate::workspace::config::Config;

const UUID: Uuid = uuid::uuid!("c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04");

fn read(text: &str) -> Result<Shard, Fault> {
    parse(text, UUID, &Config::default()).map(|parsed| parsed.shard)
}

fn with_platforms(platforms: &Value) -> Value {
    json!({ "schema": SCHEMA, "object_uuid": UUID.to_string(), "platforms": platforms })
}

#[test]
fn a_rewrite_sorts_unknown_keys_and_keeps_their_digits() {
    let text = format!(
        r#"{{"z":{{"b":1.50,"a":[123456789012345678901234567890]}},"schema":"{SCHEMA}","object_uuid":"{UUID}","platforms":{{"crowdstrike":{{}}}}}}"#
    );
    let mut shard = read(&text).unwrap();
    shard.set("sentinel_one", "t", Some("0"));
    let rendered = shard.render();
    assert!(rendered.ends_with("  \"z\": {\n    \"a\": [\n      123456789012345678901234567890\n    ],\n    \"b\": 1.50\n  }\n}\n"), "{rendered}");
    assert!(!rendered.contains("crowdstrike"));
}

#[test]
fn either_escaping_is_the_writers_form() {
    let mut shard = Shard::new(UUID);
    shard.set("crowdstrike", "zürich", Some("x"));
    assert!(shard.is_written_as(&shard.render().replace('ü', "\\u00fc")));
    assert!(!shard.is_written_as(shard.render().trim_end()));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_reader_agrees_with_the_published_schema(
        platform in "crowdstrike|defender_for_endpoint|sentinel_one|splunk",
        tenant in "[ a\u{a0}\u{1c}\u{feff}\n]{0,3}",
        id in prop_oneof!["[019a \n٣]{0,3}".prop_map(Value::from), Just(json!(7))],
    ) {
        static SCHEMA: std::sync::LazyLock<jsonschema::Validator> = std::sync::LazyLock::new(|| {
            let schema = serde_json::from_str(include_str!("../../../schemas/opentide/shard.schema.json"));
            jsonschema::validator_for(&schema.unwrap()).unwrap()
        });
        let document = with_platforms(&json!({ platform: { tenant: id } }));
        let result = read(&document.to_string());
        prop_assert_eq!(result.is_ok(), SCHEMA.is_valid(&document));
        if let Ok(shard) = result {
            prop_assert_eq!(serde_json::from_str::<Value>(&shard.render()).unwrap(), document);
        }
    }

    #[test]
    fn a_damaged_shard_is_read_or_refused_within_its_text(
        at in 0..170_usize, cut in 0..4_usize, insert in r#"["{}\[\],:\\é\r\n0]{0,3}|\\ud800"#,
    ) {
        let mut text = format!("{:#}", with_platforms(&json!({ "crowdstrike": { "t": "x" } })));
        let at = at.min(text.len());
        text.replace_range(at..(at + cut).min(text.len()), &insert);
        match read(&text) {
            Ok(shard) => prop_assert!(read(&shard.render()).unwrap().bindings == shard.bindings),
            Err(fault) => prop_assert!(fault.span.is_none_or(|span| span.range().end <= text.len())),
        }
    }
}
