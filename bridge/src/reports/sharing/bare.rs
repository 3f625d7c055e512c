//! What `--no-content` keeps. Everything is built anew from the fields named here, so a field that
//! is added elsewhere stays behind. `docs/replay.md` has the same list for people.

use std::collections::BTreeSet;
use std::sync::Arc;

use subagents_core::event::{
    About, Action, Fact, Location, Origin, Question, ToolEnd, ToolStart, Usage,
};
use subagents_core::transcript::{Body, Entry};
use subagents_core::tree::Tool;
use subagents_core::{Agent, UNNAMED, text};
use subagents_harness::values::id_of;
use subagents_history::Recorded;

use super::{Shared, reasons};

pub(super) fn share(agent: &Agent, recorded: &Recorded) -> Shared {
    let name = if is_named_by_its_task(agent, recorded) { UNNAMED } else { &agent.name };
    let events = recorded
        .events
        .iter()
        .filter_map(|event| Some(agent.event(event.at, fact(&event.fact, name)?)))
        .collect();
    let entries = recorded.entries.iter().filter_map(entry).collect();
    Shared { agent: self::agent(agent, name), recorded: Recorded { events, entries } }
}

fn is_named_by_its_task(agent: &Agent, recorded: &Recorded) -> bool {
    let mut tasks = BTreeSet::new();
    tasks.extend(agent.task.iter().chain(&agent.activity).cloned());
    for event in &recorded.events {
        match &event.fact {
            Fact::Start(about) | Fact::Describe(about) => {
                let told = about.task.iter().chain(&about.activity);
                tasks.extend(told.map(|task| text::label(task)));
            }
            Fact::Prompt { text } => {
                tasks.insert(text::headline(text));
            }
            _ => {}
        }
    }
    tasks.contains(&agent.name)
}

fn agent(agent: &Agent, name: &str) -> Agent {
    Agent {
        id: agent.id,
        source_id: agent.source_id.clone(),
        origin: Arc::new(Origin {
            node: agent.origin.node.clone(),
            harness: agent.origin.harness.clone(),
            root: agent.origin.root.clone(),
            reports_children_only: agent.origin.reports_children_only,
            ..Origin::default()
        }),
        parent: agent.parent,
        spawned_by: agent.spawned_by.clone(),
        depth: agent.depth,
        session: agent.session.clone(),
        pane: agent.pane,
        name: name.to_owned(),
        model: agent.model.clone(),
        is_stand_in: agent.is_stand_in,
        is_group: agent.is_group,
        state: agent.state,
        turn_failed: agent.turn_failed,
        cancelling: agent.cancelling,
        offline: agent.offline,
        reason: reasons::if_plain(&agent.reason),
        tool: agent.tool.as_ref().map(|tool| {
            Box::new(Tool {
                id: tool.id.clone(),
                name: tool.name.clone(),
                summary: String::new(),
                description: None,
                started_at: tool.started_at,
            })
        }),
        started_at: agent.started_at,
        first_output_at: agent.first_output_at,
        updated_at: agent.updated_at,
        ended_at: agent.ended_at,
        usage: usage(&agent.usage),
        usage_at: agent.usage_at,
        plan: agent.plan,
        tools: agent.tools,
        files_changed: agent.files_changed,
        lines: agent.lines,
        view: agent.view,
        ..Agent::default()
    }
}

/// None for a fact of which nothing stays. `name` is what its agent may be called.
pub fn fact(fact: &Fact, name: &str) -> Option<Fact> {
    Some(match fact {
        Fact::Start(told) => Fact::Start(about(told, name)),
        Fact::Describe(told) => Fact::Describe(about(told, name)),
        Fact::Prompt { .. } => Fact::Prompt { text: String::new() },
        Fact::Reply { .. } => Fact::Reply { text: String::new() },
        Fact::ToolStart(call) => Fact::ToolStart(ToolStart {
            id: call.id.clone(),
            name: call.name.clone(),
            ..ToolStart::default()
        }),
        Fact::ToolEnd(end) => {
            Fact::ToolEnd(ToolEnd { id: end.id.clone(), failed: end.failed, ..ToolEnd::default() })
        }
        Fact::ToolsOver { ids, keys } => {
            let keys = keys.iter().map(|key| hashed_key(key)).collect();
            Fact::ToolsOver { ids: ids.clone(), keys }
        }
        Fact::Question(asked) => Fact::Question(question(asked)),
        Fact::Settled { key } => Fact::Settled { key: hashed_key(key) },
        Fact::Usage(totals) => Fact::Usage(usage(totals)),
        Fact::End { status, reason } => {
            Fact::End { status: *status, reason: reasons::if_plain(reason) }
        }
        Fact::TurnFailed { reason } => Fact::TurnFailed { reason: reasons::if_plain(reason) },
        // Who acted can be a person's name.
        Fact::Action(action) => Fact::Action(Action {
            verb: action.verb,
            by: reasons::if_plain(&Some(action.by.clone())).unwrap_or_default(),
            text: None,
        }),
        // Whether an agent runs in a daemon decides whether its children can outlive it.
        Fact::Located(location) => Fact::Located(Location {
            shared: location.shared || location.client.is_some(),
            ..Location::default()
        }),
        Fact::Status(_)
        | Fact::Alive
        | Fact::Plan(_)
        | Fact::Roster { .. }
        | Fact::Interrupted
        | Fact::Cleared
        | Fact::Backgrounded
        | Fact::Left
        | Fact::Succeeded { .. } => fact.clone(),
        _ => return None,
    })
}

fn about(about: &About, name: &str) -> About {
    About {
        name: about.name.as_ref().map(|_| name.to_owned()),
        parent: about.parent.clone(),
        spawned_by: about.spawned_by.clone(),
        background: about.background,
        is_group: about.is_group,
        concurrent: about.concurrent,
        model: about.model.clone(),
        context_limit: about.context_limit,
        ..About::default()
    }
}

fn question(asked: &Question) -> Question {
    let tool = asked.tool.as_ref().map(|(name, _)| name);
    Question {
        key: hashed_key(&asked.key),
        text: match tool {
            Some(name) if !name.is_empty() => format!("Allow {name}"),
            _ => "It has a question".to_owned(),
        },
        tool: tool.map(|name| (name.clone(), String::new())),
        concurrent: asked.concurrent,
        answerable: asked.answerable,
        held_by: None,
    }
}

/// A question's key can have a pid in it. An empty key stays, since it matches every question.
fn hashed_key(key: &str) -> String {
    if key.is_empty() { String::new() } else { id_of(&[key]) }
}

fn usage(usage: &Usage) -> Usage {
    Usage {
        tokens: usage.tokens,
        context: usage.context,
        context_limit: usage.context_limit,
        cost_usd: usage.cost_usd,
        charges: usage.charges.clone(),
        ..Usage::default()
    }
}

/// Keeps a transcript's calls, since the events may not have them all.
fn entry(entry: &Entry) -> Option<Entry> {
    let body = match &entry.body {
        Body::ToolCall { id, name, .. } => Body::ToolCall {
            id: id.clone(),
            name: name.clone(),
            summary: String::new(),
            input: String::new(),
            edits: Vec::new(),
        },
        Body::ToolResult { id, failed, .. } => {
            Body::ToolResult { id: id.clone(), text: String::new(), failed: *failed }
        }
        _ => return None,
    };
    Some(Entry { at: entry.at, body })
}
