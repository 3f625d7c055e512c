//! The checks of `doctor`, in the order of the chain.

mod echo;
mod harness;
mod history;
mod zellij;

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use subagents_core::Agent;
use subagents_core::text::plural;
use subagents_core::time::brief;
use subagents_harness::settings::Part;
use subagents_harness::settings::{self, NAME};

use super::{Plan, Receipts};
use crate::config::Config;
use crate::store::{Present, problems};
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
}

impl Check {
    fn ok(name: &str, detail: impl ToString) -> Self {
        Self { name: name.to_owned(), status: Verdict::Ok, detail: detail.to_string(), fix: None }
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
    let (bridge, receipts, mut checks) =
        (process::installed_program()?, Receipts::load(system), Vec::new());
    let config = config.unwrap_or_else(|error| {
        checks.push(Check::unreadable("Settings", &error));
        Config::default()
    });
    checks.extend(zellij::installation(system, &bridge, &config, &receipts));
    let (journal, agents) = journal(system, &bridge);
    checks.extend(journal);
    checks.extend(history::checks(system));
    checks.extend(zellij::sidebars(system, &bridge));
    checks.extend(harness::all(system, &bridge, &receipts, &agents));
    checks.extend(problems::list(system).into_iter().map(|problem| {
        let (times, ago) =
            (plural(problem.count, "time"), brief(system.now().since(problem.last_at)));
        let fix = problem
            .is_unknown()
            .then_some("The harness may be newer than this program; upgrade zellij-subagents.");
        Check::note(&problem.harness, format!("{} ({times}, last {ago} ago)", problem.message), fix)
    }));
    Ok(checks)
}

fn journal(system: System, bridge: &Path) -> (Vec<Check>, Vec<Agent>) {
    let folder = system.paths.journal();
    let fix = "Make that folder writable and free some space, or set ZELLIJ_SUBAGENTS_STATE_DIR.";
    let writable = files::replace(&folder.join("doctor"), b"\n")
        .and_then(|()| fs::remove_file(folder.join("doctor")));
    let writable =
        writable.map_err(|error| anyhow::anyhow!("cannot write in {}: {error}", folder.display()));
    let hook = settings::hook_command(bridge, subagents_harness::ALL[0].name);
    let echoed = writable.and_then(|()| echo::through(system, &hook));
    match echoed.and_then(|()| Present::load(system)) {
        Err(error) => (vec![Check::fault("Journal", format!("{error:#}"), fix)], Vec::new()),
        Ok(present) => {
            let agents = present.registry.tree();
            let mut checks =
                vec![Check::ok("Journal", format!("a test event reached {}", folder.display()))];
            let refused: usize = agents.iter().map(|agent| agent.refused).sum();
            let lines = plural(present.skipped as usize, "line");
            let skipped = format!("skipped {lines} that could not be read");
            checks.extend((present.skipped > 0).then(|| Check::note("Journal", skipped, None)));
            checks.extend((refused > 0).then(|| {
                Check::note("Journal", format!("refused {refused} children past the limits"), None)
            }));
            (checks, agents)
        }
    }
}

/// What `setup` would have to put right in these files, if anything.
fn staleness(parts: Vec<Part>, receipts: &Receipts) -> Result<Option<String>> {
    let plan = Plan::install(parts, receipts)?;
    Ok(plan.changes.first().map(|change| {
        let before = String::from_utf8_lossy(change.before.as_deref().unwrap_or_default());
        let file = change.path.display();
        match stale_path(&before) {
            Some(gone) => format!("{file} has a stale path: {gone} does not exist"),
            None if change.after.is_none() => format!("{file} is for a newer version"),
            None if change.before.is_none() => format!("{file} is missing"),
            None if before.contains(NAME) => format!("{file} is out of date, or has a stale path"),
            None => format!("{file} has no entry of ours"),
        }
    }))
}

/// A path to this program, or to its plugin, at which there is nothing any more.
fn stale_path(text: &str) -> Option<&str> {
    let quoted = text.split(['"', '\'', '\n']).map(|part| part.trim_start_matches("file:"));
    // One with an escape in it is not the path as it is on disk.
    let quoted = quoted.filter(|part| !part.contains(['%', '\\']));
    let paths =
        quoted.filter_map(|part| part.split(" hook ").next()).filter(|part| part.starts_with('/'));
    paths
        .filter(|path| path.rsplit('/').next().is_some_and(|name| name.starts_with(NAME)))
        .find(|path| !Path::new(path).exists())
}
