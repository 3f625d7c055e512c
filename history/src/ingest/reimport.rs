//! Makes way for an agent that is imported again. The two readings may differ in more than what
//! has been added since, if another release made the first.

use std::collections::{BTreeSet, HashSet};

use rusqlite::{Connection, OptionalExtension, params};
use subagents_core::Agent;
use subagents_core::event::{Event, Fact};

use super::ROW_BYTES;
use crate::error::Result;
use crate::search;
use crate::store::integer;

/// The key of an agent that has a row.
pub fn stored_key(db: &Connection, agent: &Agent) -> Result<Option<i64>> {
    let mut find = db.prepare_cached("SELECT key FROM agents WHERE id = ? AND status NOT NULL")?;
    Ok(find.query_row([agent.id.to_string()], |row| row.get(0)).optional()?)
}

/// Removes the stored events that `events` do not repeat. A person's undos stay.
pub fn remove_outdated_events(db: &Connection, key: i64, events: &[Event]) -> Result<()> {
    let mut repeated = HashSet::new();
    for event in events {
        repeated.insert((event.at.0, serde_json::to_string(&event.fact)?));
    }
    let mut read = db.prepare_cached(
        r#"SELECT rowid, at, fact FROM events WHERE key = ? AND fact NOT LIKE '{"undone"%'"#,
    )?;
    let stored: Vec<(i64, i64, String)> =
        read.query_map([key], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;

    let mut bytes = 0;
    for (rowid, at, fact) in stored {
        let event = (at, fact);
        if repeated.contains(&event) {
            continue;
        }
        db.prepare_cached("DELETE FROM events WHERE rowid = ?")?.execute([rowid])?;
        if event.1.starts_with(r#"{"edited""#) {
            db.prepare_cached("DELETE FROM edits WHERE key = ? AND at = ? AND NOT is_undo")?
                .execute([key, at])?;
        } else if event.1.starts_with(r#"{"checkout""#) {
            db.prepare_cached("DELETE FROM moves WHERE key = ? AND at = ?")?.execute([key, at])?;
        }
        bytes += event.1.len() + ROW_BYTES;
    }
    db.prepare_cached("UPDATE agents SET bytes = max(1, bytes - ?) WHERE key = ?")?
        .execute([integer(bytes), key])?;
    Ok(())
}

/// Removes the requests that `events` state again, so that a figure may also go down, and the one
/// that stood for unrecorded spending. Any other request stays: the harness may have dropped it.
pub fn remove_outdated_requests(db: &Connection, key: i64, events: &[Event]) -> Result<()> {
    let requests = events.iter().filter(|event| matches!(event.fact, Fact::ModelRequest(_)));
    let times: BTreeSet<_> = requests.map(|event| event.at.0).collect();
    db.prepare_cached(
        "DELETE FROM requests WHERE key = ?1
             AND (at IN (SELECT value FROM json_each(?2)) OR coalesce(model, input, cost) IS NULL)
             AND NOT EXISTS (
                 SELECT 1 FROM summed_requests AS summed WHERE summed.id = requests.id AND key = ?1
             )",
    )?
    .execute(params![key, serde_json::to_string(&times)?])?;
    Ok(())
}

/// Removes the row that a child got under another session, before it went on in this one.
pub fn remove_earlier_row(db: &Connection, child: &Agent) -> Result<()> {
    let mut find = db.prepare_cached(
        "SELECT key FROM agents INDEXED BY agents_by_source_id JOIN details USING (key)
         WHERE source_id = ? AND started_at = ? AND harness = ? AND id != ? AND parent NOT NULL
             AND imported_as_of NOT NULL AND NOT pruned AND agent ->> 'process' IS NULL",
    )?;
    let child_values =
        params![child.source_id, child.started_at.0, child.origin.harness, child.id.to_string()];
    if let Some(key) = find.query_row(child_values, |row| row.get(0)).optional()? {
        search::remove(db, key)?;
        db.prepare_cached("DELETE FROM agents WHERE key = ?")?.execute([key])?;
    }
    Ok(())
}
