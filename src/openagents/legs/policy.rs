//! How policy is evaluated, and its rules on time.

use serde_json::{Value, json};

use super::Body::Wire;
use super::{Case, leg, outlive};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "pol-explanation",
        Wire(explanation),
        "policy.explanation",
        "Every rule is evaluated even after one blocks, and the explanation is stored and kept up to date.",
    ),
    leg(
        "pol-freeze",
        Wire(freeze),
        "policy.freeze",
        "A freeze fails new requests, and waiting runs that would otherwise go on.",
    ),
    leg(
        "pol-window",
        Wire(window),
        "policy.window",
        "A request is admitted inside the UTC window and on its weekdays, and fails outside.",
    ),
    leg(
        "pol-artifact-age",
        Wire(artifact_age),
        "policy.age",
        "An artifact older than the limit fails, and so does one of unknown age.",
    ),
    leg(
        "pol-current",
        Wire(current),
        "contract.records policy.explanation",
        "A waiting run is judged by the policy as it is now, not as it was at the request.",
    ),
    leg(
        "pol-ageing",
        Wire(ageing),
        "policy.age policy.stale-checks",
        "An artifact or a check that grows too old while its run waits is not admitted by a late approval.",
    ),
    leg(
        "pol-every-kind",
        Wire(every_kind),
        "contract.records policy.approvals",
        "Policy binds previews, staging and production alike, and workflows as much as people.",
    ),
];

/// Requests as the owner and as a workflow. `blocked` is the reason that both must fail with.
pub fn judged(
    owner: &Caller<'_>,
    environment: &Environment,
    fields: &Value,
    blocked: Option<&str>,
) -> Step {
    let visit = owner.visit;
    let mut terms = json!({ "environment": environment.name });
    if let Some(reference) = fields.get("source_ref") {
        terms["source_ref"] = reference.clone();
    }
    let which = |who| {
        format!(
            "{who} request with {fields} under {}",
            environment.body["protection"]
        )
    };
    let by_person = owner.request(&owner.intent(environment)?.with(fields.clone()))?;
    let workflow = owner.grant(terms)?.workflow;
    let by_workflow = workflow.request(&workflow.intent(environment)?.with(fields.clone()))?;
    if let Some(reason) = blocked {
        let is_unknown =
            reason == "artifact_too_old" && by_person["result_reason"] == "artifact_age_unknown";
        visit.expect_failed(
            &by_person,
            if is_unknown {
                "artifact_age_unknown"
            } else {
                reason
            },
            which("a person's"),
        )?;
        return visit.expect_failed(&by_workflow, reason, which("a workflow's"));
    }
    visit.expect(&by_workflow, ADMITTED, which("a workflow's"))?;
    visit.remark_unless(
        by_person.is_admitted(),
        "the host believes a source or a build time only from a workflow",
    );
    Ok(())
}

fn explanation(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let check = visit.fresh_name();
    let gates = json!({ "required_checks": [check], "required_approvals": 1 });
    let frozen = owner.deploy(&owner.environment(gates.with(json!({ "frozen": true })))?)?;
    visit.expect_failed(&frozen, "frozen", "a request during a freeze")?;
    for run in [&frozen, &owner.reread(&frozen)?] {
        explains(
            visit,
            run,
            "satisfied",
            ["frozen", "satisfied", "satisfied", "pending", "pending"],
        )?;
    }

    let strict = json!({ "allowed_branches": ["release"], "frozen": true, "maximum_artifact_age_seconds": 60 });
    let thrice = owner.deploy(&owner.environment(strict)?)?;
    explains(
        visit,
        &thrice,
        "source_ref_not_allowed",
        [
            "frozen",
            "satisfied",
            "artifact_age_unknown",
            "satisfied",
            "satisfied",
        ],
    )?;

    let waiting = owner.deploy(&owner.environment(gates)?)?;
    explains(
        visit,
        &waiting,
        "satisfied",
        ["satisfied", "satisfied", "satisfied", "pending", "pending"],
    )?;
    owner.publish(&check, &waiting["request"], "succeeded")?;
    explains(
        visit,
        &owner.reread(&waiting)?,
        "satisfied",
        [
            "satisfied",
            "satisfied",
            "satisfied",
            "satisfied",
            "pending",
        ],
    )
}

/// Each finding is given as its outcome, or as its reason if it is blocked.
fn explains(visit: &Visit<'_>, run: &Run, sources: &str, rest: [&str; 5]) -> Step {
    const RULES: [&str; 5] = [
        "freeze",
        "deployment_window",
        "artifact_age",
        "required_checks",
        "required_approvals",
    ];
    let gist = |finding: &'_ Value| {
        let said = if finding["outcome"] == "blocked" {
            &finding["reason"]
        } else {
            &finding["outcome"]
        };
        [&finding["rule"], said].map(|text| text.as_str().unwrap_or("no reason").to_owned())
    };
    // The three source rules may share an entry or have one each.
    let (shared, own): (Vec<_>, Vec<_>) = items(&run["policy_explanation"])
        .iter()
        .map(gist)
        .partition(|[rule, _]| rule.starts_with("allowed_"));
    let worst = shared
        .iter()
        .find(|[_, said]| said != "satisfied")
        .or(shared.first());
    visit.probe.equal(
        "the finding on sources",
        worst.map_or("absent", |[_, said]| said),
        sources,
    )?;
    let seen: Vec<_> = own
        .iter()
        .filter(|[rule, _]| RULES.contains(&rule.as_str()))
        .map(|pair| pair.join(": "))
        .collect();
    let expected: Vec<_> = RULES
        .iter()
        .zip(rest)
        .map(|(rule, said)| format!("{rule}: {said}"))
        .collect();
    visit.probe.equal("the other findings", seen, expected)
}

fn freeze(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let freeze = json!({ "frozen": true });
    let frozen = owner.environment(freeze.clone())?;
    judged(&owner, &frozen, &json!({}), Some("frozen"))?;
    let refused = maintainer.deploy(&frozen)?;
    visit.expect_failed(&refused, "frozen", "a maintainer's request during a freeze")?;
    owner.ok(&frozen.with_policy(json!({ "frozen": false })).put())?;
    visit.expect(
        &owner.deploy(&frozen)?,
        ADMITTED,
        "a request after the freeze was lifted",
    )?;
    owner.finds_unchanged(&refused, "the freeze was lifted")?;

    let parking = owner.parking()?;
    let parked = owner.park(&parking)?;
    owner.ok(&parking
        .with_policy(freeze.with(json!({ "freeze_reason": "Audit" })))
        .put())?;
    // The PUT itself may have failed the run already.
    maintainer.send(&op::approve(&parked.id))?.if_accepted()?;
    is_frozen_out(&owner, &parked, "a run approved during a freeze")?;

    let check = visit.fresh_name();
    let checked = owner.environment(json!({ "required_checks": [check] }))?;
    let checking = owner.deploy(&checked)?;
    owner.ok(&checked.with_policy(freeze).put())?;
    owner.publish(&check, &checking["request"], "succeeded")?;
    is_frozen_out(
        &owner,
        &checking,
        "a run whose check passed during a freeze",
    )
}

/// A quick worker would fail a run that was wrongly admitted, so the history is read too.
fn is_frozen_out(owner: &Caller<'_>, run: &Run, which: &str) -> Step {
    owner
        .visit
        .expect_failed(&owner.reread(run)?, "frozen", which)?;
    was_never_admitted(owner, run, which)
}

fn window(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let mut now = owner.park(&owner.parking()?)?.created_at();
    // Between them these wrap midnight and do not, open and closed, at nearly any time of day.
    let hours = [
        (-120, 120),
        (120, -120),
        (30, 90),
        (-90, -30),
        (90, 30),
        (-30, -90),
        (0, 5),
        (-5, 0),
        (1, 5),
        (-5, -1),
    ];
    let mut cases: Vec<(_, &[i64])> = hours.map(|hours| (Some(hours), &[][..])).into();
    cases.extend([
        (None, &[0][..]),
        (None, &[3]),
        (None, &[1, 2, 3, 4, 5, 6]),
        (Some((-120, 120)), &[3]),
        (Some((30, 90)), &[0]),
    ]);
    for (minutes, days) in cases {
        for _ in 0..3 {
            let window = Window::around(now, minutes, days);
            // The approval keeps an admitted run from a worker, for whom the window may have shut.
            let environment =
                owner.environment(window.policy().with(json!({ "required_approvals": 1 })))?;
            let asked = std::time::Instant::now();
            let run = owner.deploy(&environment)?;
            now = run.created_at();
            // The host looked at its clock somewhere in this span.
            let slack = asked.elapsed().as_secs() as i64 + 1;
            let which = format_args!("a request at {now} under {}", window.policy());
            match (
                window.is_open(now.as_second() - slack),
                window.is_open(now.as_second() + slack),
            ) {
                (true, true) => visit.expect(&run, &[PARKED], which)?,
                (false, false) => visit.expect_failed(&run, "outside_window", which)?,
                _ => {
                    visit.elapse(A_MOMENT)?;
                    continue;
                }
            }
            break;
        }
    }
    Ok(())
}

fn artifact_age(visit: &Visit<'_>) -> Step {
    const HOUR: i64 = 3600;
    let owner = visit.owner()?;
    let environment = owner.environment(json!({ "maximum_artifact_age_seconds": HOUR }))?;
    judged(
        &owner,
        &environment,
        &json!({}),
        Some("artifact_age_unknown"),
    )?;
    let now = owner.deploy(&environment)?.created_at();
    let built = |ago: i64| json!({ "artifact_created_at": shifted(now, -ago) });
    for ago in [60, HOUR - 600] {
        judged(&owner, &environment, &built(ago), None)?;
    }
    for ago in [HOUR + 5, 24 * HOUR + 60] {
        judged(&owner, &environment, &built(ago), Some("artifact_too_old"))?;
    }
    // Two hours old, and one minute old to a host that drops the offset.
    let eastern = shifted(now, -60).replace('Z', "+02:00");
    let workflow = owner.grant_for(&environment)?.workflow;
    workflow.gets_nowhere(
        &workflow
            .intent(&environment)?
            .with(json!({ "artifact_created_at": eastern })),
        format_args!(
            "a request at {now} for an artifact built at {eastern}, under a limit of an hour,"
        ),
    )?;
    let future = owner
        .send(&op::request(
            &owner.intent(&environment)?.with(built(-24 * HOUR)),
        ))?
        .if_accepted()?;
    visit.remark_unless(
        !future.is_some_and(|run| Run::from(run).is_admitted()),
        "a build time in the future satisfies the age limit",
    );
    Ok(())
}

/// Approves, and asserts that this does not get the run admitted.
fn approval_falls_short(approver: &Caller<'_>, run: &Run, which: impl std::fmt::Display) -> Step {
    approver.send(&op::approve(&run.id))?.if_accepted()?;
    was_never_admitted(approver, run, which)
}

fn was_never_admitted(reader: &Caller<'_>, run: &Run, which: impl std::fmt::Display) -> Step {
    let history = history::History::audit(reader, &reader.reread(run)?)?;
    reader.visit.probe.check(
        !history.entered("queued"),
        format_args!("no admission for {which}"),
        history.path.join(" > "),
    )
}

fn current(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let now = owner.park(&owner.parking()?)?.created_at();
    for tightening in [
        json!({ "required_approvals": 2 }),
        json!({ "required_checks": [visit.fresh_name()] }),
        json!({ "allowed_branches": ["release"] }),
        json!({ "allowed_workflows": [WORKFLOW] }),
        json!({ "maximum_artifact_age_seconds": 60 }),
        json!({ "approver_roles": ["owner"] }),
        Window::around(now, Some((120, 240)), &[]).policy(),
    ] {
        let environment = owner.parking()?;
        let run = owner.park(&environment)?;
        owner.ok(&environment.with_policy(tightening.clone()).put())?;
        approval_falls_short(
            &maintainer,
            &run,
            format_args!("a run approved after its policy gained {tightening}"),
        )?;
    }
    let environment = owner.environment(json!({ "required_approvals": 2 }))?;
    let run = owner.park(&environment)?;
    owner.ok(&environment
        .with_policy(json!({ "required_approvals": 1 }))
        .put())?;
    visit.expect(
        &maintainer.run(&op::approve(&run.id))?,
        ADMITTED,
        "a run approved after its policy came down to one approval",
    )
}

fn ageing(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let check = visit.fresh_name();
    let [old_check, old_artifact] = outlive(visit, |limit| {
        let checked = owner.environment(json!({ "required_approvals": 1, "required_checks": [check], "check_validity_seconds": limit }))?;
        let aged = owner.environment(
            json!({ "required_approvals": 1, "maximum_artifact_age_seconds": limit }),
        )?;
        let workflow = owner.grant_for(&aged)?.workflow;
        let intent = owner.intent(&checked)?;
        owner.publish(&check, &intent, "succeeded")?;
        let first = owner.request(&intent)?;
        let second = workflow.request(
            &workflow
                .intent(&aged)?
                .with(json!({ "artifact_created_at": first["created_at"] })),
        )?;
        Ok(Some([first, second]).filter(|runs| runs.iter().all(|run| run.state() == PARKED)))
    })?;
    approval_falls_short(
        &maintainer,
        &old_check,
        "a run whose check expired while it waited",
    )?;
    approval_falls_short(
        &maintainer,
        &old_artifact,
        "a run whose artifact grew too old while it waited",
    )
}

fn every_kind(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for kind in ["preview", "staging", "production"] {
        for (policy, state) in [
            (json!({ "required_approvals": 1 }), PARKED),
            (
                json!({ "required_checks": [visit.fresh_name()] }),
                "checking",
            ),
            (json!({ "frozen": true }), "failed"),
        ] {
            let environment = owner.put(
                Environment::new(visit.fresh_name(), policy.clone()).with(json!({ "kind": kind })),
            )?;
            for (requester, who) in [
                (&owner, "person"),
                (&owner.grant_for(&environment)?.workflow, "workflow"),
            ] {
                visit.expect(
                    &requester.deploy(&environment)?,
                    &[state],
                    format_args!("a {who}'s request for {kind} under {policy}"),
                )?;
            }
        }
    }
    Ok(())
}
