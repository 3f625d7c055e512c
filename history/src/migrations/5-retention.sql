-- Retention has removed its content and events, and only what `usage` needs is left. Its `bytes`
-- are 0 once that is done.
ALTER TABLE agents ADD pruned INTEGER NOT NULL DEFAULT 0;

-- What `usage` calls it. This outlives its content, so it is never its task.
ALTER TABLE agents ADD name TEXT;
UPDATE agents SET name = (
    SELECT iif(agent ->> 'name' IN (agent ->> 'task', agent ->> 'activity'), 'Subagent', agent ->> 'name')
    FROM details WHERE details.key = agents.key
);

-- The requests that have become part of a sum in `requests`, so that none is counted again.
CREATE TABLE summed_requests (
    id  INTEGER NOT NULL,
    key INTEGER NOT NULL,
    PRIMARY KEY (id, key)
) WITHOUT ROWID;

-- The room that pruned agents take, which the bound on the size leaves out.
ALTER TABLE progress ADD sums_bytes INTEGER NOT NULL DEFAULT 0;

-- What the clock said, to within an hour, when the history was last in use.
ALTER TABLE progress ADD clock_at INTEGER;
UPDATE progress SET clock_at = coalesce(pruned_at, (SELECT max(last_at) FROM agents));

-- Recent leaps of the clock, which do not yet count towards any agent's age.
CREATE TABLE clock_leaps (
    from_at INTEGER NOT NULL,
    to_at   INTEGER NOT NULL
);

-- Journal lines that only a newer program can read. `reader` is the build that last tried.
CREATE TABLE newer_lines (
    at     INTEGER NOT NULL,
    reader TEXT NOT NULL,
    line   TEXT NOT NULL
);
