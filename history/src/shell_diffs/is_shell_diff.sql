-- Whether the edit of agent ?1, by the call ?2 at the time ?3, came from Claude Code's
-- `bashEditDiff`. The edit does not name its tool, so it counts as one unless the call's own start
-- or end shows an edit tool. The search runs back from a minute after the edit, and so ends soon.
SELECT harness = 'claude' AND (
    SELECT 1 FROM events
    WHERE key = ?1 AND at <= ?3 + 60000000 AND (
        fact ->> '$.tool_start.id' = ?2 AND fact ->> '$.tool_start.name' != 'Bash'
        OR fact ->> '$.tool_end.id' = ?2 AND fact ->> '$.tool_end.changed' NOT NULL
    )
    ORDER BY at DESC LIMIT 1
) IS NULL
FROM agents WHERE key = ?1
