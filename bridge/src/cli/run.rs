//! `run`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::ingest::run;
use crate::system::System;

/// Run a headless agent, or any command, as a child of whoever called it.
///
/// The JSON streams of Claude Code, Codex, OpenCode, Gemini CLI, Copilot CLI and Antigravity are
/// translated; any other output is shown as text. Output, exit status and signals pass through.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  zellij-subagents run -- codex exec --json "Review the migration"
  zellij-subagents run --name Tests -- cargo test"#)]
pub struct Run {
    /// Whose stream this is [default: by the program's name]
    #[arg(long, value_name = "NAME")]
    harness: Option<String>,
    /// What to call its row [default: the program's name]
    #[arg(long)]
    name: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self, system: System) -> Result<ExitCode> {
        run::run(system, self.harness.as_deref(), self.name.as_deref(), &self.command)
    }
}
