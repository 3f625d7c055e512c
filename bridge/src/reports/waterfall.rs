//! A family of agents as rows of figures, each with a bar for its time.

use std::collections::HashMap;

use subagents_core::tree::{self, Agent};
use subagents_core::{Time, text};

use super::summary::{self, Figures};
use super::table;

const NAME_COLUMNS: usize = 48;
/// In a narrow terminal, names are cut to this before a column goes.
const SHORT_NAME_COLUMNS: usize = 36;
/// After that, names are cut to this at most.
const NARROW_NAME_COLUMNS: usize = 20;
// How many cells the timeline beside the figures has.
const FEWEST_CELLS: usize = 12;
const MOST_CELLS: usize = 60;

const HEADING: [&str; 8] = ["ID", "AGENT", "STATUS", "TIME", "TOOLS", "TOKENS", "COST", "SUBTREE"];
// Positions in `HEADING`.
const NAME: usize = 1;
const NUMBERS: [usize; 5] = [3, 4, 5, 6, 7];
const TOOLS_AND_TOKENS: [usize; 2] = [4, 5];

pub fn lines(
    now: Time,
    agents: &[Agent],
    costs: &[Figures],
    ascii: bool,
    room: usize,
) -> Vec<String> {
    let mut rows = rows(now, agents, costs, ascii);
    let table_room = room.saturating_sub(FEWEST_CELLS + 2);
    narrow_to(table_room, &mut rows);
    let cut_names = names_cut_alike(agents, &rows[1..]);
    let figures = table::lay_out_within(table_room, rows, &NUMBERS, &[]);
    let columns = if room == table::UNLIMITED { table::columns() } else { room };
    let cells =
        columns.saturating_sub(text::width(&figures[0]) + 2).clamp(FEWEST_CELLS, MOST_CELLS);

    let start = agents.iter().map(|agent| agent.started_at).min().unwrap_or(now);
    let end = agents.iter().map(|agent| end_of(agent, agents, now)).max().unwrap_or(now);
    let whole = end.since(start);
    let cell_at = |at: Time| at.since(start).div_duration_f64(whole) * cells as f64;

    let bar = if ascii { "#" } else { "█" };
    let gap = if ascii { "." } else { "·" };
    let scale = format!("0{:>width$}", summary::duration(whole), width = cells - 1);
    let mut lines = vec![format!("{}  {scale}", figures[0])];
    for (agent, figures) in agents.iter().zip(&figures[1..]) {
        let from = (cell_at(agent.started_at) as usize).min(cells - 1);
        let to = (cell_at(end_of(agent, agents, now)).round() as usize).clamp(from + 1, cells);
        let span = [gap.repeat(from), bar.repeat(to - from), gap.repeat(cells - to)].concat();
        lines.push(format!("{figures}  {span}"));
    }

    for notes in [cut_names, descendants_reasons(agents)] {
        if !notes.is_empty() {
            lines.push(format!("\n{}", notes.join("\n")));
        }
    }
    lines
}

/// The heading, and each agent's figures.
fn rows(now: Time, agents: &[Agent], costs: &[Figures], ascii: bool) -> Vec<Vec<String>> {
    let joints = if ascii { ["+ ", "` ", "| "] } else { ["├ ", "└ ", "│ "] };
    let connectors = tree::connectors(agents, joints);
    let mut rows = vec![HEADING.map(String::from).to_vec()];
    for ((agent, costs), (connector, _)) in agents.iter().zip(costs).zip(connectors) {
        let status = if agent.is_stand_in { "-" } else { agent.state.as_str() };
        rows.push(vec![
            agent.id.short(),
            connector + &text::fit(&summary::name_and_task(agent), NAME_COLUMNS, "..."),
            status.into(),
            summary::duration(end_of(agent, agents, now).since(agent.started_at)),
            agent.tools.to_string(),
            summary::tokens_cell(agent.usage.tokens),
            costs.own.as_deref().unwrap_or("-").into(),
            costs.subtree.as_deref().unwrap_or("-").into(),
        ]);
    }
    rows
}

/// The whole names of the agents whose rows were cut before the part in which they differ.
fn names_cut_alike(agents: &[Agent], rows: &[Vec<String>]) -> Vec<String> {
    let shown = rows.iter().map(|row| row[NAME].trim_start_matches(|c: char| !c.is_alphanumeric()));
    let mut counts = HashMap::<&str, usize>::new();
    for name in shown.clone() {
        *counts.entry(name).or_default() += 1;
    }

    let mut names = Vec::new();
    for (agent, name) in agents.iter().zip(shown) {
        if counts[name] > 1 && name.ends_with("...") {
            names.push(format!("{}  {}", agent.id.short(), summary::name_and_task(agent)));
        }
    }
    names
}

/// Why the first agent's descendants ended, where a reason is known.
fn descendants_reasons(agents: &[Agent]) -> Vec<String> {
    let mut reasons = Vec::new();
    for agent in agents.iter().skip(1) {
        if let Some(reason) = &agent.reason {
            reasons.push(format!("{}  {}: {reason}", agent.id.short(), agent.state.as_str()));
        }
    }
    reasons
}

/// Shortens long names, then drops the counts of tools and tokens, then shortens names further.
fn narrow_to(room: usize, rows: &mut [Vec<String>]) {
    for column in TOOLS_AND_TOKENS {
        let mut widths = table::widths(rows);
        widths[NAME] = widths[NAME].min(SHORT_NAME_COLUMNS);
        if excess(&widths, room) > 0 {
            for row in rows.iter_mut() {
                row[column].clear();
            }
        }
    }
    let widths = table::widths(rows);
    let name_columns = widths[NAME].saturating_sub(excess(&widths, room)).max(NARROW_NAME_COLUMNS);
    for row in rows {
        row[NAME] = text::fit(&row[NAME], name_columns, "...");
    }
}

/// By how much a table is too wide. Its last column has no gap after it.
fn excess(widths: &[usize], room: usize) -> usize {
    table::with_gaps(widths).saturating_sub(2).saturating_sub(room)
}

/// A stand-in never ends, so its bar ends with the last of its children.
fn end_of(agent: &Agent, family: &[Agent], now: Time) -> Time {
    if !agent.is_stand_in {
        return agent.ended_at.unwrap_or(now);
    }
    let children = family.iter().filter(|other| !other.is_stand_in);
    children.map(|child| child.ended_at.unwrap_or(now)).max().unwrap_or(now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_that_are_cut_alike_are_listed_whole() {
        let start = "Read every file below the folder of the server's source, and then look at";
        let agents = ["login", "billing"].map(|end| Agent {
            name: "Explore".into(),
            task: Some(format!("{start} {end}")),
            parent: Some(Agent::default().id),
            ..Agent::default()
        });
        let costs = [(); 2].map(|()| Figures { own: None, subtree: None });
        let drawn = lines(Time(0), &agents, &costs, false, 80).join("\n");
        assert!(drawn.contains("look at login\n") && drawn.ends_with("look at billing"), "{drawn}");
    }

    #[test]
    fn the_waterfall_fits_the_terminal_and_keeps_its_costs() {
        let agents = [Agent { name: "long ".repeat(12), ..Agent::default() }];
        let costs = [Figures { own: None, subtree: None }];
        for columns in [80, 100, 120] {
            let drawn = lines(Time(0), &agents, &costs, false, columns);
            assert!(drawn.iter().all(|line| text::width(line) == columns), "{drawn:#?}");
            assert!(drawn[0].contains("COST  SUBTREE"), "{drawn:#?}");
        }
        let piped = lines(Time(0), &agents, &costs, false, table::UNLIMITED);
        assert!(piped[1].contains(&text::fit(&agents[0].name, NAME_COLUMNS, "...")), "{piped:#?}");
    }
}
