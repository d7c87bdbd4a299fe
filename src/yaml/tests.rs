use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::testing::seeded;

fn value_of(text: &str) -> Json {
    parse(&format!("key: {text}")).unwrap().to_json()["key"].take()
}

fn refusal(text: &str) -> String {
    parse(text).unwrap_err().message
}

#[test]
fn plain_scalars_get_their_yaml_1_1_types() {
    let cases = json!({
        "yes": true, "Off": false, "y": "y", "oFF": "oFF", "~": null, "": null, "'no'": "no",
        "017": 15, "0x1F": 31, "0b11": 3, "1_000": 1000, "1:30": 90, "-5": -5, "0": 0, "09": "09",
        "0o17": "0o17", "1e3": "1e3", "1.0e3": "1.0e3", "1.0e+3": 1000.0, ".5": 0.5, "-.5": "-.5",
        "1:60": "1:60", "1.2.3": "1.2.3", "2026-03-02": "2026-03-02", "2026-3-2": "2026-3-2",
        "!!str 5": "5", "!!int '5'": 5, "18446744073709551615": u64::MAX,
    });
    for (text, expected) in cases.as_object().unwrap() {
        assert_eq!(&value_of(text), expected, "{text}");
    }
}

#[test]
fn own_keys_and_earlier_sources_win_a_merge() {
    let tree = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}").unwrap();
    assert_eq!(tree.to_json()["c"], json!({"x": 3, "y": 1, "z": 2}));
    assert!(tree.get("c").unwrap().entry("y").unwrap().merged);
}

#[test]
fn refusals_name_their_cause() {
    let cases = [
        ("# nothing\n", "empty"),
        ("a: 1\n---\n", "second YAML document"),
        ("1: a\n'1': b", "appears twice"),
        ("a: &x 1\nb: &x 2", "defined twice"),
        ("a: &x [*x]", "inside the value"),
        ("a: 2026-02-30", "not a date"),
        ("a: 2026-02-03 25:00:00", "not a date"),
        ("a: =", "bare `=`"),
        ("a: !env X", "tag"),
        ("a: \u{7}", "U+0007"),
        ("a: b\u{2028}c\nd: e", "line separator"),
        ("a: [1]\n\t\nb: 1", "tab"),
        ("a:\n-\tb", "tab"),
        ("a: [::1]", "YAML 1.1"),
        ("[a]: b", "a key cannot"),
        ("<<: 1", "merges a mapping"),
    ];
    for (text, cause) in cases {
        assert!(refusal(text).contains(cause), "{text:?}: {}", refusal(text));
    }
}

#[test]
fn tabs_that_libyaml_allows_are_allowed() {
    assert_eq!(value_of("|\n  a\n  \tb"), "a\n\tb");
    assert_eq!(value_of("a\t# b"), "a");
}

#[test]
fn limits_hold_through_aliases() {
    let level = |n: usize| format!("l{}: &l{0} [{}]\n", n + 1, format!("*l{n}, ").repeat(9));
    let bomb = format!("l0: &l0 x\n{}", (0..12).map(level).collect::<String>());
    assert!(refusal(&bomb).contains("over the limit"));
    let chain: String = (0..200)
        .map(|n| format!("l{}: &l{0} [*l{n}]\n", n + 1))
        .collect();
    assert!(refusal(&format!("l0: &l0 x\n{chain}")).contains("deeper"));
    assert!(refusal(&"[".repeat(100_000)).contains("deeper"));
}

#[test]
fn spans_are_bytes_of_the_original_text() {
    let text = "\u{feff}é: 'x'\r\nmap:\r\n  b: [1, 2] # c\r\nz: 1\r\n";
    let tree = parse(text).unwrap();
    assert_eq!(&text[tree.entries()[0].key_span.range()], "é");
    assert_eq!(&text[tree.get("é").unwrap().span.range()], "'x'");
    assert_eq!(&text[tree.get("map").unwrap().span.range()], "b: [1, 2]");
}

fn documents() -> impl Strategy<Value = Json> {
    // Each string starts with a letter that no YAML version types.
    let text = "q[ -~é\n\t]{0,30}";
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        text.prop_map(Json::from),
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
            prop::collection::btree_map(text, inner, 0..5).prop_map(Json::from_iter),
        ]
    })
}

fn spans_fit(node: &Node, text: &str) -> bool {
    text.get(node.span.range()).is_some()
        && node.items().iter().all(|item| spans_fit(item, text))
        && node.entries().iter().all(|entry| {
            text.get(entry.key_span.range()).is_some() && spans_fit(&entry.value, text)
        })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn reads_what_serde_yaml_writes(document in documents()) {
        let text = serde_yaml::to_string(&document).unwrap();
        prop_assert_eq!(parse(&text).unwrap().to_json(), document);
    }

    #[test]
    fn any_text_gives_a_tree_or_an_error_with_spans_inside_it(
        text in r#"(a|é|: |\n|\r\n|  |\t|- |\? |&a |\*a|<<|!!int |! |\[|\]|\{|\}|,|'|"|\\|\||>|#|---|0x|1:|\.|\x{feff}|\x{2028}){0,24}"#
    ) {
        match parse(&text) {
            Ok(tree) => prop_assert!(spans_fit(&tree, &text)),
            Err(error) => prop_assert!(error.span.range().end <= text.len()),
        }
    }
}
