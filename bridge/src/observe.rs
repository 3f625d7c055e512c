//! Facts that nobody reports: a process that died, and what only a transcript shows.

use std::path::PathBuf;

use subagents_core::event::{Ending, Event, Fact, Location, Origin, Process};
use subagents_core::registry::Registry;
use subagents_core::tree::{Agent, State};

use crate::adapters::{self, Observer};
use crate::{clock, process};

/// Seeing the same thing twice is harmless, so any reader may append these.
pub fn everything(registry: &Registry, agents: &[Agent]) -> Vec<Event> {
    let mut seen = ended_sessions(registry);
    seen.extend(agents.iter().flat_map(|agent| records(agent, agents)));
    seen.extend(agents.iter().filter_map(death));
    seen
}

pub fn ended_sessions(registry: &Registry) -> Vec<Event> {
    let open = registry.sessions().filter(|s| s.node.is_none() && s.ended_at.is_none());
    let ended = open.filter(|session| process::is_gone(session.server));
    let end =
        |server| Event::new(clock::now(), Origin::default(), None, Fact::SessionEnd { server });
    ended.map(|session| end(session.server)).collect()
}

/// What follows if its process, or the terminal program that had it open, has gone.
pub fn death(agent: &Agent) -> Option<Event> {
    let is_gone = |process: Option<Process>| {
        is_ours(agent) && agent.is_live() && process.is_some_and(process::is_gone)
    };
    let end = |status, reason: &str| Fact::End { status, reason: Some(reason.to_owned()) };
    let fact = match (is_gone(agent.process), is_gone(agent.client)) {
        (true, _) => end(Ending::Lost, "its process is gone"),
        (_, true) if agent.state == State::Idle => end(Ending::Done, "its terminal closed"),
        // Its daemon goes on with the work.
        (_, true) => {
            Fact::Located(Location { shared: true, client: agent.client, ..Location::default() })
        }
        _ => return None,
    };
    let is_news = agent.pane.is_some() || !matches!(fact, Fact::Located(_));
    is_news.then(|| Event::new(clock::now(), agent.origin.clone(), agent.source_id.clone(), fact))
}

/// What the harness's own files add about `agent`. `around` holds at least its pane's agents.
pub fn records(agent: &Agent, around: &[Agent]) -> Vec<Event> {
    let seen = observer(agent).map(|observer| (observer.read)(agent, around)).unwrap_or_default();
    let event = |(at, fact)| Event::new(at, agent.origin.clone(), agent.source_id.clone(), fact);
    let groups = adapters::find(&agent.origin.harness).and_then(|adapter| adapter.groups);
    let groups = groups.filter(|_| is_ours(agent)).into_iter().flat_map(|groups| groups(agent));
    let group = |(id, about)| {
        Event::new(clock::now(), agent.origin.clone(), Some(id), Fact::Describe(about))
    };
    groups.map(group).chain(seen.into_iter().map(event)).collect()
}

/// A node's paths and pids mean nothing here, and must not make us read a file.
pub fn is_ours(agent: &Agent) -> bool {
    agent.origin.node.is_none()
}

/// The files whose change calls for another look at `agent`'s records.
pub fn files(agent: &Agent) -> Vec<PathBuf> {
    observer(agent).map(|observer| (observer.files)(agent)).unwrap_or_default()
}

fn observer(agent: &Agent) -> Option<Observer> {
    adapters::find(&agent.origin.harness)?.observer.filter(|_| is_ours(agent))
}
