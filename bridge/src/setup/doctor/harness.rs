//! Each harness that is found: its files, its own settings, and its running processes.

use std::path::Path;

use anyhow::Result;
use subagents_core::Agent;
use subagents_core::event::Process;
use subagents_core::time::{Time, brief};
use subagents_harness::settings::{self, Integration, Part};
use subagents_harness::{Adapter, Support};

use super::{Check, echo, staleness};
use crate::control::connection;
use crate::monitor;
use crate::setup::{self, Receipts, version};
use crate::store::HistoryStore;
use crate::system::System;
use crate::system::process::{self, Info};
use crate::zellij::Server;

pub fn all(system: System, bridge: &Path, receipts: &Receipts, agents: &[Agent]) -> Vec<Check> {
    let mut checks = Vec::new();
    let found = setup::harnesses().filter(|(adapter, it)| setup::is_found(system, adapter, it));
    // Some take seconds to say their version, so all are asked at once.
    let ask = |adapter| std::thread::spawn(move || version::installed(adapter));
    let found: Vec<_> = found.map(|(adapter, it)| (adapter, it, ask(adapter))).collect();
    let stored = monitor::update_history(system);
    for (adapter, integration, version) in found {
        let version = version.join().unwrap_or_default();
        let found = fault(system, adapter, integration, version.as_deref(), bridge, receipts);
        checks.push(match found {
            Ok(None) => connected(system, adapter, version.as_deref(), stored.as_ref().ok()),
            Ok(Some(check)) => check,
            Err(error) => Check::unreadable(adapter.title, &error),
        });
        let parts = setup::parts(system, integration, bridge, None);
        let installed = parts.iter().filter_map(|part| Some(receipts.get(&part.path)?.at)).max();
        checks.extend(installed.and_then(|at| restart(system, adapter, at, agents)));
        let is_unplaced = |agent: &Agent| {
            agent.is_live()
                && agent.origin.harness == adapter.name
                && agent.origin.pane.is_some()
                && agent.pane.is_none()
        };
        checks.extend(agents.iter().any(is_unplaced).then(|| {
            let fix = "Open that conversation in a pane, and send it a prompt.";
            let what =
                "its shared server names no pane for a conversation, which is listed as unplaced";
            Check::note(adapter.title, what, Some(fix))
        }));
    }
    let is_in_use = |adapter: &&Adapter| {
        setup::is_on_path(adapter)
            || agents.iter().any(|agent| agent.origin.harness == adapter.name)
    };
    checks.extend(subagents_harness::ALL.iter().copied().filter(is_in_use).filter_map(unverified));
    checks
}

/// What is wrong with its files or its settings, if anything.
fn fault(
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
    let mentions_us = |part: &Part| {
        std::fs::read_to_string(&part.path).is_ok_and(|text| text.contains(settings::NAME))
    };
    let was_set_up =
        parts.iter().any(|part| receipts.get(&part.path).is_some() || mentions_us(part));
    if let Some(mut stale) = staleness(parts, receipts)? {
        if let Some((before, now)) = set_up_for.zip(version)
            && before != now
        {
            stale = format!("it was set up for version {before}, and is now {now}: {stale}");
        }
        let unused = Check::note(title, "it is installed, but not set up", Some(&run_setup));
        return Ok(Some(if was_set_up { Check::fault(title, stale, &run_setup) } else { unused }));
    }
    if let Some(obstacle) = setup::obstacle(system, integration, receipts)? {
        return Ok(Some(Check::fault(title, obstacle.what, &obstacle.fix)));
    }
    let command = match adapter.listener {
        Some(_) => settings::bridge_command(bridge, "listen", adapter.name),
        None => settings::hook_command(bridge, adapter.name),
    };
    let failed = echo::through(system, &command).err();
    Ok(failed
        .map(|error| Check::fault(title, format!("{error:#}"), "Put the journal right first.")))
}

/// Our test event does not pass through the harness, so only its version can vouch for that.
fn connected(
    system: System,
    adapter: &Adapter,
    version: Option<&str>,
    stored: Option<&HistoryStore>,
) -> Check {
    let reported =
        match stored.map(|it| it.history.last_report(adapter.name, connection::RUN_PREFIX)) {
            Some(Ok(Some(at))) => format!("it last reported {} ago", brief(system.now().since(at))),
            Some(Ok(None)) => "it has never reported".to_owned(),
            _ => "the history cannot say when it last reported".to_owned(),
        };
    match version::doubt(version, adapter.tested) {
        None => {
            let version = version.unwrap_or_default();
            Check::ok(adapter.title, format!("set up; version {version} is tested; {reported}"))
        }
        Some(doubt) => Check::note(adapter.title, format!("set up; {doubt}; {reported}"), None),
    }
}

/// A harness reads its hooks and extensions as it starts. One that has reported since has them.
fn restart(system: System, adapter: &Adapter, installed: Time, agents: &[Agent]) -> Option<Check> {
    let with_launcher = |own: Process| process::lineage(own.pid).take(2).last().zip(Some(own));
    let live = agents.iter().filter(|agent| agent.is_live());
    let reporting: Vec<_> = live.filter_map(|agent| with_launcher(agent.process?)).collect();
    let has_reported = |info: &Info| {
        reporting.iter().any(|(launcher, own)| [launcher.pid, own.pid].contains(&info.pid))
    };
    let older = process::of_user().into_iter().filter(|(_, age)| system.now() - *age < installed);
    let stale = older.filter_map(|(pid, _)| Info::of(pid)).filter(|info| {
        info.has_terminal
            && info.runs_any(adapter.programs)
            && !has_reported(info)
            && Server::above_process(info.pid).is_some()
    });
    let pids: Vec<_> = stale.map(|info| info.pid.to_string()).collect();
    let detail =
        format!("it was started before `setup`, and has not reported (pid {})", pids.join(", "));
    (!pids.is_empty())
        .then(|| Check::note(adapter.title, detail, Some(&format!("Restart {}.", adapter.title))))
}

fn unverified(adapter: &Adapter) -> Option<Check> {
    let abilities = adapter.abilities.by_name().into_iter();
    let unverified = abilities.filter(|(_, support)| *support == Support::Unverified);
    let names: Vec<_> =
        unverified.map(|(name, _)| name).chain(adapter.unverified.iter().copied()).collect();
    let detail = format!("unverified against the real program: {}", names.join(", "));
    (!names.is_empty()).then(|| Check::note(adapter.title, detail, None))
}
