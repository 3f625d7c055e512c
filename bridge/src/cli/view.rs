//! `view`: switch the shared view.

use anyhow::{Context, Result, bail, ensure};
use subagents_core::tree;
use subagents_core::wire::{Reply, Request};

use crate::control::access::{self, Access};
use crate::control::client;
use crate::control::keys;
use crate::monitor;
use crate::store::{Present, lookup};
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
        // A node's agent with no pane here is shown over the caller's.
        let has_no_pane = main.origin.node.is_some() && main.server.is_none();
        let over = pane::here().pane.filter(|_| has_no_pane);
        let server =
            if has_no_pane { Server::above() } else { main.server.and_then(Server::of_process) };
        let instead = "is in no session with a sidebar; `zellij-subagents watch` can show it";
        let server = server.with_context(|| format!("{} {instead}", agent.name))?;
        if self.back && has_no_pane {
            return ask(system, &server, Request::Back(None));
        }
        ask(system, &server, Request::View { id: if self.back { main.id } else { agent.id }, over })
    }
}

fn back_everywhere(system: System) -> Result<()> {
    let mut sessions = Server::all(&Present::load(system)?.registry);
    let here = pane::here().session;
    if sessions.iter().any(|(name, _)| Some(name) == here.as_ref()) {
        sessions.retain(|(name, _)| Some(name) == here.as_ref());
    }
    ensure!(!sessions.is_empty(), "no session with a sidebar is running");
    sessions.iter().try_for_each(|(_, server)| ask(system, server, Request::Back(None)))
}

fn ask(system: System, server: &Server, request: Request) -> Result<()> {
    let key = access::presented_key().map_or_else(|| keys::issue_pass(system), Ok)?;
    let reply = client::ask(server, request, Some(key));
    match reply.context("the session's relay does not answer")? {
        Reply::Refused(why) => bail!(why),
        _ => Ok(()),
    }
}
