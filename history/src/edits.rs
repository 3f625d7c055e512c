//! Edits by the file that they changed, and the texts before and after them.

use std::collections::HashSet;

use fastcdc::v2020::FastCDC;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use sha2::{Digest, Sha256};
use subagents_core::event::{Event, Fact, FileEdit, Version};
use subagents_core::{AgentId, Time};

use crate::error::{Error, Result};
use crate::ingest::key_of_subject;
use crate::query::parse_id;
use crate::store::{History, integer};

/// An edit costs about one chunk, and a list of all the file's chunks. This size balances the two.
const CHUNK_BYTES: usize = 2048;

pub fn sha256(text: &[u8]) -> String {
    faster_hex::hex_string(&Sha256::digest(text))
}

impl History {
    /// Keeps those of the texts that the event names, for as long as its agent is in the history.
    pub fn keep_texts<'a>(
        &mut self,
        event: &Event,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.keep_versions(event, versions_of(event), texts)
    }

    /// Keeps those of the texts that are one of `versions`, for the agent of `owner`.
    pub fn keep_versions<'a, 'v>(
        &mut self,
        owner: &Event,
        versions: impl IntoIterator<Item = &'v Version>,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        let mut versions = versions.into_iter().peekable();
        if !self.keeps_content || versions.peek().is_none() {
            return Ok(());
        }
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        keep_versions(&change, owner, versions, texts)?;
        Ok(change.commit()?)
    }

    pub fn text(&self, sha256: &str) -> Result<Option<Vec<u8>>> {
        let mut find = self.db.prepare_cached("SELECT chunks FROM versions WHERE sha256 = ?")?;
        let Some(chunks) = find.query_row([sha256], |row| row.get::<_, String>(0)).optional()?
        else {
            return Ok(None);
        };
        // A cross join keeps the order of the list.
        let mut read = self.db.prepare_cached(
            "SELECT bytes FROM json_each(?) CROSS JOIN chunks ON chunks.id = json_each.value",
        )?;
        let mut rows = read.query([chunks])?;
        let mut text = Vec::new();
        while let Some(row) = rows.next()? {
            text.extend_from_slice(row.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?);
        }
        if self::sha256(&text) != sha256 {
            return Err(Error::Damaged("a file's text does not match its hash".into()));
        }
        Ok(Some(text))
    }

    /// The paths that an agent's edits name.
    pub fn edited_paths(&self, id: AgentId) -> Result<Vec<String>> {
        let mut statement = self.db.prepare_cached(
            "SELECT DISTINCT path FROM edits JOIN agents USING (key) WHERE id = ? AND NOT is_undo",
        )?;
        let paths = statement.query_map([id.to_string()], |row| row.get(0))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    /// The agents of this machine that had a call running when the file changed by an unknown hand.
    pub fn maybe_edited_by(&self, path: &str) -> Result<Vec<AgentId>> {
        let mut statement = self.db.prepare_cached(
            "SELECT id FROM maybe_edits JOIN agents USING (key) JOIN details USING (key)
             WHERE path = ? AND origin ->> 'node' IS NULL",
        )?;
        let ids = statement.query_map([path], |row| row.get::<_, String>(0))?;
        ids.map(|id| parse_id(&id?)).collect()
    }

    /// Every edit and undo of these files on one machine, in time order.
    pub fn edits_to(
        &self,
        node: Option<&str>,
        paths: &[&str],
        since: Time,
    ) -> Result<Vec<(AgentId, Time, Fact)>> {
        let mut statement = self.db.prepare_cached(
            r#"SELECT agents.id, at, fact
               FROM (SELECT DISTINCT key, at FROM edits
                     WHERE path IN (SELECT value FROM json_each(?)) AND at >= ?)
                   JOIN agents USING (key) JOIN details USING (key) JOIN events USING (key, at)
               WHERE origin ->> 'node' IS ? AND (fact LIKE '{"edited"%' OR fact LIKE '{"undone"%')
               ORDER BY at, events.rowid"#,
        )?;
        let mut rows = statement.query(params![serde_json::to_string(paths)?, since.0, node])?;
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
    keep_versions(db, event, versions_of(event), texts)
}

fn versions_of(event: &Event) -> impl Iterator<Item = &Version> {
    event.fact.files().iter().flat_map(|file| file.versions())
}

fn keep_versions<'a, 'v>(
    db: &Connection,
    owner: &Event,
    versions: impl Iterator<Item = &'v Version>,
    texts: impl IntoIterator<Item = &'a [u8]>,
) -> Result<()> {
    let hashes: HashSet<&str> = versions.map(|version| version.sha256.as_str()).collect();
    let key = key_of_subject(db, owner)?;
    let mut bytes = 0;
    for text in texts {
        let hash = sha256(text);
        if hashes.contains(hash.as_str()) {
            bytes += add_version(db, &hash, text)?;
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

/// Stores a text as chunks, unless it is stored already. Returns the bytes that this added.
fn add_version(db: &Connection, hash: &str, text: &[u8]) -> Result<usize> {
    if db.prepare_cached("SELECT 1 FROM versions WHERE sha256 = ?")?.exists([hash])? {
        return Ok(0);
    }
    let mut find = db.prepare_cached("SELECT id FROM chunks WHERE sha256 = ?")?;
    let mut insert = db.prepare_cached("INSERT INTO chunks (sha256, bytes) VALUES (?, ?)")?;
    let mut ids = Vec::new();
    let mut bytes = 0;
    for chunk in FastCDC::new(text, CHUNK_BYTES / 2, CHUNK_BYTES, CHUNK_BYTES * 4) {
        let chunk = &text[chunk.offset..][..chunk.length];
        let hash = Sha256::digest(chunk).to_vec();
        if let Some(id) = find.query_row([&hash], |row| row.get(0)).optional()? {
            ids.push(id);
        } else {
            ids.push(insert.insert(params![hash, chunk])?);
            bytes += chunk.len();
        }
    }
    let ids = serde_json::to_string(&ids)?;
    db.prepare_cached("INSERT INTO versions VALUES (?, ?)")?.execute([hash, &ids])?;
    Ok(bytes + ids.len())
}

/// Notes which files an edit or an undo is about, so that it can be found by their paths.
pub(crate) fn index(db: &Connection, key: i64, at: Time, fact: &Fact) -> Result<()> {
    const INSERT: &str = "INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?)";
    match fact {
        Fact::Edited(edited) => {
            let mut insert =
                db.prepare_cached("INSERT OR IGNORE INTO maybe_edits VALUES (?, ?)")?;
            for path in edited.unattributed.iter().flat_map(FileEdit::paths) {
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
        _ => {}
    }
    Ok(())
}

pub(crate) fn remove_unowned(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(
        "DELETE FROM versions WHERE sha256 NOT IN (SELECT sha256 FROM version_owners);
         DELETE FROM chunks WHERE id NOT IN (SELECT value FROM versions, json_each(versions.chunks))",
    )?)
}
