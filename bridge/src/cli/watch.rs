//! `watch`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use subagents_core::AgentId;

use crate::config::Config;
use crate::monitor;
use crate::reports::lines::Style;
use crate::reports::table;
use crate::store::lookup;
use crate::system::System;
use crate::views::Scope;
use crate::views::watch;

/// Show the tree of agents as it changes. Enter views one, and q quits.
///
/// Piped, it prints one line per event instead. It needs no Zellij and changes nothing.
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
        let scope = Scope { ids: self.find_ids(system)?, config: Config::load_or_complain(system) };
        let can_draw = io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        if self.json {
            watch::stream(system, &scope, Style::Json, self.once)
        } else if self.once {
            table::print(&watch::frame(system, &scope)?)
        } else if can_draw {
            watch::interact(system, scope)
        } else {
            watch::stream(system, &scope, Style::Plain, self.once)
        }
    }

    fn find_ids(&self, system: System) -> Result<Vec<AgentId>> {
        if self.ids.is_empty() {
            return Ok(Vec::new());
        }
        let agents = monitor::agents(system)?;
        self.ids.iter().map(|wanted| Ok(lookup::find(&agents, wanted)?.id)).collect()
    }
}
