//! Each harness that is found: its files, its own settings, and its running processes.

use std::path::Path;
use std::thread;

use anyhow::Result;
use subagents_core::Agent;
use subagents_core::time::{Time, brief};
use subagents_files::{NAME, Part};
use subagents_harness::settings::{self, Integration};
use subagents_harness::{Adapter, Support};

use super::{Check, RUN_SETUP, echo, staleness};
use crate::control::connection;
use crate::monitor;
use crate::setup::{self, Receipts, version};
use crate::store::HistoryStore;
use crate::system::System;
use crate::system::process::{self, Info};
use crate::zellij::Server;

pub fn all(system: System, bridge: &Path, receipts: &Receipts, agents: &[Agent]) -> Vec<Check> {
    // Some harnesses take seconds to say their version, so all are asked at once.
    let mut found = Vec::new();
    for (adapter, integration) in setup::harnesses() {
        if setup::is_found(system, adapter, integration) {
            found.push((adapter, integration, thread::spawn(move || version::installed(adapter))));
        }
    }
    let stored = monitor::update_history(system).ok();

    let mut checks = Vec::new();
    for (adapter, integration, version) in found {
        let version = version.join().unwrap_or_default();
        let fault = find_fault(system, adapter, integration, version.as_deref(), bridge, receipts);
        checks.push(match fault {
            Ok(None) => connected(system, adapter, version.as_deref(), stored.as_ref()),
            Ok(Some(check)) => check,
            Err(error) => Check::unreadable(adapter.title, &error),
        });

        let parts = setup::parts(system, integration, bridge, None);
        let written_at = parts.iter().filter_map(|part| Some(receipts.get(&part.path)?.at));
        if let Some(set_up_at) = written_at.max() {
            checks.extend(needs_restart(system, adapter, set_up_at, agents));
        }
        checks.extend(unplaced(adapter, agents));
    }

    for adapter in subagents_harness::ALL {
        let has_agents = agents.iter().any(|agent| agent.origin.harness == adapter.name);
        if has_agents || setup::is_on_path(adapter) {
            checks.extend(unverified(adapter));
        }
    }
    checks
}

/// What is wrong with a harness's files or its settings, if anything.
fn find_fault(
    system: System,
    adapter: &Adapter,
    integration: &Integration,
    version: Option<&str>,
    bridge: &Path,
    receipts: &Receipts,
) -> Result<Option<Check>> {
    let title = adapter.title;
    let run_setup = format!("Run `zellij-subagents setup {}`.", adapter.name);
    let set_up_for = receipts.versions.get(adapter.name).map(String::as_str);
    let parts = setup::parts(system, integration, bridge, version.or(set_up_for));
    let was_set_up =
        parts.iter().any(|part| receipts.get(&part.path).is_some() || mentions_us(part));

    if let Some(mut stale) = staleness(parts, receipts)? {
        if !was_set_up {
            let detail = "it is installed, but not set up";
            return Ok(Some(Check::note(title, detail, Some(RUN_SETUP))));
        }
        if let Some((before, now)) = set_up_for.zip(version)
            && before != now
        {
            stale = format!("it was set up for version {before}, and is now {now}: {stale}");
        }
        return Ok(Some(Check::fault(title, stale, &run_setup)));
    }
    if let Some(obstacle) = setup::obstacle(system, integration, receipts)? {
        return Ok(Some(Check::fault(title, obstacle.what, &obstacle.fix)));
    }

    let command = match adapter.listener {
        Some(_) => settings::bridge_command(bridge, "listen", adapter.name),
        None => settings::hook_command(bridge, adapter.name),
    };
    if let Err(error) = echo::through(system, &command) {
        return Ok(Some(Check::fault(title, format!("{error:#}"), "Put the journal right first.")));
    }
    Ok(None)
}

fn mentions_us(part: &Part) -> bool {
    std::fs::read_to_string(&part.path).is_ok_and(|text| text.contains(NAME))
}

/// The check for a harness without a fault. Our test event does not pass through the harness, so
/// only a tested version can vouch for the harness itself.
fn connected(
    system: System,
    adapter: &Adapter,
    version: Option<&str>,
    stored: Option<&HistoryStore>,
) -> Check {
    let last_report =
        stored.map(|stored| stored.history.last_report(adapter.name, connection::RUN_PREFIX));
    let reported = match last_report {
        Some(Ok(Some(at))) => format!("it last reported {} ago", brief(system.now().since(at))),
        Some(Ok(None)) => "it has never reported".to_owned(),
        Some(Err(_)) | None => "the history cannot say when it last reported".to_owned(),
    };
    let check = if let Some(doubt) = version::doubt(version, adapter.tested) {
        Check::note(adapter.title, format!("set up; {doubt}; {reported}"), None)
    } else {
        let version = version.unwrap_or_default();
        Check::ok(adapter.title, format!("set up; version {version} is tested; {reported}"))
    };
    check.briefly(format!("set up; {reported}"))
}

/// A harness reads its hooks and extensions as it starts. So a process from before `setup` needs a
/// restart, unless it has reported.
fn needs_restart(
    system: System,
    adapter: &Adapter,
    set_up_at: Time,
    agents: &[Agent],
) -> Option<Check> {
    let reporting = reporting_pids(agents);
    let mut stale_pids = Vec::new();
    for (pid, age) in process::of_user() {
        if system.now() - age < set_up_at
            && let Some(info) = Info::of(pid)
            && info.has_terminal
            && info.runs_any(adapter.programs)
            && !reporting.contains(&info.pid)
            && Server::above_process(info.pid).is_some()
            && has_our_home(system, info.pid)
        {
            stale_pids.push(info.pid.to_string());
        }
    }
    if stale_pids.is_empty() {
        return None;
    }

    let pids = stale_pids.join(", ");
    let detail = format!("it was started before `setup`, and has not reported (pid {pids})");
    Some(Check::note(adapter.title, detail, Some(&format!("Restart {}.", adapter.title))))
}

/// A process with another home reads settings that our `setup` never wrote.
fn has_our_home(system: System, pid: u32) -> bool {
    process::environment(pid).get("HOME").is_none_or(|home| Path::new(home) == system.paths.home)
}

/// The processes of the live agents, and their parents, which may be the harnesses' launchers.
fn reporting_pids(agents: &[Agent]) -> Vec<u32> {
    let mut pids = Vec::new();
    for own in agents.iter().filter(|agent| agent.is_live()).filter_map(|agent| agent.process) {
        if let Some(launcher) = process::lineage(own.pid).take(2).last() {
            pids.extend([launcher.pid, own.pid]);
        }
    }
    pids
}

fn unplaced(adapter: &Adapter, agents: &[Agent]) -> Option<Check> {
    let has_unplaced = agents.iter().any(|agent| {
        agent.is_live()
            && agent.origin.harness == adapter.name
            && agent.origin.pane.is_some()
            && agent.pane.is_none()
    });
    if !has_unplaced {
        return None;
    }
    let detail = "its shared server names no pane for a conversation, which is listed as unplaced";
    let fix = "Open that conversation in a pane, and send it a prompt.";
    Some(Check::note(adapter.title, detail, Some(fix)))
}

fn unverified(adapter: &Adapter) -> Option<Check> {
    let mut names = Vec::new();
    for (name, support) in adapter.abilities.by_name() {
        if support == Support::Unverified {
            names.push(name);
        }
    }
    names.extend(adapter.unverified);
    if names.is_empty() {
        return None;
    }
    let detail = format!("unverified against the real program: {}", names.join(", "));
    Some(Check::note(adapter.title, detail, None))
}
