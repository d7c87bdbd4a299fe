//! What the reference does beyond the legs: its limits, and where it is stricter than a host must be.

use std::collections::HashSet;
use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::host::{Host, id};

fn started(options: &[&str]) -> (tempfile::TempDir, Host) {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::start(folder.path(), options);
    (folder, host)
}

#[test]
fn sixty_four_clients_leave_every_invariant_intact() {
    let (_folder, host) = started(&[]);
    host.environment("open", &json!({}));
    host.environment("shared", &json!({ "required_approvals": 1 }));
    for mode in ["reject", "supersede"] {
        host.environment(
            mode,
            &json!({ "required_approvals": 1, "concurrency": mode }),
        );
    }
    let client = |number: usize| {
        for environment in ["open", "reject", "supersede"] {
            host.ok(
                "owner",
                "POST deployments",
                &host.intent(environment, &number.to_string()),
            );
        }
        let shared = host.ok(
            "owner",
            "POST deployments",
            &host.intent("shared", "everyone"),
        );
        let (status, _) = host.send(
            "owner",
            &format!("POST deployments/{}/cancel", id(&shared)),
            &json!({}),
        );
        (id(&shared).to_owned(), status)
    };
    let answers: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..64)
            .map(|number| scope.spawn(move || client(number)))
            .collect();
        clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .collect()
    });
    assert_eq!(
        answers
            .iter()
            .map(|(run, _)| run)
            .collect::<HashSet<_>>()
            .len(),
        1
    );
    assert_eq!(
        [200, 409].map(|due| answers.iter().filter(|(_, status)| *status == due).count()),
        [1, 63]
    );

    host.wait_until_idle();
    let runs = host.runs();
    let count = |environment: &str, state: &str| {
        runs.iter()
            .filter(|run| run["environment"] == environment && run["state"] == state)
            .count()
    };
    assert_eq!(count("open", "succeeded"), 64);
    assert_eq!(
        [
            count("reject", "waiting_for_approval"),
            count("reject", "failed")
        ],
        [1, 63]
    );
    assert_eq!(
        [
            count("supersede", "waiting_for_approval"),
            count("supersede", "superseded")
        ],
        [1, 63]
    );
    for run in &runs {
        assert_eq!(host.path_of(run).last(), Some(&run["state"]));
    }
    // Newest first, so each deployment began after the next one listed had ended.
    let deployed: Vec<_> = runs
        .iter()
        .filter(|run| run["environment"] == "open")
        .collect();
    assert!(
        deployed
            .windows(2)
            .all(|pair| pair[0]["started_at"].as_str() > pair[1]["finished_at"].as_str())
    );
}

#[test]
fn an_oversized_body_is_refused_in_the_envelope() {
    let (_folder, host) = started(&[]);
    let size = (1 << 20) + 1;
    let mut stream = std::net::TcpStream::connect(host.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /api/v1/repos/harbor/ledger/deployments HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {size}\r\n\r\n"
    );
    stream
        .write_all(format!("{head}{}", " ".repeat(size)).as_bytes())
        .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(
        reply.starts_with("HTTP/1.1 413") && reply.contains(r#""code":"payload_too_large""#),
        "{reply}"
    );
    host.get("deployments");
}

#[test]
fn no_ill_typed_field_gets_past_the_envelope() {
    let (_folder, host) = started(&["--no-worker"]);
    host.environment("gated", &json!({ "required_approvals": 1 }));
    let intent = host.intent("gated", "typed");
    let run = host.ok("owner", "POST deployments", &intent);
    let mut everything = json!({
        "kind": "preview", "provider": "fake", "provider_config": {}, "secret_references": [], "retention_days": 1, "protection": {},
        "name": "lint", "status": "pending", "evidence_url": null, "valid_until": null, "artifact_created_at": null, "if_state": "queued",
        "decision": "approved", "comment": "", "audience": "ci", "scopes": ["deployments:request"], "source_workflow": "w",
        "workflow_run_id": "1", "lifetime_seconds": 1,
    });
    everything
        .as_object_mut()
        .unwrap()
        .extend(intent.as_object().unwrap().clone());
    everything["idempotency_key"] = Value::Null;
    let odd = [
        json!(null),
        json!(i64::MAX),
        json!(-1.5),
        json!("9999-12-31T23:59:59Z"),
        json!("\0é"),
        json!([{}]),
        json!({ "window": 1 }),
    ];
    let routes = [
        "PUT deployment-environments/other",
        "POST deployments",
        "POST deployment-checks",
        "POST deployment-workflow-grants",
    ]
    .map(String::from);
    for route in routes.into_iter().chain(
        ["cancel", "approvals"].map(|action| format!("POST deployments/{}/{action}", id(&run))),
    ) {
        let mut bodies = vec!["{".to_owned(), "[]".to_owned(), "[".repeat(100_000)];
        for key in everything.as_object().unwrap().keys() {
            bodies.extend(odd.iter().map(|value| {
                let mut body = everything.clone();
                if route == "POST deployments" {
                    body["idempotency_key"] = "key-for-odd".into();
                }
                body[key] = value.clone();
                body.to_string()
            }));
        }
        for body in bodies {
            let (status, answer) = host.try_send("maintainer", &route, body.clone()).unwrap();
            assert!(
                status < 300 || status < 500 && answer["error"]["code"].is_string(),
                "{route} {body}: {status} {answer}"
            );
        }
    }
}

#[test]
fn every_write_takes_an_idempotency_key() {
    let (_folder, host) = started(&[]);
    let mut terms = json!({
        "audience": "ci", "scopes": ["deployments:checks"], "source_ref": "refs/heads/trunk",
        "source_workflow": "deploy.yml", "workflow_run_id": "1", "idempotency_key": "one-grant",
    });
    let issue = |terms: &Value| host.send("owner", "POST deployment-workflow-grants", terms);
    let (first, again) = (issue(&terms).1, issue(&terms).1);
    assert_eq!(
        (&again["id"], &again["token"]),
        (&first["id"], &Value::Null)
    );
    terms["workflow_run_id"] = "2".into();
    assert_eq!(issue(&terms).1["error"]["code"], "idempotency_conflict");

    host.environment("gated", &json!({ "required_approvals": 1 }));
    let run = host.ok("owner", "POST deployments", &host.intent("gated", "run"));
    let cancel = || {
        host.send(
            "owner",
            &format!("POST deployments/{}/cancel", id(&run)),
            &json!({ "idempotency_key": "one-cancel" }),
        )
    };
    assert_eq!(cancel(), cancel());
}

#[test]
fn a_policy_can_be_copied_with_its_window() {
    let (_folder, host) = started(&[]);
    host.environment(
        "first",
        &json!({ "window_weekdays": [2], "window_start_minute": 60, "window_end_minute": 120 }),
    );
    let policy = host.get("deployment-environments/first/protection");
    host.environment("second", &policy);
    assert_eq!(policy["window"]["end_minute"], 120);
    assert_eq!(
        host.get("deployment-environments/second/protection"),
        policy
    );
}

#[test]
fn a_contributor_cannot_write_policy_or_evidence() {
    let (_folder, host) = started(&[]);
    let mut body = host.intent("any", "contributor");
    let more = json!({
        "kind": "preview", "provider": "fake", "name": "lint", "status": "succeeded",
        "audience": "ci", "scopes": ["deployments:checks"], "source_workflow": "w", "workflow_run_id": "1",
    });
    body.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    for route in [
        "PUT deployment-environments/any",
        "POST deployment-checks",
        "POST deployment-workflow-grants",
    ] {
        assert_eq!(
            host.send("contributor", route, &body).1["error"]["detail"],
            "not_writable",
            "{route}"
        );
    }
}

#[test]
fn a_secret_resolves_for_its_own_environment_only() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("secrets.toml"),
        "[\"harbor/ledger\".own]\nCDN_KEY = \"hunter2\"\n",
    )
    .unwrap();
    let host = Host::start(folder.path(), &["--secrets", "secrets.toml"]);
    let needing = json!({ "kind": "preview", "provider": "fake", "provider_config": { "secret_reference": "CDN_KEY" }, "secret_references": ["CDN_KEY"] });
    let deploy = |name, state| {
        host.ok(
            "owner",
            &format!("PUT deployment-environments/{name}"),
            &needing,
        );
        host.wait_for(
            &host.ok("owner", "POST deployments", &host.intent(name, name)),
            state,
        )
    };
    assert_eq!(
        deploy("own", "succeeded")["provider_receipt"]["secret_references_resolved"],
        "CDN_KEY"
    );
    assert_eq!(
        deploy("other", "failed")["result_reason"],
        "secret_unavailable"
    );
}
