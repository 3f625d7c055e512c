//! `node shell`: a shell on a node, whose agents stand under this pane.
//!
//! The shell gets a random session name, and the host records which pane has that name.
//! So a node can place agents only where a person has opened a shell on it.

use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use subagents_core::event::{Fact, Origin, ShellPane};

use super::enrolled::Node;
use super::{install, lease, transport};
use crate::control::access;
use crate::ingest::locate;
use crate::store::Journal;
use crate::system::{System, process, random};
use crate::zellij::pane;

/// On the host. An empty `command` means the login shell.
pub fn open(system: System, node: &Node, command: &[String]) -> Result<ExitCode> {
    let name = format!("{}{}", ShellPane::PREFIX, random::text()?);
    let mut words = if io::stdin().is_terminal() {
        transport::with_terminal(&node.command)
    } else {
        node.command.clone()
    };
    words.extend([bridge_on(node)?, "node".into(), "enter".into(), name.clone()]);
    words.push(BASE64.encode(serde_json::to_vec(command)?));

    let from = Origin { node: Some(node.name.clone()), session: Some(name), ..Origin::default() };
    record_seat(system, &from, own_pane())?;
    lease::keep_links_up(system);
    let outcome =
        wait_for(transport::command(&words)?).with_context(|| format!("cannot run `{}`", words[0]));
    record_seat(system, &from, None)?;
    outcome
}

fn own_pane() -> Option<ShellPane> {
    let here = pane::here();
    let server = locate::own_location().server;
    Some(ShellPane { session: here.session?, pane: here.pane?, server })
}

/// Records which pane has the shell's session name. None once the shell has ended.
fn record_seat(system: System, from: &Origin, pane: Option<ShellPane>) -> Result<()> {
    Journal::new(system).note(from, None, Fact::NodeShell(pane)).context("cannot write the journal")
}

/// The path of the node's bridge. It comes from the node and goes on a command line here, so only a
/// plain path is used.
fn bridge_on(node: &Node) -> Result<String> {
    let hello = install::probe(&node.command).and_then(|greeting| greeting.usable());
    let path = hello.with_context(|| format!("cannot reach `{}`", node.name))?.program;
    let is_plain =
        path.starts_with('/') && path.chars().all(|c| c.is_alphanumeric() || "/._-+@".contains(c));
    Ok(if is_plain { path } else { "zellij-subagents".into() })
}

/// Runs the command and outlives it, whatever the terminal sends, so that its end is recorded.
fn wait_for(mut command: Command) -> Result<ExitCode> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.env_remove(access::KEY_VARIABLE).spawn()?;
    let pid = Pid::from_raw(child.id().cast_signed());
    std::thread::spawn(move || {
        // The terminal sends SIGINT and SIGQUIT to the command itself.
        for signal in signals.forever().filter(|signal| [SIGHUP, SIGTERM].contains(signal)) {
            let _ = kill(pid, Signal::try_from(signal).ok());
        }
    });
    Ok(process::exit_code(child.wait()?))
}

/// On the node: becomes the shell or the command.
pub fn enter(name: &str, encoded: &str) -> Result<()> {
    let mut words: Vec<String> = serde_json::from_str(str::from_utf8(&BASE64.decode(encoded)?)?)?;
    if words.is_empty() {
        let shell = std::env::var("SHELL").ok().filter(|shell| Path::new(shell).is_file());
        let fallback = if Path::new("/bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
        words = vec![shell.unwrap_or(fallback.into()), "-l".into()];
    }
    let mut command = transport::command(&words)?;
    Err(pane::assign(&mut command, name).exec())
        .with_context(|| format!("cannot run `{}` on the node", words[0]))
}
