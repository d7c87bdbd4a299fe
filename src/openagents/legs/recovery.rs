//! The worker's rechecks, leases and crashes. Only the reference can show this.

use serde_json::{Value, json};

use super::Body::Rig as OnRig;
use super::providers::launch;
use super::{Case, leg};
use crate::openagents::client::history::History;
use crate::openagents::client::*;
use crate::openagents::rig::{Cue, Deed, LEASE_SECONDS, Rig};
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "ref-membership-revoked",
        OnRig(membership),
        "principals.recheck worker.recheck",
        "A queued run whose requester was removed or demoted fails before the provider is called.",
    ),
    leg(
        "ref-freeze-after-queue",
        OnRig(freeze),
        "worker.recheck policy.freeze",
        "A queued run fails before the provider is called if a freeze or a new requirement has come since.",
    ),
    leg(
        "ref-clock",
        OnRig(clock),
        "policy.window policy.age policy.stale-checks worker.recheck",
        "Windows, ages and lifetimes turn at exactly their edges, for a queued run too.",
    ),
    leg(
        "ref-lease",
        OnRig(lease),
        "worker.lease objects.run",
        "One worker holds a run, keeps it by renewing for as long as it deploys, and nobody else can renew.",
    ),
    leg(
        "ref-crash-recovery",
        OnRig(crash),
        "worker.reconcile worker.once",
        "After a crash a claimed run is deployed once by another worker, and a deploying one fails as uncertain.",
    ),
    leg(
        "ref-operator",
        OnRig(operator),
        "principals.operator",
        "An operator can reconcile but not request, approve or publish, and a tenant cannot reconcile.",
    ),
    leg(
        "ref-worker-off",
        OnRig(worker_off),
        "worker.optional",
        "With the worker off an admitted run stays `queued`, and it is deployed once the worker is on.",
    ),
];

/// Lets a worker at the run, and asserts that the provider never hears of it.
fn is_halted(rig: &Rig, reader: &Caller<'_>, run: &Run, reason: &str, which: &str) -> Step {
    let calls = rig.deliveries().len();
    reader
        .visit
        .expect(run, &["queued"], "a run that no worker has seen")?;
    rig.work()?;
    reader.visit.expect_failed(
        &History::audit(reader, run)?.run,
        reason,
        format_args!("a queued run {which}"),
    )?;
    reader.visit.probe.equal(
        "the number of new calls to the provider",
        rig.deliveries().len() - calls,
        0,
    )
}

fn membership(rig: &Rig, visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let environment = owner.environment(json!({}))?;
    for (role, which) in [
        (Some("viewer"), "whose requester became a viewer"),
        (None, "whose requester was removed"),
    ] {
        rig.set_role("maintainer", Some("maintainer"))?;
        let run = maintainer.deploy(&environment)?;
        rig.set_role("maintainer", role)?;
        is_halted(rig, &owner, &run, "authority_revoked_not_writable", which)?;
    }
    Ok(())
}

fn freeze(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for (change, reason) in [
        (json!({ "frozen": true }), "frozen"),
        (
            json!({ "required_approvals": 1 }),
            "policy_no_longer_satisfied",
        ),
    ] {
        let environment = owner.environment(json!({}))?;
        let run = owner.deploy(&environment)?;
        owner.ok(&environment.with_policy(change.clone()).put())?;
        is_halted(
            rig,
            &owner,
            &run,
            reason,
            &format!("whose policy gained {change}"),
        )?;
    }
    Ok(())
}

fn clock(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let probe_at = |environment: &Environment, intent: &Value, is_admitted: bool, when: &str| {
        let run = owner.request(&intent.with(
            json!({ "environment": environment.name, "idempotency_key": visit.fresh_name() }),
        ))?;
        visit.expect(
            &run,
            if is_admitted {
                &["queued"]
            } else {
                &["failed"]
            },
            format_args!("a request {when}"),
        )?;
        if is_admitted {
            owner.run(&op::cancel(&run.id)).map(drop)
        } else {
            Ok(())
        }
    };

    // The clock starts on a Monday at 00:00, and this window runs from 23:00 to 01:00 on Mondays.
    let night = owner.environment(
        json!({ "window_weekdays": [1], "window_start_minute": 1380, "window_end_minute": 60 }),
    )?;
    let intent = owner.intent(&night)?;
    let mut now = 0;
    for (second, is_open, when) in [
        (0, true, "on Monday at 00:00:00"),
        (3659, true, "on Monday at 01:00:59"),
        (3660, false, "on Monday at 01:01:00"),
        (82_799, false, "on Monday at 22:59:59"),
        (82_800, true, "on Monday at 23:00:00"),
        (86_400, false, "on Tuesday at 00:00:00"),
    ] {
        visit.elapse(second - std::mem::replace(&mut now, second))?;
        probe_at(&night, &intent, is_open, when)?;
    }

    let check = visit.fresh_name();
    let checked =
        owner.environment(json!({ "required_checks": [check], "check_validity_seconds": 60 }))?;
    let aged = owner.environment(json!({ "maximum_artifact_age_seconds": 60 }))?;
    let intent = intent.with(json!({ "artifact_created_at": owner.publish(&check, &intent, "succeeded")?["published_at"] }));
    let open = owner.environment(json!({}))?;
    let workflow = owner.grant(json!({ "lifetime_seconds": 61 }))?.workflow;
    visit.elapse(60)?;
    let queue = |environment: &Environment| {
        owner.request(&intent.with(json!({ "environment": environment.name })))
    };
    let queued = [
        (queue(&checked)?, "checks_expired"),
        (queue(&aged)?, "artifact_too_old"),
        (workflow.deploy(&open)?, "authority_revoked_grant_expired"),
    ];
    visit.elapse(1)?;
    probe_at(
        &checked,
        &intent,
        false,
        "one second past its check's validity",
    )?;
    probe_at(
        &aged,
        &intent,
        false,
        "one second past its artifact's age limit",
    )?;
    queued
        .iter()
        .try_for_each(|(run, reason)| is_halted(rig, &owner, run, reason, "that outlived a limit"))
}

fn lease(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.environment(json!({}))?;
    let contested = owner.deploy(&environment)?;
    let claims = crate::runner::map_on_threads(&[(); 4], 4, |()| rig.worker().claim());
    let winners = claims
        .into_iter()
        .collect::<Step<Vec<_>>>()?
        .into_iter()
        .flatten()
        .count();
    visit
        .probe
        .equal("the number of workers that win a race to claim", winners, 1)?;
    owner.run(&op::cancel(&contested.id))?;

    let provider = rig.hold_provider();
    let (run, mut worker) = launch(rig, &owner, &environment)?;
    visit.probe.equal(
        "whether another worker can renew the lease",
        worker.can_be_impersonated(&run.id)?,
        false,
    )?;
    for _ in 0..5 {
        visit.elapse(LEASE_SECONDS / 2)?;
        worker.heartbeat()?;
        rig.worker().claim()?;
        owner.finds(&run, &["deploying"], "a run whose worker keeps renewing")?;
    }
    drop(provider.send(Cue::Succeed(json!({ "release": 7 }))));
    worker.finish()?;
    owner
        .finds(
            &run,
            &["succeeded"],
            "a run that took longer than one lease",
        )
        .map(drop)
}

fn crash(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.environment(json!({}))?;
    let run = owner.deploy(&environment)?;
    let mut stalled = rig.worker();
    stalled.claim()?;
    visit.elapse(LEASE_SECONDS - 1)?;
    visit.probe.equal(
        "what can be claimed under a live lease",
        rig.worker().claim()?,
        None,
    )?;
    visit.elapse(1)?;
    let mut heir = rig.worker();
    visit.probe.equal(
        "what can be claimed once the lease has ended",
        heir.claim()?.as_ref(),
        Some(&run.id),
    )?;
    visit.probe.equal(
        "whether the first worker can still start the run",
        stalled.launch(&run.id)?,
        false,
    )?;
    heir.launch(&run.id)?;
    heir.finish()?;
    visit.expect(
        &History::audit(&owner, &run)?.run,
        &["succeeded"],
        "a run taken over from a dead worker",
    )?;

    let _provider = rig.hold_provider();
    let (run, _) = launch(rig, &owner, &environment)?;
    visit.elapse(LEASE_SECONDS)?;
    rig.work()?;
    visit.expect_failed(
        &History::audit(&owner, &run)?.run,
        "provider_result_uncertain",
        "a run whose worker died mid-deployment",
    )?;
    visit.probe.equal(
        "the number of calls to the provider for two runs",
        rig.deliveries().len(),
        2,
    )
}

fn operator(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let (parked, intent) = (owner.park(&environment)?, owner.intent(&environment)?);
    let check = owner.check("lint", &intent, "succeeded");
    for (deed, verb) in [
        (Deed::Request(&intent), "request"),
        (Deed::Publish(&check), "publish"),
        (Deed::Approve(&parked.id), "approve"),
    ] {
        visit.probe.equal(
            format_args!("whether an operator can {verb}"),
            rig.allows(true, deed)?,
            false,
        )?;
    }

    let _provider = rig.hold_provider();
    let (run, _) = launch(rig, &owner, &owner.environment(json!({}))?)?;
    visit.elapse(LEASE_SECONDS)?;
    visit.probe.equal(
        "whether a tenant can reconcile",
        rig.allows(false, Deed::Reconcile)?,
        false,
    )?;
    owner.finds(
        &run,
        &["deploying"],
        "an abandoned run that only a tenant tried to recover",
    )?;
    visit.probe.equal(
        "whether an operator can reconcile",
        rig.allows(true, Deed::Reconcile)?,
        true,
    )?;
    owner
        .finds(
            &run,
            &["failed"],
            "an abandoned run that an operator recovered",
        )
        .map(drop)
}

fn worker_off(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let run = owner.deploy(&owner.environment(json!({}))?)?;
    visit.elapse(3600)?;
    owner.finds(
        &run,
        &["queued"],
        "an admitted run on a host whose worker is off",
    )?;
    let _workers = rig.switch_worker_on();
    visit.expect(
        &owner.settled(&run)?,
        &["succeeded"],
        "that run once the worker is on",
    )
}
