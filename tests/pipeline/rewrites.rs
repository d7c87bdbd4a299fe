//! Other ways to write the same job, and to break it.

use super::{
    AZURE, FLAG, GITLAB, Repository, WORKFLOW, assert_clean, assert_error, assert_only_unchecked,
    edited, errors,
};

#[test]
fn gitlab_inputs_and_include_patterns_are_followed() {
    let repository = edited(GITLAB, &[("RELEASE", "$[[ inputs.run ]]")]);
    let header = "# Shared.\nspec:\n  inputs:\n    run: {default: PREVIEW}\n---\n";
    repository.write(
        "ci/a/job.yml",
        &(header.to_owned() + &repository.read(GITLAB)),
    );
    repository.write(
        GITLAB,
        "include: [{local: /ci/**.yml, inputs: {run: RELEASE}}]",
    );
    assert_clean(&repository.lint());

    repository.edit("ci/a/job.yml", "  resource_group: production\n", "");
    let issue = &repository.lint()["issues"][0];
    assert_eq!(issue["code"], "ci_resource_group_missing");
    assert_eq!(issue["line"], 6);
}

#[test]
fn a_gitlab_rule_sets_variables_for_the_runs_that_it_starts() {
    let rules = "  rules:
    - {if: $CI_MERGE_REQUEST_ID, variables: {ON_REQUEST: exit}}
    - {if: $CI_COMMIT_BRANCH == 'main', variables: {RUN: RELEASE, ON_REQUEST: ''}}
  script:
    - $ON_REQUEST
";
    let repository = edited(GITLAB, &[("RELEASE", "$RUN"), ("  script:\n", rules)]);
    assert_clean(&repository.lint());
    repository.edit(
        GITLAB,
        "{ON_REQUEST: exit}",
        "{ON_REQUEST: '', RUN: PREVIEW}",
    );
    assert!(errors(&repository.lint()).contains(&"ci_state_outside_production"));
}

#[test]
fn a_child_pipeline_is_read_with_its_parent() {
    let repository = edited(GITLAB, &[("  resource_group: production\n", "")]);
    repository.write("child.yml", &repository.read(GITLAB));
    let parent = "start: {resource_group: a, trigger: {include: child.yml, strategy: depend}}";
    repository.write(GITLAB, parent);
    assert_clean(&repository.lint());
    repository.edit(GITLAB, ", strategy: depend", "");
    assert_error(&repository, "ci_resource_group_missing");
}

#[test]
fn what_only_gitlab_knows_is_no_error() {
    let report = edited(GITLAB, &[("RELEASE", "$FROM_SETTINGS")]).lint();
    assert_only_unchecked(&report);
    assert_clean(&edited(GITLAB, &[("  script:\n", "  only: [web]\n  script:\n")]).lint());
}

#[test]
fn an_azure_job_that_is_inserted_on_a_condition_is_read() {
    let job = "pr: [main]
jobs:
- ${{ if ne(variables['Build.Reason'], 'PullRequest') }}:
  - job: production
    steps:
";
    let repository = edited(AZURE, &[]);
    let text = repository.read(AZURE);
    let (head, steps) = text.split_once("steps:\n").unwrap();
    repository.write(
        AZURE,
        &format!("{head}{job}  {}", steps.replace('\n', "\n  ")),
    );
    assert_clean(&repository.lint());
    repository.edit(AZURE, "if ne(", "if eq(");
    assert_error(&repository, "ci_state_outside_production");
}

#[test]
fn github_values_arrive_from_inputs_and_multi_line_outputs() {
    let by_hand = "workflow_dispatch: {inputs: {run: {default: RELEASE}}}";
    let block =
        "      - run: printf 'RUN<<END\\nRELEASE\\nEND\\n' >> $GITHUB_ENV\n      - id: deploy";
    for edits in [
        [
            ("RELEASE", "${{ github.event.inputs.run }}"),
            ("push:\n    branches: [main]", by_hand),
        ],
        [("RELEASE", "$RUN"), ("      - id: deploy", block)],
    ] {
        assert_clean(&edited(WORKFLOW, &edits).lint());
    }
}

#[test]
fn the_external_flag_is_found_on_a_path_that_only_some_runs_take() {
    let matrix = format!("    strategy: {{matrix: {{flag: ['', {FLAG}]}}}}\n    steps:");
    let edits = [
        ("RELEASE", "RELEASE ${{ matrix.flag }}"),
        ("    steps:", &matrix),
    ];
    assert_error(&edited(WORKFLOW, &edits), "ci_persist_externally");

    let guarded = format!(
        "run: if [ -n \"$FORCE\" ]; then more+=({FLAG}); fi; opentide deploy \"${{more[@]}}\""
    );
    let repository = edited(WORKFLOW, &[("run: opentide deploy", &guarded)]);
    assert_error(&repository, "ci_persist_externally");
}

#[test]
fn a_second_checkout_discards_the_overlay_or_the_ids() {
    for (before, code) in [
        ("      - id: deploy", "ci_overlay_missing"),
        ("      - if: always()", "ci_write_back_missing"),
    ] {
        let again = format!("      - uses: actions/checkout@v4\n{before}");
        assert_error(&edited(WORKFLOW, &[(before, &again)]), code);
    }
}

#[test]
fn a_lease_that_the_overlay_renewed_does_not_protect_newer_commits() {
    let edit = (
        "git push origin HEAD",
        "git push --force-with-lease origin HEAD",
    );
    assert_error(&edited(WORKFLOW, &[edit]), "ci_push_not_retried");
}

#[test]
fn no_filter_mends_a_list_of_lines() {
    let edits = [
        (
            "git diff -z --name-only -- objects/rules >",
            "git status --porcelain objects | awk '{print $2}' >",
        ),
        ("IFS= read -r -d ''", "read -r"),
    ];
    assert_error(&edited(WORKFLOW, &edits), "ci_file_list_not_nul");
}

#[test]
fn opentide_is_recognised_behind_a_launcher() {
    for launcher in [
        "uvx --from opentide opentide",
        "uv tool run opentide@0.17.2",
    ] {
        let edit = format!("{launcher} deploy");
        assert_clean(&edited(WORKFLOW, &[("opentide deploy", &edit)]).lint());
    }
}

#[test]
fn every_changed_rule_must_be_validated() {
    let edit = ("set -- \"$@\" --file", "set -- --file");
    assert_error(&edited(WORKFLOW, &[edit]), "ci_rules_unvalidated");
}

#[test]
fn an_azure_output_variable_has_another_name() {
    let edit = ("variable=started]", "variable=started;isOutput=true]");
    assert_error(&edited(AZURE, &[edit]), "ci_write_back_missing");
}

#[test]
fn an_unknown_git_command_is_not_taken_for_a_deploy() {
    let repository = Repository::new();
    repository.write(GITLAB, "docs: {script: [git worktree add pages]}");
    assert_error(&repository, "ci_production_job_missing");
}

#[test]
fn other_git_commands_do_the_same_work() {
    let edits = [
        ("git fetch origin main", "git remote update"),
        ("FETCH_HEAD", "origin/main"),
        ("git show \"$c\"", "git diff \"$c^!\""),
    ];
    assert_clean(&edited(WORKFLOW, &edits).lint());
}

#[test]
fn the_external_flag_is_found_in_another_language() {
    for step in [
        format!("pwsh: opentide deploy {FLAG}"),
        format!(
            "task: AzureCLI@2\n    inputs: {{scriptType: bash, inlineScript: opentide deploy {FLAG}}}"
        ),
    ] {
        let repository = edited(AZURE, &[]);
        repository.write("azure-pipelines-2.yml", &format!("steps:\n  - {step}\n"));
        assert_error(&repository, "ci_persist_externally");
    }
}

#[test]
fn an_unknown_step_that_runs_on_failure_does_not_cover_a_cancellation() {
    let steps = "- {if: failure(), uses: example/notify@v1}\n      - if: success()";
    let repository = edited(WORKFLOW, &[("- if: always()", steps)]);
    assert_error(&repository, "ci_write_back_skipped");
}

#[test]
fn a_copy_is_called_one_even_if_its_source_is_missing() {
    for copy in [
        "cp -r /saved/. \"$STATE\"",
        "git checkout \"$ours\" -- \"$STATE\"",
    ] {
        let report = edited(WORKFLOW, &[("opentide deploy replay-state \"$c\"", copy)]).lint();
        assert_eq!(errors(&report), ["ci_shards_copied"], "{copy}");
    }
}
