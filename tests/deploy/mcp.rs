//! `mcp start`

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::deploy::{against, with_rules};
use crate::served::Mocks;
use crate::{finish, uuid};

#[test]
fn a_session_outlives_bad_messages_and_deploys_only_when_told_to() {
    let (mocks, workspace) = (Mocks::start(), with_rules(1));
    let request = |method: &str, params: Value| {
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
    };
    let call = |name: &str, arguments: Value| {
        request("tools/call", json!({"name": name, "arguments": arguments}))
    };
    let messages = [
        "{".to_owned(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        request("resources/list", json!({})),
        call("deploy_rule", json!({})),
        call(
            "deploy_rule",
            json!({"uuid": uuid(2), "platform": "sentinel_one"}),
        ),
        call(
            "deploy_rule",
            json!({"uuid": uuid(1), "platform": "sentinel_one"}),
        ),
        call("deployment_status", json!({"uuid": uuid(1)})),
        call(
            "deploy_rule",
            json!({"uuid": uuid(1), "platform": "sentinel_one", "dry_run": false}),
        ),
        call("deployment_status", json!({"uuid": uuid(1)})),
    ];
    let mut server = against(&mocks, workspace.shakedown("mcp start"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    server
        .stdin
        .take()
        .unwrap()
        .write_all(messages.join("\n").as_bytes())
        .unwrap();
    let ended = finish(server);
    ended.expect(0, "external_id_recorded");

    let gist = |line: &str| {
        let reply: Value = serde_json::from_str(line).unwrap();
        let places = [
            "/error/code",
            "/result/structuredContent/status",
            "/result/structuredContent/platforms/sentinel_one/external_ids",
        ];
        places
            .iter()
            .find_map(|place| reply.pointer(place))
            .cloned()
    };
    let expected = json!([
        -32700,
        -32601,
        -32602,
        "not_found",
        "completed",
        {},
        "completed",
        workspace.ids(1)
    ]);
    assert_eq!(ended.stdout.lines().map(gist).collect::<Value>(), expected);
}
