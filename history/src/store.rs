//! Opening the database, and refusing a file that is not ours to write.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};
use subagents_core::registry::Registry;

use crate::error::Result;
use crate::migrations;

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct History {
    pub(crate) db: Connection,
    /// Whether to keep what people and agents wrote.
    pub(crate) keeps_content: bool,
    pub(crate) cached_registry: Option<CachedRegistry>,
}

/// The registry as this process last stored it. It is current while the stored cursor is the same.
pub(crate) struct CachedRegistry {
    pub cursor: String,
    pub registry: Registry,
}

impl History {
    /// Creates the file if there is none. Its folder must exist.
    pub fn open(path: &Path, keeps_content: bool) -> Result<Self> {
        if !path.exists() {
            // SQLite gives its side files the mode of this file.
            OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        }
        let mut db = Connection::open(path)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        let version = migrations::version_of(&db)?;
        // This comes before any migration, since a new table takes over a page that had other rows.
        db.execute_batch("PRAGMA secure_delete = ON")?;
        if version == 0 {
            set_file_modes(&db)?;
        }
        if version < migrations::VERSION {
            migrations::run(&mut db)?;
        }
        db.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
             PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 8000000;",
        )?;
        db.set_prepared_statement_cache_capacity(64);
        Ok(Self { db, keeps_content, cached_registry: None })
    }

    /// Reads every page, and so finds damage that no query has met yet.
    pub fn damage(&self) -> Result<Option<String>> {
        let verdict: String = self.db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict == "ok" {
            return Ok(None);
        }
        Ok(verdict.lines().last().map(str::to_owned))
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

fn set_file_modes(db: &Connection) -> Result<()> {
    // Changing the journal mode does not wait for another process that is doing the same.
    let started = Instant::now();
    while let Err(error) =
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > BUSY_TIMEOUT
        {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

/// SQLite's integers are signed.
pub(crate) fn integer(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
