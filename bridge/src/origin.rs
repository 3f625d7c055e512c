//! Where a report comes from: by the environment, and by process ancestry.

use std::env;

use anyhow::{Result, ensure};
use subagents_core::event::{About, Event, Fact, Location, Origin, Process};
use subagents_core::limits;
use subagents_core::time::Time;

use crate::adapters::{Adapter, Hooked};
use crate::process::{self, Info};

/// A fact, and the harness's id for the child that it is about; none for the main agent.
pub type Told = (Option<String>, Fact);

/// What may stand between a harness and the hook or reporter that it starts.
const GO_BETWEENS: &[&str] = &["sh", "bash", "dash", "zsh", "fish", "ash", "timeout"];

pub fn from_env(harness: &str, root: &str, proxy: bool) -> Origin {
    from_variables(|name| env::var(name).ok(), harness, root, proxy)
}

fn from_variables(
    variable: impl Fn(&str) -> Option<String>,
    harness: &str,
    root: &str,
    proxy: bool,
) -> Origin {
    let session = variable("ZELLIJ_SESSION_NAME").filter(|name| !name.is_empty());
    let pane = variable("ZELLIJ_PANE_ID");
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
    let (process, location) = find(adapter);
    located(process, location)
}

/// The same for a hook. Where a daemon runs that, it also gives the pane that has it open.
pub fn locate_hook(adapter: &Adapter, hooked: &Hooked) -> (Vec<Told>, Option<Origin>) {
    let root = &hooked.root;
    let (process, location) = find(Some(adapter));
    let client = hooked.daemon_client.filter(|_| location.shared).and_then(|ask| ask(root).ok());
    let Some(client) = client.and_then(Info::of).filter(|client| is_harness(client, adapter))
    else {
        return (located(process, location), None);
    };
    let server = process::lineage(client.pid).find(|info| info.zellij_socket().is_some());
    let location = Location {
        server: server.map(|server| server.identity()),
        client: Some(client.identity()),
        ..Location::default()
    };
    let variables = process::environment(client.pid);
    let pane = from_variables(|name| variables.get(name).cloned(), adapter.name, root, false);
    (located(process, location), Some(pane))
}

fn located(process: Option<Process>, location: Location) -> Vec<Told> {
    let described = process.map(|_| Fact::Describe(About { process, ..About::default() }));
    let located = (location != Location::default()).then_some(Fact::Located(location));
    described.into_iter().chain(located).map(|fact| (None, fact)).collect()
}

fn find(adapter: Option<&Adapter>) -> (Option<Process>, Location) {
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
        client: None,
    };
    (harness.map(|(at, _)| above[at].identity()), location)
}

/// Where this process runs, when it is itself the agent.
pub fn own_location() -> Location {
    let mut ancestors = Vec::new();
    let server = process::ancestors().find(|info| {
        ancestors.push(info.pid);
        info.zellij_socket().is_some()
    });
    Location { server: server.map(|server| server.identity()), ancestors, ..Location::default() }
}

pub fn is_harness(info: &Info, adapter: &Adapter) -> bool {
    adapter.programs.iter().any(|program| info.runs(program))
}

fn is_daemon(info: &Info, adapter: &Adapter) -> bool {
    let arguments = process::arguments(info.pid);
    arguments.iter().skip(1).take(2).any(|word| adapter.daemon_words.contains(&word.as_str()))
}
