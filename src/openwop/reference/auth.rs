//! Who is calling, and what they may do.

use http::StatusCode;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::config::Keys;
use super::error::Refusal;
use super::wire::{self, Request};

pub const ISSUER: &str = "urn:shakedown:api-key";
pub const HOME_TENANT: &str = "tenant-a";
pub const OTHER_TENANT: &str = "tenant-b";

pub const DEPLOY: &str = "deploy:*";
pub const READ: &str = "runs:read";
pub const CREATE: &str = "runs:create";
pub const APPROVE: &str = "approvals:respond";

#[derive(Debug, Clone, Copy)]
pub struct Caller {
    pub name: &'static str,
    pub tenant: &'static str,
    scopes: &'static [&'static str],
}

impl Caller {
    pub const OPERATOR: Self = Self {
        name: "operator",
        tenant: HOME_TENANT,
        scopes: &[DEPLOY, READ, CREATE, APPROVE],
    };
    const READER: Self = Self {
        name: "reader",
        tenant: HOME_TENANT,
        scopes: &[READ],
    };
    const NEIGHBOUR: Self = Self {
        name: "neighbour",
        tenant: OTHER_TENANT,
        ..Self::OPERATOR
    };
    const APPROVER: Self = Self {
        name: "approver",
        tenant: HOME_TENANT,
        scopes: &[READ, APPROVE],
    };

    pub fn authenticate(keys: &Keys, request: &Request) -> Result<Self, Refusal> {
        let unauthenticated =
            |message| Refusal::new(StatusCode::UNAUTHORIZED, "unauthenticated", message);
        let presented = wire::header(request, "authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| unauthenticated("a bearer key is needed").with_challenge("Bearer"))?;
        // Comparing digests keeps the time taken from telling how much of a key was right.
        let fingerprint = |key: &str| digest(&SHA256, key.as_bytes());
        let presented = fingerprint(presented.1.trim());
        [
            (&keys.operator, Self::OPERATOR),
            (&keys.reader, Self::READER),
            (&keys.neighbour, Self::NEIGHBOUR),
            (&keys.approver, Self::APPROVER),
        ]
        .into_iter()
        .find(|(key, _)| fingerprint(key).as_ref() == presented.as_ref())
        .map(|(_, caller)| caller)
        .ok_or_else(|| {
            unauthenticated("the key is not known")
                .with_challenge(r#"Bearer error="invalid_token""#)
        })
    }

    /// Scopes are literal: none implies another, and `deploy:*` is not a wildcard.
    pub fn require(&self, needed: &[&str]) -> Result<(), Refusal> {
        if needed.iter().all(|scope| self.scopes.contains(scope)) {
            return Ok(());
        }
        let needed = needed.join(" ");
        Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            format!("this needs {needed}"),
        )
        .with_challenge(format!(
            r#"Bearer error="insufficient_scope", scope="{needed}""#
        )))
    }

    pub fn require_tenant(&self, tenant: &str) -> Result<(), Refusal> {
        if tenant == self.tenant {
            return Ok(());
        }
        let message = "the id belongs to another tenant";
        Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "id_tenant_mismatch",
            message,
        ))
    }

    pub fn subject(&self) -> Value {
        json!({
            "issuer": ISSUER,
            "subjectId": self.name,
            "tenant": self.tenant,
            "lane": "api-key",
            "kind": "user",
        })
    }

    pub fn as_owner(&self) -> Value {
        json!({ "tenant": self.tenant, "subject": self.subject() })
    }
}
