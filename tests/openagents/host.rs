//! A `serve openagents` process, and a small client for it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::SHAKEDOWN;

pub struct Host {
    child: Child,
    pub url: String,
    pub target_file: PathBuf,
    target: toml::Table,
    agent: ureq::Agent,
}

impl Host {
    /// Its target file and its log go in `folder`, which is also its working directory.
    pub fn start(folder: &Path, options: &[&str]) -> Self {
        let target_file = folder.join("target.toml");
        let log = File::options()
            .create(true)
            .append(true)
            .open(folder.join("log"));
        let mut child = Command::new(SHAKEDOWN)
            .args(["serve", "openagents", "--write-target", "target.toml"])
            .args(options)
            .current_dir(folder)
            .stdout(Stdio::piped())
            .stderr(log.unwrap())
            .spawn()
            .unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut url)
            .unwrap();
        assert!(
            url.starts_with("http://127.0.0.1:"),
            "{}",
            std::fs::read_to_string(folder.join("log")).unwrap()
        );
        let target = std::fs::read_to_string(&target_file)
            .unwrap()
            .parse()
            .unwrap();
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .into();
        Self {
            child,
            url: url.trim().into(),
            target_file,
            target,
            agent,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn token<'a>(&'a self, who: &'a str) -> &'a str {
        self.target["tokens"]
            .get(who)
            .map_or(who, |token| token.as_str().unwrap())
    }

    /// `who` is a key of the target file, or a token. `route` is a method and a path below the repository.
    pub fn try_send(
        &self,
        who: &str,
        route: &str,
        body: String,
    ) -> Result<(u16, Value), ureq::Error> {
        let (method, path) = route.split_once(' ').unwrap();
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{}/api/v1/repos/harbor/ledger/{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token(who)));
        let mut response = match method {
            "GET" => self.agent.run(request.body(())?)?,
            _ => self.agent.run(request.body(body)?)?,
        };
        let body = serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap();
        Ok((response.status().as_u16(), body))
    }

    pub fn send(&self, who: &str, route: &str, body: &Value) -> (u16, Value) {
        self.try_send(who, route, body.to_string()).unwrap()
    }

    pub fn ok(&self, who: &str, route: &str, body: &Value) -> Value {
        let (status, body) = self.send(who, route, body);
        assert!(status < 300, "{route}: {status} {body}");
        body
    }

    pub fn get(&self, path: &str) -> Value {
        self.ok("owner", &format!("GET {path}"), &Value::Null)
    }

    pub fn environment(&self, name: &str, protection: &Value) {
        let body = json!({ "kind": "preview", "provider": "fake", "protection": protection });
        self.ok(
            "owner",
            &format!("PUT deployment-environments/{name}"),
            &body,
        );
    }

    pub fn intent(&self, environment: &str, key: &str) -> Value {
        json!({
            "environment": environment,
            "commit_sha": self.target["repos"]["private"]["commits"][0].as_str(),
            "artifact_digest": format!("sha256:{}", "ab".repeat(32)),
            "source_ref": "refs/heads/trunk",
            "idempotency_key": format!("key-for-{key}"),
        })
    }

    pub fn runs(&self) -> Vec<Value> {
        let (mut runs, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("deployments?limit=100&cursor={cursor}"));
            runs.extend_from_slice(page["deployments"].as_array().unwrap());
            match page["cursor"].as_str() {
                Some(next) => cursor = next.into(),
                None => return runs,
            }
        }
    }

    /// The states that a run went through, after checking that its events are whole and chain.
    pub fn path_of(&self, run: &Value) -> Vec<Value> {
        let page = self.get(&format!("deployments/{}/events?limit=100", id(run)));
        let mut path = Vec::new();
        for (event, sequence) in page["events"].as_array().unwrap().iter().zip(1..) {
            assert_eq!(event["sequence"], sequence, "{page}");
            if !event["to_state"].is_null() {
                assert_eq!(
                    &event["from_state"],
                    path.last().unwrap_or(&Value::Null),
                    "{page}"
                );
                path.push(event["to_state"].clone());
            }
        }
        path
    }

    pub fn wait_for(&self, run: &Value, state: &str) -> Value {
        eventually(state, || {
            Some(self.get(&format!("deployments/{}", id(run)))).filter(|run| run["state"] == state)
        })
    }

    pub fn wait_until_idle(&self) {
        let none_are =
            |state| self.get(&format!("deployments?state={state}"))["deployments"] == json!([]);
        eventually("an empty queue", || {
            (none_are("queued") && none_are("deploying")).then_some(())
        });
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

pub fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

pub fn eventually<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Signals a child of this test.
pub fn signal(name: &str, pid: u32) {
    let status = Command::new("sh")
        .args(["-c", &format!("kill -{name} {pid}")])
        .status();
    assert!(status.unwrap().success());
}
