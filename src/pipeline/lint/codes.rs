//! The codes for pipelines.

use crate::validate::Level::{Advice, Error, Warning};
use crate::validate::catalogue::Check::Pipeline;
use crate::validate::catalogue::Code;

pub const ALL: &[&Code] = &[
    &FILE_UNREADABLE,
    &PRODUCTION_JOB_MISSING,
    &CONCURRENCY_GROUP,
    &RESOURCE_GROUP_MISSING,
    &LOCK_NOT_SEQUENTIAL,
    &OVERLAY_MISSING,
    &OVERLAY_KEEPS_DELETED,
    &OVERLAY_FRAGILE,
    &WRITE_BACK_MISSING,
    &WRITE_BACK_SKIPPED,
    &PUSH_FORBIDDEN,
    &STATE_NOT_STAGED,
    &RULES_UNVALIDATED,
    &FILE_LIST_NOT_NUL,
    &PUSH_NOT_RETRIED,
    &REPLAY_MISSING,
    &SHARDS_COPIED,
    &RECOVERY_MISSING,
    &FAILURE_HIDDEN,
    &LOG_DISCARDED,
    &PERSIST_EXTERNALLY,
    &STATE_OUTSIDE_PRODUCTION,
    &REBASE_BLOCKED,
    &RETRIGGERS,
    &CANCELLATION_UNCOVERED,
    &AFTER_SCRIPT_IGNORED,
    &LIMIT_UNSTATED,
];

pub static FILE_UNREADABLE: Code = Code {
    id: "ci_file_unreadable",
    level: Error,
    check: Some(Pipeline),
    summary: "A pipeline file cannot be read as YAML.",
    explanation: "The provider would refuse it too, and nothing in it can be checked.",
    wrong: "script: echo status: done",
    right: "script: 'echo status: done'",
};

pub static PRODUCTION_JOB_MISSING: Code = Code {
    id: "ci_production_job_missing",
    level: Error,
    check: Some(Pipeline),
    summary: "No pipeline has a job that deploys to production.",
    explanation: "The production job is the one that runs `opentide deploy --strategy RELEASE`, or `--plan \
        PRODUCTION`, for real. Without one there is nothing to check, which must not look like a \
        pass.",
    wrong: "run: opentide deploy --dry-run --strategy RELEASE",
    right: "run: opentide deploy --strategy RELEASE",
};

pub static CONCURRENCY_GROUP: Code = Code {
    id: "ci_concurrency_group",
    level: Error,
    check: Some(Pipeline),
    summary: "A GitHub production job, or its workflow, has a concurrency group.",
    explanation: "A group holds one waiting run, and GitHub cancels it when a newer one arrives, whatever \
        `cancel-in-progress` says. The rules of the cancelled commit are never deployed.",
    wrong: "deploy:\n  concurrency: production\n  runs-on: ubuntu-latest",
    right: "deploy:\n  runs-on: ubuntu-latest",
};

pub static RESOURCE_GROUP_MISSING: Code = Code {
    id: "ci_resource_group_missing",
    level: Error,
    check: Some(Pipeline),
    summary: "GitLab production jobs do not share a resource group.",
    explanation: "Two jobs that overlap both find a rule unbound, and both create it. Any name will do if \
        it is the same for every run.",
    wrong: "deploy:\n  stage: deploy",
    right: "deploy:\n  stage: deploy\n  resource_group: opentide-production",
};

pub static LOCK_NOT_SEQUENTIAL: Code = Code {
    id: "ci_lock_not_sequential",
    level: Error,
    check: Some(Pipeline),
    summary: "The Azure production stage does not queue its runs in order.",
    explanation: "The default, `runLatest`, cancels every waiting run but the newest, so the rules of the \
        others are never deployed. The setting may be on the stage or at the root of the file.",
    wrong: "lockBehavior: runLatest",
    right: "lockBehavior: sequential",
};

pub static OVERLAY_MISSING: Code = Code {
    id: "ci_overlay_missing",
    level: Error,
    check: Some(Pipeline),
    summary: "The job deploys without the state at the tip of the default branch.",
    explanation: "A job that starts on an older commit cannot see the ids that a newer job has recorded, \
        and creates those rules again. The overlay must come before the dry run too.",
    wrong: "opentide deploy --strategy RELEASE",
    right: "git fetch origin main\nrm -rf \"$state\"\nif git cat-file -e \"FETCH_HEAD:$state\"; then\n  git checkout FETCH_HEAD -- \"$state\"\nfi\nopentide deploy --strategy RELEASE",
};

pub static OVERLAY_KEEPS_DELETED: Code = Code {
    id: "ci_overlay_keeps_deleted",
    level: Error,
    check: Some(Pipeline),
    summary: "The overlay leaves shards that the default branch has deleted.",
    explanation: "Checking out a folder adds and replaces files, but removes none. The deploy then \
        addresses a remote rule that is gone.",
    wrong: "git checkout FETCH_HEAD -- \"$state\"",
    right: "rm -rf \"$state\"\ngit checkout FETCH_HEAD -- \"$state\"",
};

pub static OVERLAY_FRAGILE: Code = Code {
    id: "ci_overlay_fragile",
    level: Error,
    check: Some(Pipeline),
    summary: "The overlay goes wrong when the fetch fails or the tip has no state.",
    explanation: "After a failed fetch the deploy would create every rule whose id it cannot see. And a \
        repository has no state folder until its first create, so that must not stop the job.",
    wrong: "git fetch origin main || true",
    right: "set -e\ngit fetch origin main",
};

pub static WRITE_BACK_MISSING: Code = Code {
    id: "ci_write_back_missing",
    level: Error,
    check: Some(Pipeline),
    summary: "An id that the deploy created does not reach the default branch.",
    explanation: "The next run finds the rule unbound and creates a duplicate. The production job itself \
        must stage the state folder, new files included, then commit and push it.",
    wrong: "git commit -am 'Record ids'",
    right: "git add --all -- \"$state\"\ngit commit -m 'Record ids [skip ci]'\ngit push origin HEAD:main",
};

pub static WRITE_BACK_SKIPPED: Code = Code {
    id: "ci_write_back_skipped",
    level: Error,
    check: Some(Pipeline),
    summary: "A failed or cancelled deploy skips the write-back.",
    explanation: "A deploy that stops halfway has already created rules. The write-back must run whenever \
        the deploy started.",
    wrong: "if: ${{ success() || failure() }}",
    right: "if: ${{ always() && steps.deploy.outcome != 'skipped' }}",
};

pub static PUSH_FORBIDDEN: Code = Code {
    id: "ci_push_forbidden",
    level: Error,
    check: Some(Pipeline),
    summary: "The job's checkout has no credential that may push.",
    explanation: "Neither the state commit nor its recovery ref can leave the runner. A job that gives Git \
        a credential of its own is not reported.",
    wrong: "permissions:\n  contents: read",
    right: "permissions:\n  contents: write",
};

pub static STATE_NOT_STAGED: Code = Code {
    id: "ci_state_not_staged",
    level: Error,
    check: Some(Pipeline),
    summary: "Some change to the shards is not published.",
    explanation: "Every shard change must be staged, deletions too, and a rule file that fails validation \
        must not hold it back.",
    wrong: "opentide validate --strict \"$@\"\ngit add \"$state\"/*.json",
    right: "git add --all -- \"$state\"\nopentide validate --strict \"$@\" || status=1",
};

pub static RULES_UNVALIDATED: Code = Code {
    id: "ci_rules_unvalidated",
    level: Error,
    check: Some(Pipeline),
    summary: "Rule files are committed without passing strict validation.",
    explanation: "Promotion rewrites rule files, and the write-back goes to the default branch unreviewed. \
        Exactly the changed files must pass `validate --strict` first.",
    wrong: "git add -u -- objects/rules",
    right: "if opentide validate --strict \"${files[@]}\"; then\n  git add -u -- objects/rules\nfi",
};

pub static FILE_LIST_NOT_NUL: Code = Code {
    id: "ci_file_list_not_nul",
    level: Error,
    check: Some(Pipeline),
    summary: "The changed rule files are not listed and read NUL-delimited.",
    explanation: "Git quotes a name that holds a newline or a backslash, and the shell splits one that \
        holds a space. Validation then gets a name that is not the file's.",
    wrong: "for file in $(git diff --name-only); do\n  files+=(--file \"$file\")\ndone",
    right: "while IFS= read -r -d '' file; do\n  files+=(--file \"$file\")\ndone < <(git diff -z --name-only)",
};

pub static PUSH_NOT_RETRIED: Code = Code {
    id: "ci_push_not_retried",
    level: Error,
    check: Some(Pipeline),
    summary: "The write-back does not survive a push by someone else.",
    explanation: "The default branch may move during the deploy. Giving up loses this run's ids, and \
        forcing the push loses another's.",
    wrong: "git push --force origin HEAD:main",
    right: "until git push origin HEAD:main; do\n  git fetch origin main\n  git rebase FETCH_HEAD || replay\ndone",
};

pub static REPLAY_MISSING: Code = Code {
    id: "ci_replay_missing",
    level: Error,
    check: Some(Pipeline),
    summary: "A rebase conflict is not settled by replaying this run's bindings.",
    explanation: "Two runs that touch one shard conflict even when they bind different tenants. Only \
        `deploy replay-state`, on the new tip, keeps the work of both.",
    wrong: "git rebase FETCH_HEAD || exit 1",
    right: "if ! git rebase FETCH_HEAD; then\n  git rebase --abort\n  git reset --hard FETCH_HEAD\n  opentide deploy replay-state \"$commit\"\nfi",
};

pub static SHARDS_COPIED: Code = Code {
    id: "ci_shards_copied",
    level: Error,
    check: Some(Pipeline),
    summary: "Shard files are copied over the new tip instead of replayed.",
    explanation: "A copy reverts the bindings that another run added to the same shard, and brings back \
        the shards that it deleted. A merge that prefers one side does the same.",
    wrong: "git checkout \"$commit\" -- \"$state\"",
    right: "opentide deploy replay-state \"$commit\"",
};

pub static RECOVERY_MISSING: Code = Code {
    id: "ci_recovery_missing",
    level: Error,
    check: Some(Pipeline),
    summary: "A write-back that gives up does not save its state commit.",
    explanation: "After rejected pushes, a failed fetch or a failed replay, the runner holds the only copy \
        of the ids. The job must print the diff and push the commit to a ref named after it.",
    wrong: "git push origin HEAD:main || exit 1",
    right: "recover() {\n  git show \"$commit\" -- \"$state\"\n  git push origin \"$commit:refs/opentide/deployment-state/$commit\"\n}\ntrap recover EXIT",
};

pub static FAILURE_HIDDEN: Code = Code {
    id: "ci_failure_hidden",
    level: Error,
    check: Some(Pipeline),
    summary: "The job passes although an operator has to act.",
    explanation: "A rule file that was left out, a binding that two runs changed and state that was not \
        published must each fail the job, after it has pushed what it can.",
    wrong: "opentide deploy replay-state \"$commit\"\ngit commit -am \"$message\" && git push",
    right: "opentide deploy replay-state \"$commit\"\ngit commit -am \"$message\" && git push\nexit 1",
};

pub static LOG_DISCARDED: Code = Code {
    id: "ci_log_discarded",
    level: Error,
    check: Some(Pipeline),
    summary: "The ids that opentide logs do not reach the job's log.",
    explanation: "If no write-back runs, the log is the last record of what was created. opentide writes \
        it to standard error.",
    wrong: "opentide deploy --strategy RELEASE > deploy.log 2>&1",
    right: "opentide deploy --strategy RELEASE 2>&1 | tee deploy.log",
};

pub static PERSIST_EXTERNALLY: Code = Code {
    id: "ci_persist_externally",
    level: Error,
    check: Some(Pipeline),
    summary: "A job passes `--persist-state-externally`, or hides that it runs in CI.",
    explanation: "Either lets a run create rules although nothing commits their ids, so each rerun of a \
        pull request adds a duplicate.",
    wrong: "opentide deploy --strategy PREVIEW --persist-state-externally",
    right: "opentide deploy --strategy PREVIEW",
};

pub static STATE_OUTSIDE_PRODUCTION: Code = Code {
    id: "ci_state_outside_production",
    level: Error,
    check: Some(Pipeline),
    summary: "A staging or request job commits deployment state.",
    explanation: "Only the production job, on the default branch, may change the record of what is \
        deployed.",
    wrong: "if: always()",
    right: "if: github.event_name == 'push' && github.ref == 'refs/heads/main'",
};

pub static REBASE_BLOCKED: Code = Code {
    id: "ci_rebase_blocked",
    level: Warning,
    check: Some(Pipeline),
    summary: "A rule file that is left out of the state commit stops the rebase.",
    explanation: "Git does not rebase over an edited file. If the push is rejected in such a run, the job \
        gives up, and someone has to fetch the ids from the recovery ref.",
    wrong: "git rebase FETCH_HEAD",
    right: "git reset --hard\ngit rebase FETCH_HEAD",
};

pub static RETRIGGERS: Code = Code {
    id: "ci_retriggers",
    level: Warning,
    check: Some(Pipeline),
    summary: "The state commit can start the pipeline again.",
    explanation: "Each write-back would cause another production run. The contract does not forbid it.",
    wrong: "git commit -m 'Record ids'",
    right: "git commit -m 'Record ids [skip ci]'",
};

pub static CANCELLATION_UNCOVERED: Code = Code {
    id: "ci_cancellation_uncovered",
    level: Advice,
    check: Some(Pipeline),
    summary: "A cancelled GitLab job writes nothing back, and the file says so.",
    explanation: "The contract allows that. GitLab does run `after_script` for a cancelled job, so the gap \
        can be closed.",
    wrong: "# A cancelled job does not write back.\nscript: [./deploy.sh, ./write-back.sh]",
    right: "script: [./deploy.sh, ./write-back.sh]\nafter_script: [./write-back.sh]",
};

pub static AFTER_SCRIPT_IGNORED: Code = Code {
    id: "ci_after_script_ignored",
    level: Advice,
    check: Some(Pipeline),
    summary: "A GitLab write-back that runs only in `after_script` cannot fail the job.",
    explanation: "The contract prefers that place, but GitLab ignores its exit status by default. A \
        conflict or a lost push then shows only in the log of a job that passed.",
    wrong: "after_script: [./write-back.sh]",
    right: "variables: {AFTER_SCRIPT_IGNORE_ERRORS: \"false\"}\nafter_script: [./write-back.sh]",
};

pub static LIMIT_UNSTATED: Code = Code {
    id: "ci_limit_unstated",
    level: Advice,
    check: Some(Pipeline),
    summary: "No comment states a limit of the provider.",
    explanation: "Azure's `lockBehavior` does nothing without an Exclusive Lock check, and GitLab skips \
        `after_script` on a timeout. Whoever maintains the file needs to know.",
    wrong: "lockBehavior: sequential",
    right: "# Works only with an Exclusive Lock check on the environment.\nlockBehavior: sequential",
};
