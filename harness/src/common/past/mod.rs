//! Past sessions, read from a harness's own files for `import`.

mod agent;
mod calls;
mod files;
pub mod gaps;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;
use serde_json::value::RawValue;
use subagents_core::Time;

pub use self::agent::{PastAgent, Place};
pub use self::files::{
    Walk, document, file_name, first_line, folder_in_settings, has_json_lines, list_folder,
    name_without, plain_name,
};
use self::gaps::Gap;
use crate::Environment;
use crate::facts::Facts;
use crate::transcripts;

#[derive(Clone, Copy)]
pub struct Importer {
    /// An error is a file that should have told of sessions, and cannot be read.
    pub list: fn(&Environment) -> Vec<Result<Session>>,
    pub read: fn(&Session, &mut Past) -> Result<()>,
    /// Every file in the harness's folders that may be a transcript. `import` names each that
    /// belongs to no session of `list`.
    pub transcripts: fn(&Environment) -> Walk,
}

pub struct Session {
    /// The harness's id for the conversation.
    pub id: String,
    pub path: PathBuf,
    /// Its other files, such as its children's.
    pub others: Vec<PathBuf>,
    pub written_at: Time,
    /// What the list of the harness's files shows it to lack.
    pub gap: Option<Gap>,
}

impl Session {
    pub fn in_files(id: &str, path: PathBuf, others: Vec<PathBuf>) -> Self {
        let files = others.iter().chain([&path]);
        let latest = files.filter_map(|file| file.metadata().ok()?.modified().ok()).max();
        Self {
            id: id.to_owned(),
            path,
            others,
            written_at: Time::from_system(latest.unwrap_or_else(SystemTime::now)),
            gap: None,
        }
    }

    pub fn in_database(id: &str, database: &Path, written_at: Time) -> Self {
        let path = database.to_owned();
        Self { id: id.to_owned(), path, others: Vec::new(), written_at, gap: None }
    }
}

/// One session's agents, by the harness's ids; none for the main agent.
#[derive(Default)]
pub struct Past {
    pub agents: BTreeMap<Option<String>, PastAgent>,
    /// The files that have lines which are not JSON, and how many.
    pub damaged: BTreeMap<PathBuf, usize>,
    pub gaps: BTreeSet<Gap>,
}

impl Past {
    pub fn agent(&mut self, id: Option<&str>) -> &mut PastAgent {
        self.agents.entry(id.map(str::to_owned)).or_default()
    }

    /// Adds what a live reader gave. Facts that name no child are about the agent `own`.
    pub fn add_facts(&mut self, own: Option<&str>, at: Time, facts: Facts) {
        for (agent, fact) in facts.items {
            self.agent(agent.as_deref().or(own)).add_fact(at, fact);
        }
        for call in facts.file_calls {
            self.agent(call.agent.as_deref().or(own)).file_calls.push((at, call));
        }
    }

    /// Calls `read` for each line that is not blank. `read` returns whether the line was JSON.
    pub fn raw_lines(
        &mut self,
        path: &Path,
        mut read: impl FnMut(&mut Self, &[u8]) -> bool,
    ) -> Result<()> {
        let mut file = files::open(path, 64 << 10).with_context(|| path.display().to_string())?;
        while let Some(line) =
            crate::payload::bounded_line(&mut file).with_context(|| path.display().to_string())?
        {
            if line.trim_ascii().is_empty() || read(self, &line) {
                continue;
            }
            let records = joined_records(&line);
            let read_count = records.iter().filter(|record| read(self, record)).count();
            if records.is_empty() || read_count < records.len() {
                *self.damaged.entry(path.to_owned()).or_default() += 1;
            }
        }
        Ok(())
    }

    /// As `raw_lines`, but parsed and dated. A line without a time has that of the line before.
    pub fn lines(
        &mut self,
        path: &Path,
        mut read: impl FnMut(&mut Self, Time, Value),
    ) -> Result<()> {
        let mut latest = None;
        self.raw_lines(path, |past, line| {
            let line = transcripts::parse(line);
            let is_json = line.is_object();
            latest = transcripts::time(&line).or(latest);
            if is_json && let Some(at) = latest {
                read(past, at, line);
            }
            is_json
        })
    }
}

/// The records of a line that has several, because two writers met. Any other line has none.
fn joined_records(line: &[u8]) -> Vec<&[u8]> {
    let mut stream = serde_json::Deserializer::from_slice(line).into_iter::<&RawValue>();
    let mut records = Vec::new();
    while let Some(Ok(record)) = stream.next() {
        records.push(record.get().as_bytes());
    }
    let rest = line[stream.byte_offset()..].trim_ascii();
    if !rest.is_empty() {
        records.push(rest);
    }
    if records.len() > 1 { records } else { Vec::new() }
}

/// The conversation that a line of a headless command's output names.
pub fn conversation(line: &Value) -> Option<String> {
    ["session_id", "sessionId", "sessionID", "thread_id"]
        .into_iter()
        .find_map(|name| crate::values::label(&line[name]))
}
