//! Which undo a redo takes back: the latest that took out any of the agent's edits, or that a person
//! asked for in its name.

use std::slice;

use anyhow::Result;
use subagents_core::{Agent, AgentId};
use subagents_history::History;

use crate::changes::chain::{self, Chain, Step, Undo};

pub struct Redoable {
    agent: AgentId,
    undo: Undo,
    /// The files that have steps to put back.
    pub chains: Vec<Chain>,
}

impl Redoable {
    pub fn of(history: &History, agent: &Agent) -> Result<Option<Self>> {
        let mut chains = chain::of_agents(history, slice::from_ref(agent))?;
        let steps = chains.iter().flat_map(|chain| &chain.steps);
        let undos = steps.flat_map(|step| undos_for(agent.id, step)).map(|(_, undo)| undo);
        let Some(undo) = undos.max_by_key(|undo| undo.position) else { return Ok(None) };

        let mut redoable = Self { agent: agent.id, undo, chains: Vec::new() };
        chains.retain(|chain| chain.steps.iter().any(|step| redoable.has(step)));
        redoable.chains = chains;
        Ok(Some(redoable))
    }

    pub fn has(&self, step: &Step) -> bool {
        !self.hunks_of(step).is_empty()
    }

    /// The hunks of a step that are put back. None stands for the whole step.
    pub fn hunks_of(&self, step: &Step) -> Vec<Option<usize>> {
        let undos = undos_for(self.agent, step).filter(|(_, undo)| is_same(*undo, self.undo));
        undos.map(|(hunk, _)| hunk).collect()
    }

    /// Whether this step is the undo itself.
    pub fn is_undo(&self, step: &Step) -> bool {
        matches!(step.by, chain::Author::Undo(undo) if is_same(undo, self.undo))
    }
}

/// The position differs if only some of a large undo's events were read.
fn is_same(one: Undo, other: Undo) -> bool {
    (one.agent, one.at) == (other.agent, other.at)
}

fn undos_for(agent: AgentId, step: &Step) -> impl Iterator<Item = (Option<usize>, Undo)> {
    let is_its_step =
        step.by.agent() == Some(agent) || step.by.calls().iter().any(|call| call.agent == agent);
    step.undos().filter(move |(_, undo)| !undo.is_restore && (is_its_step || undo.agent == agent))
}

pub fn can_redo(history: &History, agent: &Agent) -> Result<bool> {
    Ok(Redoable::of(history, agent)?.is_some())
}
