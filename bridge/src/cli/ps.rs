//! `ps`: the tree now.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use subagents_core::time::{self, Time};
use subagents_core::tree::{self, Agent};
use subagents_core::{alike, text};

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
        for agent in &mut agents {
            config.hide_descriptions(agent);
        }

        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            files::write_json_line(&mut out, &listing(system, &agents, &config))?;
        } else if agents.is_empty() {
            writeln!(out, "No agents have reported. `zellij-subagents doctor` checks the set-up.")?;
        } else {
            print_table(&mut out, system.now(), &agents, &config)?;
        }
        Ok(out.flush()?)
    }
}

fn listing<'a>(system: System, agents: &'a [Agent], config: &Config) -> Listing<Listed<'a>> {
    // Only the warning of a budget needs the prices.
    let prices = if config.warn.cost_usd.is_some() { store::prices(system).ok() } else { None };
    let mut listing = Listing { agents: Vec::new() };
    for (index, agent) in agents.iter().enumerate() {
        let mut listed = Listed::first_of(&agents[index..]);
        listed.warnings = warnings::of(agent, config, prices.as_ref());
        listing.agents.push(listed);
    }
    listing
}

fn print_table(out: &mut dyn Write, now: Time, agents: &[Agent], config: &Config) -> Result<()> {
    let mut names = Vec::new();
    for family in agents.chunk_by(|_, next| next.depth > 0) {
        for agent in family {
            let others = family.iter().map(Agent::label);
            let name = alike::fit_among(agent.label(), others, NAME_COLUMNS, "…");
            names.push("  ".repeat(agent.depth) + &name);
        }
    }
    let widest = names.iter().map(|name| text::width(name)).max().unwrap_or(0);

    let mut last_heading = String::new();
    let mut main_checkout = None;
    for (agent, name) in agents.iter().zip(&names) {
        let checkout = agent.checkout.as_ref().map(|checkout| checkout.line(config.separator()));
        if agent.is_top_level() {
            main_checkout.clone_from(&checkout);
            let heading = match &checkout {
                Some(checkout) => format!("{}: {checkout}", whereabouts(agent)),
                None => whereabouts(agent),
            };
            if heading != last_heading {
                let gap = if last_heading.is_empty() { "" } else { "\n" };
                writeln!(out, "{gap}{heading}")?;
                last_heading = heading;
            }
        }

        let id = agent.id.short();
        let padding = " ".repeat(widest - text::width(name));
        let status = status(agent, now, config);
        let age = time::brief(agent.duration(now));
        let line = format!("  {id}  {name}{padding}  {status:<10} {age:>4}  {}", doing(agent));
        writeln!(out, "{}", line.trim_end())?;

        let indent = "  ".repeat(agent.depth);
        if checkout != main_checkout
            && let Some(checkout) = checkout
        {
            writeln!(out, "          {indent}in {checkout}")?;
        }
        for warning in warnings::of_discards(agent) {
            writeln!(out, "          {indent}! {}", warning.text)?;
        }
        for collision in &agent.collisions {
            writeln!(out, "          {indent}! {collision}")?;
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
    if agent.offline {
        "offline".to_owned()
    } else if agent.cancelling {
        "cancelling".to_owned()
    } else if let Some(silence) = agent.silence(now, config.silent_after()) {
        format!("silent {}", time::brief(silence))
    } else {
        agent.state.as_str().to_owned()
    }
}

/// The most pressing thing to say of an agent.
fn doing(agent: &Agent) -> String {
    agent
        .reason
        .clone()
        .or_else(|| connection::warning(agent))
        .or_else(|| agent.question.as_ref().map(|question| question.text.clone()))
        .or_else(|| agent.tool.as_deref().map(tree::Tool::line))
        .or_else(|| agent.activity.clone())
        .unwrap_or_default()
}
