//! Generated rules, for which the exact result is known by construction.

use proptest::prelude::*;
use proptest::sample::select;

use super::{collect, strip};
use crate::yaml;

const PLATFORMS: [&str; 4] = [
    "defender_for_endpoint",
    "sentinel_one",
    "crowdstrike",
    "splunk",
];

/// Lines that must survive, written at a block's root. `@` makes a key unique.
const BYSTANDERS: &[&str] = &[
    "status@: PRODUCTION",
    "status@: 'it''s'   # rule_id: 1",
    "# rule_id::acme: 1",
    "",
    "query@: |\n  rule_id::acme: 1\n  # not a comment\n\n  | take 1",
    "query@: >-\n  folded\n  rule_id:",
    "alert@:\n  rule_id: {acme: 1}\n  rule_id::acme: 2",
    "tags@:\n- rule_id\n- é😀",
    "tags@: [a,\n  b]",
    "text@: \"two\n  rule_id::acme: lines\"",
    "text@: \"a\u{2028}b\"",
    "rule_ids@: 1",
    "empty@:",
];

/// Spellings of one binding of tenant `t@` to `ID`. Those of a map can be used once per block.
const TENANT_LINES: &[&str] = &[
    "rule_id::t@: ID",
    "rule_id::t@:   'ID'   # written by deploy",
    "\"rule_id:: t@ \": \"ID\"",
    "rule_id::t@:\n  ID",
    "rule_id::t@: !!str ID",
    "rule_id::t@: &anchor@ ID",
    "rule_id::t@: >-\n  ID",
    "? rule_id::t@\n: ID",
];
const MAPS: &[&str] = &[
    "KEY:\n  t@: ID",
    "KEY:   # ids\n\n     't@': \"ID\" # prod",
    "KEY: {t@: ID}",
    "KEY: {\n    t@: ID,\n  }",
    "KEY: !!map\n  t@: ID",
];

#[derive(Clone, Debug)]
enum Piece {
    Bystander(&'static str),
    Key(&'static str, String),
}

fn piece() -> impl Strategy<Value = Piece> {
    let spelling = prop_oneof![select(TENANT_LINES), select(MAPS)];
    prop_oneof![
        select(BYSTANDERS).prop_map(Piece::Bystander),
        (spelling, "0|[1-9][0-9]{0,24}").prop_map(|(spelling, id)| Piece::Key(spelling, id)),
    ]
}

#[derive(Debug)]
struct Case {
    before: String,
    after: String,
    /// Platform, tenant and id.
    bindings: Vec<(String, String, String)>,
}

fn case() -> impl Strategy<Value = Case> {
    let blocks = prop::collection::vec(prop::collection::vec(piece(), 0..6), 1..=PLATFORMS.len());
    let layout = (
        select(&["\n", "\r\n"][..]),
        select(&["", "\u{feff}", "---\n"][..]),
        1..4_usize,
    );
    (blocks, layout, select(&["configurations", "platforms"][..])).prop_map(
        |(blocks, (ending, start, step), map)| {
            // Each line, and whether it stays.
            let mut lines = vec![(format!("{start}name: x"), true), (format!("{map}:"), true)];
            let mut bindings = Vec::new();
            for (platform, pieces) in PLATFORMS.iter().zip(blocks) {
                lines.push((format!("{:step$}{platform}:", ""), true));
                let mut map_keys = vec!["rule_id", "rule_id_bundle"];
                // A block needs one key that stays.
                let at = pieces.len() / 2;
                let pieces = [
                    &pieces[..at],
                    &[Piece::Bystander(BYSTANDERS[0])],
                    &pieces[at..],
                ]
                .concat();
                for piece in pieces {
                    let serial = lines.len().to_string();
                    let (text, stays) = match piece {
                        Piece::Bystander(text) => (text.to_owned(), true),
                        Piece::Key(spelling, id) => {
                            let key = if spelling.starts_with("KEY") {
                                map_keys.pop()
                            } else {
                                Some("")
                            };
                            let Some(key) = key else { continue };
                            bindings.push((platform.to_string(), format!("t{serial}"), id.clone()));
                            (spelling.replace("KEY", key).replace("ID", &id), false)
                        }
                    };
                    let indent = |line: &str| {
                        if line.is_empty() {
                            String::new()
                        } else {
                            " ".repeat(2 * step) + line
                        }
                    };
                    lines.extend(
                        text.replace('@', &serial)
                            .split('\n')
                            .map(|line| (indent(line), stays)),
                    );
                }
            }
            let text = |all: bool| {
                let chosen = lines.iter().filter(|(_, stays)| all || *stays);
                chosen
                    .map(|(line, _)| format!("{line}\n").replace('\n', ending))
                    .collect()
            };
            Case {
                before: text(true),
                after: text(false),
                bindings,
            }
        },
    )
}

/// The document as a second, independent parser reads it, less its legacy keys.
fn without_keys(text: &str) -> Option<serde_yaml::Value> {
    let mut root: serde_yaml::Value = serde_yaml::from_str(crate::text::without_bom(text)).ok()?;
    root.apply_merge().ok()?;
    let is_legacy =
        |key: &str| ["rule_id", "rule_id_bundle"].contains(&key) || key.starts_with("rule_id::");
    for map in ["configurations", "platforms"] {
        let blocks = root.get_mut(map).and_then(|blocks| blocks.as_mapping_mut());
        for block in blocks.into_iter().flat_map(|blocks| blocks.values_mut()) {
            if let Some(block) = block.as_mapping_mut() {
                block.retain(|key, _| !key.as_str().is_some_and(is_legacy));
            }
        }
    }
    Some(root)
}

const NOISE: &[&str] = &[
    " ",
    "  ",
    "\n",
    "\r",
    "\t",
    "#",
    ":",
    ": ",
    "- ",
    "{",
    "}",
    "[",
    "]",
    ",",
    "'",
    "\"",
    "|",
    "|+",
    "&a ",
    "*a",
    "<<: ",
    "? ",
    "é",
    "\u{feff}",
    "rule_id",
    "rule_id::x: 1",
    "...",
];

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn exactly_the_keys_go_and_every_id_is_read_as_written(case in case()) {
        let root = yaml::parse(&case.before).unwrap();
        let found = collect(&root).unwrap().into_iter();
        let found: Vec<_> = found.map(|found| (found.platform, found.tenant, found.id)).collect();
        prop_assert_eq!(found, case.bindings);
        prop_assert_eq!(strip(&case.before, &root), Some(case.after));
    }

    #[test]
    fn a_damaged_rule_is_refused_or_loses_only_its_keys(
        case in case(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), select(NOISE), 0..3_usize), 1..4),
    ) {
        let mut text = case.before;
        for (place, noise, width) in damage {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + width), noise);
        }
        let Ok(root) = yaml::parse(&text) else { return Ok(()) };
        let (Ok(_), Some(edited)) = (collect(&root), strip(&text, &root)) else { return Ok(()) };
        prop_assert_eq!(collect(&yaml::parse(&edited).unwrap()).unwrap(), []);
        if let Some(expected) = without_keys(&text) {
            prop_assert_eq!(without_keys(&edited), Some(expected), "{:?} became {:?}", text, edited);
        }
    }
}

fn stripped(block: &str) -> Option<String> {
    let text = format!("configurations:\n  crowdstrike:\n{block}");
    let edited = strip(&text, &yaml::parse(&text).unwrap())?;
    Some(edited.split_once("crowdstrike:\n")?.1.to_owned())
}

#[test]
fn a_comment_inside_a_mapping_stays_unless_it_would_join_a_query() {
    let key = "    rule_id:\n      # production\n      acme: 1\n";
    assert_eq!(
        stripped(&format!("    a: b\n{key}")).unwrap(),
        "    a: b\n      # production\n"
    );
    assert_eq!(
        stripped(&format!("    a: |\n      b\n{key}")).unwrap(),
        "    a: |\n      b\n"
    );
}

#[test]
fn a_key_is_refused_when_its_lines_hold_or_shape_anything_else() {
    for block in [
        "    {status: X, rule_id::acme: 1}\n",
        "    rule_id::acme: 1\n",
        "    rule_id::acme: &id 1\n    name: *id\n",
        "    query: |+\n      a\n    rule_id::acme: 1\n\n    status: X\n",
        "    alert: &shared\n      rule_id::acme: 1\n      a: b\n    <<: *shared\n",
    ] {
        assert_eq!(stripped(block), None, "{block}");
    }
}

#[test]
fn an_inherited_id_is_kept_for_each_block_that_has_it() {
    let rule = |key| {
        format!("configurations:\n  crowdstrike: &a\n{key}    x: y\n  sentinel_one:\n    <<: *a\n")
    };
    let text = rule("    rule_id::acme: 7\n");
    let root = yaml::parse(&text).unwrap();
    let platforms: Vec<_> = collect(&root)
        .unwrap()
        .into_iter()
        .map(|found| found.platform)
        .collect();
    assert_eq!(platforms, ["crowdstrike", "sentinel_one"]);
    assert_eq!(strip(&text, &root), Some(rule("")));
}

#[test]
fn a_number_that_yaml_would_respell_is_refused() {
    let id = |written: &str| {
        let text = format!("configurations:\n  crowdstrike:\n    rule_id::acme: {written}\n");
        collect(&yaml::parse(&text).unwrap())
            .map(|found| found[0].id.clone())
            .map_err(|event| event.code)
    };
    for written in ["0123", "0x1F", "0b1", "1_000", "1:30", "+5", "-0", "00"] {
        assert_eq!(id(written), Err("external_id_shape"), "{written}");
        assert_eq!(id(&format!("'{written}'")).as_deref(), Ok(written));
    }
}
