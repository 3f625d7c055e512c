-- Which files changed while a call of which agent ran, with nothing to say who changed them.
CREATE TABLE maybe_edits (
    path TEXT NOT NULL,
    key  INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    PRIMARY KEY (path, key)
) WITHOUT ROWID;
CREATE INDEX maybe_edits_by_agent ON maybe_edits (key);
