//! `run openagents --url`: target files, missing fixtures, credentials and leftovers.

use std::path::Path;
use std::process::{Command, Stdio};

use rusqlite::Connection;
use serde_json::Value;

use crate::SHAKEDOWN;
use crate::host::{Host, eventually, signal};

fn command(url: &str, target: &Path, legs: &[&str]) -> Command {
    let mut command = Command::new(SHAKEDOWN);
    command
        .args([
            "run",
            "openagents",
            "--json",
            "--timeout",
            "120",
            "--url",
            url,
            "--target",
        ])
        .arg(target);
    command.args(legs.iter().flat_map(|leg| ["--leg", leg]));
    command
}

struct Verdict {
    status: i32,
    legs: Vec<Value>,
    /// Both streams.
    output: String,
}

fn verdict(command: &mut Command) -> Verdict {
    let output = command.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Verdict {
        status: output.status.code().unwrap(),
        legs: report["results"]["requirements"]
            .as_array()
            .cloned()
            .unwrap_or_default(),
        output: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

/// Runs that are still in flight, and grants that are still good.
fn leftovers(folder: &Path) -> i64 {
    let query =
        "SELECT (SELECT count(*) FROM runs WHERE finished_at IS NULL AND state != 'deploying')
                      + (SELECT count(*) FROM grants WHERE record ->> 'revoked_at' IS NULL)";
    Connection::open(folder.join("plane.db"))
        .unwrap()
        .query_row(query, [], |row| row.get(0))
        .unwrap()
}

#[test]
fn the_served_reference_conforms_from_outside_and_is_left_clean() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), &["--db", "plane.db"]);
    host.environment("theirs", &serde_json::json!({ "required_approvals": 1 }));
    let theirs = host.ok(
        "owner",
        "POST deployments",
        &host.intent("theirs", "theirs"),
    );

    let Verdict {
        status,
        legs,
        output,
    } = verdict(&mut command(&host.url, &host.target_file, &[]));
    assert_eq!(status, 0, "{output}");
    for leg in &legs {
        let needs_the_reference = leg["id"].as_str().unwrap().starts_with("openagents.ref-");
        assert_eq!(
            leg["result"],
            if needs_the_reference {
                "skipped"
            } else {
                "executed-pass"
            },
            "{leg}"
        );
        // A note marks a departure from the contract that is tolerated, and the reference has none.
        let mut notes = leg["notes"].as_array().into_iter().flatten();
        assert!(
            notes.all(|note| note.as_str().unwrap().contains("too quick")),
            "{leg}"
        );
    }
    assert_eq!(leftovers(folder.path()), 1);
    assert_eq!(host.wait_for(&theirs, "waiting_for_approval"), theirs);
}

#[test]
fn ctrl_c_still_cancels_runs_and_revokes_grants() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), &["--db", "plane.db"]);
    let mut suite = command(&host.url, &host.target_file, &[])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the legs to be under way", || {
        (leftovers(folder.path()) >= 3).then_some(())
    });
    signal("INT", suite.id());
    assert!(!suite.wait().unwrap().success());
    assert_eq!(leftovers(folder.path()), 0);
}

#[test]
fn a_fault_that_leaks_a_token_fails_and_the_report_hides_it() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), &["--fault", "grant-token-in-run"]);
    let Verdict { status, output, .. } =
        verdict(&mut command(&host.url, &host.target_file, &["grant-use"]));
    assert_eq!(status, 1, "{output}");
    assert!(output.contains("no token in any response"), "{output}");
    assert!(
        !output.contains("oa_wfg_") && !output.contains(host.token("owner")),
        "{output}"
    );
}

/// Runs three legs with an edited copy of the host's target file.
fn with_target(host: &Host, edit: impl Fn(String) -> String) -> Verdict {
    let path = host.target_file.with_file_name("cible modifiée.toml");
    std::fs::write(
        &path,
        edit(std::fs::read_to_string(&host.target_file).unwrap()),
    )
    .unwrap();
    let mut command = command(&host.url, &path, &["req-shape", "vis-members", "run-once"]);
    verdict(
        command
            .env("LENT_TOKEN", format!("{}\n", host.token("owner")))
            .env_remove("UNSET_TOKEN"),
    )
}

#[test]
fn a_target_file_works_as_editors_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), &[]);
    let saved = with_target(&host, |text| {
        format!(
            "\u{feff}# clés\n{}",
            text.replace(host.token("owner"), "$LENT_TOKEN").trim_end()
        )
        .replace('\n', "\r\n")
    });
    assert_eq!(saved.status, 0, "{}", saved.output);
}

#[test]
fn a_missing_fixture_blocks_only_its_legs_and_names_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), &[]);
    let viewer = host.token("viewer");
    for (from, to, blocked, advice) in [
        ("viewer = ", "# viewer = ", 1, "add `tokens.viewer`"),
        (viewer, "$UNSET_TOKEN", 1, "set $UNSET_TOKEN"),
        (
            viewer,
            "not-a-real-token",
            1,
            "does not accept `tokens.viewer`",
        ),
        ("worker = true", "", 1, "add `worker = true`"),
        (host.token("owner"), "not-a-real-token", 3, "`tokens.owner`"),
        ("harbor/ledger", "harbor/lodger", 3, "`repos.private.name`"),
        (
            host.intent("", "")["commit_sha"].as_str().unwrap(),
            &"0".repeat(40),
            3,
            "`repos.private.commits`",
        ),
    ] {
        let Verdict {
            status,
            legs,
            output,
        } = with_target(&host, |text| text.replace(from, to));
        let with = |result| legs.iter().filter(|leg| leg["result"] == result).count();
        assert_eq!(
            (status, with("blocked"), with("executed-pass")),
            (3, blocked, 3 - blocked),
            "{output}"
        );
        assert!(output.contains(advice), "{output}");
    }
}

#[test]
fn a_broken_target_file_is_a_usage_error_that_quotes_no_token() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), &[]);
    let owner = host.token("owner");
    for (from, to, cause) in [
        (format!("{owner}\""), owner.to_owned(), "line 19:"),
        (
            "worker = true".into(),
            format!("worker = {owner:?}"),
            "`worker` must be true or false",
        ),
        (
            "viewer =".into(),
            "veiwer =".into(),
            "unknown key `tokens.veiwer`",
        ),
        (
            "harbor/ledger".into(),
            "../admin".into(),
            "`repos.private.name`",
        ),
        (
            "commits = [\"".into(),
            "commits = [\"z".into(),
            "40 hex digits",
        ),
        (
            host.token("viewer").into(),
            owner.into(),
            "are the same token",
        ),
    ] {
        let Verdict { status, output, .. } = with_target(&host, |text| text.replace(&from, &to));
        assert_eq!(status, 2, "{output}");
        assert!(
            output.contains(cause) && !output.contains(owner),
            "{output}"
        );
    }
}
