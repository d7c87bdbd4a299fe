//! What the control plane keeps.
//!
//! These are stored as JSON, so a change that an older file cannot satisfy needs a migration.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::clock::Moment;
use super::lifecycle::State;

#[derive(Clone, Serialize, Deserialize)]
pub struct Repository {
    /// `owner/name`, in lower case.
    pub name: String,
    pub public: bool,
    pub commits: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Owner,
    Maintainer,
    Contributor,
    Viewer,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub repository: String,
    pub user: String,
    pub role: Role,
}

#[derive(Serialize, Deserialize)]
pub struct PersonalToken {
    pub token_hash: String,
    pub user: String,
    pub scopes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Preview,
    Staging,
    Production,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Environment {
    pub repository: String,
    pub name: String,
    pub kind: Kind,
    pub provider: String,
    pub provider_config: Map<String, Value>,
    /// Names only. The values live outside the store.
    pub secret_references: Vec<String>,
    pub retention_days: i64,
    pub protection: Protection,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Concurrency {
    Queue,
    Cancel,
    Reject,
    Supersede,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Protection {
    pub required_checks: Vec<String>,
    pub required_approvals: i64,
    pub separation_of_duties: bool,
    pub approver_roles: Vec<Role>,
    pub allowed_branches: Vec<String>,
    pub allowed_tags: Vec<String>,
    pub allowed_workflows: Vec<String>,
    pub window: Window,
    pub frozen: bool,
    pub freeze_reason: Option<String>,
    pub concurrency: Concurrency,
    pub maximum_artifact_age_seconds: Option<i64>,
    pub check_validity_seconds: Option<i64>,
}

impl Default for Protection {
    fn default() -> Self {
        Self {
            required_checks: Vec::new(),
            required_approvals: 0,
            separation_of_duties: true,
            approver_roles: vec![Role::Owner, Role::Maintainer],
            allowed_branches: Vec::new(),
            allowed_tags: Vec::new(),
            allowed_workflows: Vec::new(),
            window: Window::default(),
            frozen: false,
            freeze_reason: None,
            concurrency: Concurrency::Queue,
            maximum_artifact_age_seconds: None,
            check_validity_seconds: None,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Window {
    pub weekdays: Vec<i64>,
    pub start_minute: Option<i64>,
    pub end_minute: Option<i64>,
}

/// The exact thing that is deployed or checked.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bytes {
    pub commit_sha: String,
    pub artifact_digest: String,
}

/// Where a caller says that it comes from.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub reference: Option<String>,
    pub workflow: Option<String>,
    pub workflow_run_id: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub bytes: Bytes,
    pub source: Source,
    pub artifact_created_at: Option<Moment>,
    pub idempotency_key: String,
    pub input_digest: String,
    pub request_digest: String,
    /// Who answers for the request: its author, or whoever issued its grant.
    pub requester: String,
    pub grant_id: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub repository: String,
    pub environment: String,
    /// Runs in one lane compete under the concurrency mode, and deploy one at a time.
    pub lane: String,
    /// The span within which the idempotency key is unique.
    pub key_scope: String,
    /// Shared with the checks that speak for this run.
    pub subject: String,
    pub request: Request,
    pub provider: String,
    pub state: State,
    pub explanation: Vec<Finding>,
    pub result_reason: Option<String>,
    pub receipt: Map<String, Value>,
    pub attempt_count: i64,
    pub lease: Option<Lease>,
    pub cancel_requested: bool,
    pub superseded_by: Option<String>,
    pub created_at: Moment,
    pub started_at: Option<Moment>,
    pub finished_at: Option<Moment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    pub worker: String,
    pub expires_at: Moment,
}

/// What one policy rule said.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub outcome: Outcome,
    pub detail: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Satisfied,
    Pending,
    Blocked,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pending,
    Succeeded,
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    pub subject: String,
    pub name: String,
    pub bytes: Bytes,
    pub status: CheckStatus,
    pub evidence_url: Option<String>,
    pub evidence_digest: Option<String>,
    pub valid_until: Option<Moment>,
    pub published_at: Moment,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approved,
    Rejected,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Approval {
    pub run_id: String,
    pub approver: String,
    pub decision: Decision,
    pub request_digest: String,
    pub comment: Option<String>,
    pub decided_at: Moment,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    #[serde(rename = "deployments:request")]
    Request,
    #[serde(rename = "deployments:checks")]
    Checks,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub token_hash: String,
    pub repository: String,
    /// `None` covers every environment of the repository.
    pub environment: Option<String>,
    pub issuer: String,
    pub audience: String,
    pub scopes: Vec<Scope>,
    pub source: Source,
    pub expires_at: Moment,
    pub revoked_at: Option<Moment>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    User,
    Workflow,
    Operator,
    Provider,
    System,
}

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub run_id: String,
    pub sequence: i64,
    pub kind: String,
    pub from_state: Option<State>,
    pub to_state: Option<State>,
    pub detail: Map<String, Value>,
    pub actor: Actor,
    pub occurred_at: Moment,
}

/// The first answer to a write that carried an idempotency key.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub key_hash: String,
    pub input_digest: String,
    pub body: Value,
}
