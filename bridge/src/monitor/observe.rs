//! Facts that nobody reports: a process that died, and what only a transcript shows. Seeing the
//! same thing twice is harmless, so any monitor may record these.

use std::path::PathBuf;

use subagents_core::Time;
use subagents_core::event::{Ending, Event, Fact, Location, Origin, Process};
use subagents_core::tree::{Agent, State};
use subagents_harness::{Adapter, Observer};

use crate::system::{System, process};

pub fn session_end(server: Process, at: Time) -> Option<Event> {
    let end = Event::new(at, Origin::default(), None, Fact::SessionEnd { server });
    process::is_gone(server).then_some(end)
}

/// What follows if its process, or the terminal program that had it open, has gone.
pub fn death(agent: &Agent, at: Time) -> Option<Event> {
    let is_gone = |process: Option<Process>| {
        agent.is_local() && agent.is_live() && process.is_some_and(process::is_gone)
    };
    let end = |status, reason: &str| Fact::End { status, reason: Some(reason.to_owned()) };
    let fact = match (is_gone(agent.process), is_gone(agent.client)) {
        (true, _) => end(Ending::Lost, "its process is gone"),
        (_, true) if agent.state == State::Idle => end(Ending::Done, "it was closed"),
        // Its daemon goes on with the work.
        (_, true) => {
            Fact::Located(Location { shared: true, client: agent.client, ..Location::default() })
        }
        _ => return None,
    };
    let is_news = agent.pane.is_some() || !matches!(fact, Fact::Located(_));
    is_news.then(|| agent.event(at, fact))
}

/// What the harness's own files add about `agent`, among the agents of its pane.
pub fn transcript(system: System, agent: &Agent, pane: &[Agent]) -> Vec<Event> {
    let Some(adapter) = adapter(agent) else { return Vec::new() };
    let group = |(id, about)| {
        Event::new(system.now(), agent.origin.clone(), Some(id), Fact::Describe(about))
    };
    let groups = adapter.groups.into_iter().flat_map(|groups| groups(agent)).map(group);
    let read = |it: Observer| (it.read)(&system.environment(), agent, pane);
    let seen = adapter.observer.into_iter().flat_map(read);
    groups.chain(seen.map(|(at, fact)| agent.event(at, fact))).collect()
}

/// The files whose change calls for another look at `agent`'s transcript.
pub fn files(agent: &Agent) -> Vec<PathBuf> {
    adapter(agent).and_then(|it| it.observer).map_or(Vec::new(), |it| (it.files)(agent))
}

fn adapter(agent: &Agent) -> Option<&'static Adapter> {
    subagents_harness::find(&agent.origin.harness).filter(|_| agent.is_local())
}
