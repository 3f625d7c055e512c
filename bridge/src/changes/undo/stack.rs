//! An agent's recorded undos, as a stack. A redo takes back the latest undo.

use anyhow::Result;
use subagents_core::event::{Fact, Undone};
use subagents_core::{AgentId, Time};
use subagents_history::History;

/// The latest undo of this agent that has not been redone.
pub fn last_undo(history: &History, agent: AgentId) -> Result<Option<(Time, Undone)>> {
    let mut stack = Vec::new();
    for (at, undone) in undos_and_redos(history, agent)? {
        if undone.is_redo {
            stack.pop();
        } else {
            stack.push((at, undone));
        }
    }
    Ok(stack.pop())
}

/// In time order. A large undo or redo is stored as several events with the same time, which are
/// joined here.
pub(super) fn undos_and_redos(history: &History, agent: AgentId) -> Result<Vec<(Time, Undone)>> {
    let mut all: Vec<(Time, Undone)> = Vec::new();
    for event in history.events(agent)? {
        let Fact::Undone(part) = event.fact else { continue };
        match all.last_mut() {
            Some((at, whole)) if *at == event.at => whole.join(*part),
            _ => all.push((event.at, *part)),
        }
    }
    Ok(all)
}
