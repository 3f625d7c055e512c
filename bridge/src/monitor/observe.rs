//! Facts that nobody reports: a process that died, a checkout, and what only a transcript shows.
//! Seeing the same thing twice is harmless, so any monitor may record these.

use std::path::{Path, PathBuf};

use subagents_core::Time;
use subagents_core::event::{Ending, Event, Fact, Location, Origin, Process, Question};
use subagents_core::registry::Registry;
use subagents_core::tree::{Agent, State};
use subagents_harness::Adapter;

use crate::adapters;
use crate::system::{System, git, process};

pub fn session_end(server: Process, at: Time) -> Option<Event> {
    if !process::is_gone(server) {
        return None;
    }
    Some(Event::new(at, Origin::default(), None, Fact::SessionEnd { server }))
}

/// The event to record if the agent's process, or the terminal program that had it open, has gone.
pub fn death(agent: &Agent, at: Time) -> Option<Event> {
    if !agent.is_local() || !agent.is_live() {
        return None;
    }
    let fact = if agent.process.is_some_and(process::is_gone) {
        end(Ending::Lost, "its process is gone")
    } else if !agent.client.is_some_and(process::is_gone) {
        return None;
    } else if agent.state == State::Idle && !outlasts_its_terminal(agent) {
        end(Ending::Done, "it was closed")
    } else if agent.pane.is_some() {
        // The harness's daemon goes on with the work, outside the pane.
        Fact::Located(Location { shared: true, client: agent.client, ..Location::default() })
    } else {
        return None;
    };
    Some(agent.event(at, fact))
}

fn outlasts_its_terminal(agent: &Agent) -> bool {
    local_adapter(agent).is_some_and(|adapter| adapter.attachments.is_some())
}

/// The event to record if the process that waited for an answer to the agent's question has gone,
/// as when a harness ends a hook at its time-out. The harness then opens its own dialog.
pub fn dropped_question(agent: &Agent, registry: &Registry) -> Option<Event> {
    let asked = agent.question.as_ref()?;
    if !agent.is_local() || !process::is_gone(asked.held_by?) {
        return None;
    }
    let question = registry.open_question(&agent.origin, agent.id, &asked.key)?;
    let fact = if asked.is_own() {
        Fact::Settled { key: asked.key.clone() }
    } else {
        Fact::Question(Question { answerable: false, held_by: None, ..question.clone() })
    };
    // Whatever the process recorded before it went must stand, even if that has not been read yet.
    Some(agent.event(asked.at.just_after(), fact))
}

fn end(status: Ending, reason: &str) -> Fact {
    Fact::End { status, reason: Some(reason.to_owned()) }
}

/// What the harness's own files add about `agent`. `pane` has all the agents of its pane.
pub fn transcript(system: System, agent: &Agent, pane: &[Agent]) -> Vec<Event> {
    let Some(adapter) = local_adapter(agent) else { return Vec::new() };
    let mut events = Vec::new();
    if let Some(groups) = adapter.groups {
        for (id, about) in groups(agent) {
            let fact = Fact::Describe(about);
            events.push(Event::new(system.now(), Origin::clone(&agent.origin), Some(id), fact));
        }
    }
    if let Some(observer) = adapter.observer {
        for (at, fact) in (observer.read)(&adapters::environment(system), agent, pane) {
            events.push(agent.event(at, fact));
        }
    }
    events
}

/// The agent's checkout, if it differs from the recorded one. An ended agent keeps its checkout.
pub fn checkout(agent: &Agent, pane: &[Agent], at: Time) -> Option<Event> {
    let cwd = Path::new(agent.cwd.as_deref()?);
    let is_final = !agent.is_live() && agent.checkout.is_some();
    if !agent.is_local() || is_final || inherits_checkout(agent, pane) {
        return None;
    }

    let found = git::checkout(cwd);
    if found.as_ref() == agent.checkout.as_deref() {
        return None;
    }
    // A worktree that was removed is still where the agent worked.
    if found.is_none() && !cwd.exists() {
        return None;
    }
    Some(agent.event(agent.ended_at.unwrap_or(at), Fact::Checkout(found)))
}

/// Whether the agent is a child that works where its main agent does. One that has ended no longer
/// follows its checkout, so a child that outlives it must.
fn inherits_checkout(agent: &Agent, pane: &[Agent]) -> bool {
    if agent.is_harness_main() {
        return false;
    }
    let main_id = agent.origin.id(None);
    let main = pane.iter().find(|other| other.id == main_id);
    main.is_some_and(|main| {
        let is_followed = main.is_live() || !agent.is_live();
        is_followed && main.cwd == agent.cwd && main.checkout == agent.checkout
    })
}

/// The files whose change calls for another look at `agent`.
pub fn files(agent: &Agent) -> impl Iterator<Item = PathBuf> {
    let observer = local_adapter(agent).and_then(|adapter| adapter.observer);
    let transcripts = observer.map(|observer| (observer.files)(agent));
    let git_head = match &agent.checkout {
        Some(checkout) if agent.is_local() => checkout.head.as_ref().map(PathBuf::from),
        _ => None,
    };
    transcripts.into_iter().flatten().chain(git_head)
}

/// None for an agent on a node, whose files are not on this machine.
fn local_adapter(agent: &Agent) -> Option<&'static Adapter> {
    if !agent.is_local() {
        return None;
    }
    subagents_harness::find(&agent.origin.harness)
}
