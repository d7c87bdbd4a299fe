//! The reference host before it starts, with the seams at which it can be altered.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use http::{HeaderMap, HeaderValue, Method};
use serde_json::Value;

use super::variants;
use crate::net::Server;
use crate::net::server::{Request, Response};
use crate::openwop::reference::agent::{Agent, CHANNEL_AGENT};
use crate::openwop::reference::auth::HOME_TENANT;
use crate::openwop::reference::config::Config;
use crate::openwop::reference::lifecycle::Rules;
use crate::openwop::reference::store::{Memory, Store};
use crate::openwop::reference::{self, Host};
use crate::runner::Build;
use crate::text;

type Layer = Box<dyn Fn(&Next, Request) -> Response + Send + Sync>;

pub struct Rig {
    pub config: Config,
    pub rules: Rules,
    /// The path that the host's base URL ends in.
    pub base_path: &'static str,
    /// Stands between the host and its store.
    pub save: fn(&Memory, &Agent) -> bool,
    /// Gives the fixture agent a past.
    pub seed: fn(&mut Agent),
    /// Innermost first.
    layers: Vec<Layer>,
}

/// The rest of the way to the host.
pub struct Next<'a> {
    pub host: &'a Arc<Host>,
    layers: &'a [Layer],
}

impl Next<'_> {
    pub fn call(&self, request: Request) -> Response {
        match self.layers.split_last() {
            Some((layer, layers)) => layer(
                &Next {
                    host: self.host,
                    layers,
                },
                request,
            ),
            None => self.host.handle(&request),
        }
    }

    /// Changes the fixture agent behind the host's back.
    pub fn tamper(&self, change: impl FnOnce(&mut Agent)) {
        if let Some(mut agent) = self.host.store.load(HOME_TENANT, CHANNEL_AGENT) {
            change(&mut agent);
            self.host.store.save(&agent);
        }
    }
}

/// A response, opened up for rewriting.
pub struct Answer<'a> {
    pub request: &'a Request,
    pub status: u16,
    pub headers: &'a mut HeaderMap,
    pub body: Value,
}

impl Answer<'_> {
    pub fn is(&self, code: &str) -> bool {
        self.body["error"] == code
    }

    pub fn recode(&mut self, status: u16, code: &str) {
        self.status = status;
        self.body["error"] = code.into();
    }

    pub fn challenge(&mut self, challenge: &'static str) {
        self.headers
            .insert("www-authenticate", HeaderValue::from_static(challenge));
    }
}

impl Rig {
    pub fn new(config: Config, build: Build) -> Result<Self> {
        let mut rig = Self {
            config,
            rules: Rules::CONTRACT,
            base_path: "",
            save: Memory::save,
            seed: |_| {},
            layers: Vec::new(),
        };
        let fault = build
            .fault
            .map(|name| named("fault", name, super::all(), |fault| fault.name))
            .transpose()?;
        for name in fault
            .and_then(|fault| fault.variant)
            .filter(|name| build.variant != Some(name))
            .into_iter()
            .chain(build.variant)
        {
            (named("variant", name, variants::all(), |variant| variant.name)?.fit)(&mut rig);
        }
        fault.inspect(|fault| (fault.fit)(&mut rig));
        Ok(rig)
    }

    /// Starts the host, and gives its base URL.
    pub fn serve(self, address: SocketAddr) -> Result<(Server, String)> {
        let Self {
            config,
            rules,
            base_path,
            save,
            seed,
            layers,
        } = self;
        let store = Decorated {
            memory: Memory::seeded(config.drafts),
            save,
        };
        if let Some(mut agent) = store.load(HOME_TENANT, CHANNEL_AGENT) {
            seed(&mut agent);
            store.memory.save(&agent);
        }
        let host = Host::new(config, rules, Box::new(store));
        let handler = move |request| {
            Next {
                host: &host,
                layers: &layers,
            }
            .call(request)
        };
        let server = Server::start(address, reference::too_large, handler)?;
        let url = format!("{}{base_path}", server.url());
        Ok((server, url))
    }

    pub fn around(&mut self, layer: impl Fn(&Next, Request) -> Response + Send + Sync + 'static) {
        self.layers.push(Box::new(layer));
    }

    pub fn on_request(&mut self, rewrite: impl Fn(&Config, &mut Request) + Send + Sync + 'static) {
        self.around(move |next, mut request| {
            rewrite(&next.host.config, &mut request);
            next.call(request)
        });
    }

    /// Rewrites the body of each POST that is a JSON object.
    pub fn on_body(&mut self, rewrite: impl Fn(&mut Value) + Send + Sync + 'static) {
        self.on_request(move |_, request| {
            let mut body = body_of(request);
            if body.is_object() {
                rewrite(&mut body);
                *request.body_mut() = body.to_string().into_bytes();
            }
        });
    }

    /// Lets the requests that `which` picks act with the operator's key.
    pub fn trust(&mut self, which: fn(&Config, &Request) -> bool) {
        self.on_request(move |config, request| {
            if which(config, request) {
                present(request, &config.keys.operator);
            }
        });
    }

    /// Rewrites each answer that is JSON.
    pub fn on_answer(&mut self, rewrite: impl Fn(&mut Answer) + Send + Sync + 'static) {
        self.around(move |next, request| {
            let (mut head, bytes) = next.call(request.clone()).into_parts();
            let Ok(body) = serde_json::from_slice(&bytes) else {
                return Response::from_parts(head, bytes);
            };
            let mut answer = Answer {
                request: &request,
                status: head.status.as_u16(),
                headers: &mut head.headers,
                body,
            };
            rewrite(&mut answer);
            let (status, body) = (answer.status, answer.body.to_string());
            head.status = status.try_into().unwrap_or(head.status);
            Response::from_parts(head, body.into_bytes())
        });
    }

    pub fn on_discovery(&mut self, rewrite: fn(&mut Value)) {
        self.on_answer(move |answer| {
            if answer.body.get("preferredVersion").is_some() {
                rewrite(&mut answer.body);
            }
        });
    }

    /// Rewrites each record, in lists and in answers alike.
    pub fn on_record(&mut self, rewrite: fn(&mut Value)) {
        self.on_answer(move |answer| match &mut answer.body {
            Value::Array(records) => records.iter_mut().for_each(rewrite),
            record if record.get("state").is_some() => rewrite(record),
            _ => {}
        });
    }

    /// Rewrites the events of each poll.
    pub fn on_events(&mut self, rewrite: impl Fn(&mut Vec<Value>) + Send + Sync + 'static) {
        self.on_answer(move |answer| {
            if let Some(Value::Array(events)) = answer.body.get_mut("events") {
                rewrite(events);
            }
        });
    }

    /// Rewrites the payload of each event whose type starts with `kind`.
    pub fn on_payload(
        &mut self,
        kind: &'static str,
        rewrite: impl Fn(&mut Value) + Send + Sync + 'static,
    ) {
        self.on_events(move |events| {
            events
                .iter_mut()
                .filter(|event| is_kind(event, kind))
                .for_each(|event| rewrite(&mut event["payload"]));
        });
    }

    /// Acts after each transition that is answered `status`, given its body.
    pub fn after(&mut self, status: u16, act: fn(&Next, &Value)) {
        self.around(move |next, request| {
            let (body, is_transition) = (body_of(&request), is_transition(&request));
            let response = next.call(request);
            if is_transition && response.status() == status {
                act(next, &body);
            }
            response
        });
    }
}

fn named<T>(
    kind: &str,
    name: &str,
    all: impl Iterator<Item = &'static T>,
    name_of: fn(&T) -> &'static str,
) -> Result<&'static T> {
    let all: Vec<_> = all.collect();
    let hint = || text::did_you_mean(name, all.iter().map(|item| name_of(item)));
    all.iter()
        .copied()
        .find(|item| name_of(item) == name)
        .with_context(|| format!("openwop has no {kind} `{name}`{}", hint()))
}

struct Decorated {
    memory: Memory,
    save: fn(&Memory, &Agent) -> bool,
}

impl Store for Decorated {
    fn load(&self, tenant: &str, agent_id: &str) -> Option<Agent> {
        self.memory.load(tenant, agent_id)
    }

    fn save(&self, agent: &Agent) -> bool {
        (self.save)(&self.memory, agent)
    }
}

pub fn body_of(request: &Request) -> Value {
    serde_json::from_slice(request.body()).unwrap_or_default()
}

pub fn ends_in(request: &Request, suffix: &str) -> bool {
    request.uri().path().ends_with(suffix)
}

pub fn is_transition(request: &Request) -> bool {
    request.method() == Method::POST && ends_in(request, "/deployments")
}

pub fn is_kind(event: &Value, prefix: &str) -> bool {
    event["type"]
        .as_str()
        .is_some_and(|kind| kind.starts_with(prefix))
}

pub fn presents(request: &Request, key: &str) -> bool {
    request
        .headers()
        .get("authorization")
        .is_some_and(|value| value.as_bytes().ends_with(key.as_bytes()))
}

pub fn present(request: &mut Request, key: &str) {
    if let Ok(value) = HeaderValue::try_from(format!("Bearer {key}")) {
        request.headers_mut().insert("authorization", value);
    }
}

pub fn remove(object: &mut Value, field: &str) {
    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove(field);
    }
}
