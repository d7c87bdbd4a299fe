//! The database file: crashes, versions, and what is never written to it.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::SHAKEDOWN;
use crate::host::{Host, eventually, id, signal};

const ON_FILE: &[&str] = &["--db", "plane.db", "--verbose"];

/// What the host said that it had done.
enum Acknowledged {
    Requested(Value),
    Approved(Value),
    Cancelled(Value),
}

/// Writes until the host is gone.
fn write(
    host: &Host,
    writer: &str,
    acknowledged: &Mutex<Vec<Acknowledged>>,
) -> Result<(), ureq::Error> {
    let post = |who, route: &str, body: Value, acknowledge: fn(Value) -> Acknowledged| {
        let (status, run) = host.try_send(who, route, body.to_string())?;
        assert!(status < 300, "{route}: {status} {run}");
        acknowledged.lock().unwrap().push(acknowledge(run.clone()));
        Ok::<_, ureq::Error>(run)
    };
    for number in 0.. {
        let intent = host.intent(
            ["open", "gated", "gated"][number % 3],
            &format!("{writer}-{number}"),
        );
        let run = post("owner", "POST deployments", intent, Acknowledged::Requested)?;
        let route = |action| format!("POST deployments/{}/{action}", id(&run));
        match number % 3 {
            1 => post(
                "maintainer",
                &route("approvals"),
                json!({ "decision": "approved" }),
                Acknowledged::Approved,
            )?,
            2 => post(
                "owner",
                &route("cancel"),
                json!({}),
                Acknowledged::Cancelled,
            )?,
            _ => run,
        };
    }
    Ok(())
}

#[test]
fn sigkill_under_concurrent_writes_loses_nothing_and_deploys_nothing_twice() {
    let folder = tempfile::tempdir().unwrap();
    let acknowledged = Mutex::new(Vec::new());
    let count = || acknowledged.lock().unwrap().len();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..25 {
        let host = Host::start(folder.path(), ON_FILE);
        if round == 0 {
            host.environment("open", &json!({}));
            host.environment("gated", &json!({ "required_approvals": 1 }));
        }
        let enough = count() + random.usize(5..40);
        std::thread::scope(|scope| {
            for writer in 0..6 {
                let (host, acknowledged) = (&host, &acknowledged);
                scope.spawn(move || {
                    write(host, &format!("{round}-{writer}"), acknowledged).unwrap_err()
                });
            }
            eventually("some writes", || (count() >= enough).then_some(()));
            signal("KILL", host.pid());
        });
    }

    let host = Host::start(folder.path(), ON_FILE);
    host.wait_until_idle();
    let runs = host.runs();
    let stored = |run: &Value| {
        runs.iter()
            .find(|stored| stored["id"] == run["id"])
            .expect("an acknowledged run")
    };
    for write in acknowledged.into_inner().unwrap() {
        match write {
            Acknowledged::Requested(run) => assert_eq!(stored(&run)["request"], run["request"]),
            Acknowledged::Cancelled(run) => assert_eq!(stored(&run), &run),
            Acknowledged::Approved(run) => {
                let decisions = host.get(&format!("deployments/{}/approvals", id(&run)));
                assert_eq!(decisions["approvals"][0]["decision"], "approved");
                assert!(stored(&run)["started_at"].is_string());
            }
        }
    }

    let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
    let mut deployed = HashSet::new();
    for run in log.split("deploying ").filter_map(|line| line.get(..36)) {
        assert!(deployed.insert(run), "{run} reached the provider twice");
    }
    for run in &runs {
        assert_eq!(host.path_of(run).last(), Some(&run["state"]));
        match run["state"].as_str().unwrap() {
            "succeeded" => assert!(deployed.contains(id(run))),
            "failed" => assert_eq!(run["result_reason"], "provider_result_uncertain"),
            _ => assert!(!deployed.contains(id(run))),
        }
    }
    assert!(!deployed.is_empty());
}

#[test]
fn a_restart_fails_what_was_deploying_but_a_second_process_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let first = Host::start(folder.path(), ON_FILE);
    let hanging =
        json!({ "kind": "preview", "provider": "fake", "provider_config": { "outcome": "hang" } });
    first.ok("owner", "PUT deployment-environments/stuck", &hanging);
    let run = first.ok("owner", "POST deployments", &first.intent("stuck", "stuck"));
    first.wait_for(&run, "deploying");

    let second = Host::start(folder.path(), ON_FILE);
    second.environment("open", &json!({}));
    second.wait_for(
        &second.ok("owner", "POST deployments", &second.intent("open", "open")),
        "succeeded",
    );
    assert_eq!(
        second.get(&format!("deployments/{}", id(&run)))["state"],
        "deploying"
    );

    drop((first, second));
    let recovered = Host::start(folder.path(), ON_FILE).wait_for(&run, "failed");
    assert_eq!(recovered["result_reason"], "provider_result_uncertain");
}

#[test]
fn tokens_are_stored_hashed_and_outlive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), ON_FILE);
    let terms = json!({
        "audience": "ci", "scopes": ["deployments:request"], "source_ref": "refs/heads/trunk",
        "source_workflow": "deploy.yml", "workflow_run_id": "1", "idempotency_key": "grant-once",
    });
    let grant = host.ok("owner", "POST deployment-workflow-grants", &terms);
    let tokens = [host.token("owner"), grant["token"].as_str().unwrap()].map(str::to_owned);
    drop(host);

    let bytes = ["plane.db", "plane.db-wal"]
        .map(|name| std::fs::read(folder.path().join(name)).unwrap())
        .concat();
    let stored = String::from_utf8_lossy(&bytes);
    assert!(stored.contains(id(&grant)));
    let host = Host::start(folder.path(), ON_FILE);
    for token in &tokens {
        assert!(!stored.contains(&token[token.len() - 20..]));
        host.ok(token, "GET deployments", &Value::Null);
    }
}

/// `version-1.sql` is a dump of a file that the first release wrote. Never regenerate it.
#[test]
fn a_file_of_schema_version_1_still_opens_and_works() {
    let folder = tempfile::tempdir().unwrap();
    Connection::open(folder.path().join("plane.db"))
        .unwrap()
        .execute_batch(include_str!("version-1.sql"))
        .unwrap();
    let host = Host::start(folder.path(), ON_FILE);
    let runs = host.runs();
    let states: Vec<_> = runs
        .iter()
        .map(|run| host.path_of(run).pop().unwrap())
        .collect();
    assert_eq!(states, ["waiting_for_approval", "cancelled", "succeeded"]);
    assert_eq!(
        host.get("deployment-environments/staging/protection")["required_checks"],
        json!(["lint"])
    );
    assert_eq!(
        host.get(&format!("deployments/{}/approvals", id(&runs[2])))["approvals"][0]["comment"],
        "Looks right"
    );
    assert_eq!(
        host.ok(
            "owner",
            "POST deployments",
            &host.intent("staging", "first")
        )["id"],
        runs[2]["id"]
    );

    host.ok(
        "maintainer",
        &format!("POST deployments/{}/approvals", id(&runs[0])),
        &json!({ "decision": "approved" }),
    );
    host.wait_for(&runs[0], "succeeded");
}

fn refusal(file: &Path) -> String {
    let before = std::fs::read(file).ok();
    let output = Command::new(SHAKEDOWN)
        .args(["serve", "openagents", "--db"])
        .arg(file)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(
        std::fs::read(file).ok(),
        before,
        "a file that is refused is left as it was"
    );
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_file_that_is_newer_or_not_ours_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let made = |name: &str, sql: &str| {
        let path = folder.path().join(name);
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        path
    };
    let newer = made(
        "newer.db",
        &format!(
            "{} PRAGMA user_version = 99;",
            include_str!("version-1.sql")
        ),
    );
    assert!(refusal(&newer).contains("schema version is 99"));
    assert!(refusal(&made("other.db", "CREATE TABLE songs (title);")).contains("another program"));
    let text = folder.path().join("notes.txt");
    std::fs::write(
        &text,
        "These are notes, and they are no database at all.\n".repeat(20),
    )
    .unwrap();
    assert!(refusal(&text).contains("not a database"));
    assert!(refusal(&folder.path().join("no/such/folder.db")).contains("cannot use"));
}
