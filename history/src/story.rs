//! An agent's events, read as what it said and did.

use std::collections::HashMap;

use subagents_core::event::{Action, Event, Fact, Verb};
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry};

/// A transcript for an agent that has only events.
pub fn entries(events: &[Event]) -> Vec<Entry> {
    let mut activity = "";
    let mut entries = Vec::new();
    for event in events {
        let body = match &event.fact {
            Fact::Prompt { text } if !text.is_empty() => Body::Prompt { text: text.clone() },
            Fact::Reply { text } if !text.is_empty() => Body::Reply { text: text.clone() },
            Fact::ToolStart(tool) => Body::ToolCall {
                id: tool.id.clone(),
                name: tool.name.clone(),
                summary: tool.summary.clone(),
                input: tool.input.clone().unwrap_or_default(),
                edits: Vec::new(),
            },
            Fact::ToolEnd(tool) => Body::ToolResult {
                id: tool.id.clone(),
                text: tool.result.clone().unwrap_or_default(),
                failed: tool.failed,
            },
            Fact::Question(question) => Body::Notice { text: format!("Asked: {}", question.text) },
            Fact::Action(action) => Body::Notice { text: action_in_words(action) },
            Fact::Start(about) | Fact::Describe(about) => match about.activity.as_deref() {
                Some(text)
                    if std::mem::replace(&mut activity, text) != text && !text.is_empty() =>
                {
                    Body::Notice { text: text.to_owned() }
                }
                _ => continue,
            },
            _ => continue,
        };
        entries.push(Entry { at: Some(event.at), body });
    }
    // A harness may say what a child was asked only once the child is under way.
    if let Some(first) = entries.iter().position(|entry| matches!(entry.body, Body::Prompt { .. }))
    {
        entries[..=first].rotate_right(1);
    }
    entries
}

pub fn action_in_words(action: &Action) -> String {
    let verb = match action.verb {
        Verb::Allow => "Allowed",
        Verb::Deny => "Denied",
        Verb::Steer => "Steered",
        Verb::Delivered => "Steering delivered",
        Verb::Cancel => "Cancelled",
    };
    let text = action.text.as_ref().filter(|text| !text.is_empty());
    format!("{verb} by {}{}", action.by, text.map(|text| format!(": {text}")).unwrap_or_default())
}

/// What it was first asked.
pub fn prompt(entries: &[Entry]) -> Option<&str> {
    entries.iter().find_map(|entry| match &entry.body {
        Body::Prompt { text } => Some(text.as_str()),
        _ => None,
    })
}

/// What it last said.
pub fn reply(entries: &[Entry]) -> Option<&str> {
    entries.iter().rev().find_map(|entry| match &entry.body {
        Body::Reply { text } => Some(text.as_str()),
        _ => None,
    })
}

/// A tool call joined with its result.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub summary: String,
    pub input: Option<String>,
    pub started_at: Time,
    /// None if no end was reported.
    pub ended_at: Option<Time>,
    pub failed: bool,
    pub result: Option<String>,
}

/// Calls in start order, timed by events. The transcript supplies texts that events lack.
pub fn calls(events: &[Event], transcript: &[Entry]) -> Vec<Call> {
    let from_events = entries(events);
    let (mut calls, mut places) = (Vec::<Call>::new(), HashMap::new());
    let known = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    for Entry { at, body } in from_events.iter().chain(transcript) {
        match body {
            Body::ToolCall { id, name, summary, input, .. } => {
                if let Some(&place) = places.get(id) {
                    let call: &mut Call = &mut calls[place];
                    call.input = known(input).or(call.input.take());
                } else if let Some(started_at) = *at {
                    places.insert(id, calls.len());
                    calls.push(Call {
                        id: id.clone(),
                        name: name.clone(),
                        summary: summary.clone(),
                        input: known(input),
                        started_at,
                        ended_at: None,
                        failed: false,
                        result: None,
                    });
                }
            }
            Body::ToolResult { id, text, failed } => {
                let Some(call) = places.get(id).map(|&place| &mut calls[place]) else { continue };
                call.ended_at = call.ended_at.or(at.map(|at| at.max(call.started_at)));
                call.failed |= failed;
                call.result = known(text).or(call.result.take());
            }
            _ => {}
        }
    }
    calls.sort_by_key(|call| call.started_at);
    calls
}
