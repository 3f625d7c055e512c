//! The whole text of each open request, and its choices. The journal's labels are cut and masked, and a person must
//! see what they allow.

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
const MOST_BYTES: usize = 1 << 20;
const MOST_FILES_OF_AN_AGENT: usize = 64;

fn folder(system: System) -> PathBuf {
    system.paths.control().join("requests")
}

fn path(system: System, agent: AgentId, key: &str) -> PathBuf {
    folder(system).join(format!("{agent}.{:016x}", fingerprint(&[key.as_bytes()])))
}

/// Each file with its age and its agent, the newest first.
fn list(system: System) -> Vec<(Duration, AgentId, PathBuf)> {
    let read = |entry: fs::DirEntry| {
        let agent = entry.file_name().to_str()?.split('.').next()?.parse().ok()?;
        Some((
            entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(),
            agent,
            entry.path(),
        ))
    };
    let mut all: Vec<_> =
        fs::read_dir(folder(system)).into_iter().flatten().flatten().filter_map(read).collect();
    all.sort();
    all
}

/// Removes the requests of agents that ask nothing any more.
pub fn discard_settled(system: System, agents: &[Agent]) {
    for (age, id, file) in list(system) {
        let agent = agents.iter().find(|agent| agent.id == id);
        let has_ended = agent.is_some_and(|agent| !agent.is_live());
        if agent.is_none_or(|agent| agent.question.is_none())
            && (has_ended || age > RECORDED_WITHIN)
        {
            let _ = fs::remove_file(file);
        }
    }
}

/// For a writer, since there may be nobody else to clear up after an agent.
pub fn discard_for_ended(system: System, events: &[Event]) {
    for end in events.iter().filter(|event| matches!(event.fact, Fact::End { .. })) {
        let own = list(system).into_iter().filter(|(_, agent, _)| *agent == end.id());
        own.for_each(|(_, _, file)| _ = fs::remove_file(file));
    }
}

pub fn keep(system: System, agent: AgentId, key: &str, text: &str, choices: &Choices) {
    files::remove_older(&folder(system), KEPT_FOR);
    for (_, _, oldest) in
        list(system).into_iter().filter(|it| it.1 == agent).skip(MOST_FILES_OF_AN_AGENT - 1)
    {
        let _ = fs::remove_file(oldest);
        problems::count(
            system,
            "Requests",
            &format!("dropped the oldest of an agent that had {MOST_FILES_OF_AN_AGENT}"),
        );
    }
    let head = &text[..text.floor_char_boundary(MOST_BYTES)];
    let cut = || format!("This request is too long to show whole. It begins:\n\n{head}…");
    let _ = files::replace(
        &path(system, agent, key),
        if head == text { text.to_owned() } else { cut() }.as_bytes(),
    );
    if *choices != Choices::default() {
        let _ = files::write_json(&choices_path(system, agent, key), choices);
    }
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
