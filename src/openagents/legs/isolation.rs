//! The walls between repositories.

use serde_json::json;

use super::Body::Wire;
use super::scene::{Scene, lists_environment};
use super::{Case, leg};
use crate::openagents::client::*;
use crate::openagents::fixtures::{Person, Place};
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "cross-run",
        Wire(cross_run),
        "principals.cross-repository",
        "A run cannot be read, listed, cancelled or decided through another repository's path.",
    ),
    leg(
        "cross-binding",
        Wire(cross_binding),
        "principals.cross-repository scope.tenant",
        "One repository cannot use another's environments, revoke its grants or satisfy its checks.",
    ),
    leg(
        "cross-namesakes",
        Wire(namesakes),
        "principals.cross-repository scope.tenant",
        "Environments and idempotency keys of the same name in two repositories have nothing to do with each other.",
    ),
];

fn cross_run(visit: &Visit<'_>) -> Step {
    let mut outsiders = vec![visit.owner_of(Place::Foreign)?];
    // Belonging to both repositories, or being free to read one, makes no difference.
    outsiders.extend(visit.if_lent(visit.owner_of(Place::Public)));
    outsiders.extend(visit.person_at(Person::Stranger, Place::Public));
    let owner = visit.owner()?;
    let environment =
        owner.environment(json!({ "required_approvals": 1, "separation_of_duties": false }))?;
    let run = owner.park(&environment)?;
    let id = &run.id;
    for outsider in &outsiders {
        let path = &outsider.repository.name;
        for op in [
            op::run(id),
            op::events(id, 0, 100),
            op::approvals(id),
            op::approve(id),
            op::decide(id, "rejected"),
            op::cancel(id),
        ] {
            outsider.is_refused(&op, DENIED, format_args!("{op} under {path}"))?;
        }
        lists_only_its_own(outsider, &run)?;
        let local = visit.owner_of(outsider.repository.place)?;
        lists_only_its_own(&owner, &local.park(&local.parking()?)?)?;
    }
    visit
        .probe
        .equal("the number of decisions", owner.decisions(&run)?.len(), 0)?;
    owner.finds_unchanged(&run, "calls through other repositories")
}

fn lists_only_its_own(reader: &Caller<'_>, foreign: &Run) -> Step {
    for query in ["limit=100", "limit=100&state=waiting_for_approval"] {
        reader.visit.probe.check(
            !reader.lists(foreign, query)?,
            format_args!("{} to list only its own runs", reader.repository.name),
            "another repository's run",
        )?;
    }
    Ok(())
}

fn cross_binding(visit: &Visit<'_>) -> Step {
    let mut outsiders = vec![visit.owner_of(Place::Foreign)?];
    outsiders.extend(visit.if_lent(visit.owner_of(Place::Public)));
    let owner = visit.owner()?;
    let scene = Scene::set(&owner)?;
    let theirs = &scene.environment;
    let check = visit.fresh_name();
    let checked = owner.environment(json!({ "required_checks": [check] }))?;
    for outsider in &outsiders {
        let bound = outsider.terms().with(json!({ "environment": theirs.name }));
        for op in [
            op::request(&outsider.intent(theirs)?),
            op::protection(&theirs.name),
            op::issue(&bound),
            op::revoke(&scene.grant.id),
        ] {
            outsider.is_refused(
                &op,
                DENIED,
                format_args!("{op}, which names what another repository owns"),
            )?;
        }
        visit.probe.check(
            !lists_environment(outsider, &theirs.name)?,
            "a repository to list only its own environments",
            &theirs.name,
        )?;

        let intent = owner.intent(&checked)?;
        let earlier = owner.request(&intent)?;
        let published = outsider.try_publish(&outsider.check(&check, &intent, "succeeded"))?;
        visit.remark_unless(
            published.if_accepted()?.is_some(),
            "the host takes checks only for a repository's own commits",
        );
        owner.finds(
            &earlier,
            &["checking"],
            "a run whose check was published in another repository",
        )?;
        let later =
            owner.request(&intent.with(json!({ "idempotency_key": visit.fresh_name() })))?;
        visit.expect(
            &later,
            &["checking"],
            "a run whose check exists only in another repository",
        )?;
    }
    scene.is_intact()
}

fn namesakes(visit: &Visit<'_>) -> Step {
    let (owner, stranger) = (visit.owner()?, visit.owner_of(Place::Foreign)?);
    let ours = owner.parking()?;
    let intent = owner.intent(&ours)?;
    let run = owner.request(&intent)?;

    let theirs = ours
        .with(json!({ "kind": "preview" }))
        .with_policy(json!({ "required_approvals": 2, "concurrency": "supersede" }));
    stranger.ok(&theirs.put())?;
    let protection = owner.ok(&op::protection(&ours.name))?;
    visit.probe.check(
        protection["required_approvals"] == 1,
        "a PUT in another repository to leave this policy alone",
        protection,
    )?;

    let namesake =
        stranger.request(&intent.with(json!({ "commit_sha": stranger.repository.commit(0)? })))?;
    visit.probe.check(
        namesake.request() != run.request(),
        "a key used in two repositories to make two runs",
        "one run",
    )?;
    visit.expect(&namesake, &[PARKED], "the other repository's run")?;
    owner.finds_unchanged(&run, "a superseding request in another repository")
}
