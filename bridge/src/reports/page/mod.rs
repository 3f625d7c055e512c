//! One self-contained page that replays an agent and its descendants.

mod journal;

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use subagents_core::event::Fact;
use subagents_core::transcript::Body;
use subagents_core::tree::State;
use subagents_core::{Agent, AgentId, text};
use subagents_history::{Costs, Prices, Recorded, story};

use super::sharing::{Content, Shared, Sharing};
use super::summary;
use crate::changes::Changes;
use crate::system::terminal;

const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/page/index.html"));
const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/page/style.css"));
const WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/page/core_bg.wasm"));
/// The name and source of each script.
const MODULES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/page/modules.rs"));

/// `agents` is one agent followed by its descendants. The shapes are in `replay/page/types.d.ts`.
/// It is written an agent at a time, so that memory stays flat.
pub fn write(
    out: &mut dyn Write,
    sharing: &Sharing,
    agents: &[Agent],
    prices: &Prices,
) -> Result<()> {
    let page = TEMPLATE.replacen("<!-- style -->", &format!("<style>\n{STYLE}</style>"), 1);
    let (head, tail) =
        page.split_once("<!-- data -->").context("the page has no place for data")?;
    let module = |(name, source): &(&str, &str)| {
        let address = format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source));
        (format!("replay/{name}"), Value::from(address))
    };
    let imports = json!({"imports": MODULES.iter().map(module).collect::<serde_json::Map<_, _>>()});
    out.write_all(head.as_bytes())?;
    script(out, "imports", "importmap", &imports.to_string())?;
    script(out, "wasm", "text/plain", &BASE64_STANDARD.encode(WASM))?;

    let costs = prices.costs(agents);
    let aliases = journal::Aliases::of(agents);
    let places: HashMap<AgentId, usize> = agents.iter().map(|agent| agent.id).zip(0..).collect();
    let (start, mut end, mut journal) =
        (agents.iter().map(|a| a.started_at).min(), None, String::new());
    let mut progress = terminal::Progress::new("Writing", "agents", Some(agents.len()));
    write!(out, r#"<script id="recording" type="application/json">{{"agents":["#)?;
    for (index, (agent, &costs)) in agents.iter().zip(&costs).enumerate() {
        let Shared { agent: shared, recorded } = sharing.share(agent)?;
        let mut about = describe(sharing, &shared, costs, &recorded)?;
        about["row_id"] = json!(aliases.id(agent.id));
        about["parent"] = json!(agent.parent.and_then(|parent| places.get(&parent)));
        about["depth"] = json!(agent.depth.saturating_sub(agents[0].depth));
        write!(out, "{}{}", if index > 0 { "," } else { "" }, escaped(&about.to_string()))?;
        // An ending can rest on the events of agents that are not on this page.
        for event in recorded.events.into_iter().chain(shared.ending()) {
            let Some(mut event) = aliases.event(agent, &shared.name, &event) else { continue };
            // What is learned of an agent after its end belongs to its life.
            event.at = event.at.min(agent.ended_at.unwrap_or(event.at));
            end = end.max(Some(event.at));
            journal.extend([&serde_json::to_string(&event)?, "\n"]);
        }
        progress.advance(1);
    }
    let cost_note = summary::cost_note(costs.iter().map(|costs| costs.subtree), prices);
    let content = sharing.content == Content::Masked;
    let rest =
        json!({"content": content, "start": start, "end": end.max(start), "cost_note": cost_note});
    writeln!(out, "],{}</script>", escaped(&rest.to_string()[1..]))?;
    script(out, "journal", "application/x-ndjson", &journal)?;
    Ok(out.write_all(tail.as_bytes())?)
}

/// In JSON a `<` can only be inside a string, where its escape means the same and closes no tag.
fn escaped(json: &str) -> String {
    json.replace('<', "\\u003c")
}

fn script(out: &mut dyn Write, id: &str, kind: &str, text: &str) -> io::Result<()> {
    write!(out, "<script id=\"{id}\" type=\"{kind}\">")?;
    text.split_inclusive('\n').try_for_each(|line| out.write_all(escaped(line).as_bytes()))?;
    writeln!(out, "</script>")
}

fn describe(sharing: &Sharing, agent: &Agent, costs: Costs, recorded: &Recorded) -> Result<Value> {
    // Earlier releases kept a harness's own code for a normal exit.
    let is_normal = agent.parent.is_none() && agent.state == State::Done;
    let agent = &Agent { reason: agent.reason.clone().filter(|_| !is_normal), ..agent.clone() };
    let (mut edits, mut files, mut gap) = (HashMap::new(), Vec::new(), None);
    for event in &recorded.events {
        if let Fact::Edited(edited) = &event.fact {
            edits
                .entry(&*edited.call)
                .or_insert_with(VecDeque::new)
                .push_back(sharing.edited_files(edited)?);
        }
    }
    if !edits.is_empty() {
        let own = Changes::of(sharing.history, std::slice::from_ref(agent), &[])?;
        files = own.files.iter().map(|file| sharing.changed_file(file)).collect();
        gap = own.gap;
    }
    Ok(json!({
        "id": agent.id,
        "name": agent.label(),
        "status": (!agent.stand_in).then_some(agent.state),
        "reason": agent.reason,
        "start": agent.started_at,
        "end": agent.ended_at.unwrap_or(agent.updated_at),
        "spawned_by": agent.spawned_by,
        "cost": summary::known(costs.own),
        "subtree_cost": summary::known(costs.subtree),
        "facts": summary::in_words(agent, costs),
        "files": files,
        "files_note": gap,
        "steps": steps(sharing, agent, recorded, edits),
    }))
}

/// `edits` has, by a call's id, the files of each call with that id.
fn steps(
    sharing: &Sharing,
    agent: &Agent,
    recorded: &Recorded,
    mut edits: HashMap<&str, VecDeque<Vec<Value>>>,
) -> Vec<Value> {
    let mut from_transcript = HashMap::new();
    // A call that starts a child has no main argument, but says what the task is.
    let purposes: HashMap<_, _> = (recorded.events.iter())
        .filter_map(|event| match &event.fact {
            Fact::ToolStart(call) => Some((&call.id, call.description.as_ref()?)),
            _ => None,
        })
        .collect();
    let mut at = agent.started_at;
    let mut steps = Vec::new();
    for (index, entry) in recorded.entries.iter().enumerate() {
        let (kind, words) = match &entry.body {
            Body::Prompt { text } => ("prompt", text),
            Body::Reply { text } => ("reply", text),
            Body::Thinking { text } => ("thinking", text),
            Body::Notice { text } => ("notice", text),
            Body::ToolCall { .. } | Body::ToolResult { .. } => {
                if let Body::ToolCall { id, edits, .. } = &entry.body {
                    from_transcript.insert(id, edits);
                }
                at = entry.at.unwrap_or(at);
                continue;
            }
        };
        // A prompt that was reported late still belongs at the start.
        at = entry.at.filter(|_| index > 0 || kind != "prompt").unwrap_or(at);
        steps.push((at, json!({"kind": kind, "at": at, "text": text::printable(words)})));
    }
    for call in story::calls(&recorded.events, &recorded.entries) {
        // A repeated id has a number after `#`, which the record of edits lacks.
        let plain_id = call.id.split('#').next().unwrap_or_default();
        let files = if let Some(files) = edits.get_mut(plain_id).and_then(VecDeque::pop_front) {
            files
        } else if !call.failed
            && let Some(fragments) = from_transcript.get(&call.id)
        {
            fragments.iter().map(|edit| sharing.fragment(edit)).collect()
        } else {
            Vec::new()
        };
        let summary = match purposes.get(&call.id) {
            Some(purpose) if call.summary.is_empty() => purpose,
            _ => &call.summary,
        };
        let input = call.input.as_deref().map(text::printable);
        let result = call.result.as_deref().map(text::printable);
        let step = json!({
            "files": files,
            "kind": "call", "at": call.started_at, "end": call.ended_at, "id": call.id,
            "name": text::label(&call.name), "summary": text::label(summary),
            "input": input, "result": result, "failed": call.failed,
        });
        steps.push((call.started_at, step));
    }
    steps.sort_by_key(|(at, _)| *at);
    steps.into_iter().map(|(_, step)| step).collect()
}
