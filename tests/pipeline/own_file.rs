//! `run opentide --pipeline FILE`.

use serde_json::Value;

use super::{Repository, WORKFLOW, edited};

fn run(repository: &Repository, file: &str, legs: &str) -> Value {
    let report = repository.json(&[
        "run",
        "opentide",
        "--pipeline",
        file,
        "--leg",
        &format!("opentide.pipeline.{legs}"),
    ]);
    assert_eq!(
        repository.path("tmp").read_dir().unwrap().count(),
        0,
        "something was left behind"
    );
    report
}

#[test]
fn pipelines_that_the_linter_passes_also_pass_for_real() {
    for file in [WORKFLOW, ".gitlab-ci.yml", "azure-pipelines.yml"] {
        let totals = &run(&Repository::from_fixture("clean-composed"), file, "*")["results"];
        let count = |outcome| totals["totals"][outcome].as_u64().unwrap();
        assert_eq!(
            [count("executedFail"), count("blocked")],
            [0, 0],
            "{totals:#}"
        );
        assert_eq!(
            count("inapplicable"),
            2 * count("executedPass"),
            "the other two providers do not apply"
        );
    }
}

#[test]
fn a_broken_file_fails_and_the_rerun_command_names_it() {
    let report = run(
        &Repository::from_fixture("write-back-skipped"),
        WORKFLOW,
        "github.cancelled",
    );
    let leg = &report["results"]["requirements"][0];
    assert_eq!(leg["result"], "executed-fail");
    assert!(leg["rerun"].as_str().unwrap().contains(WORKFLOW));
}

#[test]
fn what_cannot_be_emulated_is_blocked() {
    let repository = Repository::from_fixture("unreadable-write-back");
    let leg = |repository| {
        run(repository, WORKFLOW, "github.logged")["results"]["requirements"][0].take()
    };
    assert_eq!(
        leg(&repository)["detail"],
        "the action `example/commit-state@v1` cannot be emulated"
    );
    repository.edit(
        WORKFLOW,
        "uses: example/commit-state@v1",
        "run: no-such-program",
    );
    assert_eq!(leg(&repository)["result"], "blocked");
}

#[test]
fn the_job_sees_no_real_credential_and_cannot_change_the_proxy() {
    let repository = Repository::from_fixture("clean-inline");
    repository.edit(
        WORKFLOW,
        "env:\n",
        "env:\n  HTTPS_PROXY: ''\n  NO_PROXY: '*'\n",
    );
    let check = "env > ../seen; grep -q ^HTTPS_PROXY=http ../seen; if grep -E 'hunter2|NO_PROXY' ../seen; then exit 1; fi";
    repository.edit(
        WORKFLOW,
        "      - id: deploy\n",
        &format!("      - run: {check}\n      - id: deploy\n"),
    );
    assert_eq!(
        run(&repository, WORKFLOW, "github.logged")["results"]["totals"]["executedPass"],
        1
    );
}

#[test]
fn a_file_without_a_production_job_is_a_usage_error() {
    let output = Repository::from_fixture("production-job-missing").run(&[
        "run",
        "opentide",
        "--pipeline",
        WORKFLOW,
    ]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no job can be seen"));
}

#[test]
fn a_job_that_never_creates_is_blocked_with_its_error() {
    let repository = edited(WORKFLOW, &[("fetch-depth: 0", "fetch-depth: 1")]);
    let report = run(&repository, WORKFLOW, "github.deleted-on-tip");
    let leg = &report["results"]["requirements"][0];
    assert_eq!(leg["result"], "blocked");
    assert!(leg["detail"].to_string().contains("(error"), "{leg:#}");
}
