//! Past sessions, read from a harness's own files for `import`.

mod agent;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::Time;
use subagents_files::open_regular;

pub use self::agent::PastAgent;
use crate::Environment;
use crate::facts::Facts;
use crate::transcripts;

#[derive(Clone, Copy)]
pub struct Importer {
    /// An error is a file that should have told of sessions, and cannot be read.
    pub list: fn(&Environment) -> Vec<Result<Session>>,
    pub read: fn(&Session, &mut Past) -> Result<()>,
}

pub struct Session {
    /// The harness's id for the conversation.
    pub id: String,
    pub path: PathBuf,
    /// Its other files, such as its children's.
    pub others: Vec<PathBuf>,
    pub written_at: Time,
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
        }
    }
}

/// One session's agents, by the harness's ids; none for the main agent.
#[derive(Default)]
pub struct Past {
    pub agents: BTreeMap<Option<String>, PastAgent>,
    /// The files that have lines which are not JSON, and how many.
    pub damaged: BTreeMap<PathBuf, usize>,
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
        let file = open_regular(path).with_context(|| path.display().to_string())?;
        let mut file = BufReader::with_capacity(64 << 10, file);
        while let Some(line) =
            crate::payload::bounded_line(&mut file).with_context(|| path.display().to_string())?
        {
            if !line.trim_ascii().is_empty() && !read(self, &line) {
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

/// A folder's entries, sorted by name. A folder that cannot be read has none.
pub fn list_folder(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

pub fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// A file's name without this suffix. None if the name does not end with it.
pub fn name_without<'a>(path: &'a Path, suffix: &str) -> Option<&'a str> {
    file_name(path)?.strip_suffix(suffix)
}

pub fn first_line(path: &Path) -> Result<Value> {
    let file = open_regular(path).with_context(|| path.display().to_string())?;
    let first = transcripts::raw_lines(file, 0).next().map(|(_, line)| transcripts::parse(&line));
    first
        .filter(Value::is_object)
        .with_context(|| format!("{}: it does not begin with JSON", path.display()))
}

/// Parses a file that is one JSON document.
pub fn document(path: &Path) -> Result<Value> {
    read_document(path).with_context(|| path.display().to_string())
}

fn read_document(path: &Path) -> Result<Value> {
    let mut bytes = Vec::new();
    open_regular(path)?.read_to_end(&mut bytes)?;
    Ok(serde_json::from_str(&crate::payload::well_formed(&bytes))?)
}

/// The conversation that a line of a headless command's output names.
pub fn conversation(line: &Value) -> Option<String> {
    ["session_id", "sessionId", "sessionID", "thread_id"]
        .into_iter()
        .find_map(|name| crate::values::label(&line[name]))
}
