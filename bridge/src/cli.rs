//! The command line, and how errors leave it.

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{Command, OnClick};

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

pub fn run() -> ExitCode {
    // Building the parser of every command takes a millisecond, which a click should not wait.
    let name = std::env::args_os().nth(1).unwrap_or_default();
    let outcome = match OnClick::has_subcommand(&name.to_string_lossy()) {
        true => OnClick::parse().run(),
        false => Cli::parse().command.run(),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            complain(&error);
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

/// Errors quote files and agents, so they are made safe like any other text.
pub fn complain(error: &anyhow::Error) {
    use io::Write;
    let message = subagents_core::text::printable(&format!("{error:#}"));
    let _ = writeln!(io::stderr(), "zellij-subagents: {message}");
}

/// Reads a person's reply to a yes-or-no question. None if the input has ended.
pub fn read_yes(by_default: bool) -> io::Result<Option<bool>> {
    let reply = io::stdin().lines().next().transpose()?;
    Ok(reply.map(|reply| match reply.trim().to_lowercase().as_str() {
        "" => by_default,
        word => matches!(word, "y" | "yes"),
    }))
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = (error.downcast_ref::<io::Error>().map(io::Error::kind))
        .or_else(|| error.downcast_ref::<serde_json::Error>()?.io_error_kind());
    kind == Some(io::ErrorKind::BrokenPipe)
}
