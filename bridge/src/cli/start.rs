//! `start`: Zellij with the sidebar, from files of our own.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Result;

use crate::config::Config;
use crate::system::System;
use crate::system::terminal::{self, Answer};
use crate::zellij::launch;

/// Start Zellij with the sidebar, changing none of your own files.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents start -- --session work")]
pub struct Start {
    /// Grant the sidebar its permissions without asking
    #[arg(short, long)]
    yes: bool,
    /// Passed on to Zellij
    #[arg(last = true, value_name = "ZELLIJ_ARGS")]
    arguments: Vec<OsString>,
}

impl Start {
    pub fn run(self, system: System) -> Result<()> {
        let may_grant = |file: &Path| Ok(self.yes || ask(file)?);
        launch::start(system, &Config::load(system)?, &self.arguments, may_grant)
    }
}

fn ask(cache: &Path) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    eprint!(
        "The sidebar needs Zellij's permission to list and switch panes, run this program\n\
         and bind its keys. Zellij remembers that in\n  {}\nAllow? [Y/n] ",
        cache.display()
    );
    Ok(terminal::read_answer(Answer::Yes)? == Answer::Yes)
}
