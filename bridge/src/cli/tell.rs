//! `tell`: how the sidebar reaches the bridge. A plugin has no sockets, so it runs this.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use subagents_core::wire;

use crate::control::sidebar;
use crate::system::{System, terminal};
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
        let request = serde_json::from_str(&self.request)?;
        match sidebar::carry_out(system, &server, request) {
            Ok(reply) => {
                io::stdout().write_all(reply.as_bytes())?;
                Ok(ExitCode::SUCCESS)
            }
            Err(error) => {
                terminal::complain(&error.context("the relay does not answer"));
                Ok(ExitCode::from(wire::NO_RELAY))
            }
        }
    }
}
