-- Each row is one JSON record. The other columns are derived from it, so they cannot disagree with it.

CREATE TABLE repositories (
    record TEXT NOT NULL,
    name TEXT AS (record ->> 'name') STORED UNIQUE
);

CREATE TABLE members (
    record TEXT NOT NULL,
    repository TEXT AS (record ->> 'repository') STORED,
    user TEXT AS (record ->> 'user') STORED,
    UNIQUE (repository, user)
);

CREATE TABLE tokens (
    record TEXT NOT NULL,
    token_hash TEXT AS (record ->> 'token_hash') STORED UNIQUE
);

CREATE TABLE grants (
    record TEXT NOT NULL,
    id TEXT AS (record ->> 'id') STORED UNIQUE,
    token_hash TEXT AS (record ->> 'token_hash') STORED UNIQUE
);

CREATE TABLE environments (
    record TEXT NOT NULL,
    repository TEXT AS (record ->> 'repository') STORED,
    name TEXT AS (record ->> 'name') STORED,
    UNIQUE (repository, name)
);

CREATE TABLE runs (
    position INTEGER PRIMARY KEY,
    record TEXT NOT NULL,
    id TEXT AS (record ->> 'id') STORED UNIQUE,
    repository TEXT AS (record ->> 'repository') STORED,
    state TEXT AS (record ->> 'state') STORED,
    lane TEXT AS (record ->> 'lane') STORED,
    subject TEXT AS (record ->> 'subject') STORED,
    key_scope TEXT AS (record ->> 'key_scope') STORED,
    idempotency_key TEXT AS (record ->> '$.request.idempotency_key') STORED,
    lease_expires_at TEXT AS (record ->> '$.lease.expires_at') STORED,
    finished_at TEXT AS (record ->> 'finished_at') STORED,
    UNIQUE (key_scope, idempotency_key)
);
CREATE INDEX runs_by_repository ON runs (repository);
CREATE INDEX runs_by_state ON runs (state, repository);
CREATE INDEX runs_queued ON runs (position) WHERE state = 'queued';
CREATE INDEX runs_in_flight_by_lane ON runs (lane) WHERE finished_at IS NULL;
CREATE INDEX runs_in_flight_by_subject ON runs (subject) WHERE finished_at IS NULL;
CREATE INDEX runs_leased ON runs (lease_expires_at) WHERE lease_expires_at IS NOT NULL;

CREATE TABLE checks (
    record TEXT NOT NULL,
    subject TEXT AS (record ->> 'subject') STORED,
    name TEXT AS (record ->> 'name') STORED,
    UNIQUE (subject, name)
);

CREATE TABLE approvals (
    position INTEGER PRIMARY KEY,
    record TEXT NOT NULL,
    run_id TEXT AS (record ->> 'run_id') STORED,
    approver TEXT AS (record ->> 'approver') STORED,
    UNIQUE (run_id, approver)
);

CREATE TABLE events (
    record TEXT NOT NULL,
    run_id TEXT AS (record ->> 'run_id') STORED,
    sequence INTEGER AS (record ->> 'sequence') STORED,
    UNIQUE (run_id, sequence)
);
CREATE TRIGGER events_are_never_changed BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_are_never_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE answers (
    record TEXT NOT NULL,
    key_hash TEXT AS (record ->> 'key_hash') STORED UNIQUE
);
