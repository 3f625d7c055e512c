//! The texts of files, by their hashes. A text is stored as chunks, which its versions share.

use std::collections::HashMap;

use fastcdc::v2020::FastCDC;
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::store::History;

/// An edit costs about one chunk, and a list of all the file's chunks. This size balances the two.
const CHUNK_BYTES: usize = 2048;

pub fn sha256(text: &[u8]) -> String {
    faster_hex::hex_string(&Sha256::digest(text))
}

/// Reads many versions of one file. It reads and checks each chunk only once.
pub struct TextReader<'a> {
    db: &'a Connection,
    chunks: HashMap<i64, Vec<u8>>,
}

impl History {
    pub fn text(&self, sha256: &str) -> Result<Option<Vec<u8>>> {
        let text = self.text_reader().text(sha256)?;
        if text.as_ref().is_some_and(|text| self::sha256(text) != sha256) {
            return Err(damaged());
        }
        Ok(text)
    }

    pub fn text_reader(&self) -> TextReader<'_> {
        TextReader { db: &self.db, chunks: HashMap::new() }
    }
}

impl TextReader<'_> {
    pub fn text(&mut self, sha256: &str) -> Result<Option<Vec<u8>>> {
        let mut find = self.db.prepare_cached("SELECT chunks FROM versions WHERE sha256 = ?")?;
        let Some(list) = find.query_row([sha256], |row| row.get::<_, String>(0)).optional()? else {
            return Ok(None);
        };
        let ids: Vec<i64> = serde_json::from_str(&list)?;
        for &id in &ids {
            if !self.chunks.contains_key(&id) {
                self.chunks.insert(id, self.read_chunk(id)?);
            }
        }
        let chunks: Vec<&[u8]> = ids.iter().map(|id| self.chunks[id].as_slice()).collect();
        Ok(Some(chunks.concat()))
    }

    fn read_chunk(&self, id: i64) -> Result<Vec<u8>> {
        let mut read = self.db.prepare_cached("SELECT sha256, bytes FROM chunks WHERE id = ?")?;
        let chunk: Option<(Vec<u8>, Vec<u8>)> =
            read.query_row([id], |row| row.try_into()).optional()?;
        match chunk {
            Some((hash, bytes)) if Sha256::digest(&bytes)[..] == hash => Ok(bytes),
            _ => Err(damaged()),
        }
    }
}

fn damaged() -> Error {
    Error::Damaged("a file's text does not match its hash".into())
}

/// Stores a text as chunks, unless it is stored already. Returns the bytes that this added.
pub(crate) fn add(db: &Connection, hash: &str, text: &[u8]) -> Result<usize> {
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

pub(crate) fn remove_unowned(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(
        "DELETE FROM versions WHERE sha256 NOT IN (
             SELECT sha256 FROM version_owners
             UNION SELECT coalesce(step ->> '$.file.before.sha256', '') FROM steps
             UNION SELECT coalesce(step ->> '$.file.after.sha256', '') FROM steps
         );
         DELETE FROM chunks WHERE id NOT IN (SELECT value FROM versions, json_each(versions.chunks))",
    )?)
}
