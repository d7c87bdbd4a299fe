//! The reference host under 64 clients at once.

use std::collections::HashSet;
use std::sync::Barrier;

use serde_json::{Value, json};

use crate::support::*;

const CLIENTS: u64 = 64;

fn all_at_once<T: Send>(client: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(CLIENTS as usize);
    std::thread::scope(|scope| {
        let spawn = |number| {
            let (start, client) = (&start, &client);
            scope.spawn(move || {
                start.wait();
                client(number)
            })
        };
        let clients: Vec<_> = (0..CLIENTS).map(spawn).collect();
        clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .collect()
    })
}

#[test]
fn one_of_many_identical_promotes_applies() {
    let host = Host::start(&[]);
    let promote = json!({ "version": "1.1.0", "transition": "promote", "toState": "test" });
    let mut statuses = all_at_once(|_| host.post(&deployments(AGENT), promote.clone()).status);
    statuses.sort_unstable();
    assert_eq!(statuses, [&[200][..], &[409; 63]].concat());
}

#[test]
fn one_key_starts_one_run() {
    let host = Host::start(&[]);
    let key = [("idempotency-key", "the-same-key-for-every-client")];
    for answer in all_at_once(|_| host.send("/runs", &key, Some(&json!({ "workflowId": FIXTURE }))))
    {
        assert!(
            answer.status == 201 || answer.body["error"] == "idempotency_in_flight",
            "{}",
            answer.body
        );
    }
    assert_eq!(host.get("/runs").body["runs"].as_array().unwrap().len(), 1);
}

/// Sends random transitions, and gives the runs of those that were accepted.
fn meddle(host: &Host, seed: u64) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(seed);
    let verbs = [
        "promote",
        "promote",
        "promote",
        "pause",
        "adjust-canary",
        "rollback",
    ];
    let accepted = (0..15).filter_map(|_| {
        let records = host.records(AGENT);
        let back = random.usize(1..records.len().min(5));
        let request = json!({
            "version": records[records.len() - back]["version"],
            "transition": random.choice(verbs),
            "channel": "stable",
            "canaryPercent": random.u8(..=100),
        });
        let answer = host.post(&deployments(AGENT), request);
        assert!(matches!(answer.status, 200 | 409), "{}", answer.body);
        host.serving(FIXTURE);
        answer.body.get("transitionRunId").cloned()
    });
    accepted.collect()
}

#[test]
fn the_management_runs_add_up_to_the_records() {
    let host = Host::start(&[]);
    let accepted: HashSet<_> = all_at_once(|seed| meddle(&host, seed))
        .into_iter()
        .flatten()
        .collect();

    let (mut runs, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(query) = cursor {
        let page = host
            .get(&format!(
                "/runs?workflowId=shakedown.deployment-management{query}"
            ))
            .body;
        runs.extend(
            page["runs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|run| run["runId"].clone()),
        );
        cursor = page["nextCursor"]
            .as_str()
            .map(|next| format!("&cursor={next}"));
    }
    assert!(
        runs.len() > 10,
        "only {} transitions were accepted",
        runs.len()
    );
    assert_eq!(runs.iter().cloned().collect::<HashSet<_>>(), accepted);

    // Replaying the events in order must take each version along legal edges to its listed state.
    let mut states = json!({ "1.0.0": "active" });
    for run_id in runs.iter().rev() {
        let event = host.events(run_id).swap_remove(2);
        let payload = &event["payload"];
        let (version, from, to) =
            match (event["type"].as_str().unwrap(), payload["toState"].as_str()) {
                ("deployment.promoted", Some("test")) => ("toVersion", None, "test"),
                ("deployment.promoted", Some("staged")) => ("toVersion", Some("test"), "staged"),
                ("deployment.promoted", _) => ("toVersion", Some("staged"), "active"),
                ("deployment.state-changed", Some(to)) => {
                    ("version", payload["fromState"].as_str(), to)
                }
                ("deployment.canary-adjusted", _) => ("version", Some("active"), "active"),
                _ => {
                    states[payload["toVersion"].as_str().unwrap()] = json!("active");
                    ("fromVersion", Some("active"), "rolled-back")
                }
            };
        let state = &mut states[payload[version].as_str().unwrap()];
        assert_eq!(state.as_str(), from, "{event}");
        *state = json!(to);
    }
    for record in host.records(AGENT) {
        assert_eq!(
            record["state"],
            states[record["version"].as_str().unwrap()]
                .as_str()
                .unwrap_or("draft")
        );
    }
}
