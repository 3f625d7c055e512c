//! Ages that a wrong clock cannot inflate.
//!
//! A clock that leaps forwards looks just like a machine that was switched off. So a leap counts
//! towards nobody's age until the clock has run on from it for a week, and it is forgotten if the
//! clock comes back before then.

use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use subagents_core::Time;

use crate::error::Result;
use crate::store::History;

const SMALLEST_LEAP: Duration = Duration::from_secs(86_400);
const BELIEVED_AFTER: Duration = Duration::from_secs(7 * 86_400);
/// Spares most commands a write.
const NOTED_EVERY: Duration = Duration::from_secs(3600);

impl History {
    /// Remembers what the clock says, so that a later leap is noticed.
    pub fn note_time(&mut self, now: Time) -> Result<()> {
        if noted(&self.db)?.is_some_and(|at| at <= now && now.since(at) < NOTED_EVERY) {
            return Ok(());
        }
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(before) = noted(&change)?
            && now.since(before) > SMALLEST_LEAP
        {
            change.execute("INSERT INTO clock_leaps VALUES (?, ?)", [before.0, now.0])?;
        }
        // The margin is for a process that read the clock just before another noted a leap.
        change.execute(
            "DELETE FROM clock_leaps WHERE to_at NOT BETWEEN ? AND ?",
            [(now - BELIEVED_AFTER).0, (now + NOTED_EVERY).0],
        )?;
        change.execute("UPDATE progress SET clock_at = ?", [now.0])?;
        Ok(change.commit()?)
    }

    /// The time before which an agent is surely older than `age`.
    pub fn oldest_kept(&mut self, now: Time, age: Duration) -> Result<Time> {
        self.note_time(now)?;
        let mut leaps =
            self.db.prepare("SELECT from_at, to_at FROM clock_leaps ORDER BY to_at DESC")?;
        let mut oldest = now - age;
        for leap in leaps.query_map([], |row| row.try_into())? {
            let (from, to) = leap?;
            if oldest < Time(to) {
                oldest = oldest - Time(to).since(Time(from));
            }
        }
        Ok(oldest)
    }
}

fn noted(db: &Connection) -> Result<Option<Time>> {
    let at: Option<i64> = db.query_row("SELECT clock_at FROM progress", [], |row| row.get(0))?;
    Ok(at.map(Time))
}
