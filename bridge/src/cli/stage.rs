//! `stage`.

use std::io::{self, Write};

use anyhow::{Result, anyhow, ensure};
use subagents_core::text;

use super::changes::{Which, Whose};
use crate::changes::review::{Direction, Staging, Status, of_agents};
use crate::changes::{Changes, renames, spool};
use crate::control::access::{self, Access};
use crate::control::undo;
use crate::system::{System, terminal};
use crate::{monitor, reports};

/// Put an agent's lines, and no others, in git's index.
///
/// The working files stay as they are. If its lines cannot stand without another's, nothing is staged.
/// For a person at a terminal, or with an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents stage k3f9a2 && git commit
  zellij-subagents stage k3f9a2 src/routes.rs")]
pub struct Stage {
    #[command(flatten)]
    whose: Whose,
    #[command(flatten)]
    which: Which,
}

impl Stage {
    pub fn run(self, system: System) -> Result<()> {
        access::require(system, Access::Edit, &monitor::agents(system)?)?;
        let mut stored = super::history(system)?;
        spool::require_synced(&stored)?;
        let agents = self.whose.agents(&stored)?;
        agents.iter().try_for_each(undo::check_is_here)?;
        let scope = self.which.scope()?;
        let name = &agents[0].name;

        let mut checkouts = Vec::new();
        for root in of_agents::repositories(&stored.history, &agents)? {
            renames::follow_in(&mut stored.history, system.now(), &root)?;
            let status = Status::of(&root)?;
            checkouts.push((status.files(&stored.history)?, status));
        }
        let history = &stored.history;
        for caveat in reports::changes::caveats(&Changes::of(history, &agents, &scope)?) {
            terminal::complain(&anyhow!(caveat));
        }

        // Every repository is planned before any is written.
        let mut stagings = Vec::new();
        for (files, status) in &checkouts {
            let picks = of_agents::picks(history, &agents, &scope, &status.root, files)?;
            if !picks.is_empty() {
                stagings.push(Staging::plan(history, status, &picks, Direction::Stage)?);
            }
        }
        let place = if scope.paths.is_empty() { "" } else { " to those paths" };
        let time = if scope.is_turn { " from this turn" } else { "" };
        ensure!(
            !stagings.is_empty(),
            "{name} has no uncommitted edits{place}{time} in a git repository"
        );

        let mut count = 0;
        for staging in &stagings {
            staging.write()?;
            for path in staging.paths() {
                super::undo::print_path("stage", &path.to_string_lossy())?;
                count += 1;
            }
        }
        if count == 0 {
            return Ok(writeln!(io::stdout(), "The edits of {name} are staged already.")?);
        }
        Ok(writeln!(
            io::stdout(),
            "Staged the edits of {name} in {}.",
            text::plural(count, "file")
        )?)
    }
}
