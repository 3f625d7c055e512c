//! The full-text index. An agent's text is filed in passages, so adding to it rewrites nothing.

use rusqlite::{Connection, params};
use subagents_core::event::Fact;

use crate::error::Result;

pub const PASSAGE_BITS: i64 = 24;
const LAST_PASSAGE: i64 = (1 << PASSAGE_BITS) - 1;
/// The passage that has an agent's name, task, model and ending.
pub const LABELS: i64 = 0;
pub const TRANSCRIPT: i64 = 1;
/// The passages from this number on have the text of the agent's events.
pub const FIRST_OF_EVENTS: i64 = 2;

/// Adds a fact's content to the text of a passage.
pub fn append_content(passage: &mut String, fact: &mut Fact) {
    for content in fact.content() {
        passage.extend([content.as_str(), "\n"]);
    }
}

pub fn index(db: &Connection, key: i64, passage: i64, text: &str) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO passages (rowid, text) VALUES (?, ?)")?
        .execute(params![key << PASSAGE_BITS | passage.min(LAST_PASSAGE), spaced(text)])?;
    Ok(())
}

pub fn remove(db: &Connection, key: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM passages WHERE rowid BETWEEN ?1 AND ?1 + ?2")?
        .execute([key << PASSAGE_BITS, LAST_PASSAGE])?;
    Ok(())
}

/// Keeps only the agent's labels and its transcript.
pub fn remove_events(db: &Connection, key: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM passages WHERE rowid BETWEEN ?1 + ?2 AND ?1 + ?3")?
        .execute([key << PASSAGE_BITS, FIRST_OF_EVENTS, LAST_PASSAGE])?;
    Ok(())
}

/// A query for these words in this order, the last as a prefix. No word is taken for syntax.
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
