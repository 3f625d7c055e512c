//! Where a reporter runs, by its process ancestry.

use subagents_core::event::{About, Fact, Location, Origin, Process};
use subagents_harness::{Adapter, AgentFact, Environment, Served};

use crate::adapters::{self, HookNotes};
use crate::system::System;
use crate::system::process::{self, Info};
use crate::zellij::{Server, pane};

/// What may stand between a harness and the hook or reporter that it starts.
const WRAPPERS: &[&str] = &["sh", "bash", "dash", "zsh", "fish", "ash", "timeout"];

/// Facts about the main agent's process and its Zellij server. It reads the process table,
/// so hooks do this on rare events only.
pub fn reporter(adapter: Option<&Adapter>) -> Vec<AgentFact> {
    let (process, location) = find(adapter);
    located(process, location)
}

/// As `reporter`, for a hook. Where a daemon runs the hook, this also returns the pane that has the
/// conversation open.
pub fn hook(system: System, adapter: &Adapter, root: &str) -> (Vec<AgentFact>, Option<Origin>) {
    let (process, location) = find(Some(adapter));
    let client = match process {
        Some(process) if location.shared => daemons_client(system, adapter, root, process.pid),
        _ => None,
    };
    let pane = client.as_ref().and_then(|client| pane::of_process(client.pid));
    let Some((client, pane)) = client.zip(pane) else { return (located(process, location), None) };

    let location = Location {
        server: Server::above_process(client.pid).map(|server| server.process),
        client: Some(client.identity()),
        ..Location::default()
    };
    let pane = Origin { harness: adapter.name.to_owned(), root: root.to_owned(), ..pane };
    (located(process, location), Some(pane))
}

/// Whether this process was started by a harness that runs as a daemon, or under one.
pub fn is_in_daemon(adapter: &Adapter) -> bool {
    let (_, location) = find(Some(adapter));
    location.shared
}

/// The terminal program that has a conversation open, which a daemon runs in `process`.
pub fn daemons_client(
    system: System,
    adapter: &Adapter,
    conversation: &str,
    process: u32,
) -> Option<Info> {
    let notes = HookNotes { system, harness: adapter.name };
    let environment = Environment { notes: &notes, ..adapters::environment(system) };
    let pid = adapter.daemon_client?(&environment, Served { conversation, process }).ok()?;
    Info::of(pid).filter(|client| client.runs_any(adapter.programs))
}

fn located(process: Option<Process>, location: Location) -> Vec<AgentFact> {
    let mut facts = Vec::new();
    if process.is_some() {
        facts.push((None, Fact::Describe(About { process, ..About::default() })));
    }
    if location != Location::default() {
        facts.push((None, Fact::Located(location)));
    }
    facts
}

/// The harness's process, if it is recognised, and where that runs.
fn find(adapter: Option<&Adapter>) -> (Option<Process>, Location) {
    let Ancestry { above, server } = Ancestry::read();
    let mut location = Location { server, ..Location::default() };
    let Some(adapter) = adapter else { return (None, location) };
    let Some(index) = harness_among(&above, adapter) else { return (None, location) };

    location.ancestors = above[index + 1..].iter().map(|info| info.pid).collect();
    let mut own = above[index..].iter().take_while(|info| info.runs_any(adapter.programs));
    location.shared = own.any(|info| is_daemon(info, adapter));
    (Some(above[index].identity()), location)
}

/// Taking a passing process for the harness would end its rows, so the harness must be recognised,
/// with nothing but wrappers between it and this process.
fn harness_among(ancestors: &[Info], adapter: &Adapter) -> Option<usize> {
    for (index, info) in ancestors.iter().enumerate() {
        if info.runs_any(adapter.programs) {
            return Some(index);
        }
        if !WRAPPERS.contains(&info.name.as_str()) {
            break;
        }
    }
    None
}

/// Where this process runs, when it is itself the agent.
pub fn own_location() -> Location {
    let Ancestry { above, server } = Ancestry::read();
    let ancestors = above.iter().map(|info| info.pid).collect();
    Location { server, ancestors, ..Location::default() }
}

pub fn cwd() -> Option<String> {
    std::env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned())
}

struct Ancestry {
    /// This process's ancestors, the nearest first. If one is a Zellij server, it is the last.
    above: Vec<Info>,
    server: Option<Process>,
}

impl Ancestry {
    fn read() -> Self {
        let mut above = Vec::new();
        for info in process::ancestors() {
            let server = Server::of(&info).map(|server| server.process);
            above.push(info);
            if server.is_some() {
                return Self { above, server };
            }
        }
        Self { above, server: None }
    }
}

fn is_daemon(info: &Info, adapter: &Adapter) -> bool {
    let arguments = process::arguments(info.pid);
    arguments.iter().skip(1).take(2).any(|word| adapter.daemon_arguments.contains(&word.as_str()))
}
