//! What any host's worker shows from outside.

use serde_json::json;

use super::Body::Worker;
use super::concurrency::preview;
use super::{Case, leg, outlive};
use crate::openagents::client::history::History;
use crate::openagents::client::*;
use crate::runner::Step;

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
        "run-next",
        Worker(next),
        "states.terminal policy.concurrency",
        "Under every concurrency mode, a run that has succeeded neither holds up the next nor is displaced by it.",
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
        "run-secret-boundary",
        Worker(secret_boundary),
        "admission.secrets outcome.uncertain",
        "A run that needs a secret which its environment does not declare or have fails, without a receipt.",
    ),
];

/// The finished run's history.
pub fn outcome(owner: &Caller<'_>, run: &Run) -> Step<History> {
    History::audit(owner, &owner.settled(run)?)
}

/// Returns once a worker has been through everything that was queued before now.
pub fn let_worker_pass(owner: &Caller<'_>) -> Step {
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
            run.request() == requested.request(),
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
    let superseding = preview(&owner, json!({ "concurrency": "supersede" }))?;
    let displaced = owner.deploy(&superseding)?;
    owner.deploy(&superseding)?;
    let mut held = vec![
        owner.deploy(&owner.environment(json!({ "required_checks": [visit.fresh_name()] }))?)?,
        owner.park(&parking)?,
        owner.run(&op::cancel(&owner.park(&parking)?.id))?,
        owner.deploy(&owner.environment(json!({ "frozen": true }))?)?,
    ];
    held.extend(Some(owner.reread(&displaced)?).filter(|run| run.state() == "superseded"));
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

fn next(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = preview(&owner, json!({}))?;
    let done = owner.settled(&owner.deploy(&environment)?)?;
    visit.expect(
        &done,
        &["succeeded"],
        "an admitted run on the fake provider",
    )?;
    for mode in ["reject", "supersede", "cancel"] {
        let policy = json!({ "concurrency": mode, "required_approvals": 1 });
        let newer = owner.deploy(&owner.put(environment.with_policy(policy))?)?;
        visit.expect(
            &newer,
            &[PARKED],
            format_args!("a request under `{mode}` after a success"),
        )?;
        owner.finds_unchanged(&done, format_args!("a newer request under `{mode}`"))?;
    }
    Ok(())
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
