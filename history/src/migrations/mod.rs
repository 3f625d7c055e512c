//! The schema, as the steps that lead to it. `PRAGMA user_version` counts the steps that a file
//! has had. To change the schema, add a step at the end; never edit a released step.

use rusqlite::{Connection, TransactionBehavior};

use crate::error::{Error, Result};
use crate::{shell_diffs, spending};

const STEPS: &[&str] = &[
    include_str!("1-agents.sql"),
    include_str!("2-edits.sql"),
    include_str!("3-checkouts.sql"),
    include_str!("4-spending.sql"),
    include_str!("5-retention.sql"),
    include_str!("6-maybe-edits.sql"),
    include_str!("7-steps.sql"),
    include_str!("8-moves.sql"),
    include_str!("9-import-again.sql"),
    include_str!("10-discards.sql"),
];
/// A file from before this step can credit an agent with a diff across a shell command.
const MAYBE_EDITS: usize = 6;
/// A file from before this step has all of an agent's spending under its last checkout.
const MOVES: usize = 8;

pub const VERSION: usize = STEPS.len();
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"zsub");

/// How many steps the file has had. Refuses a newer file, and another program's.
pub fn version_of(db: &Connection) -> Result<usize> {
    let (application, version, tables): (i32, u32, i64) = db.query_row(
        "SELECT application_id, abs(user_version), (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let version = version as usize;

    if application == 0 && version == 0 && tables == 0 {
        return Ok(0);
    }
    if application != APPLICATION_ID || version == 0 {
        return Err(Error::Foreign);
    }
    if version > VERSION {
        return Err(Error::Newer { found: version });
    }

    // One release took steps 2 to 4 without counting them.
    let mut requests = db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'requests'")?;
    if version == 1 && requests.exists([])? {
        return Ok(4);
    }
    Ok(version)
}

/// Takes all the missing steps, or none.
pub fn run(db: &mut Connection) -> Result<()> {
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have taken the steps while this process waited for its turn.
    let taken = version_of(&change)?;
    for step in &STEPS[taken..] {
        change.execute_batch(step)?;
    }
    // After the last step, since these use the queries of today's schema.
    if taken < MAYBE_EDITS {
        shell_diffs::migrate(&change)?;
    }
    if taken < MOVES {
        spending::divide_among_checkouts(&change)?;
    }
    change.pragma_update(None, "application_id", APPLICATION_ID)?;
    change.pragma_update(None, "user_version", crate::store::integer(VERSION))?;
    Ok(change.commit()?)
}
