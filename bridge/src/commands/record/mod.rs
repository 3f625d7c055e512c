//! Commands that read the record.

use std::process::ExitCode;

use anyhow::Result;

use crate::present::Present;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compact the journal. Hooks and the relay start this by themselves.
    #[command(hide = true)]
    Compact,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Compact => Present::load()?.save()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
