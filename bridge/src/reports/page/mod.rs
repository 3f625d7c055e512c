//! One self-contained page that replays an agent and its descendants.

mod journal;
mod steps;
mod turns;

use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use subagents_core::tree::State;
use subagents_core::{Agent, AgentId, text};
use subagents_history::{Prices, Recorded};

use super::sharing::{Content, Shared, Sharing};
use super::summary::{self, Figures};
use crate::changes::{Changes, Scope};
use crate::system::terminal;

const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/page/index.html"));
const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/page/style.css"));
const WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/page/core_bg.wasm"));
/// The name and source of each script.
const MODULES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/page/modules.rs"));

/// `agents` is one agent followed by its descendants. The shapes are in `replay/page/types.d.ts`.
/// The page is written an agent at a time, so that memory stays flat.
pub fn write(
    out: &mut dyn Write,
    sharing: &Sharing,
    agents: &[Agent],
    prices: &Prices,
) -> Result<()> {
    let page = TEMPLATE.replacen("<!-- style -->", &format!("<style>\n{STYLE}</style>"), 1);
    let (head, tail) =
        page.split_once("<!-- data -->").context("the page has no place for data")?;
    out.write_all(head.as_bytes())?;
    script(out, "imports", "importmap", &import_map().to_string())?;
    script(out, "wasm", "text/plain", &BASE64_STANDARD.encode(WASM))?;
    write_data(out, sharing, agents, prices)?;
    Ok(out.write_all(tail.as_bytes())?)
}

/// Lets the page's scripts import each other, although none of them is a file.
fn import_map() -> Value {
    let mut imports = serde_json::Map::new();
    for (name, source) in MODULES {
        let address = format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source));
        imports.insert(format!("replay/{name}"), address.into());
    }
    json!({"imports": imports})
}

/// Writes the `recording` script, which has the agents, and the `journal` script, which has their
/// events.
fn write_data(
    out: &mut dyn Write,
    sharing: &Sharing,
    agents: &[Agent],
    prices: &Prices,
) -> Result<()> {
    let costs = sharing.history.costs(agents, prices)?;
    let figures = Figures::of_family(agents, &costs);
    let aliases = journal::Aliases::of(agents);
    let indexes: HashMap<AgentId, usize> = agents.iter().map(|agent| agent.id).zip(0..).collect();
    let start = agents.iter().map(|agent| agent.started_at).min();
    let mut end = start;
    let mut journal = String::new();
    let mut progress = terminal::Progress::new("Writing", "agents", Some(agents.len()));

    write!(out, r#"<script id="recording" type="application/json">{{"agents":["#)?;
    for (index, (agent, figures)) in agents.iter().zip(&figures).enumerate() {
        let Shared { agent: shared, recorded } = sharing.share(agent)?;
        let mut about = describe(sharing, &shared, figures, &recorded)?;
        about["row_id"] = json!(aliases.id(agent.id));
        about["parent"] = json!(agent.parent.and_then(|parent| indexes.get(&parent)));
        about["depth"] = json!(agent.depth.saturating_sub(agents[0].depth));
        let separator = if index > 0 { "," } else { "" };
        write!(out, "{separator}{}", escaped(&about.to_string()))?;

        let statuses = turns::of_imported(sharing.history, agent)?;
        // The ending is added, because it can rest on events of agents that are not on this page.
        for event in recorded.events.into_iter().chain(statuses).chain(shared.ending()) {
            let Some(mut event) = aliases.event(agent, &shared.name, &event) else { continue };
            // What is learned of an agent after its end belongs to its life.
            event.at = event.at.min(agent.ended_at.unwrap_or(event.at));
            end = end.max(Some(event.at));
            journal.extend([&serde_json::to_string(&event)?, "\n"]);
        }
        progress.advance(1);
    }

    let other_fields = json!({
        "content": sharing.content == Content::Masked,
        "start": start,
        "end": end,
        "cost_note": summary::cost_note(costs.iter().map(|costs| costs.subtree), prices),
    });
    // Without their opening brace, these fields continue the object that has `agents`.
    writeln!(out, "],{}</script>", escaped(&other_fields.to_string()[1..]))?;
    Ok(script(out, "journal", "application/x-ndjson", &journal)?)
}

/// In JSON a `<` can only be inside a string, where its escape means the same and closes no tag.
fn escaped(json: &str) -> String {
    json.replace('<', "\\u003c")
}

fn script(out: &mut dyn Write, id: &str, kind: &str, text: &str) -> io::Result<()> {
    write!(out, "<script id=\"{id}\" type=\"{kind}\">")?;
    for line in text.split_inclusive('\n') {
        out.write_all(escaped(line).as_bytes())?;
    }
    writeln!(out, "</script>")
}

fn describe(
    sharing: &Sharing,
    agent: &Agent,
    figures: &Figures,
    recorded: &Recorded,
) -> Result<Value> {
    let mut agent = agent.clone();
    // Earlier releases kept a harness's own code for a normal exit.
    if agent.is_top_level() && agent.state == State::Done {
        agent.reason = None;
    }

    let edits = steps::files_by_call(sharing, &agent, &recorded.events)?;
    let mut files = Vec::new();
    let mut gap = None;
    if !edits.is_empty() {
        let changes =
            Changes::of(sharing.history, std::slice::from_ref(&agent), &Scope::default())?;
        for file in &changes.files {
            files.push(sharing.changed_file(&agent, file)?);
        }
        // What only changed during its calls may be a person's, so not even its paths are given.
        let left_out =
            "What else changed during its calls is left out: anybody may have changed it.";
        gap = changes.gap.or((!changes.maybe.is_empty()).then(|| left_out.to_owned()));
    }

    Ok(json!({
        "id": agent.id,
        "name": agent.label(),
        "task": summary::task(&agent),
        "status": (!agent.is_stand_in).then_some(agent.state),
        "reason": agent.reason,
        "start": agent.started_at,
        "end": agent.ended_at.unwrap_or(agent.updated_at),
        "spawned_by": agent.spawned_by,
        "tokens": agent.usage.tokens.map(|tokens| text::count(tokens.total())),
        "cost": figures.own,
        "subtree_cost": figures.subtree,
        "facts": summary::facts(&agent, figures),
        "files": files,
        "files_note": gap,
        "steps": steps::of(sharing, &agent, recorded, edits),
    }))
}
