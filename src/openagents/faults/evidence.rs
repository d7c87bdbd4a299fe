//! Faults in checks and approvals.

use serde_json::Value;

use super::Change::{Authority, Policy, Rule, Sql, Wire};
use super::{Flaw, authorized_as_if, elements, flaw, judged_as_if};
use crate::openagents::reference::api::Route;
use crate::openagents::reference::authority::{Action, Principal, authorize};
use crate::openagents::reference::records::{
    Approval, Bytes, CheckStatus, Decision, Protection, Role,
};
use crate::openagents::reference::rules::RULES;

pub const FLAWS: &[Flaw] = &[
    flaw("missing-check-admits", "chk-pending run-gated", "A required check that was never published is not waited for.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.required_checks.retain(|name| facts.checks.iter().any(|check| check.name == *name))))),
    flaw("any-check-suffices", "chk-pending", "One green check stands for all that are required.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if !facts.checks.is_empty() {
                facts.protection.required_checks = facts.checks.iter().map(|check| check.name.clone()).collect();
            }
        }))),
    flaw("pending-check-admits", "chk-pending", "A pending check counts as green.",
        Policy(|facts| judged_as_if(facts, |facts| {
            facts.checks.iter_mut().filter(|check| check.status == CheckStatus::Pending).for_each(|check| check.status = CheckStatus::Succeeded);
        }))),
    flaw("check-ignores-digest", "chk-exact-bytes", "A check counts for every artifact of its commit.",
        Rule(|rules| rules.subject = |repository, bytes| format!("{repository} {}", bytes.commit_sha))),
    flaw("check-ignores-commit", "chk-exact-bytes", "A check counts for every commit with its digest.",
        Rule(|rules| rules.subject = |repository, bytes| format!("{repository} {}", bytes.artifact_digest))),
    flaw("check-compares-short-digests", "chk-exact-bytes", "Digests are compared by their first 12 digits.",
        Rule(|rules| rules.subject = |repository, bytes| format!("{repository} {} {:.19}", bytes.commit_sha, bytes.artifact_digest))),
    flaw("check-compares-short-commits", "chk-exact-bytes", "Commits are compared by their first 12 digits.",
        Rule(|rules| rules.subject = |repository, bytes| format!("{repository} {:.12} {}", bytes.commit_sha, bytes.artifact_digest))),
    flaw("check-keeps-first-age", "chk-stale", "A check's age counts from its first publication, even as `pending`.",
        Wire(|inner, call| {
            inner.tamper("CREATE TEMP TRIGGER IF NOT EXISTS fault AFTER UPDATE ON checks BEGIN
                UPDATE checks SET record = json_set(record, '$.published_at', OLD.record ->> 'published_at') WHERE rowid = NEW.rowid; END", &Value::Null);
            inner.showing(Route::Publish, call, |call, check| {
                let stored = inner.plane.transact(|txn| {
                    let repository = call.address.as_ref().map_or("", |address| &address.repository);
                    let [name, commit_sha, artifact_digest] = ["name", "commit_sha", "artifact_digest"].map(|key| check[key].as_str().unwrap_or_default().to_owned());
                    txn.db.check(&(RULES.subject)(repository, &Bytes { commit_sha, artifact_digest }), &name)
                });
                check["published_at"] = stored.ok().flatten().map(|stored| stored.published_at.to_string()).into();
            })
        })),
    flaw("failed-check-waits", "chk-failed", "A failed check leaves the run waiting.",
        Policy(|facts| judged_as_if(facts, |facts| facts.checks.retain(|check| check.status != CheckStatus::Failed)))),
    flaw("check-validity-ignored", "chk-stale", "The environment's validity limit is ignored.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.check_validity_seconds = None))),
    flaw("valid-until-ignored", "chk-stale", "A check's own `valid_until` is ignored.",
        Policy(|facts| judged_as_if(facts, |facts| facts.checks.iter_mut().for_each(|check| check.valid_until = None)))),
    flaw("green-is-forever", "chk-latest", "A green check cannot be overwritten.",
        Sql("CREATE TEMP TRIGGER fault BEFORE UPDATE ON checks WHEN OLD.record ->> 'status' = 'succeeded' BEGIN SELECT RAISE(IGNORE); END")),
    flaw("red-is-forever", "chk-latest", "A failed check cannot be overwritten.",
        Sql("CREATE TEMP TRIGGER fault BEFORE UPDATE ON checks WHEN OLD.record ->> 'status' = 'failed' BEGIN SELECT RAISE(IGNORE); END")),
    flaw("any-status-is-green", "chk-validation", "An unknown check status is taken as `succeeded`.",
        Wire(|inner, call| inner.asking(Route::Publish, call, |call| {
            if call.body["status"] != "pending" && call.body["status"] != "failed" {
                call.body["status"] = "succeeded".into();
            }
        }))),
    flaw("checks-skip-approvals", "apr-flow", "Green checks admit a run that still lacks its approval.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if !facts.checks.is_empty() {
                facts.protection.required_approvals = 0;
            }
        }))),
    flaw("approval-skips-checks", "apr-flow", "An approval admits a run that still lacks its checks.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if !facts.decisions.is_empty() {
                facts.protection.required_checks.clear();
            }
        }))),
    flaw("comment-dropped", "apr-flow", "A decision's comment is not kept.",
        Wire(|inner, call| inner.asking(Route::Decide, call, |call| call.drop_field("comment")))),
    flaw("owner-approves-own", "apr-self", "Separation of duties does not bind an owner.",
        Authority(|caller, action| match action {
            Action::Decide(run, policy) if caller.role == Some(Role::Owner) => {
                authorize(caller, Action::Decide(run, &Protection { separation_of_duties: false, ..policy.clone() }))
            }
            _ => authorize(caller, action),
        })),
    flaw("own-approval-keeps-counting", "apr-self", "A requester's approval still counts after duties are separated.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.separation_of_duties = false))),
    flaw("requester-rejects", "apr-self", "Separation of duties covers approvals and not rejections.",
        Wire(|inner, call| inner.instead_of(Route::Decide, 403, call, |call, refusal| {
            let is_own_rejection = call.body["decision"] == "rejected" && refusal.1["error"]["detail"] == "self_approval";
            if is_own_rejection { inner.answer(call.by(inner, "second_maintainer")) } else { refusal }
        }))),
    flaw("separation-cannot-be-dropped", "apr-self", "A requester cannot approve even where the policy allows it.",
        Authority(|caller, action| match action {
            Action::Decide(run, policy) => authorize(caller, Action::Decide(run, &Protection { separation_of_duties: true, ..policy.clone() })),
            _ => authorize(caller, action),
        })),
    flaw("approver-roles-are-fixed", "apr-roles", "The policy's `approver_roles` is ignored in favour of the default.",
        Authority(|caller, action| match action {
            Action::Decide(run, policy) => {
                let approver_roles = Protection::default().approver_roles;
                authorize(caller, Action::Decide(run, &Protection { approver_roles, ..policy.clone() }))
            }
            _ => authorize(caller, action),
        })),
    flaw("contributor-approves", "apr-roles", "Any writer may decide.",
        Authority(|caller, action| authorized_as_if(caller, action, |caller| {
            if matches!(action, Action::Decide(..)) && caller.role == Some(Role::Contributor) {
                caller.role = Some(Role::Maintainer);
            }
        }))),
    flaw("one-approval-is-a-quorum", "apr-quorum", "One approval is enough, however many are required.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.required_approvals = facts.protection.required_approvals.min(1)))),
    flaw("approver-counts-twice", "apr-quorum", "One person's second approval counts as another's.",
        Wire(|inner, call| inner.instead_of(Route::Decide, 422, call, |call, _| inner.answer(call.by(inner, "second_maintainer"))))),
    flaw("approvals-follow-bytes", "apr-quorum", "A new request inherits the approvals given to the same bytes.",
        Sql("CREATE TEMP TRIGGER fault AFTER INSERT ON runs BEGIN
             INSERT OR IGNORE INTO approvals (record) SELECT json_set(approvals.record, '$.run_id', NEW.id)
             FROM approvals JOIN runs ON runs.id = run_id WHERE subject = NEW.subject; END")),
    flaw("rejection-ignored", "apr-reject", "A rejection is listed and has no effect.",
        Policy(|facts| judged_as_if(facts, |facts| facts.decisions.retain(|(approval, _)| is_approval(approval))))),
    flaw("approval-outweighs-rejection", "apr-reject", "A rejection is ignored once someone has approved.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if facts.decisions.iter().any(|(approval, _)| is_approval(approval)) {
                facts.decisions.retain(|(approval, _)| is_approval(approval));
            }
        }))),
    flaw("any-word-approves", "apr-reject", "Any decision but `rejected` approves.",
        Wire(|inner, call| inner.asking(Route::Decide, call, |call| {
            if call.body["decision"] != "rejected" {
                call.body["decision"] = "approved".into();
            }
        }))),
    flaw("decisions-newest-first", "apr-quorum", "Decisions are listed newest first.",
        Wire(|inner, call| inner.showing(Route::ListApprovals, call, |_, list| {
            let decisions: Vec<_> = elements(&mut list["approvals"]).map(Value::take).collect();
            list["approvals"] = decisions.into_iter().rev().collect();
        }))),
    flaw("workflow-approves-as-issuer", "apr-workflow", "A grant decides with the rights of whoever issued it.",
        Authority(|caller, action| authorized_as_if(caller, action, |caller| {
            if let (Action::Decide(..), Some(person)) = (action, caller.principal.person()) {
                caller.principal = Principal::User(person.into());
            }
        }))),
];

fn is_approval(approval: &Approval) -> bool {
    approval.decision == Decision::Approved
}
