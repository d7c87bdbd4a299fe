//! Required checks, and the bytes and times that they are good for.

use serde_json::{Value, json};

use super::Body::Wire;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "chk-pending",
        Wire(pending),
        "policy.missing-checks api.checks",
        "A run stays `checking` until every required check has succeeded, and then every run of those bytes moves.",
    ),
    leg(
        "chk-exact-bytes",
        Wire(exact_bytes),
        "policy.exact-checks objects.check",
        "A check under another name, commit or digest neither admits a run nor fails it.",
    ),
    leg(
        "chk-failed",
        Wire(failed),
        "api.checks",
        "A failed required check fails the run with `checks_failed`, whenever it was published.",
    ),
    leg(
        "chk-stale",
        Wire(stale),
        "policy.stale-checks",
        "A check past the environment's validity, or past its own `valid_until`, never admits a run.",
    ),
    leg(
        "chk-latest",
        Wire(latest),
        "objects.check api.checks",
        "The latest result for a name and bytes is the one that counts, up to the moment of admission.",
    ),
    leg(
        "chk-validation",
        Wire(validation),
        "objects.check api.errors",
        "A check is echoed as published, and a malformed one is refused with 422 and counts for nothing.",
    ),
];

/// A fresh check name, and an environment that requires it.
fn requiring(owner: &Caller<'_>, more: Value) -> Step<(String, Environment)> {
    let name = owner.visit.fresh_name();
    let environment = owner.environment(json!({ "required_checks": [name] }).with(more))?;
    Ok((name, environment))
}

/// The same bytes under a new key.
fn again(owner: &Caller<'_>, intent: &Value) -> Step<Run> {
    owner.request(&intent.with(json!({ "idempotency_key": owner.visit.fresh_name() })))
}

fn pending(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let names = [visit.fresh_name(), visit.fresh_name()];
    let policy = json!({ "required_checks": names });
    let environment = owner.environment(policy.clone())?;
    for [first, second] in [[&names[0], &names[1]], [&names[1], &names[0]]] {
        let intent = owner.intent(&environment)?;
        let run = owner.request(&intent)?;
        visit.expect(&run, &["checking"], "a run with no check published")?;
        let twin = again(&owner, &intent)?;
        let elsewhere = owner.request(&intent.with(json!({ "environment": owner.environment(policy.clone())?.name, "idempotency_key": visit.fresh_name() })))?;
        for (name, status, which) in [
            (first, "succeeded", "a run with one of two checks green"),
            (
                first,
                "succeeded",
                "a run with one of two checks green twice",
            ),
            (
                &visit.fresh_name(),
                "succeeded",
                "a run with one required check green, and one that is not required",
            ),
            (
                second,
                "pending",
                "a run with one check green and one pending",
            ),
        ] {
            owner.publish(name, &intent, status)?;
            owner.finds(&run, &["checking"], which)?;
        }
        owner.publish(second, &intent, "succeeded")?;
        for run in [&run, &twin, &elsewhere] {
            owner.finds(
                run,
                ADMITTED,
                "each run of the bytes, with both checks green",
            )?;
        }
        visit.expect(
            &again(&owner, &intent)?,
            ADMITTED,
            "a request whose checks were already green",
        )?;
    }
    Ok(())
}

fn exact_bytes(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let other_commit = owner.repository.commit(1)?;
    let (name, environment) = requiring(&owner, json!({}))?;
    let intent = owner.intent(&environment)?;
    let digest = intent["artifact_digest"].as_str().unwrap_or_default();
    let near_misses = [
        json!({ "artifact_digest": random_digest() }),
        json!({ "artifact_digest": altered(digest, 1) }),
        json!({ "commit_sha": other_commit }),
        json!({ "name": format!("{name}-2") }),
        json!({ "name": name[..name.len() - 1] }),
        json!({ "name": name.to_uppercase() }),
    ];
    let publish = |miss: &Value, status| {
        owner
            .try_publish(&owner.check(&name, &intent, status).with(miss.clone()))?
            .ok()
    };
    let early = owner.request(&intent)?;
    // No such commit exists, so a host may refuse it.
    let near_commit = json!({ "commit_sha": altered(owner.repository.commit(0)?, 1) });
    owner
        .try_publish(&owner.check(&name, &intent, "succeeded").with(near_commit))?
        .if_accepted()?;
    owner.finds(
        &early,
        &["checking"],
        "a run after a check succeeded for a commit that differs in its last digit",
    )?;
    for status in ["succeeded", "failed"] {
        for miss in &near_misses {
            publish(miss, status)?;
            owner.finds(
                &early,
                &["checking"],
                format_args!("a run after a check {status} with {miss}"),
            )?;
        }
        visit.expect(
            &again(&owner, &intent)?,
            &["checking"],
            format_args!("a request after checks {status} for other bytes or names"),
        )?;
    }
    owner.publish(&name, &intent, "succeeded")?;
    owner.finds(&early, ADMITTED, "a run whose own check is green")?;
    near_misses
        .iter()
        .try_for_each(|miss| publish(miss, "failed").map(drop))?;
    visit.expect(
        &again(&owner, &intent)?,
        ADMITTED,
        "a request whose own green check is older than results for other bytes",
    )
}

fn failed(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let names = [visit.fresh_name(), visit.fresh_name()];
    let environment = owner.environment(json!({ "required_checks": names }))?;
    for other in [None, Some("succeeded")] {
        let intent = owner.intent(&environment)?;
        let run = owner.request(&intent)?;
        other
            .map(|status| owner.publish(&names[0], &intent, status))
            .transpose()?;
        owner.publish(&names[1], &intent, "failed")?;
        visit.expect_failed(
            &owner.reread(&run)?,
            "checks_failed",
            "a run whose check then failed",
        )?;
        visit.expect_failed(
            &again(&owner, &intent)?,
            "checks_failed",
            "a request whose check had failed",
        )?;
    }
    Ok(())
}

fn stale(visit: &Visit<'_>) -> Step {
    const HELD_BACK: &[&str] = &["failed", "checking"];
    let owner = visit.owner()?;
    let (name, brief) = requiring(&owner, json!({ "check_validity_seconds": 1 }))?;
    let lasting =
        owner.environment(json!({ "required_checks": [name], "check_validity_seconds": 3600 }))?;
    let unlimited = owner.environment(json!({ "required_checks": [name] }))?;
    let publish_until = |intent: &Value, until: String| {
        owner
            .try_publish(
                &owner
                    .check(&name, intent, "succeeded")
                    .with(json!({ "valid_until": until })),
            )?
            .ok()
    };

    let (plain, dated) = (owner.intent(&brief)?, owner.intent(&brief)?);
    let now = instant(&owner.publish(&name, &plain, "succeeded")?["published_at"]);
    publish_until(&dated, shifted(now, 86_400))?;
    let postdated = owner.intent(&brief)?;
    let claim = json!({ "published_at": shifted(now, 86_400) });
    owner
        .try_publish(&owner.check(&name, &postdated, "succeeded").with(claim))?
        .if_accepted()?;
    let slow = owner.intent(&brief)?;
    let begun = owner.publish(&name, &slow, "pending")?;
    visit.elapse(A_MOMENT)?;
    let ended = owner.publish(&name, &slow, "succeeded")?;
    visit.probe.check(
        instant(&ended["published_at"]) > instant(&begun["published_at"]),
        "a check's age to start again when its status changes",
        format_args!("`published_at` still {}", ended["published_at"]),
    )?;
    visit.expect(
        &owner.request(&postdated)?,
        HELD_BACK,
        "a run whose old check claimed a later `published_at`",
    )?;
    visit.expect(
        &owner.request(&plain)?,
        HELD_BACK,
        "a run whose check is older than the limit of 1 s",
    )?;
    visit.expect(
        &owner.request(&dated)?,
        HELD_BACK,
        "a run whose check is older than the limit, though not past `valid_until`",
    )?;
    for (intent, environment) in [(&plain, &lasting), (&dated, &unlimited)] {
        let run = again(
            &owner,
            &intent.with(json!({ "environment": environment.name })),
        )?;
        visit.expect(&run, ADMITTED, "a run whose check is within every limit")?;
    }

    for (environment, ago) in [(&lasting, 86_400), (&unlimited, 10)] {
        let intent = owner.intent(environment)?;
        let waiting = owner.request(&intent)?;
        publish_until(&intent, shifted(now, -ago))?;
        owner.finds(
            &waiting,
            HELD_BACK,
            "a run whose check arrived past its `valid_until`",
        )?;
        visit.expect(
            &again(&owner, &intent)?,
            HELD_BACK,
            "a request whose check is past its `valid_until`",
        )?;
    }
    Ok(())
}

fn latest(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let (name, environment) = requiring(&owner, json!({}))?;
    for (earlier, later, states) in [
        ("succeeded", "failed", &["failed"][..]),
        ("succeeded", "pending", &["checking"]),
        ("failed", "succeeded", ADMITTED),
    ] {
        let intent = owner.intent(&environment)?;
        owner.publish(&name, &intent, earlier)?;
        owner.publish(&name, &intent, later)?;
        visit.expect(
            &owner.request(&intent)?,
            states,
            format_args!("a run whose check was {earlier} and is now {later}"),
        )?;
    }

    let Some(maintainer) = visit.if_lent(visit.maintainer()) else {
        return Ok(());
    };
    let (name, environment) = requiring(&owner, json!({ "required_approvals": 1 }))?;
    for (later, states) in [
        ("failed", &["failed"][..]),
        ("pending", &[PARKED, "failed"]),
    ] {
        let run = owner.deploy(&environment)?;
        owner.publish(&name, &run["request"], "succeeded")?;
        owner.finds(
            &run,
            &[PARKED],
            "a run with its check and without its approval",
        )?;
        owner.publish(&name, &run["request"], later)?;
        let answer = maintainer.send(&op::approve(&run.id))?;
        let now = owner.finds(
            &run,
            states,
            format_args!("a run approved after its check turned {later}"),
        )?;
        visit.remark_unless(
            answer.succeeded() || now.is_terminal(),
            "a decision is answered with an error once a check has turned pending",
        );
    }
    Ok(())
}

fn validation(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let (name, environment) = requiring(&owner, json!({}))?;
    let run = owner.deploy(&environment)?;
    let good = owner.check(&name, &run["request"], "succeeded");
    let commit = owner.repository.commit(0)?;
    for (flawed, refusals, flaw) in [
        (
            good.with(json!({ "status": "skipped" })),
            INVALID,
            "an unknown status",
        ),
        (good.without("status"), INVALID, "no status"),
        (
            good.with(json!({ "commit_sha": commit[..12] })),
            BAD_COMMIT,
            "a short commit",
        ),
        (good.without("commit_sha"), BAD_COMMIT, "no commit"),
        (
            good.with(json!({ "artifact_digest": random_hex(64) })),
            INVALID,
            "a digest without a label",
        ),
        (good.without("artifact_digest"), INVALID, "no digest"),
        (
            good.with(json!({ "evidence_url": "http://ci.example/runs/1" })),
            INVALID,
            "evidence that is not https",
        ),
    ] {
        owner
            .try_publish(&flawed)?
            .refused(refusals, format_args!("a check with {flaw}"))?;
    }
    owner.finds_unchanged(&run, "refused checks")?;
    let md5 = good.with(json!({ "artifact_digest": format!("md5:{}", random_hex(32)) }));
    visit.remark_unless(
        !owner.try_publish(&md5)?.succeeded(),
        "the host takes a check for an `md5:` digest, which no request may name",
    );

    let full = good.with(json!({ "status": "pending", "evidence_url": "https://ci.example/runs/1", "evidence_digest": random_hex(64) }));
    let stored = owner.try_publish(&full)?.ok()?;
    for (key, sent) in full.as_object().into_iter().flatten() {
        visit.probe.check(
            stored[key] == *sent,
            format_args!("the check's `{key}` to be {sent}"),
            &stored[key],
        )?;
    }
    Ok(())
}
