//! Every way the control plane says no, and the envelope that says it.

use http::StatusCode;
use serde_json::{Value, json};

use super::lifecycle::State;

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("send one bearer token: a live workflow grant, or a token with deployments:write")]
    InvalidCredential,
    #[error("this principal may not do that")]
    Forbidden(&'static str),
    #[error("no such {0}")]
    NotFound(&'static str),
    #[error("this idempotency key was already used for something else")]
    IdempotencyConflict,
    #[error("the run is {}, not in the expected state", .0.name())]
    PreconditionFailed(State),
    #[error("the run is {}, which rules that out", .0.name())]
    IllegalTransition(State),
    #[error("the request has invalid fields")]
    Invalid(Value),
    #[error("the only provider on this host is `fake`")]
    UnknownProvider,
    #[error("the repository has no such commit")]
    UnknownCommit,
    #[error("a decision is `approved` or `rejected`")]
    InvalidDecision,
    #[error("the store failed: {0}")]
    Store(#[from] rusqlite::Error),
    #[error("a stored record is damaged: {0}")]
    Record(#[from] serde_json::Error),
}

impl Refusal {
    pub fn invalid(field: &str, problem: &str) -> Self {
        Self::Invalid(json!({ field: [problem] }))
    }

    pub fn to_wire(&self) -> (StatusCode, Value) {
        use StatusCode as S;
        let (status, code, detail) = match self {
            Self::InvalidCredential => (S::UNAUTHORIZED, "invalid_credential", None),
            Self::Forbidden(why) => (S::FORBIDDEN, "forbidden", Some(json!(why))),
            Self::NotFound(what) => (S::NOT_FOUND, "not_found", Some(json!(what))),
            Self::IdempotencyConflict => (
                S::CONFLICT,
                "idempotency_conflict",
                Some(json!("idempotency_key")),
            ),
            Self::PreconditionFailed(state) => {
                (S::CONFLICT, "precondition_failed", Some(json!(state)))
            }
            Self::IllegalTransition(state) => {
                (S::CONFLICT, "illegal_transition", Some(json!(state)))
            }
            Self::Invalid(fields) => (
                S::UNPROCESSABLE_ENTITY,
                "invalid_request",
                Some(fields.clone()),
            ),
            Self::UnknownProvider => (
                S::UNPROCESSABLE_ENTITY,
                "unknown_provider",
                Some(json!("provider")),
            ),
            Self::UnknownCommit => (
                S::UNPROCESSABLE_ENTITY,
                "unknown_commit",
                Some(json!("commit_sha")),
            ),
            Self::InvalidDecision => (
                S::UNPROCESSABLE_ENTITY,
                "invalid_decision",
                Some(json!("decision")),
            ),
            Self::Store(error)
                if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull) =>
            {
                (S::INSUFFICIENT_STORAGE, "storage_full", None)
            }
            Self::Store(_) | Self::Record(_) => (S::INTERNAL_SERVER_ERROR, "internal_error", None),
        };
        let mut error = json!({ "code": code, "message": self.to_string() });
        if let Some(detail) = detail {
            error["detail"] = detail;
        }
        (status, json!({ "error": error }))
    }
}
