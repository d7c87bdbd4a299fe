//! Putting the incumbent back in service, from whatever state a walk was left in.

use serde_json::json;

use super::agent::Agent;
use super::api::{Call, Caller};
use super::wire::{
    Record, STABLE, State, Transition, Verb, deployments_path, find, items, run_path, segment,
};
use crate::net::Request;
use crate::runner::{Probe, Step, Stop};

/// The answer to an approval.
pub fn resolution(run_id: &str, node_id: &str, action: &str) -> Request {
    let path = format!("{}/interrupts/{}", run_path(run_id), segment(node_id));
    let now = format!("{:.0}", jiff::Timestamp::now());
    Request::post(
        path,
        &json!({ "resumeValue": { "action": action, "decidedAt": now } }),
    )
}

impl Agent<'_> {
    /// Judges nothing and trusts nothing: each means is tried once, and the list decides.
    pub fn restore(&self, probe: &Probe) -> Step {
        if self.addressed.is_empty() {
            return Ok(());
        }
        let call = |request| self.api.endpoint.call(probe, Caller::Operator, request);
        let mut tried: Vec<(String, Verb)> = Vec::new();
        let records = loop {
            let listing = call(Request::get(deployments_path(self.id)))?;
            if !listing.succeeded() {
                return Err(Stop::Blocked(format!(
                    "the deployments of {} cannot be listed ({listing})",
                    self.id
                )));
            }
            let records: Vec<_> = items(&listing.body)
                .iter()
                .filter_map(Record::read)
                .collect();
            let is_new = |step: &Transition| !tried.contains(&(step.version.clone(), step.verb));
            let Some(step) = self.remedies(&records).into_iter().find(is_new) else {
                break records;
            };
            self.settle_approval(probe, &call(self.post(&step))?, "accept")?;
            tried.push((step.version, step.verb));
        };

        let ours = self
            .ours(&records)
            .into_iter()
            .filter(|record| record.serves(STABLE) && record.share() > 0);
        for record in ours {
            probe.note(format_args!(
                "{} {} stays active on stable: the host gave no way to withdraw it",
                self.id, record.version
            ));
        }
        for incumbent in self
            .history
            .incumbents(STABLE)
            .filter(|_| !self.incumbent_serves(&records))
        {
            probe.note(format_args!(
                "{} {} could not be made active on stable again",
                self.id, incumbent.version
            ));
        }
        Ok(())
    }

    /// Answers the approval that a transition waits on, if it does.
    pub fn settle_approval(&self, probe: &Probe, answer: &Call, action: &str) -> Step {
        let Some(run_id) = answer.body["transitionRunId"]
            .as_str()
            .filter(|_| answer.status() == 202)
        else {
            return Ok(());
        };
        let snapshot =
            self.api
                .endpoint
                .call(probe, Caller::Operator, Request::get(run_path(run_id)))?;
        if let Some(node_id) = snapshot.body["currentNodeId"].as_str() {
            self.api
                .endpoint
                .call(probe, Caller::Approver, resolution(run_id, node_id, action))?;
        }
        Ok(())
    }

    /// The records that were not in service at the start and that we may have put there, latest first.
    fn ours<'r>(&self, records: &'r [Record]) -> Vec<&'r Record> {
        let is_ours = |record: &&Record| match find(&self.history.initial, &record.version) {
            Some(first) if first.state.is_benched() => record.state == State::Active,
            Some(first) if !first.state.is_unreleased() => false,
            _ => self.addressed.contains(&record.version),
        };
        let mut ours: Vec<_> = records.iter().rev().filter(is_ours).collect();
        ours.sort_by_key(|record| {
            self.history
                .released(records)
                .position(|released| released.version == record.version)
        });
        ours
    }

    /// Every transition that could help, the best first.
    fn remedies(&self, records: &[Record]) -> Vec<Transition> {
        let offer = self.api.offer;
        let mut remedies = Vec::new();
        let mut last_resorts = Vec::new();
        for record in self.ours(records) {
            let step = |verb| Transition::new(verb, &record.version);
            let released_on = self
                .history
                .channels_of(&record.version)
                .unwrap_or_default();
            let on_stable =
                record.is_on(STABLE) || released_on.iter().any(|channel| channel == STABLE);
            let first = find(&self.history.initial, &record.version).map(|first| first.state);
            match (record.state, first) {
                // One of our rollbacks brought it back.
                (State::Active, Some(State::Deprecated)) => remedies.push(step(Verb::Deprecate)),
                (State::Active, Some(State::Paused)) => remedies.push(step(Verb::Pause)),
                (State::Active, _) if on_stable && offer.rolls_back() => {
                    remedies.push(step(Verb::Rollback))
                }
                // Left paused, it could be restored by someone's next rollback, or leave the channel empty.
                (State::Paused, _)
                    if on_stable && (offer.rolls_back() || !self.incumbent_serves(records)) =>
                {
                    remedies.push(step(Verb::Promote))
                }
                _ => {}
            }
            if record.state == State::Active && (!on_stable || self.incumbent_serves(records)) {
                last_resorts.extend(offer.has(State::Deprecated).then(|| step(Verb::Deprecate)));
                last_resorts.extend(offer.has(State::Paused).then(|| step(Verb::Pause)));
                last_resorts.extend(
                    (on_stable && offer.canary).then(|| Transition::adjust(&record.version, 0)),
                );
            }
        }
        // Some hosts pause the version that a promotion displaces.
        let displaced = self
            .history
            .incumbents(STABLE)
            .filter_map(|incumbent| find(records, &incumbent.version));
        let paused = displaced
            .filter(|record| record.state == State::Paused && !self.incumbent_serves(records));
        remedies.extend(paused.map(|record| Transition::promote(&record.version)));
        remedies.extend(last_resorts);
        remedies
    }
}
