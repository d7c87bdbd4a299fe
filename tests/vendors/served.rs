//! A running `shakedown serve vendors`, and a client for it. The deploy tests use it too.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

pub const CONTROL: &str = "https://mocks.shakedown.invalid";
pub const SHAKEDOWN: &str = env!("CARGO_BIN_EXE_shakedown");

/// Sends Ctrl-C to a child of this test.
pub fn interrupt(child: &Child) {
    let status = Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status();
    assert!(status.unwrap().success());
}

pub struct Mocks {
    server: Child,
    pub url: String,
    pub ca_file: PathBuf,
    pub agent: ureq::Agent,
}

impl Mocks {
    pub fn start() -> Self {
        let mut server = Command::new(SHAKEDOWN)
            .args(["serve", "vendors"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let url = lines.next().unwrap();
        let variables: HashMap<String, String> = lines
            .map_while(|line| {
                let assignment = shlex::split(line.strip_prefix("export ")?)?.concat();
                assignment
                    .split_once('=')
                    .map(|(name, value)| (name.into(), value.into()))
            })
            .collect();
        assert_eq!(variables["SHAKEDOWN_VENDOR_MOCKS"], url);
        let ca_file = PathBuf::from(&variables["SHAKEDOWN_VENDOR_CA"]);
        let ca = Certificate::from_pem(&std::fs::read(&ca_file).unwrap()).unwrap();
        #[expect(deprecated, reason = "ring is the one provider in this build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::new_with_certs(&[ca]));
        let agent = ureq::Agent::config_builder()
            .proxy(Some(ureq::Proxy::new(&variables["HTTPS_PROXY"]).unwrap()))
            .tls_config(tls.build())
            .http_status_as_error(false)
            .build()
            .into();
        Self {
            server,
            url,
            ca_file,
            agent,
        }
    }

    /// The status and the JSON body; status 0 if the connection was lost.
    pub fn send(
        &self,
        method: &str,
        url: &str,
        authorization: &str,
        body: impl ToString,
    ) -> (u16, Value) {
        let request = http::Request::builder()
            .method(method)
            .uri(url)
            .header("authorization", authorization);
        match self.agent.run(request.body(body.to_string()).unwrap()) {
            Ok(mut reply) => {
                let text = reply.body_mut().read_to_string().unwrap();
                (
                    reply.status().as_u16(),
                    serde_json::from_str(&text).unwrap_or_default(),
                )
            }
            Err(_) => (0, Value::Null),
        }
    }

    pub fn get(&self, route: &str) -> Value {
        self.send("GET", &format!("{CONTROL}/{route}"), "", "").1
    }

    pub fn script(&self, trouble: &Value) -> u16 {
        self.send("PUT", &format!("{CONTROL}/trouble"), "", json!([trouble]))
            .0
    }
}

impl Drop for Mocks {
    fn drop(&mut self) {
        interrupt(&self.server);
        self.server.wait().unwrap();
    }
}
