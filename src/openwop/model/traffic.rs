//! Which version a run takes, and that it keeps it.

use serde_json::{Value, json};

use super::agent::Agent;
use super::api::{Call, Caller};
use super::judge::{field_is, fits};
use super::log::Log;
use super::wire::{CHANNEL_FIXTURE, STABLE, State, find, run_path};
use crate::net::Request;
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{EVENTS_STAY, LOG_VALID, SHARE_SPLITS};
use crate::runner::{Probe, Step, Stop};
use crate::text;

const INVOCATION: &str = "agent.invocation-started";
/// At share 1 or 99, a fair draw sends more than `MAX_UNLIKELY` of `SAMPLE` runs the unlikely way
/// less than once in ten million tries.
const SAMPLE: usize = 12;
const MAX_UNLIKELY: usize = 4;

/// A finished run of the fixture, and the version that it recorded.
#[derive(Clone)]
pub struct Pinned {
    pub run_id: String,
    pub version: String,
    /// A point in its log after the version was recorded.
    last_sequence: u64,
}

#[derive(Default)]
pub struct Traffic {
    pub runs: Vec<Pinned>,
    pub split_sampled: bool,
    /// Why runs tell nothing on this host. It spares each later run the same wait.
    unreadable: Option<Stop>,
}

pub fn fixture_run() -> Request {
    Request::post("/runs", &json!({ "workflowId": CHANNEL_FIXTURE }))
}

fn pin(log: &Log) -> Option<&str> {
    log.payloads(INVOCATION).next()?["resolvedAgentVersion"].as_str()
}

impl Agent<'_> {
    /// Starts `count` runs on `stable` and holds each to the list. Gives the last one's pin.
    pub fn dispatch(&mut self, leg: &Leg, count: usize) -> Step<Option<Pinned>> {
        self.count_strays()?;
        if let Some(stop) = &self.traffic.unreadable {
            return self.api.judge.give_up(leg, stop.clone()).map(|()| None);
        }
        // All are started before any is awaited, since a host may take its time over each.
        let started: Vec<_> = (0..count)
            .map(|_| self.api.send(Caller::Operator, fixture_run()))
            .collect::<Step<_>>()?;
        let mut last = None;
        for created in started {
            let log = match self.follow(&created) {
                Err(stop @ Stop::Blocked(_)) => {
                    self.traffic.unreadable = Some(stop.clone());
                    return self.api.judge.give_up(leg, stop).map(|()| None);
                }
                log => log?,
            };
            let evidence = [
                &self.listing,
                log.as_ref().map_or(&created, |log| &log.call),
            ];
            self.api.judge.rule(leg, &evidence, |probe| {
                self.check_taker(probe, &created, log.as_ref())
            })?;
            last = log.and_then(|log| self.remember(&created, &log));
        }
        Ok(last)
    }

    /// Counts the runs that `version` takes while its share is 1 or 99.
    pub fn sample_split(&mut self, version: &str) -> Step {
        let share = self.record(version)?.share();
        let is_shared = self
            .history
            .takers(&self.records)
            .is_some_and(|takers| takers.len() > 1);
        if !is_shared || !matches!(share, 1 | 99) {
            let why = Stop::skipped("no incumbent stays active on stable to share the runs with");
            return self.api.judge.give_up(SHARE_SPLITS, why);
        }
        self.traffic.split_sampled = true;
        let earlier = self.traffic.runs.len();
        self.dispatch(SHARE_SPLITS, SAMPLE)?;
        let runs = &self.traffic.runs[earlier..];
        let taken = runs.iter().filter(|run| run.version == version).count();
        let unlikely = if share == 1 {
            taken
        } else {
            runs.len() - taken
        };
        self.api
            .judge
            .rule(SHARE_SPLITS, &[&self.listing], |probe| {
                probe.check(
                    unlikely <= MAX_UNLIKELY,
                    format_args!("{version} to take about {share}% of new runs"),
                    format_args!("{taken} of {}", runs.len()),
                )
            })
    }

    /// The log of a run that was just created, or none if the host refused to create it.
    fn follow(&mut self, created: &Call) -> Step<Option<Log>> {
        let Some(run_id) = created.body["runId"]
            .as_str()
            .filter(|_| created.succeeded())
        else {
            return Ok(None);
        };
        self.strays.saw_own_run(run_id);
        self.api.judge.rule(LOG_VALID, &[created], |probe| {
            fits(probe, "run-created", &created.body)
        })?;
        self.read_run(run_id).map(Some)
    }

    fn read_run(&self, run_id: &str) -> Step<Log> {
        let mut log = self.api.await_end(run_id)?;
        if log.status() == "completed" && !log.holds(INVOCATION) {
            log = self
                .api
                .await_log(run_id, self.api.endpoint.patience, |log| {
                    log.holds(INVOCATION)
                })?;
        }
        self.api.judge.rule(EVENTS_STAY, &[&log.call], |probe| {
            log.check_undeployed(probe)
        })?;
        Ok(log)
    }

    fn remember(&mut self, created: &Call, log: &Log) -> Option<Pinned> {
        if log.status() == "completed" && pin(log).is_none() {
            self.traffic.unreadable = Some(Stop::blocked(
                "runs do not record the version that they take",
            ));
        }
        let pinned = Pinned {
            run_id: created.body["runId"].as_str()?.to_owned(),
            version: pin(log)?.to_owned(),
            last_sequence: log.events.last()?["sequence"].as_u64()?,
        };
        self.history.saw_run(&pinned.version);
        self.traffic.runs.push(pinned.clone());
        Some(pinned)
    }

    fn check_taker(&self, probe: &Probe, created: &Call, log: Option<&Log>) -> Step {
        let takers = self.history.takers(&self.records);
        let Some(log) = log.filter(|log| log.status() == "completed" || pin(log).is_some()) else {
            let failure = log.and_then(|log| log.payloads("run.failed").next());
            let code = failure.map_or(created.code(), |failed| {
                failed["error"]["code"].as_str().unwrap_or_default()
            });
            let outcome = log.map_or_else(
                || created.to_string(),
                |log| format!("a run that {} with {code}", log.status()),
            );
            // Only once the fixture has worked does a failure to resolve say anything of the deployment.
            let unresolved =
                matches!(code, "not_found" | "validation_error") && !self.traffic.runs.is_empty();
            return match takers {
                Some(takers) if unresolved => Err(probe.fail(
                    format_args!("a run of {}", text::list(&takers, "or")),
                    outcome,
                )),
                None if !self.traffic.runs.is_empty() => Ok(()),
                _ => Err(Stop::Blocked(format!(
                    "the fixture did not run to its end, but gave {outcome}"
                ))),
            };
        };
        let invocation = log.require(probe, INVOCATION)?;
        field_is(probe, invocation, "resolvedChannel", STABLE)?;
        let version = pin(log).ok_or_else(|| probe.fail("a resolvedAgentVersion", invocation))?;
        match takers {
            Some(takers) => {
                let expected = format_args!("a new run to take {}", text::list(&takers, "or"));
                probe.check(
                    takers.iter().any(|taker| taker == version),
                    expected,
                    version,
                )
            }
            None => {
                let state = find(&self.records, version).map(|record| record.state);
                let is_out = |state: State| state.is_unreleased() || state == State::RolledBack;
                let holds =
                    !self.history.is_benched(version) && state.is_some_and(|state| !is_out(state));
                let state =
                    state.map_or_else(|| "not listed".to_owned(), |state| state.to_string());
                probe.check(
                    holds,
                    "a new run to take an active version or none",
                    format_args!("{version}, which is {state}"),
                )
            }
        }
    }

    /// Reads a run's log again. What it recorded cannot have changed.
    pub fn reread(&self, leg: &Leg, run: &Pinned) -> Step {
        let log = self.read_run(&run.run_id)?;
        self.api
            .judge
            .rule(leg, &[&log.call], |probe| check_pin(probe, &log, run))
    }

    /// Forks a run, and gives the answer. A host may refuse, but a fork keeps its source's version.
    pub fn fork(&mut self, leg: &Leg, run: &Pinned, mode: &str) -> Step<Call> {
        self.count_strays()?;
        let mut body = json!({ "mode": mode });
        if mode == "branch" {
            body["fromSeq"] = Value::from(run.last_sequence);
        }
        let forked = self.api.send(
            Caller::Operator,
            Request::post(format!("{}:fork", run_path(&run.run_id)), &body),
        )?;
        if let Some(log) = self
            .follow(&forked)?
            .filter(|log| log.status() == "completed" || pin(log).is_some())
        {
            // A branch's own log may begin after the point where the version was recorded.
            if mode == "replay" || pin(&log).is_some() {
                self.api.judge.rule(leg, &[&forked, &log.call], |probe| {
                    check_pin(probe, &log, run)
                })?;
            }
        }
        Ok(forked)
    }
}

fn check_pin(probe: &Probe, log: &Log, run: &Pinned) -> Step {
    field_is(
        probe,
        log.require(probe, INVOCATION)?,
        "resolvedAgentVersion",
        run.version.as_str(),
    )
}
