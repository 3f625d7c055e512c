//! Zellij, its files, and the sidebars that are running.

use std::iter::repeat;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use subagents_core::AgentId;
use subagents_core::event::{About, Ending, Fact, Origin};
use subagents_core::wire::{Reply, Request};
use subagents_harness::facts::Facts;

use super::{Check, RUN_SETUP, staleness};
use crate::config::Config;
use crate::control::client;
use crate::ingest::{self, locate};
use crate::setup::Receipts;
use crate::store::Present;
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
        Ok(version) => Check::ok("Zellij", format!("version {version}")),
        Err(error) => {
            let (major, minor) = zellij::OLDEST;
            Check::fault("Zellij", error, &format!("Install Zellij {major}.{minor} or newer."))
        }
    };
    let names = ["Plugin", "Layout", "Permission grant"].into_iter().chain(repeat("Your layout"));
    let layouts = install::own_layouts(system, bridge, config, &receipts.layouts);
    let parts = install::parts(system, bridge, config).into_iter().chain(layouts);
    let is_upgraded = !install::earlier_plugins(system).is_empty();
    let files = names.zip(parts).map(|(name, part)| {
        let path = part.path.clone();
        let no_grant = format!("the sidebar's grant is missing from {}", path.display());
        match staleness(vec![part], receipts) {
            Ok(None) => Check::ok(name, path.display()),
            Ok(Some(_)) if path == grant::path(system) => Check::fault(name, no_grant, RUN_SETUP),
            Ok(Some(_)) if is_upgraded && path == sidebar::plugin_path(system) => {
                Check::fault(name, "it is out of date", RUN_SETUP)
            }
            Ok(Some(stale)) => Check::fault(name, stale, RUN_SETUP),
            Err(error) => Check::unreadable(name, &error),
        }
    });
    [version].into_iter().chain(files).collect()
}

/// A test row goes to the sidebar of the session that we run in. Other sessions are only asked.
pub fn sidebars(system: System, bridge: &Path) -> Vec<Check> {
    let own = pane::is_inside().then(Server::above).flatten();
    let sessions =
        Present::load(system).map(|present| Server::all(&present.registry)).unwrap_or_default();
    let is_other = |it: &Server| own.as_ref().is_none_or(|own| own.process != it.process);
    let ask = |name, other| {
        verdict(system, &format!("Session {name}"), probe(other, None), "its sidebar answers")
    };
    let others = sessions.iter().filter(|(_, server)| is_other(server));
    let mut checks: Vec<_> = others.map(|(name, other)| ask(name, other)).collect();
    checks.extend(sessions.iter().filter_map(|(name, server)| other_program(name, server, bridge)));
    checks.push(match own {
        Some(own) => {
            verdict(system, "Sidebar", send_test_row(system, &own), "a test row reached it")
        }
        None => Check::note("Sidebar", "no test row was sent, as this is not a Zellij pane", None),
    });
    checks
}

/// A sidebar keeps the path that it began with, so an upgrade to another folder passes it by.
fn other_program(session: &str, server: &Server, bridge: &Path) -> Option<Check> {
    let program = process::arguments(client::relay_pid(server)?).into_iter().next()?;
    let real = which::which(&program).ok().and_then(|path| path.canonicalize().ok());
    let fix = "Run `zellij-subagents setup`, then end that session and start a new one.";
    let detail = format!("its sidebar runs {program}, which is not this program");
    (real != bridge.canonicalize().ok())
        .then(|| Check::fault(&format!("Session {session}"), detail, fix))
}

fn verdict(system: System, name: &str, result: Result<()>, success: &str) -> Check {
    let fix = format!(
        "Start Zellij with `{}`. If it asks for the plugin's permissions, answer y.",
        install::start_command(system)
    );
    result.map_or_else(
        |error| Check::fault(name, format!("{error:#}"), &fix),
        |()| Check::ok(name, success),
    )
}

fn send_test_row(system: System, server: &Server) -> Result<()> {
    probe(server, None)?;
    let (from, row) = (pane::origin("doctor", Origin::TEST_PREFIX, true), Some("test"));
    let (name, process) = (Some("doctor's test".into()), process::myself());
    let about = About { name, process, ..About::default() };
    let mut facts = Facts::default();
    facts.push(row, Fact::Start(about));
    facts.items.extend(locate::reporter(None));
    ingest::record(system, &mut facts, &from);
    let arrived = probe(server, Some(from.id(row)));
    facts.push(row, Fact::End { status: Ending::Done, reason: None });
    ingest::record(system, &mut facts, &from);
    arrived
}

fn probe(server: &Server, row: Option<AgentId>) -> Result<()> {
    let began = Instant::now();
    loop {
        let reply = client::ask(server, Request::Probe(row), None);
        match reply.context("no sidebar is running in this session")? {
            Reply::Refused(why) if began.elapsed() > ARRIVES_WITHIN => {
                bail!("the sidebar does not answer: {why}")
            }
            Reply::Refused(_) => std::thread::sleep(Duration::from_millis(50)),
            _ => return Ok(()),
        }
    }
}
