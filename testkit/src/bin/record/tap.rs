//! The hook that the recorder installs: it keeps each payload with its time.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Value, json};
use testkit::sandbox::files_below;

/// Names a folder in the home whose records grow. Each payload then notes how many lines they
/// had, so that a replay can show an adapter no more than it saw.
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
        let length = |file: &Path| {
            let lines = std::fs::read_to_string(file).ok()?.matches('\n').count();
            Some((format!("home/{}", file.strip_prefix(&home).ok()?.display()), Value::from(lines)))
        };
        let files = files_below(&home.join(folder))
            .into_iter()
            .filter(|file| file.extension().is_some_and(|kind| kind == "jsonl"));
        record["lines"] = Value::Object(files.filter_map(|file| length(&file)).collect());
    }
    format!("{record}\n")
}
