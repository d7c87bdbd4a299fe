//! Hosts that differ from the reference on every point that the contract leaves open.

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use super::Change::{self, Assembly, Authority, Policy, Rule, Sql, Wire};
use super::execution::wrap_provider;
use super::grants::{omissions_match, stretched};
use super::{elements, judged_as_if};
use crate::openagents::host::{Inner, Parts};
use crate::openagents::reference::api::{Call, Reply, Route};
use crate::openagents::reference::authority::{Action, Caller, Principal, authorize, require};
use crate::openagents::reference::lifecycle::State;
use crate::openagents::reference::policy::Facts;
use crate::openagents::reference::provider::Report;
use crate::openagents::reference::records::{
    Actor, CheckStatus, Finding, Outcome, Protection, Role,
};
use crate::openagents::reference::refusal::{Refusal, Result};
use crate::openagents::reference::rules::RULES;
use crate::openagents::reference::seed::PUBLIC;

pub struct Legal {
    pub name: &'static str,
    pub summary: &'static str,
    /// Globs of the names of the legs that it can affect.
    pub legs: &'static [&'static str],
    pub changes: &'static [Change],
}

/// All but the legs that only ever run on the reference.
const OVER_HTTP: &[&str] = &["[!r]*", "req-*", "run-*"];

/// How long the slow worker takes to claim a run, and again to deploy it.
const SLOWNESS: Duration = Duration::from_millis(120);

pub const ALL: &[Legal] = &[
    Legal {
        name: "upstream",
        summary: "Departs from the contract as upstream does, wherever that is tolerated.",
        legs: OVER_HTTP,
        changes: &[
            Authority(upstream_authority),
            Policy(upstream_policy),
            Wire(upstream_wire),
            Rule(|rules| {
                rules.repeats = |first, again| first.request_digest == again.request_digest;
                rules.concurrency = |environment, _| environment.protection.concurrency;
                rules.admission.still_stands = |_, _| Ok(());
            }),
        ],
    },
    Legal {
        name: "wary",
        summary: "Trusts only workflows with checks, refs and build times, explains each source rule apart, and refuses unknown fields.",
        legs: OVER_HTTP,
        changes: &[
            Authority(|caller, action| {
                authorize(caller, action)?;
                require(!matches!(action, Action::Publish(_)) || caller.principal.grant().is_some(), "not_writable")
            }),
            Policy(wary_policy),
            Wire(refuse_the_unusual),
        ],
    },
    Legal {
        name: "lenient",
        summary: "Serves public reads to anyone, verifies no commit, takes a repeated decision, and waits out an expired check.",
        legs: OVER_HTTP,
        changes: &[
            Policy(|facts| judged_as_if(facts, |facts| {
                let (now, limit) = (facts.now, facts.protection.check_validity_seconds);
                facts.checks.retain(|check| {
                    check.status != CheckStatus::Succeeded
                        || check.valid_until.is_none_or(|until| until > now) && limit.is_none_or(|limit| now.seconds_since(check.published_at) <= limit)
                });
            })),
            Wire(lenient_wire),
        ],
    },
    Legal {
        name: "eager",
        summary: "Replaces on PUT and then re-evaluates waiting runs, and spends a key for the whole repository.",
        legs: OVER_HTTP,
        changes: &[Rule(|rules| rules.key_scope = |environment, _| environment.repository.clone()), Wire(eager_wire)],
    },
    Legal {
        name: "dialect",
        summary: "Has its own ids, event types, messages and receipts, extra events, extra keys that change with each read, a flat window, and times in whole seconds.",
        legs: OVER_HTTP,
        changes: &[
            Sql("CREATE TEMP TRIGGER variant AFTER INSERT ON events WHEN NEW.record ->> 'to_state' IS NOT NULL BEGIN
                 INSERT INTO events (record) VALUES (json_set(NEW.record, '$.sequence', NEW.sequence + 1,
                     '$.kind', 'notified', '$.from_state', NULL, '$.to_state', NULL)); END"),
            Wire(dialect_wire),
        ],
    },
    Legal {
        name: "no-worker",
        summary: "Executes nothing, so admitted runs stay queued.",
        legs: OVER_HTTP,
        changes: &[Assembly(|parts| parts.worker_pause = None)],
    },
    Legal {
        name: "abrupt",
        summary: "Claims a run at once and deploys it slowly, and fails it if it is cancelled meanwhile.",
        legs: &["run-*"],
        changes: &[
            Assembly(deploy_slowly),
            Rule(|rules| rules.settle = |report, cancel_requested| {
                (RULES.settle)(if cancel_requested { Report::Failed("cancelled".into()) } else { report }, false)
            }),
        ],
    },
    Legal {
        name: "slow-worker",
        summary: "Takes a while to claim a run, and a while to deploy it.",
        legs: &["run-*", "conc-*", "cancel-*", "life-*", "evt-*"],
        changes: &[Assembly(|parts| parts.worker_pause = Some(SLOWNESS)), Assembly(deploy_slowly)],
    },
];

fn deploy_slowly(parts: &mut Parts) {
    wrap_provider(parts, |provider, execution| {
        let report = provider.deploy(&execution);
        std::thread::sleep(SLOWNESS);
        report
    });
}

fn upstream_authority(caller: &Caller, action: Action<'_>) -> Result<()> {
    let mut caller = caller.clone();
    match (&caller.principal, action) {
        (Principal::Workflow(grant), _) if grant.repository != caller.repository.name => {
            Err(Refusal::Forbidden("cross_repository"))
        }
        // Whoever issued a grant may approve what it requested.
        (Principal::User(_), Action::Decide(run, policy)) if run.request.grant_id.is_some() => {
            let mut run = run.clone();
            run.request.requester.clear();
            authorize(&caller, Action::Decide(&run, policy))
        }
        (_, Action::Decide(..)) => authorize(&caller, action),
        _ => {
            caller.role = caller.role.map(|role| {
                if role == Role::Contributor {
                    Role::Maintainer
                } else {
                    role
                }
            });
            stretched(&caller, action, |grant, stated| {
                if matches!(action, Action::Publish(_)) {
                    omissions_match(grant, stated);
                }
            })
        }
    }
}

fn upstream_policy(facts: &Facts) -> Vec<Finding> {
    judged_as_if(facts, |facts| {
        let request = &mut facts.request;
        if request.grant_id.replace(String::new()).is_some() {
            request.requester.clear();
        }
        request.artifact_created_at = request
            .artifact_created_at
            .map(|built| built.min(facts.now));
        let first_role = facts.protection.approver_roles.first().copied();
        facts
            .decisions
            .iter_mut()
            .for_each(|(_, role)| *role = first_role);
        if facts.protection.required_approvals == 0 {
            facts.decisions.clear();
        }
    })
}

fn upstream_wire(inner: &Inner<'_>, call: Call) -> Reply {
    let asked_at = inner.plane.clock.now().to_string();
    let (status, mut body) = inner.answer(call.clone());
    let is_new = body["created_at"].as_str() > Some(&asked_at);
    let awaits_check = body["state"] == "waiting_for_approval"
        && body["policy_explanation"][4]["outcome"] == "pending";
    if call.is(Route::Request) && is_new && body["result_reason"] == "environment_busy"
        || call.is(Route::Decide) && awaits_check
    {
        return Refusal::IllegalTransition(State::Failed).to_wire();
    }
    if body["events"] == json!([]) {
        body["after_sequence"] = 0.into();
    }
    if body["error"]["detail"].get("commit_sha").is_some() && call.is(Route::Request) {
        return Refusal::UnknownCommit.to_wire();
    }
    let id = call.item();
    let exists = |id: &str| inner.plane.transact(|txn| txn.run(id)).is_ok();
    if body["error"]["detail"] == "deployment" && id.as_str().is_some_and(exists) {
        return Refusal::Forbidden("cross_repository").to_wire();
    }
    (status, body)
}

fn wary_policy(facts: &Facts) -> Vec<Finding> {
    let mut findings = judged_as_if(facts, |facts| {
        if facts.request.grant_id.is_none() {
            facts.request.artifact_created_at = None;
            facts.request.source.reference = Some("refs/heads/ unproven".into());
        }
    });
    let shared = findings.remove(0);
    let own = ["allowed_workflows", "allowed_branches", "allowed_tags"].map(|rule| {
        match shared.detail["rules"][rule].as_str() {
            Some("blocked") => Finding {
                rule: rule.into(),
                ..shared.clone()
            },
            _ => Finding {
                rule: rule.into(),
                outcome: Outcome::Satisfied,
                detail: json!({}),
                reason: None,
            },
        }
    });
    [own.to_vec(), findings].concat()
}

fn refuse_the_unusual(inner: &Inner<'_>, call: Call) -> Reply {
    let known = match call.address.as_ref().map(|address| address.route) {
        Some(Route::PutEnvironment) => {
            "kind provider provider_config secret_references retention_days protection"
        }
        Some(Route::Request) => {
            "environment commit_sha artifact_digest source_ref idempotency_key source_workflow workflow_run_id artifact_created_at"
        }
        Some(Route::Cancel) => "if_state",
        Some(Route::Decide) => "decision comment",
        Some(Route::Publish) => {
            "name commit_sha artifact_digest status evidence_url evidence_digest valid_until source_ref source_workflow workflow_run_id"
        }
        Some(Route::Issue) => {
            "audience source_ref source_workflow workflow_run_id scopes environment lifetime_seconds"
        }
        _ => "",
    };
    let is_unusual = |(key, value): &(&String, &Value)| {
        value.is_null() || known.split(' ').all(|known| known != *key)
    };
    if let Some((key, _)) = call.body.as_object().into_iter().flatten().find(is_unusual) {
        return Refusal::invalid(key, "is not expected").to_wire();
    }
    if call.query.get("limit").and_then(|limit| limit.parse().ok()) > Some(100) {
        return Refusal::invalid("limit", "is too large").to_wire();
    }
    if call.is(Route::Decide) && call.body["comment"].is_null() {
        return Refusal::invalid("comment", "is required").to_wire();
    }
    match inner.answer(call) {
        (_, body) if body["error"]["detail"] == "repository" => {
            Refusal::Forbidden("not_a_member").to_wire()
        }
        reply => reply,
    }
}

fn lenient_wire(inner: &Inner<'_>, mut call: Call) -> Reply {
    use Route::*;
    let is_read = [
        ListEnvironments,
        ReadProtection,
        ListRuns,
        ReadRun,
        ListApprovals,
        ListEvents,
    ]
    .into_iter()
    .any(|route| call.is(route));
    let Some(repository) = call
        .address
        .as_ref()
        .map(|address| address.repository.clone())
    else {
        return (StatusCode::METHOD_NOT_ALLOWED, json!("no such route"));
    };
    if is_read && call.token.is_none() {
        if repository != PUBLIC {
            return Refusal::NotFound("repository").to_wire();
        }
        call = call.by(inner, "stranger");
    }
    let reply = inner.answer(call.clone());
    let error = &reply.1["error"];
    if let (Some(commit), true) = (
        call.body["commit_sha"].as_str(),
        error["code"] == "unknown_commit",
    ) {
        inner.tamper(&format!("UPDATE repositories SET record = json_insert(record, '$.commits[#]', '{commit}') WHERE name = ?"), &repository.into());
        return inner.answer(call);
    }
    if error["detail"].get("approver_user_id").is_some() {
        return inner.answer(call.to(ReadRun, &call.item(), json!({})));
    }
    reply
}

fn eager_wire(inner: &Inner<'_>, call: Call) -> Reply {
    let call = match (call.is(Route::PutEnvironment), call.body.as_object()) {
        (true, Some(sent)) => {
            let mut body =
                json!({ "provider_config": {}, "secret_references": [], "retention_days": 90 });
            sent.iter()
                .for_each(|(key, value)| body[key] = value.clone());
            body["protection"] = json!(Protection::default());
            let policy = sent
                .get("protection")
                .and_then(Value::as_object)
                .into_iter()
                .flatten();
            policy.for_each(|(key, value)| body["protection"][key] = value.clone());
            Call { body, ..call }
        }
        _ => call,
    };
    inner.showing(Route::PutEnvironment, call, |call, _| {
        let lane = call
            .address
            .as_ref()
            .map(|address| format!("{}/{}", address.repository, address.item));
        let reconsidered = inner.plane.transact(|txn| {
            let runs = txn.db.in_flight_in_lane(&lane.unwrap_or_default())?;
            runs.into_iter()
                .filter(|run| run.state.awaits_admission())
                .try_for_each(|mut run| txn.reconsider(&mut run, Actor::System))
        });
        debug_assert!(reconsidered.is_ok());
    })
}

fn dialect_wire(inner: &Inner<'_>, mut call: Call) -> Reply {
    let ids = call
        .address
        .iter_mut()
        .map(|address| &mut address.item)
        .chain(call.query.get_mut("cursor"));
    ids.for_each(|id| *id = id.trim_start_matches("id:").into());
    let limit = call
        .query
        .get("limit")
        .and_then(|limit| limit.parse().ok())
        .unwrap_or(25);
    let (status, mut body) = inner.answer(call);
    if body["deployments"]
        .as_array()
        .is_some_and(|runs| runs.len() < limit)
    {
        body["cursor"] = Value::Null;
    }
    translate(&mut body);
    (status, body)
}

fn translate(value: &mut Value) {
    elements(value).for_each(translate);
    let Some(object) = value.as_object_mut() else {
        return;
    };
    for (key, value) in object.iter_mut() {
        match (key.as_str(), value.as_str()) {
            ("id" | "cursor" | "superseded_by_run_id", Some(id)) => {
                *value = format!("id:{id}").into()
            }
            ("type", Some(kind)) => *value = format!("deployment.{}", kind.len()).into(),
            ("actor_type", _) => *value = "system".into(),
            ("message", _) => *value = "Nein.".into(),
            ("attempt_count", _) => *value = 1.into(),
            ("provider_receipt", _) if *value != json!({}) => *value = json!({ "release": 7 }),
            ("provider_config" | "provider_receipt" | "detail", _) => {}
            (_, Some(time)) if key.ends_with("_at") => *value = format!("{time:.19}+00:00").into(),
            _ => translate(value),
        }
    }
    if let Some(Value::Object(window)) = object.shift_remove("window") {
        object.extend(
            window
                .into_iter()
                .map(|(key, value)| (format!("window_{key}"), value)),
        );
    }
    object.insert("trace".into(), uuid::Uuid::new_v4().to_string().into());
}
