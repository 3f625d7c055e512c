//! `changes` and `diff`: what one agent did to files.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use subagents_core::{Agent, text};

use crate::changes::{self, patch};
use crate::config::Config;
use crate::reports::{self, table};
use crate::store::HistoryStore;
use crate::system::{System, files, pager, terminal};

#[derive(clap::Args)]
pub struct Whose {
    /// Our id, a unique prefix of it, or the harness's own id
    id: String,
    /// Its descendants too
    #[arg(long)]
    tree: bool,
}

impl Whose {
    pub fn agents(&self, stored: &HistoryStore) -> Result<Vec<Agent>> {
        if self.tree { stored.family(&self.id) } else { Ok(vec![stored.find(&self.id)?]) }
    }
}

/// Each path in both of its readings: from the current folder, and, as `changes` prints it, from
/// the repository.
pub fn from_cwd_and_repo(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut readings = Vec::new();
    for path in paths {
        readings.push(changes::real_path(&std::path::absolute(path)?));
        readings.push(path.clone());
    }
    Ok(readings)
}

/// List the files that an agent changed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents changes k3f9a2 --tree")]
pub struct Changes {
    #[command(flatten)]
    whose: Whose,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Changes {
    pub fn run(self, system: System) -> Result<()> {
        let stored = super::history(system)?;
        let agents = self.whose.agents(&stored)?;
        let changes = changes::Changes::of(&stored.history, &agents, &[])?;
        super::undo::mention_unfinished(system, &stored)?;
        if self.json {
            return Ok(files::write_json_line(io::stdout(), &reports::changes::as_json(&changes))?);
        }

        let ascii = Config::load(system)?.sidebar.ascii;
        let mut lines = reports::changes::table(&stored.history, &changes, ascii)?;
        if lines.is_empty() {
            lines.push(no_changes_message(&stored, &agents));
        }
        lines.extend(changes.gap);
        table::print_lines(&lines)
    }
}

fn no_changes_message(stored: &HistoryStore, agents: &[Agent]) -> String {
    let family = stored.history.subtree(agents[0].id).unwrap_or_default();
    let descendants_have_changes =
        agents.len() == 1 && family.iter().skip(1).any(|agent| agent.lines.is_some());
    let hint = if descendants_have_changes { " Its descendants have: add --tree." } else { "" };
    format!("{} has no changes on record.{hint}", agents[0].name)
}

/// Print an agent's own edits as a patch that `git apply` takes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents diff k3f9a2 src/routes.rs
  zellij-subagents diff k3f9a2 > lint.patch")]
pub struct Diff {
    #[command(flatten)]
    whose: Whose,
    /// Only these files or folders
    paths: Vec<PathBuf>,
}

impl Diff {
    pub fn run(self, system: System) -> Result<()> {
        let stored = super::history(system)?;
        let agents = self.whose.agents(&stored)?;
        let changes =
            changes::Changes::of(&stored.history, &agents, &from_cwd_and_repo(&self.paths)?)?;

        let mut patch = Vec::new();
        let mut notes = Vec::new();
        for file in &changes.files {
            let name = text::label(&file.title());
            let is_outside =
                file.from.iter().chain([&file.path]).any(|path| Path::new(path).is_absolute());
            if let Some(missing) = file.missing {
                notes.push(format!("{name} is left out: {}.", changes::why_missing(missing)));
            } else if is_outside {
                notes.push(format!("{name} is left out: it is outside the repository."));
            } else {
                patch.extend(patch::of(file));
            }
            if file.diffs.len() > 1 {
                notes.push(format!(
                    "{name} comes in parts: others changed the same lines in between."
                ));
            }
        }
        if changes.files.is_empty() {
            notes.push(if self.paths.is_empty() {
                no_changes_message(&stored, &agents)
            } else {
                format!("{} has no changes to those paths on record.", agents[0].name)
            });
        }
        notes.extend(changes.gap);

        if io::stdout().is_terminal() {
            pager::show(&reports::changes::for_terminal(&patch))?;
        } else {
            io::stdout().write_all(&patch)?;
        }
        for note in notes {
            terminal::complain(&anyhow!(note));
        }
        Ok(())
    }
}
