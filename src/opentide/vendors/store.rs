//! The tenants' rules, and what a request does to them.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use wiremock::Request;

use super::call::{Action, Call, Platform, RemoteRule};
use super::elastic;
use super::trouble::{Answer, Trouble};
use super::wire::{self, Api, Operation, Reply};

/// The oldest calls are forgotten beyond this, so that a long-lived server stays small.
const MAX_CALLS: usize = 50_000;
const MAX_RECORDED_BYTES: usize = 4096;

#[derive(Default)]
pub struct Store {
    pub rules: Vec<RemoteRule>,
    pub calls: VecDeque<Call>,
    pub troubles: Vec<Trouble>,
    minted: u64,
}

pub struct Handled {
    pub calls: Vec<Call>,
    pub reply: Reply,
    pub delay: Duration,
}

impl Store {
    pub fn insert(&mut self, platform: Platform, tenant: &str, rule: &Operation) -> RemoteRule {
        self.minted += 1;
        let minted = || wire::api_of(platform).mint(self.minted);
        let free = |id: &String| !self.rules.iter().any(|rule| rule.is(platform, tenant, id));
        let rule = RemoteRule {
            platform,
            tenant: tenant.to_owned(),
            id: rule.id.clone().filter(free).unwrap_or_else(minted),
            name: rule.name.clone().unwrap_or_default(),
            enabled: rule.enabled.unwrap_or(true),
        };
        self.rules.push(rule.clone());
        rule
    }

    pub fn record_refusal(&mut self, method: &str, target: &str) {
        // A plain HTTP target is a whole URL, whose user and query may hold secrets.
        let origin = url::Url::parse(target).ok().filter(url::Url::has_host);
        self.record(Call {
            action: Action::Refused,
            method: method.to_owned(),
            url: origin.map_or_else(|| target.into(), |url| url.origin().ascii_serialization()),
            status: Some(403),
            ..Call::default()
        });
    }

    pub fn will_drop(&self, request: &Request) -> bool {
        let (_, calls) = self.read(request);
        self.trouble_for(&calls)
            .is_some_and(|index| self.troubles[index].answer == Answer::Drop)
    }

    pub fn handle(&mut self, request: &Request) -> Handled {
        let (operations, mut calls) = self.read(request);
        let trouble = self.spend_trouble(&calls);
        let mut reply = match wire::api_at(&wire::host(request)) {
            Some(api) => self.answer(api, operations, &mut calls, &trouble),
            None => elastic::respond(request),
        };
        if reply.status == 429 {
            reply.headers.push(("Retry-After", "0".into()));
        }
        for call in &mut calls {
            call.troubled = trouble.answer != Answer::Normal;
            if trouble.answer != Answer::Drop {
                call.status = Some(reply.status);
                if call.action != Action::Auth && reply.body != Value::Null {
                    call.reply = clip(reply.body.to_string().as_bytes());
                }
            }
            self.record(call.clone());
        }
        let delay = Duration::from_millis(trouble.hold_ms.unwrap_or(0));
        Handled {
            calls,
            reply,
            delay,
        }
    }

    /// The request's operations, at least one, and the record of each before it is carried out.
    fn read(&self, request: &Request) -> (Vec<Operation>, Vec<Call>) {
        let host = wire::host(request);
        let api = wire::api_at(&host);
        let mut operations = api.map(|api| api.operations(request)).unwrap_or_default();
        if operations.is_empty() {
            operations.push(Operation::new(Action::Other, None));
        }
        let describe = |operation: &Operation| {
            let mut call = Call {
                platform: api.map(Api::platform),
                tenant: api.and_then(|api| api.tenant(request)),
                action: operation.action,
                id: operation.id.clone(),
                method: request.method.to_string(),
                url: format!("https://{host}{}", request.url.path()),
                ..Call::default()
            };
            let stored = || Some(self.rules[self.position(&call)?].name.clone());
            call.name = operation.name.clone().or_else(stored);
            // Token requests hold secrets, and so may anything that the mocks do not understand.
            if !matches!(call.action, Action::Auth | Action::Other) {
                call.url = format!(
                    "https://{host}{}",
                    &request.url[url::Position::BeforePath..]
                );
                call.body = clip(&request.body);
            }
            call
        };
        let calls = operations.iter().map(describe).collect();
        (operations, calls)
    }

    fn answer(
        &mut self,
        api: &dyn Api,
        operations: Vec<Operation>,
        calls: &mut [Call],
        trouble: &Trouble,
    ) -> Reply {
        let action = calls[0].action;
        if action == Action::Other {
            return api.failure(404, "this route is not mocked");
        }
        let Some(tenant) = calls[0].tenant.clone() else {
            return api.failure(401, "missing or unknown credentials");
        };
        let mut touched = Vec::new();
        if trouble.answer == Answer::Normal || trouble.lands {
            let by_id = matches!(action, Action::Update | Action::Delete | Action::Read);
            if by_id && calls.iter().any(|call| self.position(call).is_none()) {
                return api.failure(404, "no rule has this id");
            }
            if action == Action::Create && calls[0].name.is_none() {
                return api.failure(400, "a rule needs a name");
            }
            for (mut operation, call) in operations.into_iter().zip(calls) {
                operation.id.clone_from(&trouble.id);
                touched.extend(self.apply(api.platform(), &tenant, &operation, call));
                call.applied = true;
            }
        }
        match trouble.answer {
            Answer::Normal => api.success(action, &tenant, &touched),
            Answer::Empty | Answer::Drop => api.success(action, &tenant, &[]),
            Answer::Status(status) => api.failure(status.code(), "scripted trouble"),
        }
    }

    /// Carries out one operation and returns the rules that its reply shows.
    fn apply(
        &mut self,
        platform: Platform,
        tenant: &str,
        operation: &Operation,
        call: &mut Call,
    ) -> Vec<RemoteRule> {
        match (call.action, self.position(call)) {
            (Action::Create, _) => {
                let rule = self.insert(platform, tenant, operation);
                call.id = Some(rule.id.clone());
                vec![rule]
            }
            (Action::List, _) => (self.rules.iter())
                .filter(|rule| rule.platform == platform && rule.tenant == tenant)
                .cloned()
                .collect(),
            (Action::Delete, Some(index)) => vec![self.rules.remove(index)],
            (Action::Update, Some(index)) => {
                let rule = &mut self.rules[index];
                rule.enabled = operation.enabled.unwrap_or(rule.enabled);
                if let Some(name) = &operation.name {
                    rule.name.clone_from(name);
                }
                vec![rule.clone()]
            }
            (Action::Read, Some(index)) => vec![self.rules[index].clone()],
            _ => Vec::new(),
        }
    }

    fn position(&self, call: &Call) -> Option<usize> {
        let (platform, tenant, id) = (call.platform?, call.tenant.as_ref()?, call.id.as_ref()?);
        self.rules
            .iter()
            .position(|rule| rule.is(platform, tenant, id))
    }

    fn trouble_for(&self, calls: &[Call]) -> Option<usize> {
        let hits = |trouble: &Trouble| calls.iter().any(|call| trouble.hits(call));
        self.troubles.iter().position(hits)
    }

    fn spend_trouble(&mut self, calls: &[Call]) -> Trouble {
        let Some(index) = self.trouble_for(calls) else {
            return Trouble::default();
        };
        let trouble = &mut self.troubles[index];
        trouble.times = trouble.times.map(|times| times - 1);
        trouble.clone()
    }

    fn record(&mut self, call: Call) {
        if self.calls.len() == MAX_CALLS {
            self.calls.pop_front();
        }
        self.calls.push_back(call);
    }
}

fn clip(body: &[u8]) -> String {
    String::from_utf8_lossy(&body[..body.len().min(MAX_RECORDED_BYTES)]).into_owned()
}
