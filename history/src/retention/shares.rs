//! In a full history, an agent that has more than its share loses its own oldest output first.

use rusqlite::{Connection, params};
use subagents_core::event::Fact;

use super::bounded_bytes;
use crate::error::Result;
use crate::ingest::ROW_BYTES;
use crate::search;
use crate::store::integer;

/// One agent's events may take this part of the bound. Their index takes about as much again.
const SHARE: u64 = 10;
const OUTPUT: &str = r#"(fact LIKE '{"reply"%' OR fact LIKE '{"prompt"%' OR fact LIKE '{"tool%')"#;

/// Returns the number of agents that lost output.
pub fn enforce(db: &Connection, bound: u64) -> Result<usize> {
    if bounded_bytes(db)? <= bound {
        return Ok(0);
    }
    let share = integer(bound / SHARE);
    let mut large = db.prepare("SELECT key FROM agents WHERE bytes > ?")?;
    let keys: Vec<i64> =
        large.query_map([share], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    let mut shortened = 0;
    for key in keys {
        shortened += usize::from(shorten(db, key, share)?);
    }
    if shortened > 0 {
        // The index gives its room back only when it is optimized.
        db.execute("INSERT INTO passages (passages) VALUES ('optimize')", [])?;
    }
    Ok(shortened)
}

/// Deletes an agent's oldest output until the rest fits its share. Returns whether any went.
fn shorten(db: &Connection, key: i64, share: i64) -> Result<bool> {
    let query = format!(
        "DELETE FROM events WHERE rowid IN (
             SELECT rowid FROM (
                 SELECT rowid, sum(octet_length(fact) + {ROW_BYTES}) OVER (ORDER BY at DESC) AS newer
                 FROM events WHERE key = ? AND {OUTPUT}
             ) WHERE newer > ?
         ) RETURNING octet_length(fact) + {ROW_BYTES}"
    );
    let freed: i64 = db
        .prepare(&query)?
        .query_map([key, share], |row| row.get::<_, i64>(0))?
        .sum::<rusqlite::Result<_>>()?;
    if freed == 0 {
        return Ok(false);
    }
    db.execute("UPDATE agents SET bytes = bytes - ? WHERE key = ?", params![freed, key])?;
    index_events_again(db, key)?;
    Ok(true)
}

fn index_events_again(db: &Connection, key: i64) -> Result<()> {
    let mut facts = db.prepare("SELECT fact FROM events WHERE key = ?")?;
    let mut text = String::new();
    for json in facts.query_map([key], |row| row.get::<_, String>(0))? {
        let mut fact: Fact = serde_json::from_str(&json?)?;
        search::append_content(&mut text, &mut fact);
    }
    search::remove_events(db, key)?;
    search::index(db, key, search::FIRST_OF_EVENTS, &text)
}
