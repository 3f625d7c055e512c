//! Keeps the history within its bounds. Pruning removes an agent's content and events, and never
//! its spending. A live agent is never pruned, nor is an agent above a kept agent.

mod clock;
pub(crate) mod remains;
mod shares;

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use subagents_core::limits;
use subagents_core::time::Time;
use subagents_core::tree::{self, Agent};

use crate::error::Result;
use crate::ingest::{rows, save_abandoned, store_registry, stored_registry};
use crate::store::History;

/// The `last_at` of an agent that must stay.
const STILL_SHOWN: Time = Time(i64::MAX);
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
    /// The agents that lost their own oldest output, since they had more than their share.
    pub shortened: usize,
    /// The agents that are too old only if a recent leap of the clock was real. They are kept.
    pub spared: usize,
    /// An estimate of the room that pruning makes.
    pub bytes: u64,
}

struct Candidate {
    key: i64,
    parent: Option<String>,
    /// When the agent, or any of its descendants, was last at work.
    last_at: Time,
    /// How far the agent is above the descendant that gave it `last_at`.
    height: usize,
    bytes: i64,
    is_listed: bool,
}

/// What an agent must meet to be kept.
struct Bounds {
    oldest_kept: Time,
    /// What `oldest_kept` would be if every leap of the clock were believed.
    oldest_by_clock: Time,
    bytes: u64,
}

/// What pruning is to remove.
struct Selection {
    keys: Vec<i64>,
    counts: Pruned,
}

impl History {
    pub fn is_due_for_pruning(&self, now: Time) -> Result<bool> {
        let at: Option<i64> =
            self.db.query_row("SELECT pruned_at FROM progress", [], |row| row.get(0))?;
        Ok(at.is_none_or(|at| now.since(Time(at)) >= PRUNE_EVERY || now < Time(at)))
    }

    /// Prunes what is too old, then the oldest until the rest fits.
    pub fn prune(&mut self, now: Time, retention: Retention, dry_run: bool) -> Result<Pruned> {
        let oldest_kept = self.oldest_kept(now, retention.age)?;
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // What an interrupted import has left must not count against the bound.
        let mut reduced = remains::reduce_pruned(&change)?;
        let bytes_before = bounded_bytes(&change)?;
        let shortened = shares::enforce(&change, retention.bytes)?;
        let used = bounded_bytes(&change)?;

        let mut registry = stored_registry(&change)?;
        let mut shown = tree::recent(registry.tree(), now);
        let forgotten = registry.forget(now);
        shown.extend(registry.tree());
        let candidates = oldest_first(&change, &shown)?;

        let bounds =
            Bounds { oldest_kept, oldest_by_clock: now - retention.age, bytes: retention.bytes };
        let Selection { keys, counts } = select(&candidates, &bounds, used, empty_bytes(&change)?);
        let bytes = counts.bytes + bytes_before.saturating_sub(used);
        let pruned = Pruned { shortened, bytes, ..counts };
        if dry_run {
            return Ok(pruned);
        }

        if !keys.is_empty() {
            // The stored registry may still have the tasks of the agents that go.
            let mut pending = rows::Pending::default();
            save_abandoned(&change, forgotten, &mut pending)?;
            rows::finish(&change, pending)?;
            store_registry(&change, &registry)?;
            self.cached_registry = None;
        }
        for key in keys {
            change.prepare_cached("UPDATE agents SET pruned = 1 WHERE key = ?")?.execute([key])?;
        }
        reduced += remains::reduce_pruned(&change)?;
        let lines = change.execute("DELETE FROM newer_lines WHERE at < ?", [oldest_kept.0])?;
        change.execute("UPDATE progress SET pruned_at = ?", [now.0])?;
        change.commit()?;

        if reduced + lines + shortened > 0 {
            self.shrink()?;
        }
        Ok(pruned)
    }

    /// The room that the history takes.
    pub fn bytes(&self) -> Result<u64> {
        bytes_used(&self.db)
    }

    /// The part of that room to which `Retention::bytes` applies: all but the pruned agents' sums.
    pub fn bounded_bytes(&self) -> Result<u64> {
        bounded_bytes(&self.db)
    }

    /// Gives the room of what was deleted back to the disk.
    pub(crate) fn shrink(&self) -> Result<()> {
        self.db.execute("INSERT INTO passages (passages) VALUES ('optimize')", [])?;
        // This pragma frees one page for each row that is read from it.
        self.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        Ok(self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

fn bytes_used(db: &Connection) -> Result<u64> {
    let query = "SELECT (page_count - freelist_count) * page_size
         FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let bytes: i64 = db.query_row(query, [], |row| row.get(0))?;
    Ok(bytes.unsigned_abs())
}

/// The first page of each table and index, which no pruning frees.
fn empty_bytes(db: &Connection) -> Result<u64> {
    let query =
        "SELECT count(*) * page_size FROM sqlite_schema, pragma_page_size WHERE rootpage > 0";
    let bytes: i64 = db.query_row(query, [], |row| row.get(0))?;
    Ok(bytes.unsigned_abs())
}

fn bounded_bytes(db: &Connection) -> Result<u64> {
    let sums: i64 = db.query_row("SELECT sums_bytes FROM progress", [], |row| row.get(0))?;
    Ok(bytes_used(db)?.saturating_sub(sums.unsigned_abs()))
}

/// Takes the candidates that are too old, and then more until the `used` bytes fit.
fn select(oldest_first: &[Candidate], bounds: &Bounds, used: u64, empty: u64) -> Selection {
    // Indexes and slack are shared out in proportion to each agent's own bytes.
    let own_bytes: i64 = oldest_first.iter().map(|candidate| candidate.bytes).sum();
    let scale = used.saturating_sub(empty) as f64 / own_bytes.max(1) as f64;

    let mut keys = Vec::new();
    let mut counts = Pruned::default();
    for candidate in oldest_first {
        let counted = usize::from(candidate.is_listed);
        let is_over_size = used.saturating_sub(counts.bytes) > bounds.bytes;
        if candidate.last_at < bounds.oldest_kept {
            counts.too_old += counted;
        } else if is_over_size && candidate.last_at != STILL_SHOWN {
            counts.over_size += counted;
        } else {
            counts.kept += counted;
            if candidate.last_at < bounds.oldest_by_clock {
                counts.spared += counted;
            }
            continue;
        }
        counts.bytes += (candidate.bytes as f64 * scale) as u64;
        keys.push(candidate.key);
    }
    Selection { keys, counts }
}

/// Every agent that is not pruned yet. An agent comes after all its descendants.
fn oldest_first(db: &Connection, shown: &[Agent]) -> Result<Vec<Candidate>> {
    let mut statement = db.prepare(
        "SELECT id, key, parent, last_at, bytes + coalesce(octet_length(entries), 0),
             status NOT NULL AND NOT stand_in
         FROM agents LEFT JOIN transcripts USING (key) WHERE NOT pruned",
    )?;
    let rows = statement.query_map([], |row| {
        let (id, key, parent, last_at, bytes, is_listed) = row.try_into()?;
        Ok((id, Candidate { key, parent, last_at: Time(last_at), height: 0, bytes, is_listed }))
    })?;
    let mut by_id: HashMap<String, Candidate> = rows.collect::<rusqlite::Result<_>>()?;
    for agent in shown {
        if let Some(candidate) = by_id.get_mut(&agent.id.to_string()) {
            candidate.last_at = STILL_SHOWN;
        }
    }
    carry_last_work_upwards(&mut by_id);

    let mut candidates: Vec<Candidate> = by_id.into_values().collect();
    candidates.sort_by_key(|candidate| (candidate.last_at, candidate.height, candidate.key));
    Ok(candidates)
}

fn carry_last_work_upwards(by_id: &mut HashMap<String, Candidate>) {
    let links: Vec<_> = by_id.values().map(|child| (child.parent.clone(), child.last_at)).collect();
    for (mut above, last_at) in links {
        for height in 1..=limits::DEPTH {
            let Some(ancestor) = above.and_then(|id| by_id.get_mut(&id)) else { break };
            if (last_at, height) > (ancestor.last_at, ancestor.height) {
                ancestor.last_at = last_at;
                ancestor.height = height;
            }
            above = ancestor.parent.clone();
        }
    }
}
