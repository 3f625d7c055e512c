//! The MCP server: JSON-RPC, one message a line. Its tools report and ask; none acts on an agent.

mod tools;

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use subagents_core::event::Ending;
use subagents_harness::payload;

use super::ask::OpenQuestion;
use crate::system::System;

/// This version of the protocol has no greeting: each request names the version.
const STATELESS: &str = "2026-07-28";
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;
/// A client gives up on a call that shows no progress, and its user may set that time low.
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// The open questions, by the id of the request that waits for each.
type Questions = Arc<Mutex<HashMap<String, Arc<OpenQuestion>>>>;

pub fn serve(system: System, mut input: impl BufRead) -> Result<()> {
    let questions = Questions::default();
    while let Some(line) = payload::read_line(&mut input)? {
        match line.and_then(|line| Ok(serde_json::from_str::<Value>(&payload::text(&line)?)?)) {
            Ok(message) => handle(system, &message, &questions)?,
            Err(error) => refuse(&Value::Null, PARSE_ERROR, &format!("{error:#}"))?,
        }
    }
    for question in questions.lock().values() {
        question.close(Ending::Cancelled);
    }
    Ok(())
}

fn handle(system: System, message: &Value, questions: &Questions) -> io::Result<()> {
    let id = &message["id"];
    let params = &message["params"];
    let version = &params["_meta"]["io.modelcontextprotocol/protocolVersion"];
    match message["method"].as_str() {
        None => refuse(id, INVALID_REQUEST, "a request is one JSON object with a `method`"),
        Some("notifications/cancelled") => {
            let question = questions.lock().remove(&params["requestId"].to_string());
            if let Some(question) = question {
                question.close(Ending::Cancelled);
            }
            Ok(())
        }
        Some(_) if id.is_null() => Ok(()),
        Some(_) if !version.is_null() && version != STATELESS => {
            let error = json!({
                "code": UNSUPPORTED_VERSION,
                "message": "Unsupported protocol version",
                "data": {"supported": [STATELESS], "requested": version},
            });
            send(json!({"jsonrpc": "2.0", "id": id, "error": error}))
        }
        Some("server/discover") => respond(
            id,
            cacheable(json!({"supportedVersions": [STATELESS], "capabilities": {"tools": {}}})),
        ),
        Some("initialize") => respond(id, greeting(&params["protocolVersion"])),
        Some("ping") => respond(id, json!({})),
        Some("tools/list") => respond(id, cacheable(json!({"tools": tools::described()}))),
        Some("tools/call") => match params["name"].as_str().unwrap_or_default() {
            "update_task" => finish(id, tools::update_task(system, &params["arguments"])),
            "list_tasks" => finish(id, tools::list_tasks(system)),
            "ask" => ask(system, id, params, questions).or_else(|error| finish(id, Err(error))),
            other => refuse(id, INVALID_PARAMS, &format!("there is no tool `{other}`")),
        },
        Some(other) => refuse(id, NO_SUCH_METHOD, &format!("there is no method `{other}`")),
    }
}

fn greeting(wanted: &Value) -> Value {
    let version = VERSIONS.into_iter().find(|version| wanted == version);
    json!({
        "protocolVersion": version.unwrap_or(VERSIONS[0]),
        "capabilities": {"tools": {}},
        "serverInfo": server(),
    })
}

fn server() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

/// Lets the client cache a result that changes only with an upgrade.
fn cacheable(mut result: Value) -> Value {
    result["ttlMs"] = 3_600_000.into();
    result["cacheScope"] = "public".into();
    result
}

/// Waits on a thread of its own, so that other calls, and a cancellation, still get through.
fn ask(system: System, id: &Value, params: &Value, questions: &Questions) -> Result<()> {
    let (question, limit) = tools::question(system, &params["arguments"])?;
    let question = Arc::new(question);
    questions.lock().insert(id.to_string(), question.clone());
    let id = id.clone();
    let questions = questions.clone();
    let token = params["_meta"]["progressToken"].clone();
    std::thread::spawn(move || {
        // No progress may follow the result.
        let answer = std::thread::scope(|scope| {
            let (_waiting, ended) = mpsc::channel();
            if !token.is_null() {
                scope.spawn(|| show_progress(&token, ended));
            }
            question.wait(limit).map(tools::answer)
        });

        // A request that was cancelled meanwhile gets no result.
        let mut open = questions.lock();
        if open.remove(&id.to_string()).is_some() {
            let _ = finish(&id, answer);
        }
    });
    Ok(())
}

fn show_progress(token: &Value, ended: Receiver<()>) -> io::Result<()> {
    let mut waited = Duration::ZERO;
    while ended.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
        waited += PROGRESS_EVERY;
        let params = json!({
            "progressToken": token, "progress": waited.as_secs(), "message": "Waiting for an answer",
        });
        send(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}))?;
    }
    Ok(())
}

fn finish(id: &Value, result: Result<Value>) -> io::Result<()> {
    let result = match result {
        Ok(value) => {
            let content = text_content(&value.to_string());
            json!({"content": content, "structuredContent": value, "isError": false})
        }
        Err(error) => json!({"content": text_content(&format!("{error:#}")), "isError": true}),
    };
    respond(id, result)
}

fn text_content(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

fn respond(id: &Value, mut result: Value) -> io::Result<()> {
    // Earlier versions pass over these, except in the reply to a ping, which must be empty.
    if result != json!({}) {
        result["resultType"] = "complete".into();
        result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": server()});
    }
    send(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn refuse(id: &Value, code: i32, message: &str) -> io::Result<()> {
    let error = json!({"code": code, "message": message});
    send(json!({"jsonrpc": "2.0", "id": id, "error": error}))
}

fn send(message: Value) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{message}")
}
