//! One short file per command.

mod completions;
mod control;
pub mod hook;
mod integrate;
mod man;
mod node;
mod ps;
mod record;
mod report;
mod start;

use std::process::ExitCode;

use anyhow::Result;

pub use self::control::OnClick;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Try the sidebar with scripted agents. Needs no account and changes none of your files.
    #[command(after_help = "Example:\n  zellij-subagents demo")]
    Demo {
        #[arg(long, hide = true)]
        play: Option<String>,
    },
    Start(start::Start),
    #[command(flatten)]
    Integrate(integrate::Command),
    Ps(ps::Ps),
    #[command(flatten)]
    Record(record::Command),
    #[command(flatten)]
    Control(control::Command),
    #[command(subcommand)]
    Node(node::Node),
    Report(report::Report),
    /// Take one hook payload on stdin. Always exits 0.
    #[command(after_help = "Example:\n  zellij-subagents hook claude < payload.json")]
    Hook {
        /// The harness that fired it, such as claude
        harness: String,
    },
    Completions(completions::Completions),
    /// Print the manual page.
    #[command(after_help = "Example:
  zellij-subagents man > ~/.local/share/man/man1/zellij-subagents.1")]
    Man,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Integrate(command) => return command.run(),
            Self::Record(command) => return command.run(),
            Self::Node(command) => return command.run(),
            Self::Report(command) => return command.run(),
            Self::Control(command) => return command.run(),
            Self::Demo { play: None } => crate::demo::run()?,
            Self::Demo { play: Some(tab) } => crate::demo::play(&tab)?,
            Self::Start(command) => command.run()?,
            Self::Ps(command) => command.run()?,
            Self::Hook { harness } => hook::run(&harness),
            Self::Completions(command) => command.run()?,
            Self::Man => man::run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
