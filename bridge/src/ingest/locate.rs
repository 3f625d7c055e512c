//! Where a reporter runs, by its process ancestry.

use subagents_core::event::{About, Fact, Location, Origin, Process};
use subagents_harness::{Adapter, AgentFact, HookReport};

use crate::adapters;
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

/// The same for a hook. Where a daemon runs that, it also gives the pane that has it open.
pub fn hook(
    system: System,
    adapter: &Adapter,
    report: &HookReport,
) -> (Vec<AgentFact>, Option<Origin>) {
    let root = &report.root;
    let (process, location) = find(Some(adapter));
    let ask = report.daemon_client.filter(|_| location.shared);
    let client = ask.and_then(|ask| ask(&adapters::environment(system), root).ok());
    let Some(client) = client.and_then(Info::of).filter(|client| client.runs_any(adapter.programs))
    else {
        return (located(process, location), None);
    };
    let location = Location {
        server: Server::above_process(client.pid).map(|server| server.process),
        client: Some(client.identity()),
        ..Location::default()
    };
    let (harness, root) = (adapter.name.to_owned(), root.clone());
    let pane = Origin { harness, root, ..pane::of_process(client.pid) };
    (located(process, location), Some(pane))
}

fn located(process: Option<Process>, location: Location) -> Vec<AgentFact> {
    let described = process.map(|_| Fact::Describe(About { process, ..About::default() }));
    let located = (location != Location::default()).then_some(Fact::Located(location));
    described.into_iter().chain(located).map(|fact| (None, fact)).collect()
}

fn find(adapter: Option<&Adapter>) -> (Option<Process>, Location) {
    let mut above = Vec::new();
    let server = process::ancestors().find(|info| {
        above.push(info.clone());
        Server::of(info).is_some()
    });
    // Taking a passing process for the harness would end its rows, so it must be recognised.
    let starter = above.iter().position(|info| {
        adapter.is_some_and(|adapter| info.runs_any(adapter.programs))
            || !WRAPPERS.contains(&info.name.as_str())
    });
    let harness =
        starter.zip(adapter).filter(|(at, adapter)| above[*at].runs_any(adapter.programs));
    let location = Location {
        server: server.map(|server| server.identity()),
        ancestors: harness
            .map_or(Vec::new(), |(at, _)| above[at + 1..].iter().map(|p| p.pid).collect()),
        shared: harness.is_some_and(|(at, adapter)| {
            let mut own = above[at..].iter().take_while(|info| info.runs_any(adapter.programs));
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
        Server::of(info).is_some()
    });
    Location { server: server.map(|server| server.identity()), ancestors, ..Location::default() }
}

fn is_daemon(info: &Info, adapter: &Adapter) -> bool {
    let arguments = process::arguments(info.pid);
    arguments.iter().skip(1).take(2).any(|word| adapter.daemon_arguments.contains(&word.as_str()))
}
