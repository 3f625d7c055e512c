//! What the sidebar asks of the bridge.

use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::wire::{Order, RelayMessage, Reply};

use crate::control::client;
use crate::control::orders::{self, FullRequest};
use crate::monitor;
use crate::store::lookup;
use crate::system::System;
use crate::zellij::Server;

const GIVER: &str = "the sidebar";

/// Carries out a request, and returns its reply as a line of JSON. Orders are sent from this
/// process. All else is the relay's to do, and an error means that the relay does not answer.
pub fn carry_out(system: System, server: &Server, request: RelayMessage) -> Result<String> {
    let outcome = match request {
        RelayMessage::Inspect(id) => inspect(system, id),
        RelayMessage::Order { id, order } => send(system, id, order),
        RelayMessage::CancelAll => cancel_all(system, server),
        request => return Ok(client::ask_raw(server, request, None)?),
    };
    let reply = outcome.unwrap_or_else(|error| Reply::Refused(format!("{error:#}")));
    Ok(serde_json::to_string(&reply)? + "\n")
}

fn inspect(system: System, id: AgentId) -> Result<Reply> {
    let agents = monitor::agents(system)?;
    let agent = lookup::find(&agents, &id.to_string())?;
    let FullRequest { key, text, choices } = orders::inspect(system, agent)?;
    Ok(Reply::OpenRequest { id, key, text, choices })
}

fn send(system: System, id: AgentId, order: Order) -> Result<Reply> {
    let agents = monitor::agents(system)?;
    let outcome = orders::send(system, &agents, id, order, GIVER)?;
    Ok(Reply::Done(Some(outcome)))
}

fn cancel_all(system: System, server: &Server) -> Result<Reply> {
    let agents = monitor::agents(system)?;
    let session = Some(server.process);
    let outcome = orders::cancel_all(system, &agents, |main| main.server == session, GIVER)?;
    Ok(Reply::Done(Some(outcome)))
}
