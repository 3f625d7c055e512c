//! An agent's messages and tool calls, as the page lists them.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::event::{Event, Fact};
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time, text};
use subagents_history::{Recorded, transcript};

use crate::reports::sharing::Sharing;

/// By a call's id, the edited files of each call with that id, in order.
pub type FilesByCall<'a> = HashMap<&'a str, VecDeque<Vec<Value>>>;

/// One call may have several edits, and several calls may have one id.
pub fn files_by_call<'a>(
    sharing: &Sharing,
    agent: &Agent,
    events: &'a [Event],
) -> Result<FilesByCall<'a>> {
    let mut edits = FilesByCall::new();
    let mut starts: HashMap<&str, usize> = HashMap::new();
    for event in events {
        match &event.fact {
            Fact::ToolStart(call) => *starts.entry(&call.id).or_default() += 1,
            Fact::Edited(edited) => {
                let calls = edits.entry(&edited.call).or_default();
                if calls.len() < starts.get(edited.call.as_str()).map_or(1, |count| *count) {
                    calls.push_back(Vec::new());
                }
                if let Some(files) = calls.back_mut() {
                    files.extend(sharing.edited_files(agent, edited)?);
                }
            }
            _ => {}
        }
    }
    Ok(edits)
}

/// In time order.
pub fn of(sharing: &Sharing, agent: &Agent, recorded: &Recorded, edits: FilesByCall) -> Vec<Value> {
    let mut steps = messages(agent, recorded);
    steps.extend(calls(sharing, recorded, edits));
    steps.sort_by_key(|(at, _)| *at);
    steps.into_iter().map(|(_, step)| step).collect()
}

fn messages(agent: &Agent, recorded: &Recorded) -> Vec<(Time, Value)> {
    let mut steps = Vec::new();
    // An entry without a time takes the time of the entry before it.
    let mut at = agent.started_at;
    for (index, entry) in recorded.entries.iter().enumerate() {
        // A prompt that was reported late still belongs at the start.
        let is_opening_prompt = index == 0 && matches!(entry.body, Body::Prompt { .. });
        if !is_opening_prompt {
            at = entry.at.unwrap_or(at);
        }
        let (kind, message) = match &entry.body {
            Body::Prompt { text } => ("prompt", text),
            Body::Reply { text } => ("reply", text),
            Body::Thinking { text } => ("thinking", text),
            Body::Notice { text } => ("notice", text),
            Body::ToolCall { .. } | Body::ToolResult { .. } => continue,
        };
        steps.push((at, json!({"kind": kind, "at": at, "text": text::printable(message)})));
    }
    steps
}

fn calls(sharing: &Sharing, recorded: &Recorded, mut edits: FilesByCall) -> Vec<(Time, Value)> {
    let mut transcript_edits = HashMap::new();
    for entry in &recorded.entries {
        if let Body::ToolCall { id, edits, .. } = &entry.body {
            transcript_edits.insert(id, edits);
        }
    }
    // A call that starts a child has no main argument, but its description says what the task is.
    let mut descriptions = HashMap::new();
    for event in &recorded.events {
        if let Fact::ToolStart(call) = &event.fact
            && let Some(description) = &call.description
        {
            descriptions.insert(&call.id, description);
        }
    }

    let mut steps = Vec::new();
    for call in transcript::calls(&recorded.events, &recorded.entries) {
        // A repeated id has a number after `#`, which the recorded edits lack.
        let plain_id = call.id.split('#').next().unwrap_or_default();
        let files = if let Some(files) = edits.get_mut(plain_id).and_then(VecDeque::pop_front) {
            files
        } else if !call.failed
            && let Some(fragments) = transcript_edits.get(&call.id)
        {
            fragments.iter().map(|edit| sharing.fragment(edit)).collect()
        } else {
            Vec::new()
        };
        let summary = match descriptions.get(&call.id) {
            Some(description) if call.summary.is_empty() => description,
            _ => &call.summary,
        };
        let step = json!({
            "files": files,
            "kind": "call",
            "at": call.started_at,
            "end": call.ended_at,
            "id": call.id,
            "name": text::label(&call.name),
            "summary": text::label(summary),
            "input": call.input.as_deref().map(text::printable),
            "result": call.result.as_deref().map(text::printable),
            "failed": call.failed,
        });
        steps.push((call.started_at, step));
    }
    steps
}
