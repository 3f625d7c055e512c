//! `task`.

use anyhow::Result;

use crate::tasks::{Tasks, Update};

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
    pub fn run(self) -> Result<()> {
        let Self { id, status, summary, name, parent } = &self;
        let [summary, name, parent] = [summary, name, parent].map(Option::as_deref);
        Tasks::of_caller().update(&Update { id, status, summary, name, parent }).map(drop)
    }
}
