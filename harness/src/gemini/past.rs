//! Past sessions: `tmp/PROJECT/chats/session-*.jsonl`, with the children in a folder of the
//! session's id. Older releases wrote each session as one JSON document.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use subagents_core::Time;
use subagents_core::event::Fact;
use subagents_core::transcript::Body;

use super::{SPAWN_TOOL, calls, chats, children};
use crate::edits::{FileCall, Stage};
use crate::facts::Facts;
use crate::past::{
    self, Importer, Past, Session, Walk, file_name, gaps, has_json_lines, list_folder, name_without,
};
use crate::values::{items, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read, transcripts };

/// A child ends with a call to this, which no hook can deny.
const REPORT_TOOL: &str = "complete_task";

fn transcripts(env: &Environment) -> Walk {
    let projects = list_folder(super::home(env).join("tmp"));
    Walk::below(projects.iter().map(|project| project.join("chats")))
        .keeping(|path| has_json_lines(path) || is_document(path))
}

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

    let mut spawns = spawns(&main);
    for spawn in &spawns {
        read_spawn(past, spawn);
    }
    for path in childrens_files {
        let own = messages(past, &[path])?;
        if own.is_empty() {
            continue;
        }
        let id = take_child_id(path, &own, &mut spawns);
        for message in &own {
            read_message(past, Some(&id), message);
        }
    }
    // A call names a transcript only if its child began to work.
    for spawn in spawns.iter().filter(|spawn| spawn.call["agentId"].is_string()) {
        past.gaps.insert(gaps::CHILD_GONE);
        past.agent(Some(&spawn.child)).mark_gone();
    }
    Ok(())
}

fn project_root(transcript: &Path) -> Option<String> {
    let project = transcript.ancestors().nth(2)?;
    let root = std::fs::read_to_string(project.join(".project_root")).ok()?;
    Some(root.trim().to_owned())
}

/// A call that started a child.
struct Spawn<'a> {
    child: String,
    call: &'a Value,
    began: Time,
}

impl Spawn<'_> {
    fn prompt(&self) -> &str {
        children::prompt_of(&self.call["args"])
    }
}

/// A child's id comes from its prompt, as in the histories of earlier releases. A later child with
/// the same prompt has the id of its call.
fn spawns(messages: &[Value]) -> Vec<Spawn<'_>> {
    let mut spawns: Vec<Spawn> = Vec::new();
    for message in messages {
        let Some(began) = transcripts::time(message) else { continue };
        for call in items(&message["toolCalls"]).iter().filter(|call| call["name"] == SPAWN_TOOL) {
            let mut child = children::id_from_prompt(children::prompt_of(&call["args"]));
            if spawns.iter().any(|earlier| earlier.child == child) {
                child = chats::Call::of(call).id;
            }
            spawns.push(Spawn { child, call, began });
        }
    }
    spawns
}

fn read_spawn(past: &mut Past, Spawn { child, call, began }: &Spawn) {
    let about = super::about_child(chats::Call::of(call).id, &call["args"]);
    past.agent(Some(child)).add_fact(*began, Fact::Start(about));
    let mut facts = Facts::default();
    calls::child_end_on_record(child, call, &mut facts);
    past.add_facts(None, transcripts::time(call).unwrap_or(*began), facts);
}

/// Removes the call that started a transcript's child. That call names the transcript, or else has
/// the longest prompt that the child's first message quotes.
fn take_child_id(transcript: &Path, messages: &[Value], spawns: &mut Vec<Spawn>) -> String {
    let name = name_without(transcript, ".jsonl");
    if let Some(index) = spawns.iter().position(|spawn| spawn.call["agentId"].as_str() == name) {
        return spawns.remove(index).child;
    }

    let first = messages.iter().find(|message| message["type"] == "user");
    let asked = first.map(|first| chats::said(&first["content"])).unwrap_or_default();
    let quoted = spawns
        .iter()
        .enumerate()
        .filter(|(_, spawn)| spawn.call["agentId"].is_null() && asked.contains(spawn.prompt()))
        .max_by_key(|(_, spawn)| spawn.prompt().len());
    match quoted {
        Some((index, _)) => spawns.remove(index).child,
        None => children::id_from_prompt(&asked),
    }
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
    let agent = past.agent(own);
    let stays_cancelled = agent.is_cancelled && call["name"] == REPORT_TOOL;
    agent.add_entries(began, [chats::call(call)]);
    agent.add_entries(ended, results.map(chats::result));
    agent.is_cancelled |= stays_cancelled;

    let mut facts = Facts::default();
    let claims = Vec::from_iter(calls::claim(str_of(&call["name"]), input, shown));
    let stage = Stage::after(call["status"] != "success");
    facts.file_calls.extend(FileCall::new(None, id, stage, claims));
    past.add_facts(own, ended, facts);
}
