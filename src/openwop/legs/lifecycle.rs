//! The one draft that every host promises: into `active` on `stable`, through each verb, and out.

use super::catalogue::*;
use crate::openwop::model::Flaw;
use crate::openwop::model::agent::Agent;
use crate::openwop::model::api::{Call, Caller};
use crate::openwop::model::idempotency::keyed;
use crate::openwop::model::stay::Stay;
use crate::openwop::model::traffic::Pinned;
use crate::openwop::model::wire::{STABLE, State, Transition, Verb};
use crate::runner::{Step, Stop};

/// At shares 0 and 100 one run could tell, but a host that draws at random must not get lucky.
const RUNS: usize = 4;
/// Any verb may give one, though only a rollback's event has room for it.
const REASON: &str = "conformance";

pub fn run(agent: &mut Agent) -> Step {
    agent.require_incumbent()?;
    let candidate = agent
        .candidate()
        .ok_or_else(|| Stop::Blocked(format!("{} has no draft", agent.id)))?;
    let version = &candidate.version.clone();
    let offer = agent.api.offer;

    let (last_step, activation) = release(agent, version)?;
    reuse_key(agent, &last_step, &activation)?;
    let served = agent
        .dispatch(PROMOTE_MOVES_TRAFFIC, RUNS)?
        .filter(|run| run.version == *version);
    replay_first_run(agent, served.is_some())?;
    refuse_while_active(agent, version)?;
    if offer.canary {
        split_traffic(agent, version)?;
    }
    if offer.has(State::Paused) {
        pause_and_resume(agent, version)?;
    }
    withdraw(agent, version)?;
    if agent.api.judge.cares_for(KEY_REPLAYS) {
        agent.repeat(&activation)?;
    }
    pins_hold(agent, served)
}

/// Ends the stage unless the version is where the steps so far should have left it.
pub fn require(agent: &Agent, version: &str, state: State) -> Step {
    let now = agent.state(version)?;
    if now == state {
        return Ok(());
    }
    Err(Stop::Blocked(format!(
        "an earlier step left {version} {now}, and not {state}"
    )))
}

/// Runs the fixture, if a wanted leg would learn from it.
pub fn watch_traffic(agent: &mut Agent, leg: &Leg) -> Step {
    if agent.api.judge.cares_for(leg) {
        agent.dispatch(leg, RUNS)?;
    }
    Ok(())
}

/// The first step names no state, a middle one is raced, and the last carries a key.
fn release(agent: &mut Agent, version: &str) -> Step<(Transition, Call)> {
    // A probe that is wrongly accepted moves the version on, so each turn starts from the list.
    for _ in State::ALL {
        let state = agent.state(version)?;
        let mut step = agent.next_step(version, Some(STABLE))?;
        let to = step.to_state.unwrap_or(State::Active);
        refuse_before(agent, &step)?;
        if agent.state(version)? != state {
            continue;
        }
        if state == State::Draft {
            step.to_state = None;
        }
        let call = match (state, to) {
            (_, State::Active) => {
                agent.deliver(TRANSITION_LEGAL, &step, keyed(agent.post(&step)))?
            }
            (State::Draft, _) => {
                agent.transition(TRANSITION_LEGAL, &step.clone().because(REASON))?
            }
            _ => agent.race(TRANSITION_LEGAL, &step)?,
        };
        require(agent, version, to)?;
        if to == State::Active {
            return Ok((step, call));
        }
    }
    Err(Stop::Blocked(format!("{version} does not reach active")))
}

fn refuse_before(agent: &mut Agent, step: &Transition) -> Step {
    let is_last = step.to_state == Some(State::Active);
    let is_draft = agent.state(&step.version)? == State::Draft;
    if is_last && agent.api.judge.cares_for(UNRELEASED_IDLE) {
        agent.dispatch(UNRELEASED_IDLE, 1)?;
    }
    let mut stay = Stay::new(agent, &step.version)?;
    if !is_draft {
        stay.sweep()?;
    }
    stay.unauthorized(SCOPE_EVERY_VERB, Caller::LowScope, step)?;
    stay.malformed(&Flaw::OF_SHARE, step)
}

/// A host that ignores keys meets a promote of an active version here, which is harmless.
fn reuse_key(agent: &mut Agent, step: &Transition, first: &Call) -> Step {
    let judge = &agent.api.judge;
    if judge.cares_for(KEY_REPLAYS) {
        agent.repeat(first)?;
    }
    if judge.cares_for(KEY_MISMATCH) {
        agent.repeat_altered(first)?;
    }
    if judge.cares_for(KEY_FORM) {
        agent.bad_keys(step)?;
    }
    if judge.cares_for(KEY_PER_TENANT) {
        agent.reuse_key_next_door(first)?;
    }
    Ok(())
}

fn replay_first_run(agent: &mut Agent, channel_moved: bool) -> Step {
    let judge = &agent.api.judge;
    if !agent.api.offer.forks("replay") || !judge.cares_for(REPLAY_PIN) {
        return Ok(());
    }
    let Some(first) = agent
        .traffic
        .runs
        .first()
        .filter(|_| channel_moved)
        .cloned()
    else {
        return judge.give_up(
            REPLAY_PIN,
            Stop::blocked("new runs did not move to the promoted version"),
        );
    };
    let forked = agent.fork(REPLAY_PIN, &first, "replay")?;
    if !forked.succeeded() {
        judge.give_up(
            REPLAY_PIN,
            Stop::Blocked(format!("the replay was refused ({forked})")),
        )?;
    }
    Ok(())
}

fn refuse_while_active(agent: &mut Agent, version: &str) -> Step {
    require(agent, version, State::Active)?;
    let has_canary = agent.api.offer.canary;
    let mut legal = Vec::new();
    for verb in Verb::ALL {
        let transition = if verb == Verb::AdjustCanary {
            Transition::adjust(version, 50)
        } else {
            Transition::new(verb, version)
        };
        let ruling = agent.ruling(&transition)?;
        if ruling.accepted.is_some() && !ruling.invalid {
            legal.push(transition);
        }
    }
    let mut stay = Stay::new(agent, version)?;
    stay.sweep()?;
    if has_canary {
        stay.malformed(&Flaw::OF_SHARE, &Transition::adjust(version, 50))?;
    }
    for transition in &legal {
        stay.malformed(&[Flaw::UnknownField], transition)?;
        stay.unauthorized(SCOPE_EVERY_VERB, Caller::LowScope, transition)?;
    }
    if let Some(transition) = legal.first() {
        stay.unauthorized(CREDENTIAL_REQUIRED, Caller::Nobody, transition)?;
    }
    Ok(())
}

fn split_traffic(agent: &mut Agent, version: &str) -> Step {
    require(agent, version, State::Active)?;
    agent.transition(CANARY_ADJUSTED, &Transition::adjust(version, 50))?;
    require(agent, version, State::Active)?;
    agent.race_with_key(SHARE_OBEYED, &Transition::adjust(version, 0))?;
    watch_traffic(agent, SHARE_OBEYED)?;
    watch_split(agent, version)?;
    let whole = Transition::adjust(version, 100);
    agent.transition(SHARE_OBEYED, &whole)?;
    watch_traffic(agent, SHARE_OBEYED)?;
    // Setting the share that a version already has is a transition like any other.
    agent
        .transition(CANARY_ADJUSTED, &whole.because(REASON))
        .map(drop)
}

/// Tries the shares at which a few runs tell, unless an earlier canary has shown the split.
pub fn watch_split(agent: &mut Agent, version: &str) -> Step {
    if agent.traffic.split_sampled || !agent.api.judge.cares_for(SHARE_SPLITS) {
        return Ok(());
    }
    for share in [1, 99] {
        agent.transition(SHARE_SPLITS, &Transition::adjust(version, share))?;
        agent.sample_split(version)?;
    }
    Ok(())
}

fn pause_and_resume(agent: &mut Agent, version: &str) -> Step {
    require(agent, version, State::Active)?;
    agent.race(RESUME, &Transition::new(Verb::Pause, version))?;
    require(agent, version, State::Paused)?;
    watch_traffic(agent, PAUSE_STOPS_TRAFFIC)?;
    let resume = Transition::promote(version);
    let mut stay = Stay::new(agent, version)?;
    stay.sweep()?;
    stay.unauthorized(SCOPE_EVERY_VERB, Caller::LowScope, &resume)?;
    require(agent, version, State::Paused)?;
    agent.transition(RESUME, &resume)?;
    require(agent, version, State::Active)?;
    watch_traffic(agent, PAUSE_STOPS_TRAFFIC)?;

    // A canary can be paused too, and a resume may name its state.
    set_share(agent, version, 50)?;
    agent.transition(
        RESUME,
        &Transition::new(Verb::Pause, version).because(REASON),
    )?;
    require(agent, version, State::Paused)?;
    agent.transition(RESUME, &resume.to(State::Active).because(REASON))?;
    set_share(agent, version, 100)
}

fn set_share(agent: &mut Agent, version: &str, share: u8) -> Step {
    if agent.api.offer.canary && agent.state(version)? == State::Active {
        agent.transition(CANARY_ADJUSTED, &Transition::adjust(version, share))?;
    }
    Ok(())
}

/// Where rollback exists, nothing is deprecated on `stable`: a later rollback might restore it.
fn withdraw(agent: &mut Agent, version: &str) -> Step {
    require(agent, version, State::Active)?;
    let offer = agent.api.offer;
    if offer.rolls_back() {
        agent.transition(
            ROLLBACK_POINTER,
            &Transition::new(Verb::Rollback, version).because(REASON),
        )?;
        require(agent, version, State::RolledBack)?;
        watch_traffic(agent, ROLLBACK_MOVES_TRAFFIC)?;
        Stay::new(agent, version)?.sweep()?;
    } else if offer.has(State::Deprecated) && agent.incumbent_serves(&agent.records) {
        deprecate(agent, version)?;
        watch_traffic(agent, DEPRECATE_FINAL)?;
    }
    Ok(())
}

pub fn deprecate(agent: &mut Agent, version: &str) -> Step {
    agent.transition(
        DEPRECATE_FINAL,
        &Transition::new(Verb::Deprecate, version).because(REASON),
    )?;
    require(agent, version, State::Deprecated)?;
    Stay::new(agent, version)?.sweep()
}

/// The first run took the incumbent, and `served` the version that has since been withdrawn.
fn pins_hold(agent: &mut Agent, served: Option<Pinned>) -> Step {
    if !agent.api.judge.cares_for(PIN_OUTLIVES) {
        return Ok(());
    }
    let Some(served) = served else {
        return agent.api.judge.give_up(
            PIN_OUTLIVES,
            Stop::blocked("no run took the promoted version"),
        );
    };
    for run in agent.traffic.runs.first().into_iter().chain([&served]) {
        agent.reread(PIN_OUTLIVES, run)?;
    }
    let offer = agent.api.offer;
    for mode in ["replay", "branch"]
        .into_iter()
        .filter(|mode| offer.forks(mode))
    {
        agent.fork(PIN_OUTLIVES, &served, mode)?;
    }
    Ok(())
}
