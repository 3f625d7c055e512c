//! The command line: arguments in, text out. Each command has a short file.

mod act;
mod ask;
mod blame;
mod changes;
mod commands;
mod completions;
mod consent;
mod doctor;
mod export;
mod filter;
mod help;
mod history;
mod import;
mod key;
mod logs;
mod man;
mod node;
mod prune;
mod ps;
mod replay;
mod report;
mod restore;
mod resume;
mod review;
mod run;
mod setup;
mod stage;
mod start;
mod task;
mod tell;
mod trace;
mod undo;
mod usage;
mod view;
mod watch;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use subagents_core::{Agent, tree};

use self::commands::{Command, ForSidebar};
use crate::config::Config;
use crate::monitor;
use crate::store::{HistoryStore, lookup};
use crate::system::{System, terminal};

/// The help wraps at this many columns, or sooner in a narrower terminal.
const HELP_WIDTH: usize = 100;

/// See the subagents of your coding agents, in a Zellij sidebar.
#[derive(Parser)]
#[command(name = "zellij-subagents", version, max_term_width = HELP_WIDTH)]
#[command(after_help = "Examples:
  zellij-subagents demo     Try it with scripted agents
  zellij-subagents setup    Connect your own agents
  zellij-subagents start    Start Zellij with the sidebar

For a command's options and examples, run `zellij-subagents help COMMAND`.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

pub fn run(system: System) -> ExitCode {
    match parse_arguments().run(system) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain(&error);
            ExitCode::FAILURE
        }
    }
}

/// Exits if the arguments ask for the help, or have a mistake.
fn parse_arguments() -> Command {
    // Building the parser of every command takes a millisecond, which would delay a click. It also
    // brings in code that would stay in the relay's memory.
    let name = std::env::args_os().nth(1).unwrap_or_default();
    if ForSidebar::has_subcommand(&name.to_string_lossy()) {
        return Command::ForSidebar(ForSidebar::parse());
    }

    match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => {
            // Grouping the help takes time too, so it is done only when the help may be printed.
            let with_groups = help::with_groups(Cli::command()).try_get_matches();
            with_groups.err().unwrap_or(error).exit()
        }
    }
}

/// The command line without its internal commands, which completions would offer.
pub fn public() -> clap::Command {
    without_hidden(&Cli::command()).version(env!("CARGO_PKG_VERSION"))
}

/// Clap cannot take a subcommand away, so a command that has subcommands is built anew.
fn without_hidden(command: &clap::Command) -> clap::Command {
    if !command.has_subcommands() {
        return command.clone();
    }
    let visible = command.get_subcommands().filter(|command| !command.is_hide_set());
    clap::Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .long_about(clap::builder::Resettable::from(command.get_long_about().cloned()))
        .after_help(command.get_after_help().cloned().unwrap_or_default())
        .args(command.get_arguments())
        .subcommand_required(true)
        .subcommands(visible.map(without_hidden))
}

/// The history, up to date. A broken configuration is an error here, since the defaults could keep
/// content against the user's setting.
fn history(system: System) -> anyhow::Result<HistoryStore> {
    Config::load(system)?;
    monitor::update_history(system)
}

/// The agent that a person means, followed by its descendants. It is one of `listed` if any of those
/// fits, and else any on record.
fn family(system: System, listed: &[Agent], wanted: &str) -> anyhow::Result<Vec<Agent>> {
    match lookup::find_any(listed, wanted)? {
        Some(agent) => Ok(tree::subtree(listed, agent.id).to_vec()),
        None => history(system)?.family(wanted),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = match error.downcast_ref::<io::Error>() {
        Some(error) => Some(error.kind()),
        None => error.downcast_ref().and_then(serde_json::Error::io_error_kind),
    };
    kind == Some(io::ErrorKind::BrokenPipe)
}
