//! The hook that the recorder installs: it keeps each payload with its time.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Value, json};

pub fn append(file: &Path) -> Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open(file)?;
    for payload in serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter() {
        let payload: Value = payload?;
        file.write_all(line(payload).as_bytes())?;
    }
    Ok(())
}

/// `at` is in microseconds since the Unix epoch.
pub fn line(payload: Value) -> String {
    let at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    format!("{}\n", json!({"at": at as u64, "payload": payload}))
}
