//! `fixture new`, `check` and `bless`, and scenario files.

use crate::support::*;

#[test]
fn every_scaffold_passes_and_none_is_overwritten() {
    let scratch = Scratch::empty();
    for kind in ["validate", "migrate", "openwop", "opentide", "openagents"] {
        let arguments = [
            "fixture",
            "new",
            &format!("fixtures/{kind}"),
            "--kind",
            kind,
        ];
        scratch.run(&arguments).is(0, "Created");
        scratch.run(&arguments).is(2, "already exists");
    }
    scratch
        .run(&["fixture", "check"])
        .is(0, "5 fixtures: 5 as expected");
}

#[test]
fn a_changed_result_is_a_diff_until_it_is_blessed() {
    let scratch = Scratch::empty();
    scratch.run(&["fixture", "new", "a"]);
    scratch.run(&["fixture", "new", "b", "--kind", "migrate"]);
    scratch.edit("a/objects/rules/example.yaml", "tlp: clear", "tlp: purple");
    scratch.edit("b/before/objects/rules/example.yaml", "1001", "2002");
    let outcome = scratch.run(&["fixture", "check", "."]);
    outcome.is(1, "+    \"vocab_unknown\"");
    outcome.is(1, "+      \"example\": \"2002\"");
    scratch.run(&["fixture", "bless", "."]).is(0, "2 blessed");
    scratch
        .run(&["fixture", "check", "."])
        .is(0, "2 as expected");
}

#[test]
fn a_fixture_that_asserts_nothing_is_an_error() {
    let scratch = Scratch::empty();
    scratch
        .run(&["fixture", "check", "."])
        .is(2, "holds no fixture");
    scratch.run(&["fixture", "new", "a"]);
    scratch.write("a/expected.json", r#"{"why": "Nothing."}"#);
    scratch
        .run(&["fixture", "check", "a"])
        .is(1, "asserts nothing");
    scratch.write("a/expected.json", r#"{"exit": 1, "error": []}"#);
    scratch
        .run(&["fixture", "check", "a"])
        .is(1, "unknown field `error`");
}

#[test]
fn a_reduced_workspace_keeps_its_diagnostic_and_nothing_private() {
    let scratch = Scratch::workspace();
    scratch.edit(
        RULE,
        "  tlp: clear",
        "  tlp: clear\n  author: Private Author",
    );
    scratch.edit(
        RULE,
        "    enabled: true",
        "    rule_id::Zürich Bank: 987654 # private note\n    enabled: true",
    );
    scratch.write(
        ".opentide/configurations/platforms/crowdstrike.toml",
        "[[tenants]]\nclient_secret = \"private\"\n",
    );
    scratch.edit(SHARD, "\"northwind\"", "\" northwind\"");

    for code in ["external_id_in_rule", "deployment_state_shape"] {
        let out = Scratch::empty();
        out.run(&[
            "fixture",
            "new",
            "small",
            "--from",
            scratch.path("").to_str().unwrap(),
            "--code",
            code,
        ])
        .is(0, "Created");
        out.run(&["fixture", "check", "small"])
            .is(0, "1 as expected");
        let expected: serde_json::Value =
            serde_json::from_str(&out.read("small/expected.json")).unwrap();
        assert_eq!(expected["errors"], serde_json::json!([code]));

        let files = walkdir::WalkDir::new(out.path("small"))
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        let texts: Vec<_> = files
            .filter(|path| path.is_file())
            .map(|path| format!("{:?} {}", path.file_name(), out.read(&path)))
            .collect();
        assert_eq!(texts.len(), 2, "{texts:?}");
        for private in [
            "rivate",
            "Zürich",
            "Bank",
            "987654",
            "northwind",
            "31007",
            "schtasks",
            "c3f8b9a4",
            "task-from",
        ] {
            assert!(
                !texts.concat().contains(private),
                "{private} is in {texts:?}"
            );
        }
    }
}

#[test]
fn a_mistake_in_a_scenario_gets_a_frame() {
    let scratch = Scratch::empty();
    scratch.run(&["fixture", "new", "mine/a", "--kind", "openwop"]);
    scratch
        .run(&["run", "--scenarios", "mine"])
        .is(0, "1 passed");
    scratch.edit("mine/a.yaml", "\nrequirement:", "\nrequirment:");
    let outcome = scratch.run(&["run", "--scenarios", "mine"]);
    outcome.is(2, "╭─[mine/a.yaml:");
    outcome.is(2, "did you mean `requirement`?");
}
