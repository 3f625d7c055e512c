//! `history`: the agents on record.

use std::io::{self, IsTerminal};
use std::ops::Add;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use subagents_core::{Agent, Time, text};
use subagents_history::{Cost, Costs, Order, plain_model};

use super::filter::Choice;
use crate::reports::summary::{self, Report};
use crate::reports::table;
use crate::store;
use crate::system::{System, terminal};

const HEADING: [&str; 10] =
    ["ID", "STARTED", "TIME", "TOKENS", "COST", "STATUS", "HARNESS", "MODEL", "PROJECT", "NAME"];

/// Search the agents on record, ended or not.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents history --status failed --since 2d
  zellij-subagents history refresh_token --project . --sort cost")]
pub struct History {
    /// Words that must all occur in its name, title, branch, prompt, replies, tool calls or results
    text: Vec<String>,
    #[command(flatten)]
    choice: Choice,
    /// What comes first: the latest, the dearest or the longest
    #[arg(long, value_enum, default_value_t)]
    sort: Sort,
    /// How many to list; 0 lists all
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Sort {
    #[default]
    Time,
    Cost,
    Duration,
}

impl History {
    pub fn run(self, system: System) -> Result<()> {
        let prices = store::prices(system)?;
        let history = super::history(system)?.history;
        let order = match self.sort {
            Sort::Time => Order::Start,
            Sort::Cost => Order::Cost,
            Sort::Duration => Order::Duration,
        };
        let limit = if self.limit == 0 { usize::MAX } else { self.limit };
        let filter = self.choice.filter(self.text);
        // One more than the limit shows whether any were left out.
        let ids = history.list(&filter, order, limit.saturating_add(1), &prices)?;

        let mut found = Vec::new();
        for &id in ids.iter().take(limit) {
            // Only the JSON has the subtree's cost, which takes reading the subtree.
            let family =
                if self.json { history.subtree(id)? } else { Vec::from_iter(history.agent(id)?) };
            let costs = history.costs(&family, &prices)?;
            if let Some(agent) = family.into_iter().next() {
                found.push((agent, costs[0]));
            }
        }

        if self.json {
            let reports =
                found.iter().map(|(agent, costs)| Report::new(system.now(), agent, *costs));
            summary::print_json(system, &prices, reports.collect())?;
        } else {
            let mut lines = table_lines(system, &found);
            lines.extend(summary::cost_note([total_cost(&found)], &prices));
            table::print_lines(&lines)?;
        }

        if ids.len() > limit {
            terminal::complain(&anyhow!(
                "more than {limit} agents match; `--limit 0` lists them all"
            ));
        }
        let skipped = history.skipped_lines()?;
        if skipped > 0 {
            let lines = text::plural(skipped as usize, "unreadable journal line");
            terminal::complain(&anyhow!("skipped {lines}"));
        }
        Ok(())
    }
}

/// The sum of the listed agents' own costs. It is partial if any agent's cost is not known.
fn total_cost(found: &[(Agent, Costs)]) -> Cost {
    let mut total = Cost::default();
    for (agent, Costs { own, .. }) in found {
        let is_unknown = own.usd.is_none() && !agent.is_group;
        total = total + Cost { partial: own.partial || is_unknown, ..*own };
    }
    total
}

fn table_lines(system: System, found: &[(Agent, Costs)]) -> Vec<String> {
    if found.is_empty() {
        return vec!["No agent on record matches.".into()];
    }
    let zone = TimeZone::system();
    let mut rows = vec![HEADING.map(String::from).to_vec()];
    let column = summary::Column::of(found.iter().map(|(_, costs)| costs.own).collect());
    for ((agent, _), cost) in found.iter().zip(&column.costs) {
        rows.push(row(agent, column.cell(*cost), &zone, system.now()));
    }
    let usd = column.costs.iter().filter_map(|cost| cost.usd).reduce(Add::add);

    let tokens = found.iter().filter_map(|(agent, _)| agent.usage.tokens).reduce(Add::add);
    rows.push(vec![
        "Total".into(),
        String::new(),
        String::new(),
        summary::tokens_cell(tokens),
        column.cell(Cost { usd, ..total_cost(found) }),
    ]);

    let figures = columns(&["TIME", "TOKENS", "COST"]);
    let expendable = columns(&["TOKENS", "HARNESS", "MODEL", "PROJECT"]);
    table::lay_out_within(table::room(), rows, &figures, &expendable)
}

/// The positions of these titles in `HEADING`.
fn columns(titles: &[&str]) -> Vec<usize> {
    titles.iter().filter_map(|wanted| HEADING.iter().position(|title| title == wanted)).collect()
}

fn row(agent: &Agent, cost: String, zone: &TimeZone, now: Time) -> Vec<String> {
    let started = Timestamp::from_microsecond(agent.started_at.0).unwrap_or_default();
    let model = agent.model.as_deref().map(|model| text::label(&plain_model(model)));
    let name = match &agent.reason {
        Some(reason) => format!("{} ({reason})", summary::name_and_task(agent)),
        None => summary::name_and_task(agent),
    };
    vec![
        agent.id.to_string(),
        zone.to_datetime(started).strftime("%Y-%m-%d %H:%M").to_string(),
        summary::duration(agent.duration(now)),
        summary::tokens_cell(agent.usage.tokens),
        cost,
        agent.state.as_str().into(),
        text::label(&agent.origin.harness),
        short_cell(model, 24),
        short_cell(project(agent), 28),
        name,
    ]
}

/// The text, which is cut to this width only in a terminal.
fn short_cell(text: Option<String>, width: usize) -> String {
    let width = if io::stdout().is_terminal() { width } else { usize::MAX };
    text::fit(text.as_deref().unwrap_or("-"), width, "...")
}

/// The agent's checkout, or else the name of its folder.
fn project(agent: &Agent) -> Option<String> {
    if let Some(checkout) = &agent.checkout {
        return Some(checkout.line(" "));
    }
    let folder = agent.cwd.as_deref()?.rsplit('/').find(|name| !name.is_empty())?;
    Some(text::label(folder))
}
