//! `view`: switch the shared view.

use anyhow::{Context, Result, bail, ensure};
use subagents_core::tree;
use subagents_core::wire::{RelayMessage, Reply};

use crate::control::access::{self, Access};
use crate::control::client;
use crate::control::keys;
use crate::monitor;
use crate::store::LiveRegistry;
use crate::system::System;
use crate::views::{Actor, watch};
use crate::zellij::{Server, pane};

/// Show a child's view in its parent's pane, for everyone attached.
///
/// For a person at a terminal, or with a view or edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  zellij-subagents view k3f9a2\n  zellij-subagents view --back")]
pub struct View {
    /// The child, by an id from `ps` or `history`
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
        let agent = super::family(system, &agents, &wanted)?.remove(0);
        let main = tree::path(&agents, agent.id).first().copied();

        // A past agent, or a node's with no pane here, is shown over the caller's pane.
        let placed = main.filter(|main| main.origin.node.is_none() || main.server.is_some());
        let (server, over) = match placed {
            Some(main) => (main.server.and_then(Server::of_process), None),
            None => (Server::above(), pane::here().pane),
        };
        let Some(server) = server.filter(|server| client::relay_pid(server).is_some()) else {
            ensure!(
                !self.back && super::watch::can_draw(),
                "{} is in no session with a sidebar; `zellij-subagents watch` can show it",
                agent.name
            );
            let scope = super::watch::scope(system, &[agent.id.to_string()])?;
            return watch::run(system, scope, Actor::of_caller(system)?, Some(agent.id));
        };

        let request = match placed {
            _ if !self.back => RelayMessage::View { id: agent.id, over },
            Some(main) => RelayMessage::View { id: main.id, over },
            None => RelayMessage::Back(None),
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
