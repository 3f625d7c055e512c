//! Past sessions: `session-state/ID/events.jsonl`, or `ID.jsonl` from older releases.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::{Charge, Ending};
use subagents_core::text;

use super::events::{self, Stream};
use super::hook;
use crate::Environment;
use crate::edits::{FileCall, Stage};
use crate::facts::{Facts, Translator};
use crate::past::{Importer, Past, Session, inside, stem};
use crate::values::{self, label, str_of};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let session = |entry: PathBuf| {
        let (id, log) = match stem(&entry, ".jsonl") {
            Some(id) => (id, entry.clone()),
            None => (stem(&entry, "")?, Some(entry.join("events.jsonl")).filter(|it| it.exists())?),
        };
        Some(Ok(Session::in_files(id, log, Vec::new())))
    };
    inside(super::home(env).join("session-state")).into_iter().filter_map(session).collect()
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let (mut claims, mut has_requests) = (HashMap::new(), false);
    past.lines(&session.path, |past, at, event| {
        let (agent, data, mut facts) =
            (event["agentId"].as_str(), &event["data"], Facts::default());
        let call = str_of(&data["toolCallId"]);
        Stream.line(&event, &mut facts);
        events::charge(&event)
            .into_iter()
            .for_each(|it| facts.model_request(agent, str_of(&event["id"]), it));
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
                let (stage, claims) = (Stage::after(data["success"] == false), claims.remove(call));
                facts.file_calls.extend(FileCall::new(
                    agent,
                    call,
                    stage,
                    claims.unwrap_or_default(),
                ));
            }
            _ => {}
        }
        past.take(None, at, facts);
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
