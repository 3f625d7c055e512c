//! `view`: switch the shared view.

use anyhow::{Context, Result, bail, ensure};
use subagents_core::tree;
use subagents_core::wire::{RelayMessage, Reply};

use crate::control::access::{self, Access};
use crate::control::client;
use crate::control::keys;
use crate::monitor;
use crate::store::{LiveRegistry, lookup};
use crate::system::System;
use crate::zellij::{Server, pane};

/// Show a child's view in its parent's pane, for everyone attached.
///
/// For a person at a terminal, or with a view or edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zellij-subagents view k3f9a2\n  zellij-subagents view --back")]
pub struct View {
    /// The child, by an id from `ps`
    #[arg(required_unless_present = "back")]
    id: Option<String>,
    /// Go back to the main agent: in ID's pane, or else in every pane of this session (outside
    /// Zellij, of every session)
    #[arg(long)]
    back: bool,
}

impl View {
    pub fn run(self, system: System) -> Result<()> {
        let agents = monitor::agents(system)?;
        access::require(system, Access::View, &agents)?;
        let Some(wanted) = self.id else { return back_everywhere(system) };
        let agent = lookup::find(&agents, &wanted)?;
        let main = tree::path(&agents, agent.id)[0];

        // A node's agent with no pane here is shown over the caller's pane.
        let has_no_pane = main.origin.node.is_some() && main.server.is_none();
        let over = if has_no_pane { pane::here().pane } else { None };
        let server =
            if has_no_pane { Server::above() } else { main.server.and_then(Server::of_process) };
        let Some(server) = server else {
            bail!(
                "{} is in no session with a sidebar; `zellij-subagents watch` can show it",
                agent.name
            );
        };

        let request = if !self.back {
            RelayMessage::View { id: agent.id, over }
        } else if has_no_pane {
            RelayMessage::Back(None)
        } else {
            RelayMessage::View { id: main.id, over }
        };
        ask(system, &server, request)
    }
}

/// Goes back in every pane of the caller's session, or, from outside, of every session.
fn back_everywhere(system: System) -> Result<()> {
    let mut sessions = Server::all(&LiveRegistry::load(system)?.registry);
    if let Some(here) = pane::here().session
        && sessions.iter().any(|(name, _)| *name == here)
    {
        sessions.retain(|(name, _)| *name == here);
    }
    ensure!(!sessions.is_empty(), "no session with a sidebar is running");
    for (_, server) in &sessions {
        ask(system, server, RelayMessage::Back(None))?;
    }
    Ok(())
}

fn ask(system: System, server: &Server, request: RelayMessage) -> Result<()> {
    let key = match access::presented_key() {
        Some(key) => key,
        None => keys::issue_pass(system)?,
    };
    let reply = client::ask(server, request, Some(key));
    match reply.context("the session's relay does not answer")? {
        Reply::Refused(why) => bail!(why),
        _ => Ok(()),
    }
}
