//! `history`: the agents on record.

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use subagents_core::{Agent, text};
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
        let (prices, history) = (store::prices(system)?, super::history(system)?.history);
        let order = match self.sort {
            Sort::Time => Order::Start,
            Sort::Cost => Order::Cost,
            Sort::Duration => Order::Duration,
        };
        let limit = if self.limit == 0 { usize::MAX } else { self.limit };
        let filter = self.choice.filter(self.text);
        let ids = history.list(&filter, order, limit.saturating_add(1), &prices)?;
        let mut found = Vec::new();
        for &id in ids.iter().take(limit) {
            // Only the JSON has the subtree's cost, which takes reading the subtree.
            let family =
                if self.json { history.subtree(id)? } else { Vec::from_iter(history.agent(id)?) };
            let costs = prices.costs(&family);
            found.extend(family.into_iter().zip(costs).next());
        }
        if self.json {
            let reports = found.iter().map(|(it, costs)| Report::new(system.now(), it, *costs));
            summary::print_json(system, &prices, reports.collect())?;
        } else {
            let note = summary::cost_note([total(&found)], &prices);
            let lines: Vec<_> = lines(system, &found).into_iter().chain(note).collect();
            table::print(&(lines.join("\n") + "\n"))?;
        }
        if ids.len() > limit {
            terminal::complain(&anyhow!(
                "more than {limit} agents match; `--limit 0` lists them all"
            ));
        }
        if let skipped @ 1.. = history.skipped_lines()? {
            let lines = text::plural(skipped as usize, "unreadable journal line");
            terminal::complain(&anyhow!("skipped {lines}"));
        }
        Ok(())
    }
}

/// Of the agents that are listed.
fn total(found: &[(Agent, Costs)]) -> Cost {
    let known = |(agent, Costs { own, .. }): &(Agent, Costs)| Cost {
        partial: own.partial || own.usd.is_none() && !agent.group,
        ..*own
    };
    found.iter().map(known).fold(Cost::default(), |sum, cost| sum + cost)
}

fn lines(system: System, found: &[(Agent, Costs)]) -> Vec<String> {
    if found.is_empty() {
        return vec!["No agent on record matches.".into()];
    }
    let zone = TimeZone::system();
    let row = |(agent, costs): &(Agent, Costs)| {
        let started = Timestamp::from_microsecond(agent.started_at.0).unwrap_or_default();
        let project =
            agent.cwd.as_deref().and_then(|cwd| cwd.rsplit('/').find(|name| !name.is_empty()));
        let project = agent.checkout.as_ref().map(|it| it.line(" ")).or(project.map(text::label));
        let reason = agent.reason.as_ref().map(|why| format!(" ({why})"));
        vec![
            agent.id.to_string(),
            zone.to_datetime(started).strftime("%Y-%m-%d %H:%M").to_string(),
            summary::fine(agent.duration(system.now())),
            agent.usage.tokens.map_or("-".into(), |tokens| text::count(tokens.total())),
            costs.own.to_string(),
            agent.state.word().into(),
            text::label(&agent.origin.harness),
            text::fit(
                &agent.model.as_deref().map_or("-".into(), |it| text::label(&plain_model(it))),
                24,
                "...",
            ),
            text::fit(project.as_deref().unwrap_or("-"), 28, "..."),
            agent.label().to_owned() + &reason.unwrap_or_default(),
        ]
    };
    let tokens = found.iter().filter_map(|(agent, _)| agent.usage.tokens).reduce(|a, b| a + b);
    let tokens = tokens.map_or("-".into(), |tokens| text::count(tokens.total()));
    let sum =
        ["Total".into(), String::new(), String::new(), tokens, total(found).to_string()].to_vec();
    let rows =
        [HEADING.map(String::from).to_vec()].into_iter().chain(found.iter().map(row)).chain([sum]);
    let columns = |names: &[&str]| -> Vec<usize> {
        names.iter().filter_map(|name| HEADING.iter().position(|title| title == name)).collect()
    };
    let figures = columns(&["TIME", "TOKENS", "COST"]);
    let expendable = columns(&["TOKENS", "HARNESS", "MODEL", "PROJECT"]);
    table::lay_out_within(table::room(), rows.collect(), &figures, &expendable)
}
