//! The changes to this machine's files that are not surely an agent's. With the agents' edits and
//! the undos, which are events, they make one chain of versions for each file.

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::{Deserialize, Serialize};
use subagents_core::event::{FileEdit, Missing, Version};
use subagents_core::{AgentId, Time};

use crate::error::Result;
use crate::store::History;
use crate::texts;

/// The distance between two steps' positions, which leaves room to split a step later.
pub const STEP_ROOM: i64 = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredStep {
    pub at: Time,
    /// The file's repository, or else the folder in which agents work.
    pub root: String,
    /// Its `position` is the step's key.
    pub file: FileEdit,
    pub by: By,
    /// The version before was not seen, and is the last that git or the history had.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rough: bool,
    /// It is several writes, which were read as one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blurred: bool,
    /// If git had a part in it, the agents that were running a git command which discards this file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discarders: Vec<AgentId>,
}

impl StoredStep {
    pub fn by_someone_else(at: Time, root: String, file: FileEdit) -> Self {
        Self {
            at,
            root,
            file,
            by: By::SomeoneElse,
            is_rough: false,
            is_blurred: false,
            discarders: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    /// These calls were running. A call is left out while its agent is not known.
    Maybe(Vec<RunningCall>),
    Git,
    SomeoneElse,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunningCall {
    pub agent: AgentId,
    pub id: String,
}

/// The position of a moment, for a change that has none of its own.
pub fn position_of(at: Time) -> i64 {
    at.0.saturating_mul(STEP_ROOM)
}

impl History {
    /// A position after that of every recorded change, whatever the clock says.
    pub fn next_position(&self, now: Time) -> Result<i64> {
        let last: Option<i64> = self
            .db
            .prepare_cached("SELECT max(position) FROM heads")?
            .query_row([], |row| row.get(0))?;
        Ok(position_of(now).max(last.unwrap_or(0).saturating_add(STEP_ROOM)))
    }

    /// Stores a new step, or replaces the step at its position. Its texts are stored with it, unless
    /// the history has them.
    pub fn store_step(&mut self, step: &StoredStep, texts: &[&[u8]]) -> Result<()> {
        let mut step = step.clone();
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if self.keeps_content {
            for text in texts {
                texts::add(&change, &texts::sha256(text), text)?;
            }
        } else {
            step.file.drop_texts(Missing::NotKept);
        }

        let FileEdit { position, path, from, .. } = &step.file;
        change.prepare_cached("DELETE FROM steps WHERE position = ?")?.execute([position])?;
        change.prepare_cached("INSERT INTO steps VALUES (?, ?, ?, ?, ?)")?.execute(params![
            position,
            step.at.0,
            path,
            from,
            serde_json::to_string(&step)?
        ])?;
        if let By::Maybe(calls) = &step.by {
            let mut insert =
                change.prepare_cached("INSERT OR IGNORE INTO step_agents VALUES (?, ?)")?;
            for call in calls {
                insert.execute(params![call.agent.to_string(), position])?;
            }
        }
        set_head(&change, &step.file)?;
        Ok(change.commit()?)
    }

    /// For a step that has turned out to be an agent's edit.
    pub fn remove_step(&self, position: i64) -> Result<()> {
        self.db.prepare_cached("DELETE FROM steps WHERE position = ?")?.execute([position])?;
        Ok(())
    }

    /// The steps from or to these paths, in order.
    pub fn steps_to(&self, paths: &[&str]) -> Result<Vec<StoredStep>> {
        let mut statement = self.db.prepare_cached(
            "SELECT step FROM steps WHERE position IN (
                 SELECT position FROM steps WHERE path IN (SELECT value FROM json_each(?1))
                 UNION SELECT position FROM steps WHERE from_path IN (SELECT value FROM json_each(?1))
             ) ORDER BY position",
        )?;
        let steps =
            statement.query_map([serde_json::to_string(paths)?], |row| row.get::<_, String>(0))?;
        steps.map(|step| Ok(serde_json::from_str(&step?)?)).collect()
    }

    /// The paths of the steps that an agent may have made.
    pub fn maybe_edited_paths(&self, id: AgentId) -> Result<Vec<String>> {
        let mut statement = self.db.prepare_cached(
            "SELECT DISTINCT path FROM step_agents JOIN steps USING (position) WHERE agent = ?",
        )?;
        let paths = statement.query_map([id.to_string()], |row| row.get(0))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    /// Whether any change to this file is on record.
    pub fn has_chain(&self, path: &str) -> Result<bool> {
        let mut statement = self.db.prepare_cached(
            "SELECT 1 FROM heads WHERE path = ?1
             UNION ALL SELECT 1 FROM edits JOIN agents USING (key) WHERE path = ?1 AND NOT pruned",
        )?;
        Ok(statement.exists([path])?)
    }

    /// A file's last recorded version.
    pub fn head(&self, path: &str) -> Result<Option<Version>> {
        let mut statement = self
            .db
            .prepare_cached("SELECT version FROM heads WHERE path = ? AND version NOT NULL")?;
        let version: Option<String> = statement.query_row([path], |row| row.get(0)).optional()?;
        Ok(version.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// The paths below a folder that have a recorded change, each with its last version.
    pub fn heads_below(&self, folder: &str) -> Result<Vec<(String, Option<Version>)>> {
        // `0` follows `/` in ASCII.
        let mut statement = self.db.prepare_cached(
            "SELECT path, version FROM heads WHERE path > ?1 || '/' AND path < ?1 || '0'",
        )?;
        let mut rows = statement.query([folder.trim_end_matches('/')])?;
        let mut heads = Vec::new();
        while let Some(row) = rows.next()? {
            let (path, version): (String, Option<String>) = row.try_into()?;
            heads.push((path, version.as_deref().map(serde_json::from_str).transpose()?));
        }
        Ok(heads)
    }

    /// The paths below a folder that have a recorded change of any kind.
    pub fn changed_below(&self, folder: &str) -> Result<Vec<String>> {
        let mut statement = self.db.prepare_cached(
            "SELECT path FROM heads WHERE path > ?1 || '/' AND path < ?1 || '0'
             UNION SELECT path FROM edits WHERE path > ?1 || '/' AND path < ?1 || '0'",
        )?;
        let paths = statement.query_map([folder.trim_end_matches('/')], |row| row.get(0))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    /// For files that are gone, though no change to them is on record.
    pub fn forget_head_versions(&self, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            let sql =
                "UPDATE heads SET version = NULL WHERE path IN (SELECT value FROM json_each(?))";
            self.db.execute(sql, [serde_json::to_string(paths)?])?;
        }
        Ok(())
    }

    /// For changes that are stored as events.
    pub fn set_heads(&mut self, files: &[FileEdit]) -> Result<()> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for file in files {
            set_head(&change, file)?;
        }
        Ok(change.commit()?)
    }
}

fn set_head(db: &Connection, file: &FileEdit) -> Result<()> {
    let mut statement = db.prepare_cached(
        "INSERT INTO heads VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET position = ?2, version = ?3 WHERE position <= ?2",
    )?;
    if let Some(from) = &file.from {
        statement.execute(params![from, file.position, None::<String>])?;
    }
    let version = file.after.as_ref().map(serde_json::to_string).transpose()?;
    statement.execute(params![file.path, file.position, version])?;
    Ok(())
}

/// Removes the steps that no kept agent needs. It runs while the pruned agents still have their rows.
pub(crate) fn prune(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(include_str!("prune_steps.sql"))?)
}
