-- The record of edits.

-- Which events are about which file.
CREATE TABLE IF NOT EXISTS edits (
    path    TEXT NOT NULL,
    key     INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    is_undo INTEGER NOT NULL,
    PRIMARY KEY (path, key, at)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS edits_by_agent ON edits (key);

-- Texts are cut where their content says, so the versions of a file share most of their chunks.
CREATE TABLE IF NOT EXISTS chunks (
    id     INTEGER PRIMARY KEY,
    sha256 BLOB NOT NULL UNIQUE,
    bytes  BLOB NOT NULL
);

-- `chunks` is a JSON list of ids.
CREATE TABLE IF NOT EXISTS versions (
    sha256 TEXT NOT NULL UNIQUE,
    chunks TEXT NOT NULL
);

-- A version lasts as long as any agent that has it here.
CREATE TABLE IF NOT EXISTS version_owners (
    key    INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (key, sha256)
) WITHOUT ROWID;
