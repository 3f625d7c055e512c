//! Each harness that is found: its files, its own settings, and its running processes.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use subagents_core::time::{Time, brief};
use subagents_core::tree::Agent;

use super::{Check, echo, staleness, version};
use crate::adapters::{self, Adapter, Support};
use crate::process::{self, Info};
use crate::record::Recorder;
use crate::setup::{self, Integration, Receipts};
use crate::{clock, origin, run};

pub fn all(bridge: &Path, receipts: &Receipts, agents: &[Agent]) -> Vec<Check> {
    let mut checks = Vec::new();
    let found = setup::harnesses().filter(|(adapter, it)| setup::is_found(adapter, it));
    // Some take seconds to say their version, so all are asked at once.
    let ask = |adapter| std::thread::spawn(move || version::installed(adapter));
    let found: Vec<_> = found.map(|(adapter, it)| (adapter, it, ask(adapter))).collect();
    let recorder = Recorder::up_to_date();
    for (adapter, integration, version) in found {
        let version = version.join().unwrap_or_default();
        checks.push(match fault(adapter, integration, bridge, receipts) {
            Ok(None) => connected(adapter, version.as_deref(), recorder.as_ref().ok()),
            Ok(Some(check)) => check,
            Err(error) => Check::unreadable(adapter.title, &error),
        });
        let parts = (integration.parts)(&integration.home(), bridge);
        let installed = parts.iter().filter_map(|part| Some(receipts.get(&part.path)?.at)).max();
        checks.extend(installed.and_then(|at| restart(adapter, at, agents)));
        let is_unplaced = |agent: &Agent| {
            agent.is_live()
                && agent.origin.harness == adapter.name
                && agent.origin.pane.is_some()
                && agent.pane.is_none()
        };
        checks.extend(agents.iter().any(is_unplaced).then(|| {
            let fix = "Open that conversation in a pane, and send it a prompt.";
            Check::note(
                adapter.title,
                "its shared server names no pane for a conversation, which is listed as unplaced",
                Some(fix),
            )
        }));
    }
    let is_in_use = |adapter: &&Adapter| {
        setup::is_on_path(adapter)
            || agents.iter().any(|agent| agent.origin.harness == adapter.name)
    };
    checks.extend(adapters::ALL.iter().copied().filter(is_in_use).filter_map(unverified));
    checks
}

/// What is wrong with its files or its settings, if anything.
fn fault(
    adapter: &Adapter,
    integration: &Integration,
    bridge: &Path,
    receipts: &Receipts,
) -> Result<Option<Check>> {
    let (home, title) = (integration.home(), adapter.title);
    let run_setup = format!("Run `zellij-subagents setup {}`.", adapter.name);
    let parts = (integration.parts)(&home, bridge);
    let mentions_us = |part: &setup::Part| {
        std::fs::read_to_string(&part.path).is_ok_and(|text| text.contains(setup::NAME))
    };
    let was_set_up =
        parts.iter().any(|part| receipts.get(&part.path).is_some() || mentions_us(part));
    match staleness(parts, receipts)? {
        Some(stale) if was_set_up => return Ok(Some(Check::fault(title, stale, &run_setup))),
        Some(_) => {
            return Ok(Some(Check::note(
                title,
                "it is installed, but not set up",
                Some(&run_setup),
            )));
        }
        None => {}
    }
    if let Some(obstacle) = (integration.obstacle)(&home)? {
        return Ok(Some(Check::fault(title, obstacle.what, &obstacle.fix)));
    }
    let command = match adapter.listener {
        Some(_) => setup::bridge_command(bridge, "listen", adapter.name),
        None => setup::hook_command(bridge, adapter.name),
    };
    let failed = echo::through(&command).err();
    Ok(failed
        .map(|error| Check::fault(title, format!("{error:#}"), "Put the journal right first.")))
}

/// Our test event does not pass through the harness, so only its version can vouch for that.
fn connected(adapter: &Adapter, version: Option<&str>, recorder: Option<&Recorder>) -> Check {
    let reported = match recorder.map(|it| it.history.last_report(adapter.name, run::ROOT_PREFIX)) {
        Some(Ok(Some(at))) => format!("it last reported {} ago", brief(clock::now().since(at))),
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
fn restart(adapter: &Adapter, installed: Time, agents: &[Agent]) -> Option<Check> {
    let reporting: Vec<_> = agents
        .iter()
        .filter(|agent| agent.is_live())
        .filter_map(|agent| process::lineage(agent.process?.pid).take(2).last().zip(agent.process))
        .collect();
    let has_reported = |info: &Info| {
        reporting.iter().any(|(launcher, own)| [launcher.pid, own.pid].contains(&info.pid))
    };
    let older = running().into_iter().filter(|(_, age)| clock::now() - *age < installed);
    let stale = older.filter_map(|(pid, _)| Info::of(pid)).filter(|info| {
        info.has_terminal
            && origin::is_harness(info, adapter)
            && !has_reported(info)
            && process::lineage(info.pid).any(|above| above.zellij_socket().is_some())
    });
    let pids: Vec<_> = stale.map(|info| info.pid.to_string()).collect();
    let detail =
        format!("it was started before `setup`, and has not reported (pid {})", pids.join(", "));
    (!pids.is_empty())
        .then(|| Check::note(adapter.title, detail, Some(&format!("Restart {}.", adapter.title))))
}

/// The user's processes and their ages. `ps` is the one way that Linux and macOS share.
fn running() -> Vec<(u32, Duration)> {
    let user = nix::unistd::getuid().to_string();
    let listing = Command::new("ps").args(["-U", &user, "-o", "pid=", "-o", "etime="]).output();
    let row = |line: &str| {
        let (pid, age) = line.trim().split_once(' ')?;
        // It reads [[DAYS-]HOURS:]MINUTES:SECONDS.
        let units = age.trim().rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
        let seconds = units
            .map(|(count, unit)| Some(count.parse::<u64>().ok()? * unit))
            .sum::<Option<u64>>()?;
        Some((pid.parse().ok()?, Duration::from_secs(seconds)))
    };
    String::from_utf8_lossy(&listing.map(|output| output.stdout).unwrap_or_default())
        .lines()
        .filter_map(row)
        .collect()
}

fn unverified(adapter: &Adapter) -> Option<Check> {
    let abilities = adapter.abilities.by_name().into_iter();
    let names: Vec<_> = abilities
        .filter(|(_, support)| *support == Support::Unverified)
        .map(|(name, _)| name)
        .collect();
    let detail = format!("unverified against the real program: {}", names.join(", "));
    (!names.is_empty()).then(|| Check::note(adapter.title, detail, None))
}
