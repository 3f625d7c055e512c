//! Facts that nobody reports: a process that died, a checkout, and what only a transcript shows. Seeing the
//! same thing twice is harmless, so any monitor may record these.

use std::path::{Path, PathBuf};

use subagents_core::Time;
use subagents_core::event::{Ending, Event, Fact, Location, Origin, Process};
use subagents_core::tree::{Agent, State};
use subagents_harness::{Adapter, Observer};

use crate::adapters;
use crate::system::{System, git, process};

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
    let read = |it: Observer| (it.read)(&adapters::environment(system), agent, pane);
    let seen = adapter.observer.into_iter().flat_map(read);
    groups.chain(seen.map(|(at, fact)| agent.event(at, fact))).collect()
}

/// Its checkout, if that is not the one on record. An ended agent keeps the one that it had.
pub fn checkout(agent: &Agent, pane: &[Agent], at: Time) -> Option<Event> {
    let cwd = agent.cwd.as_deref().filter(|_| agent.is_local())?;
    let is_inherited = |main: &Agent| main.cwd == agent.cwd && main.checkout == agent.checkout;
    let main = agent.source_id.as_ref().map(|_| agent.origin.id(None));
    if !agent.is_live() && agent.checkout.is_some()
        || main.and_then(|id| pane.iter().find(|it| it.id == id)).is_some_and(is_inherited)
    {
        return None;
    }
    let found = git::checkout(Path::new(cwd));
    // A worktree that was removed is still where it worked.
    let is_news = found != agent.checkout && (found.is_some() || Path::new(cwd).exists());
    is_news.then(|| agent.event(agent.ended_at.unwrap_or(at), Fact::Checkout(found)))
}

/// The files whose change calls for another look at `agent`.
pub fn files(agent: &Agent) -> impl Iterator<Item = PathBuf> {
    let transcript = adapter(agent).and_then(|it| it.observer).map(|it| (it.files)(agent));
    let head = agent.checkout.as_ref().filter(|_| agent.is_local()).and_then(|it| it.head.as_ref());
    transcript.into_iter().flatten().chain(head.map(PathBuf::from))
}

fn adapter(agent: &Agent) -> Option<&'static Adapter> {
    subagents_harness::find(&agent.origin.harness).filter(|_| agent.is_local())
}
