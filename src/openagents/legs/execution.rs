//! What any host's worker shows from outside.
//!
//! Some of these legs must catch a run between two of the worker's steps. They try a few times,
//! say so if the worker was always too quick, and fail only on a mistake made twice, since a
//! correct worker can lose such a race once.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Body::Worker;
use super::concurrency::{is_turned_away, preview};
use super::{Case, leg, outlive};
use crate::openagents::client::history::History;
use crate::openagents::client::*;
use crate::runner::{Step, Stop};

pub const LEGS: &[Case] = &[
    leg(
        "run-success",
        Worker(success),
        "outcome.receipt states.through-deploying worker.fake identity.provenance",
        "An admitted run succeeds by way of `deploying`, with a receipt for the bytes requested, and is then final.",
    ),
    leg(
        "run-gated",
        Worker(gated),
        "admission.first",
        "A worker leaves alone every run that policy has not admitted, or that has ended.",
    ),
    leg(
        "run-once",
        Worker(once),
        "worker.once api.replay",
        "Repeating a request that has succeeded deploys nothing more.",
    ),
    leg(
        "run-authority-recheck",
        Worker(revoked),
        "principals.recheck worker.recheck",
        "A run whose grant was revoked while it waited is never deployed.",
    ),
    leg(
        "run-grant-expiry",
        Worker(expired),
        "principals.recheck worker.recheck",
        "A run whose grant expired while it waited is never deployed.",
    ),
    leg(
        "run-policy-recheck",
        Worker(policy_recheck),
        "worker.recheck",
        "A freeze or a failed check that arrives while a run is `queued` stops it.",
    ),
    leg(
        "run-secret-boundary",
        Worker(secret_boundary),
        "admission.secrets outcome.uncertain",
        "A run that needs a secret which its environment does not declare or have fails, without a receipt.",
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

const TRIES: usize = 6;
const GLANCE: Duration = Duration::from_millis(5);

/// The finished run's history.
fn outcome(owner: &Caller<'_>, run: &Run) -> Step<History> {
    History::audit(owner, &owner.settled(run)?)
}

/// Returns once a worker has been through everything that was queued before now.
fn let_worker_pass(owner: &Caller<'_>) -> Step {
    owner
        .settled(&owner.deploy(&owner.environment(json!({}))?)?)
        .map(drop)
}

fn success(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let check = visit.fresh_name();
    let gated = owner.environment(json!({ "required_checks": [check], "required_approvals": 1, "separation_of_duties": false }))?;
    let by_workflow = owner.grant_for(&gated)?.workflow.deploy(&gated)?;
    owner.publish(&check, &by_workflow["request"], "succeeded")?;
    owner.run(&op::approve(&by_workflow.id))?;
    let open = owner.environment(json!({}))?;
    let mut runs = vec![by_workflow, owner.deploy(&open)?];
    if let Some(commit) = visit.if_lent(owner.repository.commit(1)) {
        runs.push(
            owner.request(
                &owner
                    .intent(&open)?
                    .with(json!({ "commit_sha": commit, "source_ref": "refs/heads/main" })),
            )?,
        );
    }
    for requested in &runs {
        let History { run, .. } = outcome(&owner, requested)?;
        visit.expect(&run, &["succeeded"], "an admitted run on the fake provider")?;
        visit.probe.check(
            run.has_receipt(),
            "a receipt on a run that succeeded",
            &run["provider_receipt"],
        )?;
        visit.probe.check(
            run["result_reason"].is_null(),
            "no `result_reason` on success",
            &run["result_reason"],
        )?;
        visit.probe.check(
            run["request"] == requested["request"],
            "the request as it was made",
            &run["request"],
        )?;
        visit.probe.check(
            instant(&run["started_at"]) <= instant(&run["finished_at"]),
            "a run to start before it finishes",
            &*run,
        )?;
        for (key, asked) in [
            ("commit_sha", &run["request"]),
            ("artifact_digest", &run["request"]),
            ("environment", &*run),
        ] {
            let deployed = &run["provider_receipt"][key];
            visit.probe.check(
                !deployed.is_string() || *deployed == asked[key],
                format_args!("a receipt for {}", asked[key]),
                deployed,
            )?;
        }
        owner.is_refused(
            &op::cancel(&run.id),
            ILLEGAL,
            "cancelling a run that succeeded",
        )?;
        owner.is_refused(
            &op::decide(&run.id, "rejected"),
            &[
                (409, "illegal_transition"),
                (403, "forbidden"),
                (422, "invalid_request"),
            ],
            "rejecting a run that succeeded",
        )?;
        owner.publish(&check, &run["request"], "failed")?;
        owner.finds_unchanged(&run, "it succeeded")?;
    }
    Ok(())
}

fn gated(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let parking = owner.parking()?;
    let held = [
        owner.deploy(&owner.environment(json!({ "required_checks": [visit.fresh_name()] }))?)?,
        owner.park(&parking)?,
        owner.run(&op::cancel(&owner.park(&parking)?.id))?,
        owner.deploy(&owner.environment(json!({ "frozen": true }))?)?,
    ];
    let_worker_pass(&owner)?;
    for run in &held {
        let now = owner.finds(
            run,
            &[run.state()],
            format_args!("a run that was {run}, after a worker's pass,"),
        )?;
        visit.probe.check(
            now["started_at"].is_null() && !now.has_receipt(),
            format_args!("a {run} run not to have started"),
            &*now,
        )?;
    }
    Ok(())
}

fn once(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let intent = owner.intent(&owner.environment(json!({}))?)?;
    let first = outcome(&owner, &owner.request(&intent)?)?;
    visit.expect(
        &first.run,
        &["succeeded"],
        "an admitted run on the fake provider",
    )?;
    let again = owner.request(&intent)?;
    visit.probe.equal(
        "the run that a repeated request returns",
        &again.id,
        &first.run.id,
    )?;
    visit.expect(
        &again,
        &["succeeded"],
        "the run that a repeated request returns",
    )?;
    let_worker_pass(&owner)?;
    let later = History::audit(&owner, &owner.reread(&again)?)?;
    visit
        .probe
        .equal("the run's path", &later.path, &first.path)?;
    for key in ["provider_receipt", "started_at", "finished_at"] {
        visit.probe.check(
            later.run[key] == first.run[key],
            format_args!("`{key}` to stay {}", first.run[key]),
            &later.run[key],
        )?;
    }
    owner.finds_no_run_but(&again, "a repeated request")
}

/// Lets a run through its last gate with `release`, and asserts that it still never deploys.
fn never_deploys(owner: &Caller<'_>, run: &Run, release: Answer<'_>, which: &str) -> Step {
    let is_refused = release.if_accepted()?.is_none();
    let run = if is_refused {
        owner.reread(run)?
    } else {
        owner.settled(run)?
    };
    let history = History::audit(owner, &run)?;
    owner.visit.probe.check(
        !history.entered("deploying"),
        format_args!("{which} never to deploy"),
        history.path.join(" > "),
    )?;
    if is_refused {
        Ok(())
    } else {
        owner.visit.expect(&run, &["failed"], which)
    }
}

fn revoked(visit: &Visit<'_>) -> Step {
    const WHICH: &str = "a run whose grant was revoked";
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let environment = owner.parking()?;
    let grant = owner.grant_for(&environment)?;
    let run = grant.workflow.park(&environment)?;
    owner.ok(&op::revoke(&grant.id))?;
    never_deploys(&owner, &run, maintainer.send(&op::approve(&run.id))?, WHICH)?;

    let check = visit.fresh_name();
    let environment = owner.environment(json!({ "required_checks": [check] }))?;
    let grant = owner.grant_for(&environment)?;
    let run = grant.workflow.deploy(&environment)?;
    owner.ok(&op::revoke(&grant.id))?;
    never_deploys(
        &owner,
        &run,
        owner.try_publish(&owner.check(&check, &run["request"], "succeeded"))?,
        WHICH,
    )
}

fn expired(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let environment = owner.parking()?;
    let run = outlive(visit, |limit| {
        let workflow = owner
            .grant(json!({ "environment": environment.name, "lifetime_seconds": limit }))?
            .workflow;
        Ok(workflow
            .send(&op::request(&workflow.intent(&environment)?))?
            .if_accepted()?
            .map(Run::from))
    })?;
    never_deploys(
        &owner,
        &run,
        maintainer.send(&op::approve(&run.id))?,
        "a run whose grant expired",
    )
}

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

fn secret_boundary(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let secret = format!("SHAKEDOWN_{}", random_hex(16).to_uppercase());
    for (declared, which) in [
        (json!([secret]), "a run whose secret has no value"),
        (
            json!([]),
            "a run that needs a secret which only another environment declares",
        ),
    ] {
        let needs = json!({ "provider_config": { "secret_reference": secret }, "secret_references": declared });
        let environment = owner.put(Environment::new(visit.fresh_name(), json!({})).with(needs))?;
        let History { run, .. } = outcome(&owner, &owner.deploy(&environment)?)?;
        visit.expect(&run, &["failed"], which)?;
        visit.probe.check(
            !run.has_receipt(),
            format_args!("no receipt on {which}"),
            &run["provider_receipt"],
        )?;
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
