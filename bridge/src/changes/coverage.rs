//! Whether an agent may have changed files in a way that is not on record.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use subagents_core::event::Fact;
use subagents_core::{Agent, text};
use subagents_harness::Support;
use subagents_history::History;

/// A sentence that says what may be missing.
pub fn gap(history: &History, agents: &[Agent]) -> Result<Option<String>> {
    let mut unseen = BTreeSet::new();
    for agent in agents.iter().filter(|agent| !agent.group) {
        let adapter = subagents_harness::find(&agent.origin.harness).filter(|adapter| {
            let is_headless = agent.connection.is_some_and(|it| it.command);
            let has_calls = agent.source_id.is_none() || adapter.abilities.tools == Support::Yes;
            has_calls && !is_headless && !agent.origin.proxy
        });
        let Some(adapter) = adapter else {
            let name = &agent.name;
            return Ok(Some(format!("This may not be all: not every call of {name} is reported.")));
        };
        // Some harnesses give identical calls one id.
        let mut open: BTreeMap<String, (String, isize)> = BTreeMap::new();
        for event in history.events(agent.id)? {
            match event.fact {
                Fact::ToolStart(call)
                    if !adapter.write_nothing.split_whitespace().any(|it| it == call.name) =>
                {
                    let (name, count) = open.entry(call.id).or_default();
                    (*name, *count) = (call.name, *count + 1);
                }
                Fact::Edited(edited) if !edited.partial => {
                    open.entry(edited.call).or_default().1 -= 1;
                }
                _ => {}
            }
        }
        unseen.extend(open.into_values().filter(|(_, count)| *count > 0).map(|(name, _)| name));
    }
    let tools = text::label(&Vec::from_iter(unseen).join(", "));
    let sentence = format!("This may not be all: what its calls of {tools} changed was not seen.");
    Ok((!tools.is_empty()).then_some(sentence))
}
