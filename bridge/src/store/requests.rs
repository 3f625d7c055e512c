//! The whole text of each open request, and its choices. The journal's labels are cut and masked,
//! and a person must see what they allow.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use subagents_core::Agent;
use subagents_core::event::{Event, Fact};
use subagents_core::id::{AgentId, fingerprint};
use subagents_core::wire::Choices;

use super::problems;
use crate::system::{System, files};

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// A request is written just before its question is recorded.
const RECORDED_WITHIN: Duration = Duration::from_secs(2);
const MAX_BYTES: usize = 1 << 20;
const MAX_FILES_PER_AGENT: usize = 64;

/// Sorts by age.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RequestFile {
    age: Duration,
    agent: AgentId,
    path: PathBuf,
}

impl RequestFile {
    fn of(entry: &fs::DirEntry) -> Option<Self> {
        let agent = entry.file_name().to_str()?.split('.').next()?.parse().ok()?;
        let age = entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some(Self { age, agent, path: entry.path() })
    }
}

fn folder(system: System) -> PathBuf {
    system.paths.control().join("requests")
}

fn path(system: System, agent: AgentId, key: &str) -> PathBuf {
    folder(system).join(format!("{agent}.{:016x}", fingerprint(&[key.as_bytes()])))
}

/// The newest first.
fn list(system: System) -> Vec<RequestFile> {
    let Ok(entries) = fs::read_dir(folder(system)) else { return Vec::new() };
    let mut all: Vec<_> = entries.flatten().filter_map(|entry| RequestFile::of(&entry)).collect();
    all.sort();
    all
}

/// The newest first.
fn files_of(system: System, agent: AgentId) -> impl Iterator<Item = RequestFile> {
    list(system).into_iter().filter(move |file| file.agent == agent)
}

/// Removes the requests of agents that ask nothing any more.
pub fn discard_settled(system: System, agents: &[Agent]) {
    for file in list(system) {
        let agent = agents.iter().find(|agent| agent.id == file.agent);
        let is_asking = agent.is_some_and(|agent| agent.question.is_some());
        let has_ended = agent.is_some_and(|agent| !agent.is_live());
        if !is_asking && (has_ended || file.age > RECORDED_WITHIN) {
            let _ = fs::remove_file(file.path);
        }
    }
}

/// The writer of an agent's end calls this, since there may be nobody else to clear up.
pub fn discard_for_ended(system: System, events: &[Event]) {
    for end in events.iter().filter(|event| matches!(event.fact, Fact::End { .. })) {
        for file in files_of(system, end.id()) {
            let _ = fs::remove_file(file.path);
        }
    }
}

pub fn keep(system: System, agent: AgentId, key: &str, text: &str, choices: &Choices) {
    files::remove_older(&folder(system), KEPT_FOR);
    for oldest in files_of(system, agent).skip(MAX_FILES_PER_AGENT - 1) {
        let _ = fs::remove_file(oldest.path);
        let message = format!("dropped the oldest of an agent that had {MAX_FILES_PER_AGENT}");
        problems::count(system, "Requests", &message);
    }

    let _ = files::replace(&path(system, agent, key), within_limit(text).as_bytes());
    if *choices != Choices::default() {
        let _ = files::write_json(&choices_path(system, agent, key), choices);
    }
}

fn within_limit(text: &str) -> String {
    if text.len() <= MAX_BYTES {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(MAX_BYTES)];
    format!("This request is too long to show whole. It begins:\n\n{head}…")
}

fn choices_path(system: System, agent: AgentId, key: &str) -> PathBuf {
    path(system, agent, key).with_added_extension("choices")
}

pub fn choices(system: System, agent: AgentId, key: &str) -> Choices {
    files::read_json(&choices_path(system, agent, key)).unwrap_or_default()
}

pub fn text(system: System, agent: AgentId, key: &str) -> Option<String> {
    fs::read_to_string(path(system, agent, key)).ok()
}

pub fn discard(system: System, agent: AgentId, key: &str) {
    let _ = fs::remove_file(path(system, agent, key));
    let _ = fs::remove_file(choices_path(system, agent, key));
}
