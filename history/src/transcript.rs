//! An agent's events, read as what it said and did.

use subagents_core::event::{Action, Discarded, Event, Fact, Undone, Verb};
use subagents_core::text;
use subagents_core::transcript::{Body, Entry};

pub use crate::calls::{Call, calls};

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
            Fact::Undone(undone) => Body::Notice { text: undo_in_words(undone) },
            Fact::Discarded(discarded) => Body::Notice { text: discard_in_words(discarded) },
            Fact::Start(about) | Fact::Describe(about) => {
                let Some(text) = &about.activity else { continue };
                let is_news = text != activity && !text.is_empty();
                activity = text;
                if !is_news {
                    continue;
                }
                Body::Notice { text: text.clone() }
            }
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
        Verb::Refused => "Order refused",
        Verb::Expired => "Order left undelivered",
    };
    match &action.text {
        Some(text) if !text.is_empty() => format!("{verb} by {}: {text}", action.by),
        _ => format!("{verb} by {}", action.by),
    }
}

pub fn undo_in_words(undone: &Undone) -> String {
    let verb = match undone {
        Undone { is_restore: true, .. } => "restored",
        Undone { is_redo: true, .. } => "put back",
        _ => "undone",
    };
    format!("Edits to {} {verb} by {}", text::plural(undone.edits.len(), "file"), undone.by)
}

pub fn discard_in_words(discarded: &Discarded) -> String {
    let files = text::plural(discarded.paths.len(), "file");
    match &discarded.by {
        _ if discarded.is_back => format!("Work in {files} is no longer lost"),
        Some(by) => format!("Work in {files} discarded by {}", by.label()),
        None => format!("Work in {files} discarded"),
    }
}

/// What the agent was first asked.
pub fn prompt(entries: &[Entry]) -> Option<&str> {
    entries.iter().find_map(|entry| match &entry.body {
        Body::Prompt { text } => Some(text.as_str()),
        _ => None,
    })
}

/// What the agent last said.
pub fn reply(entries: &[Entry]) -> Option<&str> {
    entries.iter().rev().find_map(|entry| match &entry.body {
        Body::Reply { text } => Some(text.as_str()),
        _ => None,
    })
}
