-- Times are microseconds since the Unix epoch.

-- How far the journal has been taken in. It changes in the same transaction as the rest.
CREATE TABLE progress (
    cursor    TEXT,
    skipped   INTEGER NOT NULL,
    pruned_at INTEGER,
    registry  TEXT
);
INSERT INTO progress (skipped) VALUES (0);

-- Narrow, so that filtering and sorting read little. `status` is null until the agent has a row.
CREATE TABLE agents (
    key           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    source_id     TEXT,
    parent        TEXT,
    harness       TEXT NOT NULL,
    -- Its Zellij server as JSON where that is known, else the name of its session.
    session       TEXT,
    project       TEXT,
    status        TEXT,
    started_at    INTEGER,
    ended_at      INTEGER,
    last_at       INTEGER NOT NULL,
    model         TEXT,
    input         INTEGER,
    output        INTEGER,
    cache_read    INTEGER,
    cache_write   INTEGER,
    reported_cost REAL,
    stand_in      INTEGER NOT NULL DEFAULT 0,
    -- Roughly what it takes up, for pruning by size.
    bytes         INTEGER NOT NULL DEFAULT 0,
    next_passage  INTEGER NOT NULL DEFAULT 2,
    archive_due   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX agents_by_parent ON agents (parent);
CREATE INDEX agents_by_source_id ON agents (source_id);
CREATE INDEX agents_by_session ON agents (session);
CREATE INDEX agents_by_start ON agents (started_at);
CREATE INDEX agents_to_archive ON agents (key) WHERE archive_due;

-- `origin` and `agent` are JSON.
CREATE TABLE details (
    key    INTEGER PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    origin TEXT NOT NULL,
    agent  TEXT
);

-- `fact` is JSON, as in the journal. The digest makes a repeated line count once.
CREATE TABLE events (
    key    INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    at     INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    fact   TEXT NOT NULL,
    UNIQUE (key, at, digest)
);

-- `entries` is JSON. `size` is that of the harness's file when it was read.
CREATE TABLE transcripts (
    key     INTEGER PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    size    INTEGER NOT NULL,
    entries TEXT NOT NULL
);

-- A rowid is an agent's key shifted left by 24 bits, plus a passage number.
CREATE VIRTUAL TABLE passages USING fts5 (text, content = '', contentless_delete = 1);
