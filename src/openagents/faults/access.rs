//! Faults in credentials, membership and the walls between repositories.

use http::StatusCode;
use serde_json::{Value, json};

use super::Change::{Authority, Rule, Sql, Wire};
use super::{Flaw, authorized_as_if, elements, flaw};
use crate::openagents::host::Inner;
use crate::openagents::reference::api::{Call, Reply, Route};
use crate::openagents::reference::authority::{Action, Caller, authorize};
use crate::openagents::reference::records::Role;
use crate::openagents::reference::refusal::Result;
use crate::openagents::reference::seed::{PRIVATE, PUBLIC};

pub const FLAWS: &[Flaw] = &[
    flaw(
        "events-need-no-token",
        "auth-required",
        "The events route serves anyone.",
        Wire(|inner, call| {
            inner.instead_of(Route::ListEvents, 401, call, |call, _| {
                inner.answer(call.by(inner, "owner"))
            })
        }),
    ),
    flaw(
        "token-secret-unchecked",
        "auth-required",
        "A personal token is looked up by its id, and its secret is not compared.",
        Wire(|inner, mut call| {
            let id = |token: &str| token.split('.').next().map(str::to_owned);
            let real = inner
                .tokens
                .values()
                .find(|real| id(real) == call.token.as_deref().and_then(id));
            call.token = real.cloned().or(call.token);
            inner.answer(call)
        }),
    ),
    flaw(
        "forge-scope-deploys",
        "auth-forge-scope",
        "`forge:write` counts as `deployments:write`.",
        Sql("UPDATE tokens SET record = json_insert(record, '$.scopes[#]', 'deployments:write')"),
    ),
    flaw(
        "forge-scope-publishes",
        "auth-forge-scope",
        "`forge:write` is enough to publish a check.",
        Wire(|inner, call| {
            let is_forge =
                call.is(Route::Publish) && call.token.as_ref() == inner.tokens.get("forge_only");
            inner.answer(if is_forge {
                call.by(inner, "owner")
            } else {
                call
            })
        }),
    ),
    flaw(
        "promotion-takes-grants",
        "auth-no-promotion",
        "Fleet promotion lets in any valid credential.",
        Wire(|inner, call| {
            let is_promotion = call.path == "/api/v1/admin/forge/targets";
            let reply = inner.answer(call);
            if is_promotion && reply.0 == 404 {
                (StatusCode::ACCEPTED, json!({}))
            } else {
                reply
            }
        }),
    ),
    flaw(
        "asserted-approval",
        "auth-asserted-fields",
        "`approved: true` in a request counts as an approval.",
        Wire(|inner, call| {
            inner.showing(Route::Request, call, |call, run| {
                let approve = call
                    .to(Route::Decide, &run["id"], json!({ "decision": "approved" }))
                    .by(inner, "second_maintainer");
                if call.body["approved"] == true
                    && let (StatusCode::OK, approved) = inner.answer(approve)
                {
                    *run = approved;
                }
            })
        }),
    ),
    flaw(
        "asserted-principal",
        "auth-asserted-fields",
        "A request may name its own principal type.",
        Wire(|inner, call| {
            inner.showing(Route::Request, call, |call, run| {
                if let Some(claimed) = call.body.get("principal_type") {
                    run["request"]["principal_type"] = claimed.clone();
                }
            })
        }),
    ),
    flaw(
        "viewer-requests",
        "auth-writers",
        "A viewer can request a deployment.",
        Authority(|caller, action| {
            viewer_may(matches!(action, Action::Request { .. }), caller, action)
        }),
    ),
    flaw(
        "viewer-cancels",
        "auth-writers",
        "A viewer can cancel a run.",
        Authority(|caller, action| viewer_may(matches!(action, Action::Cancel(_)), caller, action)),
    ),
    flaw(
        "viewer-publishes",
        "auth-writers",
        "A viewer can publish a check.",
        Authority(|caller, action| {
            viewer_may(matches!(action, Action::Publish(_)), caller, action)
        }),
    ),
    flaw(
        "viewer-revokes",
        "auth-writers",
        "A viewer can revoke a grant.",
        Authority(|caller, action| viewer_may(matches!(action, Action::Revoke), caller, action)),
    ),
    flaw(
        "contributor-cannot-request",
        "auth-writers",
        "A contributor is treated as a viewer.",
        Sql(
            "UPDATE members SET record = json_set(record, '$.role', 'viewer') WHERE user = 'contributor'",
        ),
    ),
    flaw(
        "refused-cancel-lands",
        "auth-writers",
        "A cancel is carried out before its sender is refused.",
        Wire(|inner, call| {
            inner.instead_of(Route::Cancel, 403, call, |call, refusal| {
                inner.answer(call.by(inner, "owner"));
                refusal
            })
        }),
    ),
    flaw(
        "viewer-cannot-read",
        "vis-members",
        "Reading a private repository takes write membership.",
        Sql("DELETE FROM members WHERE user = 'viewer'"),
    ),
    flaw(
        "private-is-public",
        "vis-private",
        "Visibility is ignored for reads.",
        Sql("UPDATE repositories SET record = json_set(record, '$.public', json('true'))"),
    ),
    flaw(
        "private-approvals-leak",
        "vis-private",
        "The list of decisions skips the check of membership.",
        Wire(|inner, call| {
            inner.instead_of(Route::ListApprovals, 404, call, |call, _| {
                inner.answer(call.by(inner, "owner"))
            })
        }),
    ),
    flaw(
        "public-needs-membership",
        "vis-public",
        "Only members can read a public repository.",
        Sql("UPDATE repositories SET record = json_set(record, '$.public', json('false'))"),
    ),
    flaw(
        "public-is-writable",
        "vis-public",
        "Anyone can request a deployment in a public repository.",
        Authority(|caller, action| {
            authorized_as_if(caller, action, |caller| {
                if caller.repository.public && matches!(action, Action::Request { .. }) {
                    caller.role.get_or_insert(Role::Contributor);
                }
            })
        }),
    ),
    flaw(
        "events-by-id-alone",
        "cross-run",
        "Events are found by run id, whichever repository the path names.",
        Wire(|inner, call| by_id_alone(inner, Route::ListEvents, call)),
    ),
    flaw(
        "cancel-by-id-alone",
        "cross-run",
        "A run is cancelled by id, whichever repository the path names.",
        Wire(|inner, call| by_id_alone(inner, Route::Cancel, call)),
    ),
    flaw(
        "state-filter-crosses",
        "cross-run",
        "Filtering the list by state drops the filter by repository.",
        Wire(|inner, call| {
            inner.showing(Route::ListRuns, call, |call, page| {
                if call.query.contains_key("state") {
                    *page = inner.answer(call.at(PRIVATE).by(inner, "owner")).1;
                }
            })
        }),
    ),
    flaw(
        "public-runs-listed-everywhere",
        "cross-run",
        "A repository's list of waiting runs also holds those of public repositories.",
        Wire(|inner, call| {
            inner.showing(Route::ListRuns, call, |call, page| {
                if call
                    .query
                    .get("state")
                    .is_some_and(|state| state == "waiting_for_approval")
                {
                    let mut public = inner.answer(call.at(PUBLIC)).1;
                    page["deployments"] = elements(&mut page["deployments"])
                        .chain(elements(&mut public["deployments"]))
                        .map(Value::take)
                        .collect();
                }
            })
        }),
    ),
    flaw(
        "revoke-by-id-alone",
        "cross-binding",
        "A grant is revoked by id, whichever repository the path names.",
        Wire(|inner, call| by_id_alone(inner, Route::Revoke, call)),
    ),
    flaw(
        "checks-cross-repositories",
        "cross-binding",
        "A check counts in every repository.",
        Rule(|rules| {
            rules.subject = |_, bytes| format!("{} {}", bytes.commit_sha, bytes.artifact_digest)
        }),
    ),
    flaw(
        "keys-cross-repositories",
        "cross-namesakes",
        "Idempotency keys are scoped by environment name alone.",
        Rule(|rules| rules.key_scope = |environment, _| environment.name.clone()),
    ),
    flaw(
        "concurrency-crosses-repositories",
        "cross-namesakes",
        "Environments of one name compete across repositories.",
        Rule(|rules| rules.lane = |environment| environment.name.clone()),
    ),
    flaw(
        "operator-is-a-tenant",
        "ref-operator",
        "An operator has an owner's rights.",
        Authority(|caller, action| {
            if caller.principal.person().is_none() {
                Ok(())
            } else {
                authorize(caller, action)
            }
        }),
    ),
    flaw(
        "tenant-reconciles",
        "ref-operator",
        "A tenant can reconcile leases.",
        Authority(|caller, action| {
            if matches!(action, Action::Reconcile) {
                Ok(())
            } else {
                authorize(caller, action)
            }
        }),
    ),
];

fn viewer_may(applies: bool, caller: &Caller, action: Action<'_>) -> Result<()> {
    authorized_as_if(caller, action, |caller| {
        if applies && caller.role == Some(Role::Viewer) {
            caller.role = Some(Role::Maintainer);
        }
    })
}

/// Serves an id of the private repository under any path that the caller can read.
fn by_id_alone(inner: &Inner<'_>, route: Route, call: Call) -> Reply {
    inner.instead_of(route, 404, call, |call, refusal| {
        let can_read_path = refusal.1["error"]["detail"] == "deployment";
        if can_read_path {
            inner.answer(call.at(PRIVATE).by(inner, "owner"))
        } else {
            refusal
        }
    })
}
