//! One short file per command.

pub mod hook;
mod integrate;
pub mod ps;
mod record;
mod report;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Integrate(integrate::Command),
    Ps(ps::Ps),
    #[command(flatten)]
    Record(record::Command),
    Report(report::Report),
    /// Take one hook payload on stdin. Always exits 0.
    #[command(after_help = "Example:\n  zellij-subagents hook claude < payload.json")]
    Hook {
        /// The harness that fired it, such as claude
        harness: String,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Integrate(command) => return command.run(),
            Self::Record(command) => return command.run(),
            Self::Report(command) => return command.run(),
            Self::Ps(command) => command.run()?,
            Self::Hook { harness } => hook::run(&harness),
        }
        Ok(ExitCode::SUCCESS)
    }
}
