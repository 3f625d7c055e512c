//! Reading a harness's own SQLite database, without leaving a trace beside it.

use std::path::Path;

use anyhow::{Result, anyhow};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Params, Row};
use serde_json::Value;

pub struct Database(Connection);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        // SQLite would otherwise make a log where there is none, and mark its place in one.
        let has_log = Path::new(&format!("{}-wal", path.display())).exists();
        let mode = if has_log { "readonly_shm=1" } else { "immutable=1" };
        let path =
            path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let database = Self(Connection::open_with_flags(format!("file:{path}?{mode}"), flags)?);
        // A file that is no database fails at its first query.
        database
            .0
            .query_row("PRAGMA schema_version", [], |_| Ok(()))
            .map_err(|error| anyhow!("{error}"))?;
        Ok(database)
    }

    pub fn has(&self, table: &str) -> bool {
        self.0.table_exists(None, table).unwrap_or(false)
    }

    /// Each row is an object, in which a column that this version lacks reads as absent.
    pub fn rows(&self, query: &str, values: impl Params) -> Result<Vec<Value>> {
        let mut statement = self.0.prepare(query)?;
        let names: Vec<String> = statement.column_names().map(str::to_owned).collect();

        let mut rows = statement.query(values)?;
        let mut objects = Vec::new();
        while let Some(row) = rows.next()? {
            objects.push(object(row, &names)?);
        }
        Ok(objects)
    }
}

fn object(row: &Row, column_names: &[String]) -> Result<Value> {
    let mut fields = serde_json::Map::new();
    for (index, name) in column_names.iter().enumerate() {
        fields.insert(name.clone(), value(row.get_ref(index)?));
    }
    Ok(fields.into())
}

fn value(stored: ValueRef) -> Value {
    match stored {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    }
}
