//! Sending a request, and the rules that bind every answer.

use std::cell::RefCell;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::judge::{Judge, fits};
use super::offer::Offer;
use crate::net::{Reply, Request};
use crate::openwop::legs::catalogue::{ERROR_BODY, NO_CREDENTIAL_ECHO, VERSION_HEADER};
use crate::openwop::target::{API_KEY, Endpoint, LOW_SCOPE_KEY, TENANT_B_KEY};
use crate::runner::{Probe, Step, Stop};

const WRONG_KEY: &str = "shakedown-key-that-no-host-issued";
/// How many copies of a request make a race.
const RACERS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Caller {
    #[default]
    Operator,
    /// Lacks `deploy:*`. It may belong to any tenant.
    LowScope,
    /// Belongs to a second tenant.
    Neighbour,
    Approver,
    WrongKey,
    Nobody,
}

#[derive(Clone)]
pub struct Call {
    pub caller: Caller,
    pub request: Request,
    pub reply: Reply,
    /// Null unless the reply is JSON.
    pub body: Value,
}

impl Call {
    pub fn status(&self) -> u16 {
        self.reply.status
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status())
    }

    /// The error code, also from the nested form, which is reported once as a malformed error.
    pub fn code(&self) -> &str {
        let error = &self.body["error"];
        error
            .as_str()
            .or(error["code"].as_str())
            .unwrap_or_default()
    }

    pub fn is(&self, status: u16, code: &str) -> bool {
        self.status() == status && self.code() == code
    }

    pub fn is_replay(&self) -> bool {
        self.reply.header("openwop-idempotent-replay") == Some("true")
    }

    pub fn expect(&self, probe: &Probe, status: u16, code: &str) -> Step {
        probe.check(self.is(status, code), format_args!("{status} {code}"), self)
    }

    pub fn expect_ok(&self, probe: &Probe) -> Step {
        probe.check(self.status() == 200, 200, self)
    }

    /// Whether the host's operation answered, and not a proxy or a web server in front of it.
    fn reached_the_host(&self) -> bool {
        let kind = self.reply.header("content-type").unwrap_or_default();
        let looks_right = match self.status() {
            200..300 => !self.body.is_null() || kind.starts_with("text/event-stream"),
            400..500 => !self.code().is_empty(),
            _ => false,
        };
        !kind.starts_with("text/html")
            && (looks_right || self.reply.header("openwop-version").is_some())
    }
}

/// The answer in a few words, such as `409 deployment_state_conflict`.
impl Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code(), self.reply.header("content-type")) {
            ("", Some(kind)) if kind.starts_with("text/event-stream") => {
                write!(f, "{} with an event stream", self.status())
            }
            ("", Some(kind)) if self.body.is_null() => write!(
                f,
                "{} with a body in {kind} that is not JSON",
                self.status()
            ),
            ("", _) => write!(f, "{}", self.status()),
            (code, _) => write!(f, "{} {code}", self.status()),
        }
    }
}

impl Endpoint {
    /// The caller's key. One that the operator did not provide blocks whatever needs it.
    pub fn key_of(&self, caller: Caller) -> Step<Option<&str>> {
        let (key, variable) = match caller {
            Caller::Nobody => return Ok(None),
            Caller::WrongKey => return Ok(Some(WRONG_KEY)),
            Caller::LowScope => (&self.keys.low_scope, LOW_SCOPE_KEY),
            Caller::Neighbour => (&self.keys.neighbour, TENANT_B_KEY),
            Caller::Approver if self.keys.approver.is_some() => {
                return Ok(self.keys.approver.as_deref());
            }
            Caller::Operator | Caller::Approver => (&self.keys.operator, API_KEY),
        };
        key.as_deref()
            .map(Some)
            .ok_or_else(|| Stop::blocked(format_args!("{variable} is not set")))
    }

    /// Sends a request and judges nothing.
    pub fn call(&self, probe: &Probe, caller: Caller, mut request: Request) -> Step<Call> {
        if !request
            .headers
            .iter()
            .any(|(name, _)| name == "OpenWOP-Version")
        {
            request = request.header("OpenWOP-Version", "2.0");
        }
        if let Some(key) = self.key_of(caller)? {
            request = request.bearer(key);
        }
        let reply = self.client.send(probe, &request)?;
        Ok(Call {
            caller,
            body: reply.json().unwrap_or_default(),
            request,
            reply,
        })
    }
}

pub struct Api<'a> {
    pub endpoint: &'a Endpoint,
    pub offer: &'a Offer,
    pub judge: Judge<'a>,
    /// Carries the requests and the waits.
    pub probe: &'a Probe,
    /// Learned from accepted transitions, since their names are the host's choice.
    pub management_workflows: RefCell<Vec<Value>>,
    /// Why the host stopped answering. Later requests are not left to time out one by one.
    lost: RefCell<Option<Stop>>,
}

impl<'a> Api<'a> {
    pub fn new(
        endpoint: &'a Endpoint,
        offer: &'a Offer,
        judge: Judge<'a>,
        probe: &'a Probe,
    ) -> Self {
        Self {
            endpoint,
            offer,
            judge,
            probe,
            management_workflows: RefCell::default(),
            lost: RefCell::default(),
        }
    }

    pub fn get(&self, path: &str) -> Step<Call> {
        self.send(Caller::Operator, Request::get(path))
    }

    pub fn send(&self, caller: Caller, request: Request) -> Step<Call> {
        self.check_ready(caller)?;
        self.receive(self.endpoint.call(self.probe, caller, request))
    }

    /// Sends copies of one request at the same moment.
    pub fn race(&self, request: &Request) -> Step<Vec<Call>> {
        self.check_ready(Caller::Operator)?;
        let (endpoint, probe) = (self.endpoint, self.probe);
        let start = std::sync::Barrier::new(RACERS);
        let calls = crate::runner::map_on_threads(&[(); RACERS], RACERS, |()| {
            start.wait();
            endpoint.call(probe, Caller::Operator, request.clone())
        });
        calls.into_iter().map(|call| self.receive(call)).collect()
    }

    fn check_ready(&self, caller: Caller) -> Step {
        self.endpoint.key_of(caller)?;
        self.lost.borrow().clone().map_or(Ok(()), Err)
    }

    fn receive(&self, call: Step<Call>) -> Step<Call> {
        let call = call.inspect_err(|stop| drop(self.lost.replace(Some(stop.clone()))))?;
        let Request { method, path, .. } = &call.request;
        if !call.reached_the_host() {
            return Err(Stop::Blocked(format!(
                "{method} {path} was answered {call}, which is no OpenWOP answer"
            )));
        }
        if call.caller == Caller::Operator && call.status() == 401 {
            return Err(Stop::Blocked(format!(
                "the host does not accept {API_KEY} ({call})"
            )));
        }
        self.inspect(&call)?;
        Ok(call)
    }

    pub fn inspect(&self, call: &Call) -> Step {
        self.judge.rule(VERSION_HEADER, &[call], |probe| {
            let named = call.reply.header("openwop-version");
            let is_number = |text: &str| text.parse::<u32>().is_ok();
            // A refusal of our version may name whichever major the host prefers.
            let fits = |(major, minor)| (major == "2" || call.status() == 406) && is_number(minor);
            let holds = named
                .and_then(|version| version.split_once('.'))
                .is_some_and(fits);
            probe.check(
                holds,
                "the header OpenWOP-Version: 2.<minor>",
                named.unwrap_or("no such header"),
            )
        })?;
        if call.status() >= 400 {
            self.judge.rule(ERROR_BODY, &[call], |probe| {
                fits(probe, "error", &call.body)
            })?;
        }
        self.judge.rule(NO_CREDENTIAL_ECHO, &[call], |probe| {
            let text = call.reply.text();
            let echoed = self
                .endpoint
                .keys
                .all()
                .chain([WRONG_KEY])
                .any(|key| echoes(&text, key));
            probe.check(!echoed, "a body without credentials", "a key in it")
        })
    }
}

/// A test key may be a plain word such as `test`, which a body can hold for other reasons.
fn echoes(text: &str, key: &str) -> bool {
    let is_plain_word =
        key.len() < 4 || key.len() < 12 && key.chars().all(|c| c.is_ascii_alphabetic());
    let continues = |c: char| c.is_ascii_alphanumeric() || "-/".contains(c);
    text.match_indices(key).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + key.len()..]);
        let stands_alone =
            key.len() >= 20 || !before.ends_with(continues) && !after.starts_with(continues);
        stands_alone && (!is_plain_word || before.ends_with("Bearer "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_told_apart_from_the_words_around_it() {
        assert!(echoes(r#"{"principal":"key:k-main"}"#, "k-main"));
        assert!(echoes(r#"{"reason":"Bearer test"}"#, "test"));
        assert!(echoes(
            "user-0123456789abcdefghij-1",
            "0123456789abcdefghij"
        ));
        assert!(!echoes(r#"{"state":"test"}"#, "test"));
        assert!(!echoes(r#"{"subjectId":"k-main-owner"}"#, "k-main"));
    }
}
