//! Reading and writing records inside a transaction.

use rusqlite::{Connection, Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::openagents::reference::clock::Moment;
use crate::openagents::reference::lifecycle::State;
use crate::openagents::reference::records::*;
use crate::openagents::reference::refusal::Result;

pub trait Record: Serialize + DeserializeOwned {
    const TABLE: &str;
}

macro_rules! tables {
    ($($record:ty => $table:literal),* $(,)?) => {
        $(impl Record for $record { const TABLE: &str = $table; })*
    };
}

tables! {
    Repository => "repositories",
    Member => "members",
    PersonalToken => "tokens",
    Grant => "grants",
    Environment => "environments",
    Run => "runs",
    Check => "checks",
    Approval => "approvals",
    Event => "events",
    Answer => "answers",
}

#[derive(Clone, Copy)]
pub struct Db<'a>(&'a Connection);

impl<'a> Db<'a> {
    pub(super) fn new(connection: &'a Connection) -> Self {
        Self(connection)
    }

    fn all<T: Record>(self, filter: &str, values: impl Params) -> Result<Vec<T>> {
        let mut query = self
            .0
            .prepare_cached(&format!("SELECT record FROM {} WHERE {filter}", T::TABLE))?;
        let rows = query.query_map(values, |row| row.get::<_, String>(0))?;
        rows.map(|record| Ok(serde_json::from_str(&record?)?))
            .collect()
    }

    fn one<T: Record>(self, filter: &str, values: impl Params) -> Result<Option<T>> {
        Ok(self.all(filter, values)?.pop())
    }

    fn write<T: Record>(self, record: &T, on_conflict: &str) -> Result<()> {
        let statement = format!("INSERT INTO {} (record) VALUES (?) {on_conflict}", T::TABLE);
        self.0
            .prepare_cached(&statement)?
            .execute([serde_json::to_string(record)?])?;
        Ok(())
    }

    pub fn insert<T: Record>(self, record: &T) -> Result<()> {
        self.write(record, "")
    }

    /// Inserts the record, or replaces the one with the same identity.
    pub fn put<T: Record>(self, record: &T) -> Result<()> {
        self.write(record, "ON CONFLICT DO UPDATE SET record = excluded.record")
    }

    /// Writes the run only if its row is still in state `expected`, and says whether it was.
    pub fn swap_run(self, run: &Run, expected: State) -> Result<bool> {
        let mut update = self
            .0
            .prepare_cached("UPDATE runs SET record = ? WHERE id = ? AND state = ?")?;
        Ok(update.execute(params![
            serde_json::to_string(run)?,
            run.id,
            expected.name()
        ])? == 1)
    }

    pub fn repository(self, name: &str) -> Result<Option<Repository>> {
        self.one("name = ?", [name])
    }

    pub fn role(self, repository: &str, user: &str) -> Result<Option<Role>> {
        let member: Option<Member> = self.one("repository = ? AND user = ?", [repository, user])?;
        Ok(member.map(|member| member.role))
    }

    pub fn remove_member(self, repository: &str, user: &str) -> Result<()> {
        self.0.execute(
            "DELETE FROM members WHERE repository = ? AND user = ?",
            [repository, user],
        )?;
        Ok(())
    }

    /// The personal token or the grant with this hash.
    pub fn credential<T: Record>(self, token_hash: &str) -> Result<Option<T>> {
        self.one("token_hash = ?", [token_hash])
    }

    /// The run or the grant with this id.
    pub fn by_id<T: Record>(self, id: &str) -> Result<Option<T>> {
        self.one("id = ?", [id])
    }

    pub fn environment(self, repository: &str, name: &str) -> Result<Option<Environment>> {
        self.one("repository = ? AND name = ?", [repository, name])
    }

    pub fn environments(self, repository: &str) -> Result<Vec<Environment>> {
        self.all("repository = ? ORDER BY name", [repository])
    }

    pub fn run_with_key(self, scope: &str, key: &str) -> Result<Option<Run>> {
        self.one("key_scope = ? AND idempotency_key = ?", [scope, key])
    }

    /// Newest first. A cursor that names no run of the repository starts from the top.
    pub fn page_of_runs(
        self,
        repository: &str,
        state: Option<&str>,
        cursor: Option<&str>,
        limit: i64,
    ) -> Result<Vec<Run>> {
        let in_state = if state.is_some() {
            "state = ?2"
        } else {
            "?2 IS NULL"
        };
        let filter = format!(
            "repository = ?1 AND {in_state} AND position < coalesce(
                (SELECT position FROM runs WHERE id = ?3 AND repository = ?1), {top})
             ORDER BY position DESC LIMIT ?4",
            top = i64::MAX
        );
        self.all(&filter, params![repository, state, cursor, limit])
    }

    pub fn in_flight_in_lane(self, lane: &str) -> Result<Vec<Run>> {
        self.all("lane = ? AND finished_at IS NULL ORDER BY position", [lane])
    }

    pub fn in_flight_for_subject(self, subject: &str) -> Result<Vec<Run>> {
        self.all(
            "subject = ? AND finished_at IS NULL ORDER BY position",
            [subject],
        )
    }

    /// The oldest queued run of a lane in which no worker holds a lease.
    pub fn next_claimable(self) -> Result<Option<Run>> {
        self.one(
            "position = (SELECT position FROM runs INDEXED BY runs_queued WHERE state = 'queued'
                AND lane NOT IN (SELECT lane FROM runs WHERE lease_expires_at IS NOT NULL)
                ORDER BY position LIMIT 1)",
            [],
        )
    }

    pub fn leases_expired_by(self, now: Moment) -> Result<Vec<Run>> {
        self.all("lease_expires_at <= ?", [now.to_string()])
    }

    pub fn check(self, subject: &str, name: &str) -> Result<Option<Check>> {
        self.one("subject = ? AND name = ?", [subject, name])
    }

    pub fn approvals(self, run_id: &str) -> Result<Vec<Approval>> {
        self.all("run_id = ? ORDER BY position", [run_id])
    }

    pub fn events(self, run_id: &str, after: i64, limit: i64) -> Result<Vec<Event>> {
        self.all(
            "run_id = ? AND sequence > ? ORDER BY sequence LIMIT ?",
            params![run_id, after, limit],
        )
    }

    pub fn next_sequence(self, run_id: &str) -> Result<i64> {
        let mut query = self
            .0
            .prepare_cached("SELECT coalesce(max(sequence), 0) + 1 FROM events WHERE run_id = ?")?;
        Ok(query.query_row([run_id], |row| row.get(0))?)
    }

    pub fn answer(self, key_hash: &str) -> Result<Option<Answer>> {
        self.one("key_hash = ?", [key_hash])
    }
}
