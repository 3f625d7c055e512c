//! Where a report comes from: by the environment, and by process ancestry.

use std::env;

use anyhow::{Result, ensure};
use subagents_core::event::{About, Event, Fact, Location, Origin};
use subagents_core::limits;
use subagents_core::time::Time;

use crate::adapters::Adapter;
use crate::process::{self, Info};

/// A fact, and the harness's id for the child that it is about; none for the main agent.
pub type Told = (Option<String>, Fact);

/// What may stand between a harness and the hook or reporter that it starts.
const GO_BETWEENS: &[&str] = &["sh", "bash", "dash", "zsh", "fish", "ash", "timeout"];

pub fn from_env(harness: &str, root: &str, proxy: bool) -> Origin {
    let session = env::var("ZELLIJ_SESSION_NAME").ok().filter(|name| !name.is_empty());
    let pane = env::var("ZELLIJ_PANE_ID").ok();
    let pane = pane.and_then(|id| id.trim().trim_start_matches("terminal_").parse().ok());
    let (harness, root) = (harness.to_owned(), root.to_owned());
    let pane = pane.filter(|_| session.is_some());
    Origin { pane, session, harness, root, proxy, ..Origin::default() }
}

/// The session and pane of this process, with no reporter.
pub(crate) fn here() -> Origin {
    from_env("", "", false)
}

pub fn stamp(at: Time, from: &Origin, facts: impl IntoIterator<Item = Told>) -> Vec<Event> {
    stamp_each(at, facts.into_iter().map(|(agent, fact)| (from.clone(), agent, fact)))
}

/// Stamps facts a microsecond apart, so that their order survives any later shuffling.
pub fn stamp_each(
    at: Time,
    facts: impl Iterator<Item = (Origin, Option<String>, Fact)>,
) -> Vec<Event> {
    let event = |((from, agent, fact), nth)| Event::new(Time(at.0 + nth), from, agent, fact);
    facts.zip(0_i64..).map(event).collect()
}

pub fn check_id(id: &str) -> Result<()> {
    ensure!(!id.is_empty(), "an id cannot be empty");
    let most = limits::ID_CHARS;
    ensure!(id.chars().nth(most).is_none(), "an id is longer than {most} characters");
    Ok(())
}

/// Facts about the main agent's process and its Zellij server. It reads the process table,
/// so hooks do this on rare events only.
pub fn locate(adapter: Option<&Adapter>) -> Vec<Told> {
    let mut above = Vec::new();
    let server = process::ancestors().find(|info| {
        above.push(info.clone());
        info.zellij_socket().is_some()
    });
    // Taking a passing process for the harness would end its rows, so it must be recognised.
    let starter = above.iter().position(|info| {
        adapter.is_some_and(|adapter| is_harness(info, adapter))
            || !GO_BETWEENS.contains(&info.name.as_str())
    });
    let harness = starter.zip(adapter).filter(|(at, adapter)| is_harness(&above[*at], adapter));
    let location = Location {
        server: server.map(|server| server.identity()),
        ancestors: harness
            .map_or(Vec::new(), |(at, _)| above[at + 1..].iter().map(|p| p.pid).collect()),
        shared: harness.is_some_and(|(at, adapter)| {
            let mut own = above[at..].iter().take_while(|info| is_harness(info, adapter));
            own.any(|info| is_daemon(info, adapter))
        }),
    };
    let process = harness.map(|(at, _)| above[at].identity());
    let described = process.map(|_| Fact::Describe(About { process, ..About::default() }));
    let located = (location != Location::default()).then_some(Fact::Located(location));
    described.into_iter().chain(located).map(|fact| (None, fact)).collect()
}

/// Where this process runs, when it is itself the agent.
pub fn own_location() -> Location {
    let mut ancestors = Vec::new();
    let server = process::ancestors().find(|info| {
        ancestors.push(info.pid);
        info.zellij_socket().is_some()
    });
    Location { server: server.map(|server| server.identity()), ancestors, shared: false }
}

pub fn is_harness(info: &Info, adapter: &Adapter) -> bool {
    adapter.programs.iter().any(|program| info.runs(program))
}

fn is_daemon(info: &Info, adapter: &Adapter) -> bool {
    let arguments = process::arguments(info.pid);
    arguments.iter().skip(1).take(2).any(|word| adapter.daemon_words.contains(&word.as_str()))
}
