//! What `run`, `explore` and `sabotage` do for every suite.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;

use serde_json::Value;

use crate::support::*;

const KEYS: [(&str, &str); 3] = [
    ("OPENWOP_API_KEY", "planted-operator-key"),
    ("OPENWOP_TEST_LOW_SCOPE_KEY", "planted-reader-key"),
    ("OPENWOP_TEST_TENANT_B_API_KEY", "planted-neighbour-key"),
];
const SKIP_LEG: &str = "openwop.requirement.0082.promote-skip-refused";

struct Served {
    child: Child,
    url: String,
}

impl Served {
    fn start(scratch: &Scratch, arguments: &[&str]) -> Self {
        let mut child = scratch
            .command(&[&["serve"], arguments].concat())
            .envs(KEYS)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self { child, url }
    }

    fn judge(&self, scratch: &Scratch, arguments: &[&str]) -> Outcome {
        finish(
            scratch
                .command(arguments)
                .args(["--url", &self.url])
                .envs(KEYS),
        )
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// The first fault that a leg is known to catch.
fn fault_caught_by(scratch: &Scratch, leg: &str) -> String {
    let topic = scratch.run(&["explain", "--json", leg]).json();
    let mut sections = topic["topics"][0]["sections"].as_array().unwrap().iter();
    let faults = sections
        .find(|section| section["title"] == "Example faults that it catches")
        .unwrap();
    faults["text"]
        .as_str()
        .unwrap()
        .split(':')
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn a_filter_makes_the_run_partial_and_a_typo_is_an_error() {
    let scratch = Scratch::empty();
    scratch
        .run(&["run", "--leg", "list-val*"])
        .is(0, "This run is partial");
    scratch
        .run(&["run", "--leg", "*list-valid", "--leg", "no-such*"])
        .is(2, "no leg matches `no-such*`");
    scratch
        .run(&["run", "--url", "http://127.0.0.1:1"])
        .is(2, "--url needs the suite");
    scratch
        .run(&["run", "openwop", "--url", "http://me:planted@127.0.0.1:1"])
        .is(2, "must not hold a user name");
}

#[test]
fn a_shard_that_a_deploy_empties_on_its_way_may_lose_its_unknown_keys() {
    let scratch = Scratch::empty();
    scratch.write(
        "walks/moved.yaml",
        "suite: opentide
id: local.moved
requirement: A rule can move to another platform in one deploy.
walk:
  - shards: {alpha: {crowdstrike: {acme: f00d}, root: {x_owner: soc}}}
  - rule: {name: alpha, platforms: [crowdstrike, sentinel_one], statuses: {crowdstrike: REMOVED}}
  - deploy: {}
",
    );
    scratch
        .run(&["run", "opentide", "--scenarios", "walks"])
        .is(0, "1 passed");
}

#[test]
fn a_baseline_excuses_a_failure_until_it_passes() {
    let scratch = Scratch::empty();
    scratch.write("known", format!("\u{feff}# known\r\n{SKIP_LEG}  # why\r\n"));
    let arguments = ["run", "openwop", "--leg", SKIP_LEG, "--baseline", "known"];
    let faulty = Served::start(
        &scratch,
        &["openwop", "--fault", &fault_caught_by(&scratch, SKIP_LEG)],
    );
    faulty.judge(&scratch, &arguments).is(0, "in the baseline");
    scratch.run(&arguments).is(1, "passes now");
    scratch.write("known", "openwop.no-such-leg");
    scratch.run(&arguments).is(2, "known:1");
}

#[test]
fn failures_reach_every_report_and_planted_credentials_reach_none() {
    for (suite, leg) in [("openwop", SKIP_LEG), ("openagents", "grant-context")] {
        let scratch = Scratch::empty();
        let fault = fault_caught_by(&scratch, leg);
        let (serve, target): (&[&str], &[&str]) = match suite {
            "openagents" => (
                &["--write-target", "target.toml"],
                &["--target", "target.toml"],
            ),
            _ => (&[], &[]),
        };
        let host = Served::start(&scratch, &[&[suite, "--fault", &fault], serve].concat());
        let outcome = host.judge(
            &scratch,
            &[
                &["run", suite, "--leg", leg, "-v", "--report", "out"],
                target,
            ]
            .concat(),
        );
        outcome.is(1, &format!("shakedown run {suite} --url {}", host.url));

        let reports = ["report.json", "junit.xml", "report.md", "report.html"]
            .map(|name| scratch.read(format!("out/{name}")));
        assert_fits(
            "schemas/run-report.schema.json",
            &serde_json::from_str::<Value>(&reports[0]).unwrap(),
        );
        for text in reports.iter().chain([&(outcome.stdout + &outcome.stderr)]) {
            assert!(text.contains("Authorization: [redacted]"), "{text}");
            assert!(
                ["planted-", "oa_pat_", "oa_wfg_"]
                    .iter()
                    .all(|secret| !text.contains(secret)),
                "{text}"
            );
        }
    }
}

#[test]
fn a_failing_walk_is_shrunk_saved_and_replayed() {
    let scratch = Scratch::empty();
    let fault = fault_caught_by(&scratch, "apr-self");
    let host = Served::start(
        &scratch,
        &[
            "openagents",
            "--fault",
            &fault,
            "--write-target",
            "target.toml",
        ],
    );
    let explore = |out| {
        host.judge(
            &scratch,
            &[
                "explore",
                "openagents",
                "--target",
                "target.toml",
                "--json",
                "--out",
                out,
            ],
        )
    };
    assert_fits("schemas/run-report.schema.json", &explore("a").json());
    assert_eq!(explore("b").exit, 1);

    let name = scratch
        .path("a")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name()
        .into_string()
        .unwrap();
    let saved = scratch.read(format!("a/{name}"));
    assert_eq!(saved, scratch.read(format!("b/{name}")));
    assert!(saved.matches("\n  - ").count() <= 5, "{saved}");
    host.judge(
        &scratch,
        &[
            "run",
            "openagents",
            "--target",
            "target.toml",
            "--scenarios",
            "a",
        ],
    )
    .is(1, "1 failed");
    scratch.run(&["run", "--scenarios", "a"]).is(0, "1 passed");
}

/// Answers every request over TLS as a host that has only version 1. Returns its URL and certificate.
fn tls_host() -> (String, String) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[expect(deprecated, reason = "ring is the one provider in this build")]
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into());
    let (config, listener) = (
        Arc::new(config.unwrap()),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let body = r#"{"protocolVersion":"1.0"}"#;
        for socket in listener.incoming().flatten() {
            let mut stream = rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                socket,
            );
            let reply = format!(
                "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
            drop(
                stream
                    .read(&mut [0; 4096])
                    .and_then(|_| stream.write_all(reply.as_bytes())),
            );
        }
    });
    (url, identity.cert.pem())
}

#[test]
fn a_private_authority_is_trusted_only_when_named() {
    let (scratch, (url, certificate)) = (Scratch::empty(), tls_host());
    scratch.write("ca.pem", certificate);
    scratch
        .run(&["run", "openwop", "--url", &url])
        .is(3, "--ca-cert");
    scratch
        .run(&["run", "openwop", "--url", &url, "--ca-cert", "ca.pem"])
        .is(3, "no leg applied");
}
