//! Past sessions: `tmp/PROJECT/chats/session-*.jsonl`, with the children in a folder of the
//! session's id. Older releases wrote each session as one JSON document.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use subagents_core::Time;
use subagents_core::event::{Ending, Fact};
use subagents_core::transcript::Body;

use super::{SPAWN_TOOL, calls, chats};
use crate::edits::{FileCall, Stage};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, file_name, list_folder, name_without};
use crate::values::{items, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn is_document(path: &Path) -> bool {
    name_without(path, ".json").is_some()
}

fn session_id(path: &Path) -> Result<String> {
    let head = if is_document(path) { past::document(path)? } else { past::first_line(path)? };
    let id = head["sessionId"]
        .as_str()
        .with_context(|| format!("{}: it has no `sessionId`", path.display()));
    id.map(str::to_owned)
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let projects = list_folder(super::home(env).join("tmp"));
    let files = projects.iter().flat_map(|project| list_folder(project.join("chats")));

    let mut found = Vec::new();
    // A session that was resumed can have several files.
    let mut sessions = BTreeMap::<_, Vec<PathBuf>>::new();
    for path in files {
        if !file_name(&path).is_some_and(|name| name.starts_with("session-")) {
            continue;
        }
        match session_id(&path) {
            Ok(id) => sessions.entry(id).or_default().push(path),
            Err(error) => found.push(Err(error)),
        }
    }

    for (id, mut files) in sessions {
        let first = files.remove(0);
        files.extend(list_folder(first.with_file_name(&id)));
        found.push(Ok(Session::in_files(&id, first, files)));
    }
    found
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let files = [&session.path].into_iter().chain(&session.others);
    let (mains_files, childrens_files): (Vec<_>, Vec<_>) =
        files.partition(|path| path.parent() == session.path.parent());

    let main = messages(past, &mains_files)?;
    past.agent(None).cwd = project_root(&session.path);
    for message in &main {
        read_message(past, None, message);
    }

    let calls = main.iter().flat_map(|message| items(&message["toolCalls"]));
    let spawns: Vec<_> = calls.filter(|call| call["name"] == SPAWN_TOOL).collect();
    for path in childrens_files {
        let own = messages(past, &[path])?;
        let id = child_id(path, &own, &spawns);
        for message in &own {
            read_message(past, Some(&id), message);
        }
    }
    Ok(())
}

fn project_root(transcript: &Path) -> Option<String> {
    let project = transcript.ancestors().nth(2)?;
    let root = std::fs::read_to_string(project.join(".project_root")).ok()?;
    Some(root.trim().to_owned())
}

/// A child's id comes from the prompt of the call that started it. That call names the child's
/// transcript, or else has the longest prompt that the child's first message quotes.
fn child_id(transcript: &Path, messages: &[Value], spawns: &[&Value]) -> String {
    let name = name_without(transcript, ".jsonl");
    if let Some(call) = spawns.iter().find(|call| call["agentId"].as_str() == name) {
        return chats::child_id(prompt_of(call));
    }

    let first = messages.iter().find(|message| message["type"] == "user");
    let asked = first.map(|first| chats::said(&first["content"])).unwrap_or_default();
    let quoted = spawns.iter().map(|call| prompt_of(call)).filter(|prompt| asked.contains(prompt));
    chats::child_id(quoted.max_by_key(|prompt| prompt.len()).unwrap_or(&asked))
}

fn prompt_of(spawn: &Value) -> &str {
    str_of(&spawn["args"]["prompt"]).trim()
}

/// Each message once, as it was last written.
#[derive(Default)]
struct Messages {
    all: Vec<Value>,
    index_by_id: HashMap<String, usize>,
}

impl Messages {
    fn add(&mut self, message: Value) {
        let id = str_of(&message["id"]).to_owned();
        let index = *self.index_by_id.entry(id).or_insert(self.all.len());
        let Some(known) = self.all.get_mut(index) else {
            self.all.push(message);
            return;
        };
        // A history that is written anew leaves the counts out.
        if known["tokens"].is_null() || message["tokens"].is_object() {
            *known = message;
        }
    }

    fn add_list(&mut self, list: &Value) {
        for message in items(list) {
            self.add(message.clone());
        }
    }
}

fn messages(past: &mut Past, files: &[&PathBuf]) -> Result<Vec<Value>> {
    let mut messages = Messages::default();
    for path in files {
        if is_document(path) {
            messages.add_list(&past::document(path)?["messages"]);
            continue;
        }
        past.lines(path, |_, _, line| {
            if line["id"].is_string() {
                messages.add(line);
            } else {
                messages.add_list(&line["$set"]["messages"]);
            }
        })?;
    }
    Ok(messages.all)
}

fn read_message(past: &mut Past, own: Option<&str>, message: &Value) {
    let Some(at) = transcripts::time(message) else { return };
    let without_calls = json!({
        "type": message["type"],
        "content": message["content"],
        "thoughts": message["thoughts"],
    });
    let mut bodies = chats::bodies(&without_calls);
    // Each call has its own result.
    bodies.retain(|body| !matches!(body, Body::ToolResult { .. }));
    past.agent(own).add_entries(at, bodies);

    let mut facts = Facts::default();
    if let Some(charge) = chats::charge(message) {
        facts.model_request(None, str_of(&message["id"]), charge);
    }
    past.add_facts(own, at, facts);

    for call in items(&message["toolCalls"]) {
        read_call(past, own, at, call);
    }
}

fn read_call(past: &mut Past, own: Option<&str>, began: Time, call: &Value) {
    let id = str_of(&call["id"]);
    let input = &call["args"];
    let shown = &call["resultDisplay"];
    let ended = transcripts::time(call).unwrap_or(began);

    let results = items(&call["result"]).iter().filter_map(|part| part.get("functionResponse"));
    past.agent(own).add_entries(began, [chats::call(call)]);
    past.agent(own).add_entries(ended, results.map(chats::result));

    let mut facts = Facts::default();
    let claims = Vec::from_iter(calls::claim(str_of(&call["name"]), input, shown));
    let stage = Stage::after(call["status"] != "success");
    facts.file_calls.extend(FileCall::new(None, id, stage, claims));

    if call["name"] == SPAWN_TOOL {
        let child = chats::child_id(str_of(&input["prompt"]));
        let about = super::about_child(id.to_owned(), input);
        past.agent(Some(&child)).add_fact(began, Fact::Start(about));
        let response = &call["result"][0]["functionResponse"]["response"];
        let said = response.get("error").unwrap_or(&response["output"]);
        match str_of(&call["status"]) {
            "cancelled" => facts.end(Some(&child), Ending::Cancelled, &Value::Null),
            "success" | "error" => {
                let told =
                    json!({"llmContent": said, "error": response["error"], "returnDisplay": shown});
                calls::child_end(&child, &told, &mut facts);
            }
            _ => {}
        }
    }
    past.add_facts(own, ended, facts);
}
