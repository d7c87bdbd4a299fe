//! A served reference host, a client for it, and the runner as a child process.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

pub const OPERATOR: &str = "operator-key-0001";
pub const READER: &str = "reader-key-0002";
pub const NEIGHBOUR: &str = "neighbour-key-0003";
pub const APPROVER: &str = "approver-key-0004";
pub const KEYS: [(&str, &str); 4] = [
    ("OPENWOP_API_KEY", OPERATOR),
    ("OPENWOP_TEST_LOW_SCOPE_KEY", READER),
    ("OPENWOP_TEST_TENANT_B_API_KEY", NEIGHBOUR),
    ("OPENWOP_TEST_APPROVER_KEY", APPROVER),
];

pub const FIXTURE: &str = "conformance-agent-channel-dispatch";
pub const AGENT: &str = "core.conformance.channel-agent";
pub const GATED_AGENT: &str = "shakedown.gated-agent";

pub fn shakedown(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
    command.args(arguments).env_clear().envs(KEYS);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub struct Host {
    child: Child,
    pub url: String,
    agent: ureq::Agent,
}

pub struct Answer {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Value,
}

impl Host {
    pub fn start(options: &[&str]) -> Self {
        let mut child = shakedown(&["serve", "openwop"])
            .args(options)
            .spawn()
            .unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut url)
            .unwrap();
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None);
        Self {
            child,
            url: url.trim().to_owned(),
            agent: config.build().into(),
        }
    }

    /// With the operator's key unless `headers` has another.
    pub fn open(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<&str>,
    ) -> http::Response<ureq::Body> {
        let mut request = http::Request::builder().uri(format!("{}{path}", self.url));
        if !headers.iter().any(|(name, _)| *name == "authorization") {
            request = request.header("authorization", format!("Bearer {OPERATOR}"));
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        match body {
            Some(body) => self.agent.run(request.method("POST").body(body).unwrap()),
            None => self.agent.run(request.body(()).unwrap()),
        }
        .unwrap()
    }

    pub fn send(&self, path: &str, headers: &[(&str, &str)], body: Option<&Value>) -> Answer {
        let (head, mut body) = self
            .open(path, headers, body.map(Value::to_string).as_deref())
            .into_parts();
        let body = serde_json::from_slice(&body.read_to_vec().unwrap()).unwrap_or_default();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body,
        }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(path, &[], None)
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send(path, &[], Some(&body))
    }

    pub fn records(&self, agent: &str) -> Vec<Value> {
        self.get(&deployments(agent))
            .body
            .as_array()
            .unwrap()
            .clone()
    }

    /// Promotes a draft three times, and gives the last answer.
    pub fn release(&self, agent: &str, version: &str, channel: &str) -> Answer {
        let promote = json!({ "version": version, "transition": "promote", "channel": channel });
        let step = || self.post(&deployments(agent), promote.clone());
        let [.., last] = [step(), step(), step()];
        last
    }

    pub fn events(&self, run_id: &Value) -> Vec<Value> {
        self.get(&format!("{}/events/poll", run_path(run_id))).body["events"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The version that a new run of a workflow takes.
    pub fn serving(&self, workflow: &str) -> Value {
        let created = self.post("/runs", json!({ "workflowId": workflow }));
        let events = self.events(&created.body["runId"]);
        let invocation = events
            .iter()
            .find(|event| event["type"] == "agent.invocation-started");
        invocation.unwrap()["payload"]["resolvedAgentVersion"].clone()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

pub fn deployments(agent: &str) -> String {
    format!("/agents/{agent}/deployments")
}

pub fn run_path(run_id: &Value) -> String {
    format!("/runs/{}", run_id.as_str().unwrap().replace('/', "~2F"))
}

/// The outcome of `run` or `explore`.
pub struct Report {
    pub exit: i32,
    pub json: Value,
}

impl Report {
    pub fn command(verb: &str, url: &str, options: &[&str]) -> Command {
        let mut command = shakedown(&[verb, "openwop", "--json", "--url", url]);
        command.args(options);
        command
    }

    pub fn of(verb: &str, url: &str, options: &[&str]) -> Self {
        Self::from(Self::command(verb, url, options).output().unwrap())
    }

    pub fn from(output: Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let json = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("no report: {stderr}"));
        Self {
            exit: output.status.code().unwrap(),
            json,
        }
    }

    pub fn legs(&self, result: &str) -> Vec<&Value> {
        let legs = self.json["results"]["requirements"].as_array().unwrap();
        legs.iter().filter(|leg| leg["result"] == result).collect()
    }

    /// The last part of the id of each leg with this result.
    pub fn names(&self, result: &str) -> Vec<&str> {
        self.legs(result)
            .iter()
            .filter_map(|leg| leg["id"].as_str()?.rsplit('.').next())
            .collect()
    }

    #[track_caller]
    pub fn assert_conforms(&self, context: &str) {
        let trouble = [self.legs("executed-fail"), self.legs("blocked")].concat();
        assert_eq!(self.exit, 0, "{context}: {trouble:#?}");
    }

    #[track_caller]
    pub fn assert_no_verdict(&self, reason: &str) {
        assert_eq!((self.exit, self.legs("executed-fail")), (3, Vec::new()));
        let explains = |leg: &&Value| leg["detail"].as_str().unwrap().contains(reason);
        let unmeasured = [self.legs("blocked"), self.legs("inapplicable")].concat();
        assert!(
            unmeasured.iter().any(explains),
            "no `{reason}` in {:#?}",
            unmeasured.first()
        );
    }
}
