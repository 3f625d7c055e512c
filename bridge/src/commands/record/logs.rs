//! `logs`: one agent's events.

use anyhow::Result;

use crate::record::Recorder;
use crate::record::follow::Follower;
use crate::record::lines::{Printer, Style};
use crate::{cli, lookup};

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
    pub fn run(self) -> Result<()> {
        let (mut follower, bell) = Follower::start()?;
        let (mut agent, (mut events, mut cursor)) = match Recorder::up_to_date() {
            Ok(recorder) => {
                let agent = recorder.find(&self.id)?;
                let recorded = recorder.events(agent.id)?;
                (agent, recorded)
            }
            // The journal alone still has the recent past.
            Err(error) => {
                cli::complain(&error);
                (lookup::find(&follower.agents, &self.id)?.clone(), Default::default())
            }
        };
        let style = if self.raw {
            Style::Raw
        } else if self.json {
            Style::Json
        } else {
            Style::Plain
        };
        let mut printer = Printer::new(style);
        loop {
            events.extend(follower.read(&mut cursor, |event| event.id() == agent.id)?);
            printer.print(std::mem::take(&mut events), std::slice::from_ref(&agent))?;
            if !self.follow || !agent.is_live() {
                return Ok(());
            }
            bell.wait(true);
            follower.refresh_fully()?;
            match follower.agents.iter().find(|shown| shown.id == agent.id) {
                Some(shown) => agent = shown.clone(),
                None => return Ok(()),
            }
        }
    }
}
