//! Which orders an agent can take now. That depends on its connection, not on its harness's name.

use anyhow::{Result, bail, ensure};
use subagents_core::event::Connection;
use subagents_core::tree::{self, Agent};
use subagents_harness::{Abilities, Adapter, Support};

use crate::system::process;

/// Begins the conversation's id of a command under `run`.
pub const RUN_PREFIX: &str = "run:";
pub const OF_RUN: Connection = Connection {
    can_steer: false,
    can_cancel: true,
    cancel_waits: false,
    long_steers: false,
    is_headless: true,
    process: None,
};

/// What a harness's hooks or extension carry.
pub fn of_harness(adapter: &Adapter) -> Connection {
    let Abilities { steer, cancel, .. } = adapter.abilities;
    Connection {
        can_steer: steer != Support::No,
        can_cancel: cancel != Support::No,
        cancel_waits: cancel == Support::NextCall,
        ..Connection::default()
    }
}

fn of(agent: &Agent) -> Result<Connection> {
    let Agent { name, state, .. } = agent;
    ensure!(agent.is_live(), "{name} has already ended ({}); nothing was done.", state.as_str());
    ensure!(!agent.offline, "The link to {name}'s node is down.");
    if let Some(connection) = agent.connection {
        return Ok(connection);
    }
    // Hooks state their connection only at rare events, but any of them can carry an order.
    match adapter(agent) {
        Some(adapter) if adapter.listener.is_none() => Ok(of_harness(adapter)),
        _ => Ok(Connection::default()),
    }
}

/// A script that only names a harness has none of its hooks or extensions.
pub fn adapter(agent: &Agent) -> Option<&'static Adapter> {
    if agent.origin.reports_children_only {
        return None;
    }
    subagents_harness::find(&agent.origin.harness)
}

pub fn can_answer(agent: &Agent) -> Result<()> {
    of(agent)?;
    match &agent.question {
        Some(asked) if asked.answerable => Ok(()),
        None if agent.waiting_since.is_none() => {
            bail!("{} is not asking anything; nothing was done.", agent.name)
        }
        _ => {
            let title = adapter(agent).map_or("the program", |adapter| adapter.title);
            bail!(
                "This request cannot be answered from here. Use {title}'s own dialog in its pane."
            )
        }
    }
}

pub fn can_steer(agent: &Agent) -> Result<()> {
    let connection = of(agent)?;
    let name = &agent.name;
    ensure!(!agent.is_group, "{name} is a group of agents. Steer one of them.");
    ensure!(
        !connection.is_headless,
        "{name} is a headless command, which takes no messages once it runs."
    );
    carries(agent, connection, "steer", connection.can_steer)
}

/// Fails unless the first of these agents can be cancelled. They are in display order. Cancelling
/// a main agent, or a group, stops what is below it.
pub fn can_cancel(agents: &[Agent]) -> Result<()> {
    let agent = &agents[0];
    let connection = of(agent)?;
    if !is_only_a_parent(agent, connection) {
        return can_stop(agent);
    }

    // One descendant that can be stopped is enough.
    let descendants = &tree::subtree(agents, agent.id)[1..];
    let mut first_refusal = None;
    for child in descendants.iter().filter(|child| child.is_live() && !child.is_group) {
        let Err(why) = can_stop(child) else { return Ok(()) };
        first_refusal.get_or_insert(why);
    }
    if let Some(why) = first_refusal {
        return Err(why);
    }
    bail!("{} has no subagent at work. To stop it, use {}.", agent.name, own_controls(agent))
}

fn is_only_a_parent(agent: &Agent, connection: Connection) -> bool {
    agent.is_group || (agent.is_harness_main() && !connection.is_headless)
}

/// Whether a cancel would reach this agent itself.
pub fn can_stop(agent: &Agent) -> Result<()> {
    let connection = of(agent)?;
    let name = &agent.name;
    let is_child = !agent.is_harness_main();
    ensure!(!agent.is_group, "{name} is a group of agents.");
    if connection.is_headless {
        ensure!(!is_child, "{name} is inside a headless command; cancel that as a whole.");
    } else {
        ensure!(is_child, "{name} is a main agent. Use {}.", own_controls(agent));
    }
    carries(agent, connection, "cancel", connection.can_cancel)
}

/// Whether a cancel leaves the call that runs now alone, and denies the next.
pub fn cancel_waits(agent: &Agent) -> bool {
    of(agent).is_ok_and(|connection| connection.cancel_waits)
}

/// Why a cancelled agent may go on for a while.
pub fn warning(agent: &Agent) -> Option<String> {
    (agent.cancelling && cancel_waits(agent)).then(|| "its next call is denied".to_owned())
}

/// The orders that the first of these agents can take, as `ps` names them.
pub fn can(agents: &[Agent]) -> Vec<&'static str> {
    let agent = &agents[0];
    if !agent.is_live() {
        return Vec::new();
    }
    let checks = [
        ("answer", can_answer(agent)),
        ("steer", can_steer(agent)),
        ("cancel", can_cancel(agents)),
    ];
    checks.into_iter().filter(|(_, check)| check.is_ok()).map(|(order, _)| order).collect()
}

fn carries(agent: &Agent, connection: Connection, verb: &str, is_able: bool) -> Result<()> {
    let name = &agent.name;
    let controls = own_controls(agent);
    let title = adapter(agent).map_or("Its reporter", |adapter| adapter.title);
    ensure!(is_able, "{title} offers no way to {verb} {name} from outside. Use {controls}.");
    let is_gone = connection.process.is_some_and(process::is_gone);
    ensure!(!is_gone, "Nothing takes orders for {name} now. Use {controls}.");
    Ok(())
}

pub fn own_controls(agent: &Agent) -> &'static str {
    subagents_harness::find(&agent.origin.harness)
        .map_or("the program's own controls in its pane", |adapter| adapter.own_controls)
}
