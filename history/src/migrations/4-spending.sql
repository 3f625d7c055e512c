-- Each request to a model. `id` and `billed_to` are hashes. `kind` is 0 for the agent's own, 1 for
-- its copy of another agent's, and 2 for what a statement has and no request explains.
CREATE TABLE requests (
    key            INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    id             INTEGER NOT NULL,
    at             INTEGER NOT NULL,
    kind           INTEGER NOT NULL,
    billed_to      INTEGER,
    model          TEXT,
    tier           TEXT NOT NULL,
    prompt_over    INTEGER NOT NULL,
    input          INTEGER,
    output         INTEGER,
    cache_read     INTEGER,
    cache_write    INTEGER,
    cache_write_1h INTEGER NOT NULL,
    web_searches   INTEGER NOT NULL,
    cost           REAL,
    is_share       INTEGER NOT NULL,
    PRIMARY KEY (key, id)
) WITHOUT ROWID;
CREATE INDEX requests_by_id ON requests (id);
CREATE INDEX requests_by_statement ON requests (billed_to) WHERE billed_to NOT NULL;

-- A harness's own totals. `charges` is JSON.
CREATE TABLE statements (
    billed_to    INTEGER NOT NULL,
    counted_from INTEGER NOT NULL,
    key          INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    at           INTEGER NOT NULL,
    tokens       INTEGER NOT NULL,
    charges      TEXT NOT NULL,
    PRIMARY KEY (billed_to, counted_from)
) WITHOUT ROWID;
CREATE INDEX statements_by_agent ON statements (key);

-- The sums of an agent's requests for each quarter of an hour and price, and the part of its totals
-- for which no request is known.
CREATE TABLE spending (
    key            INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    nth            INTEGER NOT NULL,
    at             INTEGER NOT NULL,
    model          TEXT,
    tier           TEXT NOT NULL,
    prompt_over    INTEGER NOT NULL,
    input          INTEGER,
    output         INTEGER,
    cache_read     INTEGER,
    cache_write    INTEGER,
    cache_write_1h INTEGER NOT NULL,
    web_searches   INTEGER NOT NULL,
    cost           REAL,
    is_share       INTEGER NOT NULL,
    PRIMARY KEY (key, nth)
) WITHOUT ROWID;
INSERT INTO spending
SELECT key, 0, last_at, model, '', 0, input, output, cache_read, cache_write, 0, 0, reported_cost, 0
FROM agents WHERE coalesce(input, output, cache_read, cache_write, reported_cost) NOT NULL;

-- Its charges as JSON, where copies or a statement make them differ from what it reported.
ALTER TABLE agents ADD settled TEXT;
-- The harness's id for the conversation of a command under `run`.
ALTER TABLE agents ADD conversation TEXT;
CREATE INDEX agents_by_conversation ON agents (conversation) WHERE conversation NOT NULL;
-- When the harness had last written to a session that was imported.
ALTER TABLE agents ADD imported_as_of INTEGER;
