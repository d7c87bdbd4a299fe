//! Small changes to a job's commands, each beside the harmless one that it resembles.

use super::{
    FLAG, Repository, WORKFLOW, assert_clean, assert_error, assert_only_unchecked, edited, errors,
};

const DEPLOY: &str = "opentide deploy --strategy RELEASE";

/// A conforming production job, and these steps in a job for pull requests.
fn with_staging(steps: &str) -> Repository {
    let repository = edited(WORKFLOW, &[]);
    let workflow = format!("on: pull_request\njobs:\n  staging:\n    steps: [{steps}]\n");
    repository.write(".github/workflows/staging.yml", &workflow);
    repository
}

#[test]
fn a_changed_shard_must_be_staged_like_a_new_one() {
    let staging = |kinds| {
        let add = format!("git ls-files -z {kinds} \"$STATE\" | xargs -0 git add");
        edited(WORKFLOW, &[("git add -A \"$STATE\"", &add)]).lint()
    };
    assert_clean(&staging("--others --modified"));
    assert!(errors(&staging("--others --deleted")).contains(&"ci_state_not_staged"));
}

#[test]
fn every_production_deploy_comes_before_the_write_back() {
    let twice = format!("{DEPLOY} --platform a; {DEPLOY} --platform b");
    let repository = edited(WORKFLOW, &[(DEPLOY, &twice)]);
    let preview = "    steps:\n      - run: opentide deploy --strategy PREVIEW\n";
    repository.edit(WORKFLOW, "    steps:\n", preview);
    assert_clean(&repository.lint());

    let late = format!("          exit 1\n      - run: {DEPLOY}\n");
    assert_error(
        &edited(WORKFLOW, &[("          exit 1\n", &late)]),
        "ci_write_back_missing",
    );
}

#[test]
fn one_check_is_not_validation() {
    let edit = ("--strict", "--strict --check id-uniqueness");
    assert_error(&edited(WORKFLOW, &[edit]), "ci_rules_unvalidated");
}

#[test]
fn a_shortened_log_loses_ids() {
    let through = |filter| edited(WORKFLOW, &[(DEPLOY, &format!("{DEPLOY} 2>&1 | {filter}"))]);
    assert_error(&through("tail -n 20"), "ci_log_discarded");
    assert_error(&through("head -50"), "ci_log_discarded");
    assert_clean(&through("tail -n +1").lint());
}

#[test]
fn a_fetch_moves_only_the_branches_of_the_remote_that_it_names() {
    let from = |remote, branch| {
        let fetch = format!("git fetch {remote} main");
        edited(
            WORKFLOW,
            &[("git fetch origin main", &fetch), ("FETCH_HEAD", branch)],
        )
        .lint()
    };
    assert_clean(&from("writable", "writable/main"));
    assert!(
        errors(&from("https://forge.invalid/a.git", "origin/main")).contains(&"ci_overlay_missing")
    );
}

#[test]
fn a_patch_is_no_replay() {
    let edit = (
        "opentide deploy replay-state \"$c\"",
        "git show \"$c\" | git apply --3way",
    );
    assert_error(&edited(WORKFLOW, &[edit]), "ci_replay_missing");
}

#[test]
fn an_unknown_command_is_listed_although_only_a_conflict_reaches_it() {
    let report = edited(
        WORKFLOW,
        &[("git rebase --abort", "git rebase --abort; tidy")],
    )
    .lint();
    assert!(
        report["unchecked"][0].to_string().contains("`tidy`"),
        "{report:#}"
    );
}

#[test]
fn the_auto_commit_action_neither_retries_nor_recovers() {
    let repository = edited(WORKFLOW, &[]);
    let text = repository.read(WORKFLOW);
    let (head, _) = text.rsplit_once("run: |").unwrap();
    let action =
        "uses: stefanzweifel/git-auto-commit-action@v5\n        with: {file_pattern: .opentide}\n";
    repository.write(WORKFLOW, &format!("{head}{action}"));
    assert_eq!(
        errors(&repository.lint()),
        ["ci_push_not_retried", "ci_recovery_missing"]
    );
}

#[test]
fn a_staging_job_may_not_pass_for_a_local_run() {
    let hiding = |names| {
        with_staging(&format!(
            "run: env {names} opentide deploy --strategy PREVIEW"
        ))
    };
    assert_error(&hiding("-u CI GITHUB_ACTIONS="), "ci_persist_externally");
    assert_clean(&hiding("-u CI").lint());
}

#[test]
fn a_request_may_not_stage_shards_in_another_worktree() {
    let adding = |path| with_staging(&format!("run: cd /tmp/tip && git add .opentide/{path}"));
    assert_error(&adding("states/deployment"), "ci_state_outside_production");
    assert_clean(&adding("inflight").lint());
}

#[test]
fn the_external_flag_in_a_makefile_is_listed() {
    let repository = with_staging("run: make stage");
    repository.write("Makefile", &format!("stage:\n\topentide deploy {FLAG}\n"));
    assert!(
        repository.lint()["unchecked"]
            .to_string()
            .contains("Makefile:2")
    );
}

#[test]
fn the_upstream_is_followed_and_the_reflog_is_not() {
    let onto = |revision| edited(WORKFLOW, &[("--hard FETCH_HEAD", revision)]).lint();
    assert_clean(&onto("--hard @{u}"));
    let report = onto("--hard origin/main@{0}");
    assert_only_unchecked(&report);
}

#[test]
fn an_unknown_option_of_the_deploy_is_listed_and_hides_no_error() {
    let report = edited(
        WORKFLOW,
        &[("RELEASE", "RELEASE --quiet"), ("rm -rf", "echo")],
    )
    .lint();
    assert_eq!(errors(&report), ["ci_overlay_keeps_deleted"]);
    assert!(report["unchecked"][0].to_string().contains("--quiet"));
}
