//! The three vendor APIs, the proxy in front of them, and scripted trouble.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::served::{CONTROL, Mocks};

const GRAPH: &str = "https://graph.microsoft.com/beta/security/rules/detectionRules";
const STAR: &str = "https://s1.mock.test/web/api/v2.1/cloud-detection/rules";
const FALCON: &str = "https://api.eu-1.crowdstrike.com/correlation-rules/entities/rules/v1";
const ACME: &str = "ApiToken mock-acme";

impl Mocks {
    fn sign_in(&self, url: &str, status: u16) -> String {
        let (seen, body) = self.send("POST", url, "", "client_id=acme&client_secret=hunter2");
        assert_eq!(seen, status);
        format!("Bearer {}", body["access_token"].as_str().unwrap())
    }

    fn create_star(&self, authorization: &str) -> (u16, Value) {
        self.send(
            "POST",
            STAR,
            authorization,
            json!({"data": {"name": "r", "status": "Active"}}),
        )
    }

    fn raw(&self, request: &str) -> String {
        let mut proxy = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        proxy.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        proxy.read_to_string(&mut reply).unwrap();
        reply
    }
}

#[test]
fn the_mocks_identify_themselves_unrecorded_and_take_their_ca_with_them() {
    let mocks = Mocks::start();
    assert_eq!(
        mocks.get("identity"),
        json!({"service": "shakedown-vendor-mocks"})
    );
    assert_eq!(mocks.get("calls"), json!([]));
    let ca_file = mocks.ca_file.clone();
    drop(mocks);
    assert!(!ca_file.parent().unwrap().exists());
}

#[test]
fn defender_creates_disables_and_deletes() {
    let mocks = Mocks::start();
    assert_eq!(
        mocks.send("POST", GRAPH, "", json!({"displayName": "r"})).0,
        401
    );
    let token = mocks.sign_in(
        "https://login.microsoftonline.com/acme/oauth2/v2.0/token",
        200,
    );
    let (status, rule) = mocks.send(
        "POST",
        GRAPH,
        &token,
        json!({"displayName": "r", "isEnabled": true}),
    );
    assert_eq!(status, 201);
    let url = format!("{GRAPH}/{}", rule["id"].as_str().unwrap());
    assert_eq!(
        mocks
            .send("PATCH", &url, &token, json!({"isEnabled": false}))
            .0,
        200
    );
    let stored = json!({"platform": "defender_for_endpoint", "tenant": "acme", "id": rule["id"], "name": "r", "enabled": false});
    assert_eq!(mocks.get("rules"), json!([stored]));
    assert_eq!(mocks.send("DELETE", &url, &token, "").0, 204);
    assert_eq!(mocks.send("DELETE", &url, &token, "").0, 404);
}

#[test]
fn sentinel_one_keeps_tenants_apart_and_reads_numeric_ids_exactly() {
    let mocks = Mocks::start();
    let id = mocks.create_star(ACME).1["data"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let filter = format!(r#"{{"filter": {{"ids": [{id}]}}}}"#);
    assert_eq!(
        mocks
            .send("PUT", &format!("{STAR}/disable"), ACME, &filter)
            .0,
        200
    );
    assert_eq!(mocks.get("rules")[0]["enabled"], false);
    assert_eq!(
        mocks
            .send("DELETE", STAR, "ApiToken mock-globex", &filter)
            .0,
        404
    );
    assert_eq!(
        mocks.send("DELETE", STAR, ACME, &filter),
        (200, json!({"data": {"affected": 1}}))
    );
    assert_eq!(mocks.get("rules"), json!([]));
}

#[test]
fn crowdstrike_updates_in_batches() {
    let mocks = Mocks::start();
    let token = mocks.sign_in("https://api.eu-1.crowdstrike.com/oauth2/token", 201);
    let create = || {
        mocks
            .send(
                "POST",
                FALCON,
                &token,
                json!({"name": "r", "status": "active"}),
            )
            .1
    };
    let ids =
        [create(), create()].map(|reply| reply["resources"][0]["id"].as_str().unwrap().to_owned());
    let batch = ids
        .each_ref()
        .map(|id| json!({"id": id, "status": "inactive"}));
    assert_eq!(mocks.send("PATCH", FALCON, &token, json!(batch)).0, 200);
    assert_eq!(
        mocks
            .send("DELETE", &format!("{FALCON}?ids={}", ids[0]), &token, "")
            .0,
        200
    );
    let rules = mocks.get("rules");
    assert_eq!(
        (&rules[0]["id"], &rules[0]["enabled"], &rules[1]),
        (&json!(ids[1]), &json!(false), &Value::Null)
    );
}

#[test]
fn trouble_hits_as_often_as_scripted_and_stores_only_what_lands() {
    let mocks = Mocks::start();
    for (trouble, status, stored) in [
        (json!({"answer": 429, "times": 1}), 429, 0),
        (json!({"answer": 503, "times": 1, "lands": true}), 503, 1),
        (json!({"answer": "empty", "times": 1}), 200, 0),
        (json!({"answer": "drop", "times": 1, "lands": true}), 0, 1),
    ] {
        mocks.send("POST", &format!("{CONTROL}/reset"), "", "");
        assert_eq!(mocks.script(&trouble), 204);
        let (seen, body) = mocks.create_star(ACME);
        assert_eq!(
            (seen, &body["data"]["id"]),
            (status, &Value::Null),
            "{trouble}"
        );
        assert_eq!(
            mocks.get("rules").as_array().unwrap().len(),
            stored,
            "{trouble}"
        );
        assert!(
            mocks.create_star(ACME).1["data"]["id"].is_string(),
            "{trouble}"
        );
    }
    assert_eq!(mocks.script(&json!({"answer": 200})), 400);
    assert_eq!(mocks.script(&json!({"anwser": 500})), 400);
}

#[test]
fn a_held_reply_does_not_hold_up_other_calls() {
    let mocks = Mocks::start();
    mocks.script(&json!({"tenant": "acme", "hold_ms": 3_600_000}));
    let agent = mocks.agent.clone();
    let held = std::thread::spawn(move || {
        let request = agent.post(STAR).header("authorization", ACME);
        request
            .send(json!({"data": {"name": "r"}}).to_string())
            .is_ok()
    });
    while mocks.get("rules") == json!([]) {}
    assert_eq!(mocks.create_star("ApiToken mock-globex").0, 200);
    drop(mocks);
    assert!(!held.join().unwrap());
}

#[test]
fn the_proxy_forwards_nothing() {
    let mocks = Mocks::start();
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    bystander.set_nonblocking(true).unwrap();
    let address = bystander.local_addr().unwrap();
    for line in [
        format!("CONNECT {address}"),
        format!("GET http://{address}/"),
    ] {
        assert!(
            mocks
                .raw(&format!("{line} HTTP/1.1\r\n\r\n"))
                .starts_with("HTTP/1.1 403")
        );
    }
    assert!(bystander.accept().is_err());
    assert_eq!(mocks.get("calls")[1]["action"], "refused");
}

#[test]
fn recorded_traffic_holds_no_credential() {
    let mocks = Mocks::start();
    mocks.sign_in(
        "https://login.microsoftonline.com/acme/oauth2/v2.0/token",
        200,
    );
    mocks.create_star("ApiToken hunter2");
    mocks.send(
        "POST",
        "https://s1.mock.test/login?key=hunter2",
        "",
        "password=hunter2",
    );
    mocks.raw("GET http://me:hunter2@s1.mock.test/?key=hunter2 HTTP/1.1\r\n\r\n");
    let calls = mocks.get("calls");
    assert_eq!(calls.as_array().unwrap().len(), 4);
    assert!(!format!("{calls}{}", mocks.get("rules")).contains("hunter2"));
}
