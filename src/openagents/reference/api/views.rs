//! Records as the wire shows them.

use serde_json::{Value, json};

use crate::openagents::reference::records::{Approval, Check, Environment, Event, Grant, Run};

pub fn environment(it: &Environment) -> Value {
    json!({
        "name": it.name,
        "kind": it.kind,
        "provider": it.provider,
        "provider_config": it.provider_config,
        "secret_references": it.secret_references,
        "retention_days": it.retention_days,
        "protection": it.protection,
    })
}

pub fn run(it: &Run) -> Value {
    let request = &it.request;
    json!({
        "id": it.id,
        "environment": it.environment,
        "state": it.state,
        "result_reason": it.result_reason,
        "provider": it.provider,
        "provider_receipt": it.receipt,
        "attempt_count": it.attempt_count,
        "input_digest": request.input_digest,
        "cancel_requested": it.cancel_requested,
        "superseded_by_run_id": it.superseded_by,
        "started_at": it.started_at,
        "finished_at": it.finished_at,
        "created_at": it.created_at,
        "request": {
            "commit_sha": request.bytes.commit_sha,
            "artifact_digest": request.bytes.artifact_digest,
            "artifact_created_at": request.artifact_created_at,
            "source_ref": request.source.reference,
            "source_workflow": request.source.workflow,
            "principal_type": if request.grant_id.is_some() { "workflow" } else { "user" },
            "idempotency_key": request.idempotency_key,
            "request_digest": request.request_digest,
            "requested_at": it.created_at,
        },
        "policy_explanation": it.explanation,
    })
}

pub fn approval(it: &Approval) -> Value {
    json!({
        "decision": it.decision,
        "rule": "required_approvals",
        "request_digest": it.request_digest,
        "comment": it.comment,
        "decided_at": it.decided_at,
    })
}

pub fn event(it: &Event) -> Value {
    json!({
        "sequence": it.sequence,
        "type": it.kind,
        "from_state": it.from_state,
        "to_state": it.to_state,
        "detail": it.detail,
        "actor_type": it.actor,
        "occurred_at": it.occurred_at,
    })
}

pub fn check(it: &Check) -> Value {
    json!({
        "name": it.name,
        "commit_sha": it.bytes.commit_sha,
        "artifact_digest": it.bytes.artifact_digest,
        "status": it.status,
        "evidence_url": it.evidence_url,
        "evidence_digest": it.evidence_digest,
        "valid_until": it.valid_until,
        "published_at": it.published_at,
    })
}

pub fn grant(it: &Grant, token: &str) -> Value {
    json!({
        "id": it.id,
        "token": token,
        "audience": it.audience,
        "scopes": it.scopes,
        "source_ref": it.source.reference,
        "source_workflow": it.source.workflow,
        "workflow_run_id": it.source.workflow_run_id,
        "expires_at": it.expires_at,
    })
}
