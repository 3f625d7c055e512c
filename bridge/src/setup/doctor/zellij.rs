//! Zellij, its files, and the sidebars that are running.

use std::iter::repeat;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use subagents_core::AgentId;
use subagents_core::event::{About, Ending, Fact, Origin};
use subagents_core::wire::{RelayMessage, Reply};
use subagents_harness::facts::Facts;

use super::{Check, RUN_SETUP, staleness};
use crate::config::Config;
use crate::control::client;
use crate::ingest::{self, locate};
use crate::setup::Receipts;
use crate::store::LiveRegistry;
use crate::system::{System, process};
use crate::zellij::{self, Server, grant, install, pane, sidebar};

const ARRIVES_WITHIN: Duration = Duration::from_secs(10);

pub fn installation(
    system: System,
    bridge: &Path,
    config: &Config,
    receipts: &Receipts,
) -> Vec<Check> {
    let version = match zellij::check_version() {
        Ok(version) => {
            let detail = format!("version {version}");
            Check::ok("Zellij", &detail).briefly(detail)
        }
        Err(_) if !zellij::is_installed() => {
            let detail = "not installed; `zellij-subagents watch` shows the sidebar without it";
            Check::note("Zellij", detail, None).briefly(detail)
        }
        Err(error) => {
            let (major, minor) = zellij::OLDEST;
            Check::fault("Zellij", error, &format!("Install Zellij {major}.{minor} or newer."))
        }
    };
    let mut checks = vec![version];
    if receipts.is_empty() && install::is_left_to_start(system) {
        checks.push(Check::ok("Layout", "`start` brings the plugin and a layout of its own"));
        return checks;
    }

    // The names are in the order of `install::parts`.
    let names = ["Plugin", "Layout", "Permission grant"].into_iter().chain(repeat("Your layout"));
    let layouts = install::own_layouts(system, bridge, config, &receipts.layouts);
    let parts = install::parts(system, bridge, config).into_iter().chain(layouts);
    let is_upgraded = !install::earlier_plugins(system).is_empty();
    for (name, part) in names.zip(parts) {
        let path = part.path.clone();
        checks.push(match staleness(vec![part], receipts) {
            Ok(None) => Check::ok(name, path.display()),
            Ok(Some(_)) if path == grant::path(system) => {
                let detail = format!("the sidebar's grant is missing from {}", path.display());
                Check::fault(name, detail, RUN_SETUP)
            }
            Ok(Some(_)) if is_upgraded && path == sidebar::plugin_path(system) => {
                Check::fault(name, "it is out of date", RUN_SETUP)
            }
            Ok(Some(stale)) => Check::fault(name, stale, RUN_SETUP),
            Err(error) => Check::unreadable(name, &error),
        });
    }
    checks
}

/// A test row goes to the sidebar of the session that we run in. Other sessions are only asked.
pub fn sidebars(system: System, bridge: &Path) -> Vec<Check> {
    let own = if pane::is_inside() { Server::above() } else { None };
    let sessions =
        LiveRegistry::load(system).map(|live| Server::all(&live.registry)).unwrap_or_default();

    let mut checks = Vec::new();
    for (name, server) in &sessions {
        if own.as_ref().is_none_or(|own| own.process != server.process) {
            let title = format!("Session {name}");
            checks.push(verdict(&title, probe(server, None), "its sidebar answers"));
        }
    }
    checks.extend(sessions.iter().filter_map(|(name, server)| other_program(name, server, bridge)));
    if let Some(own) = own {
        checks.push(verdict("Sidebar", send_test_row(system, &own), "a test row reached it"));
    } else if zellij::is_installed() {
        let untested =
            Check::note("Sidebar", "no test row was sent, as this is not a Zellij pane", None);
        checks.push(untested.briefly("test it from a Zellij pane. Elsewhere, use `watch`"));
    }
    checks
}

/// A sidebar keeps the path that it began with, so an upgrade to another folder passes it by.
fn other_program(session: &str, server: &Server, bridge: &Path) -> Option<Check> {
    let program = process::arguments(client::relay_pid(server)?).into_iter().next()?;
    let real = which::which(&program).ok().and_then(|path| path.canonicalize().ok());
    if real == bridge.canonicalize().ok() {
        return None;
    }
    let detail = format!("its sidebar runs {program}, which is not this program");
    let fix = "Run `zellij-subagents setup`, then end that session and start a new one.";
    Some(Check::fault(&format!("Session {session}"), detail, fix))
}

fn verdict(name: &str, result: Result<()>, success: &str) -> Check {
    let Err(error) = result else { return Check::ok(name, success).briefly(success) };
    let fix = "Start Zellij with `zellij-subagents start`. If it asks for the plugin's permissions, answer y.";
    Check::fault(name, format!("{error:#}"), fix)
}

fn send_test_row(system: System, server: &Server) -> Result<()> {
    probe(server, None)?;

    let from = pane::children_only_origin("doctor", Origin::TEST_PREFIX);
    let row = Some("test");
    let about = About {
        name: Some("doctor's test".into()),
        process: process::myself(),
        ..About::default()
    };
    let mut facts = Facts::default();
    facts.push(row, Fact::Start(about));
    facts.items.extend(locate::reporter(None));
    ingest::record(system, &mut facts, &from);
    let arrived = probe(server, Some(from.id(row)));

    facts.push(row, Fact::End { status: Ending::Done, reason: None });
    ingest::record(system, &mut facts, &from);
    arrived
}

/// Waits until the relay's pipe is free, and has carried `row` if one is given.
fn probe(server: &Server, row: Option<AgentId>) -> Result<()> {
    let began = Instant::now();
    loop {
        let reply = client::ask(server, RelayMessage::Probe(row), None);
        match reply.context("no sidebar is running in this session")? {
            Reply::Refused(why) if began.elapsed() > ARRIVES_WITHIN => {
                bail!("the sidebar does not answer: {why}")
            }
            Reply::Refused(_) => std::thread::sleep(Duration::from_millis(50)),
            _ => return Ok(()),
        }
    }
}
