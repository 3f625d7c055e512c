//! `review`.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use subagents_viewer::{Options, Page, Screen, Update};

use crate::config::Config;
use crate::system::{System, terminal};
use crate::views::Actor;
use crate::views::review::{self, Subject};

/// Review this checkout's uncommitted changes by agent: stage, undo, comment and commit.
///
/// To act, it needs a person at a terminal, or an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents review
  zellij-subagents review k3f9a2")]
pub struct Review {
    /// Review this agent's checkout, and begin with its changes
    id: Option<String>,
}

impl Review {
    pub fn run(self, system: System) -> Result<()> {
        ensure!(
            io::stdout().is_terminal(),
            "the review needs a terminal; `changes` and `diff` print the same as text"
        );
        let ascii = Config::load(system)?.sidebar.ascii;
        let subject = match &self.id {
            Some(id) => {
                let stored = super::history(system)?;
                let agent = stored.find(id)?;
                Subject::of_agent(&agent, &stored.history.ancestors(&agent)?)?
            }
            None => Subject { root: super::changes::current_root()?, agent: None },
        };
        let actor = Actor::of_caller(system)?;

        terminal::read_keys_from_screen();
        let mut screen =
            Screen::open(Options { ascii, back_label: "Quit".into(), ..Options::default() })?;
        let updates = screen.updates();
        let link = review::open(system, subject, actor, updates.clone());
        screen.show(Page::Review(link), |_back| _ = updates.send(Update::Quit))?;
        review::wait_for_writes();
        Ok(())
    }
}
