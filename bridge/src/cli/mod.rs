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
mod resume;
mod run;
mod setup;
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

use self::commands::{Command, OnClick};
use crate::config::Config;
use crate::monitor;
use crate::store::HistoryStore;
use crate::system::{System, terminal};

/// See the subagents of your coding agents, in a Zellij sidebar.
#[derive(Parser)]
#[command(name = "zellij-subagents", version, max_term_width = 100)]
#[command(after_help = "Examples:
  zellij-subagents demo     Try it with scripted agents
  zellij-subagents setup    Connect your own agents
  zellij-subagents start    Start Zellij with the sidebar")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

pub fn run(system: System) -> ExitCode {
    // Building the parser of every command takes a millisecond, which a click should not wait.
    let name = std::env::args_os().nth(1).unwrap_or_default();
    let outcome = match OnClick::has_subcommand(&name.to_string_lossy()) {
        true => Command::OnClick(OnClick::parse()).run(system),
        false => Cli::parse().command.run(system),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain(&error);
            ExitCode::FAILURE
        }
    }
}

/// The command line without its internal commands, which completions would offer.
pub fn public() -> clap::Command {
    without_hidden(&Cli::command()).version(env!("CARGO_PKG_VERSION"))
}

/// Clap cannot take a subcommand away, so a command that has any is built anew.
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
/// content against the user's wish.
fn history(system: System) -> anyhow::Result<HistoryStore> {
    Config::load(system)?;
    monitor::update_history(system)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = (error.downcast_ref::<io::Error>().map(io::Error::kind))
        .or_else(|| error.downcast_ref::<serde_json::Error>()?.io_error_kind());
    kind == Some(io::ErrorKind::BrokenPipe)
}
