//! Commands that read the record.

mod export;
mod filter;
mod history;
mod logs;
mod prune;
mod replay;
mod trace;
mod watch;

use std::process::ExitCode;

use anyhow::Result;

use crate::node::lease;
use crate::present::Present;
use crate::record::Recorder;

#[derive(clap::Subcommand)]
pub enum Command {
    Watch(watch::Watch),
    Logs(logs::Logs),
    History(history::History),
    Trace(trace::Trace),
    Replay(replay::Replay),
    Export(export::Export),
    Prune(prune::Prune),
    /// Compact the journal. Hooks and the relay start this by themselves.
    #[command(hide = true)]
    Compact,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        if !matches!(self, Self::Prune(_) | Self::Compact) {
            lease::catch_up();
        }
        if matches!(self, Self::Watch(_) | Self::Logs(_)) {
            lease::keep_links_up();
        }
        match self {
            Self::Watch(command) => command.run()?,
            Self::Logs(command) => command.run()?,
            Self::History(command) => command.run()?,
            Self::Trace(command) => command.run()?,
            Self::Replay(command) => command.run()?,
            Self::Export(command) => command.run()?,
            Self::Prune(command) => command.run()?,
            Self::Compact => {
                crate::identity::remove_old_files();
                // Nobody waits for this, so it gives way to whoever is typing.
                let _ = rustix::process::nice(10);
                Present::load()?.save()?;
                Recorder::up_to_date()?.prune_if_due()?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
