//! Racing a worker from outside.
//!
//! These legs must catch a run between two of the worker's steps. They try a few times,
//! say so if the worker was always too quick, and fail only on a mistake made twice, since a
//! correct worker can lose such a race once.

use std::time::{Duration, Instant};

use serde_json::json;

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
        "A freeze or a failed check that arrives while a run is `queued` stops it.",
    ),
    leg(
        "run-cancel-race",
        Worker(cancel_race),
        "worker.cancellation states.terminal",
        "A cancel that races the worker ends in `cancelled` or `succeeded` by legal steps, and `cancelled` is final.",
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

/// `attempt` gives the run's end if it caught the run in the right state. That end must not be `succeeded`.
fn is_stopped(visit: &Visit<'_>, which: &str, attempt: impl Fn() -> Step<Option<Run>>) -> Step {
    let mut slipped = 0;
    for _ in 0..TRIES {
        let Some(run) = attempt()? else { continue };
        slipped += usize::from(run.state() == "succeeded");
        if run.state() != "succeeded" || slipped == 2 {
            return visit.expect(&run, &["failed", "cancelled"], which);
        }
    }
    visit
        .probe
        .note(format_args!("the worker was too quick to show {which}"));
    Ok(())
}

fn policy_recheck(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for (freezes, which) in [
        (true, "a run that was still queued when a freeze began"),
        (false, "a run that was still queued when its check failed"),
    ] {
        is_stopped(visit, which, || {
            let check = visit.fresh_name();
            let environment = owner.environment(json!({ "required_checks": [check] }))?;
            let intent = owner.intent(&environment)?;
            // One check releases all three, so the last has others to wait behind.
            let request =
                || owner.request(&intent.with(json!({ "idempotency_key": visit.fresh_name() })));
            let [_, _, run] = [request()?, request()?, request()?];
            owner.publish(&check, &intent, "succeeded")?;
            if freezes {
                owner.ok(&environment.with_policy(json!({ "frozen": true })).put())?;
            } else {
                owner.publish(&check, &intent, "failed")?;
            }
            let seen = owner.reread(&run)?;
            let is_unclaimed =
                seen.state() == "queued" && seen["attempt_count"] == run["attempt_count"];
            (is_unclaimed || seen.state() == "failed")
                .then(|| owner.settled(&run))
                .transpose()
        })?;
    }
    Ok(())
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
        let states: &[&str] = if answered.state() == "cancelled" {
            &["cancelled"]
        } else {
            &["cancelled", "succeeded"]
        };
        visit.expect(
            &outcome(&owner, answered)?.run,
            states,
            format_args!("a run that was {answered} after its cancel"),
        )?;
    }
    Ok(())
}

/// Requests a run, and watches closely until a worker has taken it. `None` if it was over by then.
fn catch_deploying(owner: &Caller<'_>, environment: &Environment) -> Step<Option<Run>> {
    let probe = owner.visit.probe;
    let started = Instant::now();
    let mut run = owner.deploy(environment)?;
    owner
        .visit
        .expect(&run, ADMITTED, "a request that no rule holds back")?;
    while run.state() == "queued" {
        if started.elapsed() > probe.timeout() {
            return Err(Stop::Blocked(format!(
                "waited {:?} for a worker to take the run",
                probe.timeout()
            )));
        }
        probe.pause(GLANCE.max(started.elapsed() / 50))?;
        run = owner.reread(&run)?;
    }
    Ok(Some(run).filter(|run| run.state() == "deploying"))
}

fn cancel_deploying(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.environment(json!({}))?;
    is_stopped(visit, "a run that was cancelled while it deployed", || {
        let Some(run) = catch_deploying(&owner, &environment)? else {
            return Ok(None);
        };
        let answer = owner.send(&op::cancel(&run.id))?;
        if answer.status == 409 {
            return owner
                .finds(
                    &run,
                    &["succeeded"],
                    "a deploying run whose cancel was refused",
                )
                .map(|_| None);
        }
        let answered = answer.run()?;
        if answered.state() == "cancelled" {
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
            .find_map(|_| catch_deploying(&owner, &environment).transpose())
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
