//! Faults in workflow grants.

use super::Change::{Authority, Rule, Sql, Wire};
use super::{Flaw, authorized_as_if, flaw};
use crate::openagents::reference::api::Route;
use crate::openagents::reference::authority::{Action, Caller, Principal, authorize, still_stands};
use crate::openagents::reference::records::{Grant, Scope, Source};
use crate::openagents::reference::refusal::Result;

pub const FLAWS: &[Flaw] = &[
    flaw("workflow-shown-as-user", "grant-use", "A grant's request is recorded as a person's.",
        Wire(|inner, call| inner.showing(Route::Request, call, |_, run| run["request"]["principal_type"] = "user".into()))),
    flaw("grant-token-in-run", "grant-use", "A run shows the token that requested it.",
        Wire(|inner, call| inner.showing(Route::ReadRun, call, |call, run| {
            if run["request"]["principal_type"] == "workflow" {
                run["request"]["credential"] = call.token.clone().into();
            }
        }))),
    flaw("grant-is-single-use", "grant-use", "A grant dies with its first request.",
        Sql("CREATE TEMP TRIGGER fault AFTER INSERT ON runs BEGIN
             UPDATE grants SET record = json_set(record, '$.revoked_at', NEW.record ->> 'created_at')
             WHERE id = NEW.record ->> '$.request.grant_id'; END")),
    flaw("grant-any-environment", "grant-context", "A grant's environment is not enforced.",
        Authority(|caller, action| stretched(caller, action, |grant, _| grant.environment = None))),
    flaw("grant-any-ref", "grant-context", "A grant's ref is not enforced.",
        Authority(|caller, action| stretched(caller, action, |grant, stated| grant.source.reference = stated.reference.clone()))),
    flaw("grant-ref-is-a-prefix", "grant-context", "A grant covers every ref that starts with its own.",
        Authority(|caller, action| stretched(caller, action, |grant, stated| {
            if stated.reference.as_ref().zip(grant.source.reference.as_ref()).is_some_and(|(stated, bound)| stated.starts_with(bound)) {
                grant.source.reference = stated.reference.clone();
            }
        }))),
    flaw("grant-any-run-id", "grant-context grant-full-context", "A grant's workflow run id is not enforced.",
        Authority(|caller, action| stretched(caller, action, |grant, stated| grant.source.workflow_run_id = stated.workflow_run_id.clone()))),
    flaw("grant-checks-any-context", "grant-context", "A grant's context is enforced on requests and not on checks.",
        Authority(|caller, action| stretched(caller, action, |grant, stated| {
            if matches!(action, Action::Publish(_)) {
                grant.source = stated.clone();
            }
        }))),
    flaw("grant-follows-issuer", "grant-context", "A grant works in every repository that its issuer belongs to.",
        Authority(|caller, action| stretched(caller, action, |grant, _| grant.repository = caller.repository.name.clone()))),
    flaw("omitted-context-matches", "grant-full-context", "A context field that is left out counts as matching, as upstream has it.",
        Authority(|caller, action| stretched(caller, action, omissions_match))),
    flaw("grant-has-every-scope", "grant-no-widening", "A grant's scopes are not enforced.",
        Authority(|caller, action| stretched(caller, action, |grant, _| grant.scopes = vec![Scope::Request, Scope::Checks]))),
    flaw("grant-issues-grants", "grant-no-widening", "A grant can issue another.",
        Authority(|caller, action| at_home_may(matches!(action, Action::Issue(_)), caller, action))),
    flaw("grant-cancels-any-run", "grant-no-widening", "A grant can cancel runs that it did not request.",
        Authority(|caller, action| at_home_may(matches!(action, Action::Cancel(_)), caller, action))),
    flaw("unknown-scope-dropped", "grant-no-widening", "An unknown scope is dropped without a word.",
        Wire(|inner, call| inner.asking(Route::Issue, call, |call| {
            let scopes = call.body.get_mut("scopes").and_then(|scopes| scopes.as_array_mut());
            scopes.into_iter().for_each(|scopes| scopes.retain(|scope| scope != "deployments:promote"));
        }))),
    flaw("grant-never-expires", "grant-lifetime run-grant-expiry", "A grant's expiry is shown and not enforced.",
        Rule(|rules| {
            rules.grant_is_live = |grant, _| grant.revoked_at.is_none();
            rules.admission.still_stands = |requester, now| still_stands(requester, now.plus(-86_400));
            rules.execution.still_stands = rules.admission.still_stands;
        })),
    flaw("grant-lifetime-unclamped", "grant-lifetime", "A grant lasts as long as it is asked to.",
        Wire(|inner, call| inner.showing(Route::Issue, call, |call, grant| {
            let Some(seconds) = call.body["lifetime_seconds"].as_i64() else { return };
            let expiry = inner.plane.clock.now().plus(seconds.min(i32::MAX.into()));
            inner.tamper(&format!("UPDATE grants SET record = json_set(record, '$.expires_at', '{expiry}') WHERE id = ?"), &grant["id"]);
            grant["expires_at"] = expiry.to_string().into();
        }))),
    flaw("revoked-grant-still-works", "grant-revoke", "A revoked grant is still let in.",
        Rule(|rules| rules.grant_is_live = |grant, now| now < grant.expires_at)),
    flaw("revoke-takes-all", "grant-revoke", "Revoking one grant revokes every grant of its issuer.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON grants BEGIN
             UPDATE grants SET record = json_set(record, '$.revoked_at', NEW.record ->> 'revoked_at')
             WHERE record ->> 'issuer' = NEW.record ->> 'issuer'; END")),
];

/// Authorizes as if the grant were edited, given the context that the call states.
pub fn stretched(
    caller: &Caller,
    action: Action<'_>,
    edit: impl FnOnce(&mut Grant, &Source),
) -> Result<()> {
    let stated = match action {
        Action::Request { source, .. } | Action::Publish(source) => source,
        _ => &Source::default(),
    };
    authorized_as_if(caller, action, |caller| {
        if let Principal::Workflow(grant) = &mut caller.principal {
            edit(grant, stated);
        }
    })
}

pub fn omissions_match(grant: &mut Grant, stated: &Source) {
    let bound = &mut grant.source;
    for (bound, stated) in [
        (&mut bound.reference, &stated.reference),
        (&mut bound.workflow, &stated.workflow),
        (&mut bound.workflow_run_id, &stated.workflow_run_id),
    ] {
        bound.take_if(|_| stated.is_none());
    }
}

fn at_home_may(applies: bool, caller: &Caller, action: Action<'_>) -> Result<()> {
    authorize(
        caller,
        if applies && caller.principal.grant().is_some() {
            Action::Read
        } else {
            action
        },
    )
}
