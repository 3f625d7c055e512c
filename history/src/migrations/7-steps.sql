-- The changes to this machine's files that are not surely an agent's. `step` is JSON.
CREATE TABLE steps (
    position  INTEGER PRIMARY KEY,
    at        INTEGER NOT NULL,
    path      TEXT NOT NULL,
    from_path TEXT,
    step      TEXT NOT NULL
);
CREATE INDEX steps_by_path ON steps (path);
CREATE INDEX steps_by_from_path ON steps (from_path) WHERE from_path NOT NULL;

-- The agents that may have made a step. An agent's id is here before the agent has a key.
CREATE TABLE step_agents (
    agent    TEXT NOT NULL,
    position INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE,
    PRIMARY KEY (agent, position)
) WITHOUT ROWID;
CREATE INDEX step_agents_by_position ON step_agents (position);

-- The last recorded version of each file, as JSON. It is null if the file is gone or was not read.
CREATE TABLE heads (
    path     TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    version  TEXT
) WITHOUT ROWID;
CREATE INDEX heads_by_position ON heads (position);
