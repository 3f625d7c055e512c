//! `replay`: one page that needs nothing else.

use std::path::PathBuf;

use anyhow::Result;

use crate::reports::sharing::{Content, Sharing};
use crate::reports::{output, page};
use crate::store;
use crate::system::System;

/// Write a page that replays an agent and its descendants in a browser, offline.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents replay k3f9a2 -o run.html --no-content")]
pub struct Replay {
    /// Our id, a unique prefix of it, or the harness's own id
    id: String,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Keep only names, times, statuses, tokens and costs
    #[arg(long)]
    no_content: bool,
}

impl Replay {
    pub fn run(self, system: System) -> Result<()> {
        let prices = store::prices(system)?;
        let stored = super::history(system)?;
        let agents = stored.family(&self.id)?;
        let ids: Vec<_> = agents.iter().map(|agent| agent.id).collect();
        let content = if self.no_content { Content::LeftOut } else { Content::Masked };
        let sharing = Sharing::new(system, &stored, &ids, content)?;
        output::write(&self.output, |out| page::write(out, &sharing, &agents, &prices))
    }
}
