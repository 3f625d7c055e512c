//! Which checkout an agent was in at each moment, so that each request counts under its own.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, params};
use subagents_core::Time;
use subagents_core::event::{Checkout, Origin};

use crate::error::Result;

/// A row of `checkouts`.
pub struct Place {
    /// The repository's folder.
    pub repository: Option<String>,
    pub branch: Option<String>,
}

struct Move {
    at: i64,
    checkout: i64,
}

/// An agent's moves, in time order.
pub struct Moves(Vec<Move>);

impl Moves {
    /// Until a child states a checkout it goes where its main agent goes, unless it works in
    /// another folder.
    pub fn of(db: &Connection, key: i64) -> Result<Self> {
        let own = Self::stated_by(db, key)?;
        let Some(main) = main_of(db, key)? else { return Ok(own) };
        let first_stated_at = own.0.first().map(|first| first.at);
        let mut with_main = db.prepare_cached(
            "SELECT 1 FROM agents AS child, agents AS main WHERE child.key = ? AND main.key = ?
                 AND (child.project IS main.project OR (? IS NULL AND child.repository NOT NULL))",
        )?;
        if !with_main.exists(params![key, main, first_stated_at])? {
            return Ok(own);
        }
        let Self(mut moves) = Self::stated_by(db, main)?;
        moves.retain(|moved| first_stated_at.is_none_or(|at| moved.at < at));
        moves.extend(own.0);
        Ok(Self(moves))
    }

    fn stated_by(db: &Connection, key: i64) -> Result<Self> {
        let mut query =
            db.prepare_cached("SELECT at, checkout FROM moves WHERE key = ? ORDER BY at")?;
        let moves =
            query.query_map([key], |row| Ok(Move { at: row.get(0)?, checkout: row.get(1)? }))?;
        Ok(Self(moves.collect::<rusqlite::Result<_>>()?))
    }

    /// The first checkout also holds for the time before it was noticed.
    pub fn checkout_at(&self, at: i64) -> Option<i64> {
        let made = self.0.partition_point(|moved| moved.at <= at);
        Some(self.0.get(made.saturating_sub(1))?.checkout)
    }

    /// When each checkout but the first began.
    pub fn times(&self) -> Vec<i64> {
        self.0.iter().skip(1).map(|moved| moved.at).collect()
    }
}

pub fn add(db: &Connection, key: i64, at: Time, checkout: Option<&Checkout>) -> Result<()> {
    let repository = checkout.map(|checkout| &checkout.folder);
    let branch = checkout.and_then(|checkout| checkout.branch.as_ref());
    let known = db
        .prepare_cached("SELECT id FROM checkouts WHERE repository IS ? AND branch IS ?")?
        .query_row([repository, branch], |row| row.get(0))
        .optional()?;
    let id = match known {
        Some(id) => id,
        None => db
            .prepare_cached("INSERT INTO checkouts (repository, branch) VALUES (?, ?)")?
            .insert([repository, branch])?,
    };
    db.prepare_cached("INSERT OR REPLACE INTO moves VALUES (?, ?, ?)")?.execute([key, at.0, id])?;
    Ok(())
}

/// A child that went to a folder of its own during its run was with its main agent until then.
/// This gives it the main agent's moves for that time.
pub fn add_time_with_main(db: &Connection, key: i64) -> Result<()> {
    let Some(main) = main_of(db, key)? else { return Ok(()) };
    let left_at: Option<i64> = db
        .prepare_cached(
            "SELECT min(at) FROM events JOIN agents USING (key)
             WHERE key = ? AND coalesce(fact ->> '$.start.cwd', fact ->> '$.describe.cwd') = project
             HAVING min(at) > min(started_at)",
        )?
        .query_row([key], |row| row.get(0))
        .optional()?;
    let Some(left_at) = left_at else { return Ok(()) };
    let Moves(own) = Moves::stated_by(db, key)?;
    let Some(first) = own.first() else { return Ok(()) };

    let left_at = left_at.min(first.at);
    db.prepare_cached(
        "INSERT OR IGNORE INTO moves SELECT ?1, at, checkout FROM moves WHERE key = ?2 AND at < ?3
         UNION ALL VALUES (?1, ?3, ?4)",
    )?
    .execute([key, main, left_at, first.checkout])?;
    Ok(())
}

/// The agent, and those of its descendants that may have spent something since it moved.
pub fn affected(db: &Connection, key: i64, moved_at: Time) -> Result<Vec<i64>> {
    let mut query = db.prepare_cached(
        "WITH RECURSIVE below (id) AS (
             SELECT id FROM agents WHERE key = ?1
             UNION SELECT agents.id FROM agents JOIN below ON parent = below.id
         ) SELECT key FROM agents
         WHERE id IN below AND (key = ?1 OR ended_at IS NULL OR last_at >= ?2)",
    )?;
    let keys = query.query_map(params![key, moved_at.0], |row| row.get(0))?;
    Ok(keys.collect::<rusqlite::Result<_>>()?)
}

/// Every checkout, by its id.
pub fn places(db: &Connection) -> Result<HashMap<i64, Place>> {
    let mut query = db.prepare("SELECT id, repository, branch FROM checkouts")?;
    let places = query.query_map([], |row| {
        Ok((row.get(0)?, Place { repository: row.get(1)?, branch: row.get(2)? }))
    })?;
    Ok(places.collect::<rusqlite::Result<_>>()?)
}

/// The key of a child's main agent. None for a main agent.
fn main_of(db: &Connection, key: i64) -> Result<Option<i64>> {
    let origin: String = db
        .prepare_cached("SELECT origin FROM details WHERE key = ?")?
        .query_row([key], |row| row.get(0))?;
    let main = serde_json::from_str::<Origin>(&origin)?.id(None).to_string();
    let mut find = db.prepare_cached("SELECT key FROM agents WHERE id = ? AND key != ?")?;
    Ok(find.query_row(params![main, key], |row| row.get(0)).optional()?)
}
