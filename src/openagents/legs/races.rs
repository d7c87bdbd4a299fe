//! Racing a worker from outside.
//!
//! These legs must catch a run between two of the worker's steps. They try a few times,
//! say so if the worker was always too quick, and fail only on a mistake made twice, since a
//! correct worker can lose such a race once.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Body::Worker;
use super::concurrency::{is_turned_away, preview};
use super::execution::{let_worker_pass, outcome};
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::{Step, Stop};

const TRIES: usize = 6;
const GLANCE: Duration = Duration::from_millis(5);

pub const LEGS: &[Case] = &[
    leg(
        "run-policy-recheck",
        Worker(policy_recheck),
        "worker.recheck",
        "A freeze or a stricter branch list that arrives while a run is `queued` stops it.",
    ),
    leg(
        "run-check-recheck",
        Worker(check_recheck),
        "worker.recheck",
        "A check that fails or turns pending while a run is `queued` stops it.",
    ),
    leg(
        "run-grant-recheck",
        Worker(grant_recheck),
        "principals.recheck worker.recheck",
        "Revoking a grant while its run is `queued` stops the run.",
    ),
    leg(
        "run-cancel-race",
        Worker(cancel_race),
        "worker.cancellation states.terminal",
        "A cancel that races the worker lets the run end by legal steps, and an answer of `cancelled` is final.",
    ),
    leg(
        "run-cancel-deploying",
        Worker(cancel_deploying),
        "worker.cancellation",
        "A run whose cancellation was accepted while it deployed does not end `succeeded`.",
    ),
    leg(
        "run-deploying-kept",
        Worker(deploying_kept),
        "states.deploying-kept policy.concurrency",
        "A newer request never displaces a run that is deploying, and under `reject` waits for it.",
    ),
];

/// `attempt` gives the run's fate if it caught the run in the right state. That must not be `succeeded`.
fn is_stopped(visit: &Visit<'_>, which: &str, attempt: impl Fn() -> Step<Option<Run>>) -> Step {
    let mut slipped = 0;
    for _ in 0..TRIES {
        let Some(run) = attempt()? else { continue };
        if run.state() != "succeeded" {
            return Ok(());
        }
        slipped += 1;
        if slipped == 2 {
            return visit.expect(&run, &["failed", "cancelled"], which);
        }
    }
    visit
        .probe
        .note(format_args!("the worker was too quick to show {which}"));
    Ok(())
}

/// What can take a run's admission away after it is queued.
enum Upset {
    Policy(Value),
    Check(&'static str),
    Revocation,
}

/// Queues a workflow's run and upsets it. `None` if a worker had it by then.
fn upset_in_queue(owner: &Caller<'_>, upset: &Upset) -> Step<Option<Run>> {
    let visit = owner.visit;
    let check = visit.fresh_name();
    let environment = owner.environment(json!({ "required_checks": [check] }))?;
    let grant = owner.grant_for(&environment)?;
    let workflow = &grant.workflow;
    let intent = workflow.intent(&environment)?;
    let publish = |status| op::publish(&workflow.check(&check, &intent, status));
    // One check releases all three, so the last has others to wait behind.
    let request =
        || workflow.request(&intent.with(json!({ "idempotency_key": visit.fresh_name() })));
    let runs = [request()?, request()?, request()?];
    let [_, _, run] = &runs;
    workflow.ok(&publish("succeeded"))?;
    match upset {
        Upset::Policy(change) => owner.ok(&environment.with_policy(change.clone()).put()),
        Upset::Check(status) => workflow.ok(&publish(status)),
        Upset::Revocation => owner.ok(&op::revoke(&grant.id)),
    }?;
    let seen = owner.reread(run)?;
    let is_unclaimed = seen.state() == "queued" && seen["attempt_count"] == run["attempt_count"];
    if !is_unclaimed {
        return Ok(Some(seen).filter(|seen| seen.state() == "failed"));
    }
    // A host may hold a run whose check is pending again, so its end is not taken for granted.
    if matches!(upset, Upset::Check("pending")) && is_held(owner, &runs, run)? {
        return Ok(Some(seen));
    }
    owner.settled(run).map(Some)
}

/// Whether `last` stays queued though a worker has had a turn for each of the runs.
fn is_held(owner: &Caller<'_>, runs: &[Run], last: &Run) -> Step<bool> {
    for ahead in runs {
        let_worker_pass(owner)?;
        if owner.reread(ahead)?.state() == "deploying" {
            owner.settled(ahead)?;
        }
        if owner.reread(last)?.state() != "queued" {
            return Ok(false);
        }
    }
    Ok(true)
}

fn are_stopped_in_queue(visit: &Visit<'_>, upsets: &[(Upset, &str)]) -> Step {
    let owner = visit.owner()?;
    upsets.iter().try_for_each(|(upset, when)| {
        let which = format!("a run that was still queued when {when}");
        is_stopped(visit, &which, || upset_in_queue(&owner, upset))
    })
}

fn policy_recheck(visit: &Visit<'_>) -> Step {
    let off_the_list = json!({ "allowed_branches": ["release"] });
    are_stopped_in_queue(
        visit,
        &[
            (Upset::Policy(json!({ "frozen": true })), "a freeze began"),
            (Upset::Policy(off_the_list), "its branch was disallowed"),
        ],
    )
}

fn check_recheck(visit: &Visit<'_>) -> Step {
    are_stopped_in_queue(
        visit,
        &[
            (Upset::Check("failed"), "its check failed"),
            (Upset::Check("pending"), "its check turned pending"),
        ],
    )
}

fn grant_recheck(visit: &Visit<'_>) -> Step {
    are_stopped_in_queue(visit, &[(Upset::Revocation, "its grant was revoked")])
}

fn cancel_race(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.environment(json!({}))?;
    let mut raced = Vec::new();
    for _ in 0..4 {
        let run = owner.deploy(&environment)?;
        let answer = owner.send(&op::cancel(&run.id))?;
        let is_late = answer.is(ILLEGAL) || answer.is(STALE);
        raced.push(if is_late { run } else { answer.run()? });
    }
    let_worker_pass(&owner)?;
    for answered in &raced {
        let states: &[&str] = match answered.state() {
            "cancelled" => &["cancelled"],
            // A provider that is told to stop may answer with an error.
            _ if answered["cancel_requested"] == true => &["cancelled", "failed", "succeeded"],
            _ => &["cancelled", "succeeded"],
        };
        visit.expect(
            &outcome(&owner, answered)?.run,
            states,
            format_args!("a run that was {answered} after its cancel"),
        )?;
    }
    Ok(())
}

/// Requests a run and has `glance` look at it closely, until a worker has taken it.
/// `None` if it was over by then.
fn catch(
    owner: &Caller<'_>,
    environment: &Environment,
    glance: impl Fn(&Run) -> Step<Run>,
) -> Step<Option<Run>> {
    let probe = owner.visit.probe;
    let run = owner.deploy(environment)?;
    owner
        .visit
        .expect(&run, ADMITTED, "a request that no rule holds back")?;
    owner.outwait_queue(&run, || {
        let started = Instant::now();
        while started.elapsed() <= probe.timeout() {
            let seen = glance(&run)?;
            if seen.state() != "queued" {
                return Ok(Some(seen).filter(|seen| seen.state() != "succeeded"));
            }
            probe.pause(GLANCE.max(started.elapsed() / 50))?;
        }
        Err(Stop::Blocked(format!(
            "waited {:?} for a worker to take the run",
            probe.timeout()
        )))
    })
}

/// Cancels the run if it is deploying, and otherwise reads it. With the precondition, one call
/// has to land in that state, where a read and then a cancel would make two.
fn cancel_if_deploying(owner: &Caller<'_>, run: &Run) -> Step<Run> {
    let cancel = op::cancel(&run.id).with(json!({ "if_state": "deploying" }));
    let mut was_deploying = false;
    loop {
        let answer = owner.send(&cancel)?;
        if answer.status != 409 {
            return answer.run();
        }
        let now = owner.reread(run)?;
        if now.state() != "deploying" {
            return Ok(now);
        }
        owner.visit.probe.check(
            !was_deploying,
            "a cancel of a deploying run to be accepted",
            answer,
        )?;
        was_deploying = true;
    }
}

fn cancel_deploying(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.environment(json!({}))?;
    is_stopped(visit, "a run that was cancelled while it deployed", || {
        let Some(run) = catch(&owner, &environment, |run| cancel_if_deploying(&owner, run))? else {
            return Ok(None);
        };
        if run.state() == "cancelled" {
            visit
                .probe
                .note("a cancel ends a deploying run at once, without waiting for the provider");
            let_worker_pass(&owner)?;
            return owner
                .finds(
                    &run,
                    &["cancelled"],
                    "a cancelled run, once its provider has answered,",
                )
                .map(Some);
        }
        Ok(Some(outcome(&owner, &run)?.run))
    })
}

fn deploying_kept(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for mode in ["supersede", "cancel", "reject"] {
        let environment = preview(&owner, json!({ "concurrency": mode }))?;
        let Some(run) = (0..2)
            .find_map(|_| catch(&owner, &environment, |run| owner.reread(run)).transpose())
            .transpose()?
        else {
            visit
                .probe
                .note("the worker was too quick to show a run deploying");
            return Ok(());
        };
        if !is_turned_away(&owner, &environment)? && mode == "reject" {
            owner.finds(
                &run,
                &["succeeded"],
                "the older run, since a newer one was let in under `reject`,",
            )?;
        }
        visit.expect(
            &outcome(&owner, &run)?.run,
            &["succeeded"],
            format_args!("a run that was deploying when a newer one came under `{mode}`"),
        )?;
    }
    Ok(())
}
