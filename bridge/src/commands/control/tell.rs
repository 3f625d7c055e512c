//! `tell`: the sidebar's voice. A plugin has no sockets, so it runs this.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use subagents_core::wire::{self, Reply, Request};

use crate::door::{access, act};
use crate::present::Present;
use crate::relay::{Address, write_line};
use crate::{cli, lookup};

/// Carry out one request of the sidebar's, and print the reply.
#[derive(clap::Args)]
pub struct Tell {
    request: String,
}

impl Tell {
    pub fn run(self) -> Result<ExitCode> {
        let address = Address::above().context("refused: only the sidebar may use this")?;
        ensure!(
            access::is_sidebar(std::process::id(), address.server),
            "refused: only the sidebar may use this"
        );
        let reply = match serde_json::from_str(&self.request)? {
            Request::Inspect(id) => Present::agents_now().and_then(|agents| {
                let (key, text) = act::inspect(lookup::find(&agents, &id.to_string())?)?;
                Ok(Reply::Request { id, key, text })
            }),
            Request::Act { id, act } => Present::agents_now()
                .and_then(|agents| act::perform(&agents, id, act, "the sidebar"))
                .map(|outcome| Reply::Done(Some(outcome))),
            request => return forward(&address, request),
        };
        write_line(
            io::stdout(),
            &reply.unwrap_or_else(|error| Reply::Refused(format!("{error:#}"))),
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

fn forward(address: &Address, request: Request) -> Result<ExitCode> {
    match address.ask_raw(request, None).context("the relay does not answer") {
        Ok(reply) => Ok(io::stdout().write_all(reply.as_bytes()).map(|()| ExitCode::SUCCESS)?),
        Err(error) => {
            cli::complain(&error);
            Ok(ExitCode::from(wire::NO_RELAY))
        }
    }
}
