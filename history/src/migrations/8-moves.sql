-- Each repository and branch that an agent has worked in. Both are null for a folder outside git.
CREATE TABLE checkouts (
    id         INTEGER PRIMARY KEY,
    repository TEXT,
    branch     TEXT
);
CREATE INDEX checkouts_by_name ON checkouts (repository, branch);

-- From `at` on, the agent worked in this checkout. This outlives the agent's events.
CREATE TABLE moves (
    key      INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    at       INTEGER NOT NULL,
    checkout INTEGER NOT NULL,
    PRIMARY KEY (key, at)
) WITHOUT ROWID;

-- Where the requests were made. If it is null, they count under the agent's own columns.
ALTER TABLE spending ADD checkout INTEGER;

-- A pruned agent has no events left, so its last checkout stands for all of its time.
CREATE TEMPORARY TABLE stated AS
SELECT key, at, fact ->> '$.checkout.folder' AS repository, fact ->> '$.checkout.branch' AS branch
FROM events WHERE fact LIKE '{"checkout":%'
UNION ALL
SELECT key, started_at, repository, branch FROM agents WHERE pruned AND repository NOT NULL;

INSERT INTO checkouts (repository, branch) SELECT DISTINCT repository, branch FROM stated;
INSERT OR REPLACE INTO moves
SELECT key, at, id FROM stated JOIN checkouts
    ON checkouts.repository IS stated.repository AND checkouts.branch IS stated.branch;
DROP TABLE stated;
