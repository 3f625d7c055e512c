//! Whether an agent may have changed files in a way that is not on record.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use subagents_core::event::{Event, Fact};
use subagents_core::{Agent, text};
use subagents_harness::{Adapter, Support};
use subagents_history::History;

use super::relative;

const PATHS_NAMED: usize = 5;

/// Says what may be missing from these agents' changes. None if nothing is.
pub fn gap(history: &History, agents: &[Agent]) -> Result<Option<String>> {
    let mut unreported_agent = None;
    let mut unseen_tools = BTreeSet::new();
    let mut left_out = BTreeSet::new();
    for agent in agents.iter().filter(|agent| !agent.is_group) {
        let events = history.events(agent.id)?;
        left_out.extend(unattributed_paths(&events));
        match adapter_that_reports_every_call(agent) {
            Some(adapter) => unseen_tools.extend(tools_not_seen(adapter, &events)),
            None => {
                unreported_agent.get_or_insert(&agent.name);
            }
        }
    }

    let mut sentences = Vec::new();
    if let Some(name) = unreported_agent {
        sentences.push(format!("This may not be all: not every call of {name} is reported."));
    } else if !unseen_tools.is_empty() {
        let tools = text::label(&Vec::from_iter(unseen_tools).join(", "));
        sentences
            .push(format!("This may not be all: what its calls of {tools} changed was not seen."));
    }
    if !left_out.is_empty() {
        sentences.push(format!(
            "Changes to {} during its shell commands are left out: anybody may have made them.",
            list(&left_out)
        ));
    }
    if sentences.is_empty() {
        return Ok(None);
    }
    Ok(Some(sentences.join(" ")))
}

/// Says whose shell commands were running when this file changed. `path` is absolute.
pub fn gap_in_file(history: &History, path: &str) -> Result<Option<String>> {
    let mut names = BTreeSet::new();
    for id in history.maybe_edited_by(path)? {
        if let Some(agent) = history.agent(id)? {
            names.insert(format!("{} ({})", agent.name, id.short()));
        }
    }
    if names.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "Changes during shell commands of {} are left out: anybody may have made them.",
        list(&names)
    )))
}

fn adapter_that_reports_every_call(agent: &Agent) -> Option<&'static Adapter> {
    let adapter = subagents_harness::find(&agent.origin.harness)?;
    let is_headless = agent.connection.is_some_and(|connection| connection.is_headless);
    let has_calls = agent.is_harness_main() || adapter.abilities.tools == Support::Yes;
    (has_calls && !is_headless && !agent.origin.reports_children_only).then_some(adapter)
}

/// The tools that can write files and have a call with no recorded edit.
fn tools_not_seen(adapter: &Adapter, events: &[Event]) -> Vec<String> {
    #[derive(Default)]
    struct Calls<'a> {
        tool: &'a str,
        started: usize,
        recorded: usize,
    }

    // Some harnesses give identical calls one id.
    let mut by_id: HashMap<&str, Calls> = HashMap::new();
    for event in events {
        match &event.fact {
            Fact::ToolStart(call) if !adapter.write_nothing.contains(&call.name.as_str()) => {
                let calls = by_id.entry(&call.id).or_default();
                calls.tool = &call.name;
                calls.started += 1;
            }
            Fact::Edited(edited) if !edited.partial => {
                by_id.entry(&edited.call).or_default().recorded += 1;
            }
            _ => {}
        }
    }
    let unseen = by_id.into_values().filter(|calls| calls.started > calls.recorded);
    unseen.map(|calls| calls.tool.to_owned()).collect()
}

fn unattributed_paths(events: &[Event]) -> Vec<String> {
    let mut paths = Vec::new();
    for event in events {
        if let Fact::Edited(edited) = &event.fact {
            let named = edited.unattributed.iter().flat_map(|file| file.paths());
            paths.extend(named.map(|path| text::label(relative(path, &edited.root))));
        }
    }
    paths
}

/// `a, b, c, d, e and 3 more`.
fn list(items: &BTreeSet<String>) -> String {
    let named = Vec::from_iter(items.iter().take(PATHS_NAMED).map(String::as_str)).join(", ");
    match items.len().saturating_sub(PATHS_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
