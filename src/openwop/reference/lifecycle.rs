//! The rules of the lifecycle, as pure decisions.

use serde_json::{Value, json};

use super::agent::{Agent, LATEST};
use super::config::Facet;
use super::error::Refusal;
use super::wire::{self, Record, State, Transition, Verb};

/// The decisions that the host's handlers act on.
#[derive(Clone, Copy)]
pub struct Rules {
    pub admit: fn(&Facet, State, &Transition) -> Result<State, Refusal>,
    pub predecessor: for<'a> fn(&'a Agent, &Record) -> Option<&'a Record>,
    pub apply: fn(&mut Agent, &Change),
    pub event: fn(&Change) -> (&'static str, Value),
    pub resolve: for<'a> fn(&'a Agent, &str, u8) -> Option<&'a Record>,
}

impl Rules {
    pub const CONTRACT: Self = Self {
        admit,
        predecessor,
        apply,
        event,
        resolve,
    };

    /// What `request` would do to `agent`, or why it is refused.
    pub fn plan(
        &self,
        facet: &Facet,
        agent: &Agent,
        request: &Transition,
        run_id: &str,
    ) -> Result<Change, Refusal> {
        let before = agent
            .record(&request.version)
            .ok_or_else(|| Refusal::not_found("version"))?;
        let to = (self.admit)(facet, before.state, request)?;
        let mut restored = None;
        if request.verb == Verb::Rollback {
            let message = "no earlier version on this channel can be restored";
            let earlier = (self.predecessor)(agent, before)
                .ok_or_else(|| Refusal::conflict(before.state, request.verb, message))?;
            restored = Some(earlier.version.clone());
        }
        Ok(Change {
            request: request.clone(),
            before: before.clone(),
            to,
            restored,
            run_id: run_id.to_owned(),
            approval_gate: None,
        })
    }
}

/// A transition that the lifecycle allows.
#[derive(Debug, Clone)]
pub struct Change {
    pub request: Transition,
    pub before: Record,
    pub to: State,
    /// The version that a rollback brings back.
    pub restored: Option<String>,
    pub run_id: String,
    pub approval_gate: Option<&'static str>,
}

impl Change {
    /// A promote that is not a resume.
    pub fn is_forward(&self) -> bool {
        self.request.verb == Verb::Promote && self.before.state != State::Paused
    }

    /// The step that first puts a version in service.
    pub fn activates(&self) -> bool {
        self.is_forward() && self.to == State::Active
    }
}

/// What this host can never do is invalid. Only then may the record's state refuse it.
pub fn admit(facet: &Facet, from: State, request: &Transition) -> Result<State, Refusal> {
    check_offered(facet, request)?;
    follow_edge(facet, from, request)
}

pub fn check_offered(facet: &Facet, request: &Transition) -> Result<(), Refusal> {
    let target = match request.verb {
        Verb::Promote => request.to_state,
        Verb::Pause => Some(State::Paused),
        Verb::Deprecate => Some(State::Deprecated),
        Verb::Rollback => Some(State::RolledBack),
        Verb::AdjustCanary => None,
    };
    let unbindable = |channel: &&String| *channel == LATEST || !facet.channels.contains(channel);
    let problem = if let Some(state) = target.filter(|state| !facet.states.contains(state)) {
        format!("this host has no {state} state")
    } else if !facet.canary && request.canary_percent.is_some_and(|share| share < 100) {
        "this host offers no canary, so a share is always 100".to_owned()
    } else if !facet.rollback && request.verb == Verb::Rollback {
        "this host offers no rollback".to_owned()
    } else if request.verb == Verb::AdjustCanary && request.canary_percent.is_none() {
        "adjust-canary needs canaryPercent".to_owned()
    } else if let Some(channel) = request.channel.as_ref().filter(unbindable) {
        format!("no version can be bound to the channel {channel}")
    } else {
        return Ok(());
    };
    Err(Refusal::invalid(problem))
}

pub fn follow_edge(facet: &Facet, from: State, request: &Transition) -> Result<State, Refusal> {
    let verb = request.verb;
    let to = match (from, verb) {
        (State::Draft | State::Test | State::Staged, Verb::Promote) => next_step(facet, from),
        (State::Paused, Verb::Promote) | (State::Active, Verb::AdjustCanary) => State::Active,
        (State::Active, Verb::Pause) => State::Paused,
        (State::Active, Verb::Deprecate) => State::Deprecated,
        (State::Active, Verb::Rollback) => State::RolledBack,
        _ => {
            return Err(Refusal::conflict(
                from,
                verb,
                format!("{from} does not allow {verb}"),
            ));
        }
    };
    if verb == Verb::Promote && request.to_state.is_some_and(|named| named != to) {
        return Err(Refusal::conflict(
            from,
            verb,
            format!("the step after {from} is {to}"),
        ));
    }
    Ok(to)
}

fn next_step(facet: &Facet, from: State) -> State {
    [State::Draft, State::Test, State::Staged]
        .into_iter()
        .skip_while(|state| *state != from)
        .skip(1)
        .find(|state| facet.states.contains(state))
        .unwrap_or(State::Active)
}

/// The versions that were active on a channel of `record` before it, most recent first.
pub fn earlier<'a>(agent: &'a Agent, record: &Record) -> Vec<&'a Record> {
    let before_on = |channel| {
        agent
            .history(channel)
            .skip_while(|other| other.version != record.version)
            .skip(1)
    };
    record
        .channels
        .iter()
        .map(String::as_str)
        .flat_map(before_on)
        .collect()
}

pub fn predecessor<'a>(agent: &'a Agent, record: &Record) -> Option<&'a Record> {
    earlier(agent, record)
        .into_iter()
        .find(|other| other.state != State::RolledBack)
}

pub fn apply(agent: &mut Agent, change: &Change) {
    let request = &change.request;
    agent.update(&request.version, |record| {
        record.state = change.to;
        record.transition_run_id = Some(change.run_id.clone());
        record.approval_gate_id = change.approval_gate;
        if change.is_forward() {
            record.eval_run_id.clone_from(&request.eval_run_id);
        }
        if change.activates() || request.verb == Verb::AdjustCanary {
            record.canary_percent = request.canary_percent;
        }
        if change.to == State::RolledBack {
            record.rollback_pointer.clone_from(&change.restored);
            record.channels.clear();
            record.canary_percent = None;
        }
    });
    if let Some(channel) = request.channel.as_ref().filter(|_| change.activates()) {
        agent.bind(&request.version, channel);
    }
    if let Some(restored) = &change.restored {
        agent.update(restored, |record| {
            record.state = State::Active;
            record.canary_percent = None;
            record.transition_run_id = Some(change.run_id.clone());
        });
    }
}

/// The one `deployment.*` event of a change. It holds ids and numbers, never content.
pub fn event(change: &Change) -> (&'static str, Value) {
    let Change {
        request, before, ..
    } = change;
    let (kind, payload) = match request.verb {
        Verb::Promote if change.is_forward() => (
            "deployment.promoted",
            json!({
                "agentId": before.agent_id,
                "toVersion": before.version,
                "toState": change.to,
                "channel": request.channel.as_ref().filter(|_| change.activates()),
                "canaryPercent": request.canary_percent.filter(|_| change.activates()),
                "evalRunId": request.eval_run_id,
                "approvalGateId": change.approval_gate,
            }),
        ),
        Verb::Promote | Verb::Pause | Verb::Deprecate => (
            "deployment.state-changed",
            json!({
                "agentId": before.agent_id,
                "version": before.version,
                "fromState": before.state,
                "toState": change.to,
            }),
        ),
        Verb::AdjustCanary => (
            "deployment.canary-adjusted",
            json!({
                "agentId": before.agent_id,
                "version": before.version,
                "fromPercent": before.share(),
                "toPercent": request.canary_percent,
            }),
        ),
        Verb::Rollback => (
            "deployment.rolled-back",
            json!({
                "agentId": before.agent_id,
                "fromVersion": before.version,
                "toVersion": change.restored,
                "rollbackPointer": change.restored,
                "reason": request.reason,
            }),
        ),
    };
    (kind, wire::without_nulls(payload))
}

/// The version that a new run takes, given a draw from 0 to 99.
pub fn resolve<'a>(agent: &'a Agent, channel: &str, draw: u8) -> Option<&'a Record> {
    let is_active = |record: &&Record| record.state == State::Active;
    if channel == LATEST {
        return agent.records.iter().rfind(is_active);
    }
    split(agent.history(channel).filter(is_active), draw)
}

/// The newest of `serving` takes its share and the one before it the rest. Alone, it takes all.
pub fn split<'a>(mut serving: impl Iterator<Item = &'a Record>, draw: u8) -> Option<&'a Record> {
    let newest = serving.next()?;
    if draw < newest.share() {
        Some(newest)
    } else {
        serving.next().or(Some(newest))
    }
}

#[cfg(test)]
mod tests {
    use super::super::agent::{Gate, STABLE};
    use super::*;

    #[test]
    fn a_share_is_exactly_that_many_draws_of_the_hundred() {
        let mut agent = Agent::seeded("tenant", "agent", Gate::None);
        agent.replenish(1);
        agent.bind("1.1.0", STABLE);
        for share in [0, 1, 25, 99, 100] {
            agent.update("1.1.0", |record| {
                record.state = State::Active;
                record.canary_percent = Some(share);
            });
            let takes_newest =
                |draw: &u8| resolve(&agent, STABLE, *draw).unwrap().version == "1.1.0";
            assert_eq!((0..100).filter(takes_newest).count(), usize::from(share));
            assert_eq!(resolve(&agent, LATEST, 99).unwrap().version, "1.1.0");
        }
    }
}
