//! Everything that a draft must refuse. None of it uses the draft up.

use super::catalogue::{
    ABSENT_NOT_FOUND, CREDENTIAL_REQUIRED, ILLEGAL_REFUSED, KEY_NOT_SPENT, KEY_REPLAYS, ONE_STEP,
    SCOPE_FAIL_CLOSED, SKIP_REFUSED,
};
use crate::openwop::model::Flaw;
use crate::openwop::model::agent::Agent;
use crate::openwop::model::api::Caller;
use crate::openwop::model::idempotency::{is_stored, keyed};
use crate::openwop::model::ruling::implied_state;
use crate::openwop::model::stay::Stay;
use crate::openwop::model::wire::{STABLE, State, Transition, Verb};
use crate::runner::{Step, Stop};

/// Each part takes the first draft afresh, so that a host that loses one can still be measured.
pub fn run(agent: &mut Agent) -> Step {
    for part in [
        without_authority,
        plainly_illegal,
        skipping_ahead,
        every_illegal_request,
        malformed,
        with_keys,
    ] {
        let draft = agent
            .records
            .iter()
            .find(|record| record.state == State::Draft);
        let draft = draft.ok_or_else(|| Stop::Blocked(format!("{} has no draft", agent.id)))?;
        part(agent, &draft.version.clone())?;
    }
    Ok(())
}

fn without_authority(agent: &mut Agent, draft: &str) -> Step {
    let legal = Transition {
        to_state: None,
        ..agent.next_step(draft, Some(STABLE))?
    };
    for stranger in [Caller::Nobody, Caller::WrongKey] {
        agent.list_as_stranger(stranger)?;
    }
    let mut stay = Stay::new(agent, draft)?;
    stay.unauthorized(SCOPE_FAIL_CLOSED, Caller::LowScope, &legal)?;
    stay.unauthorized(CREDENTIAL_REQUIRED, Caller::Nobody, &legal)?;
    stay.unauthorized(CREDENTIAL_REQUIRED, Caller::WrongKey, &legal)
}

fn plainly_illegal(agent: &mut Agent, draft: &str) -> Step {
    let api = agent.api;
    let is_offered = |verb: &Verb| implied_state(*verb).is_some_and(|state| api.offer.has(state));
    let verbs: Vec<_> = [Verb::Pause, Verb::Deprecate]
        .into_iter()
        .filter(is_offered)
        .collect();
    if verbs.is_empty() && api.judge.cares_for(ILLEGAL_REFUSED) {
        let call = agent.transition(ILLEGAL_REFUSED, &Transition::adjust(draft, 100))?;
        return api.judge.rule(ILLEGAL_REFUSED, &[&call], |probe| {
            call.expect(probe, 409, "deployment_state_conflict")
        });
    }
    let mut stay = Stay::new(agent, draft)?;
    verbs
        .into_iter()
        .try_for_each(|verb| stay.refused(ILLEGAL_REFUSED, &Transition::new(verb, draft)))
}

fn skipping_ahead(agent: &mut Agent, draft: &str) -> Step {
    let skip = Transition::promote(draft).to(State::Active);
    if agent.ruling(&skip)?.accepted.is_some() {
        return Ok(());
    }
    Stay::new(agent, draft)?.refused(SKIP_REFUSED, &skip)
}

fn every_illegal_request(agent: &mut Agent, draft: &str) -> Step {
    if agent.api.judge.cares_for(ABSENT_NOT_FOUND) {
        agent.unknown_version(Verb::Promote)?;
    }
    Stay::new(agent, draft)?.sweep()
}

fn malformed(agent: &mut Agent, draft: &str) -> Step {
    let legal = agent.next_step(draft, Some(STABLE))?;
    Stay::new(agent, draft)?.malformed(&Flaw::OF_SHAPE, &legal)
}

/// A conflict is final, so it is stored. A request that the caller can put right is not.
fn with_keys(agent: &mut Agent, draft: &str) -> Step {
    let judge = &agent.api.judge;
    let in_place = Transition::promote(draft).to(State::Draft);
    if judge.cares_for(KEY_REPLAYS) {
        let conflict = agent.deliver(ONE_STEP, &in_place, keyed(agent.post(&in_place)))?;
        if is_stored(&conflict) {
            agent.repeat(&conflict)?;
        }
    }
    if !judge.cares_for(KEY_NOT_SPENT) {
        return Ok(());
    }
    let invalid = agent.malformed(Flaw::NoVerb, &in_place, keyed(agent.post(&in_place)))?;
    let legal = agent.next_step(draft, Some(STABLE))?;
    let forbidden = agent.unauthorized(
        SCOPE_FAIL_CLOSED,
        Caller::LowScope,
        keyed(agent.post(&legal)),
    )?;
    for refusal in [Some(invalid), forbidden]
        .iter()
        .flatten()
        .filter(|call| matches!(call.status(), 400 | 403))
    {
        agent.reuse_unspent_key(refusal)?;
    }
    Ok(())
}
