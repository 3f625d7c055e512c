//! Past sessions. A child is a session with a parent.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use subagents_core::event::{About, Charge, Ending, Fact, Parent};
use subagents_core::{Time, limits, text};

use super::storage::Storage;
use super::stream;
use crate::Environment;
use crate::edits::StatedDiff;
use crate::facts::Facts;
use crate::past::{Importer, Past, Session, Walk, gaps, list_folder, name_without};
use crate::values::{items, label, str_of};

pub const IMPORTER: Importer = Importer { list, read, transcripts: |_| Walk::default() };

fn time(millis: &Value) -> Option<Time> {
    millis.as_i64().map(Time::from_millis)
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let data =
        env.path("XDG_DATA_HOME").unwrap_or_else(|| env.home.join(".local/share")).join("opencode");
    let mut places = list_folder(&data);
    places.retain(|path| name_without(path, ".db").is_some());
    // A name that is not absolute starts from the data folder.
    let chosen = env.path("OPENCODE_DB").map(|name| data.join(name));
    places.extend(chosen.filter(|path| path.is_file() && !places.contains(path)));
    // The files stay after they have been copied into a database.
    let files = data.join("storage");
    if files.is_dir() {
        places.push(files);
    }

    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for path in places {
        match main_sessions(&path).with_context(|| path.display().to_string()) {
            Ok(mut sessions) => {
                sessions.retain(|session| seen.insert(session.id.clone()));
                found.extend(sessions.into_iter().map(Ok));
            }
            Err(error) => found.push(Err(error)),
        }
    }
    found
}

fn main_sessions(storage: &Path) -> Result<Vec<Session>> {
    let rows = Storage::open(storage)?.sessions(None)?;
    let ids: HashSet<_> = rows.iter().map(|row| str_of(&row["id"])).collect();
    let mut sessions = Vec::new();
    for row in &rows {
        let parent = row["parent_id"].as_str();
        if parent.is_some_and(|parent| ids.contains(parent)) {
            continue;
        }
        let written_at = time(&row["time_updated"]).max(time(&row["time_idle"]));
        let session =
            Session::in_database(str_of(&row["id"]), storage, written_at.unwrap_or_default());
        sessions.push(Session { gap: parent.and(Some(gaps::PARENT_GONE)), ..session });
    }
    Ok(sessions)
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let storage = Storage::open(&session.path)?;
    let mut pending = vec![(session.id.clone(), 0)];
    while let Some((id, depth)) = pending.pop() {
        for found in storage.sessions(Some(&id))? {
            if found["id"] == id {
                read_agent(past, &session.id, &found, &storage.messages(&found)?);
            } else if depth < limits::DEPTH {
                pending.push((str_of(&found["id"]).to_owned(), depth + 1));
            }
        }
    }
    Ok(())
}

fn read_agent(past: &mut Past, root: &str, session: &Value, messages: &[Value]) {
    let own = session["id"].as_str().filter(|id| *id != root);
    let began = time(&session["time_created"]).unwrap_or_default();
    let title = str_of(&session["title"]);
    let about = match own.and(session["parent_id"].as_str()) {
        Some(parent) => {
            let name = Some(text::label(title.rsplit_once(" (@").map_or(title, |(name, _)| name)));
            let parent =
                if parent == root { Parent::Main } else { Parent::Child(parent.to_owned()) };
            About { task: name.clone(), name, parent: Some(parent), ..About::default() }
        }
        None => About {
            title: Some(text::label(title)).filter(|title| !title.starts_with("New session - ")),
            ..About::default()
        },
    };
    past.agent(own).describe(about);
    past.agent(own).cwd = session["directory"].as_str().map(str::to_owned);

    let mut facts = Facts::default();
    if let Some(rest) = unexplained_charge(session, messages) {
        facts.model_request(None, &format!("{} rest", str_of(&session["id"])), rest);
    }
    past.add_facts(own, began, facts);

    // A fork begins with copies of older messages, which their own session has.
    for message in messages {
        if let Some(at) = time(&message["time"]["created"]).filter(|at| *at >= began) {
            read_message(past, own, at, message);
        }
    }
}

/// Version 1 has a part for each request, and version 2 a message.
fn charges(message: &Value) -> Vec<Charge> {
    let model = label(&message["modelID"]).or(label(&message["model"]["id"]));
    let parts = items(&message["content"]).iter();
    let mut steps: Vec<_> = parts.filter(|part| part["type"] == "step-finish").collect();
    if steps.is_empty() {
        steps.push(message);
    }
    let charges = steps.into_iter().map(|step| charge(model.clone(), step));
    charges.filter(|charge| charge.tokens.total() > 0).collect()
}

fn charge(model: Option<String>, step: &Value) -> Charge {
    // OpenCode writes 0 for a model whose price it does not know.
    Charge {
        cost_usd: step["cost"].as_f64().filter(|usd| *usd > 0.0),
        ..Charge::of(model, stream::tokens(&step["tokens"]))
    }
}

/// What the session's own totals have and no message explains, such as the making of its title.
fn unexplained_charge(session: &Value, messages: &[Value]) -> Option<Charge> {
    let total = stream::tokens(&json!({
        "input": session["tokens_input"],
        "output": session["tokens_output"],
        "reasoning": session["tokens_reasoning"],
        "cache": {"read": session["tokens_cache_read"], "write": session["tokens_cache_write"]},
    }));
    let explained: Vec<_> = messages.iter().flat_map(charges).collect();
    let tokens = total.less(Charge::tokens_of(&explained).unwrap_or_default());
    if tokens.total() == 0 {
        return None;
    }

    let total_usd = session["cost"].as_f64().filter(|usd| *usd > 0.0);
    let explained_usd: f64 = explained.iter().filter_map(|charge| charge.cost_usd).sum();
    Some(Charge {
        model: explained.first().and_then(|first| first.model.clone()),
        tokens,
        cost_usd: total_usd.map(|usd| (usd - explained_usd).max(0.0)),
        ..Charge::default()
    })
}

fn read_message(past: &mut Past, own: Option<&str>, at: Time, message: &Value) {
    let parts = items(&message["content"]);
    let texts = parts.iter().filter(|part| part["type"] == "text" && part["synthetic"] != true);
    let mut facts = Facts::default();
    for part in texts.chain([message]) {
        match str_of(&message["type"]) {
            "user" => facts.prompt(None, &part["text"]),
            "assistant" => facts.reply(None, &part["text"]),
            _ => {}
        }
    }
    for (nth, charge) in charges(message).into_iter().enumerate() {
        facts.model_request(None, &format!("{} {nth}", str_of(&message["id"])), charge);
    }
    past.add_facts(own, at, facts);

    for part in parts.iter().filter(|part| part["type"] == "tool") {
        read_call(past, own, at, part);
    }
    if let Some(end) = ending(message) {
        past.agent(own).add_fact(time(&message["time"]["completed"]).unwrap_or(at), end);
    }
}

fn read_call(past: &mut Past, own: Option<&str>, at: Time, part: &Value) {
    let id = part["callID"].as_str().unwrap_or(str_of(&part["id"]));
    let name = part["tool"].as_str().unwrap_or(str_of(&part["name"]));
    let state = &part["state"];

    let began = time(&state["time"]["start"]).or(time(&part["time"]["created"])).unwrap_or(at);
    let mut start = Facts::default();
    start.tool_start(None, id, name, &state["input"]);
    past.add_facts(own, began, start);

    if let Some(ended) = time(&state["time"]["end"]).or(time(&part["time"]["completed"])) {
        let mut end = Facts::default();
        stream::tool_end(id, name, state, &mut end);
        for call in &mut end.file_calls {
            StatedDiff::attach(stated_diff(&state["metadata"]), &mut call.claims);
        }
        past.add_facts(own, ended, end);
    }
}

/// OpenCode takes the common indent off a diff's lines, so only their counts are exact.
fn stated_diff(metadata: &Value) -> Option<StatedDiff> {
    let diff = metadata.get("diff").unwrap_or(&metadata["files"][0]["patch"]);
    StatedDiff::of_unified(str_of(diff)).map(StatedDiff::counts_only)
}

fn ending(message: &Value) -> Option<Fact> {
    let error = &message["error"];
    let status = match (str_of(&message["outcome"]), str_of(&message["finish"])) {
        _ if error["name"] == "MessageAbortedError" || error["type"] == "aborted" => {
            Ending::Cancelled
        }
        _ if error.is_object() => {
            let reason = label(&error["message"]).or_else(|| label(&error["data"]["message"]));
            return Some(Fact::End { status: Ending::Failed, reason });
        }
        ("interrupted", _) => Ending::Cancelled,
        ("succeeded", _) | (_, "stop" | "length") => Ending::Done,
        _ => return None,
    };
    Some(Fact::End { status, reason: None })
}
