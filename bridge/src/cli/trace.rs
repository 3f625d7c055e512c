//! `trace`: who started whom, as a waterfall.

use anyhow::Result;
use subagents_core::text;
use subagents_history::{Recorded, story};

use crate::config::Config;
use crate::control::resume::Resume;
use crate::reports::summary::{self, Report};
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
        let (prices, stored) = (store::prices(system)?, super::history(system)?);
        let agents = stored.family(&self.id)?;
        let (costs, now) = (prices.costs(&agents), system.now());
        if self.json {
            let recorded = agents.iter().map(|agent| stored.history.recorded(agent.id));
            let recorded: Vec<Recorded> = recorded.collect::<Result<_, _>>()?;
            let reports = agents.iter().zip(costs).map(|(it, costs)| Report::new(now, it, costs));
            let reports = reports.zip(&recorded).map(|(it, recorded)| it.with_story(recorded));
            return summary::print_json(system, &prices, reports.collect());
        }
        let (Some(top), Some(top_costs)) = (agents.first(), costs.first()) else { return Ok(()) };
        let ascii = Config::load(system)?.sidebar.ascii;
        let mut lines = waterfall::lines(now, &agents, &costs, ascii, table::room());
        lines.push(String::new());
        let entries = stored.history.recorded(top.id)?.entries;
        let said = [("prompt", story::prompt(&entries)), ("reply", story::reply(&entries))];
        let said = said.into_iter().filter_map(|(label, text)| Some((label, text?.to_owned())));
        let known = summary::in_words(top, *top_costs).into_iter().chain(said);
        let mut known: Vec<_> =
            known.map(|(label, value)| vec![label.to_owned(), text::label(&value)]).collect();
        let main = stored.history.agent(top.origin.id(None))?;
        let resume = main.and_then(|main| Resume::of(&main).ok());
        known.extend(resume.map(|command| vec!["resume".to_owned(), command.line()]));
        lines.extend(table::lay_out(&known, &[0]));
        let note = summary::cost_note(costs.iter().map(|costs| costs.subtree), &prices);
        lines.extend(note.map(|note| format!("\n{note}")));
        table::print(&(lines.join("\n") + "\n"))
    }
}
