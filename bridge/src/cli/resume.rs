//! `resume`: the way back into a session.

use anyhow::{Context, Result, anyhow, ensure};

use crate::control::resume;
use crate::reports::table;
use crate::system::{System, terminal};

/// Print the harness's own command that resumes an agent's session, in its folder.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents resume k3f9a2")]
pub struct Resume {
    /// Our id, a unique prefix of it, or the harness's own id. A child stands for its session
    id: String,
    /// Run the command instead
    #[arg(long)]
    run: bool,
}

impl Resume {
    pub fn run(self, system: System) -> Result<()> {
        let stored = super::history(system)?;
        let main = stored.history.agent(stored.find(&self.id)?.origin.id(None))?;
        let main = main.context("its session is no longer on record")?;
        let command = resume::Resume::of(&main)?;
        if let Some(node) = &main.origin.node {
            ensure!(!self.run, "it ran on node {node}; run this there: {}", command.line());
            terminal::complain(&anyhow!("run this on node {node}"));
        }
        drop(stored);
        if self.run { command.run() } else { table::print(&(command.line() + "\n")) }
    }
}
