//! The SQLite store: opening it, its schema version, and transactions.

mod queries;

use std::fs::File;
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

pub struct Store {
    connection: Mutex<Connection>,
    /// Locked for as long as this process uses a database file.
    presence: Option<File>,
}

impl Store {
    pub fn in_memory() -> anyhow::Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.pragma_update(None, "max_page_count", MEMORY_PAGES)?;
        Self::migrated(connection)
    }

    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            let mut store = Self::migrated(Connection::open(path)?)?;
            // A write is acknowledged only once it is on disk.
            store.run_sql("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
            store.presence = Some(store.take_over(path)?);
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot use {} as the database", path.display()))
    }

    /// If no other process has the file open, every lease in it is a dead worker's, and ends now.
    fn take_over(&self, path: &Path) -> anyhow::Result<File> {
        let presence = File::create(path.canonicalize()?.with_added_extension("lock"))?;
        if presence.try_lock().is_ok() {
            self.run_sql(
                "UPDATE runs SET record = json_set(record, '$.lease.expires_at', record ->> 'created_at')
                 WHERE lease_expires_at IS NOT NULL",
            )?;
            presence.unlock()?;
        }
        presence.lock_shared()?;
        Ok(presence)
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
        Ok(Self {
            connection: Mutex::new(connection),
            presence: None,
        })
    }

    /// Commits everything that `work` wrote, or nothing if it refuses.
    pub fn transact<T>(&self, work: impl FnOnce(Db<'_>) -> Result<T>) -> Result<T> {
        // A panic rolls its transaction back, which leaves the connection sound.
        let mut connection = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let sql = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(Db::new(&sql))?;
        sql.commit()?;
        Ok(value)
    }

    pub fn run_sql(&self, statements: &str) -> rusqlite::Result<()> {
        self.connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .execute_batch(statements)
    }
}
