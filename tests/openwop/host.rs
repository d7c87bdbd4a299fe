//! What the reference host does beyond the reach of the legs.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::*;

#[test]
fn discovery_has_an_etag_and_shows_the_options() {
    let host = Host::start(&["--states", "active,draft,paused", "--no-canary"]);
    let first = host.get("/.well-known/openwop");
    let facet = &first.body["agents"]["deployment"];
    assert_eq!(facet["states"], json!(["draft", "active", "paused"]));
    assert_eq!(
        (&facet["canary"], &facet["rollback"]),
        (&json!(false), &json!(false))
    );

    let ask = |tag| {
        host.send("/.well-known/openwop", &[("if-none-match", tag)], None)
            .status
    };
    assert_eq!(ask(first.headers["etag"].to_str().unwrap()), 304);
    assert_eq!(ask("\"stale\""), 200);
    assert_eq!(
        host.get("/v1/runs").body["error"],
        "protocol_version_mismatch"
    );
}

#[test]
fn bad_options_are_usage_errors() {
    for (options, complaint) in [
        (["--states", "draft,test"], "must include draft and active"),
        (["--fault", "pause-twic"], "pause-twice"),
        (["--variant", "nonsense"], "no variant `nonsense`"),
    ] {
        let output = shakedown(&["serve", "openwop"])
            .args(options)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(complaint),
            "{output:?}"
        );
    }
}

#[test]
fn only_made_up_keys_are_printed() {
    let mut child = shakedown(&["serve", "openwop"])
        .env_remove(KEYS[3].0)
        .spawn()
        .unwrap();
    let lines: Vec<_> = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .take(2)
        .map(Result::unwrap)
        .collect();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(lines[0].starts_with("http://127.0.0.1:"));
    assert!(lines[1].starts_with("export OPENWOP_TEST_APPROVER_KEY=sk-"));
}

#[test]
fn each_channel_and_each_tenant_resolves_on_its_own() {
    let host = Host::start(&[]);
    let unbound = host.post(
        "/runs",
        json!({ "workflowId": "shakedown-dispatch-canary" }),
    );
    assert_eq!(
        (unbound.status, &unbound.body["error"]),
        (400, &json!("validation_error"))
    );

    assert_eq!(host.release(AGENT, "1.1.0", "canary").status, 200);
    assert_eq!(host.serving(FIXTURE), "1.0.0");
    assert_eq!(host.serving("shakedown-dispatch-canary"), "1.1.0");
    assert_eq!(host.serving("shakedown-dispatch-latest"), "1.1.0");
    let theirs = host.send(
        &deployments(AGENT),
        &[("authorization", &format!("Bearer {NEIGHBOUR}"))],
        None,
    );
    assert_eq!(theirs.body[1]["state"], "draft");
}

#[test]
fn a_passed_eval_of_the_same_agent_opens_the_gate() {
    let host = Host::start(&[]);
    let scripted = "core.conformance.agents.scripted";
    let promote_on_eval_of = |agent| {
        let eval =
            json!({ "mode": "eval", "agentId": agent, "evalSuiteRef": "shakedown-eval-passing" });
        let run_id = host.post("/runs", eval).body["runId"].clone();
        host.post(
            &deployments(scripted),
            json!({ "version": "1.1.0", "transition": "promote", "evalRunId": run_id }),
        )
    };
    assert_eq!(promote_on_eval_of(AGENT).body["error"], "eval_gate_unmet");
    let promoted = promote_on_eval_of(scripted).body;
    assert_eq!(promoted["state"], "test");
    assert_eq!(
        host.get(&format!(
            "{}/eval-summary",
            run_path(&promoted["evalRunId"])
        ))
        .body["passed"],
        true
    );
}

#[test]
fn a_stream_stays_open_until_the_approval_is_answered() {
    let host = Host::start(&[]);
    let waiting = host.release(GATED_AGENT, "1.1.0", "stable");
    assert_eq!(waiting.status, 202);
    assert_eq!(host.release(GATED_AGENT, "1.1.0", "stable").status, 409);

    let run = run_path(&waiting.body["transitionRunId"]);
    let stream = host.open(&format!("{run}/events"), &[("last-event-id", "1")], None);
    let lines = BufReader::new(stream.into_body().into_reader())
        .lines()
        .map(Result::unwrap);
    let mut kinds = lines.filter_map(|line| line.strip_prefix("event: ").map(str::to_owned));
    assert_eq!(
        kinds.by_ref().take(2).collect::<Vec<_>>(),
        ["node.suspended", "interrupt.requested"]
    );

    let accept = json!({ "resumeValue": { "action": "accept" } });
    let answer_as = |key| {
        host.send(
            &format!("{run}/interrupts/release-gate"),
            &[("authorization", &format!("Bearer {key}"))],
            Some(&accept),
        )
    };
    assert_eq!(answer_as(READER).body["error"], "forbidden");
    assert_eq!(answer_as(NEIGHBOUR).body["error"], "id_tenant_mismatch");
    assert_eq!(answer_as(APPROVER).status, 200);
    assert_eq!(
        kinds.collect::<Vec<_>>(),
        ["interrupt.resolved", "deployment.promoted", "run.completed"]
    );
    assert_eq!(
        host.records(GATED_AGENT)[1]["approvalGateId"],
        "release-gate"
    );
}

#[test]
fn the_run_list_pages_newest_first() {
    let host = Host::start(&[]);
    let create = || host.post("/runs", json!({ "workflowId": FIXTURE })).body["runId"].clone();
    let created = [create(), create(), create()];
    host.release(AGENT, "1.1.0", "stable");

    let page = |cursor: &str| {
        host.get(&format!("/runs?workflowId={FIXTURE}&limit=2{cursor}"))
            .body
    };
    let first = page("");
    let second = page(&format!(
        "&cursor={}",
        first["nextCursor"].as_str().unwrap()
    ));
    let listed =
        [&first["runs"][0], &first["runs"][1], &second["runs"][0]].map(|run| &run["runId"]);
    assert_eq!(listed, [&created[2], &created[1], &created[0]]);
    assert!(second.get("nextCursor").is_none());
}

#[test]
fn bad_run_requests_get_their_registered_errors() {
    let host = Host::start(&[]);
    let run = run_path(&host.post("/runs", json!({ "workflowId": FIXTURE })).body["runId"]);
    let fork = |body| host.post(&format!("{run}:fork"), body);
    for (answer, status, code) in [
        (
            fork(json!({ "mode": "replay", "fromSeq": 99 })),
            422,
            "fork_point_invalid",
        ),
        (
            fork(json!({ "mode": "replay", "runOptionsOverlay": {} })),
            400,
            "validation_error",
        ),
        (
            host.post("/runs", json!({ "workflowId": FIXTURE, "colour": 1 })),
            400,
            "validation_error",
        ),
        (
            host.post("/runs", json!({ "workflowId": FIXTURE, "tenantId": "x" })),
            403,
            "id_tenant_mismatch",
        ),
        (
            host.get(&format!("{run}/events/poll?timeout=61")),
            400,
            "validation_error",
        ),
        (
            host.get(&format!("{run}/events?streamMode=loud")),
            400,
            "unsupported_stream_mode",
        ),
        (host.get(&format!("{run}/eval-summary")), 404, "not_found"),
        (host.get("/runs/0123456789abcdef"), 400, "validation_error"),
    ] {
        assert_eq!(
            (answer.status, &answer.body["error"]),
            (status, &json!(code))
        );
    }
    assert_eq!(
        host.get(&format!("{run}/events/poll?afterSequence=99"))
            .body["events"],
        json!([])
    );
}

#[test]
fn an_oversized_body_is_refused_in_the_protocols_own_form() {
    let host = Host::start(&[]);
    let padded = |size: usize| {
        host.post(
            "/runs",
            json!({ "workflowId": FIXTURE, "inputs": { "pad": "x".repeat(size) } }),
        )
    };
    assert_eq!(padded(1_000_000).status, 201);
    let refused = padded(1 << 20);
    assert_eq!(
        (refused.status, &refused.body["error"]),
        (413, &json!("payload_too_large"))
    );
    assert_eq!(refused.headers["openwop-version"], "2.0");
}
