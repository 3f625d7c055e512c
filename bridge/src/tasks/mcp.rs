//! The MCP server: JSON-RPC, one message a line. Its tools report and ask; none acts on an agent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use subagents_core::event::Ending;
use subagents_core::tree::Agent;

use super::ask::{Gate, Outcome};
use super::{STATUSES, Tasks, Update};
use crate::{lookup, payload, process};

const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

/// The open questions, by the id of the request that waits for each.
type Gates = Arc<Mutex<BTreeMap<String, Arc<Gate>>>>;

pub fn serve(mut input: impl BufRead) -> Result<()> {
    let gates = Gates::default();
    while let Some(line) = payload::read_line(&mut input)? {
        match line.and_then(|line| Ok(serde_json::from_str::<Value>(&payload::text(&line)?)?)) {
            Ok(message) => handle(&message, &gates)?,
            Err(error) => refuse(&Value::Null, PARSE_ERROR, &format!("{error:#}"))?,
        }
    }
    lock(&gates).values().for_each(|gate| gate.close(Ending::Cancelled));
    Ok(())
}

fn lock(gates: &Gates) -> std::sync::MutexGuard<'_, BTreeMap<String, Arc<Gate>>> {
    gates.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn handle(message: &Value, gates: &Gates) -> io::Result<()> {
    let (id, params) = (&message["id"], &message["params"]);
    match message["method"].as_str() {
        None => refuse(id, INVALID_REQUEST, "a request is one JSON object with a `method`"),
        Some("notifications/cancelled") => {
            lock(gates)
                .remove(&params["requestId"].to_string())
                .inspect(|gate| gate.close(Ending::Cancelled));
            Ok(())
        }
        Some(_) if id.is_null() => Ok(()),
        Some("initialize") => {
            let version =
                VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
            let server =
                json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
            respond(
                id,
                json!({"protocolVersion": version.unwrap_or(VERSIONS[0]), "capabilities": {"tools": {}}, "serverInfo": server}),
            )
        }
        Some("ping") => respond(id, json!({})),
        Some("tools/list") => respond(id, json!({"tools": tools()})),
        Some("tools/call") => match params["name"].as_str().unwrap_or_default() {
            "update_task" => finish(id, update_task(&params["arguments"])),
            "list_tasks" => finish(id, list_tasks()),
            "ask" => ask(id, &params["arguments"], gates).or_else(|error| finish(id, Err(error))),
            other => refuse(id, INVALID_PARAMS, &format!("there is no tool `{other}`")),
        },
        Some(other) => refuse(id, NO_SUCH_METHOD, &format!("there is no method `{other}`")),
    }
}

fn tools() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let schema = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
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

fn update_task(arguments: &Value) -> Result<Value> {
    let (id, status) = (required(arguments, "id")?, required(arguments, "status")?);
    let [summary, name, parent] =
        ["summary", "name", "parent"].map(|name| optional(arguments, name));
    let (summary, name, parent) = (summary?, name?, parent?);
    let update = Update {
        id: &id,
        status: &status,
        summary: summary.as_deref(),
        name: name.as_deref(),
        parent: parent.as_deref(),
    };
    // The server lasts as long as its client, so a task that is never ended ends with them.
    Tasks { process: process::myself(), ..Tasks::of_caller() }.update(&update)?;
    Ok(json!({"id": id, "status": status}))
}

fn list_tasks() -> Result<Value> {
    let agents = Tasks::of_caller().list()?;
    let describe = |agent: &Agent| {
        let parent = agents.iter().find(|parent| Some(parent.id) == agent.parent);
        json!({
            "id": lookup::source_id(agent), "name": agent.name, "status": agent.state.word(),
            "summary": agent.activity, "parent": parent.and_then(lookup::source_id),
            "tool": agent.tool.as_ref().map(|tool| tool.line()),
            "question": agent.question.as_ref().map(|question| &question.text), "reason": agent.reason,
        })
    };
    Ok(json!({"tasks": agents.iter().map(describe).collect::<Vec<_>>()}))
}

/// Waits on a thread of its own, so that other calls, and a cancellation, still get through.
fn ask(id: &Value, arguments: &Value, gates: &Gates) -> Result<()> {
    let seconds = optional(arguments, "timeout")?;
    let limit: Option<Duration> =
        seconds.as_deref().map(super::ask::seconds).transpose().context("`timeout`")?;
    let gate = Arc::new(Gate::new(
        &required(arguments, "question")?,
        optional(arguments, "id")?.as_deref(),
    )?);
    lock(gates).insert(id.to_string(), gate.clone());
    let (id, gates) = (id.clone(), gates.clone());
    std::thread::spawn(move || {
        let answer = gate.wait(limit).map(|outcome| match outcome {
            Outcome::Answered { yes, text } => {
                json!({"answer": if yes { "yes" } else { "no" }, "text": text})
            }
            Outcome::TimedOut => json!({"answer": "timeout"}),
            Outcome::Dropped => json!({"answer": "unanswered"}),
        });
        lock(&gates).remove(&id.to_string()).map(|_| finish(&id, answer))
    });
    Ok(())
}

fn finish(id: &Value, result: Result<Value>) -> io::Result<()> {
    let content = |text: String| json!([{"type": "text", "text": text}]);
    respond(
        id,
        match result {
            Ok(value) => {
                json!({"content": content(value.to_string()), "structuredContent": value, "isError": false})
            }
            Err(error) => json!({"content": content(format!("{error:#}")), "isError": true}),
        },
    )
}

fn respond(id: &Value, result: Value) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn refuse(id: &Value, code: i32, message: &str) -> io::Result<()> {
    writeln!(
        io::stdout().lock(),
        "{}",
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
    )
}
