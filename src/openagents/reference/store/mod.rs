//! The SQLite store: opening it, its schema version, and transactions.

mod queries;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, bail};
use rusqlite::{Connection, TransactionBehavior};

pub use queries::Db;

use super::refusal::Result;

/// A file's `user_version` counts how many of these it has had. Only ever append.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql")];

/// Marks a file as ours, so that another program's database is never written to.
const APPLICATION_ID: i64 = 0x5348_4b44;

/// An in-memory store stops at 256 MiB, in pages of 4 KiB.
const MEMORY_PAGES: i64 = 65_536;

pub struct Store(Mutex<Connection>);

impl Store {
    pub fn in_memory() -> anyhow::Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.pragma_update(None, "max_page_count", MEMORY_PAGES)?;
        Self::migrated(connection)
    }

    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            let store = Self::migrated(Connection::open(path)?)?;
            // A write is acknowledged only once it is on disk.
            store.run_sql("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot use {} as the database", path.display()))
    }

    fn migrated(mut connection: Connection) -> anyhow::Result<Self> {
        connection.set_prepared_statement_cache_capacity(64);
        let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let number = |query| sql.query_row(query, [], |row| row.get::<_, i64>(0));
        let version = number("PRAGMA user_version")?;
        let is_blank = version == 0 && number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_blank && number("PRAGMA application_id")? != APPLICATION_ID {
            bail!("it belongs to another program");
        }
        let known = MIGRATIONS.len();
        let Some(pending) = usize::try_from(version)
            .ok()
            .and_then(|done| MIGRATIONS.get(done..))
        else {
            bail!(
                "its schema version is {version} and this release knows up to {known}: upgrade shakedown"
            );
        };
        for migration in pending {
            sql.execute_batch(migration)?;
        }
        sql.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {known};"
        ))?;
        sql.commit()?;
        Ok(Self(Mutex::new(connection)))
    }

    /// Commits everything that `work` wrote, or nothing if it refuses.
    pub fn transact<T>(&self, work: impl FnOnce(Db<'_>) -> Result<T>) -> Result<T> {
        // A panic rolls its transaction back, which leaves the connection sound.
        let mut connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(Db::new(&sql))?;
        sql.commit()?;
        Ok(value)
    }

    pub fn run_sql(&self, statements: &str) -> rusqlite::Result<()> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .execute_batch(statements)
    }
}
