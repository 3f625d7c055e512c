//! Keeps the journal lines that only a newer program can read, until it takes them in. The
//! journal itself can then be trimmed, and no line holds up the lines behind it.

use rusqlite::{Connection, TransactionBehavior, params};
use subagents_core::Time;
use subagents_core::event::Event;
use subagents_core::registry::Registry;

use super::{fit_to_keep, rows, store_registry, stored_registry, take_in};
use crate::error::Result;
use crate::store::History;

/// Past this the oldest lines go, since anything can append to the journal.
const KEPT_BYTES: i64 = 64 << 20;

/// A line that has the shape of an event.
pub struct NewerLine {
    pub at: Time,
    pub text: String,
}

/// `reader` names the build that could not read the lines.
pub(super) fn keep(db: &Connection, reader: &str, lines: &[NewerLine]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    for line in lines {
        db.prepare_cached("INSERT INTO newer_lines VALUES (?, ?, ?)")?
            .execute(params![line.at.0, reader, line.text])?;
    }
    db.execute(
        "DELETE FROM newer_lines WHERE rowid IN (
             SELECT rowid FROM (
                 SELECT rowid, sum(octet_length(line)) OVER (ORDER BY rowid DESC) AS with_later
                 FROM newer_lines
             ) WHERE with_later > ?
         )",
        [KEPT_BYTES],
    )?;
    Ok(())
}

impl History {
    /// Takes in the lines that another build has kept, as far as `parse` can read them.
    pub fn ingest_kept_lines(
        &mut self,
        reader: &str,
        parse: impl Fn(&str) -> Option<Event>,
    ) -> Result<()> {
        const UNTRIED: &str = "SELECT rowid, line FROM newer_lines WHERE reader != ?";
        if !self.db.prepare_cached(UNTRIED)?.exists([reader])? {
            return Ok(());
        }
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let lines: Vec<(i64, String)> = change
            .prepare_cached(UNTRIED)?
            .query_map([reader], |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?;

        let mut registry = stored_registry(&change)?;
        let mut pending = rows::Pending::default();
        let mut current = Vec::new();
        for (rowid, line) in lines {
            let Some(event) = parse(&line) else { continue };
            let event = fit_to_keep(event, self.keeps_content);
            if is_of_a_past_run(&change, &registry, &event)? {
                rows::add_events(&change, &mut [event], &mut pending)?;
            } else {
                current.push(event);
            }
            change.execute("DELETE FROM newer_lines WHERE rowid = ?", [rowid])?;
            change.execute("UPDATE progress SET skipped = max(skipped - 1, 0)", [])?;
        }
        take_in(&change, &mut registry, current, &mut pending)?;
        rows::finish(&change, pending)?;

        store_registry(&change, &registry)?;
        change.execute("UPDATE newer_lines SET reader = ?", [reader])?;
        change.commit()?;
        self.cached_registry = None;
        Ok(())
    }
}

/// Whether the event is from before the end of an agent that the registry has forgotten. The
/// registry would take such an event for a sign that the agent is at work again.
fn is_of_a_past_run(db: &Connection, registry: &Registry, event: &Event) -> Result<bool> {
    if registry.knows_subject_of(event) {
        return Ok(false);
    }
    let mut ended = db.prepare_cached(
        "SELECT 1 FROM agents WHERE id = ? AND ended_at NOT NULL AND last_at >= ?",
    )?;
    Ok(ended.exists(params![event.id().to_string(), event.at.0])?)
}
