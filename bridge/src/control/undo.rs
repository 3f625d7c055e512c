//! A person's undo, redo or restore: whose edits may be taken out now, and telling the parent.

use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail, ensure};
use subagents_core::event::Action;
use subagents_core::text;
use subagents_core::tree::{self, Agent, State};
use subagents_core::wire::Order;

use crate::changes::coverage::list;
use crate::changes::undo::{Direction, Plan, UndoLock, unfinished};
use crate::changes::{Scope, renames, root_of, spool};
use crate::control::orders;
use crate::monitor;
use crate::store::HistoryStore;
use crate::system::System;

/// More would crowd the parent's context.
const PATHS_TOLD: usize = 20;

pub enum Wanted {
    Undo(Scope),
    Redo,
    Restore(Scope),
}

pub fn check_is_here(agent: &Agent) -> Result<()> {
    if let Some(node) = &agent.origin.node {
        let name = &agent.name;
        let there = agent.source_id.as_ref().unwrap_or(&agent.origin.root);
        bail!("The files of {name} are on the node {node}. Run it there, for the agent {there}.");
    }
    Ok(())
}

/// An agent at work could write over the undo, or build on lines that are gone.
pub fn check(agents: &[Agent]) -> Result<()> {
    for agent @ Agent { name, .. } in agents {
        let id = agent.id.short();
        check_is_here(agent)?;
        if !agent.is_live() || agent.is_group || agent.is_stand_in {
            continue;
        }
        ensure!(
            agent.depth == 0,
            "{name} is still live. Stop it first: `zellij-subagents cancel {id}`."
        );
        ensure!(agent.state == State::Idle, "{name} is at work. Let its turn end first.");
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
    spool::require_synced(stored)?;
    // Waits for any undo that is being written now, whose note would look like that of a killed one.
    drop(UndoLock::acquire(system, stored)?);
    if let Some(cwd) = agents[0].cwd.clone().or(stored.history.main_of(&agents[0])?.cwd) {
        renames::follow_in(&mut stored.history, system.now(), &root_of(cwd.as_ref()))?;
    }
    let unfinished = unfinished::of_agent(system, &stored.history, agents[0].id)?;
    match wanted {
        Wanted::Undo(scope) => Plan::undo(&stored.history, agents, scope, &unfinished),
        Wanted::Redo => Plan::redo(&stored.history, &agents[0], &unfinished),
        Wanted::Restore(scope) => Plan::restore(&stored.history, agents, scope, &unfinished),
    }
}

/// Returns what to tell the person. If `interrupted` is set meanwhile, nothing is changed. `whose`
/// has the agents that the person named.
pub fn carry_out(
    system: System,
    stored: &mut HistoryStore,
    whose: &[Agent],
    plan: &Plan,
    by: &str,
    interrupted: &AtomicBool,
) -> Result<String> {
    // An agent may have been resumed while a person was deciding.
    let agents = monitor::agents(system)?;
    let mut told = Vec::new();
    for agent in whose {
        check(tree::subtree(&agents, agent.id).get(..1).unwrap_or_default())?;
        let parent = stored.history.ancestors(agent)?.into_iter().rfind(|above| !above.is_group);
        told.push(parent.unwrap_or_else(|| agent.clone()));
    }
    told.sort_by_key(|agent| agent.id);
    told.dedup_by_key(|agent| agent.id);
    UndoLock::acquire(system, stored)?.write(plan, by, interrupted)?;

    let name = list(&whose.iter().map(|agent| agent.name.clone()).collect());
    let paths: Vec<_> = plan.changed_paths().iter().map(|path| format!("{path:?}")).collect();
    if paths.is_empty() {
        return Ok(format!("No file had to be changed for {name}."));
    }

    let mut outcome = String::new();
    for told in told {
        let steer = Order::Steer { text: notice(whose, &told, plan, &paths) };
        outcome += &match orders::send(system, &agents, told.id, steer, Action::BY_NOTICE) {
            Ok(_) => format!(" {} is told at its next step.", told.name),
            Err(_) if told.is_live() && !told.is_stand_in => {
                format!(" {} could not be sent a notice, so tell it yourself.", told.name)
            }
            Err(_) => String::new(),
        };
    }

    let done = match plan.direction {
        Direction::Undo => "Undid",
        Direction::Redo => "Put back",
        Direction::Restore => "Restored",
    };
    let files = text::plural(paths.len(), "file");
    let earlier = match paths.len() - plan.listing().count() {
        0 => String::new(),
        count => format!(", of which {count} had been written before"),
    };
    let which = if plan.is_partial { "" } else { "the " };
    Ok(format!("{done} {which}edits of {name} in {files}{earlier}.{outcome}"))
}

/// What an agent's parent is told, or the agent itself if it has no parent.
fn notice(whose: &[Agent], told: &Agent, plan: &Plan, paths: &[String]) -> String {
    let verb = match plan.direction {
        Direction::Undo => "undid",
        Direction::Redo => "put back",
        Direction::Restore => "restored",
    };
    let each = whose.iter().map(|agent| {
        if agent.id == told.id {
            "your edits".to_owned()
        } else if agent.is_top_level() {
            format!("the edits of {:?}", agent.name)
        } else {
            format!("the edits of the subagent {:?}", agent.name)
        }
    });
    let share = if plan.is_partial { "some or all of " } else { "" };
    let whose = format!("{share}{}", Vec::from_iter(each).join(" and "));
    let files = text::plural(paths.len(), "file");
    let listed = paths[..paths.len().min(PATHS_TOLD)].join(", ");
    format!(
        "A person, the user, {verb} {whose} in {files}: {listed}. Read them again before you rely on them."
    )
}
