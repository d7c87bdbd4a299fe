//! One protection document against one request, with a finding for every rule.

use serde_json::{Value, json};

use super::clock::Moment;
use super::lifecycle::State;
use super::records::{
    Approval, Check, CheckStatus, Decision, Finding, Kind, Outcome, Protection, Request, Role,
};

/// How far ahead of ours a build machine's clock may be.
const CLOCK_SKEW_SECONDS: i64 = 300;

/// Everything that policy may look at.
#[derive(Clone)]
pub struct Facts {
    pub kind: Kind,
    pub protection: Protection,
    pub request: Request,
    /// The required checks that have been published for the request's bytes.
    pub checks: Vec<Check>,
    /// Each decision, with the role that its author holds now.
    pub decisions: Vec<(Approval, Option<Role>)>,
    pub now: Moment,
}

pub fn evaluate(facts: &Facts) -> Vec<Finding> {
    [sources, freeze, window, artifact_age, checks, approvals]
        .iter()
        .map(|rule| rule(facts))
        .collect()
}

/// Where the findings send a run, and why if that is `failed`.
pub fn verdict(findings: &[Finding]) -> (State, Option<String>) {
    let first = |outcome| findings.iter().find(|finding| finding.outcome == outcome);
    match (first(Outcome::Blocked), first(Outcome::Pending)) {
        (Some(blocked), _) => (State::Failed, blocked.reason.clone()),
        (None, Some(pending)) if pending.rule == "required_checks" => (State::Checking, None),
        (None, Some(_)) => (State::WaitingForApproval, None),
        (None, None) => (State::Queued, None),
    }
}

fn finding(rule: &str, outcome: Outcome, detail: Value) -> Finding {
    Finding {
        rule: rule.into(),
        outcome,
        detail,
        reason: None,
    }
}

fn satisfied(rule: &str, detail: Value) -> Finding {
    finding(rule, Outcome::Satisfied, detail)
}

fn blocked(rule: &str, reason: &str, detail: Value) -> Finding {
    Finding {
        reason: Some(reason.into()),
        ..finding(rule, Outcome::Blocked, detail)
    }
}

/// The wire has one entry for the three source rules, so each one's outcome goes in its detail.
fn sources(
    Facts {
        protection,
        request,
        ..
    }: &Facts,
) -> Finding {
    let reference = request.source.reference.as_deref().unwrap_or_default();
    let unrestricted = protection.allowed_branches.is_empty() && protection.allowed_tags.is_empty();
    let allows = |family, patterns: &[String]| {
        let name = reference.strip_prefix(family);
        unrestricted
            || name.is_none_or(|name| patterns.iter().any(|pattern| matches(pattern, name)))
    };
    let branch = allows("refs/heads/", &protection.allowed_branches);
    let tag = allows("refs/tags/", &protection.allowed_tags);
    // Anyone can write a workflow's name. Only a grant proves it.
    let proven = request
        .grant_id
        .as_ref()
        .and(request.source.workflow.as_ref());
    let listed = &protection.allowed_workflows;
    let workflow = listed.is_empty() || proven.is_some_and(|name| listed.contains(name));

    let outcome = |passed| {
        if passed {
            Outcome::Satisfied
        } else {
            Outcome::Blocked
        }
    };
    let rules = json!({
        "allowed_branches": outcome(branch),
        "allowed_tags": outcome(tag),
        "allowed_workflows": outcome(workflow),
    });
    if !workflow {
        let detail = json!({ "source_workflow": request.source.workflow, "rules": rules });
        return blocked("allowed_workflows", "source_workflow_not_allowed", detail);
    }
    let detail = json!({ "source_ref": reference, "rules": rules });
    if branch && tag {
        satisfied("allowed_sources", detail)
    } else {
        blocked("allowed_sources", "source_ref_not_allowed", detail)
    }
}

/// An exact name, or a prefix and one final `*`.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((prefix, rest)) => rest.is_empty() && name.starts_with(prefix),
    }
}

fn freeze(Facts { protection, .. }: &Facts) -> Finding {
    if protection.frozen {
        blocked(
            "freeze",
            "frozen",
            json!({ "freeze_reason": protection.freeze_reason }),
        )
    } else {
        satisfied("freeze", json!({}))
    }
}

fn window(
    Facts {
        protection, now, ..
    }: &Facts,
) -> Finding {
    const RULE: &str = "deployment_window";
    let window = &protection.window;
    let hours = window.start_minute.zip(window.end_minute);
    if hours.is_none() && window.weekdays.is_empty() {
        return satisfied(RULE, json!({ "window": "unrestricted" }));
    }
    let minute = now.minute_of_day();
    let in_hours = match hours {
        Some((start, end)) if start < end => (start..=end).contains(&minute),
        Some((start, end)) => minute >= start || minute <= end,
        None => true,
    };
    if in_hours && (window.weekdays.is_empty() || window.weekdays.contains(&now.weekday())) {
        satisfied(RULE, json!({ "window": "open" }))
    } else {
        blocked(RULE, "outside_window", json!({ "window": "closed" }))
    }
}

fn artifact_age(
    Facts {
        protection,
        request,
        now,
        ..
    }: &Facts,
) -> Finding {
    const RULE: &str = "artifact_age";
    let Some(limit) = protection.maximum_artifact_age_seconds else {
        return satisfied(RULE, json!({ "limit": "none" }));
    };
    let age = request
        .artifact_created_at
        .map(|built| now.seconds_since(built));
    // A build time in the future says nothing about age.
    match age.filter(|age| *age >= -CLOCK_SKEW_SECONDS) {
        None => blocked(
            RULE,
            "artifact_age_unknown",
            json!({ "maximum_age_seconds": limit }),
        ),
        Some(age) if age > limit => {
            blocked(RULE, "artifact_too_old", json!({ "age_seconds": age }))
        }
        Some(age) => satisfied(RULE, json!({ "age_seconds": age })),
    }
}

fn checks(
    Facts {
        protection,
        checks,
        now,
        ..
    }: &Facts,
) -> Finding {
    const RULE: &str = "required_checks";
    let is_stale = |check: &Check| {
        let age = now.seconds_since(check.published_at);
        check.valid_until.is_some_and(|until| until <= *now)
            || protection
                .check_validity_seconds
                .is_some_and(|limit| age > limit)
    };
    let mut required: Vec<&String> = protection.required_checks.iter().collect();
    required.sort();
    let (mut failed, mut expired, mut awaiting) = (Vec::new(), Vec::new(), Vec::new());
    for name in &required {
        let check = checks.iter().find(|check| check.name == **name);
        match check.map(|check| (check.status, is_stale(check))) {
            Some((CheckStatus::Failed, _)) => failed.push(name),
            Some((CheckStatus::Succeeded, true)) => expired.push(name),
            Some((CheckStatus::Succeeded, false)) => {}
            Some((CheckStatus::Pending, _)) | None => awaiting.push(name),
        }
    }
    if !failed.is_empty() {
        blocked(RULE, "checks_failed", json!({ "failed": failed }))
    } else if !expired.is_empty() {
        blocked(RULE, "checks_expired", json!({ "expired": expired }))
    } else if !awaiting.is_empty() {
        finding(RULE, Outcome::Pending, json!({ "awaiting": awaiting }))
    } else {
        satisfied(RULE, json!({ "required": required }))
    }
}

fn approvals(
    Facts {
        protection,
        request,
        decisions,
        ..
    }: &Facts,
) -> Finding {
    const RULE: &str = "required_approvals";
    let rejections = decisions
        .iter()
        .filter(|(approval, _)| approval.decision == Decision::Rejected)
        .count();
    if rejections > 0 {
        return blocked(RULE, "rejected", json!({ "rejections": rejections }));
    }
    let required = protection.required_approvals;
    if required == 0 {
        return satisfied(RULE, json!({ "required": 0 }));
    }
    // An approval counts for as long as its author could give it again.
    let approved = decisions
        .iter()
        .filter(|(_, role)| role.is_some_and(|role| protection.approver_roles.contains(&role)))
        .filter(|(approval, _)| {
            !protection.separation_of_duties || approval.approver != request.requester
        })
        .count() as i64;
    let outcome = if approved >= required {
        Outcome::Satisfied
    } else {
        Outcome::Pending
    };
    finding(
        RULE,
        outcome,
        json!({ "required": required, "approved": approved }),
    )
}
