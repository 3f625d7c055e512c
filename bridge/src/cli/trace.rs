//! `trace`: who started whom, as a waterfall.

use anyhow::Result;
use subagents_core::{Agent, text};
use subagents_history::{History, Recorded, transcript};

use crate::config::Config;
use crate::control::resume::Resume;
use crate::reports::summary::{self, Figures, Report};
use crate::reports::{table, waterfall};
use crate::store;
use crate::system::System;

/// Print an agent and its descendants as a waterfall, with time and cost.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents trace k3f9a2
  zellij-subagents trace k3f9a2 --json | jq -r '.agents[].reply'")]
pub struct Trace {
    /// Our id, a unique prefix of it, or the harness's own id
    id: String,
    /// Print one JSON document, with each agent's prompt, reply and tool calls
    #[arg(long)]
    json: bool,
}

impl Trace {
    pub fn run(self, system: System) -> Result<()> {
        let prices = store::prices(system)?;
        let stored = super::history(system)?;
        let agents = stored.family(&self.id)?;
        let costs = stored.history.costs(&agents, &prices)?;
        let now = system.now();

        if self.json {
            let recorded = agents.iter().map(|agent| stored.history.recorded(agent.id));
            let recorded: Vec<Recorded> = recorded.collect::<Result<_, _>>()?;
            let mut reports = Vec::new();
            for ((agent, costs), recorded) in agents.iter().zip(costs).zip(&recorded) {
                reports.push(Report::new(now, agent, costs).with_transcript(recorded));
            }
            return summary::print_json(system, &prices, reports);
        }

        let Some(top) = agents.first() else { return Ok(()) };
        let ascii = Config::load(system)?.sidebar.ascii;
        let figures = Figures::of_family(&agents, &costs);
        let mut lines = waterfall::lines(now, &agents, &figures, ascii, table::room());
        lines.push(String::new());
        lines.extend(table::lay_out(&details(&stored.history, top, &figures[0])?, &[0]));
        if let Some(note) = summary::cost_note(costs.iter().map(|costs| costs.subtree), &prices) {
            lines.push(format!("\n{note}"));
        }
        table::print_lines(&lines)
    }
}

/// What is known of one agent, as rows of a label and a value.
fn details(history: &History, agent: &Agent, figures: &Figures) -> Result<Vec<Vec<String>>> {
    let mut rows = Vec::new();
    for (label, value) in summary::facts(agent, figures) {
        rows.push(vec![label.to_owned(), text::label(&value)]);
    }

    let entries = history.recorded(agent.id)?.entries;
    if let Some(prompt) = transcript::prompt(&entries) {
        rows.push(vec!["prompt".to_owned(), text::label(prompt)]);
    }
    if let Some(reply) = transcript::reply(&entries) {
        rows.push(vec!["reply".to_owned(), text::label(reply)]);
    }

    if let Some(main) = history.agent(agent.origin.id(None))?
        && let Ok(resume) = Resume::of(&main)
    {
        rows.push(vec!["resume".to_owned(), resume.line()]);
    }
    Ok(rows)
}
