//! Faults in what `setup` writes. Most change one line of the pipeline.

use std::path::Path;

use anyhow::Result;

use super::setup::{self, Written};
use crate::opentide::faults::{Alteration, alter};

/// A fault that replaces text in each file that setup writes.
macro_rules! rewrite {
    ($name:literal, $summary:literal, $legs:expr, $($old:literal => $new:literal),+) => {
        alter($name, $summary, &$legs, |seams| {
            seams.scaffold = |path, text| setup::write_new(path, &text$(.replace($old, $new))+);
        })
    };
}

#[rustfmt::skip]
pub const FAULTS: &[Alteration] = &[
    rewrite!("pipeline-concurrency-group", "The GitHub job has a concurrency group.", ["pipeline.github.queue"],
        "    permissions:" => "    concurrency: {group: production, cancel-in-progress: false}\n    permissions:"),
    rewrite!("pipeline-no-resource-group", "The GitLab job has no resource group.", ["pipeline.gitlab.queue"],
        "  resource_group: opentide-production\n" => ""),
    rewrite!("pipeline-lock-runs-latest", "The Azure lock lets only the latest run through.", ["pipeline.azure.queue"],
        "lockBehavior: sequential" => "lockBehavior: runLatest"),
    rewrite!("pipeline-overlays-own-commit", "The overlay takes the state of the job's own commit.", ["pipeline.*.old-commit"],
        "git checkout FETCH_HEAD --" => "git checkout HEAD --"),
    rewrite!("pipeline-overlay-removes-nothing", "The overlay does not remove the state folder first.", ["pipeline.*.deleted-on-tip"],
        "rm -rf -- \"$state\"" => ":"),
    rewrite!("pipeline-persists-externally", "The deploy passes `--persist-state-externally`.", ["pipeline.*.request"],
        "--skip-unconfigured" => "--skip-unconfigured --persist-state-externally"),
    rewrite!("pipeline-failure-skips-write-back", "The write-back runs only after a successful deploy.", ["pipeline.*.partial-failure"],
        "always()" => "success()", "and(success()," => "and(succeeded(),", "|| deploy_status=$?" => "|| { rm \"$OPENTIDE_STARTED\"; exit 1; }"),
    rewrite!("pipeline-cancellation-skips-write-back", "The write-back runs after a failure, but not after a cancellation.", ["pipeline.*.cancelled"],
        "and(always()," => "and(succeededOrFailed(),", "always()" => "!cancelled()", "- touch \"$OPENTIDE_STARTED\"" => "- cd .", "- rm \"" => "- rm -f \""),
    rewrite!("pipeline-commits-invalid-rules", "Rule files are committed whatever validation says.", ["pipeline.*.invalid-rule"],
        "\"${promoted[@]}\"; then" => "\"${promoted[@]}\" || true; then"),
    rewrite!("pipeline-lists-by-line", "The changed rule files are read line by line.", ["pipeline.*.newline-path"],
        "read -r -d ''" => "read -r", "diff -z" => "diff"),
    rewrite!("pipeline-stages-no-deletion", "Deleted shards are not staged.", ["pipeline.*.ignored-state"],
        "git add --all" => "git add --no-all"),
    rewrite!("pipeline-discards-log", "The deploy's standard error is discarded.", ["pipeline.*.logged"],
        "--skip-unconfigured" => "--skip-unconfigured 2>/dev/null"),
    rewrite!("pipeline-forces-push", "The write-back is pushed by force.", ["pipeline.*.rejected-push"],
        "git push --quiet" => "git push --quiet --force"),
    rewrite!("pipeline-copies-shards", "After a conflict the shards are copied instead of replayed.", ["pipeline.*.conflict-other-binding"],
        "opentide deploy replay-state \"$commit\"" => "git checkout \"$commit\" -- \"$state\""),
    rewrite!("pipeline-passes-conflict", "A conflict on one binding does not fail the job.", ["pipeline.*.conflict-same-binding"],
        "conflict*) status=1" => "conflict*) :"),
    rewrite!("pipeline-no-recovery", "No trap saves the state commit.", ["pipeline.*.retries-exhausted"],
        "trap recover EXIT" => ":"),
    rewrite!("pipeline-one-recovery-ref", "Every failure uses the same recovery ref.", ["pipeline.*.fetch-fails"],
        "deployment-state/$commit" => "deployment-state/latest"),
    rewrite!("pipeline-recovers-silently", "The recovery does not print the diff.", ["pipeline.*.replay-fails"],
        "git --no-pager diff" => "git --no-pager diff --stat"),
    rewrite!("setup-ignores-shards", "Setup makes Git ignore the whole state folder.", ["setup.gitignore.new"],
        "states/sharing.jsonl" => "states/"),
    alter("setup-rewrites-files", "Setup replaces a file that exists.", &["setup.gitignore.existing"], |seams| seams.scaffold = overwrite),
];

fn overwrite(path: &Path, text: &str) -> Result<Written> {
    drop(std::fs::remove_file(path));
    setup::write_new(path, text)
}
