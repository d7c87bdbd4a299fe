//! The runner when the way to the host breaks, or the operator presses Ctrl-C.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::support::*;

#[derive(Clone, Copy)]
enum Fate {
    Forward,
    /// The host gets the request, and the runner no answer.
    LoseAnswer,
    Hang,
    /// Forwarded with the operator's key in place of the second tenant's.
    PromoteNeighbour,
    Answer(&'static str),
}

/// Stands in front of `host`, and asks `fate` about each request. The runner sends one a connection.
fn relay(host: &Host, fate: impl Fn(&str) -> Fate + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let upstream = Arc::new((host.url.replace("http://", ""), fate));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = Arc::clone(&upstream);
            std::thread::spawn(move || relay_one(&client, &upstream.0, &upstream.1));
        }
    });
    url
}

fn relay_one(
    mut client: &TcpStream,
    upstream: &str,
    fate: &impl Fn(&str) -> Fate,
) -> std::io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(client), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let length = request
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader
        .by_ref()
        .take(length.unwrap_or(0))
        .read_to_string(&mut request)?;
    let forward = |request: &str| {
        let (mut host, mut answer) = (TcpStream::connect(upstream)?, Vec::new());
        host.write_all(
            request
                .replacen("\r\n", "\r\nconnection: close\r\n", 1)
                .as_bytes(),
        )?;
        host.read_to_end(&mut answer).map(|_| answer)
    };
    match fate(&request) {
        Fate::Forward => client.write_all(&forward(&request)?),
        Fate::PromoteNeighbour => {
            client.write_all(&forward(&request.replace(NEIGHBOUR, OPERATOR))?)
        }
        Fate::LoseAnswer => forward(&request).map(drop),
        Fate::Hang => reader.read_to_end(&mut Vec::new()).map(drop),
        Fate::Answer(raw) => client.write_all(raw.as_bytes()),
    }
}

const HTML: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n\r\n<h1>Sign in</h1>";
const GATEWAY: &str =
    "HTTP/1.1 403 Forbidden\r\ncontent-type: application/json\r\n\r\n{\"message\":\"no\"}";
const MISHAPS: [(Fate, &str); 6] = [
    (Fate::Answer(HTML), "text/html"),
    (Fate::Answer(GATEWAY), "403"),
    (
        Fate::Answer("\u{1}\u{2} not HTTP at all\r\n\r\n"),
        "not HTTP",
    ),
    (
        Fate::Answer("HTTP/1.1 502 Bad Gateway\r\n\r\n"),
        "unavailable",
    ),
    (Fate::LoseAnswer, "connection closed"),
    (Fate::Hang, "timed out"),
];

#[test]
fn a_host_that_never_answers_properly_gets_no_verdict() {
    let host = Host::start(&[]);
    for (fate, reason) in MISHAPS {
        let timeout = if matches!(fate, Fate::Hang) {
            "0.2"
        } else {
            "30"
        };
        let report = Report::of("run", &relay(&host, move |_| fate), &["--timeout", timeout]);
        report.assert_no_verdict(reason);
        assert_eq!(report.names("executed-pass"), [""; 0]);
    }
}

#[test]
fn a_mishap_in_mid_walk_blocks_and_the_incumbent_is_put_back() {
    for (fate, reason) in MISHAPS
        .into_iter()
        .filter(|(fate, _)| !matches!(fate, Fate::Hang))
    {
        let host = Host::start(&[]);
        let is_adjustment =
            |request: &str| request.contains(r#""adjust-canary","canaryPercent":0"#);
        let url = relay(&host, move |request| {
            if is_adjustment(request) {
                fate
            } else {
                Fate::Forward
            }
        });
        Report::of("run", &url, &[]).assert_no_verdict(reason);
        assert_eq!(host.records(AGENT)[1]["state"], "rolled-back", "{reason}");
        assert_eq!(host.serving(FIXTURE), "1.0.0", "{reason}");
    }
}

#[test]
fn a_second_key_of_the_same_tenant_is_no_breach_of_privacy() {
    let host = Host::start(&[]);
    let url = relay(&host, |_| Fate::PromoteNeighbour);
    Report::of("run", &url, &[]).assert_no_verdict("belongs to the same tenant");
}

/// Runs until the host is about to get a request that holds all of `marks`, and presses Ctrl-C.
fn interrupt(host: &Host, verb: &str, options: &[&str], marks: &'static [&str]) {
    let runner = Arc::new(OnceLock::<u32>::new());
    let (pid, pressed) = (Arc::clone(&runner), AtomicBool::new(false));
    let url = relay(host, move |request| {
        if marks.iter().all(|mark| request.contains(mark)) && !pressed.swap(true, Ordering::SeqCst)
        {
            // SAFETY: `kill` touches no memory, and the process is our child, waiting on this request.
            unsafe { libc::kill(pid.wait().cast_signed(), libc::SIGINT) };
            // The signal is handled on a thread of its own.
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        Fate::Forward
    });
    let child = Report::command(verb, &url, options).spawn().unwrap();
    runner.set(child.id()).unwrap();
    Report::from(child.wait_with_output().unwrap()).assert_no_verdict("interrupted");
}

#[test]
fn ctrl_c_leaves_the_incumbent_serving() {
    let moments: [(&str, &[&str]); 5] = [
        ("run", &["idempotency-key", r#""toState":"active""#]),
        ("run", &[r#""adjust-canary","canaryPercent":0"#]),
        ("run", &["reader-key", r#""transition":"promote"}"#]),
        (
            "run",
            &[r#""version":"1.4.0","transition":"promote","channel":"stable""#],
        ),
        (
            "explore",
            &[
                "operator-key",
                r#""transition":"promote""#,
                r#""channel":"stable""#,
            ],
        ),
    ];
    for variant in ["oauth-lane", "displaced-is-deprecated"] {
        for (verb, marks) in moments {
            let host = Host::start(&["--variant", variant]);
            interrupt(&host, verb, &[], marks);
            assert_eq!(host.serving(FIXTURE), "1.0.0", "{variant} at {marks:?}");
            assert!(
                host.records(AGENT)
                    .iter()
                    .all(|record| record["state"] != "paused")
            );
        }
    }
}

#[test]
fn ctrl_c_leaves_no_approval_waiting() {
    let host = Host::start(&[]);
    interrupt(
        &host,
        "run",
        &["--gated-agent", GATED_AGENT, "--leg", "*approval*"],
        &[GATED_AGENT, r#""toState":"active""#],
    );
    assert_eq!(
        host.get("/runs?status=waiting-approval").body["runs"],
        serde_json::json!([])
    );
    assert_eq!(host.records(GATED_AGENT)[1]["state"], "staged");
}
