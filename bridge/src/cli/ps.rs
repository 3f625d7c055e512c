//! `ps`: the tree now.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use subagents_core::text;
use subagents_core::time::{self, Time};
use subagents_core::tree::{self, Agent, Collision};

use crate::config::Config;
use crate::control::connection;
use crate::monitor::{self, warnings};
use crate::nodes::lease;
use crate::reports::listing::{Listed, Listing};
use crate::reports::sessions;
use crate::store;
use crate::system::{System, files};

const NAME_COLUMNS: usize = 44;

/// List every agent and its children, with the endings of the last five minutes.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  zellij-subagents ps --json | jq '.agents[] | select(.status == \"waiting\")'"
)]
pub struct Ps {
    /// Keep every ending of the sessions that are still live
    #[arg(long)]
    all: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Ps {
    pub fn run(self, system: System) -> Result<()> {
        lease::catch_up(system);
        let mut agents =
            if self.all { sessions::with_every_ending(system) } else { monitor::agents(system) }?;
        let config = Config::load_or_complain(system);
        agents.iter_mut().for_each(|agent| config.hide_descriptions(agent));
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            let prices = config.warn.cost_usd.and_then(|_| store::prices(system).ok());
            let listed = |at: usize| {
                let mut listed = Listed::first_of(&agents[at..]);
                listed.warnings = warnings::of(&agents[at], &config, prices.as_ref());
                listed
            };
            let agents = (0..agents.len()).map(listed).collect();
            files::write_json_line(&mut out, &Listing { agents })?;
        } else if agents.is_empty() {
            writeln!(out, "No agents have reported. `zellij-subagents doctor` checks the set-up.")?;
        } else {
            print_table(&mut out, system.now(), &agents, &config)?;
        }
        Ok(out.flush()?)
    }
}

fn print_table(out: &mut dyn Write, now: Time, agents: &[Agent], config: &Config) -> Result<()> {
    let names: Vec<_> = (agents.iter())
        .map(|agent| "  ".repeat(agent.depth) + &text::fit(agent.label(), NAME_COLUMNS, "…"))
        .collect();
    let widest = names.iter().map(|name| text::width(name)).max().unwrap_or(0);
    let (mut heading, mut main_checkout) = (String::new(), None);
    for (agent, name) in agents.iter().zip(&names) {
        let checkout = agent.checkout.as_ref().map(|it| it.line(config.separator()));
        if agent.parent.is_none() {
            main_checkout.clone_from(&checkout);
            let place =
                checkout.iter().fold(whereabouts(agent), |place, it| format!("{place}: {it}"));
            if heading != place {
                let gap = if heading.is_empty() { "" } else { "\n" };
                heading = place;
                writeln!(out, "{gap}{heading}")?;
            }
        }
        let padding = " ".repeat(widest - text::width(name));
        let (id, age) = (agent.id.short(), time::brief(agent.duration(now)));
        let (status, doing) = (status(agent, now, config), doing(agent));
        let line = format!("  {id}  {name}{padding}  {status:<10} {age:>4}  {doing}");
        writeln!(out, "{}", line.trim_end())?;
        if let Some(checkout) = checkout.as_ref().filter(|_| checkout != main_checkout) {
            writeln!(out, "          {}in {checkout}", "  ".repeat(agent.depth))?;
        }
        for Collision { path, with } in &agent.collisions {
            writeln!(out, "          {}! Also editing {path}: {with}", "  ".repeat(agent.depth))?;
        }
        if agent.refused > 0 {
            writeln!(out, "          {} more are past the limits and not shown", agent.refused)?;
        }
    }
    Ok(())
}

/// `work, pane 3`, `unplaced` or `outside Zellij`, after the node's name if it has one.
fn whereabouts(agent: &Agent) -> String {
    let place = match (&agent.session, agent.pane) {
        (Some(session), Some(pane)) => format!("{session}, pane {pane}"),
        (Some(_), None) => "unplaced".to_owned(),
        (None, _) => "outside Zellij".to_owned(),
    };
    match &agent.origin.node {
        Some(node) if agent.session.is_none() => format!("node {node}"),
        Some(node) => format!("node {node}, {place}"),
        None => place,
    }
}

fn status(agent: &Agent, now: Time, config: &Config) -> String {
    match agent.silence(now, config.silent_after()) {
        _ if agent.offline => "offline".to_owned(),
        _ if agent.cancelling => "cancelling".to_owned(),
        Some(quiet) => format!("silent {}", time::brief(quiet)),
        None => agent.state.word().to_owned(),
    }
}

fn doing(agent: &Agent) -> String {
    let question = agent.question.as_ref().map(|question| question.text.clone());
    let tool = agent.tool.as_ref().map(tree::Tool::line);
    let news = agent.reason.clone().or(connection::warning(agent));
    news.or(question).or(tool).or(agent.activity.clone()).unwrap_or_default()
}
