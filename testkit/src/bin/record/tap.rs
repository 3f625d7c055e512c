//! The hook that the recorder installs: it keeps each payload with its time.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Map, Value, json};
use testkit::sandbox::files_below;

/// A variable that names a folder of transcripts, below the home. Each payload then notes how many
/// lines they had, so that a replay shows an adapter no more than it would have seen.
pub const RECORDS: &str = "TAP_RECORDS";

pub fn append(file: &Path) -> Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open(file)?;
    for payload in serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter() {
        let payload: Value = payload?;
        file.write_all(line(payload).as_bytes())?;
    }
    Ok(())
}

/// `at` is in microseconds since the Unix epoch.
fn line(payload: Value) -> String {
    let at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
    let mut record = json!({"at": at as u64, "payload": payload});
    if let Some((folder, home)) = std::env::var(RECORDS).ok().zip(std::env::home_dir()) {
        record["lines"] = line_counts(&home, &folder).into();
    }
    format!("{record}\n")
}

/// How many lines each transcript in a folder has, by its path below the sandbox's root.
fn line_counts(home: &Path, folder: &str) -> Map<String, Value> {
    let mut counts = Map::new();
    for file in files_below(&home.join(folder)) {
        if file.extension().is_some_and(|extension| extension == "jsonl")
            && let Ok(text) = std::fs::read_to_string(&file)
            && let Ok(relative) = file.strip_prefix(home)
        {
            let lines = text.matches('\n').count();
            counts.insert(format!("home/{}", relative.display()), lines.into());
        }
    }
    counts
}
