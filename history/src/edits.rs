//! Edits by the file that they changed, and which agents their texts are kept for.

use std::collections::HashSet;

use rusqlite::{Connection, TransactionBehavior, params};
use subagents_core::event::{Edited, Event, Fact, FileEdit, Version};
use subagents_core::{AgentId, Time};

use crate::error::Result;
use crate::ingest::key_of_subject;
use crate::query::parse_id;
use crate::store::{History, integer};
use crate::texts::{self, sha256};

impl History {
    /// Keeps those of the texts that the event names, for as long as its agent is in the history.
    pub fn keep_texts<'a>(
        &mut self,
        event: &Event,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.keep_hashes(event, hashes_of(event), texts)
    }

    /// Keeps those of the texts that are one of `versions`, for the agent of `owner`.
    pub fn keep_versions<'a, 'v>(
        &mut self,
        owner: &Event,
        versions: impl IntoIterator<Item = &'v Version>,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        let hashes = versions.into_iter().map(|version| version.sha256.as_str());
        self.keep_hashes(owner, hashes.collect(), texts)
    }

    fn keep_hashes<'a>(
        &mut self,
        owner: &Event,
        hashes: HashSet<&str>,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        if !self.keeps_content || hashes.is_empty() {
            return Ok(());
        }
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        keep_hashes(&change, owner, hashes, texts)?;
        Ok(change.commit()?)
    }

    /// The paths that an agent's edits name, and the undos that were asked of it.
    pub fn edited_paths(&self, id: AgentId) -> Result<Vec<String>> {
        let mut statement = self.db.prepare_cached(
            "SELECT DISTINCT path FROM edits JOIN agents USING (key) WHERE id = ?",
        )?;
        let paths = statement.query_map([id.to_string()], |row| row.get(0))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    /// The agents of this machine whose harness told that this file changed during a call of theirs.
    /// No versions are on record for such a change. For the root of a checkout, the agents that had a
    /// call there while it was not watched.
    pub fn maybe_edited_by(&self, path: &str) -> Result<Vec<AgentId>> {
        let mut statement = self.db.prepare_cached(
            "SELECT id FROM maybe_edits JOIN agents USING (key) JOIN details USING (key)
             WHERE path = ? AND origin ->> 'node' IS NULL",
        )?;
        let ids = statement.query_map([path], |row| row.get::<_, String>(0))?;
        ids.map(|id| parse_id(&id?)).collect()
    }

    /// An agent's edits that list files which changed during the call, whoever changed them.
    pub fn edits_with_unattributed(&self, id: AgentId) -> Result<Vec<(Time, Edited)>> {
        let mut statement = self.db.prepare_cached(
            r#"SELECT at, fact FROM agents JOIN events USING (key)
               WHERE id = ? AND fact LIKE '{"edited"%"maybe":%' ORDER BY at"#,
        )?;
        let mut rows = statement.query([id.to_string()])?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let (at, fact): (i64, String) = row.try_into()?;
            if let Fact::Edited(edited) = serde_json::from_str(&fact)? {
                found.push((Time(at), *edited));
            }
        }
        Ok(found)
    }

    /// The agents of this machine of which an undo or a redo wrote files in this folder, each with the
    /// time of the last.
    pub fn undone_below(&self, folder: &str) -> Result<Vec<(AgentId, Time)>> {
        // `0` follows `/` in ASCII.
        let mut statement = self.db.prepare_cached(
            r#"SELECT agents.id, max(at)
               FROM (SELECT DISTINCT key, at FROM edits
                     WHERE is_undo AND path > ?1 || '/' AND path < ?1 || '0')
                   JOIN agents USING (key) JOIN details USING (key) JOIN events USING (key, at)
               WHERE origin ->> 'node' IS NULL AND fact LIKE '{"undone"%' GROUP BY key"#,
        )?;
        let mut rows = statement.query([folder.trim_end_matches('/')])?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let (id, at): (String, i64) = row.try_into()?;
            found.push((parse_id(&id)?, Time(at)));
        }
        Ok(found)
    }

    /// Every edit and undo of these files on one machine, in time order.
    pub fn edits_to(
        &self,
        node: Option<&str>,
        paths: &[&str],
    ) -> Result<Vec<(AgentId, Time, Fact)>> {
        let mut statement = self.db.prepare_cached(
            r#"SELECT agents.id, at, fact
               FROM (SELECT DISTINCT key, at FROM edits
                     WHERE path IN (SELECT value FROM json_each(?)))
                   JOIN agents USING (key) JOIN details USING (key) JOIN events USING (key, at)
               WHERE origin ->> 'node' IS ? AND (fact LIKE '{"edited"%' OR fact LIKE '{"undone"%')
               ORDER BY at, events.rowid"#,
        )?;
        let mut rows = statement.query(params![serde_json::to_string(paths)?, node])?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let (id, at, fact): (String, i64, String) = row.try_into()?;
            found.push((parse_id(&id)?, Time(at), serde_json::from_str(&fact)?));
        }
        Ok(found)
    }
}

pub(crate) fn keep_texts<'a>(
    db: &Connection,
    event: &Event,
    texts: impl IntoIterator<Item = &'a [u8]>,
) -> Result<()> {
    keep_hashes(db, event, hashes_of(event), texts)
}

/// The hashes of the texts that an event names.
fn hashes_of(event: &Event) -> HashSet<&str> {
    let mut hashes = HashSet::new();
    for file in event.fact.files() {
        hashes.extend(file.versions().map(|version| version.sha256.as_str()));
        hashes.extend(file.hunks.as_deref());
    }
    hashes
}

fn keep_hashes<'a>(
    db: &Connection,
    owner: &Event,
    hashes: HashSet<&str>,
    texts: impl IntoIterator<Item = &'a [u8]>,
) -> Result<()> {
    let key = key_of_subject(db, owner)?;
    let mut bytes = 0;
    for text in texts {
        let hash = sha256(text);
        if hashes.contains(hash.as_str()) {
            bytes += texts::add(db, &hash, text)?;
        }
    }
    let mut own = db.prepare_cached("INSERT OR IGNORE INTO version_owners VALUES (?, ?)")?;
    for hash in hashes {
        own.execute(params![key, hash])?;
    }
    db.prepare_cached("UPDATE agents SET bytes = bytes + ? WHERE key = ?")?
        .execute([integer(bytes), key])?;
    Ok(())
}

/// Notes which files an edit, an undo or a discard is about, so that it can be found by their paths.
pub(crate) fn index(db: &Connection, key: i64, at: Time, fact: &Fact) -> Result<()> {
    const INSERT: &str = "INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?)";
    match fact {
        Fact::Edited(edited) => {
            let mut insert =
                db.prepare_cached("INSERT OR IGNORE INTO maybe_edits VALUES (?, ?)")?;
            let told = edited.unattributed.iter().filter(|file| file.position.is_none());
            let unwatched = edited.unwatched.and(Some(&edited.root));
            for path in told.flat_map(FileEdit::paths).chain(unwatched) {
                insert.execute(params![path, key])?;
            }
            let mut insert = db.prepare_cached(INSERT)?;
            let is_undo = false;
            for path in edited.files.iter().flat_map(FileEdit::paths) {
                insert.execute(params![path, key, at.0, is_undo])?;
            }
        }
        Fact::Undone(undone) => {
            let mut insert = db.prepare_cached(INSERT)?;
            let is_undo = true;
            for path in undone.files.iter().flat_map(FileEdit::paths).chain(undone.edits.keys()) {
                insert.execute(params![path, key, at.0, is_undo])?;
            }
        }
        Fact::Discarded(discarded) => {
            let mut insert = db.prepare_cached(INSERT)?;
            let is_undo = true;
            for path in &discarded.paths {
                insert.execute(params![path, key, at.0, is_undo])?;
            }
        }
        _ => {}
    }
    Ok(())
}
