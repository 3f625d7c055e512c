//! What the sidebar asks of the bridge.

use anyhow::Result;
use subagents_core::wire::{Order, RelayMessage, Reply};
use subagents_core::{Agent, AgentId};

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
        RelayMessage::Order { id, order } => send(system, id, order, GIVER),
        RelayMessage::CancelAll => {
            cancel_all(system, |main| main.server == Some(server.process), GIVER)
        }
        request => return Ok(client::ask_raw(server, request, None)?),
    };
    let reply = outcome.unwrap_or_else(|error| Reply::Refused(format!("{error:#}")));
    Ok(serde_json::to_string(&reply)? + "\n")
}

pub fn inspect(system: System, id: AgentId) -> Result<Reply> {
    let agents = monitor::agents(system)?;
    let agent = lookup::find(&agents, &id.to_string())?;
    let FullRequest { key, text, choices } = orders::inspect(system, agent)?;
    Ok(Reply::OpenRequest { id, key, text, choices })
}

pub fn send(system: System, id: AgentId, order: Order, by: &str) -> Result<Reply> {
    let agents = monitor::agents(system)?;
    let outcome = orders::send(system, &agents, id, order, by)?;
    Ok(Reply::Done(Some(outcome)))
}

pub fn cancel_all(system: System, is_wanted: impl Fn(&Agent) -> bool, by: &str) -> Result<Reply> {
    let agents = monitor::agents(system)?;
    let outcome = orders::cancel_all(system, &agents, is_wanted, by)?;
    Ok(Reply::Done(Some(outcome)))
}
