//! A provider's settings count by what they come to, not by how they are spelled.

use super::{
    AZURE, GITLAB, WORKFLOW, assert_clean, assert_error, assert_only_unchecked, edited, errors,
};

const STARTED: &str = "eq(variables.started, 'yes')";

#[test]
fn a_concurrency_group_is_forbidden_whatever_its_name() {
    let group = "concurrency: ${{ github.head_ref || github.run_id }}\njobs:";
    assert_error(
        &edited(WORKFLOW, &[("jobs:", group)]),
        "ci_concurrency_group",
    );
}

#[test]
fn in_gitlab_the_last_of_a_repeated_key_or_merge_wins() {
    let group = "  resource_group: production\n";
    let shared = "  <<: {resource_group: production}\n";
    let own = "  <<: {resource_group: $CI_PIPELINE_ID}\n";
    let with = |first: &str, last: &str| edited(GITLAB, &[(group, &[first, last].concat())]);
    assert_clean(&with("  resource_group: $CI_PIPELINE_ID\n", group).lint());
    assert_clean(&with(own, shared).lint());
    assert_error(&with(group, own), "ci_resource_group_missing");

    let repeated = edited(WORKFLOW, &[("jobs:", "env: {}\nenv: {}\njobs:")]);
    assert!(errors(&repeated.lint()).contains(&"ci_file_unreadable"));
}

#[test]
fn a_resource_group_is_read_through_variables() {
    let edits = [
        ("group: production", "group: $LOCK"),
        (
            "  variables:\n",
            "  variables:\n    LOCK: $CI_PIPELINE_ID\n",
        ),
    ];
    assert_error(&edited(GITLAB, &edits), "ci_resource_group_missing");
}

#[test]
fn an_allowed_exit_code_hides_the_failure() {
    let allowing = |code| {
        let setting = format!("  allow_failure: {{exit_codes: [{code}]}}\n  script:");
        edited(GITLAB, &[("  script:", &setting)]).lint()
    };
    assert!(errors(&allowing(1)).contains(&"ci_failure_hidden"));
    assert_clean(&allowing(137));
}

#[test]
fn only_a_comment_on_the_write_back_excuses_a_cancellation() {
    let commented = |comment| {
        let unused = format!("  # {comment}\n.unused:\n  script:");
        edited(GITLAB, &[("  after_script:", &unused)])
    };
    assert_error(
        &commented("Do not cancel this by hand."),
        "ci_write_back_skipped",
    );
    assert_eq!(
        errors(&commented("A cancelled job saves no ids.").lint()),
        [""; 0]
    );
}

#[test]
fn an_azure_condition_may_ask_for_the_job_status() {
    let after = |statuses| {
        let test = format!("in(variables['Agent.JobStatus'], {statuses})");
        edited(AZURE, &[("always()", &test)])
    };
    assert_clean(&after("'Succeeded', 'Failed', 'Canceled'").lint());
    assert_error(&after("'Succeeded', 'Failed'"), "ci_write_back_skipped");
}

#[test]
fn an_azure_variable_that_nothing_sets_may_come_from_a_group() {
    let switched = format!("{STARTED}, eq(variables.switch, 'on')");
    let repository = edited(AZURE, &[(STARTED, &switched)]);
    assert_error(&repository, "ci_write_back_missing");
    repository.edit(
        AZURE,
        "  STATE:",
        "- group: shared\n- name: STATE\n  value:",
    );
    let report = repository.lint();
    assert_only_unchecked(&report);
}

#[test]
fn an_azure_step_that_is_inserted_on_a_condition_is_read() {
    let step =
        "  - ${{ if eq(parameters.wipe, true) }}:\n    - script: git clean -fd\n  - condition:";
    let declared = "parameters: [{name: wipe, default: false}]\nsteps:";
    let repository = edited(AZURE, &[("  - condition:", step), ("steps:", declared)]);
    assert_clean(&repository.lint());
    repository.edit(AZURE, "default: false", "default: true");
    assert_error(&repository, "ci_write_back_missing");
}

#[test]
fn the_credential_of_a_default_azure_checkout_is_not_known() {
    let report = edited(
        AZURE,
        &[("  - checkout: self\n    persistCredentials: true\n", "")],
    )
    .lint();
    assert!(
        report["unchecked"][0]
            .to_string()
            .contains("ci_push_forbidden"),
        "{report:#}"
    );
}

#[test]
fn a_workflow_that_is_started_by_hand_is_read_as_its_production_run() {
    let inputs = "workflow_dispatch:
    inputs:
      run: {type: choice, options: [PREVIEW, RELEASE], default: PREVIEW}
      dry_run: {type: boolean, default: true}";
    let edits = [
        (
            "RELEASE",
            "${{ inputs.run }} ${{ inputs.dry_run && '--dry-run' || '' }}",
        ),
        ("push:\n    branches: [main]", inputs),
    ];
    assert_clean(&edited(WORKFLOW, &edits).lint());
}
