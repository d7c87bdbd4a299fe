//! Approvals: who may give them, and how they add up.

use serde_json::json;

use super::Body::Wire;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::openagents::fixtures::Person;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "apr-flow",
        Wire(flow),
        "policy.approvals objects.approval api.approvals",
        "A run needs its check and its approval, in either order, and the decision is listed with its comment.",
    ),
    leg(
        "apr-self",
        Wire(own),
        "principals.separation",
        "A requester has no say in their own run, unless the policy drops separation of duties.",
    ),
    leg(
        "apr-roles",
        Wire(roles),
        "policy.approvals contract.records",
        "Only the roles that the policy names may decide.",
    ),
    leg(
        "apr-quorum",
        Wire(quorum),
        "policy.approvals objects.approval",
        "Required approvals come from different people, and count for one run only.",
    ),
    leg(
        "apr-reject",
        Wire(reject),
        "api.approvals",
        "One rejection fails a run however many approve, and no third kind of decision exists.",
    ),
    leg(
        "apr-workflow",
        Wire(workflow),
        "principals.workflow-approval",
        "A workflow can decide on no run, its own or a person's.",
    ),
];

fn flow(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let check = visit.fresh_name();
    let environment =
        owner.environment(json!({ "required_checks": [check], "required_approvals": 1 }))?;
    let run = owner.deploy(&environment)?;
    visit.expect(
        &run,
        &["checking"],
        "a run that lacks its check and its approval",
    )?;
    owner.publish(&check, &run["request"], "succeeded")?;
    owner.finds(
        &run,
        &[PARKED],
        "a run with its check and without its approval",
    )?;
    let approved =
        maintainer.run(&op::approve(&run.id).with(json!({ "comment": "Read the diff" })))?;
    visit.expect(&approved, ADMITTED, "the answer to the last approval")?;
    let approved = owner.finds(&run, ADMITTED, "a run with its check and its approval")?;
    let is_explained = items(&approved["policy_explanation"])
        .iter()
        .all(|finding| finding["outcome"] == "satisfied");
    visit.probe.check(
        is_explained,
        "an admitted run's explanation to be all satisfied",
        &approved["policy_explanation"],
    )?;

    let decisions = owner.decisions(&run)?;
    visit
        .probe
        .equal("the number of decisions", decisions.len(), 1)?;
    for (key, value) in [
        ("decision", &json!("approved")),
        ("comment", &json!("Read the diff")),
        ("request_digest", &run["request"]["request_digest"]),
    ] {
        visit.probe.check(
            decisions[0][key] == *value,
            format_args!("the decision's `{key}` to be {value}"),
            &decisions[0][key],
        )?;
    }

    let early = owner.deploy(&environment)?;
    let answer = maintainer.send(&op::approve(&early.id))?;
    owner.finds(
        &early,
        &["checking"],
        "an approved run that lacks its check",
    )?;
    if answer.is(ILLEGAL) {
        visit
            .probe
            .note("the host takes no decision before the checks are in");
        return Ok(());
    }
    answer.ok()?;
    owner.publish(&check, &early["request"], "succeeded")?;
    owner
        .finds(
            &early,
            ADMITTED,
            "a run that was approved before its check passed",
        )
        .map(drop)
}

fn own(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let mut requesters = vec![owner.clone()];
    requesters.extend(visit.if_lent(visit.maintainer()));
    let stated = json!({ "required_approvals": 1, "separation_of_duties": true });
    let preview =
        Environment::new(visit.fresh_name(), stated.clone()).with(json!({ "kind": "preview" }));
    let production =
        Environment::new(visit.fresh_name(), stated).with(json!({ "kind": "production" }));
    for environment in [
        owner.parking()?,
        owner.put(preview)?,
        owner.put(production)?,
    ] {
        for requester in &requesters {
            let run = requester.park(&environment)?;
            for (decision, deciding) in [("approved", "approving"), ("rejected", "rejecting")] {
                requester.send(&op::decide(&run.id, decision))?.forbidden(
                    &["self_approval"],
                    format_args!("{deciding} one's own request"),
                )?;
            }
            visit.probe.equal(
                "the number of decisions after a refused one",
                owner.decisions(&run)?.len(),
                0,
            )?;
            owner.finds_unchanged(&run, "a refused approval")?;
        }
    }

    // Nor may it slip in while the run is still checking, or be one of several.
    let check = visit.fresh_name();
    let run = owner.deploy(
        &owner.environment(json!({ "required_approvals": 1, "required_checks": [check] }))?,
    )?;
    owner.send(&op::approve(&run.id))?.if_accepted()?;
    owner.publish(&check, &run["request"], "succeeded")?;
    owner.finds(&run, &[PARKED], "a run that only its requester approved")?;
    if let [_, maintainer] = &requesters[..] {
        let run = owner.park(&owner.environment(json!({ "required_approvals": 2 }))?)?;
        maintainer.run(&op::approve(&run.id))?;
        owner
            .send(&op::approve(&run.id))?
            .forbidden(&["self_approval"], "a requester's approval after another's")?;

        let relaxed =
            owner.environment(json!({ "required_approvals": 2, "separation_of_duties": false }))?;
        let run = owner.park(&relaxed)?;
        owner.run(&op::approve(&run.id))?;
        owner.ok(&relaxed
            .with_policy(json!({ "separation_of_duties": true }))
            .put())?;
        visit.expect(
            &maintainer.run(&op::approve(&run.id))?,
            &[PARKED],
            "a run whose requester gave one of its two approvals before duties were separated",
        )?;

        let theirs = maintainer.park(&owner.parking()?)?;
        visit.expect(
            &owner.run(&op::approve(&theirs.id))?,
            ADMITTED,
            "a maintainer's run that the owner approved",
        )?;
    }

    let run =
        owner
            .park(&owner.environment(
                json!({ "required_approvals": 1, "separation_of_duties": false }),
            )?)?;
    visit.expect(
        &owner.run(&op::approve(&run.id))?,
        ADMITTED,
        "a run approved by its requester where that is allowed",
    )
}

fn roles(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let (contributor, viewer) = (
        visit.person(Person::Contributor),
        visit.person(Person::Viewer),
    );
    contributor
        .as_ref()
        .or(viewer.as_ref())
        .map_err(Clone::clone)?;
    let refused = |decider: &Caller<'_>, environment: &Environment, details: &[&str], who: &str| {
        let run = owner.park(environment)?;
        for decision in ["approved", "rejected"] {
            let what = format_args!("{who}'s decision under {}", environment.body["protection"]);
            decider
                .send(&op::decide(&run.id, decision))?
                .forbidden(details, what)?;
        }
        visit.probe.equal(
            "the number of decisions after refused ones",
            owner.decisions(&run)?.len(),
            0,
        )?;
        owner.finds_unchanged(&run, "refused decisions")
    };
    let naming =
        |role| owner.environment(json!({ "required_approvals": 1, "approver_roles": [role] }));
    let usual = owner.parking()?;
    if let Some(viewer) = visit.if_lent(viewer) {
        refused(
            &viewer,
            &usual,
            &["not_an_approver", "not_writable"],
            "a viewer",
        )?;
    }
    if let Some(contributor) = visit.if_lent(contributor) {
        refused(&contributor, &usual, &["not_an_approver"], "a contributor")?;
        let run = owner.park(&naming("contributor")?)?;
        visit.expect(
            &contributor.run(&op::approve(&run.id))?,
            ADMITTED,
            "a run approved by a contributor whom the policy names",
        )?;
    }
    if let Some(maintainer) = visit.if_lent(visit.maintainer()) {
        refused(
            &maintainer,
            &naming("owner")?,
            &["not_an_approver"],
            "a maintainer",
        )?;
        let run = maintainer.park(&naming("maintainer")?)?;
        owner.send(&op::approve(&run.id))?.forbidden(
            &["not_an_approver"],
            "an owner's decision where only maintainers decide",
        )?;
    }
    Ok(())
}

fn quorum(visit: &Visit<'_>) -> Step {
    let (owner, first, second) = (
        visit.owner()?,
        visit.maintainer()?,
        visit.person(Person::SecondMaintainer)?,
    );
    let environment = owner.environment(json!({ "required_approvals": 2 }))?;
    let intent = owner.intent(&environment)?;
    let same_bytes =
        || owner.request(&intent.with(json!({ "idempotency_key": visit.fresh_name() })));
    let (run, twin) = (same_bytes()?, same_bytes()?);
    let approve = |comment: &str| op::approve(&run.id).with(json!({ "comment": comment }));

    visit.expect(
        &first.run(&approve("first"))?,
        &[PARKED],
        "a run with one of two approvals",
    )?;
    first.send(&approve("first"))?.if_accepted()?;
    owner.finds(&run, &[PARKED], "a run that one person approved twice")?;
    visit.expect(
        &second.run(&approve("second"))?,
        ADMITTED,
        "a run that two people approved",
    )?;
    let mut comments: Vec<_> = owner
        .decisions(&run)?
        .iter()
        .map(|decision| decision["comment"].to_string())
        .collect();
    comments.dedup();
    visit.probe.equal(
        "the decisions' comments, oldest first",
        comments.join(", "),
        r#""first", "second""#,
    )?;

    for other in [&twin, &same_bytes()?] {
        owner.finds(other, &[PARKED], "another run of the approved bytes")?;
        visit.probe.equal(
            "the number of decisions on that other run",
            owner.decisions(other)?.len(),
            0,
        )?;
    }
    Caller::race(&vec![(&first, op::approve(&twin.id)); 6])?;
    owner.finds(
        &twin,
        &[PARKED],
        "a run that one person approved six times at once",
    )?;

    let run = owner.park(&environment)?;
    let answers = Caller::race(&[
        (&first, op::approve(&run.id)),
        (&second, op::approve(&run.id)),
    ])?;
    if answers.iter().all(Answer::succeeded) {
        owner.finds(&run, ADMITTED, "a run that two people approved at once")?;
    }
    let run = owner.park(&owner.environment(json!({ "required_approvals": 3 }))?)?;
    first.run(&op::approve(&run.id))?;
    visit.expect(
        &second.run(&op::approve(&run.id))?,
        &[PARKED],
        "a run with two of three approvals",
    )
}

fn reject(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let run = owner.park(&owner.parking()?)?;
    for word in ["maybe", "approve"] {
        maintainer.is_refused(
            &op::decide(&run.id, word),
            &[(422, "invalid_decision")],
            format_args!("the decision `{word}`"),
        )?;
    }
    let mut silent = op::approve(&run.id);
    silent.body = silent.body.map(|body| body.without("decision"));
    maintainer.is_refused(
        &silent,
        &[(422, "invalid_decision"), (422, "invalid_request")],
        "a body without a decision",
    )?;
    owner.finds_unchanged(&run, "invalid decisions")?;

    visit.expect_failed(
        &maintainer.run(&op::decide(&run.id, "rejected"))?,
        "rejected",
        "the answer to a rejection",
    )?;
    visit.expect_failed(&owner.reread(&run)?, "rejected", "a rejected run")?;
    let listed: Vec<_> = owner
        .decisions(&run)?
        .iter()
        .map(|decision| decision["decision"].to_string())
        .collect();
    visit
        .probe
        .equal("the decisions", listed.join(", "), r#""rejected""#)?;

    let environment =
        owner.environment(json!({ "required_approvals": 2, "separation_of_duties": false }))?;
    for is_half_approved in [false, true] {
        let run = owner.park(&environment)?;
        if is_half_approved {
            owner.run(&op::approve(&run.id))?;
        }
        visit.expect_failed(
            &maintainer.run(&op::decide(&run.id, "rejected"))?,
            "rejected",
            "a run that one of two approvers rejected",
        )?;
    }

    let admitted = owner.deploy(&owner.environment(json!({}))?)?;
    maintainer.is_refused(
        &op::decide(&admitted.id, "rejected"),
        ILLEGAL,
        "rejecting a run that is already admitted",
    )?;

    let check = visit.fresh_name();
    for approvals in [1, 0] {
        let run = owner.deploy(&owner.environment(
            json!({ "required_checks": [check], "required_approvals": approvals }),
        )?)?;
        let Some(_) = maintainer
            .send(&op::decide(&run.id, "rejected"))?
            .if_accepted()?
        else {
            continue;
        };
        if approvals == 0 {
            visit.remark_unless(
                owner.reread(&run)?.is_terminal(),
                "a rejection is ignored where no approval is required",
            );
        } else {
            owner.publish(&check, &run["request"], "succeeded")?;
            visit.expect_failed(
                &owner.reread(&run)?,
                "rejected",
                "a run rejected before its check passed",
            )?;
        }
    }
    Ok(())
}

fn workflow(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    for separation in [true, false] {
        let environment = owner
            .environment(json!({ "required_approvals": 1, "separation_of_duties": separation }))?;
        let workflow = owner.grant_for(&environment)?.workflow;
        let mut runs = vec![workflow.park(&environment)?, owner.park(&environment)?];
        runs.extend(
            visit
                .if_lent(visit.maintainer())
                .map(|maintainer| maintainer.park(&environment))
                .transpose()?,
        );
        for run in &runs {
            for decision in ["approved", "rejected"] {
                workflow.is_refused(
                    &op::decide(&run.id, decision),
                    FORBIDDEN,
                    "a workflow's decision",
                )?;
            }
            visit.probe.equal(
                "the number of decisions after a workflow's",
                owner.decisions(run)?.len(),
                0,
            )?;
            owner.finds_unchanged(run, "a workflow's decision")?;
        }
        if separation {
            let by_issuer = owner.send(&op::approve(&runs[0].id))?;
            visit.remark_unless(!by_issuer.succeeded(), "whoever issued a grant may approve its requests, which gets around separation of duties");
        }
    }
    Ok(())
}
