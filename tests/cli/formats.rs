//! What `validate` prints. `INSTA_UPDATE=always cargo test --test cli` records new wording.

use crate::support::*;

fn faulty() -> Scratch {
    let scratch = Scratch::workspace();
    scratch.edit(RULE, "description:", "descripton:");
    scratch.edit(
        RULE,
        "status: PRODUCTION",
        "status: PRODUCTON\n    rule_id::zürich: 7",
    );
    scratch.edit(RULE, "name: Task from shell", "name: no");
    scratch.edit(SHARD, "\n}", "}");
    scratch.write("objects/rules/a, b/100%.yaml", "a: <b> & \u{1b}[31m");
    scratch
}

#[test]
fn each_text_format_reads_as_recorded() {
    let scratch = faulty();
    for format in ["human", "short", "github", "gitlab", "junit"] {
        let outcome = scratch.run(&["validate", "--format", format]);
        assert_eq!(outcome.exit, 1);
        insta::assert_snapshot!(format, outcome.stdout);
    }
}

#[test]
fn json_fits_its_schema_and_counts_from_one() {
    let report = faulty().run(&["--json", "validate"]).json();
    assert_fits("schemas/validate-report.schema.json", &report);
    let issues = report["report"]["issues"].as_array().unwrap();
    let legacy = issues
        .iter()
        .find(|issue| issue["code"] == "external_id_in_rule")
        .unwrap();
    assert_eq!(
        [&legacy["line"], &legacy["column"], &legacy["yaml_line"]],
        [18, 5, 17]
    );
    assert_eq!(
        legacy["field_path"],
        serde_json::json!(["configurations", "defender_for_endpoint", "rule_id::zürich"])
    );
    assert_eq!(
        report["report"]["advice"][0]["code"],
        "deployment_state_noncanonical"
    );
}

#[test]
fn sarif_escapes_paths_and_describes_each_rule_it_uses() {
    let log = faulty().run(&["validate", "--format", "sarif"]).json();
    let (run, mut uris) = (&log["runs"][0], Vec::new());
    for result in run["results"].as_array().unwrap() {
        assert!(
            run["tool"]["driver"]["rules"]
                .as_array()
                .unwrap()
                .iter()
                .any(|rule| rule["id"] == result["ruleId"])
        );
        uris.push(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
                .as_str()
                .unwrap(),
        );
    }
    assert!(
        uris.contains(&"objects/rules/a%2C%20b/100%25.yaml"),
        "{uris:?}"
    );
}
