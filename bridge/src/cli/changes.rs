//! `changes` and `diff`: what one agent did to files, and who changed the files of a checkout.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use subagents_core::{Agent, Time, text};

use crate::changes::uncommitted::Uncommitted;
use crate::changes::{self, FileChange, Scope, patch, renames};
use crate::config::Config;
use crate::reports::{self, table};
use crate::store::HistoryStore;
use crate::system::{System, files, pager, process, terminal};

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

#[derive(clap::Args)]
pub struct Which {
    /// Only these files or folders
    paths: Vec<PathBuf>,
    /// Also what changed while its calls ran, which anybody may have changed
    #[arg(long)]
    maybe: bool,
    /// Only the main agent's latest turn
    #[arg(long)]
    turn: bool,
}

impl Which {
    pub fn scope(&self) -> Result<Scope> {
        let paths = readings_of(&self.paths)?;
        Ok(Scope { paths, takes_maybe: self.maybe, is_turn: self.turn, only: None })
    }
}

/// Each path in both of its readings: from the current folder, and, as `changes` prints it, from the
/// repository.
pub fn readings_of(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in given {
        paths.push(changes::real_path(&std::path::absolute(path)?));
        paths.push(path.clone());
    }
    Ok(paths)
}

/// List the files that an agent changed. With no agent, list this checkout's uncommitted files, and
/// who changed each.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents changes
  zellij-subagents changes k3f9a2 --tree")]
pub struct Changes {
    /// Our id, a unique prefix of it, or the harness's own id
    id: Option<String>,
    /// Its descendants too
    #[arg(long, requires = "id")]
    tree: bool,
    /// Only the main agent's latest turn
    #[arg(long)]
    turn: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Changes {
    pub fn run(self, system: System) -> Result<()> {
        let mut stored = super::history(system)?;
        super::undo::mention_unfinished(system, &stored)?;
        match self.id.clone() {
            Some(id) => {
                self.of_agents(system, &stored, &Whose { id, tree: self.tree }.agents(&stored)?)
            }
            None => self.of_checkout(system, &mut stored),
        }
    }

    fn of_agents(&self, system: System, stored: &HistoryStore, agents: &[Agent]) -> Result<()> {
        let scope = Scope { is_turn: self.turn, ..Scope::default() };
        let changes = changes::Changes::of(&stored.history, agents, &scope)?;
        if self.json {
            return Ok(files::write_json_line(io::stdout(), &reports::changes::as_json(&changes))?);
        }

        let ascii = Config::load(system)?.sidebar.ascii;
        let mut lines = reports::changes::table(&stored.history, &changes, ascii)?;
        if lines.is_empty() {
            lines.push(no_changes_message(stored, agents, &scope));
        }
        lines.extend(changes.gap);
        table::print_lines(&lines)
    }

    fn of_checkout(&self, system: System, stored: &mut HistoryStore) -> Result<()> {
        let root = current_root()?;
        renames::follow_in(&mut stored.history, system.now(), &root)?;
        let mut since = Time(0);
        if self.turn {
            let start = changes::turn_start_in(&stored.history, &root)?;
            since =
                start.with_context(|| format!("no agent has had a turn in {}", root.display()))?;
        }
        let uncommitted = Uncommitted::of(&stored.history, &root, since)?;
        if self.json {
            let document = reports::changes::uncommitted_as_json(&uncommitted);
            return Ok(files::write_json_line(io::stdout(), &document)?);
        }

        let ascii = Config::load(system)?.sidebar.ascii;
        let mut lines = reports::changes::uncommitted_table(&stored.history, &uncommitted, ascii)?;
        if lines.is_empty() {
            let time = if self.turn { " from this turn" } else { "" };
            lines.push(format!(
                "{} has no uncommitted changes{time}.",
                text::label(&uncommitted.root)
            ));
        }
        table::print_lines(&lines)
    }
}

pub fn current_root() -> Result<PathBuf> {
    Ok(changes::root_of(&std::env::current_dir().context("cannot read the current folder")?))
}

/// The hidden command that hooks start.
pub fn record(system: System) -> Result<()> {
    process::let_go_of_parent();
    changes::recorder::run(system)
}

fn no_changes_message(stored: &HistoryStore, agents: &[Agent], scope: &Scope) -> String {
    let family = stored.history.subtree(agents[0].id).unwrap_or_default();
    let descendants_have_changes =
        agents.len() == 1 && family.iter().skip(1).any(|agent| agent.lines.is_some());
    let hint = if descendants_have_changes { " Its descendants have: add --tree." } else { "" };
    let place = if scope.paths.is_empty() { "" } else { " to those paths" };
    let time = if scope.is_turn { " in this turn" } else { "" };
    format!("{} has no changes{place}{time} on record.{hint}", agents[0].name)
}

/// Print an agent's own edits as a patch that `git apply` takes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents diff k3f9a2 src/routes.rs
  zellij-subagents diff k3f9a2 > lint.patch")]
pub struct Diff {
    #[command(flatten)]
    whose: Whose,
    #[command(flatten)]
    which: Which,
}

impl Diff {
    pub fn run(self, system: System) -> Result<()> {
        let stored = super::history(system)?;
        let agents = self.whose.agents(&stored)?;
        let scope = self.which.scope()?;
        let changes = changes::Changes::of(&stored.history, &agents, &scope)?;
        let root = root_of_patch(&changes.files);

        let mut patch = Vec::new();
        let mut notes = Vec::new();
        for file in &changes.files {
            let name = text::label(&file.title());
            let is_outside =
                file.from.iter().chain([&file.path]).any(|path| Path::new(path).is_absolute());
            if let Some(missing) = file.missing
                && file.diffs.is_empty()
            {
                notes.push(format!("{name} is left out: {}.", changes::why_missing(missing)));
            } else if is_outside {
                notes.push(format!("{name} is left out: it is outside the repository."));
            } else if Some(&file.root) != root {
                let root = text::label(&file.root);
                notes.push(format!("{name} is left out: it is in {root}. Run `diff` there."));
            } else {
                patch.extend(patch::of(file));
            }
            if file.missing.is_some() && !file.diffs.is_empty() {
                notes.push(format!("{name} comes edit by edit, as its harness showed each."));
            } else if file.diffs.len() > 1 {
                notes.push(format!(
                    "{name} comes in parts: others changed the same lines in between."
                ));
            }
        }
        if changes.files.is_empty() {
            notes.push(no_changes_message(&stored, &agents, &scope));
        }
        notes.extend(reports::changes::caveats(&changes));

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

/// A patch applies to one repository: the current one if it has any of the files, or else the first.
fn root_of_patch(files: &[FileChange]) -> Option<&String> {
    let current = current_root().unwrap_or_default();
    let mut roots = files.iter().map(|file| &file.root);
    roots.clone().find(|root| current == Path::new(root)).or(roots.next())
}
