//! `watch`.

use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::config::Config;
use crate::monitor;
use crate::reports::lines::Style;
use crate::reports::{frame, table};
use crate::system::System;
use crate::views::{Actor, Scope, stream, watch};

/// The sidebar in any terminal: view, answer, steer, cancel and review. Tab lists the history.
///
/// Piped, it prints one line per event instead. It needs no Zellij.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents watch
  zellij-subagents watch --json | jq 'select(.type == \"end\")'")]
pub struct Watch {
    /// Only these agents and their descendants
    ids: Vec<String>,
    /// Print one frame, or with --json the events so far, and exit
    #[arg(long)]
    once: bool,
    /// Print events as NDJSON, merged in time order
    #[arg(long)]
    json: bool,
}

impl Watch {
    pub fn run(self, system: System) -> Result<()> {
        let scope = scope(system, &self.ids)?;
        if self.json {
            stream::print(system, &scope, Style::Json, self.once)
        } else if self.once {
            let agents = scope.of(&monitor::agents(system)?);
            table::print_lines(&frame::lines(
                &agents,
                &scope.config,
                table::columns(),
                system.now(),
            ))
        } else if can_draw() {
            watch::run(system, scope, Actor::of_caller(system)?, None)
        } else {
            stream::print(system, &scope, Style::Plain, self.once)
        }
    }
}

pub fn can_draw() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn scope(system: System, wanted: &[String]) -> Result<Scope> {
    let mut scope =
        Scope { ids: Vec::new(), past: Vec::new(), config: Config::load_or_complain(system) };
    let agents = if wanted.is_empty() { Vec::new() } else { monitor::agents(system)? };
    for wanted in wanted {
        let family = super::family(system, &agents, wanted)?;
        scope.ids.push(family[0].id);
        if agents.iter().all(|agent| agent.id != family[0].id) {
            scope.past.extend(family);
        }
    }
    Ok(scope)
}
