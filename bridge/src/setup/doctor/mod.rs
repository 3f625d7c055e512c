//! The checks of `doctor`.

mod echo;
mod harness;
mod history;
pub mod report;
mod zellij;

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Serialize;
use subagents_core::Agent;
use subagents_core::text::plural;
use subagents_core::time::brief;
use subagents_files::{NAME, Part};
use subagents_harness::settings;

use super::{Plan, Receipts};
use crate::config::Config;
use crate::store::LiveRegistry;
use crate::store::problems::{self, Problem};
use crate::system::{System, files, process};

const RUN_SETUP: &str = "Run `zellij-subagents setup`.";

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// Worth knowing; things work.
    Note,
    Fault,
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub status: Verdict,
    pub detail: String,
    pub fix: Option<String>,
    /// A few words for the short report, which leaves out a check that has neither these nor a fix.
    #[serde(skip)]
    pub brief: Option<String>,
}

impl Check {
    fn ok(name: &str, detail: impl ToString) -> Self {
        Self {
            name: name.to_owned(),
            status: Verdict::Ok,
            detail: detail.to_string(),
            fix: None,
            brief: None,
        }
    }

    fn briefly(self, words: impl ToString) -> Self {
        Self { brief: Some(words.to_string()), ..self }
    }

    fn note(name: &str, detail: impl ToString, fix: Option<&str>) -> Self {
        Self { status: Verdict::Note, fix: fix.map(str::to_owned), ..Self::ok(name, detail) }
    }

    fn fault(name: &str, detail: impl ToString, fix: &str) -> Self {
        Self { status: Verdict::Fault, ..Self::note(name, detail, Some(fix)) }
    }

    fn unreadable(name: &str, error: &anyhow::Error) -> Self {
        let fix = "Correct that file, then run `zellij-subagents setup`.";
        Self::fault(name, format!("{error:#}"), fix)
    }
}

pub fn examine(system: System, config: Result<Config>) -> Result<Vec<Check>> {
    let bridge = process::installed_program()?;
    let receipts = Receipts::load(system);
    let mut checks = Vec::new();
    let config = config.unwrap_or_else(|error| {
        checks.push(Check::unreadable("Settings", &error));
        Config::default()
    });

    checks.extend(zellij::installation(system, &bridge, &config, &receipts));
    let (journal_checks, agents) = journal(system, &bridge);
    checks.extend(journal_checks);
    checks.extend(history::checks(system));
    checks.extend(zellij::sidebars(system, &bridge));
    checks.extend(harness::all(system, &bridge, &receipts, &agents));
    checks.extend(problems::list(system).iter().map(|problem| problem_note(system, problem)));
    Ok(checks)
}

fn problem_note(system: System, problem: &Problem) -> Check {
    let times = plural(problem.count, "time");
    let ago = brief(system.now().since(problem.last_at));
    Check::note(&problem.harness, format!("{} ({times}, last {ago} ago)", problem.message), None)
}

/// The journal's checks, and the agents that are in it.
fn journal(system: System, bridge: &Path) -> (Vec<Check>, Vec<Agent>) {
    let live = match try_journal(system, bridge) {
        Ok(live) => live,
        Err(error) => {
            let fix =
                "Make that folder writable and free some space, or set ZELLIJ_SUBAGENTS_STATE_DIR.";
            return (vec![Check::fault("Journal", format!("{error:#}"), fix)], Vec::new());
        }
    };

    let folder = system.paths.journal();
    let mut checks =
        vec![Check::ok("Journal", format!("a test event reached {}", folder.display()))];
    if live.skipped > 0 {
        let lines = plural(live.skipped as usize, "line");
        checks.push(Check::note(
            "Journal",
            format!("skipped {lines} that could not be read"),
            None,
        ));
    }
    let agents = live.registry.tree();
    let refused: usize = agents.iter().map(|agent| agent.refused).sum();
    if refused > 0 {
        let detail = format!("refused {refused} children past the limits");
        checks.push(Check::note("Journal", detail, None));
    }
    (checks, agents)
}

/// Writes in the journal's folder, sends a test event through a hook, and reads the journal.
fn try_journal(system: System, bridge: &Path) -> Result<LiveRegistry> {
    let folder = system.paths.journal();
    let probe = folder.join("doctor");
    files::replace(&probe, b"\n")
        .and_then(|()| fs::remove_file(&probe))
        .map_err(|error| anyhow!("cannot write in {}: {error}", folder.display()))?;
    echo::through(system, &settings::hook_command(bridge, subagents_harness::ALL[0].name))?;
    LiveRegistry::load(system)
}

/// The first thing that `setup` would have to put right in these files, if any.
fn staleness(parts: Vec<Part>, receipts: &Receipts) -> Result<Option<String>> {
    let plan = Plan::install(parts, receipts)?;
    let Some(change) = plan.changes.first() else { return Ok(None) };
    let before = String::from_utf8_lossy(change.before.as_deref().unwrap_or_default());
    let file = change.path.display();
    Ok(Some(if let Some(gone) = stale_path(&before) {
        format!("{file} has a stale path: {gone} does not exist")
    } else if change.after.is_none() {
        format!("{file} is for a newer version")
    } else if change.before.is_none() {
        format!("{file} is missing")
    } else if before.contains(NAME) {
        format!("{file} is out of date, or has a stale path")
    } else {
        format!("{file} has no entry of ours")
    }))
}

/// A path to this program, or to its plugin, at which there is nothing any more.
fn stale_path(text: &str) -> Option<&str> {
    for quoted in text.split(['"', '\'', '\n']) {
        // A text with an escape in it is not the path as it is on disk.
        if quoted.contains(['%', '\\']) {
            continue;
        }
        let command = quoted.trim_start_matches("file:");
        let path = command.split_once(" hook ").map_or(command, |(program, _)| program);
        let is_ours = path.starts_with('/')
            && path.rsplit('/').next().is_some_and(|name| name.starts_with(NAME));
        if is_ours && !Path::new(path).exists() {
            return Some(path);
        }
    }
    None
}
