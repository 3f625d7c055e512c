//! The MCP tools: their schemas, their arguments and their results.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use subagents_core::Agent;

use crate::ingest::tasks::ask::{self, OpenQuestion, Outcome};
use crate::ingest::tasks::{STATUSES, Tasks, Update};
use crate::store::lookup;
use crate::system::{System, process};

pub fn described() -> Value {
    let task = json!({
        "id": text("Your own short name for the task. Use the same one in every update."),
        "status": {"type": "string", "enum": STATUSES},
        "summary": text("What is happening now, in one line"),
        "name": text("What to call it; its id by default"),
        "parent": text("The id of the task that this one is part of"),
    });
    let question = json!({
        "question": text("A question that can be answered yes or no"),
        "id": text("The task that it is about"),
        "timeout": {"type": "number", "description": "Seconds to wait; without end by default"},
    });
    json!([
        {
            "name": "update_task", "inputSchema": schema(task, &["id", "status"]),
            "description": "Show a task in the user's sidebar. Call it when the task starts, changes and ends.",
        },
        {
            "name": "list_tasks", "inputSchema": schema(json!({}), &[]), "annotations": {"readOnlyHint": true},
            "description": "List the subagents and tasks below you, with what each is doing or how it ended.",
        },
        {
            "name": "ask", "inputSchema": schema(question, &["question"]),
            "description": "Ask the user for approval and wait. Go ahead only if the answer is \"yes\".",
        },
    ])
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn schema(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

/// Models write numeric ids as numbers.
fn optional(arguments: &Value, name: &str) -> Result<Option<String>> {
    match &arguments[name] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone())),
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => bail!("`{name}` must be a string"),
    }
}

fn required(arguments: &Value, name: &str) -> Result<String> {
    optional(arguments, name)?.with_context(|| format!("`{name}` is missing"))
}

pub fn update_task(system: System, arguments: &Value) -> Result<Value> {
    let update = Update {
        id: required(arguments, "id")?,
        status: required(arguments, "status")?,
        summary: optional(arguments, "summary")?,
        name: optional(arguments, "name")?,
        parent: optional(arguments, "parent")?,
    };
    // The server lasts as long as its client, so a task that is never ended ends with the client.
    Tasks { process: process::myself(), ..Tasks::of_caller(system) }.update(&update)?;
    Ok(json!({"id": update.id, "status": update.status}))
}

pub fn list_tasks(system: System) -> Result<Value> {
    let agents = Tasks::of_caller(system).list()?;
    let tasks: Vec<_> = agents.iter().map(|agent| describe(agent, &agents)).collect();
    Ok(json!({"tasks": tasks}))
}

fn describe(agent: &Agent, listed: &[Agent]) -> Value {
    let parent = listed.iter().find(|parent| Some(parent.id) == agent.parent);
    json!({
        "id": lookup::source_id(agent),
        "name": agent.name,
        "status": agent.state.as_str(),
        "summary": agent.activity,
        "parent": parent.and_then(lookup::source_id),
        "tool": agent.tool.as_ref().map(|tool| tool.line()),
        "question": agent.question.as_ref().map(|question| &question.text),
        "reason": agent.reason,
    })
}

/// The question of a call to `ask`, and how long to wait for its answer.
pub fn question(system: System, arguments: &Value) -> Result<(OpenQuestion, Option<Duration>)> {
    let seconds = optional(arguments, "timeout")?;
    let limit = seconds.as_deref().map(ask::seconds).transpose().context("`timeout`")?;
    let question = required(arguments, "question")?;
    let id = optional(arguments, "id")?;
    Ok((OpenQuestion::new(system, &question, id.as_deref())?, limit))
}

pub fn answer(outcome: Outcome) -> Value {
    match outcome {
        Outcome::Answered { yes, text } => {
            json!({"answer": if yes { "yes" } else { "no" }, "text": text})
        }
        Outcome::TimedOut => json!({"answer": "timeout"}),
        Outcome::Dropped => json!({"answer": "unanswered"}),
    }
}
