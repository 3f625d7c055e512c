//! One self-contained page that replays an agent and its descendants.

use std::collections::HashMap;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use subagents_core::event::{Event, Fact};
use subagents_core::transcript::Body;
use subagents_core::{Agent, AgentId, text};
use subagents_history::{Costs, History, Prices, Recorded, story};

use super::summary;
use crate::system::terminal;

const TEMPLATE: &str = include_str!(concat!(env!("OUT_DIR"), "/page/index.html"));
const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/page/style.css"));
const WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/page/core_bg.wasm"));
/// The name and source of each script.
const MODULES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/page/modules.rs"));

/// `agents` is one agent followed by its descendants. The shapes are in `replay/page/types.d.ts`.
pub fn render(
    history: &History,
    agents: &[Agent],
    prices: &Prices,
    content: bool,
) -> Result<String> {
    let costs = prices.costs(agents);
    let places: HashMap<AgentId, usize> = agents.iter().map(|agent| agent.id).zip(0..).collect();
    let (mut described, mut journal) = (Vec::new(), String::new());
    let (start, mut end) = (agents.iter().map(|a| a.started_at).min(), None);
    let mut progress = terminal::Progress::new("Writing", "agents", Some(agents.len()));
    for (agent, &costs) in agents.iter().zip(&costs) {
        let recorded = history.recorded(agent.id)?;
        let recorded = if content { recorded } else { recorded.without_content() };
        let mut about = describe(agent, costs, &recorded);
        about["parent"] = json!(agent.parent.and_then(|parent| places.get(&parent)));
        about["depth"] = json!(agent.depth.saturating_sub(agents[0].depth));
        described.push(about);
        // An ending can rest on the events of agents that are not on this page.
        for event in recorded.events.into_iter().chain(agent.ending()) {
            end = end.max(Some(event.at));
            journal += &serde_json::to_string(&for_reducer(event))?;
            journal.push('\n');
        }
        progress.advance(1);
    }
    let cost_note = summary::cost_note(costs.iter().map(|costs| costs.subtree), prices);
    let recording = json!({"content": content, "start": start, "end": end.max(start), "cost_note": cost_note, "agents": described});

    let module = |(name, source): &(&str, &str)| {
        let address = format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source));
        (format!("replay/{name}"), Value::from(address))
    };
    let imports = json!({"imports": MODULES.iter().map(module).collect::<serde_json::Map<_, _>>()});
    let data = [
        script("imports", "importmap", &imports.to_string()),
        script("wasm", "text/plain", &BASE64_STANDARD.encode(WASM)),
        script("recording", "application/json", &recording.to_string()),
        script("journal", "application/x-ndjson", &journal),
    ];
    // The data goes in last, so that nothing in it is taken for a placeholder.
    let page = TEMPLATE.replacen("<!-- style -->", &format!("<style>\n{STYLE}</style>"), 1);
    Ok(page.replacen("<!-- data -->", &data.concat(), 1))
}

/// In JSON a `<` can only be inside a string, where its escape means the same and closes no tag.
fn script(id: &str, kind: &str, text: &str) -> String {
    format!("<script id=\"{id}\" type=\"{kind}\">{}</script>\n", text.replace('<', "\\u003c"))
}

fn describe(agent: &Agent, costs: Costs, recorded: &Recorded) -> Value {
    json!({
        "id": agent.id,
        "name": agent.name,
        "status": (!agent.stand_in).then_some(agent.state),
        "reason": agent.reason,
        "start": agent.started_at,
        "end": agent.ended_at.unwrap_or(agent.updated_at),
        "spawned_by": agent.spawned_by,
        "cost": summary::known(costs.own),
        "subtree_cost": summary::known(costs.subtree),
        "facts": summary::in_words(agent, costs),
        "steps": steps(agent, recorded),
    })
}

fn steps(agent: &Agent, recorded: &Recorded) -> Vec<Value> {
    let mut at = agent.started_at;
    let mut steps = Vec::new();
    for (index, entry) in recorded.entries.iter().enumerate() {
        let (kind, words) = match &entry.body {
            Body::Prompt { text } => ("prompt", text),
            Body::Reply { text } => ("reply", text),
            Body::Thinking { text } => ("thinking", text),
            Body::Notice { text } => ("notice", text),
            Body::ToolCall { .. } | Body::ToolResult { .. } => {
                at = entry.at.unwrap_or(at);
                continue;
            }
        };
        // A prompt that was reported late still belongs at the start.
        at = entry.at.filter(|_| index > 0 || kind != "prompt").unwrap_or(at);
        steps.push((at, json!({"kind": kind, "at": at, "text": text::printable(words)})));
    }
    steps.extend(story::calls(&recorded.events, &recorded.entries).into_iter().map(|call| {
        let [input, result] =
            [call.input, call.result].map(|text| text.as_deref().map(text::printable));
        let step = json!({
            "kind": "call", "at": call.started_at, "end": call.ended_at, "id": call.id,
            "name": text::label(&call.name), "summary": text::label(&call.summary),
            "input": input, "result": result, "failed": call.failed,
        });
        (call.started_at, step)
    }));
    steps.sort_by_key(|(at, _)| *at);
    steps.into_iter().map(|(_, step)| step).collect()
}

/// Drops what the tree does not show: long texts, and this machine's paths.
fn for_reducer(mut event: Event) -> Event {
    match &mut event.fact {
        Fact::ToolStart(tool) => (tool.input, tool.description) = (None, None),
        Fact::Start(about) | Fact::Describe(about) => {
            (about.cwd, about.record, about.earlier_records) = (None, None, None);
        }
        Fact::Usage(usage) => usage.bookmark = None,
        Fact::Question(_) => {}
        other => *other = other.clone().without_content(),
    }
    event
}
