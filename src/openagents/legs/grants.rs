//! Workflow grants: their context, their limits and their end.

use serde_json::{Value, json};

use super::Body::Wire;
use super::scene::Scene;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::openagents::fixtures::Place;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "grant-use",
        Wire(in_context),
        "objects.grant api.grants api.credential",
        "Within its context a grant reads, requests as `workflow`, publishes, and cancels its own runs.",
    ),
    leg(
        "grant-context",
        Wire(out_of_context),
        "principals.context principals.cross-repository",
        "A grant is refused when the repository, environment, ref, workflow or run id differs from its own.",
    ),
    leg(
        "grant-full-context",
        Wire(full_context),
        "principals.context",
        "A grant's request is refused when it leaves out the ref, the workflow or the run id.",
    ),
    leg(
        "grant-no-widening",
        Wire(no_widening),
        "principals.no-widening",
        "A grant has only its own scopes, administers nothing, and cancels no one else's run.",
    ),
    leg(
        "grant-lifetime",
        Wire(lifetime),
        "objects.grant",
        "A grant lasts an hour at most, and is useless once it has expired.",
    ),
    leg(
        "grant-revoke",
        Wire(revocation),
        "api.grants",
        "A revoked grant is refused from then on, and other grants are not affected.",
    ),
];

fn in_context(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let check = visit.fresh_name();
    let environment =
        owner.environment(json!({ "required_checks": [check], "required_approvals": 1 }))?;
    let Grant { workflow, body, .. } = owner.grant_for(&environment)?;
    for key in [
        "audience",
        "source_ref",
        "source_workflow",
        "workflow_run_id",
    ] {
        visit.probe.check(
            body[key] == owner.terms()[key],
            format_args!("the grant's `{key}` as asked"),
            &body[key],
        )?;
    }

    let intent = workflow.intent(&environment)?;
    let run = workflow.request(&intent)?;
    for (key, due) in [
        ("principal_type", "workflow"),
        ("source_workflow", WORKFLOW),
        ("source_ref", BRANCH),
    ] {
        visit.probe.equal(
            format_args!("`request.{key}`"),
            run["request"][key].as_str(),
            Some(due),
        )?;
    }
    visit.probe.equal(
        "the run that a workflow's repeated request returns",
        &workflow.request(&intent)?.id,
        &run.id,
    )?;
    workflow.ok(&op::publish(&workflow.check(&check, &intent, "succeeded")))?;
    workflow.finds(&run, &[PARKED], "a run whose check a workflow published")?;
    for op in [
        op::environments(),
        op::protection(&environment.name),
        op::runs("limit=5"),
        op::approvals(&run.id),
        op::events(&run.id, 0, 100),
    ] {
        workflow.ok(&op)?;
    }
    visit.expect(
        &workflow.run(&op::cancel(&run.id))?,
        &["cancelled"],
        "a run that its own workflow cancelled",
    )?;
    visit.expect(
        &workflow.deploy(&environment)?,
        &["checking"],
        "a second request with the same grant",
    )?;

    // With no environment named, a grant covers them all.
    owner
        .grant(json!({}))?
        .workflow
        .park(&owner.parking()?)
        .map(drop)
}

fn out_of_context(visit: &Visit<'_>) -> Step {
    let (owner, stranger) = (visit.owner()?, visit.owner_of(Place::Foreign)?);
    let check = visit.fresh_name();
    let environment = owner.environment(json!({ "required_checks": [check] }))?;
    let (bound, unbound) = (
        owner.grant_for(&environment)?.workflow,
        owner.grant(json!({}))?.workflow,
    );
    let intent = bound.intent(&environment)?;
    let run = bound.request(&intent)?;

    for (field, detail, others) in [
        (
            "source_ref",
            "source_ref_mismatch",
            &[
                "refs/heads/other",
                "refs/heads/trunk2",
                "refs/heads/trun",
                "refs/tags/trunk",
                "refs/heads/Trunk",
            ][..],
        ),
        (
            "source_workflow",
            "source_workflow_mismatch",
            &["other.yml", "deploy.yml.bak", "deploy", "Deploy.yml"],
        ),
        (
            "workflow_run_id",
            "workflow_run_mismatch",
            &["4712", "47110", "471"],
        ),
    ] {
        for (other, workflow) in others
            .iter()
            .flat_map(|other| [(other, &bound), (other, &unbound)])
        {
            let change = json!({ field: other });
            for op in [
                op::request(&workflow.intent(&environment)?),
                op::publish(&workflow.check(&check, &intent, "succeeded")),
            ] {
                workflow
                    .send(&op.clone().with(change.clone()))?
                    .forbidden(&[detail], format_args!("{op} by a grant with {change}"))?;
            }
        }
    }
    let replay = op::request(&intent.with(json!({ "workflow_run_id": "4712" })));
    bound.is_refused(
        &replay,
        &[(403, "forbidden"), (409, "idempotency_conflict")],
        "a spent key sent from another workflow run",
    )?;

    let sibling = owner.put(Environment::new(
        format!("{}-2", environment.name),
        json!({ "required_approvals": 1 }),
    ))?;
    let control = owner.park(&sibling)?;
    bound
        .send(&op::request(&bound.intent(&sibling)?))?
        .forbidden(
            &["cross_environment"],
            "a grant's request for another environment",
        )?;
    owner.finds_no_run_but(&control, "a refused request")?;

    let abroad = Scene::set(&stranger)?;
    refused_abroad(&unbound.at(Place::Foreign)?, &abroad, true)?;
    // That its issuer also belongs to the other repository gives a grant nothing.
    if let Some(public_owner) = visit.if_lent(visit.owner_of(Place::Public)) {
        refused_abroad(
            &unbound.at(Place::Public)?,
            &Scene::set(&public_owner)?,
            false,
        )?;
        let from_public = public_owner.grant(json!({}))?.workflow.at(Place::Private)?;
        from_public.is_refused(
            &op::run(&run.id),
            DENIED,
            "a read of a private repository with another's grant",
        )?;
    }
    owner.finds_unchanged(&run, "calls outside a grant's context")?;
    owner.finds_no_run_but(&run, "calls outside a grant's context")
}

fn refused_abroad(workflow: &Caller<'_>, scene: &Scene<'_>, is_private: bool) -> Step {
    for op in scene
        .routes(workflow)?
        .iter()
        .filter(|op| is_private || !op.is_read())
    {
        workflow.is_refused(
            op,
            DENIED,
            format_args!("{op} with another repository's grant"),
        )?;
    }
    scene.is_intact()
}

fn full_context(visit: &Visit<'_>) -> Step {
    const REFUSED: Refusals = &[(403, "forbidden"), (422, "invalid_request")];
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let workflow = owner.grant_for(&environment)?.workflow;
    let control = workflow.park(&environment)?;
    for omitted in [
        &["source_ref"][..],
        &["source_workflow"],
        &["workflow_run_id"],
        &["source_workflow", "workflow_run_id"],
    ] {
        let intent = omitted
            .iter()
            .fold(workflow.intent(&environment)?, |intent, field| {
                intent.without(field)
            });
        workflow.is_refused(
            &op::request(&intent),
            REFUSED,
            format_args!("a grant's request without {}", omitted.join(" and ")),
        )?;
    }
    let bare = workflow.send(&op::publish(&owner.check(
        &visit.fresh_name(),
        &control["request"],
        "pending",
    )))?;
    visit.remark_unless(
        !bare.succeeded(),
        "a grant may publish a check without stating its context",
    );
    owner.finds_no_run_but(&control, "refused requests")?;
    for blank in [json!(null), json!("")] {
        let intent = workflow
            .intent(&environment)?
            .with(json!({ "workflow_run_id": blank }));
        visit.remark_unless(
            !workflow.send(&op::request(&intent))?.succeeded(),
            format_args!("a `workflow_run_id` of {blank} matches any grant's"),
        );
    }
    Ok(())
}

fn no_widening(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let scene = Scene::set(&owner)?;
    let environment = &scene.environment;
    let both = &scene.grant.workflow;
    for op in scene
        .administration()
        .iter()
        .chain([&op::cancel(&scene.parked.id)])
    {
        both.is_refused(op, FORBIDDEN, format_args!("{op} by a grant"))?;
    }
    scene.is_intact()?;

    let scoped = |scope: &str| {
        let grant = owner.grant(json!({ "environment": environment.name, "scopes": [scope], "workflow_run_id": "4712" }))?;
        visit.probe.check(
            grant.body["scopes"] == json!([scope]),
            format_args!("a grant with only {scope}"),
            &grant.body["scopes"],
        )?;
        Step::Ok(grant.workflow)
    };
    let (requester, publisher) = (
        scoped("deployments:request")?,
        scoped("deployments:checks")?,
    );
    let run = requester.park(environment)?;
    let check = |sender: &Caller<'_>| {
        op::publish(&sender.check(&visit.fresh_name(), &run["request"], "succeeded"))
    };
    publisher.ok(&check(&publisher))?;
    requester.is_refused(
        &check(&requester),
        FORBIDDEN,
        "a check from a grant without `deployments:checks`",
    )?;
    publisher.is_refused(
        &op::request(&publisher.intent(environment)?),
        FORBIDDEN,
        "a request from a grant without `deployments:request`",
    )?;
    for other in [&publisher, both] {
        other.is_refused(
            &op::cancel(&run.id),
            FORBIDDEN,
            "a grant that cancels another grant's run",
        )?;
    }
    owner.finds_unchanged(&run, "refused cancellations")?;

    for scopes in [
        json!(["deployments:promote"]),
        json!(["deployments:write"]),
        json!(["deployments:request", "deployments:promote"]),
    ] {
        owner.is_refused(
            &op::issue(&owner.terms().with(json!({ "scopes": scopes }))),
            INVALID,
            format_args!("a grant with the scopes {scopes}"),
        )?;
    }
    let no_scopes = owner.terms().with(json!({ "scopes": [] }));
    if let Some(grant) = owner.send(&op::issue(&no_scopes))?.if_accepted()? {
        let idle = owner.granted(&no_scopes, grant).workflow;
        for op in [op::request(&idle.intent(environment)?), check(&idle)] {
            idle.is_refused(
                &op,
                FORBIDDEN,
                format_args!("{op} by a grant with no scope"),
            )?;
        }
    }
    for field in ["source_ref", "source_workflow", "workflow_run_id"] {
        owner.is_refused(
            &op::issue(&owner.terms().without(field)),
            INVALID,
            format_args!("a grant bound to no `{field}`"),
        )?;
    }
    let nowhere = owner
        .terms()
        .with(json!({ "environment": visit.fresh_name() }));
    owner.is_refused(
        &op::issue(&nowhere),
        &[(404, "not_found"), (422, "invalid_request")],
        "a grant for an unknown environment",
    )
}

/// Asserts that a grant can neither read, request, publish nor cancel.
fn is_dead(workflow: &Caller<'_>, environment: &Environment, run: &Run, how: &str) -> Step {
    let check = workflow.check(&workflow.visit.fresh_name(), &run["request"], "succeeded");
    let request = &run["request"];
    let replay = json!({ "artifact_digest": request["artifact_digest"], "idempotency_key": request["idempotency_key"] });
    for op in [
        op::run(&run.id),
        op::runs("limit=1"),
        op::events(&run.id, 0, 100),
        op::environments(),
        op::request(&workflow.intent(environment)?),
        op::request(&workflow.intent(environment)?.with(replay)),
        op::publish(&check),
        op::cancel(&run.id),
    ] {
        let answer = workflow.send(&op)?;
        let refusals = if answer.body["error"]["detail"] == "grant_expired" {
            UNWELCOME
        } else {
            UNAUTHENTICATED
        };
        answer.refused(refusals, format_args!("{op} with a grant that {how}"))?;
    }
    Ok(())
}

fn lifetime(visit: &Visit<'_>) -> Step {
    const HOUR: i64 = 3600;
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let terms = |more: Value| {
        owner
            .terms()
            .with(json!({ "environment": environment.name }))
            .with(more)
    };
    let mut issued = Vec::new();
    for (asked, longest) in [
        (json!({}), HOUR),
        (json!({ "lifetime_seconds": 0 }), HOUR),
        (json!({ "lifetime_seconds": 60 }), 60),
        (json!({ "lifetime_seconds": HOUR + 120 }), HOUR),
        (json!({ "lifetime_seconds": 7 * 24 * HOUR }), HOUR),
        (json!({ "expires_at": "2099-01-01T00:00:00.000000Z" }), HOUR),
    ] {
        let grant = owner
            .send(&op::issue(&terms(asked.clone())))?
            .if_accepted()?;
        issued.extend(grant.map(|grant| (asked, longest, instant(&grant["expires_at"]))));
    }
    let brief = owner
        .grant(terms(json!({ "lifetime_seconds": 1 })))?
        .workflow;
    // Having been used must not keep it alive.
    brief.send(&op::runs("limit=1"))?;
    let lasting = owner
        .grant(terms(json!({ "lifetime_seconds": 600 })))?
        .workflow;
    // The run tells the host's own time, just after the grants were issued.
    let run = owner.park(&environment)?;
    for (asked, longest, expiry) in issued {
        let left = expiry.as_second() - run.created_at().as_second();
        visit.probe.check(
            left <= longest + 2,
            format_args!("a grant asked with {asked} to last {longest} s at most"),
            format_args!("{left} s"),
        )?;
    }
    visit.elapse(A_MOMENT)?;
    is_dead(&brief, &environment, &run, "has expired")?;
    lasting.park(&environment).map(drop)
}

fn revocation(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let (grant, other) = (
        owner.grant_for(&environment)?,
        owner.grant_for(&environment)?,
    );
    let run = grant.workflow.park(&environment)?;
    let revoked = owner.ok(&op::revoke(&grant.id))?;
    visit.probe.equal(
        "the id of the revoked grant",
        &op::segment(&revoked["id"]),
        &grant.id,
    )?;
    is_dead(&grant.workflow, &environment, &run, "was revoked")?;
    owner.finds_no_run_but(&run, "a revoked grant's request")?;
    other.workflow.park(&environment)?;

    let again = owner.send(&op::revoke(&grant.id))?;
    visit.remark_unless(again.succeeded(), "revoking a grant twice is an error");
    grant.workflow.is_refused(
        &op::run(&run.id),
        UNWELCOME,
        "a grant that was revoked twice",
    )
}
