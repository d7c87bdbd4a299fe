//! Files and surroundings that must give a clear result, never a crash or a hang.

use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use crate::support::*;

fn validate_within_two_gigabytes(scratch: &Scratch) -> Outcome {
    let capped = "ulimit -v 2097152 2>/dev/null; exec \"$0\" validate --format short";
    finish(
        Command::new("sh")
            .args(["-c", capped, env!("CARGO_BIN_EXE_shakedown")])
            .current_dir(scratch.path("")),
    )
}

#[test]
fn a_mapping_with_a_fault_in_every_key_is_not_copied_for_each() {
    let scratch = Scratch::workspace();
    let keys: String = (0..10_000).map(|n| format!("    k{n}: url\n")).collect();
    scratch.write(
        RULE,
        scratch.read(RULE) + "references:\n  public:\n" + &keys,
    );
    validate_within_two_gigabytes(&scratch).is(1, "1000 errors");
}

#[test]
fn each_hostile_file_gets_its_own_finding_within_two_gigabytes() {
    let scratch = Scratch::workspace();
    scratch.edit(RULE, "tlp: clear", "tlp: purple");
    let level = |n: usize| format!("l{}: &l{0} [{}]\n", n + 1, format!("*l{n}, ").repeat(9));
    let files = [
        (
            "aliases",
            format!("l0: &l0 x\n{}", (0..30).map(level).collect::<String>()).into_bytes(),
            "over the limit",
        ),
        ("deep", b"- ".repeat(100_000), "deeper than the limit"),
        ("empty", Vec::new(), "empty"),
        ("large", vec![b'#'; 17 << 20], "larger than the limit"),
        ("utf-16", vec![0xff, 0xfe, b'a', 0], "not UTF-8"),
    ];
    for (name, content, _) in &files {
        scratch.write(format!("objects/rules/{name}.yaml"), content);
    }
    symlink("loop.yaml", scratch.path("objects/rules/loop.yaml")).unwrap();
    symlink("..", scratch.path("objects/rules/up")).unwrap();
    assert!(
        Command::new("mkfifo")
            .arg(scratch.path("objects/rules/pipe.yaml"))
            .status()
            .unwrap()
            .success()
    );

    let outcome = validate_within_two_gigabytes(&scratch);
    let causes = files.iter().map(|(name, _, cause)| (*name, *cause));
    for (name, cause) in causes.chain([
        ("loop", "cannot be read"),
        ("pipe", "not a regular file"),
        ("task-from-shell", "purple"),
    ]) {
        let mut lines = outcome.stdout.lines();
        assert!(
            lines.any(|line| line.contains(&format!("/{name}.yaml")) && line.contains(cause)),
            "{name}: {}",
            outcome.stdout
        );
    }
    outcome.is(1, "8 errors");
}

#[test]
fn long_lines_are_clipped_and_frames_are_capped() {
    let scratch = Scratch::workspace();
    let keys: String = (0..50).map(|n| format!("extra{n}: 1\n")).collect();
    let long = format!("techniques: [{}wrong]\n", "T1053, ".repeat(20_000));
    scratch.write(RULE, long + &scratch.read(RULE) + &keys);
    let outcome = scratch.run(&["validate"]);
    outcome.is(1, "task-from-shell.yaml:1:140014]");
    outcome.is(1, "41 more findings");
    assert!(outcome.stdout.lines().all(|line| line.len() < 600));
}

#[test]
fn a_broken_configuration_line_is_never_shown() {
    let scratch = Scratch::workspace();
    scratch.write(
        ".opentide/configurations/platforms/crowdstrike.toml",
        "[[tenants]]\nclient_secret = \"planted-secret\n",
    );
    for format in [
        "human", "short", "json", "sarif", "junit", "github", "gitlab",
    ] {
        let outcome = scratch.run(&["validate", "--format", format]);
        outcome.is(1, "config_invalid");
        assert!(!outcome.stdout.contains("planted-secret"), "{format}");
    }
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let scratch = Scratch::workspace();
    scratch.edit(RULE, "tlp: clear", "tlp: purple");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = finish(
        scratch
            .command(&["validate"])
            .stdout(writer)
            .stderr(Stdio::piped()),
    );
    assert_eq!((outcome.exit, outcome.stderr.as_str()), (1, ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_tool_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    finish(Scratch::workspace().command(&["validate"]).stdout(full)).is(2, "No space left");
}

#[test]
fn findings_of_one_kind_are_capped_for_each_file() {
    let scratch = Scratch::workspace();
    let dangling = format!("threats: [{}", "x, ".repeat(50_000));
    scratch.edit(
        "objects/objectives/spot-rogue-tasks.yaml",
        "threats: [",
        &dangling,
    );
    assert_eq!(scratch.errors(&[]).len(), 1_000);
}
