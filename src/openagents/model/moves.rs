//! The steps that make and move runs.

use serde_json::{Value, json};

use super::rights::Deed;
use super::steps::{Ask, Change, Kind, Precondition, Sender, Verdict};
use super::world::{Cause, Recorded, Tracked, World, check_key};
use crate::openagents::client::*;
use crate::runner::Step;

const BUSY: Refusals = &[
    (409, "illegal_transition"),
    (409, "precondition_failed"),
    (409, "environment_busy"),
];

/// The cause for a step that touches one run and no other.
fn only(touched: usize, cause: Cause) -> impl Fn(usize, &Tracked) -> Cause {
    move |index, _| {
        if index == touched {
            cause
        } else {
            Cause::Nothing
        }
    }
}

impl World<'_> {
    fn intent(&mut self, caller: &Caller<'_>, kind: Kind, ask: &Ask) -> Step<Value> {
        let mut intent = caller.intent(self.environment(kind))?;
        if let Some(commit) = self.visit.if_lent(caller.repository.commit(ask.commit)) {
            intent["commit_sha"] = commit.into();
        }
        if let Some(number) = ask.digest {
            intent["artifact_digest"] = self
                .digests
                .entry(number)
                .or_insert_with(random_digest)
                .as_str()
                .into();
        }
        if let Some(reference) = &ask.source_ref {
            intent["source_ref"] = reference.as_str().into();
        }
        if let Some(ago) = ask.built_seconds_ago {
            intent["artifact_created_at"] = self.time(-i64::from(ago)).into();
        }
        Ok(intent.with(caller.context.clone()))
    }

    pub fn request(&mut self, caller: &Caller<'_>, sender: Sender, kind: Kind, ask: &Ask) -> Step {
        let intent = self.intent(caller, kind, ask)?;
        let mode = self.policy(kind)["concurrency"]
            .as_str()
            .unwrap_or("queue")
            .to_owned();
        let is_rival = |run: &Tracked| run.kind == kind && !is_terminal(&run.state);
        let is_contested = mode == "reject" && self.runs.iter().any(is_rival);
        let objections = self
            .objections(sender, Deed::Request(kind))
            .may(is_contested, BUSY)
            .may(ask.boast, INVALID);
        let mut op = op::request(&intent);
        if ask.boast {
            op = op.with(json!({ "approved": true, "state": "queued", "principal_type": "operator", "force": true }));
        }

        let mut answers = Caller::race(&vec![(caller, op); if ask.race { 4 } else { 1 }])?;
        // Copies that lose the race may be refused, so long as one is answered as it should be.
        answers.sort_by_key(|answer| answer.status);
        let ids: Vec<_> = answers
            .iter()
            .filter(|answer| answer.succeeded())
            .map(|answer| answer.body["id"].clone())
            .collect();
        self.visit.probe.check(
            ids.iter().all(|id| *id == ids[0]),
            "copies of one request to name one run",
            Value::from(&ids[..]),
        )?;
        let Some(run) = objections.judge(answers.swap_remove(0))?.map(Run::from) else {
            return self.settle(|_, run| {
                if is_rival(run) {
                    Cause::Near
                } else {
                    Cause::Nothing
                }
            });
        };
        self.visit.probe.check(
            self.runs.iter().all(|other| other.run.id != run.id),
            "a new key to make a new run",
            "an earlier run",
        )?;

        let fate = [("supersede", "superseded"), ("cancel", "cancelled")]
            .into_iter()
            .find(|(name, _)| *name == mode)
            .map(|(_, fate)| fate);
        let displaced: Vec<_> = (0..self.runs.len())
            .filter(|index| is_rival(&self.runs[*index]))
            .collect();
        self.settle(|_, older| match fate {
            Some(fate) if is_rival(older) && run.state() == "failed" => Cause::Threatened(fate),
            Some(fate) if is_rival(older) => Cause::Ended(fate),
            _ if older.is_waiting() || is_rival(older) => Cause::Near,
            _ => Cause::Nothing,
        })?;
        for older in displaced
            .iter()
            .map(|index| &self.runs[*index].run)
            .filter(|older| older.state() == "superseded")
        {
            let named = &older["superseded_by_run_id"];
            self.visit.probe.check(
                *named == run["id"] || ask.race,
                "a superseded run to name the newer one",
                named,
            )?;
        }
        let cause = match is_contested {
            true if self.runs.iter().any(is_rival) => Cause::TurnedAway,
            true => Cause::Contested,
            false => Cause::Evaluated,
        };
        let (requester, grant) = self.requester(sender);
        self.runs.push(Tracked {
            run: run.clone(),
            state: "requested".into(),
            kind,
            intent,
            requester,
            grant,
            decisions: Vec::new(),
            events: Vec::new(),
            is_shaky: false,
            is_doomed: false,
            is_interrupted: false,
        });
        let index = self.runs.len() - 1;
        if ask.race {
            // A copy may have been answered while the first was still being evaluated.
            return self.observe(index, cause, self.owner.reread(&run)?);
        }
        self.observe(index, cause, run)
    }

    /// The run's intent with other bytes. `None` if that takes a second commit and there is none.
    fn changed(&self, index: usize, change: Option<Change>) -> Option<Value> {
        let intent = &self.runs[index].intent;
        Some(intent.with(match change {
            None => json!({}),
            Some(Change::Digest) => json!({ "artifact_digest": altered(intent["artifact_digest"].as_str()?, 1) }),
            Some(Change::Commit) => {
                let commits = [0, 1].map(|number| self.visit.if_lent(self.owner.repository.commit(number)));
                json!({ "commit_sha": commits.into_iter().flatten().find(|commit| intent["commit_sha"] != *commit)? })
            }
        }))
    }

    pub fn repeat(
        &mut self,
        caller: &Caller<'_>,
        sender: Sender,
        index: usize,
        change: Option<Change>,
    ) -> Step {
        let Some(intent) = self.changed(index, change) else {
            return Ok(());
        };
        self.audit(index)?;
        let run = &self.runs[index];
        let is_out_of_context = caller
            .context
            .as_object()
            .into_iter()
            .flatten()
            .any(|(key, bound)| intent[key] != *bound);
        let objections = (self.objections(sender, Deed::Request(run.kind)))
            .must(
                is_out_of_context,
                &[(403, "forbidden"), (422, "invalid_request")],
                "it is outside the grant's context",
            )
            .must(
                change.is_some(),
                KEY_CONFLICT,
                "its key was spent on other bytes",
            );
        let (kind, events, is_at_rest) = (run.kind, run.events.len(), run.is_waiting());
        if let Some(again) = objections
            .judge(caller.send(&op::request(&intent))?)?
            .map(Run::from)
        {
            self.visit.probe.equal(
                "the run that a repeated request returns",
                &again.id,
                &run.run.id,
            )?;
            self.observe(index, Cause::Near, again)?;
        }
        self.audit(index)?;
        if is_at_rest && self.runs[index].is_waiting() {
            self.visit.probe.equal(
                "the number of events after a repeated request",
                self.runs[index].events.len(),
                events,
            )?;
        }
        self.settle(|_, run| {
            if run.kind == kind && run.is_waiting() {
                Cause::Near
            } else {
                Cause::Nothing
            }
        })
    }

    pub fn publish(
        &mut self,
        caller: &Caller<'_>,
        sender: Sender,
        index: usize,
        verdict: &Verdict,
    ) -> Step {
        let Some(bytes) = self.changed(index, verdict.change) else {
            return Ok(());
        };
        let usual = self.usual_check(self.runs[index].kind);
        let name = verdict
            .name
            .as_deref()
            .map_or(usual, |name| self.check_name(name));
        let status = verdict.status.as_deref().unwrap_or("succeeded");
        let key = check_key(&name, &bytes);
        let (earlier, now) = (self.checks.get(&key), self.now());
        let first_published = earlier.map_or(now, |earlier| earlier.first_published);
        // Once a check has a date it is always given one, since a host may keep the old or drop it.
        let is_dated = verdict.expired || earlier.is_some_and(|earlier| earlier.is_dated);
        let mut check = caller.check(&name, &bytes, status);
        if is_dated {
            check["valid_until"] = self
                .time(if verdict.expired { -86_400 } else { 86_400 })
                .into();
        }

        let is_owner = sender == Sender::default();
        let answer = if is_owner {
            caller.try_publish(&check)?
        } else {
            caller.send(&op::publish(&check))?
        };
        let is_published = self
            .objections(sender, Deed::Publish)
            .judge(answer)?
            .is_some();
        if is_published {
            let recorded = Recorded {
                status: status.into(),
                is_expired: verdict.expired,
                is_dated,
                first_published,
                elapsed_before: self.elapsed,
            };
            self.checks.insert(key.clone(), recorded);
        }
        let required: Vec<_> = (self.runs.iter())
            .map(|run| {
                check_key(&name, &run.intent) == key
                    && items(&self.policy(run.kind)["required_checks"]).contains(&json!(name))
            })
            .collect();
        self.settle(|other, run| match run.state.as_str() {
            "checking" if is_published && required[other] => Cause::Evaluated,
            state if other == index || state == "checking" => Cause::Near,
            _ => Cause::Nothing,
        })
    }

    pub fn decide(
        &mut self,
        caller: &Caller<'_>,
        sender: Sender,
        index: usize,
        approves: bool,
    ) -> Step {
        let (run, (person, _)) = (&self.runs[index], self.requester(sender));
        // What a changed mind does is left open, so a second decision repeats the first.
        let earlier = run
            .decisions
            .iter()
            .find(|(decider, _)| Some(*decider) == person)
            .map(|(_, approved)| *approved);
        let approves = earlier.unwrap_or(approves);
        let may_be_checking =
            run.state == "checking" || self.prospects(run).waits.contains(&"checking");
        let objections = (self.objections(sender, Deed::Decide(index)))
            .must(!run.is_waiting(), ILLEGAL, "the run is past deciding")
            .may(may_be_checking || run.is_doomed, ILLEGAL)
            .may(run.is_doomed, FORBIDDEN);
        let comment = format!("{sender:?} Bearer {}", self.marker);
        let op = op::decide(&run.run.id, if approves { "approved" } else { "rejected" });
        let before = self.owner.decisions(&run.run)?;
        let answer = caller.send(&op.with(json!({ "comment": comment })))?;
        if earlier.is_some() {
            answer.if_accepted()?;
            return self.settle(only(index, Cause::Near));
        }

        let is_accepted = objections.judge(answer)?.is_some();
        // A host may answer with an error and keep the decision all the same, so the list is what counts.
        let after = self.owner.decisions(&run.run)?;
        let is_kept = after.len() > before.len();
        let is_last = after
            .last()
            .and_then(|last| last["comment"].as_str())
            .is_some_and(|text| text.starts_with(&format!("{sender:?}")));
        let is_consistent = if is_accepted {
            is_kept && is_last
        } else {
            !is_kept || objections.decisive.is_none()
        };
        let expected = if is_accepted {
            "the decision to be listed last, with its comment"
        } else {
            "a refused decision not to be listed"
        };
        self.visit
            .probe
            .check(is_consistent, expected, Value::from(after))?;
        if let (true, Some(person)) = (is_kept, person) {
            self.runs[index].decisions.push((person, approves));
        }
        self.settle(only(
            index,
            if is_accepted {
                Cause::Evaluated
            } else {
                Cause::Near
            },
        ))
    }

    /// A cancel that ends the run is sent a second time, and must then be refused.
    pub fn cancel(
        &mut self,
        caller: &Caller<'_>,
        sender: Sender,
        index: usize,
        if_state: Option<Precondition>,
    ) -> Step {
        let run = &self.runs[index];
        let objections = (self.objections(sender, Deed::Cancel(index)))
            .must(is_terminal(&run.state), ILLEGAL, "the run has ended")
            .must(
                if_state == Some(Precondition::Wrong),
                STALE,
                "the run is not in the state that it names",
            )
            // A worker may have moved it meanwhile.
            .may(run.is_admitted(), ILLEGAL)
            .may(!run.is_waiting(), STALE);
        let mut op = op::cancel(&run.run.id);
        if let Some(if_state) = if_state {
            op = op.with(json!({ "if_state": if if_state == Precondition::Right { &run.state } else { "requested" } }));
        }
        let before = run.state.clone();
        let Some(answered) = objections.judge(caller.send(&op)?)?.map(Run::from) else {
            self.settle(only(index, Cause::Near))?;
            let run = &self.runs[index];
            let has_cause = objections.decisive.is_some() || run.state != before;
            return self.visit.probe.check(
                has_cause,
                format_args!("a cancel of a `{before}` run to be accepted"),
                "a refusal",
            );
        };
        let run = &mut self.runs[index];
        self.visit.expect(
            &answered,
            if run.is_admitted() {
                &["deploying", "cancelled"]
            } else {
                &["cancelled"]
            },
            "the answer to a cancel",
        )?;
        run.is_interrupted |= run.is_admitted();
        let has_ended = answered.is_terminal();
        self.observe(index, Cause::Ended("cancelled"), answered)?;
        if has_ended {
            return self.cancel(caller, sender, index, None);
        }
        self.settle(only(index, Cause::Near))
    }
}
