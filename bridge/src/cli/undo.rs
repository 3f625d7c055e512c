//! `undo` and `redo`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use subagents_core::{Agent, text};

use super::changes::{Whose, both_ways};
use crate::changes::coverage;
use crate::changes::undo::{Plan, Turn};
use crate::control::access::{self, Access};
use crate::control::undo::{self, Wanted};
use crate::monitor;
use crate::store::HistoryStore;
use crate::system::{System, terminal};

/// Take an agent's edits out of the working files, and leave everyone else's.
///
/// On a conflict nothing is written. For a person at a terminal, or with an edit key in
/// ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents undo k3f9a2
  zellij-subagents undo k3f9a2 src/routes.rs --dry-run")]
pub struct Undo {
    #[command(flatten)]
    whose: Whose,
    /// Only these files or folders
    paths: Vec<PathBuf>,
    /// List the files that would be written, and write none
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

/// Put back what the last `undo` of an agent took out.
///
/// For a person at a terminal, or with an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents redo k3f9a2")]
pub struct Redo {
    /// Our id, a unique prefix of it, or the harness's own id
    id: String,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Undo {
    pub fn run(self, system: System) -> Result<()> {
        let paths = both_ways(&self.paths)?;
        if !self.dry_run {
            let wanted = Wanted::Undo(paths);
            return carry_out(system, |stored| self.whose.agents(stored), &wanted, self.yes);
        }
        let stored = super::history(system)?;
        let agents = self.whose.agents(&stored)?;
        // A live agent's undo can be tried out, but a node's files are not here.
        agents
            .iter()
            .filter(|it| !it.is_local())
            .try_for_each(|it| undo::check(std::slice::from_ref(it)))?;
        say_what_is_left_out(&stored, &agents)?;
        list(&Plan::undo(&stored.history, &agents, &paths)?)?;
        Ok(writeln!(io::stdout(), "Dry run: nothing was changed.")?)
    }
}

impl Redo {
    pub fn run(self, system: System) -> Result<()> {
        carry_out(system, |stored| Ok(vec![stored.find(&self.id)?]), &Wanted::Redo, self.yes)
    }
}

fn carry_out(
    system: System,
    whose: impl FnOnce(&HistoryStore) -> Result<Vec<Agent>>,
    wanted: &Wanted,
    yes: bool,
) -> Result<()> {
    let by = access::require(system, Access::Edit, &monitor::agents(system)?)?;
    let mut stored = super::history(system)?;
    for path in Turn::take(system, &mut stored)?.revert_unfinished()? {
        eprintln!("An undo or redo was cut short. Put back {}", text::label(&path));
    }
    let agents = whose(&stored)?;
    if matches!(wanted, Wanted::Undo(_)) {
        say_what_is_left_out(&stored, &agents)?;
    }
    let plan = undo::plan(&stored, &agents, wanted)?;
    list(&plan)?;
    if !yes {
        ensure!(
            io::stdin().is_terminal(),
            "nobody can be asked, so nothing was changed; pass --yes"
        );
        eprint!(
            "{} the edits of {}{}? [y/N] ",
            if plan.is_redo { "Put back" } else { "Undo" },
            agents[0].name,
            if agents.len() > 1 { " and its descendants" } else { "" }
        );
        ensure!(terminal::read_yes(false)? == Some(true), "nothing was changed");
    }
    Ok(writeln!(io::stdout(), "{}", undo::carry_out(system, &mut stored, &agents[0], &plan, &by)?)?)
}

fn say_what_is_left_out(stored: &HistoryStore, agents: &[Agent]) -> Result<()> {
    if let Some(gap) = coverage::gap(&stored.history, agents)? {
        terminal::complain(&anyhow!(gap));
    }
    Ok(())
}

/// Whole paths, with nothing cut or hidden, since they come from an agent.
fn list(plan: &Plan) -> io::Result<()> {
    plan.listing().try_for_each(|(verb, path)| {
        let is_plain = text::printable(path) == path && !path.contains(['\n', '\t']);
        writeln!(
            io::stdout(),
            "  {verb}  {}",
            if is_plain { path.to_owned() } else { format!("{path:?}") }
        )
    })
}
