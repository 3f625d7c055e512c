//! Zellij, its files, and the sidebars that are running.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use subagents_core::event::{About, Ending, Fact};
use subagents_core::id::AgentId;
use subagents_core::wire::{Reply, Request};

use super::{Check, RUN_SETUP, staleness};
use crate::adapters::facts::Facts;
use crate::config::Config;
use crate::present::Present;
use crate::relay::Address;
use crate::setup::{self, Receipts};
use crate::{origin, process, zellij};

pub(super) const REPORTER: &str = "doctor";
const ARRIVES_WITHIN: Duration = Duration::from_secs(10);

pub fn installation(bridge: &Path, config: &Config, receipts: &Receipts) -> Vec<Check> {
    let version = match zellij::check_version() {
        Ok(version) => Check::ok("Zellij", format!("version {version}")),
        Err(error) => {
            let (major, minor) = zellij::OLDEST;
            Check::fault("Zellij", error, &format!("Install Zellij {major}.{minor} or newer."))
        }
    };
    let names = ["Plugin", "Layout", "Permission grant"]
        .into_iter()
        .chain(std::iter::repeat("Your layout"));
    let parts = setup::zellij::parts(bridge, config)
        .into_iter()
        .chain(setup::zellij::own_layouts(bridge, config, receipts));
    let files = names.zip(parts).map(|(name, part)| {
        let path = part.path.clone();
        match staleness(vec![part], receipts) {
            Ok(None) => Check::ok(name, path.display()),
            Ok(Some(_)) if path == zellij::grant::path() => Check::fault(
                name,
                format!("the sidebar's grant is missing from {}", path.display()),
                RUN_SETUP,
            ),
            Ok(Some(stale)) => Check::fault(name, stale, RUN_SETUP),
            Err(error) => Check::unreadable(name, &error),
        }
    });
    [version].into_iter().chain(files).collect()
}

/// A test row goes to the sidebar of the session that we run in. Other sessions are only asked.
pub fn sidebars() -> Vec<Check> {
    let own = std::env::var_os("ZELLIJ").and_then(|_| Address::above());
    let sessions =
        Present::load().map(|present| Address::all(&present.registry)).unwrap_or_default();
    let others = sessions
        .iter()
        .filter(|(_, other)| own.as_ref().is_none_or(|own| own.server != other.server));
    let mut checks: Vec<_> = others
        .map(|(name, other)| {
            verdict(&format!("Session {name}"), probe(other, None), "its sidebar answers")
        })
        .collect();
    checks.push(match own {
        Some(own) => verdict("Sidebar", send_test_row(&own), "a test row reached it"),
        None => Check::note("Sidebar", "no test row was sent, as this is not a Zellij pane", None),
    });
    checks
}

fn verdict(name: &str, result: Result<()>, success: &str) -> Check {
    let fix = "Start Zellij with `zellij --layout subagents`. If it asks for the plugin's permissions, answer y.";
    result.map_or_else(
        |error| Check::fault(name, format!("{error:#}"), fix),
        |()| Check::ok(name, success),
    )
}

fn send_test_row(address: &Address) -> Result<()> {
    probe(address, None)?;
    let (from, row) = (origin::from_env(REPORTER, "report", true), Some("test"));
    let about = About {
        name: Some("doctor's test".into()),
        process: process::myself(),
        ..About::default()
    };
    let mut facts = Facts::default();
    facts.tell(row, Fact::Start(about));
    facts.told.extend(origin::locate(None));
    facts.record(&from);
    let arrived = probe(address, Some(from.id(row)));
    facts.tell(row, Fact::End { status: Ending::Done, reason: None });
    facts.record(&from);
    arrived
}

fn probe(address: &Address, row: Option<AgentId>) -> Result<()> {
    let began = Instant::now();
    loop {
        match address
            .ask(Request::Probe(row), None)
            .context("no sidebar is running in this session")?
        {
            Reply::Refused(why) if began.elapsed() > ARRIVES_WITHIN => {
                bail!("the sidebar does not answer: {why}")
            }
            Reply::Refused(_) => std::thread::sleep(Duration::from_millis(50)),
            _ => return Ok(()),
        }
    }
}
