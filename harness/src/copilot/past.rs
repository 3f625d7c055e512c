//! Past sessions: `session-state/ID/events.jsonl`, or `ID.jsonl` from older releases.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::{Ending, Tokens};

use super::events::{self, Stream};
use super::hook;
use super::sums::Sums;
use crate::Environment;
use crate::edits::{Change, Claim, FileCall, Stage, StatedDiff};
use crate::facts::{self, Facts, Translator};
use crate::past::{
    Importer, Past, Session, Walk, file_name, gaps, has_json_lines, list_folder, name_without,
};
use crate::values::{self, str_of};

pub const IMPORTER: Importer = Importer { list, read, transcripts };

/// The first releases kept documents in `history-session-state`, which are not read.
fn transcripts(env: &Environment) -> Walk {
    let current = super::home(env).join("session-state");
    let first = super::home(env).join("history-session-state");
    Walk::below([current.clone(), first.clone()]).keeping(|path| {
        let is_log = path.parent() == Some(&current) || path.with_extension("").ends_with("events");
        path.starts_with(&first) || is_log && has_json_lines(path)
    })
}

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
    let mut tasks = HashMap::new();
    let mut sums = Sums::default();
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
        if !has_requests {
            sums.read(&event, &mut facts);
        }
        match str_of(&event["type"]) {
            "session.start" | "session.resume" | "session.context_changed" => {
                let context = data.get("context").unwrap_or(data);
                past.agent(agent).work_in(at, str_of(&context["cwd"]), context["branch"].as_str());
            }
            "session.usage_record" => has_requests = true,
            // In older releases this event describes the child's type, and not its task.
            "subagent.started" if agent.is_some() => {
                if let Some(task) = tasks.remove(call) {
                    facts.describe(agent, facts::naming(&data["agentName"], &task));
                }
            }
            // Nothing else tells of the end of the further work that a child is given.
            "assistant.message"
                if agent.is_some() && values::items(&data["toolRequests"]).is_empty() =>
            {
                facts.end(agent, Ending::Done, &Value::Null);
            }
            "tool.execution_start" => {
                let input = values::unpacked(&data["arguments"]);
                if data["toolName"] == "task" && input["description"].is_string() {
                    tasks.insert(call.to_owned(), input["description"].clone());
                }
                claims.insert(call.to_owned(), hook::claims(str_of(&data["toolName"]), &input));
            }
            "tool.execution_complete" => {
                let stage = Stage::after(data["success"] == false);
                let mut claims = claims.remove(call).unwrap_or_default();
                if let [claim] = &mut claims[..] {
                    claim.stated = stated_diff(claim, str_of(&data["result"]["detailedContent"]));
                }
                facts.file_calls.extend(FileCall::new(agent, call, stage, claims));
            }
            _ => {}
        }
        past.add_facts(None, at, facts);
    })?;
    if !has_requests {
        past.agent(None).forget_context();
        let output = sums.unsummed_output();
        if output > 0 {
            past.agent(None).spent_more(Tokens { output: Some(output), ..Tokens::default() });
            past.gaps.insert(gaps::INPUT_UNKNOWN);
        }
    }
    Ok(())
}

/// The diff of a file that was written whole has one line too many, so it only shows whether there
/// was any text before.
fn stated_diff(claim: &Claim, shown: &str) -> Option<StatedDiff> {
    let stated = StatedDiff::of_unified(shown)?;
    let Change::Write(text) = &claim.change else { return Some(stated) };
    let had_text = stated.hunks?.lines().any(|line| line.starts_with([' ', '-']));
    if had_text { None } else { Some(StatedDiff::of_new_file(text)) }
}
