//! Commands that connect harnesses and scripts.

mod ask;
mod consent;
mod doctor;
mod listen;
mod run;
mod setup;
mod task;

use std::io;
use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Setup(setup::Setup),
    Uninstall(setup::Uninstall),
    Doctor(doctor::Doctor),
    Run(run::Run),
    Task(task::Task),
    Ask(ask::Ask),
    /// Serve `update_task`, `list_tasks` and `ask` over MCP, on stdin and stdout.
    #[command(after_help = "Example:\n  claude mcp add zellij-subagents -- zellij-subagents mcp")]
    Mcp,
    #[command(hide = true)]
    Listen(listen::Listen),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Setup(command) => return command.run(),
            Self::Uninstall(command) => return command.run(),
            Self::Doctor(command) => return command.run(),
            Self::Run(command) => return command.run(),
            Self::Ask(command) => return command.run(),
            Self::Task(command) => command.run()?,
            Self::Mcp => crate::tasks::mcp::serve(io::stdin().lock())?,
            Self::Listen(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
