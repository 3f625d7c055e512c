//! Opening the database, and refusing one that is not ours to write.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use subagents_core::registry::Registry;

use crate::error::{Error, Result};

pub const VERSION: i64 = 1;
const APPLICATION_ID: i64 = i32::from_be_bytes(*b"zsub") as i64;
const PATIENCE: Duration = Duration::from_secs(30);

/// What version 1 has gained, each with a table and a column that it brings. An earlier release
/// passes over them.
const ADDITIONS: [(&str, &str, &str); 3] = [
    ("version_owners", "key", include_str!("edits.sql")),
    (
        "agents",
        "branch",
        "ALTER TABLE agents ADD repository TEXT; ALTER TABLE agents ADD branch TEXT",
    ),
    ("agents", "imported_as_of", include_str!("spending/schema.sql")),
];

pub struct History {
    pub(crate) db: Connection,
    /// Whether to keep what people and agents wrote.
    pub(crate) content: bool,
    /// The registry as last stored, and the cursor stored with it.
    pub(crate) reduced: Option<(String, Registry)>,
}

impl History {
    /// Creates the file if there is none. Its folder must exist.
    pub fn open(path: &Path, content: bool) -> Result<Self> {
        if !path.exists() {
            // SQLite gives its side files the mode of this one.
            OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        }
        let mut db = Connection::open(path)?;
        db.busy_timeout(PATIENCE)?;
        if is_blank(&db)? {
            create(&mut db)?;
        }
        for (table, column, addition) in ADDITIONS {
            if !has_column(&db, table, column)? {
                let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
                if !has_column(&change, table, column)? {
                    change.execute_batch(addition)?;
                }
                change.commit()?;
            }
        }
        if !has_column(&db, "maybe_edits", "key")? {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if !has_column(&change, "maybe_edits", "key")? {
                crate::shell_diffs::migrate(&change)?;
            }
            change.commit()?;
        }
        db.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;
             PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 8000000;",
        )?;
        db.set_prepared_statement_cache_capacity(64);
        Ok(Self { db, content, reduced: None })
    }

    /// Reads every page, and so finds damage that no query has met yet.
    pub fn damage(&self) -> Result<Option<String>> {
        let verdict: String = self.db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        Ok(verdict.lines().last().filter(|_| verdict != "ok").map(str::to_owned))
    }

    /// How far the journal has been taken in.
    pub fn cursor(&self) -> Result<Option<String>> {
        Ok(self.db.query_row("SELECT cursor FROM progress", [], |row| row.get(0))?)
    }

    /// How many journal lines were torn or foreign.
    pub fn skipped_lines(&self) -> Result<u64> {
        let skipped: i64 =
            self.db.query_row("SELECT skipped FROM progress", [], |row| row.get(0))?;
        Ok(skipped.unsigned_abs())
    }
}

/// `Connection::column_exists` would not see what another process has just added.
fn has_column(db: &Connection, table: &str, column: &str) -> Result<bool> {
    let query = "SELECT count(*) FROM sqlite_schema, pragma_table_info(?1) AS columns
         WHERE sqlite_schema.name = ?1 AND columns.name = ?2";
    Ok(db.query_row(query, [table, column], |row| row.get(0))?)
}

fn is_blank(db: &Connection) -> Result<bool> {
    let marks: (i64, i64, i64) = db.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match marks {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, VERSION, _) => Ok(false),
        (APPLICATION_ID, found, _) if found > VERSION => Err(Error::Newer { found }),
        _ => Err(Error::Foreign),
    }
}

fn create(db: &mut Connection) -> Result<()> {
    // Changing the journal mode does not wait for another process that is doing the same.
    let started = Instant::now();
    while let Err(error) =
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > PATIENCE
        {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_blank(&change)? {
        change.execute_batch(include_str!("schema.sql"))?;
        change.pragma_update(None, "application_id", APPLICATION_ID)?;
        change.pragma_update(None, "user_version", VERSION)?;
    }
    Ok(change.commit()?)
}

/// SQLite's integers are signed.
pub(crate) fn integer(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
