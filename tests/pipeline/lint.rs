//! What the fixtures cannot say: places, what is left unchecked, and agreement with the legs.

use std::fs;

use super::{PROVIDERS, Repository, WORKFLOW, assert_clean, errors};

#[test]
fn equivalent_pipelines_are_read_in_full() {
    for name in ["inline", "composed"] {
        assert_clean(&Repository::from_fixture(&format!("clean-{name}")).lint());
    }
}

#[test]
fn every_fault_that_trips_a_leg_is_a_lint_error_too() {
    let repository = Repository::new();
    let source = include_str!("../../src/opentide/pipeline/faults.rs");
    let faults: Vec<_> = source
        .split('"')
        .filter(|word| word.starts_with("pipeline-"))
        .collect();
    assert!(faults.len() > 10);
    for (fault, provider) in faults.into_iter().zip(PROVIDERS.into_iter().cycle()) {
        let written = repository.run(&[
            "sabotage", "--act-as", fault, "--", "--json", "setup", "ci", provider,
        ]);
        let written: serde_json::Value = serde_json::from_slice(&written.stdout).unwrap();
        assert_ne!(errors(&repository.lint()), [""; 0], "{fault} on {provider}");
        fs::remove_file(repository.path(written["files"][0]["path"].as_str().unwrap())).unwrap();
    }
}

#[test]
fn a_finding_in_a_repository_script_points_into_it_whatever_the_line_endings() {
    let repository = Repository::from_fixture("clean-composed");
    repository.edit("ci/write-back.sh", "--name-only -z", "--name-only");
    for file in [".gitlab-ci.yml", "ci/write-back.sh"] {
        repository.write(
            file,
            &format!("\u{feff}{}", repository.read(file).replace('\n', "\r\n")),
        );
    }
    let report = repository.lint();
    assert_eq!(errors(&report)[0], "ci_file_list_not_nul");
    let issue = &report["issues"][0];
    let line = repository
        .read("ci/write-back.sh")
        .lines()
        .position(|line| line.contains("--name-only"))
        .unwrap()
        + 1;
    assert!(
        issue["file_path"]
            .as_str()
            .unwrap()
            .ends_with("ci/write-back.sh")
    );
    assert_eq!(issue["line"], line);
}

#[test]
fn what_cannot_be_read_is_unchecked_and_no_error() {
    let report = Repository::from_fixture("unreadable-write-back").lint();
    assert!(
        report["unchecked"]
            .to_string()
            .contains("`ci_write_back_missing` in `production`"),
        "{report:#}"
    );

    for (old, new, named) in [
        (
            "rm -rf \"$STATE\"",
            "python3 tools/clear.py",
            "tools/clear.py",
        ),
        (
            "opentide deploy replay-state \"$c\"",
            "./missing.sh",
            "./missing.sh",
        ),
        (
            "opentide deploy --strategy RELEASE",
            "make deploy",
            "make deploy",
        ),
        ("exit 1\n", "if exit 1\n", "expected `then`"),
    ] {
        let repository = Repository::from_fixture("write-back-skipped");
        repository.edit(WORKFLOW, "(success() || failure())", "always()");
        repository.edit(WORKFLOW, old, new);
        let report = repository.lint();
        assert!(
            errors(&report).is_empty() && report["unchecked"].to_string().contains(named),
            "{report:#}"
        );
    }
}

#[test]
fn an_unreadable_step_elsewhere_hides_no_error() {
    let repository = Repository::from_fixture("recovery-missing");
    repository.edit(
        WORKFLOW,
        "    steps:\n",
        "    steps:\n      - run: make tools\n",
    );
    repository.write(
        WORKFLOW,
        &(repository.read(WORKFLOW) + "      - {if: always(), uses: example/notify@v1}\n"),
    );
    assert_eq!(errors(&repository.lint()), ["ci_recovery_missing"]);
}

#[test]
fn includes_that_form_a_cycle_end() {
    let repository = Repository::from_fixture("clean-composed");
    repository.edit(
        "ci/templates.yml",
        ".serial:\n",
        "include: [ci/templates.yml, ci/templates.yml]\n.serial:\n  extends: .serial\n",
    );
    assert_eq!(errors(&repository.lint()), [""; 0]);
}

#[test]
fn a_repository_without_a_pipeline_does_not_pass() {
    assert_eq!(
        errors(&Repository::new().lint()),
        ["ci_production_job_missing"]
    );
}
