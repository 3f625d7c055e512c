//! A family of agents as rows of figures, each with a bar for its time.

use subagents_core::tree::{self, Agent};
use subagents_core::{Time, text};
use subagents_history::Costs;

use super::{summary, table};

const NAME_COLUMNS: usize = 36;
/// In a narrow terminal, names are cut to this before a column goes.
const NARROW_NAME_COLUMNS: usize = 20;
const FEWEST_CELLS: usize = 12;

pub fn lines(
    now: Time,
    agents: &[Agent],
    costs: &[Costs],
    ascii: bool,
    room: usize,
) -> Vec<String> {
    let joints = if ascii { ["+ ", "` ", "| "] } else { ["├ ", "└ ", "│ "] };
    let (bar, gap) = if ascii { ("#", ".") } else { ("█", "·") };
    let heading = ["ID", "AGENT", "STATUS", "TIME", "TOOLS", "TOKENS", "COST", "SUBTREE"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    let joints = tree::connectors(agents, joints);
    for ((agent, costs), (joint, _)) in agents.iter().zip(costs).zip(joints) {
        rows.push(vec![
            agent.id.short(),
            joint + &text::fit(agent.label(), NAME_COLUMNS, "..."),
            if agent.stand_in { "-" } else { agent.state.word() }.into(),
            summary::fine(end_of(agent, agents, now).since(agent.started_at)),
            agent.tools.to_string(),
            agent.usage.tokens.map_or("-".into(), |tokens| text::count(tokens.total())),
            costs.own.to_string(),
            costs.subtree.to_string(),
        ]);
    }
    let figures = figures_within(room.saturating_sub(FEWEST_CELLS + 2), rows);
    let columns = if room == table::UNLIMITED { table::columns() } else { room };
    let cells = columns.saturating_sub(text::width(&figures[0]) + 2).clamp(FEWEST_CELLS, 60);
    let start = agents.iter().map(|agent| agent.started_at).min().unwrap_or(now);
    let whole =
        agents.iter().map(|agent| end_of(agent, agents, now)).max().unwrap_or(now).since(start);
    let cell = |at: Time| at.since(start).div_duration_f64(whole) * cells as f64;

    let mut lines =
        vec![format!("{}  0{:>width$}", figures[0], summary::fine(whole), width = cells - 1)];
    for (agent, figures) in agents.iter().zip(&figures[1..]) {
        let from = (cell(agent.started_at) as usize).min(cells - 1);
        let to = (cell(end_of(agent, agents, now)).round() as usize).clamp(from + 1, cells);
        let span = [gap.repeat(from), bar.repeat(to - from), gap.repeat(cells - to)].concat();
        lines.push(format!("{figures}  {span}"));
    }
    let explained = agents.iter().skip(1).filter_map(|agent| Some((agent, agent.reason.as_ref()?)));
    let reasons: Vec<_> =
        explained.map(|(a, why)| format!("{}  {}: {why}", a.id.short(), a.state.word())).collect();
    lines.extend((!reasons.is_empty()).then(|| format!("\n{}", reasons.join("\n"))));
    lines
}

/// Long names give way first, and then the counts of tools and tokens.
fn figures_within(room: usize, mut rows: Vec<Vec<String>>) -> Vec<String> {
    let (name, numbers, counts) = (1, [3, 4, 5, 6, 7], [4, 5]);
    let excess = text::width(&table::lay_out(&rows, &numbers)[0]).saturating_sub(room);
    let widest = rows.iter().map(|row| text::width(&row[name])).max().unwrap_or(0);
    let kept = widest.saturating_sub(excess).max(NARROW_NAME_COLUMNS);
    rows.iter_mut().for_each(|row| row[name] = text::fit(&row[name], kept, "..."));
    table::lay_out_within(room, rows, &numbers, &counts)
}

/// A stand-in never ends, but nothing is known of it past its children.
fn end_of(agent: &Agent, family: &[Agent], now: Time) -> Time {
    let own = |agent: &Agent| agent.ended_at.unwrap_or(now);
    let children = family.iter().filter(|other| !other.stand_in).map(own);
    if agent.stand_in { children.max().unwrap_or(now) } else { own(agent) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_waterfall_fits_the_terminal_and_keeps_its_costs() {
        let agents = [Agent { name: "long ".repeat(12), ..Agent::default() }];
        let costs = subagents_history::Prices::new("").unwrap().costs(&agents);
        for columns in [80, 100, 120] {
            let drawn = lines(Time(0), &agents, &costs, false, columns);
            assert!(drawn.iter().all(|line| text::width(line) == columns), "{drawn:#?}");
            assert!(drawn[0].contains("COST  SUBTREE"), "{drawn:#?}");
        }
        let piped = lines(Time(0), &agents, &costs, false, table::UNLIMITED);
        assert!(piped[1].contains(&text::fit(&agents[0].name, NAME_COLUMNS, "...")), "{piped:#?}");
    }
}
