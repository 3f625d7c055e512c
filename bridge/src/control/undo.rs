//! A person's undo or redo: whose edits may be taken out now, and telling the parent.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail, ensure};
use subagents_core::text;
use subagents_core::tree::{self, Agent, State};
use subagents_core::wire::Order;

use crate::changes::undo::{Direction, Plan, UndoLock, unfinished};
use crate::control::orders;
use crate::monitor;
use crate::store::HistoryStore;
use crate::system::System;

/// More would crowd the parent's context.
const PATHS_TOLD: usize = 20;

pub enum Wanted {
    /// With paths, only the files at or below them.
    Undo(Vec<PathBuf>),
    Redo,
}

/// An agent at work could write over the undo, or build on lines that are gone.
pub fn check(agents: &[Agent]) -> Result<()> {
    for agent @ Agent { name, .. } in agents {
        let id = agent.id.short();
        if let Some(node) = &agent.origin.node {
            let there = agent.source_id.as_ref().unwrap_or(&agent.origin.root);
            bail!(
                "The files of {name} are on the node {node}. Run it there, for the agent {there}."
            );
        }
        match agent.depth {
            _ if !agent.is_live() || agent.group || agent.stand_in => {}
            0 => ensure!(agent.state == State::Idle, "{name} is at work. Let its turn end first."),
            _ => bail!("{name} is still live. Stop it first: `zellij-subagents cancel {id}`."),
        }
    }
    Ok(())
}

/// `agents` is one agent, perhaps followed by its descendants.
pub fn plan(
    system: System,
    stored: &mut HistoryStore,
    agents: &[Agent],
    wanted: &Wanted,
) -> Result<Plan> {
    // The note of one that is being written now is no sign of a kill.
    drop(UndoLock::acquire(system, stored)?);
    let unfinished = unfinished::of_agent(system, &stored.history, agents[0].id)?;
    match wanted {
        Wanted::Undo(only) => Plan::undo(&stored.history, agents, only, &unfinished),
        Wanted::Redo => Plan::redo(&stored.history, &agents[0], &unfinished),
    }
}

/// Returns what to tell the person. If `interrupted` is set meanwhile, nothing is changed.
pub fn carry_out(
    system: System,
    stored: &mut HistoryStore,
    agent: &Agent,
    plan: &Plan,
    by: &str,
    interrupted: &AtomicBool,
) -> Result<String> {
    // It may have been resumed while a person was deciding.
    let agents = monitor::agents(system)?;
    check(tree::subtree(&agents, agent.id).get(..1).unwrap_or_default())?;
    let above = stored.history.ancestors(agent)?.into_iter().rfind(|it| !it.group);
    UndoLock::acquire(system, stored)?.write(plan, by, interrupted)?;

    let name = &agent.name;
    let paths: Vec<_> = plan.changed_paths().iter().map(|path| format!("{path:?}")).collect();
    if paths.is_empty() {
        return Ok(format!("No file had to be changed for {name}."));
    }
    let (verb, done) = match plan.direction {
        Direction::Undo => ("undid", "Undid"),
        Direction::Redo => ("put back", "Put back"),
    };
    let files = text::plural(paths.len(), "file");
    let whose = if agent.parent.is_some() {
        format!("the edits of the subagent {name:?}")
    } else {
        "your edits".to_owned()
    };
    let listed = paths[..paths.len().min(PATHS_TOLD)].join(", ");
    let text = format!(
        "A person, the user, {verb} {whose} in {files}: {listed}. Read them again before you rely on them."
    );
    let told = above.as_ref().unwrap_or(agent);
    let outcome = match orders::send(system, &agents, told.id, Order::Steer { text }, by) {
        Ok(_) => format!(" {} is told at its next step.", told.name),
        Err(_) if told.is_live() && !told.stand_in => format!(" {} could not be told.", told.name),
        Err(_) => String::new(),
    };
    let earlier = match paths.len() - plan.listing().count() {
        0 => String::new(),
        count => format!(", of which {count} had been written before"),
    };
    Ok(format!("{done} the edits of {name} in {files}{earlier}.{outcome}"))
}
