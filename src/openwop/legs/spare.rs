//! What takes further drafts. No host owes any, so without them these legs are skipped.

use super::catalogue::{
    LATER_DRAFTS, Leg, PROMOTE_SETS_SHARE, REMAINDER, ROLLBACK_MOVES_TRAFFIC,
    ROLLBACK_NEEDS_PREDECESSOR, ROLLBACK_PASSES_OVER, ROLLBACK_RESTORES_LATEST, UNRELEASED_IDLE,
};
use super::lifecycle::{deprecate, require, watch_split, watch_traffic};
use crate::openwop::model::agent::Agent;
use crate::openwop::model::wire::{STABLE, State, Transition, Verb};
use crate::runner::{Step, Stop};

fn spare_draft(agent: &mut Agent) -> Step<String> {
    agent.require_incumbent()?;
    agent.refresh()?;
    let part_way = || {
        agent
            .records
            .iter()
            .find(|record| record.state.is_unreleased())
    };
    let draft = agent
        .candidate()
        .or_else(part_way)
        .map(|record| record.version.clone());
    draft.ok_or_else(|| Stop::skipped("the host offers no further draft"))
}

/// Promotes a version up to its last step, and gives that step. Only a step from `draft` names
/// its state, which is the reverse of how the first draft went.
fn stage(agent: &mut Agent, version: &str, channel: Option<&str>) -> Step<Transition> {
    loop {
        let mut step = agent.next_step(version, channel)?;
        let to = step.to_state;
        if agent.state(version)? != State::Draft {
            step.to_state = None;
        }
        let Some(to) = to.filter(|to| *to != State::Active) else {
            return Ok(step);
        };
        agent.transition(LATER_DRAFTS, &step)?;
        require(agent, version, to)?;
    }
}

/// Off `stable` a version has no predecessor, and can be deprecated without a trace on the fixture.
pub fn on_side_channel(agent: &mut Agent) -> Step {
    let (offer, judge) = (agent.api.offer, &agent.api.judge);
    let channel = agent.side_channel();
    let no_channel = || Stop::skipped("the host has no free channel besides stable");
    if channel.is_none() {
        judge.give_up(ROLLBACK_NEEDS_PREDECESSOR, no_channel())?;
        if !offer.has(State::Deprecated) {
            return Err(no_channel());
        }
    }
    let mut version = spare_draft(agent)?;
    let activation = stage(agent, &version, channel)?;
    agent.race(LATER_DRAFTS, &activation)?;
    // A host may refuse a promote that names no channel, or take it to mean stable.
    let record = agent.record(&version)?;
    if channel.is_none() && (record.state != State::Active || record.is_on(STABLE)) {
        return Err(no_channel());
    }
    require(agent, &version, State::Active)?;
    if channel.is_some() {
        watch_traffic(agent, UNRELEASED_IDLE)?;
        if offer.rolls_back() && judge.cares_for(ROLLBACK_NEEDS_PREDECESSOR) {
            version = roll_back_to_nothing(agent, version)?;
        }
    }
    if offer.has(State::Deprecated) && agent.state(&version)? == State::Active {
        return deprecate(agent, &version);
    }
    Ok(())
}

/// Gives the version that is active on the side channel afterwards.
fn roll_back_to_nothing(agent: &mut Agent, version: String) -> Step<String> {
    let rollback = Transition::new(Verb::Rollback, &version);
    let earlier = agent.history.restorable(&version, &agent.records).versions;
    let call = agent.transition(ROLLBACK_NEEDS_PREDECESSOR, &rollback)?;
    let was_deprecated = |restored: &String| {
        agent
            .history
            .initial
            .iter()
            .any(|first| first.version == *restored && first.state == State::Deprecated)
    };
    let restored = earlier
        .into_iter()
        .find(|earlier| call.body["rollbackPointer"] == **earlier);
    if let Some(restored) = &restored {
        agent
            .api
            .judge
            .rule(ROLLBACK_NEEDS_PREDECESSOR, &[], |probe| {
                probe.note(format_args!(
                    "no conflict was due: {restored} came earlier on the channel"
                ));
                Ok(())
            })?;
    }
    Ok(restored.filter(was_deprecated).unwrap_or(version))
}

/// With the first draft rolled back, the channel's history becomes: incumbent, rolled back, `lower`, `upper`.
pub fn stacked_on_stable(agent: &mut Agent) -> Step {
    let (offer, judge) = (agent.api.offer, &agent.api.judge);
    let lower = &spare_draft(agent)?;
    let activation = stage(agent, lower, Some(STABLE))?;
    if offer.canary {
        agent.transition(PROMOTE_SETS_SHARE, &activation.at(0))?;
        require(agent, lower, State::Active)?;
        watch_traffic(agent, PROMOTE_SETS_SHARE)?;
        // The first draft came in at 100, where a host may retire the incumbent. This one did not.
        watch_split(agent, lower)?;
        agent.transition(PROMOTE_SETS_SHARE, &Transition::adjust(lower, 100))?;
    } else {
        agent.transition(LATER_DRAFTS, &activation)?;
    }
    require(agent, lower, State::Active)?;

    match spare_draft(agent) {
        Ok(upper) => {
            let activation = stage(agent, &upper, Some(STABLE))?;
            agent.transition(
                LATER_DRAFTS,
                &Transition {
                    share: None,
                    ..activation
                },
            )?;
            if offer.canary && judge.cares_for(REMAINDER) {
                require(agent, &upper, State::Active)?;
                agent.transition(REMAINDER, &Transition::adjust(&upper, 0))?;
                watch_traffic(agent, REMAINDER)?;
            }
            roll_back(agent, ROLLBACK_RESTORES_LATEST, &upper)?;
        }
        Err(stop @ Stop::Skipped(_)) => {
            judge.give_up(REMAINDER, stop.clone())?;
            judge.give_up(ROLLBACK_RESTORES_LATEST, stop)?;
        }
        Err(stop) => return Err(stop),
    }
    // The usual rollback is that of a canary.
    if offer.canary && agent.state(lower)? == State::Active {
        agent.transition(PROMOTE_SETS_SHARE, &Transition::adjust(lower, 90))?;
    }
    roll_back(agent, ROLLBACK_PASSES_OVER, lower)
}

fn roll_back(agent: &mut Agent, leg: &Leg, version: &str) -> Step {
    require(agent, version, State::Active)?;
    agent.transition(leg, &Transition::new(Verb::Rollback, version))?;
    require(agent, version, State::RolledBack)?;
    watch_traffic(agent, ROLLBACK_MOVES_TRAFFIC)
}
