//! One agent under test: its list as last read, and each transition judged against it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::api::{Api, Call, Caller};
use super::effects::Applied;
use super::history::History;

use super::listing::{check_list, check_listed, check_stands, read_list};
use super::ruling::Ruling;
use super::strays::Strays;
use super::traffic::Traffic;
use super::wire::{
    CHANNEL_AGENT, Record, STABLE, State, Transition, UNKNOWN_VERSION, Verb, deployments_path,
    find, items,
};
use crate::net::Request;
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{LIST_VALID, RACE, REFUSAL_CHANGES_NOTHING};
use crate::openwop::target::API_KEY;
use crate::runner::{EdgeStatus, Probe, Step, Stop};

pub struct Agent<'a> {
    pub api: &'a Api<'a>,
    pub id: &'a str,
    pub records: Vec<Record>,
    /// The call that gave `records`.
    pub listing: Call,
    pub history: History,
    /// Every accepted transition, in order.
    pub applied: Vec<Applied>,
    /// How many of them have had their runs read.
    pub audited: usize,
    pub traffic: Traffic,
    pub strays: Strays,
    /// The versions that transitions were sent about, so that there may be something to put back.
    pub addressed: HashSet<String>,
    /// Whether the operator's key is known to hold `deploy:*`.
    may_deploy: bool,
}

impl<'a> Agent<'a> {
    pub fn open(api: &'a Api<'a>, id: &'a str) -> Step<Self> {
        let listing = api.get(&deployments_path(id))?;
        if listing.status() == 403 {
            return Err(Stop::Blocked(format!(
                "{API_KEY} may not list deployments ({listing})"
            )));
        }
        if id == CHANNEL_AGENT {
            api.judge.rule(LIST_VALID, &[&listing], |probe| {
                check_list(probe, id, &listing)?;
                probe.check(
                    !items(&listing.body).is_empty(),
                    "at least one record",
                    "none",
                )
            })?;
        }
        let records = read_list(api, id, &listing)?;
        Ok(Self {
            api,
            id,
            history: History::new(records.clone()),
            records,
            listing,
            applied: Vec::new(),
            audited: 0,
            traffic: Traffic::default(),
            strays: Strays::default(),
            addressed: HashSet::new(),
            may_deploy: false,
        })
    }

    /// Lists again, and gives back the records as they were.
    pub fn refresh(&mut self) -> Step<Vec<Record>> {
        let listing = self.api.get(&deployments_path(self.id))?;
        if listing.reply.body == self.listing.reply.body {
            return Ok(self.records.clone());
        }
        let records = read_list(self.api, self.id, &listing)?;
        self.listing = listing;
        Ok(std::mem::replace(&mut self.records, records))
    }

    pub fn record(&self, version: &str) -> Step<&Record> {
        find(&self.records, version)
            .ok_or_else(|| Stop::Blocked(format!("{version} is gone from the list")))
    }

    pub fn state(&self, version: &str) -> Step<State> {
        Ok(self.record(version)?.state)
    }

    /// The version to release next: one that we moved part of the way, or else the first draft.
    pub fn candidate(&self) -> Option<&Record> {
        let unreleased = || {
            self.records
                .iter()
                .filter(|record| record.state.is_unreleased())
        };
        let moved = |record: &&Record| {
            record.state != State::Draft && self.addressed.contains(&record.version)
        };
        unreleased()
            .find(moved)
            .or_else(|| unreleased().find(|record| record.state == State::Draft))
    }

    /// An advertised channel other than `stable` on which no version of the host's own serves.
    pub fn side_channel(&self) -> Option<&'a str> {
        let on = |channel| {
            self.history
                .initial
                .iter()
                .filter(move |record| record.is_on(channel))
        };
        let is_free = |channel: &&'a str| {
            on(*channel).all(|record| !matches!(record.state, State::Active | State::Paused))
        };
        self.api
            .offer
            .side_channels()
            .filter(is_free)
            .min_by_key(|channel| on(*channel).count())
    }

    /// The promote that takes an unreleased version one step on. The last binds it to `channel`.
    pub fn next_step(&self, version: &str, channel: Option<&str>) -> Step<Transition> {
        let state = self.state(version)?;
        let next = self
            .api
            .offer
            .promotion_from(state)
            .filter(|_| state.is_unreleased());
        let next =
            next.ok_or_else(|| Stop::Blocked(format!("an earlier step left {version} {state}")))?;
        let step = Transition::promote(version).to(next);
        Ok(match next {
            State::Active => Transition {
                channel: channel.map(str::to_owned),
                ..step.at(100)
            },
            _ => step,
        })
    }

    /// Without one, the fixture has nothing to run and a rollback nothing to restore.
    pub fn require_incumbent(&self) -> Step {
        match self.history.incumbents(STABLE).next() {
            Some(_) => Ok(()),
            None => Err(Stop::Blocked(format!(
                "no version of {} is active on stable",
                self.id
            ))),
        }
    }

    pub fn incumbent_serves(&self, records: &[Record]) -> bool {
        let serves = |incumbent: &Record| {
            find(records, &incumbent.version).is_some_and(|now| now.serves(STABLE))
        };
        self.history.incumbents(STABLE).any(serves)
    }

    pub fn ruling(&self, request: &Transition) -> Step<Ruling> {
        let record = self.record(&request.version)?;
        Ok(Ruling::of(
            self.api.offer,
            &self.history,
            &self.records,
            record,
            request,
        ))
    }

    pub fn post(&self, transition: &Transition) -> Request {
        Request::post(deployments_path(self.id), &transition.body())
    }

    /// Sends a request that may change a record.
    pub fn send(&mut self, caller: Caller, request: Request) -> Step<Call> {
        self.watch_for_strays()?;
        self.addressed.insert(subject(&request));
        let call = self.api.send(caller, request)?;
        if caller == Caller::Operator {
            self.may_deploy |= call.succeeded() || call.status() == 409;
            // A host that asks for some other scope is at fault, and not the key.
            let challenge = call
                .reply
                .header("www-authenticate")
                .filter(|text| text.contains("scope="));
            if call.status() == 403
                && !self.may_deploy
                && challenge.is_none_or(|text| text.contains("deploy:*"))
            {
                return Err(Stop::Blocked(format!(
                    "{API_KEY} lacks the scope deploy:* ({call})"
                )));
            }
        }
        Ok(call)
    }

    /// Sends a transition, legal or not, and holds the answer to its ruling.
    pub fn transition(&mut self, leg: &Leg, transition: &Transition) -> Step<Call> {
        self.deliver(leg, transition, self.post(transition))
    }

    pub fn deliver(&mut self, leg: &Leg, transition: &Transition, request: Request) -> Step<Call> {
        if self.ruling(transition)?.accepted.is_some() {
            self.count_strays()?;
        }
        let call = self.send(Caller::Operator, request)?;
        self.judge_answer(leg, transition, &call)?;
        Ok(call)
    }

    /// Sends copies of a transition that can apply only once, all at the same moment.
    pub fn race(&mut self, leg: &Leg, transition: &Transition) -> Step<Call> {
        let calls = self.send_at_once(&self.post(transition))?;
        let won = calls.iter().filter(|call| call.status() == 200).count();
        // Once the version is active, a host may first object to fields that only an activation takes.
        let has_extras = transition.channel.is_some() || transition.share.is_some();
        let has_lost = |call: &&Call| {
            call.status() == 409 || won > 0 && has_extras && call.is(400, "validation_error")
        };
        let lost = calls.iter().filter(has_lost).count();
        // A transition that is refused outright is a matter for its own leg.
        if won > 0 || lost == calls.len() {
            self.api
                .judge
                .rule(RACE, &calls.iter().collect::<Vec<_>>(), |probe| {
                    let answers = crate::text::list(&calls, "and");
                    probe.check(
                        won == 1 && won + lost == calls.len(),
                        "one 200, and 409 for the others",
                        answers,
                    )
                })?;
        }
        self.judge_winner(leg, transition, calls)
    }

    pub(super) fn send_at_once(&mut self, request: &Request) -> Step<Vec<Call>> {
        self.count_strays()?;
        self.addressed.insert(subject(request));
        self.api.race(request)
    }

    /// Judges the answer of a race whose effect is the listed one.
    pub(super) fn judge_winner(
        &mut self,
        leg: &Leg,
        transition: &Transition,
        mut calls: Vec<Call>,
    ) -> Step<Call> {
        let listing = self.api.get(&deployments_path(self.id))?;
        let is_listed = |call: &Call| items(&listing.body).contains(&call.body);
        calls.sort_by_key(|call| (!call.succeeded(), !is_listed(call), call.is_replay()));
        let winner = calls.swap_remove(0);
        self.judge_answer(leg, transition, &winner)?;
        Ok(winner)
    }

    /// Lists again and judges a transition that was just answered.
    pub fn judge_answer(&mut self, leg: &Leg, transition: &Transition, call: &Call) -> Step {
        let ruling = self.ruling(transition)?;
        let was = self.record(&transition.version)?.clone();
        let restorable = self
            .history
            .restorable(&was.version, &self.records)
            .versions;
        let before = self.refresh()?;
        self.history.saw_request(&was.version, &self.records);
        if let (200, Some(to)) = (call.status(), ruling.accepted) {
            return self.judge_effects(
                leg,
                Applied::new(transition, was, to, call),
                &before,
                &restorable,
            );
        }

        let (from, verb) = (was.state, transition.verb);
        self.api.judge.rule(leg, &[call, &self.listing], |probe| {
            let allowed = ruling.invalid && call.is(400, "validation_error")
                || ruling.conflict && call.is(409, "deployment_state_conflict")
                || ruling.unmet && call.is(422, "eval_gate_unmet");
            let verdict = probe
                .check(
                    allowed,
                    format_args!("{ruling} for {verb} from {from}"),
                    call,
                )
                .and_then(|()| check_details(probe, call, from, verb))
                .and_then(|()| check_stands(probe, &was, &self.records));
            draw_refusal(probe, &was, verb, &ruling, &self.records, verdict.is_ok());
            verdict
        })?;
        self.judge_refusal(call, &before)
    }

    /// Sends a request that must be refused, for a reason that `expect` checks.
    pub fn refuse(
        &mut self,
        leg: &Leg,
        caller: Caller,
        request: Request,
        expect: impl FnOnce(&Probe, &Call) -> Step,
    ) -> Step<Call> {
        let version = &subject(&request);
        let call = self.send(caller, request)?;
        let before = self.refresh()?;
        self.history.saw_request(version, &self.records);
        self.api.judge.rule(leg, &[&call, &self.listing], |probe| {
            expect(probe, &call)?;
            match find(&before, version).filter(|_| version != UNKNOWN_VERSION) {
                Some(was) => check_stands(probe, was, &self.records),
                None => probe.check(
                    find(&self.records, version).is_none(),
                    "no new record",
                    version,
                ),
            }
        })?;
        self.judge_refusal(&call, &before)?;
        Ok(call)
    }

    fn judge_refusal(&mut self, call: &Call, before: &[Record]) -> Step {
        // A replayed answer must have as little effect as a refusal.
        if call.succeeded() && !call.is_replay() {
            return Ok(());
        }
        self.strays.suspect(call);
        self.api
            .judge
            .rule(REFUSAL_CHANGES_NOTHING, &[call, &self.listing], |probe| {
                before
                    .iter()
                    .try_for_each(|was| check_listed(probe, was, &self.records, Record::is_same_as))
            })
    }
}

/// The body of one of our own requests. Null if it is not JSON.
pub fn body_of(request: &Request) -> Value {
    serde_json::from_str(request.body.as_deref().unwrap_or_default()).unwrap_or_default()
}

/// The version that a request is about.
fn subject(request: &Request) -> String {
    body_of(request)["version"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

fn check_details(probe: &Probe, call: &Call, state: State, verb: Verb) -> Step {
    if call.status() != 409 {
        return Ok(());
    }
    let (details, expected) = (
        &call.body["details"],
        json!({ "state": state, "transition": verb }),
    );
    let holds = ["state", "transition"]
        .iter()
        .all(|field| details[field] == expected[field]);
    probe.check(holds, format_args!("details with {expected}"), details)
}

fn draw_refusal(
    probe: &Probe,
    was: &Record,
    verb: Verb,
    ruling: &Ruling,
    records: &[Record],
    right: bool,
) {
    let moved = find(records, &was.version)
        .map(|now| now.state)
        .filter(|now| *now != was.state);
    let (to, status) = match right {
        true => (None, EdgeStatus::Refused),
        false => (moved.or(ruling.accepted), EdgeStatus::Broken),
    };
    probe.edge(
        &was.state.to_string(),
        &verb.to_string(),
        to.map(|to| to.to_string()).as_deref(),
        status,
    );
}
