//! What a new request does to the runs that an environment already has.

use serde_json::{Value, json};

use super::Body::Wire;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "conc-queue",
        Wire(queue),
        "policy.concurrency policy.production",
        "Production queues by default, and under `queue` no run disturbs another.",
    ),
    leg(
        "conc-supersede",
        Wire(supersede),
        "policy.concurrency policy.production",
        "Under `supersede` a request supersedes every waiting run of its environment, and they name it.",
    ),
    leg(
        "conc-cancel",
        Wire(cancel),
        "policy.concurrency",
        "Under `cancel` a request cancels every waiting run of its environment.",
    ),
    leg(
        "conc-reject",
        Wire(reject),
        "policy.concurrency",
        "Under `reject` a request gets nowhere while another is in flight, and goes ahead once none is.",
    ),
    leg(
        "conc-queued",
        Wire(queued),
        "policy.concurrency",
        "A run that is already `queued` is still in flight, for every concurrency mode.",
    ),
    leg(
        "conc-races",
        Wire(races),
        "policy.concurrency",
        "Simultaneous requests leave at most one run in flight, under every mode but `queue`.",
    ),
];

/// A preview, which is the one kind that every host lets supersede.
pub fn preview(owner: &Caller<'_>, policy: Value) -> Step<Environment> {
    owner.put(Environment::new(owner.visit.fresh_name(), policy).with(json!({ "kind": "preview" })))
}

/// Requests under `reject`, and says whether the request was turned away.
pub fn is_turned_away(requester: &Caller<'_>, environment: &Environment) -> Step<bool> {
    let answer = requester.send(&op::request(&requester.intent(environment)?))?;
    if answer.status == 409 {
        requester
            .visit
            .probe
            .note("a request that finds its environment busy is answered 409, without its run");
        return answer.enveloped().map(|()| true);
    }
    Ok(answer.run()?.state() == "failed")
}

fn queue(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let production = Environment::new(visit.fresh_name(), json!({ "required_approvals": 1 }))
        .with(json!({ "kind": "production" }));
    let mode = &owner.ok(&production.put())?["protection"]["concurrency"];
    visit.probe.check(
        mode == "queue",
        "production's default mode to be `queue`",
        mode,
    )?;
    for environment in [
        &production,
        &preview(
            &owner,
            json!({ "required_approvals": 1, "concurrency": "queue" }),
        )?,
    ] {
        let older = owner.park(environment)?;
        let newer = owner.park(environment)?;
        owner.finds_unchanged(&older, "a newer request under `queue`")?;
        owner.finds_unchanged(&newer, "joining a queue")?;
    }
    let told = owner.send(
        &production
            .with_policy(json!({ "concurrency": "supersede" }))
            .put(),
    )?;
    visit.remark_unless(!told.succeeded(), "production may be set to `supersede`");
    Ok(())
}

/// The two modes in which the newer run takes the older ones' place.
fn displaces(visit: &Visit<'_>, mode: &str, fate: &str) -> Step {
    let owner = visit.owner()?;
    let check = visit.fresh_name();
    let policy =
        json!({ "required_checks": [check], "required_approvals": 1, "concurrency": mode });
    let elsewhere = owner.deploy(&preview(&owner, policy.clone())?)?;

    // Several runs gather under `queue`: at different stages, from different requesters and refs.
    let environment = preview(&owner, policy.with(json!({ "concurrency": "queue" })))?;
    let other = visit
        .if_lent(visit.maintainer())
        .unwrap_or_else(|| owner.clone());
    let older = [
        owner.deploy(&environment)?,
        other.request(
            &other
                .intent(&environment)?
                .with(json!({ "source_ref": "refs/heads/other" })),
        )?,
    ];
    owner.publish(&check, &older[0]["request"], "succeeded")?;
    let environment = owner.put(environment.with_policy(policy))?;

    let intent = owner.intent(&environment)?;
    let newer = owner.request(&intent)?;
    visit.expect(
        &newer,
        &["checking"],
        format_args!("the newest run under `{mode}`"),
    )?;
    for run in &older {
        let run = owner.finds(run, &[fate], format_args!("an older run under `{mode}`"))?;
        let successor = if fate == "superseded" {
            &newer["id"]
        } else {
            &Value::Null
        };
        let named = &run["superseded_by_run_id"];
        visit.probe.check(
            named == successor,
            format_args!("`superseded_by_run_id` to be {successor}"),
            named,
        )?;
    }

    // Only a new run displaces: no replay does, and no request that is refused.
    let first = &older[0]["request"];
    let spent = json!({ "idempotency_key": first["idempotency_key"] });
    for not_new in [
        intent.clone(),
        intent.with(spent.with(json!({ "artifact_digest": first["artifact_digest"] }))),
        intent.with(spent),
        owner
            .intent(&environment)?
            .with(json!({ "artifact_digest": "latest" })),
    ] {
        owner.send(&op::request(&not_new))?;
        owner.finds_unchanged(&newer, "a request that made no new run")?;
    }
    owner.finds_unchanged(&elsewhere, "a request for another environment")?;

    let last = owner.deploy(&environment)?;
    owner.finds(&newer, &[fate], "the second run, once a third came,")?;
    owner.deploy(&owner.put(environment.with_policy(json!({ "frozen": true })))?)?;
    visit.remark_unless(
        owner.reread(&last)?.state() != fate,
        "a request that policy refuses still displaces the runs before it",
    );
    Ok(())
}

fn supersede(visit: &Visit<'_>) -> Step {
    displaces(visit, "supersede", "superseded")
}

fn cancel(visit: &Visit<'_>) -> Step {
    displaces(visit, "cancel", "cancelled")
}

fn reject(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let other = visit
        .if_lent(visit.maintainer())
        .unwrap_or_else(|| owner.clone());
    for (gate, state) in [
        (json!({ "required_approvals": 1 }), PARKED),
        (
            json!({ "required_checks": [visit.fresh_name()] }),
            "checking",
        ),
    ] {
        let policy = gate.with(json!({ "concurrency": "reject" }));
        let environment = owner.environment(policy.clone())?;
        let intent = owner.intent(&environment)?;
        let first = owner.request(&intent)?;
        visit.expect(&first, &[state], "the only run of its environment")?;
        for requester in [&owner, &other] {
            let expected = format_args!("409 or a `failed` run while another is {first}");
            visit.probe.check(
                is_turned_away(requester, &environment)?,
                expected,
                "a second run in flight",
            )?;
        }
        visit.probe.equal(
            "the run that a repeated request returns under `reject`",
            &owner.request(&intent)?.id,
            &first.id,
        )?;
        owner.finds_unchanged(&first, "requests that were turned away")?;
        visit.expect(
            &owner.deploy(&owner.environment(policy)?)?,
            &[state],
            "a request for another environment",
        )?;
        owner.run(&op::cancel(&first.id))?;
        visit.expect(
            &owner.deploy(&environment)?,
            &[state],
            "a request after the run in flight was cancelled",
        )?;
    }
    Ok(())
}

fn queued(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for (mode, fate) in [("supersede", "superseded"), ("cancel", "cancelled")] {
        let environment = preview(&owner, json!({ "concurrency": mode }))?;
        let older = owner.deploy(&environment)?;
        owner.deploy(&environment)?;
        // A worker may have got to it first.
        owner.finds(
            &older,
            &[fate, "deploying", "succeeded"],
            format_args!("an admitted run after a newer request under `{mode}`"),
        )?;
    }
    let environment = owner.environment(json!({ "concurrency": "reject" }))?;
    let older = owner.deploy(&environment)?;
    if !is_turned_away(&owner, &environment)? {
        owner.finds(
            &older,
            &["succeeded"],
            "the older run, since a newer one was let in under `reject`,",
        )?;
    }
    Ok(())
}

fn races(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for mode in ["reject", "supersede", "cancel"] {
        let environment = preview(
            &owner,
            json!({ "required_approvals": 1, "concurrency": mode }),
        )?;
        let first = owner.run(&op::cancel(&owner.park(&environment)?.id))?;
        let requests = (0..6).map(|_| Ok((&owner, op::request(&owner.intent(&environment)?))));
        Caller::race(&requests.collect::<Step<Vec<_>>>()?)?;
        let in_flight = owner
            .siblings(&first)?
            .iter()
            .filter(|run| !run.is_terminal())
            .count();
        visit.probe.check(
            in_flight <= 1,
            format_args!("at most one run in flight after six at once under `{mode}`"),
            in_flight,
        )?;
    }
    Ok(())
}
