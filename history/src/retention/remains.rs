//! What is left of a pruned agent: its spending, what `usage` groups and filters that by, and
//! enough to know the agent again if it is resumed or imported.

use rusqlite::{Connection, params};
use serde_json::{Map, Value};
use subagents_core::Agent;
use subagents_core::event::Usage;

use crate::error::Result;
use crate::{search, spending, steps, texts};

/// A list of what may stay, so that a new field of `Agent` is left out unless it is named here.
pub fn of(agent: Agent) -> Agent {
    let agent = agent.without_content();
    Agent {
        id: agent.id,
        source_id: agent.source_id,
        conversation: agent.conversation,
        origin: agent.origin,
        parent: agent.parent,
        depth: agent.depth,
        name: agent.name,
        is_stand_in: agent.is_stand_in,
        state: agent.state,
        started_at: agent.started_at,
        updated_at: agent.updated_at,
        ended_at: agent.ended_at,
        model: agent.model,
        cwd: agent.cwd,
        checkout: agent.checkout,
        process: agent.process,
        usage: Usage {
            tokens: agent.usage.tokens,
            cost_usd: agent.usage.cost_usd,
            ..Usage::default()
        },
        ..Agent::default()
    }
}

/// Reduces the agents that are marked as pruned to their remains. Returns how many it reduced.
pub fn reduce_pruned(db: &Connection) -> Result<usize> {
    let mut due = db.prepare("SELECT key FROM agents WHERE pruned AND bytes > 0 ORDER BY key")?;
    let keys: Vec<i64> = due.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    if keys.is_empty() {
        return Ok(0);
    }

    steps::prune(db)?;
    // The search index comes first and in key order, or it would write a segment for each agent.
    for &key in &keys {
        search::remove(db, key)?;
    }
    for &key in &keys {
        if is_needed(db, key)? {
            remove_content(db, key)?;
            spending::sum_requests(db, key)?;
        } else {
            db.prepare_cached("DELETE FROM agents WHERE key = ?")?.execute([key])?;
        }
    }
    texts::remove_unowned(db)?;
    measure(db)?;
    Ok(keys.len())
}

/// A session's main agent stays even if it spent nothing: it tells `import` that the session's
/// children are counted, and gives them their ids again on a resume.
fn is_needed(db: &Connection, key: i64) -> Result<bool> {
    let mut needed = db.prepare_cached(
        "SELECT 1 FROM spending WHERE key = ?1
         UNION ALL SELECT 1 FROM requests WHERE key = ?1
         UNION ALL SELECT 1 FROM statements WHERE key = ?1
         UNION ALL SELECT 1 FROM agents JOIN details USING (key)
             WHERE key = ?1 AND source_id = origin ->> 'root' AND origin ->> 'proxy' IS NULL",
    )?;
    Ok(needed.exists([key])?)
}

fn remove_content(db: &Connection, key: i64) -> Result<()> {
    let removals = [
        "DELETE FROM events WHERE key = ?1",
        "DELETE FROM transcripts WHERE key = ?1",
        "DELETE FROM version_owners WHERE key = ?1",
        "DELETE FROM maybe_edits WHERE key = ?1",
        // `usage --file` needs each changed path once.
        "DELETE FROM edits WHERE key = ?1 AND (is_undo OR (path, at) NOT IN (
             SELECT path, min(at) FROM edits WHERE key = ?1 AND NOT is_undo GROUP BY path
         ))",
        "UPDATE agents SET bytes = 0, archive_due = 0, settled = NULL WHERE key = ?1",
    ];
    for removal in removals {
        db.prepare_cached(removal)?.execute([key])?;
    }

    let stored: Option<String> = db
        .prepare_cached("SELECT agent FROM details WHERE key = ?")?
        .query_row([key], |row| row.get(0))?;
    if let Some(stored) = stored {
        let remains = of(serde_json::from_str(&stored)?);
        db.prepare_cached("UPDATE details SET agent = ? WHERE key = ?")?
            .execute(params![short_json(&remains)?, key])?;
    }
    Ok(())
}

/// Leaves out the fields that have their defaults, which are most.
fn short_json(agent: &Agent) -> Result<String> {
    let defaults = serde_json::to_value(Agent::default())?;
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(agent)?)?;
    fields.retain(|name, value| *value != defaults[name]);
    Ok(serde_json::to_string(&fields)?)
}

/// Notes the pruned agents' share of the tables in which they still have rows.
fn measure(db: &Connection) -> Result<()> {
    db.execute(
        "UPDATE progress SET sums_bytes = CAST((SELECT coalesce(avg(pruned), 0) FROM agents) * (
             SELECT sum(pgsize) FROM sqlite_schema CROSS JOIN dbstat('main', 1) USING (name)
             WHERE tbl_name IN ('agents', 'details', 'edits', 'moves', 'requests', 'spending',
                 'statements', 'summed_requests')
         ) AS INTEGER)",
        [],
    )?;
    Ok(())
}
