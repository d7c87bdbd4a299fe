//! Issuing and revoking workflow grants.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use uuid::Uuid;

use super::{Txn, sha256};
use crate::openagents::reference::authority::{Action, Caller};
use crate::openagents::reference::records::{Grant, Scope, Source};
use crate::openagents::reference::refusal::{Refusal, Result};

const DEFAULT_LIFETIME_SECONDS: i64 = 900;
const MAX_LIFETIME_SECONDS: i64 = 3600;

/// The context that a grant is asked for.
pub struct Terms {
    pub environment: Option<String>,
    pub audience: String,
    pub scopes: Vec<Scope>,
    pub source: Source,
    pub lifetime_seconds: Option<i64>,
}

/// The secret part of a token: 43 characters holding 244 bits from the system's generator.
pub fn fresh_secret() -> String {
    URL_SAFE_NO_PAD.encode([Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat())
}

impl Txn<'_> {
    /// Returns the grant and its token, of which only the hash is kept.
    pub fn issue(&self, caller: &Caller, terms: Terms) -> Result<(Grant, String)> {
        self.authorize(caller, Action::Issue(&terms.scopes))?;
        if let Some(name) = &terms.environment {
            self.environment(&caller.repository.name, name)?;
        }
        let token = format!("oa_wfg_{}", fresh_secret());
        let lifetime = terms
            .lifetime_seconds
            .unwrap_or(DEFAULT_LIFETIME_SECONDS)
            .min(MAX_LIFETIME_SECONDS);
        let grant = Grant {
            id: Uuid::new_v4().to_string(),
            token_hash: sha256(&[&token]),
            repository: caller.repository.name.clone(),
            environment: terms.environment,
            issuer: caller.principal.person().unwrap_or_default().into(),
            audience: terms.audience,
            scopes: terms.scopes,
            source: terms.source,
            expires_at: self.now.plus(lifetime),
            revoked_at: None,
        };
        self.db.insert(&grant)?;
        Ok((grant, token))
    }

    pub fn revoke(&self, caller: &Caller, id: &str) -> Result<Grant> {
        self.authorize(caller, Action::Revoke)?;
        let own = self
            .db
            .by_id::<Grant>(id)?
            .filter(|grant| grant.repository == caller.repository.name);
        let mut grant = own.ok_or(Refusal::NotFound("deployment"))?;
        grant.revoked_at.get_or_insert(self.now);
        self.db.put(&grant)?;
        Ok(grant)
    }
}
