//! Finding the workspace, narrowing the run, and baselines.

use crate::support::*;

/// The base workspace with a second rule, in which both rules have one fault.
fn two_faulty_rules() -> Scratch {
    let scratch = Scratch::workspace();
    scratch.edit(RULE, "tlp: clear", "tlp: purple");
    scratch.write(
        "objects/rules/b.yaml",
        scratch.read(RULE).replace(UUID, OTHER_UUID),
    );
    scratch
}

#[test]
fn no_workspace_is_a_tool_error() {
    let scratch = Scratch::empty();
    for arguments in [
        &["validate", "."][..],
        &["validate", "gone"],
        &["--repo", "gone", "validate"],
    ] {
        scratch.run(arguments).is(2, "no OpenTide workspace");
    }
}

#[test]
fn the_workspace_is_found_from_below_from_the_environment_and_from_a_file() {
    let (scratch, elsewhere) = (Scratch::workspace(), Scratch::empty());
    finish(
        scratch
            .command(&["validate"])
            .current_dir(scratch.path("objects/rules")),
    )
    .is(0, "3 objects");
    finish(
        elsewhere
            .command(&["validate"])
            .env("OPENTIDE_REPO_ROOT", scratch.path("")),
    )
    .is(0, "3 objects");
    elsewhere
        .run(&["validate", scratch.path(RULE).to_str().unwrap()])
        .is(0, "1 object and 1 shard");
}

#[test]
fn each_way_of_narrowing_selects_the_same_rule() {
    let scratch = two_faulty_rules();
    assert_eq!(scratch.errors(&[]).len(), 2);
    for narrowed in [
        &["--file", "b.yaml"][..],
        &["--file", "./objects/rules/b.yaml"],
        &["objects/rules/b.yaml"],
        &["--uuid", OTHER_UUID, "--type", "rule"],
    ] {
        assert_eq!(
            scratch.errors(narrowed),
            ["b.yaml vocab_unknown"],
            "{narrowed:?}"
        );
    }
    assert_eq!(scratch.errors(&["--type", "threat"]), [""; 0]);
    assert_eq!(
        scratch.errors(&["--uuid", OTHER_UUID, "--type", "threat"]),
        ["- scope_no_match"]
    );
    assert_eq!(scratch.errors(&["--file", SHARD]), ["- scope_no_match"]);
}

#[test]
fn a_configuration_file_among_the_paths_checks_everything() {
    let arguments = [
        RULE,
        ".opentide/configurations/platforms/defender_for_endpoint.toml",
    ];
    assert_eq!(two_faulty_rules().errors(&arguments).len(), 2);
}

#[test]
fn a_shard_is_checked_directly_even_outside_a_workspace() {
    let (scratch, elsewhere) = (Scratch::workspace(), Scratch::empty());
    scratch.edit(SHARD, "\"31007\"", "31007");
    scratch
        .run(&["validate", SHARD])
        .is(1, "deployment_state_shape");
    let name = format!("{UUID}.json");
    elsewhere.write(&name, scratch.read(SHARD));
    elsewhere
        .run(&["validate", &name])
        .is(1, "deployment_state_shape");
}

#[test]
fn one_check_reports_only_its_own_codes_and_admits_what_it_could_not_load() {
    let scratch = two_faulty_rules();
    scratch.write("objects/rules/c.yaml", "[");
    scratch
        .run(&["validate", "--check", "schema", "--check", "uuid-format"])
        .is(0, "1 file that did not load");
}

#[test]
fn warnings_fail_only_under_strict() {
    let scratch = Scratch::workspace();
    scratch.write(
        "objects/rules/team/b.yaml",
        scratch.read(RULE).replace(UUID, OTHER_UUID),
    );
    scratch.run(&["validate"]).is(0, "nested_object_file");
    scratch
        .run(&["validate", "--strict"])
        .is(1, "nested_object_file");
}

#[test]
fn a_baseline_survives_edits_and_only_shrinks() {
    let scratch = two_faulty_rules();
    scratch
        .run(&["validate", "--write-baseline", "known.json"])
        .is(0, "2 findings in the baseline");
    let with_baseline = |extra: &[&str]| {
        scratch.run(&[&["validate", "--strict", "--baseline", "known.json"], extra].concat())
    };

    scratch.write(
        RULE,
        format!("# moved\n\n{}", scratch.read(RULE))
            .replace("purple", "'purple'")
            .replace('\n', "\r\n"),
    );
    with_baseline(&[]).is(0, "2 findings in the baseline");
    scratch.edit("objects/rules/b.yaml", "purple", "mauve");
    with_baseline(&[]).is(1, "cannot be `mauve`");
    scratch.edit("objects/rules/b.yaml", "mauve", "red");
    with_baseline(&[]).is(1, "baseline_stale");
    with_baseline(&[RULE]).is(0, "1 finding in the baseline");
    scratch
        .run(&["validate", RULE, "--write-baseline", "known.json"])
        .is(2, "whole workspace");
}

#[test]
fn a_missing_git_is_said_and_not_taken_for_clean() {
    let scratch = Scratch::workspace();
    scratch.write(".git/HEAD", "");
    finish(scratch.command(&["validate"]).env("PATH", "/nowhere"))
        .is(0, "whether Git ignores the shards (cannot run `git`");
}

#[test]
fn explain_knows_codes_legs_and_faults() {
    let scratch = Scratch::empty();
    scratch
        .run(&["explain", "external_id_in_rule"])
        .is(0, "migrate-state");
    scratch
        .run(&["explain", "openwop.requirement.0082.promote-skip-refused"])
        .is(0, "Example faults");
    scratch
        .run(&["explain", "yaml_pars"])
        .is(2, "did you mean `yaml_parse`?");
}
