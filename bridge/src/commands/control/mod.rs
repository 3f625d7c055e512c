//! Commands that need more than report access.

mod act;
mod key;
mod tell;
mod view;
mod viewer;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    View(view::View),
    Answer(act::Answer),
    Steer(act::Steer),
    Cancel(act::Cancel),
    #[command(subcommand)]
    Key(key::Key),
    /// Serve this session's sidebars. The sidebar starts it.
    #[command(hide = true)]
    Relay,
    #[command(flatten)]
    OnClick(OnClick),
}

// What a click in the sidebar waits for.
#[derive(clap::Parser)]
pub enum OnClick {
    #[command(hide = true)]
    Tell(tell::Tell),
    #[command(hide = true)]
    Viewer(viewer::Viewer),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::View(command) => command.run()?,
            Self::Answer(command) => command.run()?,
            Self::Steer(command) => command.run()?,
            Self::Cancel(command) => command.run()?,
            Self::Key(command) => command.run()?,
            Self::Relay => crate::relay::run()?,
            Self::OnClick(command) => return command.run(),
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl OnClick {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Tell(command) => command.run(),
            Self::Viewer(command) => command.run().map(|()| ExitCode::SUCCESS),
        }
    }
}
