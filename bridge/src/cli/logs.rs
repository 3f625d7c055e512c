//! `logs`: one agent's events.

use anyhow::Result;

use crate::reports::lines::{Printer, Style};
use crate::store::journal::Cursor;
use crate::store::lookup;
use crate::system::{System, terminal};
use crate::views;

/// Print one agent's events, whether or not it has ended.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents logs k3f9a2 --follow")]
pub struct Logs {
    /// Our id, a unique prefix of it, or the harness's own id
    id: String,
    /// Print them as they are in the journal, with their whole texts
    #[arg(long)]
    raw: bool,
    /// Print NDJSON, as `watch --json` does
    #[arg(long, conflicts_with = "raw")]
    json: bool,
    /// Go on printing until the agent ends
    #[arg(long, short)]
    follow: bool,
}

impl Logs {
    pub fn run(self, system: System) -> Result<()> {
        let (mut monitor, wakeup) = views::follow(system)?;
        let (mut agent, mut events, mut cursor) = match super::history(system) {
            Ok(stored) => {
                let agent = stored.find(&self.id)?;
                let (events, cursor) = stored.events(agent.id)?;
                (agent, events, cursor)
            }
            // The journal alone still has the recent past.
            Err(error) => {
                terminal::complain(&error);
                let agent = lookup::find(&monitor.agents(), &self.id)?.clone();
                (agent, Vec::new(), Cursor::default())
            }
        };

        let mut printer = Printer::new(self.style());
        loop {
            let journal = &monitor.live.journal;
            events.extend(journal.events(&mut cursor, |event| event.id() == agent.id)?);
            printer.print(std::mem::take(&mut events), std::slice::from_ref(&agent))?;
            if !self.follow || !agent.is_live() {
                return Ok(());
            }

            wakeup.wait(views::LOOK_EVERY);
            monitor.refresh(|_| {})?;
            match monitor.agents().iter().find(|shown| shown.id == agent.id) {
                Some(shown) => agent = shown.clone(),
                None => return Ok(()),
            }
        }
    }

    fn style(&self) -> Style {
        if self.raw {
            Style::Raw
        } else if self.json {
            Style::Json
        } else {
            Style::Plain
        }
    }
}
