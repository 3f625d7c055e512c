//! `answer`, `steer` and `cancel`.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use subagents_core::wire::Order;
use subagents_core::{Agent, text};

use crate::control::access::{self, Access};
use crate::control::{connection, orders};
use crate::monitor;
use crate::nodes::lease;
use crate::store::lookup;
use crate::system::{System, terminal};

/// Allow or deny what an agent is asking.
///
/// Needs an edit key in ZELLIJ_SUBAGENTS_KEY. Without an answer, it prints the request in full.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents answer k3f9a2 no 'Use the staging database'")]
pub struct Answer {
    /// The agent, by an id from `ps`
    id: String,
    #[arg(ignore_case = true)]
    answer: Option<YesOrNo>,
    /// A message for the agent
    text: Option<String>,
    /// Do nothing unless this is still the open request (`request` in `ps --json`)
    #[arg(long, value_name = "KEY")]
    request: Option<String>,
}

#[derive(Clone, PartialEq, clap::ValueEnum)]
enum YesOrNo {
    Yes,
    No,
}

/// Send one agent a message through its harness. Nothing is typed into its pane.
///
/// Needs an edit key in ZELLIJ_SUBAGENTS_KEY.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents steer k3f9a2 'Skip the vendored code'")]
pub struct Steer {
    /// The agent, by an id from `ps`
    id: String,
    text: String,
}

/// Cancel one child and its descendants, and leave the rest running.
///
/// Needs an edit key in ZELLIJ_SUBAGENTS_KEY. At a terminal it asks first.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents cancel k3f9a2")]
pub struct Cancel {
    /// The child, by an id from `ps`
    id: String,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Answer {
    pub fn run(self, system: System) -> Result<()> {
        carry_out(system, &self.id, |agent| {
            let Some(answer) = &self.answer else {
                let (key, text) = orders::inspect(system, agent)?;
                let (key, text) = (text::label(&key), text::printable(&text));
                writeln!(io::stdout(), "{text}\n\nrequest: {key}")?;
                return Ok(None);
            };
            let open = agent.question.as_ref().map(|asked| asked.key.clone());
            let key = self.request.clone().or(open).unwrap_or_default();
            Ok(Some(Order::Answer { key, allow: *answer == YesOrNo::Yes, text: self.text.clone() }))
        })
    }
}

impl Steer {
    pub fn run(self, system: System) -> Result<()> {
        carry_out(system, &self.id, |_| Ok(Some(Order::Steer { text: self.text.clone() })))
    }
}

impl Cancel {
    pub fn run(self, system: System) -> Result<()> {
        carry_out(system, &self.id, |agent| {
            connection::can_cancel(agent)?;
            if !self.yes && io::stdin().is_terminal() {
                eprint!("Cancel {} and its descendants? [y/N] ", agent.name);
                ensure!(terminal::read_yes(false)? == Some(true), "nothing was cancelled");
            }
            Ok(Some(Order::Cancel))
        })
    }
}

fn carry_out(
    system: System,
    wanted: &str,
    decide: impl FnOnce(&Agent) -> Result<Option<Order>>,
) -> Result<()> {
    lease::catch_up(system);
    let agents = monitor::agents(system)?;
    let by = access::require(system, Access::Edit, &agents)?;
    let agent = lookup::find(&agents, wanted)?;
    if let Some(order) = decide(agent)? {
        // The tree may have moved on while a person was deciding.
        let outcome = orders::send(system, &monitor::agents(system)?, agent.id, order, &by)?;
        writeln!(io::stdout(), "{outcome}")?;
    }
    Ok(())
}
