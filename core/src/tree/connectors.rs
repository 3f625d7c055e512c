//! The lines that join agents to their parents.

use super::Agent;

/// For agents in display order: what goes before each name, and before a line beneath it.
/// `joints` lead a child, lead the last child, and pass a sibling's descendants.
pub fn connectors(agents: &[Agent], joints: [&str; 3]) -> Vec<(String, String)> {
    let [child, last_child, passing] = joints;
    let top = agents.first().map_or(0, |agent| agent.depth);
    // Going from the bottom up, this holds whether a row at each depth is still to come.
    let mut continues: Vec<bool> = Vec::new();
    let mut leads = Vec::with_capacity(agents.len());
    for agent in agents.iter().rev() {
        let depth = agent.depth.saturating_sub(top);
        continues.resize(depth + 2, false);
        let below = vertical_lines(&continues[1..], passing);
        let mut before = String::new();
        if depth > 0 {
            before = vertical_lines(&continues[1..depth], passing);
            before += if continues[depth] { child } else { last_child };
        }
        leads.push((before, below));
        continues[depth] = true;
        continues[depth + 1] = false;
    }
    leads.reverse();
    leads
}

fn vertical_lines(continues: &[bool], passing: &str) -> String {
    continues.iter().map(|&continues| if continues { passing } else { "  " }).collect()
}
