//! `task`.

use anyhow::Result;

use crate::ingest::tasks::{Tasks, Update};
use crate::system::System;

/// Add, update or end one row, under whichever agent called this.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  zellij-subagents task lint running "Reading routes.rs" --name "Lint the API"
  zellij-subagents task lint done"#)]
pub struct Task {
    /// Your own name for the task, the same in every update
    id: String,
    /// running, waiting, idle, done, failed or cancelled
    status: String,
    /// What it is doing, or why it failed
    summary: Option<String>,
    /// What to call its row [default: its id]
    #[arg(long)]
    name: Option<String>,
    /// Another task or agent in this pane [default: the caller]
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
}

impl Task {
    pub fn run(self, system: System) -> Result<()> {
        let Self { id, status, summary, name, parent } = self;
        Tasks::of_caller(system).update(&Update { id, status, summary, name, parent })?;
        Ok(())
    }
}
