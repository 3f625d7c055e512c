//! Past sessions: `session-state/ID/events.jsonl`, or `ID.jsonl` from older releases.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::{Charge, Ending};
use subagents_core::text;

use super::events::{self, Stream};
use super::hook;
use crate::Environment;
use crate::edits::{FileCall, Stage};
use crate::facts::{Facts, Translator};
use crate::past::{Importer, Past, Session, file_name, list_folder, name_without};
use crate::values::{self, label, str_of};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let entries = list_folder(super::home(env).join("session-state"));
    entries.iter().filter_map(|entry| session_at(entry)).map(Ok).collect()
}

fn session_at(entry: &Path) -> Option<Session> {
    if let Some(id) = name_without(entry, ".jsonl") {
        return Some(Session::in_files(id, entry.to_owned(), Vec::new()));
    }
    let log = entry.join("events.jsonl");
    if !log.exists() {
        return None;
    }
    Some(Session::in_files(file_name(entry)?, log, Vec::new()))
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let mut claims = HashMap::new();
    let mut has_requests = false;
    past.lines(&session.path, |past, at, event| {
        let agent = event["agentId"].as_str();
        let data = &event["data"];
        let call = str_of(&data["toolCallId"]);

        let mut facts = Facts::default();
        Stream.line(&event, &mut facts);
        if let Some(charge) = events::charge(&event) {
            facts.model_request(agent, str_of(&event["id"]), charge);
        }
        match str_of(&event["type"]) {
            "session.start" | "session.resume" => {
                let main = past.agent(None);
                main.cwd = data["context"]["cwd"].as_str().map(str::to_owned).or(main.cwd.take());
                main.branch = label(&data["context"]["branch"]);
            }
            "session.usage_record" => has_requests = true,
            "session.shutdown" if !has_requests => totals(&event, &mut facts),
            // Nothing else tells of the end of the further work that a child is given.
            "assistant.message"
                if agent.is_some() && values::items(&data["toolRequests"]).is_empty() =>
            {
                facts.end(agent, Ending::Done, &Value::Null);
            }
            "tool.execution_start" => {
                let input = values::unpacked(&data["arguments"]);
                claims.insert(call.to_owned(), hook::claims(str_of(&data["toolName"]), &input));
            }
            "tool.execution_complete" => {
                let stage = Stage::after(data["success"] == false);
                let claims = claims.remove(call).unwrap_or_default();
                facts.file_calls.extend(FileCall::new(agent, call, stage, claims));
            }
            _ => {}
        }
        past.add_facts(None, at, facts);
    })?;
    if !has_requests {
        past.agent(None).forget_context();
    }
    Ok(())
}

/// Older releases log only the sums of each run, children included.
fn totals(shutdown: &Value, facts: &mut Facts) {
    for (model, used) in shutdown["data"]["modelMetrics"].as_object().into_iter().flatten() {
        let charge = Charge {
            model: Some(text::label(model)),
            tokens: events::tokens(&used["usage"]),
            ..Charge::default()
        };
        facts.model_request(None, &format!("{} {model}", str_of(&shutdown["id"])), charge);
    }
}
