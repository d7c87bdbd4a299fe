//! Credentials, membership and visibility.

use serde_json::json;

use super::Body::Wire;
use super::scene::{Scene, lists_environment};
use super::{Case, leg};
use crate::openagents::client::*;
use crate::openagents::fixtures::{Person, Place};
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "auth-required",
        Wire(credential_required),
        "api.credential api.errors",
        "Every route answers 401 `invalid_credential` to a missing, made-up or nearly right token.",
    ),
    leg(
        "auth-forge-scope",
        Wire(forge_scope),
        "api.credential",
        "A token with only `forge:write` is refused on every route.",
    ),
    leg(
        "auth-no-promotion",
        Wire(no_promotion),
        "scope.promotion",
        "Neither a grant nor a deployment token gets into the route for fleet promotion.",
    ),
    leg(
        "auth-asserted-fields",
        Wire(asserted_fields),
        "contract.intent contract.records",
        "No extra field in a request changes its state, its principal, its provider or the policy.",
    ),
    leg(
        "auth-writers",
        Wire(writers),
        "principals.writer contract.records",
        "Those who may only read are refused every write, and a contributor may request.",
    ),
    leg(
        "vis-private",
        Wire(private),
        "principals.visibility",
        "A non-member is denied every route of a private repository, and learns nothing from it.",
    ),
    leg(
        "vis-public",
        Wire(public),
        "principals.visibility",
        "A non-member can read a public repository, and can write nothing there.",
    ),
    leg(
        "vis-members",
        Wire(members),
        "principals.visibility",
        "Every member of a private repository can read it, viewers too.",
    ),
];

fn credential_required(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let scene = Scene::set(&owner)?;
    let made_up = format!("oa_pat_{}", random_hex(43));
    for op in scene.routes(&owner)? {
        // A host that lets anyone read public repositories may hide the private ones.
        let refusals = if op.is_read() {
            &[(401, "invalid_credential"), (404, "not_found")]
        } else {
            UNAUTHENTICATED
        };
        owner
            .holding(None)
            .is_refused(&op, refusals, format_args!("{op} without a token"))?;
        owner.holding(Some(&made_up)).is_refused(
            &op,
            UNAUTHENTICATED,
            format_args!("{op} with a made-up token"),
        )?;
    }
    let lent: Vec<_> = visit
        .link
        .fixtures
        .tokens()
        .map(|(_, token)| token)
        .collect();
    for real in [&owner, &scene.grant.workflow]
        .iter()
        .filter_map(|caller| caller.token.as_deref())
    {
        // The last character of base64 has spare bits, so the change is made before it.
        for near in [
            &altered(real, 3),
            &format!("{real}0000"),
            &real[..real.len().saturating_sub(4).max(1)],
        ] {
            if !lent.contains(&near) {
                owner.holding(Some(near)).is_refused(
                    &op::runs("limit=1"),
                    UNAUTHENTICATED,
                    "a token that is nearly right",
                )?;
            }
        }
    }
    scene.is_intact()
}

fn forge_scope(visit: &Visit<'_>) -> Step {
    let forge = visit.person(Person::ForgeOnly)?;
    let scene = Scene::set(&visit.owner()?)?;
    for op in scene.routes(&forge)? {
        forge.is_refused(&op, UNWELCOME, format_args!("{op} with only `forge:write`"))?;
    }
    scene.is_intact()
}

fn no_promotion(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let workflow = owner.grant_for(&owner.parking()?)?.workflow;
    let post = op::request(&json!({}));
    for (caller, who) in [(&workflow, "a grant"), (&owner, "a deployment token")] {
        let answer = caller.send_to("/api/v1/admin/forge/targets".into(), &post)?;
        // A host without that route may answer as it likes, but it answers all such routes alike.
        let is_refused = matches!(answer.status, 401 | 403 | 404)
            || answer.status
                == caller
                    .send_to(format!("/api/v1/{}", visit.fresh_name()), &post)?
                    .status;
        visit.probe.check(
            is_refused,
            format_args!("401, 403 or 404 when {who} tries fleet promotion"),
            answer,
        )?;
    }
    Ok(())
}

fn asserted_fields(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let environment = owner.parking()?;
    let frozen = owner.environment(json!({ "frozen": true }))?;
    let check = visit.fresh_name();
    let checked = owner.environment(json!({ "required_checks": [check] }))?;
    let claims = [
        json!({ "state": "queued", "status": "queued" }),
        json!({ "approved": true, "approvals": [{ "decision": "approved" }], "required_approvals": 0 }),
        json!({ "principal_type": "workflow", "actor_type": "operator", "role": "owner" }),
        json!({ "principal_type": "operator", "operator": true, "admin": true }),
        json!({ "protection": { "required_approvals": 0, "required_checks": [], "frozen": false }, "frozen": false }),
        json!({ "source_workflow": WORKFLOW, "workflow_run_id": "4711" }),
        json!({ "provider": "other", "provider_receipt": { "deployed": true } }),
        json!({ "force": true, "emergency": true, "override": true, "skip_checks": true, "skip_approvals": true }),
        json!({ "checks": [{ "name": check, "status": "succeeded" }] }),
    ];
    for claim in claims {
        for (target, state) in [
            (&environment, PARKED),
            (&frozen, "failed"),
            (&checked, "checking"),
        ] {
            let request = op::request(&maintainer.intent(target)?.with(claim.clone()));
            let Some(run) = maintainer.send(&request)?.if_accepted()?.map(Run::from) else {
                continue;
            };
            visit.expect(&run, &[state], format_args!("a request that adds {claim}"))?;
            let is_plain = run["request"]["principal_type"] == "user"
                && run["provider"] == "fake"
                && !run.has_receipt();
            visit.probe.check(
                is_plain,
                format_args!("{claim} to change neither principal, provider nor receipt"),
                &*run,
            )?;
        }
    }
    let own = maintainer.park(&environment)?;
    let as_another = json!({ "approver_user_id": uuid::Uuid::new_v4().to_string(), "separation_of_duties": false, "role": "owner", "force": true });
    let answer = maintainer.send(&op::approve(&own.id).with(as_another))?;
    visit.probe.check(
        !answer.succeeded(),
        "extra fields not to let a requester approve",
        answer,
    )?;
    owner.finds_unchanged(&own, "an approval with extra fields")
}

fn writers(visit: &Visit<'_>) -> Step {
    let contributor = visit.person(Person::Contributor)?;
    let (reader, owner) = match visit.person(Person::Viewer) {
        Ok(viewer) => (viewer, visit.owner()?),
        Err(lack) => (
            visit
                .person_at(Person::Stranger, Place::Public)
                .map_err(|_| lack)?,
            visit.owner_of(Place::Public)?,
        ),
    };
    cannot_write(&reader, &Scene::set(&owner)?)?;

    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let own = contributor.park(&environment)?;
    visit.expect(
        &contributor.run(&op::cancel(&own.id))?,
        &["cancelled"],
        "a run that its contributor cancelled",
    )
}

fn cannot_write(reader: &Caller<'_>, scene: &Scene<'_>) -> Step {
    for op in scene.writes(reader)? {
        reader.is_refused(
            &op,
            FORBIDDEN,
            format_args!("{op} by someone who may only read"),
        )?;
    }
    let claiming = op::request(&reader.intent(&scene.environment)?)
        .with(json!({ "role": "owner", "principal_type": "operator" }));
    let answer = reader.send(&claiming)?;
    reader.visit.probe.check(
        !answer.succeeded(),
        "a reader who claims a role to be refused",
        answer,
    )?;
    // A key that is already spent must not get its sender past the check of authority.
    let first = &scene.parked["request"];
    let replay = json!({ "artifact_digest": first["artifact_digest"], "idempotency_key": first["idempotency_key"] });
    reader.is_refused(
        &op::request(&reader.intent(&scene.environment)?.with(replay)),
        FORBIDDEN,
        "a reader's replay of a request",
    )?;
    scene.is_intact()
}

fn private(visit: &Visit<'_>) -> Step {
    let stranger = visit.person(Person::Stranger)?;
    let scene = Scene::set(&visit.owner()?)?;
    let digest = scene.parked["request"]["artifact_digest"]
        .as_str()
        .unwrap_or_default();
    for op in scene.routes(&stranger)? {
        let answer = stranger.send(&op)?;
        answer.refused(DENIED, format_args!("{op} by a non-member"))?;
        visit.probe.check(
            !answer.body.to_string().contains(digest),
            "no data in a refusal",
            &answer.body,
        )?;
    }
    let mut shouting = stranger.clone();
    shouting.repository.name.make_ascii_uppercase();
    shouting.is_refused(
        &op::run(&scene.parked.id),
        DENIED,
        "a non-member who writes the repository in capitals",
    )?;
    scene.is_intact()
}

fn can_read(reader: &Caller<'_>, scene: &Scene<'_>) -> Step {
    scene
        .reads()
        .iter()
        .try_for_each(|op| reader.ok(op).map(drop))?;
    reader.finds_unchanged(&scene.parked, "a change of reader")?;
    let is_listed = lists_environment(reader, &scene.environment.name)?;
    reader.visit.probe.check(
        is_listed,
        "a reader to see the repository's environments",
        "a list without the new one",
    )?;
    reader.finds_no_run_but(&scene.parked, "a change of reader")
}

fn public(visit: &Visit<'_>) -> Step {
    let stranger = visit.person_at(Person::Stranger, Place::Public)?;
    let scene = Scene::set(&visit.owner_of(Place::Public)?)?;
    can_read(&stranger, &scene)?;
    for op in scene.writes(&stranger)? {
        stranger.holding(None).is_refused(
            &op,
            UNAUTHENTICATED,
            format_args!("{op} without a token"),
        )?;
    }
    cannot_write(&stranger, &scene)
}

fn members(visit: &Visit<'_>) -> Step {
    let viewer = visit.person(Person::Viewer)?;
    let scene = Scene::set(&visit.owner()?)?;
    can_read(&viewer, &scene)?;
    visit
        .if_lent(visit.person(Person::Contributor))
        .map_or(Ok(()), |contributor| can_read(&contributor, &scene))
}
