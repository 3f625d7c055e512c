//! A migration. Release 073d005 stored a diff of the whole tree across a shell command as the
//! agent's own edit. Such files move to the edit's `unattributed`, and their texts are kept. That
//! release's journal, spool and nodes can hold such edits too, so each edit is checked on entry.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};
use subagents_core::Time;
use subagents_core::event::Fact;
use subagents_core::registry::Registry;

use crate::edits;
use crate::error::Result;
use crate::ingest::{store_registry, stored_registry};
use crate::query;
use crate::store::integer;

struct Correction {
    rowid: i64,
    key: i64,
    at: Time,
    fact: Fact,
}

pub fn migrate(db: &Connection) -> Result<()> {
    let mut read = db.prepare(
        r#"SELECT events.rowid, key, at, fact FROM events
           WHERE (key, at) IN (SELECT key, at FROM edits) AND fact LIKE '{"edited"%'"#,
    )?;
    let mut corrections = Vec::new();
    let mut rows = read.query([])?;
    while let Some(row) = rows.next()? {
        let key: i64 = row.get("key")?;
        let mut fact: Fact = serde_json::from_str(&row.get::<_, String>("fact")?)?;
        let at = Time(row.get("at")?);
        if correct(db, key, at, &mut fact)? {
            corrections.push(Correction { rowid: row.get("rowid")?, key, at, fact });
        }
    }

    let mut agents = BTreeSet::new();
    for Correction { rowid, key, at, fact } in corrections {
        let json = serde_json::to_string(&fact)?;
        db.execute("UPDATE events SET fact = ? WHERE rowid = ?", params![json, rowid])?;
        db.execute("DELETE FROM edits WHERE key = ? AND at = ? AND NOT is_undo", [key, at.0])?;
        edits::index(db, key, at, &fact)?;
        agents.insert(key);
    }
    if !agents.is_empty() {
        let mut registry = stored_registry(db)?;
        recount(db, &mut registry, &agents)?;
        store_registry(db, &registry)?;
    }
    Ok(())
}

/// Moves the files of a diff across a shell command to `unattributed`. Returns whether the fact
/// was such a diff. The events of the edit's call must already be stored.
pub fn correct(db: &Connection, key: i64, at: Time, fact: &mut Fact) -> Result<bool> {
    let Fact::Edited(edited) = fact else { return Ok(false) };
    // The recorder gives each file that it saw change a position.
    if edited.files.iter().all(|file| file.position.is_some()) {
        return Ok(false);
    }
    let mut query = db.prepare_cached(include_str!("is_shell_diff.sql"))?;
    let is_shell_diff = query.query_row(params![key, edited.call, at.0], |row| row.get(0))?;
    if is_shell_diff {
        edited.unattributed.append(&mut edited.files);
        edited.partial = true;
    }
    Ok(is_shell_diff)
}

/// Sums the lines and files of these agents again, from their corrected events.
pub fn recount(db: &Connection, registry: &mut Registry, keys: &BTreeSet<i64>) -> Result<()> {
    for key in keys {
        let id: String =
            db.query_row("SELECT id FROM agents WHERE key = ?", [key], |row| row.get(0))?;
        let id = query::parse_id(&id)?;
        let mut corrected = Registry::default();
        for event in query::events(db, id)? {
            corrected.apply(&event);
        }
        registry.copy_edits_from(&corrected, id);
        let agent = corrected.tree().into_iter().find(|agent| agent.id == id).unwrap_or_default();
        db.execute(
            "UPDATE details SET agent = json_set(agent, '$.lines', json(?), '$.files_changed', ?)
             WHERE key = ?",
            params![serde_json::to_string(&agent.lines)?, integer(agent.files_changed), key],
        )?;
    }
    Ok(())
}
