//! The control plane's operations. Each runs in one transaction, at one instant.

mod admission;
mod evidence;
mod execution;
mod grants;
mod history;

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use ring::digest::{SHA256, digest};

pub use admission::Intent;
pub use evidence::Verdict;
pub use execution::LEASE_SECONDS;
pub use grants::{Terms, fresh_secret};
pub use history::Move;

use super::authority::{Action, Caller, Principal};
use super::clock::{Clock, Moment};
use super::provider::{Fake, Provider, Vault};
use super::records::{Environment, PersonalToken, Run};
use super::refusal::{Refusal, Result};
use super::rules::{RULES, Rules};
use super::store::{Db, Store};

pub struct Plane {
    pub store: Store,
    pub clock: Clock,
    pub rules: Rules,
    pub provider: Arc<dyn Provider>,
    pub vault: Vault,
    pub bell: Bell,
}

impl Plane {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            clock: Clock::default(),
            rules: RULES,
            provider: Arc::new(Fake::default()),
            vault: Vault::new(),
            bell: Bell::default(),
        }
    }

    pub fn transact<T>(&self, work: impl FnOnce(&Txn<'_>) -> Result<T>) -> Result<T> {
        let made_work = Cell::new(false);
        let value = self.store.transact(|db| {
            work(&Txn {
                db,
                rules: &self.rules,
                now: self.clock.now(),
                made_work: &made_work,
            })
        })?;
        if made_work.get() {
            self.bell.ring();
        }
        Ok(value)
    }
}

pub struct Txn<'a> {
    pub db: Db<'a>,
    pub rules: &'a Rules,
    pub now: Moment,
    made_work: &'a Cell<bool>,
}

impl Txn<'_> {
    pub fn authenticate(&self, token: &str) -> Result<Principal> {
        let hash = sha256(&[token]);
        let principal = match self.db.credential::<PersonalToken>(&hash)? {
            Some(token) => {
                let may_deploy = token
                    .scopes
                    .iter()
                    .any(|scope| scope == "deployments:write");
                may_deploy.then_some(Principal::User(token.user))
            }
            None => (self.db.credential(&hash)?)
                .filter(|grant| (self.rules.grant_is_live)(grant, self.now))
                .map(|grant| Principal::Workflow(Box::new(grant))),
        };
        principal.ok_or(Refusal::InvalidCredential)
    }

    pub fn caller(&self, principal: Principal, repository: &str) -> Result<Caller> {
        let repository = self
            .db
            .repository(&repository.to_lowercase())?
            .ok_or(Refusal::NotFound("repository"))?;
        let role = match principal.person() {
            Some(person) => self.db.role(&repository.name, person)?,
            None => None,
        };
        Ok(Caller {
            principal,
            repository,
            role,
        })
    }

    pub fn authorize(&self, caller: &Caller, action: Action<'_>) -> Result<()> {
        (self.rules.authorize)(caller, action)
    }

    pub fn environment(&self, repository: &str, name: &str) -> Result<Environment> {
        self.db
            .environment(repository, name)?
            .ok_or(Refusal::NotFound("environment"))
    }

    pub fn run(&self, id: &str) -> Result<Run> {
        self.db.by_id(id)?.ok_or(Refusal::NotFound("deployment"))
    }

    /// A run of the caller's repository. Another repository's is as good as absent.
    pub fn own_run(&self, caller: &Caller, id: &str) -> Result<Run> {
        let run = Some(self.run(id)?).filter(|run| run.repository == caller.repository.name);
        run.ok_or(Refusal::NotFound("deployment"))
    }
}

/// Lower-case hex SHA-256 of the parts joined by line feeds.
pub fn sha256(parts: &[&str]) -> String {
    hex::encode(digest(&SHA256, parts.join("\n").as_bytes()))
}

/// Wakes idle workers. Its count lets one notice a ring that came before it began to wait.
#[derive(Default)]
pub struct Bell {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *self.rings.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.rung.notify_all();
    }

    /// Waits for a ring after the `heard`th, or for `patience`, and returns the count.
    pub fn wait(&self, heard: u64, patience: Duration) -> u64 {
        let rings = self.rings.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self
            .rung
            .wait_timeout_while(rings, patience, |rings| *rings == heard);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
