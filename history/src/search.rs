//! The full-text index. An agent's text is filed in passages, so adding to it rewrites nothing.

use rusqlite::{Connection, params};

use crate::error::Result;

pub const PASSAGE_BITS: i64 = 24;
const LAST_PASSAGE: i64 = (1 << PASSAGE_BITS) - 1;
/// Its name, task, model and ending.
pub const LABELS: i64 = 0;
pub const TRANSCRIPT: i64 = 1;

pub fn file(db: &Connection, key: i64, passage: i64, text: &str) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO passages (rowid, text) VALUES (?, ?)")?
        .execute(params![key << PASSAGE_BITS | passage.min(LAST_PASSAGE), spaced(text)])?;
    Ok(())
}

pub fn remove(db: &Connection, key: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM passages WHERE rowid BETWEEN ?1 AND ?1 + ?2")?
        .execute([key << PASSAGE_BITS, LAST_PASSAGE])?;
    Ok(())
}

/// Keeps only its labels and its transcript.
pub fn remove_events(db: &Connection, key: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM passages WHERE rowid BETWEEN ?1 + ?2 AND ?1 + ?3")?
        .execute([key << PASSAGE_BITS, TRANSCRIPT + 1, LAST_PASSAGE])?;
    Ok(())
}

/// A query for these words in this order, the last as a prefix. Nothing in them is syntax.
pub fn phrase(words: &str) -> String {
    format!("\"{}\"*", spaced(words).replace(['"', '\0'], " "))
}

/// Scripts that are written without spaces are indexed by the character.
fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{3040}'..='\u{9fff}' => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    spaced
}
