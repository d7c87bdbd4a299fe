//! What a provider is given, and what becomes of its answer. Only the reference can show this.

use serde_json::{Value, json};

use super::Body::Rig as OnRig;
use super::concurrency::{is_turned_away, preview};
use super::{Case, leg};
use crate::openagents::client::history::History;
use crate::openagents::client::*;
use crate::openagents::fixtures::Place;
use crate::openagents::rig::{Cue, Hand, LEASE_SECONDS, Rig, SECRET, VAULTED, secret_value};
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "ref-provider-outcomes",
        OnRig(outcomes),
        "outcome.uncertain outcome.receipt",
        "A provider's error, panic, exit, timeout or uncertain answer fails the run, with no success receipt.",
    ),
    leg(
        "ref-execution-object",
        OnRig(execution_object),
        "admission.first admission.credentials admission.secrets",
        "A provider gets the admitted bytes and its own environment's secret, and no credential or other field.",
    ),
    leg(
        "ref-redaction",
        OnRig(redaction),
        "history.payload objects.secret-names",
        "Secrets and credentials that a provider echoes are masked and bounded in receipts, reasons and events.",
    ),
    leg(
        "ref-cancel-deploying",
        OnRig(cancel_deploying),
        "worker.cancellation",
        "A cancel during a deployment reaches the provider, and the run ends by what the provider then says.",
    ),
    leg(
        "ref-deploying-kept",
        OnRig(deploying_kept),
        "states.deploying-kept",
        "A deploying run is untouched by a newer request, under every concurrency mode.",
    ),
    leg(
        "ref-provider-idempotent",
        OnRig(idempotent),
        "worker.once worker.fake",
        "Delivering one execution twice deploys once.",
    ),
];

/// Requests a run, and returns once the provider has been called for it.
pub fn launch<'a>(
    rig: &'a Rig,
    owner: &Caller<'_>,
    environment: &Environment,
) -> Step<(Run, Hand<'a>)> {
    let probe = owner.visit.probe;
    let (run, calls) = (owner.deploy(environment)?, rig.deliveries().len());
    let mut worker = rig.worker();
    probe.equal(
        "the run that a worker claims",
        worker.claim()?.as_ref(),
        Some(&run.id),
    )?;
    probe.check(
        worker.launch(&run.id)?,
        "an admitted run to reach the provider",
        "one that was stopped before it",
    )?;
    probe.poll("the provider to be called", || {
        Ok((rig.deliveries().len() > calls).then_some(()))
    })?;
    Ok((run, worker))
}

fn needing_secret(owner: &Caller<'_>, name: &str) -> Step<Environment> {
    let needs =
        json!({ "provider_config": { "secret_reference": SECRET }, "secret_references": [SECRET] });
    owner.put(Environment::new(name.into(), json!({})).with(needs))
}

fn outcomes(rig: &Rig, visit: &Visit<'_>) -> Step {
    const UNCERTAIN: &str = "provider_result_uncertain";
    let owner = visit.owner()?;
    let failed = |run: &Run, reason, which: &str| {
        let History { run, .. } = History::audit(&owner, run)?;
        visit.expect_failed(&run, reason, format_args!("a run whose provider {which}"))?;
        visit.probe.check(
            run["provider_receipt"]["commit_sha"].is_null(),
            "no success receipt on a failed run",
            &run["provider_receipt"],
        )
    };
    let steered = |outcome| {
        owner.put(
            Environment::new(visit.fresh_name(), json!({}))
                .with(json!({ "provider_config": { "outcome": outcome } })),
        )
    };
    for (outcome, reason) in [
        ("fail", "provider_rejected"),
        ("panic", UNCERTAIN),
        ("uncertain", UNCERTAIN),
    ] {
        let (run, mut worker) = launch(rig, &owner, &steered(outcome)?)?;
        worker.finish()?;
        failed(&run, reason, &format!("was told to `{outcome}`"))?;
    }

    drop(rig.hold_provider());
    let (run, mut worker) = launch(rig, &owner, &steered("succeed")?)?;
    worker.finish()?;
    failed(&run, UNCERTAIN, "exited")?;

    let (run, mut worker) = launch(rig, &owner, &steered("hang")?)?;
    let deadline = rig
        .deliveries()
        .last()
        .map(|delivery| instant(&delivery.execution["deadline"]))
        .unwrap_or_default();
    let beats =
        (deadline.as_second() - run.created_at().as_second()) as u64 / (LEASE_SECONDS / 2) + 1;
    for _ in 0..beats {
        visit.elapse(LEASE_SECONDS / 2)?;
        worker.heartbeat()?;
    }
    failed(&run, UNCERTAIN, "hung past its deadline")?;
    visit.probe.equal(
        "how often the hung provider was told to stop",
        rig.cancellations(),
        1,
    )
}

fn execution_object(rig: &Rig, visit: &Visit<'_>) -> Step {
    for place in [Place::Private, Place::Foreign] {
        let owner = visit.owner_of(place)?;
        for name in VAULTED {
            let environment = needing_secret(&owner, name)?;
            let (run, mut worker) = launch(rig, &owner, &environment)?;
            worker.finish()?;
            let Some(delivery) = rig.deliveries().pop() else {
                continue;
            };
            let expected = json!({
                "run_id": run.id,
                "repository": owner.repository.name,
                "environment": name,
                "commit_sha": run["request"]["commit_sha"],
                "artifact_digest": run["request"]["artifact_digest"],
                "input_digest": run["input_digest"],
                "attempt": 1,
                "provider_config": environment.body["provider_config"],
            });
            let given = delivery.execution.without("deadline");
            visit.probe.check(
                given == expected,
                format_args!("the execution {expected}"),
                given,
            )?;
            let own = (
                SECRET.to_owned(),
                secret_value(&owner.repository.name, name),
            );
            visit.probe.equal(
                "the secrets that the provider got",
                Vec::from_iter(delivery.secrets),
                [own],
            )?;
        }
    }

    // The vault has a value for it, but the environment no longer declares it.
    let owner = visit.owner()?;
    let undeclared =
        owner.put(needing_secret(&owner, VAULTED[0])?.with(json!({ "secret_references": [] })))?;
    let run = owner.deploy(&undeclared)?;
    rig.work()?;
    visit.expect_failed(
        &owner.reread(&run)?,
        "secret_undeclared",
        "a run that needs an undeclared secret",
    )
}

fn redaction(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = needing_secret(&owner, VAULTED[0])?;
    let (secret, marker) = (
        secret_value(&owner.repository.name, VAULTED[0]),
        random_hex(16),
    );
    let said = format!(
        "{secret} oa_wfg_{marker} Bearer {marker} https://me:{marker}@ci.example/?code={marker}"
    );
    let mut payload = json!({ "a_log": said, "a_tree": { "inner": said }, "a_flood": "x".repeat(50_000), "authorization": marker });
    (0..100).for_each(|number| payload[format!("key_{number}")] = json!(number));

    for cue in [
        Cue::Succeed(payload.clone()),
        Cue::Uncertain(payload),
        Cue::Fail(said.repeat(100)),
    ] {
        let provider = rig.hold_provider();
        let (run, mut worker) = launch(rig, &owner, &environment)?;
        drop(provider.send(cue));
        worker.finish()?;
        let History { run, events, .. } = History::audit(&owner, &run)?;
        let shown = json!([run["provider_receipt"], run["result_reason"], events]).to_string();
        visit.probe.check(
            !shown.contains(&secret) && !shown.contains(&marker),
            "no secret or credential to be shown",
            &shown,
        )?;
        let receipt = run["provider_receipt"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        let is_small = |value: &Value| {
            !value.is_object()
                && value
                    .as_str()
                    .is_none_or(|text| text.chars().count() <= 500)
        };
        visit.probe.check(
            receipt.len() <= 20 && receipt.values().all(is_small),
            "a flat receipt of at most 20 short values",
            &run["provider_receipt"],
        )?;
        let reason = run["result_reason"].as_str().unwrap_or_default();
        visit.probe.check(
            reason.chars().count() <= 80,
            "a reason of at most 80 characters",
            reason,
        )?;
    }
    Ok(())
}

fn cancel_deploying(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.environment(json!({}))?;
    for (cue, states, reason) in [
        (
            Cue::Succeed(json!({ "release": 7 })),
            &["cancelled"][..],
            "cancelled_after_provider_success",
        ),
        (Cue::Fail("cancelled".into()), &["cancelled"], "cancelled"),
        (
            Cue::Fail("provider_rejected".into()),
            &["failed", "cancelled"],
            "provider_rejected",
        ),
        (
            Cue::Uncertain(json!({})),
            &["failed"],
            "provider_result_uncertain",
        ),
    ] {
        let (provider, told_before) = (rig.hold_provider(), rig.cancellations());
        let (run, mut worker) = launch(rig, &owner, &environment)?;
        let flagged = owner.run(&op::cancel(&run.id))?;
        visit.expect(
            &flagged,
            &["deploying"],
            "a run cancelled in the provider's hands",
        )?;
        visit.probe.check(
            flagged["cancel_requested"] == true,
            "`cancel_requested` to be set",
            &flagged["cancel_requested"],
        )?;
        worker.heartbeat()?;
        visit.probe.equal(
            "how often the provider was told to stop",
            rig.cancellations() - told_before,
            1,
        )?;

        let has_receipt = matches!(cue, Cue::Succeed(_));
        drop(provider.send(cue));
        worker.finish()?;
        let History { run, .. } = History::audit(&owner, &run)?;
        visit.expect(
            &run,
            states,
            format_args!("a cancelled run that ends with {reason}"),
        )?;
        visit.probe.check(
            run["result_reason"] == reason,
            format_args!("the reason {reason}"),
            &run,
        )?;
        visit
            .probe
            .equal("whether it has a receipt", run.has_receipt(), has_receipt)?;
    }
    Ok(())
}

fn deploying_kept(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for mode in ["supersede", "cancel", "reject", "queue"] {
        let environment = preview(&owner, json!({ "concurrency": mode }))?;
        let provider = rig.hold_provider();
        let (run, mut worker) = launch(rig, &owner, &environment)?;
        let deploying = owner.finds(&run, &["deploying"], "a run in the provider's hands")?;
        visit.probe.equal(
            format_args!("whether `{mode}` turns a newer request away"),
            is_turned_away(&owner, &environment)?,
            mode == "reject",
        )?;
        owner.finds_unchanged(&deploying, format_args!("a newer request under `{mode}`"))?;
        visit.probe.equal(
            "what a second worker can claim in a busy environment",
            rig.worker().claim()?,
            None,
        )?;
        drop(provider.send(Cue::Succeed(json!({ "release": 7 }))));
        worker.finish()?;
        owner.finds(&run, &["succeeded"], "the run that was deploying")?;
        rig.work()?;
    }
    Ok(())
}

fn idempotent(rig: &Rig, visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let (run, mut worker) = launch(rig, &owner, &owner.environment(json!({}))?)?;
    worker.finish()?;
    let expected = owner.reread(&run)?["provider_receipt"].with(json!({ "replayed": true }));
    let again = worker.redeliver().unwrap_or_default();
    visit.probe.check(
        again == expected,
        format_args!("a second delivery to give {expected}"),
        again,
    )
}
