//! Faults in the policy rules and in the concurrency modes.

use super::Change::{Policy, Rule, Sql, Wire};
use super::requests::default_policy;
use super::{Flaw, flaw, judged_as_if};
use crate::openagents::reference::api::Route;
use crate::openagents::reference::lifecycle::State;
use crate::openagents::reference::policy::evaluate;
use crate::openagents::reference::records::{Concurrency, Kind, Outcome, Window};
use crate::openagents::reference::rules::{Clash, RULES};

pub const FLAWS: &[Flaw] = &[
    flaw("policy-short-circuits", "pol-explanation", "Evaluation stops at the first rule that blocks.",
        Policy(|facts| {
            let mut findings = evaluate(facts);
            let blocked = findings.iter().position(|finding| finding.outcome == Outcome::Blocked);
            findings.truncate(blocked.map_or(usize::MAX, |index| index + 1));
            findings
        })),
    flaw("explanation-goes-stale", "pol-explanation apr-flow", "A run keeps the explanation of its first evaluation.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON runs BEGIN
             UPDATE runs SET record = json_set(record, '$.explanation', OLD.record -> 'explanation') WHERE id = NEW.id; END")),
    flaw("branch-names-are-prefixes", "pol-branches", "A listed branch admits every branch that starts with it.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.allowed_branches.iter_mut().for_each(widen)))),
    flaw("wildcards-are-literal", "pol-branches pol-tags", "A final `*` matches nothing.",
        Policy(|facts| judged_as_if(facts, |facts| {
            let patterns = facts.protection.allowed_branches.iter_mut().chain(&mut facts.protection.allowed_tags);
            patterns.for_each(|pattern| *pattern = pattern.replace('*', "**"));
        }))),
    flaw("inner-star-is-final", "pol-branches", "A pattern ends at its first `*`, wherever that is.",
        Policy(|facts| judged_as_if(facts, |facts| {
            for pattern in &mut facts.protection.allowed_branches {
                pattern.truncate(pattern.find('*').map_or(pattern.len(), |star| star + 1));
            }
        }))),
    flaw("no-ref-is-trunk", "pol-branches grant-full-context", "A request that names no ref is taken to come from the default branch.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            if call.body["source_ref"].is_null() {
                call.body["source_ref"] = "refs/heads/trunk".into();
            }
        }))),
    flaw("branch-list-admits-tags", "pol-branches", "With only branches listed, any tag is admitted.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if facts.protection.allowed_tags.is_empty() && !facts.protection.allowed_branches.is_empty() {
                facts.protection.allowed_tags.push("*".into());
            }
        }))),
    flaw("tag-list-admits-branches", "pol-tags", "A branch is also matched against the tag list.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.allowed_branches.extend(facts.protection.allowed_tags.clone())))),
    flaw("no-workflow-is-any-workflow", "pol-workflows", "A request that names no workflow passes the workflow rule.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if facts.request.source.workflow.is_none() {
                facts.protection.allowed_workflows.clear();
            }
        }))),
    flaw("workflows-skip-ref-rules", "pol-workflows pol-branches", "A workflow is not held to the branch and tag lists.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if facts.request.grant_id.is_some() {
                facts.protection.allowed_branches.clear();
                facts.protection.allowed_tags.clear();
            }
        }))),
    flaw("owner-skips-freeze", "pol-freeze", "A freeze does not bind the owner.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.frozen &= facts.request.requester != "owner"))),
    flaw("approval-skips-freeze", "pol-freeze", "A freeze does not bind a run that has been approved.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.frozen &= facts.decisions.is_empty()))),
    flaw("window-never-wraps", "pol-window ref-clock", "A window across midnight is read with its ends swapped.",
        Policy(|facts| judged_as_if(facts, |facts| {
            let Window { start_minute: start, end_minute: end, .. } = &mut facts.protection.window;
            (*start, *end) = ((*start).min(*end), (*start).max(*end));
        }))),
    flaw("weekdays-from-sunday", "pol-window", "Weekdays are counted from Sunday.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.window.weekdays.iter_mut().for_each(|day| *day = (*day + 5) % 7 + 1)))),
    flaw("window-end-exclusive", "ref-clock", "The last minute of a window is outside it.",
        Policy(|facts| judged_as_if(facts, |facts| facts.protection.window.end_minute.iter_mut().for_each(|end| *end -= 1)))),
    flaw("unknown-age-is-fresh", "pol-artifact-age", "An artifact of unknown age passes the age limit.",
        Policy(|facts| judged_as_if(facts, |facts| facts.request.artifact_created_at = facts.request.artifact_created_at.or(Some(facts.now))))),
    flaw("age-drops-whole-days", "pol-artifact-age", "An artifact's age is taken modulo one day.",
        Policy(|facts| judged_as_if(facts, |facts| {
            let now = facts.now;
            facts.request.artifact_created_at.iter_mut().for_each(|built| *built = now.plus(-(now.seconds_since(*built) % 86_400)));
        }))),
    flaw("age-drops-the-offset", "pol-artifact-age", "A build time is read as UTC, whatever its offset.",
        Wire(|inner, call| inner.asking(Route::Request, call, |call| {
            if let Some((local, _)) = call.body["artifact_created_at"].as_str().and_then(|time| time.split_once('+')) {
                call.body["artifact_created_at"] = format!("{local}Z").into();
            }
        }))),
    flaw("approval-stops-the-clock", "pol-ageing", "Limits of age are not looked at again once a run is approved.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if !facts.decisions.is_empty() {
                facts.protection.check_validity_seconds = None;
                facts.protection.maximum_artifact_age_seconds = None;
            }
        }))),
    flaw("approval-skips-sources", "pol-current", "Source rules are not looked at again once a run is approved.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if !facts.decisions.is_empty() {
                facts.protection.allowed_branches.clear();
                facts.protection.allowed_tags.clear();
                facts.protection.allowed_workflows.clear();
            }
        }))),
    flaw("previews-need-no-approval", "pol-every-kind", "Required approvals are ignored in previews.",
        Policy(|facts| judged_as_if(facts, |facts| {
            if facts.kind == Kind::Preview {
                facts.protection.required_approvals = 0;
            }
        }))),
    flaw("production-supersedes", "conc-queue", "Production supersedes though its mode reads `queue`.",
        Rule(|rules| rules.concurrency = |environment, heading_for| match environment.kind {
            Kind::Production => Concurrency::Supersede,
            _ => (RULES.concurrency)(environment, heading_for),
        })),
    flaw("cancel-by-default", "conc-queue", "The default concurrency mode is `cancel`.",
        Wire(|inner, call| inner.asking(Route::PutEnvironment, call, |call| default_policy(call, "concurrency", "cancel".into())))),
    flaw("concurrency-spans-environments", "conc-supersede conc-cancel conc-reject", "All of a repository's environments compete.",
        Rule(|rules| rules.lane = |environment| environment.repository.clone())),
    flaw("checking-is-not-in-flight", "conc-supersede conc-cancel conc-reject", "Concurrency overlooks runs that are `checking`.",
        Rule(|rules| rules.clash = |mode, older| if older == State::Checking { Clash::Coexist } else { (RULES.clash)(mode, older) })),
    flaw("queued-is-not-in-flight", "conc-queued", "Concurrency overlooks runs that are `queued`.",
        Rule(|rules| rules.clash = |mode, older| if older == State::Queued { Clash::Coexist } else { (RULES.clash)(mode, older) })).on("no-worker"),
    flaw("successor-not-named", "conc-supersede", "A superseded run does not name the run that took its place.",
        Sql("CREATE TEMP TRIGGER fault AFTER UPDATE ON runs BEGIN
             UPDATE runs SET record = json_set(record, '$.superseded_by', NULL) WHERE id = NEW.id; END")),
    flaw("cancel-mode-supersedes", "conc-cancel", "Under `cancel`, older runs are superseded.",
        Rule(|rules| rules.clash = |mode, older| (RULES.clash)(if mode == Concurrency::Cancel { Concurrency::Supersede } else { mode }, older))),
    flaw("reject-mode-queues", "conc-reject conc-races", "Under `reject`, runs coexist.",
        Rule(|rules| rules.clash = |mode, older| if mode == Concurrency::Reject { Clash::Coexist } else { (RULES.clash)(mode, older) })),
];

fn widen(pattern: &mut String) {
    if !pattern.ends_with('*') {
        pattern.push('*');
    }
}
