//! What an accepted transition must do to the records, and must not.

use std::time::Instant;

use super::agent::Agent;
use super::api::Call;
use super::judge::{field_is, fits};
use super::listing::check_listed;
use super::wire::{Record, State, Transition, Verb, find};
use crate::openwop::legs::Leg;
use crate::openwop::legs::catalogue::{OTHERS_UNTOUCHED, RUN_LINKED, RUN_STORED};
use crate::runner::{EdgeStatus, Probe, Step};

/// A transition that the host accepted.
pub struct Applied {
    pub request: Transition,
    /// The record beforehand.
    pub was: Record,
    pub to: State,
    pub call: Call,
    pub at: Instant,
}

impl Applied {
    pub fn new(request: &Transition, was: Record, to: State, call: &Call) -> Self {
        Self {
            request: request.clone(),
            was,
            to,
            call: call.clone(),
            at: Instant::now(),
        }
    }

    pub fn run_id(&self) -> Option<&str> {
        self.call.body["transitionRunId"]
            .as_str()
            .filter(|id| !id.is_empty())
    }

    pub fn restored(&self) -> Option<&str> {
        self.call.body["rollbackPointer"]
            .as_str()
            .filter(|_| self.to == State::RolledBack)
    }

    pub fn activates(&self) -> bool {
        self.was.state.is_unreleased() && self.to == State::Active
    }

    /// The share that the version has afterwards, where the contract fixes it.
    pub fn share(&self) -> Option<u8> {
        let asked = self.request.share;
        match self.request.verb {
            Verb::AdjustCanary => asked,
            _ if self.activates() => asked.or(Some(100).filter(|full| self.was.share() == *full)),
            _ => None,
        }
    }
}

impl Agent<'_> {
    pub(super) fn judge_effects(
        &mut self,
        leg: &Leg,
        applied: Applied,
        before: &[Record],
        restorable: &[String],
    ) -> Step {
        let judge = &self.api.judge;
        let evidence = [&applied.call, &self.listing];
        judge.rule(leg, &evidence, |probe| {
            let verdict = self.check_moved(probe, &applied, restorable);
            let status = if verdict.is_ok() {
                EdgeStatus::Witnessed
            } else {
                EdgeStatus::Broken
            };
            let (from, verb) = (
                applied.was.state.to_string(),
                applied.request.verb.to_string(),
            );
            probe.edge(&from, &verb, Some(&applied.to.to_string()), status);
            verdict
        })?;
        judge.rule(OTHERS_UNTOUCHED, &evidence, |probe| {
            self.check_others(probe, &applied, before)
        })?;
        judge.rule(RUN_LINKED, &evidence[..1], |probe| {
            probe.check(
                applied.run_id().is_some(),
                "a transitionRunId in the answer",
                "none",
            )
        })?;
        if let Some(run_id) = applied.run_id() {
            judge.rule(RUN_STORED, &evidence, |probe| {
                self.check_linked(probe, &applied, run_id, before)
            })?;
        }
        self.applied.push(applied);
        Ok(())
    }

    fn listed(&self, probe: &Probe, version: &str) -> Step<&Record> {
        find(&self.records, version)
            .ok_or_else(|| probe.fail(format_args!("{version} in the list"), "no such version"))
    }

    fn check_moved(&self, probe: &Probe, applied: &Applied, restorable: &[String]) -> Step {
        let (answer, version) = (&applied.call.body, applied.was.version.as_str());
        fits(probe, "record", answer)?;
        field_is(probe, answer, "agentId", self.id)?;
        field_is(probe, answer, "version", version)?;

        let bound = self.history.channels_of(version).unwrap_or_default();
        let asked = applied
            .request
            .channel
            .as_ref()
            .filter(|_| applied.activates());
        let answered = Record::read(answer);
        let views = answered
            .iter()
            .map(|record| ("answer", record))
            .chain([("list", self.listed(probe, version)?)]);
        for (view, record) in views {
            let check = |holds, what: &dyn std::fmt::Display| {
                probe.check(
                    holds,
                    format_args!("the {view} to show {version} {what}"),
                    record,
                )
            };
            check(record.state == applied.to, &applied.to)?;
            if let Some(share) = applied.share() {
                check(record.share() == share, &format_args!("at share {share}"))?;
            }
            for channel in bound
                .iter()
                .chain(asked)
                .filter(|_| applied.to == State::Active)
            {
                check(record.is_on(channel), &format_args!("on {channel}"))?;
            }
            if applied.to == State::RolledBack {
                let pointer = applied
                    .restored()
                    .filter(|pointer| restorable.iter().any(|version| version == pointer));
                let holds =
                    pointer.is_some_and(|pointer| record.json["rollbackPointer"] == pointer);
                check(
                    holds,
                    &format_args!(
                        "with rollbackPointer {}",
                        crate::text::list(restorable, "or")
                    ),
                )?;
            }
        }

        let Some(pointer) = applied.restored() else {
            return Ok(());
        };
        let restored = self.listed(probe, pointer)?;
        let serves = match bound {
            [channel] => restored.serves(channel),
            _ => restored.state == State::Active,
        };
        probe.check(
            serves,
            format_args!("the restored {pointer} to be active on its channel"),
            restored,
        )
    }

    /// What becomes of a displaced version is open. Everything else stays as it was.
    fn check_others(&self, probe: &Probe, applied: &Applied, before: &[Record]) -> Step {
        let version = applied.was.version.as_str();
        let others = before.iter().filter(|other| {
            other.version != version && Some(other.version.as_str()) != applied.restored()
        });
        let moved = self.listed(probe, version)?;
        let displaces = |channel: &str| moved.serves(channel) && moved.share() == 100;
        for other in others {
            if applied.to.is_unreleased()
                || other.state.is_unreleased()
                || other.state == State::RolledBack
            {
                check_listed(probe, other, &self.records, Record::is_same_as)?;
            }
            // A state belongs to the whole record, so one that is displaced may leave all its channels.
            if other.channels().any(displaces) {
                continue;
            }
            for channel in other.channels().filter(|channel| other.serves(channel)) {
                let still_served = self
                    .records
                    .iter()
                    .any(|now| now.version != version && now.serves(channel));
                let expected = format_args!("an earlier version to stay active on {channel}");
                probe.check(still_served, expected, self.listed(probe, &other.version)?)?;
            }
        }
        Ok(())
    }

    fn check_linked(
        &self,
        probe: &Probe,
        applied: &Applied,
        run_id: &str,
        before: &[Record],
    ) -> Step {
        let earlier = self
            .applied
            .iter()
            .map(Applied::run_id)
            .chain(before.iter().map(Record::run_id));
        let reused = earlier.flatten().any(|earlier| earlier == run_id);
        probe.check(
            !reused,
            "a run of its own",
            format_args!("{run_id}, the run of an earlier transition"),
        )?;
        // Of the other records only a new state is surely a change: a host may derive the rest.
        let was_changed = |now: &&Record| {
            now.version == applied.was.version
                || find(before, &now.version).is_some_and(|was| was.state != now.state)
        };
        for record in self.records.iter().filter(was_changed) {
            probe.check(
                record.run_id() == Some(run_id),
                format_args!(
                    "the list to show {} with transitionRunId {run_id}",
                    record.version
                ),
                record,
            )?;
        }
        Ok(())
    }
}
