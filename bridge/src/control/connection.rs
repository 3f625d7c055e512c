//! Which orders an agent can take now. That depends on its connection, not on its harness's name.

use anyhow::{Result, bail, ensure};
use subagents_core::Agent;
use subagents_core::event::Connection;
use subagents_harness::{Abilities, Adapter, Support};

use crate::system::process;

/// Begins the conversation's id of a command under `run`.
pub const RUN_PREFIX: &str = "run:";
pub const OF_RUN: Connection =
    Connection { steer: false, cancel: true, command: true, process: None };

/// What a harness's hooks or extension carry.
pub fn of_harness(adapter: &Adapter) -> Connection {
    let Abilities { steer, cancel, .. } = adapter.abilities;
    let [steer, cancel] = [steer, cancel].map(|support| support != Support::No);
    Connection { steer, cancel, ..Connection::default() }
}

fn of(agent: &Agent) -> Result<Connection> {
    let Agent { name, state, origin, .. } = agent;
    ensure!(agent.is_live(), "{name} has already ended ({}); nothing was done.", state.word());
    ensure!(!agent.offline, "The link to {name}'s node is down.");
    // A bridge of an earlier release, such as a node's, does not say.
    let usual = || match origin.root.starts_with(RUN_PREFIX) {
        true => OF_RUN,
        false => adapter(agent).map(of_harness).unwrap_or_default(),
    };
    Ok(agent.connection.unwrap_or_else(usual))
}

/// A script that only names a harness has none of its hooks or extensions.
fn adapter(agent: &Agent) -> Option<&'static Adapter> {
    subagents_harness::find(&agent.origin.harness).filter(|_| !agent.origin.proxy)
}

pub fn can_answer(agent: &Agent) -> Result<()> {
    of(agent)?;
    match &agent.question {
        Some(asked) if asked.answerable => Ok(()),
        None if agent.waiting_since.is_none() => {
            bail!("{} is not asking anything; nothing was done.", agent.name)
        }
        _ => bail!("This request cannot be answered from here. Use {}.", own_controls(agent)),
    }
}

pub fn can_steer(agent: &Agent) -> Result<()> {
    let (connection, name) = (of(agent)?, &agent.name);
    let Connection { command, steer, .. } = connection;
    ensure!(!command, "{name} is a headless command, which takes no messages once it runs.");
    carries(agent, connection, "steer", steer)
}

pub fn can_cancel(agent: &Agent) -> Result<()> {
    let (connection, name) = (of(agent)?, &agent.name);
    match (connection.command, agent.source_id.is_some()) {
        (true, true) => bail!("{name} is inside a headless command; cancel that as a whole."),
        (false, false) => bail!("{name} is a main agent. Use {}.", own_controls(agent)),
        _ => carries(agent, connection, "cancel", connection.cancel),
    }
}

fn carries(agent: &Agent, connection: Connection, verb: &str, is_able: bool) -> Result<()> {
    let (name, controls) = (&agent.name, own_controls(agent));
    let title = adapter(agent).map_or("Its reporter", |adapter| adapter.title);
    ensure!(is_able, "{title} offers no way to {verb} {name} from outside. Use {controls}.");
    let is_gone = connection.process.is_some_and(process::is_gone);
    ensure!(!is_gone, "Nothing takes orders for {name} now. Use {controls}.");
    Ok(())
}

pub fn own_controls(agent: &Agent) -> &'static str {
    subagents_harness::find(&agent.origin.harness)
        .map_or("the program's own controls in its pane", |it| it.own_controls)
}
