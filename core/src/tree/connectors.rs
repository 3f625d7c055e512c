//! The lines that join agents to their parents.

use super::Agent;

/// For agents in display order: what goes before each name, and before a line beneath it.
/// `joints` lead a child, lead the last child, and pass a sibling's descendants.
pub fn connectors(agents: &[Agent], joints: [&str; 3]) -> Vec<(String, String)> {
    let [child, last_child, passing] = joints;
    let top = agents.first().map_or(0, |agent| agent.depth);
    // Read from the bottom up: whether a row at each depth is still to come.
    let mut continues: Vec<bool> = Vec::new();
    let line = |continues: &bool| if *continues { passing } else { "  " };
    let mut leads: Vec<_> = (agents.iter().rev())
        .map(|agent| {
            let depth = agent.depth.saturating_sub(top);
            continues.resize(depth + 2, false);
            let below = continues[1..].iter().map(line).collect();
            let mut before: String = continues.iter().take(depth).skip(1).map(line).collect();
            if depth > 0 {
                before += if continues[depth] { child } else { last_child };
            }
            (continues[depth], continues[depth + 1]) = (true, false);
            (before, below)
        })
        .collect();
    leads.reverse();
    leads
}
