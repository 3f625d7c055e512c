//! Every command, in the order of the manual page.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use subagents_core::Time;

use super::{
    act, ask, blame, changes, completions, doctor, export, history, import, key, logs, man, node,
    prune, ps, replay, report, restore, resume, review, run, setup, stage, start, task, tell,
    trace, undo, usage, view, watch,
};
use crate::config::Config;
use crate::nodes::lease;
use crate::system::System;
use crate::views::in_pane;
use crate::{demo, ingest, relay};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Try the sidebar with scripted agents. Needs no account and changes none of your files.
    #[command(after_help = "Example:\n  zellij-subagents demo")]
    Demo {
        #[arg(long, hide = true)]
        play: Option<String>,
    },
    Start(start::Start),
    Setup(setup::Setup),
    Uninstall(setup::Uninstall),
    Doctor(doctor::Doctor),
    Run(run::Run),
    Task(task::Task),
    Ask(ask::Ask),
    /// Serve `update_task`, `list_tasks` and `ask` over MCP, on stdin and stdout.
    #[command(after_help = "Example:\n  claude mcp add zellij-subagents -- zellij-subagents mcp")]
    Mcp,
    /// Take an extension's JSON lines on stdin, and give it a person's orders on stdout.
    #[command(hide = true)]
    Listen {
        harness: String,
    },
    Ps(ps::Ps),
    Watch(watch::Watch),
    Logs(logs::Logs),
    History(history::History),
    Usage(usage::Usage),
    Import(import::Import),
    Trace(trace::Trace),
    Resume(resume::Resume),
    Review(review::Review),
    Changes(changes::Changes),
    Diff(changes::Diff),
    Blame(blame::Blame),
    Stage(stage::Stage),
    Undo(undo::Undo),
    Redo(undo::Redo),
    Restore(restore::Restore),
    /// Record the changes to files while agents work. Hooks start this by themselves.
    #[command(hide = true)]
    RecordChanges,
    Replay(replay::Replay),
    Export(export::Export),
    Prune(prune::Prune),
    /// Compact the journal. Hooks and the relay start this by themselves.
    #[command(hide = true)]
    Compact,
    View(view::View),
    Answer(act::Answer),
    Steer(act::Steer),
    Cancel(act::Cancel),
    #[command(subcommand)]
    Key(key::Key),
    /// Enforce limits and notify, outside Zellij. Whoever records the start of some work starts it.
    #[command(hide = true)]
    Warden {
        #[arg(long)]
        since: i64,
    },
    #[command(flatten)]
    ForSidebar(ForSidebar),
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

// The commands that the sidebar starts. A doc comment here would become help text.
#[derive(clap::Parser)]
pub enum ForSidebar {
    #[command(hide = true)]
    Tell(tell::Tell),
    /// Show a child in its parent's pane.
    #[command(hide = true)]
    Viewer {
        #[arg(long)]
        server: u32,
        #[arg(long)]
        pane: u32,
    },
    /// Serve this session's sidebars.
    #[command(hide = true)]
    Relay,
}

impl Command {
    /// Whether the command goes on showing new events.
    fn follows_agents(&self) -> bool {
        matches!(self, Self::Watch(_) | Self::Logs(_))
    }

    /// Whether the command reports on the history, which should have the nodes' latest events.
    fn reports_on_history(&self) -> bool {
        matches!(
            self,
            Self::History(_)
                | Self::Usage(_)
                | Self::Trace(_)
                | Self::Replay(_)
                | Self::Export(_)
                | Self::Changes(_)
                | Self::Diff(_)
        )
    }

    pub fn run(self, system: System) -> Result<ExitCode> {
        if self.follows_agents() || self.reports_on_history() {
            lease::catch_up(system);
        }
        if self.follows_agents() {
            lease::keep_links_up(system);
        }

        match self {
            Self::Setup(command) => return command.run(system),
            Self::Uninstall(command) => return command.run(system),
            Self::Doctor(command) => return command.run(system),
            Self::Run(command) => return command.run(system),
            Self::Ask(command) => return command.run(system),
            Self::Node(command) => return command.run(system),
            Self::Report(command) => return command.run(system),
            Self::Start(command) => command.run(system)?,
            Self::Task(command) => command.run(system)?,
            Self::Ps(command) => command.run(system)?,
            Self::Watch(command) => command.run(system)?,
            Self::Logs(command) => command.run(system)?,
            Self::History(command) => command.run(system)?,
            Self::Usage(command) => command.run(system)?,
            Self::Import(command) => return command.run(system),
            Self::Trace(command) => command.run(system)?,
            Self::Resume(command) => command.run(system)?,
            Self::Changes(command) => command.run(system)?,
            Self::Diff(command) => command.run(system)?,
            Self::Blame(command) => command.run(system)?,
            Self::Review(command) => command.run(system)?,
            Self::Stage(command) => command.run(system)?,
            Self::Undo(command) => command.run(system)?,
            Self::Redo(command) => command.run(system)?,
            Self::Restore(command) => command.run(system)?,
            Self::RecordChanges => changes::record(system)?,
            Self::Replay(command) => command.run(system)?,
            Self::Export(command) => command.run(system)?,
            Self::Prune(command) => command.run(system)?,
            Self::View(command) => command.run(system)?,
            Self::Answer(command) => command.run(system)?,
            Self::Steer(command) => command.run(system)?,
            Self::Cancel(command) => command.run(system)?,
            Self::Key(command) => command.run(system)?,
            Self::ForSidebar(ForSidebar::Tell(command)) => return command.run(system),
            Self::ForSidebar(ForSidebar::Viewer { server, pane }) => {
                in_pane::run(system, Config::load(system).unwrap_or_default(), server, pane)?;
            }
            Self::Demo { play: None } => demo::run(system, &Config::load(system)?)?,
            Self::Demo { play: Some(tab) } => demo::play(system, &tab)?,
            Self::Mcp => ingest::tasks::mcp::serve(system, io::stdin().lock())?,
            Self::Listen { harness } => ingest::listen::run(system, &harness)?,
            Self::Hook { harness } => ingest::hook::run(system, &harness),
            Self::Compact => prune::compact(system)?,
            Self::ForSidebar(ForSidebar::Relay) => relay::run(system, Config::load(system))?,
            Self::Warden { since } => relay::warden::run(system, Time(since))?,
            Self::Completions(command) => command.run()?,
            Self::Man => man::run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
