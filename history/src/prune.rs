//! Keeps the record within its bounds. A live agent is never removed, nor any above a kept one.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use subagents_core::limits;
use subagents_core::time::Time;
use subagents_core::tree;

use crate::error::Result;
use crate::ingest::stored_registry;
use crate::store::History;
use crate::{edits, search, shares};

const PRUNE_EVERY: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub age: Duration,
    pub bytes: u64,
}

/// The counts are of the agents that `list` gives: no stand-in, and none that never had a row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pruned {
    pub too_old: usize,
    pub over_size: usize,
    pub kept: usize,
    /// Those that lost their own oldest output, since they had more than their share.
    pub shortened: usize,
    /// An estimate of the room that this makes.
    pub bytes: u64,
}

struct Candidate {
    key: i64,
    parent: Option<String>,
    /// The latest that it or any descendant was at work.
    last_at: Time,
    /// How far it is above the descendant that gave it `last_at`.
    height: usize,
    bytes: i64,
    is_listed: bool,
}

impl History {
    pub fn is_due_for_pruning(&self, now: Time) -> Result<bool> {
        let at: Option<i64> =
            self.db.query_row("SELECT pruned_at FROM progress", [], |row| row.get(0))?;
        Ok(at.is_none_or(|at| now.since(Time(at)) >= PRUNE_EVERY || now < Time(at)))
    }

    /// Removes what is too old, then the oldest until the rest fits.
    pub fn prune(&mut self, now: Time, retention: Retention, dry_run: bool) -> Result<Pruned> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (before, shortened) =
            (bytes_used(&change)?, shares::enforce(&change, retention.bytes)?);
        let candidates = oldest_first(&change, now)?;
        let used = bytes_used(&change)?;
        // Indexes and slack are shared out in proportion to each agent's own bytes.
        let scale = used as f64 / candidates.iter().map(|c| c.bytes).sum::<i64>().max(1) as f64;
        let kept = candidates.iter().filter(|c| c.is_listed).count();
        let (mut pruned, mut keys) = (Pruned { kept, shortened, ..Pruned::default() }, Vec::new());
        for candidate in candidates.iter().take_while(|c| c.last_at < Time(i64::MAX)) {
            let counted = usize::from(candidate.is_listed);
            if candidate.last_at < now - retention.age {
                pruned.too_old += counted;
            } else if used.unsigned_abs().saturating_sub(pruned.bytes) > retention.bytes {
                pruned.over_size += counted;
            } else {
                break;
            }
            pruned.kept -= counted;
            pruned.bytes += (candidate.bytes as f64 * scale) as u64;
            keys.push(candidate.key);
        }
        pruned.bytes += (before - used).max(0).unsigned_abs();
        if dry_run {
            return Ok(pruned);
        }
        keys.sort_unstable();
        // The index first and in key order, or it writes a segment for each.
        keys.iter().try_for_each(|&key| search::remove(&change, key))?;
        for key in &keys {
            change.prepare_cached("DELETE FROM agents WHERE key = ?")?.execute([key])?;
        }
        if !keys.is_empty() {
            edits::remove_unowned(&change)?;
        }
        change.execute("UPDATE progress SET pruned_at = ?", [now.0])?;
        change.commit()?;
        if !keys.is_empty() || shortened > 0 {
            self.shrink()?;
        }
        Ok(pruned)
    }

    /// Gives the room of what was deleted back to the disk.
    pub(crate) fn shrink(&self) -> Result<()> {
        self.db.execute("INSERT INTO passages (passages) VALUES ('optimize')", [])?;
        // It frees one page for each row that is asked of it.
        self.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        Ok(self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

pub(crate) fn bytes_used(db: &Connection) -> Result<i64> {
    let query = "SELECT (page_count - freelist_count) * page_size
         FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(db.query_row(query, [], |row| row.get(0))?)
}

fn oldest_first(db: &Connection, now: Time) -> Result<Vec<Candidate>> {
    let mut statement = db.prepare(
        "SELECT id, key, parent, last_at, bytes + coalesce(octet_length(entries), 0),
             status NOT NULL AND NOT stand_in
         FROM agents LEFT JOIN transcripts USING (key)",
    )?;
    let rows = statement.query_map([], |row| {
        let (id, key, parent, last_at, bytes, is_listed) = row.try_into()?;
        Ok((id, Candidate { key, parent, last_at: Time(last_at), height: 0, bytes, is_listed }))
    })?;
    let mut by_id: HashMap<String, Candidate> = rows.collect::<rusqlite::Result<_>>()?;
    for agent in tree::recent(stored_registry(db)?.tree(), now) {
        by_id.entry(agent.id.to_string()).and_modify(|shown| shown.last_at = Time(i64::MAX));
    }
    let links: Vec<_> = by_id.values().map(|c| (c.parent.clone(), c.last_at)).collect();
    for (mut above, last_at) in links {
        for height in 1..=limits::DEPTH {
            let Some(ancestor) = above.and_then(|id| by_id.get_mut(&id)) else { break };
            (ancestor.last_at, ancestor.height) =
                (ancestor.last_at, ancestor.height).max((last_at, height));
            above = ancestor.parent.clone();
        }
    }
    let mut candidates: Vec<Candidate> = by_id.into_values().collect();
    candidates.sort_by_key(|c| (c.last_at, c.height, c.key));
    Ok(candidates)
}
