//! One credential at one repository, and the record of what it sends.

use std::fmt::Display;
use std::sync::Barrier;

use serde_json::Value;

use super::op::{self, Op};
use super::{Answer, Refusals, Run, Visit, items};
use crate::net::Request;
use crate::openagents::fixtures::{Place, Repository};
use crate::runner::{Step, Stop, map_on_threads};

#[derive(Clone)]
pub struct Caller<'a> {
    pub visit: &'a Visit<'a>,
    pub token: Option<String>,
    pub repository: Repository,
    /// The fields that a grant must restate in what it sends. Empty for a person.
    pub context: Value,
}

impl<'a> Caller<'a> {
    pub fn at(&self, place: Place) -> Step<Self> {
        Ok(Self {
            repository: self.visit.link.fixtures.repository(place)?.clone(),
            ..self.clone()
        })
    }

    pub fn holding(&self, token: Option<&str>) -> Self {
        Self {
            token: token.map(str::to_owned),
            ..self.clone()
        }
    }

    pub fn send(&self, op: &Op) -> Step<Answer<'a>> {
        let sent = self.send_to(
            format!("/api/v1/repos/{}/{}", self.repository.name, op.path),
            op,
        );
        let is_request = op.path == "deployments" && !op.is_read();
        let is_clear = |answer: &Answer<'_>| {
            (400..500).contains(&answer.status) || !answer.body["id"].is_null()
        };
        if is_request && !sent.as_ref().is_ok_and(is_clear) {
            self.visit
                .footprint()
                .unanswered
                .insert(self.repository.place);
        }
        let answer = sent?;
        self.track(&answer, is_request);
        let commit = op.body.as_ref().map(|body| &body["commit_sha"]);
        let is_lent = |index| {
            self.repository
                .commit(index)
                .is_ok_and(|lent| commit.is_some_and(|sent| sent == lent))
        };
        if answer.is(&[(422, "unknown_commit")]) && (is_lent(0) || is_lent(1)) {
            let key = self.repository.place.key();
            return Err(Stop::Blocked(format!(
                "the host does not know a commit in `repos.{key}.commits`"
            )));
        }
        Ok(answer)
    }

    /// Sends to a path of the host, and fails any answer that gives away a token.
    pub fn send_to(&self, path: String, op: &Op) -> Step<Answer<'a>> {
        let Visit { probe, link, .. } = self.visit;
        let mut request = Request::new(op.method.clone(), path);
        if let Some(body) = &op.body {
            request = request.json(body);
        }
        if let Some(token) = &self.token {
            request = request.bearer(token);
        }
        let reply = link.client.send(probe, &request)?;
        let text = reply.text();
        let body = reply.json().unwrap_or_else(|| text.as_ref().into());
        if let Some(token) = body["token"].as_str() {
            probe.conceal(token);
        }
        let answer = Answer {
            probe,
            op: op.clone(),
            status: reply.status,
            body,
        };

        let issued = self.visit.footprint().grant_tokens.clone();
        let mut known = link
            .fixtures
            .tokens()
            .map(|(_, token)| token)
            .chain(issued.iter().map(String::as_str));
        // A refusal may quote what it refuses, and a token that is a plain word may turn up by chance.
        let is_telling =
            |token: &str| token.len() >= 8 && !token.chars().all(|c| c.is_ascii_alphabetic());
        if answer.succeeded() && known.any(|token| is_telling(token) && text.contains(token)) {
            return Err(probe.fail(
                "no token in any response",
                format_args!("one in the answer to {op}"),
            ));
        }
        Ok(answer)
    }

    fn track(&self, answer: &Answer<'_>, is_request: bool) {
        let body = &answer.body;
        if !answer.succeeded() || body["id"].is_null() {
            return;
        }
        let key = (self.repository.place, op::segment(&body["id"]));
        let mut footprint = self.visit.footprint();
        // A faulty host could answer with someone else's run, which is not ours to cancel.
        let is_ours = body["environment"]
            .as_str()
            .is_none_or(|name| name.starts_with(&self.visit.tag));
        match answer.op.shape {
            "run" if is_request && is_ours || footprint.runs.contains_key(&key) => {
                footprint.runs.insert(key, body.clone().into());
            }
            "grant" => {
                footprint.grants.push(key);
                footprint
                    .grant_tokens
                    .extend(body["token"].as_str().map(str::to_owned));
            }
            _ => {}
        }
    }

    /// Sends them all at the same moment.
    pub fn race(calls: &[(&Self, Op)]) -> Step<Vec<Answer<'a>>> {
        let start = Barrier::new(calls.len());
        let send = |(caller, op): &(&Self, Op)| {
            start.wait();
            caller.send(op)
        };
        map_on_threads(calls, calls.len(), send)
            .into_iter()
            .collect()
    }

    pub fn ok(&self, op: &Op) -> Step<Value> {
        self.send(op)?.ok()
    }

    /// For the routes that answer with a run.
    pub fn run(&self, op: &Op) -> Step<Run> {
        self.send(op)?.run()
    }

    pub fn is_refused(&self, op: &Op, refusals: Refusals, what: impl Display) -> Step {
        self.send(op)?.refused(refusals, what)
    }

    /// A conflict only means that the run has ended by itself.
    pub(super) fn undo(&self, op: &Op) -> Step {
        let answer = self.send(op)?;
        let is_done = answer.succeeded() || answer.status == 409;
        if is_done {
            Ok(())
        } else {
            Err(Stop::Blocked(format!("{op} answered {answer}")))
        }
    }

    /// Cancels recent runs in the environments whose names start with `tag`.
    pub(super) fn cancel_strays(&self, tag: &str) -> Step {
        let page = self.ok(&op::runs("limit=100"))?;
        let runs = items(&page["deployments"]).iter().cloned().map(Run::from);
        let is_ours = |run: &Run| {
            run["environment"]
                .as_str()
                .is_some_and(|name| name.starts_with(tag))
        };
        runs.filter(|run| is_ours(run) && !run.is_terminal())
            .try_for_each(|run| self.undo(&op::cancel(&run.id)))
    }
}
