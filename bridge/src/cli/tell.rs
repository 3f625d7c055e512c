//! `tell`: how the sidebar reaches the bridge. A plugin has no sockets, so it runs this.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use subagents_core::Agent;
use subagents_core::wire::{self, Reply, Request};

use crate::control::client;
use crate::control::orders;
use crate::monitor;
use crate::store::lookup;
use crate::system::{System, files, terminal};
use crate::zellij::Server;

/// Carry out one request of the sidebar's, and print the reply.
#[derive(clap::Args)]
pub struct Tell {
    request: String,
}

impl Tell {
    pub fn run(self, system: System) -> Result<ExitCode> {
        let server = Server::above().filter(|server| server.started_for_plugin(std::process::id()));
        let server = server.context("refused: only the sidebar may use this")?;
        let reply = match serde_json::from_str(&self.request)? {
            Request::Inspect(id) => monitor::agents(system).and_then(|agents| {
                let (key, text, choices) =
                    orders::inspect(system, lookup::find(&agents, &id.to_string())?)?;
                Ok(Reply::Request { id, key, text, choices })
            }),
            Request::Act { id, act } => monitor::agents(system)
                .and_then(|agents| orders::send(system, &agents, id, act, "the sidebar"))
                .map(|outcome| Reply::Done(Some(outcome))),
            Request::CancelAll => monitor::agents(system)
                .and_then(|agents| {
                    let is_here = |main: &Agent| main.server == Some(server.process);
                    orders::cancel_all(system, &agents, is_here, "the sidebar")
                })
                .map(|outcome| Reply::Done(Some(outcome))),
            request => return forward(&server, request),
        };
        let reply = reply.unwrap_or_else(|error| Reply::Refused(format!("{error:#}")));
        files::write_json_line(io::stdout(), &reply)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn forward(server: &Server, request: Request) -> Result<ExitCode> {
    match client::ask_raw(server, request, None).context("the relay does not answer") {
        Ok(reply) => Ok(io::stdout().write_all(reply.as_bytes()).map(|()| ExitCode::SUCCESS)?),
        Err(error) => {
            terminal::complain(&error);
            Ok(ExitCode::from(wire::NO_RELAY))
        }
    }
}
