DELETE FROM step_agents WHERE agent IN (SELECT id FROM agents WHERE pruned);

-- A file's chain stays while an agent that is kept has changed the file, or may have. A chain that
-- has a rename stays until it is older than every such agent, since the agent knows another name.
DELETE FROM heads
WHERE position / 1000 < (SELECT coalesce(min(started_at), 1e18) FROM agents WHERE NOT pruned)
    OR path NOT IN (
        SELECT path FROM edits JOIN agents USING (key) WHERE NOT pruned
        UNION SELECT path FROM steps JOIN step_agents USING (position)
        UNION SELECT path FROM steps WHERE from_path NOT NULL
    ) AND path IN (SELECT path FROM steps UNION SELECT path FROM edits);

DELETE FROM steps
WHERE at < (SELECT coalesce(min(started_at), 1e18) FROM agents WHERE NOT pruned)
    OR path NOT IN (SELECT path FROM heads);
