//! `undo` and `redo`, and the steps that `restore` shares with them.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use subagents_core::{Agent, text};

use super::changes::{Which, Whose};
use crate::changes::Changes;
use crate::changes::undo::{Direction, Plan, unfinished};
use crate::control::access::{self, Access};
use crate::control::undo::{self, Wanted};
use crate::store::HistoryStore;
use crate::system::System;
use crate::system::terminal::{self, Answer};
use crate::{monitor, reports};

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
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub struct Consent {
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
        self.consent.run(system, &self.whose, &Wanted::Undo(self.which.scope()?))
    }
}

impl Consent {
    pub fn run(&self, system: System, whose: &Whose, wanted: &Wanted) -> Result<()> {
        if !self.dry_run {
            return carry_out(system, |stored| whose.agents(stored), wanted, self.yes);
        }
        let mut stored = super::history(system)?;
        let agents = whose.agents(&stored)?;
        agents.iter().try_for_each(undo::check_is_here)?;
        plan_and_list(system, &mut stored, &agents, wanted)?;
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
    let agents = whose(&stored)?;
    undo::check(&agents)?;
    let plan = plan_and_list(system, &mut stored, &agents, wanted)?;
    if !yes {
        confirm(&plan, &agents)?;
    }
    let interrupted = catch_signals()?;
    let outcome = undo::carry_out(system, &mut stored, &agents[..1], &plan, &by, &interrupted)?;
    Ok(writeln!(io::stdout(), "{outcome}")?)
}

fn plan_and_list(
    system: System,
    stored: &mut HistoryStore,
    agents: &[Agent],
    wanted: &Wanted,
) -> Result<Plan> {
    let plan = undo::plan(system, stored, agents, wanted);
    // The notes come before any error, because they explain a refusal too.
    mention_unfinished(system, stored)?;
    if let Wanted::Undo(scope) = wanted {
        let changes = Changes::of(&stored.history, agents, scope)?;
        for caveat in reports::changes::caveats(&changes) {
            terminal::complain(&anyhow!(caveat));
        }
    }

    let plan = plan?;
    for (verb, path) in plan.listing() {
        print_path(verb, path)?;
    }
    for caution in plan.cautions.iter().chain(&plan.stays_staged) {
        terminal::complain(&anyhow!("{caution}"));
    }
    Ok(plan)
}

pub fn mention_unfinished(system: System, stored: &HistoryStore) -> Result<()> {
    let mut mentioned = BTreeSet::new();
    for note in unfinished::all(system, &stored.history)? {
        if mentioned.insert(note.agent) {
            let name = stored.history.agent(note.agent)?.unwrap_or_default().name;
            let id = note.agent.short();
            let again = note.direction.command();
            let back = note.direction.opposite().command();
            terminal::complain(&anyhow!(
                "The {again} of {name} was cut short. `{again} {id}` finishes it, and `{back} {id}` takes it back."
            ));
        }
    }
    Ok(())
}

fn confirm(plan: &Plan, agents: &[Agent]) -> Result<()> {
    ensure!(io::stdin().is_terminal(), "nobody can be asked, so nothing was changed; pass --yes");
    let verb = match plan.direction {
        Direction::Undo => "Undo",
        Direction::Redo => "Put back",
        Direction::Restore => "Restore",
    };
    let descendants = if agents.len() > 1 { " and its descendants" } else { "" };
    eprint!("{verb} the edits of {}{descendants}? [y/N] ", agents[0].name);
    ensure!(terminal::read_answer(Answer::No)? == Answer::Yes, "nothing was changed");
    Ok(())
}

/// From here on these signals only set the flag, so they cannot end us with half the files written.
fn catch_signals() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

/// Prints a whole path, with nothing cut or hidden, since it comes from an agent.
pub fn print_path(verb: &str, path: &str) -> io::Result<()> {
    if text::printable(path) == path && !path.contains(['\n', '\t']) {
        writeln!(io::stdout(), "  {verb}  {path}")
    } else {
        writeln!(io::stdout(), "  {verb}  {path:?}")
    }
}
