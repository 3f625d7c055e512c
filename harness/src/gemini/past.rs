//! Past sessions: `tmp/PROJECT/chats/session-*.jsonl`, with the children in a folder of the
//! session's id. Older releases wrote each session as one JSON document.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use subagents_core::Time;
use subagents_core::event::{About, Ending, Fact};
use subagents_core::transcript::Body;

use super::{SPAWN_TOOL, chats, hook};
use crate::edits::{FileCall, Stage};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, inside, stem};
use crate::values::{items, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn is_document(path: &Path) -> bool {
    stem(path, ".json").is_some()
}

fn session_id(path: &Path) -> Result<String> {
    let head = if is_document(path) { past::document(path)? } else { past::first_line(path)? };
    let id = head["sessionId"]
        .as_str()
        .with_context(|| format!("{}: it has no `sessionId`", path.display()));
    id.map(str::to_owned)
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let projects = inside(super::home(env).join("tmp"));
    let files = projects.iter().flat_map(|project| inside(project.join("chats")));
    // A session that was resumed can have several.
    let (mut found, mut sessions) = (Vec::new(), BTreeMap::<_, Vec<PathBuf>>::new());
    for path in files.filter(|path| stem(path, "").is_some_and(|name| name.starts_with("session-")))
    {
        match session_id(&path) {
            Ok(id) => sessions.entry(id).or_default().push(path),
            Err(error) => found.push(Err(error)),
        }
    }
    found.extend(sessions.into_iter().map(|(id, mut files)| {
        let first = files.remove(0);
        files.extend(inside(first.with_file_name(&id)));
        Ok(Session::in_files(&id, first, files))
    }));
    found
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let is_mains = |path: &&PathBuf| path.parent() == session.path.parent();
    let (mains, children): (Vec<_>, Vec<_>) =
        [&session.path].into_iter().chain(&session.others).partition(is_mains);
    let main = messages(past, &mains)?;
    let root = session.path.ancestors().nth(2).map(|project| project.join(".project_root"));
    past.agent(None).cwd =
        root.and_then(|root| std::fs::read_to_string(root).ok()).map(|it| it.trim().to_owned());
    main.iter().for_each(|message| tell(past, None, message));

    let calls = main.iter().flat_map(|message| items(&message["toolCalls"]));
    let spawns: Vec<_> = calls.filter(|call| call["name"] == SPAWN_TOOL).collect();
    for path in children {
        let own = messages(past, &[path])?;
        let asked = own
            .iter()
            .find(|it| it["type"] == "user")
            .map(|it| chats::said(&it["content"]))
            .unwrap_or_default();
        let prompt = |call: &&&Value| str_of(&call["args"]["prompt"]).trim().to_owned();
        let named = spawns.iter().find(|call| call["agentId"].as_str() == stem(path, ".jsonl"));
        let quoted = || {
            spawns.iter().filter(|it| asked.contains(&prompt(it))).max_by_key(|it| prompt(it).len())
        };
        let id =
            chats::child_id(&named.or_else(quoted).map_or(asked.clone(), |call| prompt(&call)));
        own.iter().for_each(|message| tell(past, Some(&id), message));
    }
    Ok(())
}

/// Each message once, as it was last written.
fn messages(past: &mut Past, files: &[&PathBuf]) -> Result<Vec<Value>> {
    let (mut all, mut places) = (Vec::<Value>::new(), HashMap::new());
    let mut keep = |message: Value| match *places
        .entry(str_of(&message["id"]).to_owned())
        .or_insert(all.len())
    {
        place if place == all.len() => all.push(message),
        // A history that is written anew leaves the counts out.
        place if all[place]["tokens"].is_null() || message["tokens"].is_object() => {
            all[place] = message;
        }
        _ => {}
    };
    for path in files {
        if is_document(path) {
            items(&past::document(path)?["messages"]).iter().cloned().for_each(&mut keep);
            continue;
        }
        past.lines(path, |_, _, line| match line["id"].is_string() {
            true => keep(line),
            false => items(&line["$set"]["messages"]).iter().cloned().for_each(&mut keep),
        })?;
    }
    Ok(all)
}

fn tell(past: &mut Past, own: Option<&str>, message: &Value) {
    let Some(at) = transcripts::time(message) else { return };
    let said = json!({"type": message["type"], "content": message["content"], "thoughts": message["thoughts"]});
    // Each call has its own result.
    let bodies =
        chats::bodies(&said).into_iter().filter(|it| !matches!(it, Body::ToolResult { .. }));
    past.agent(own).say(at, bodies);
    let mut facts = Facts::default();
    chats::charge(message)
        .into_iter()
        .for_each(|it| facts.model_request(None, str_of(&message["id"]), it));
    past.take(own, at, facts);
    items(&message["toolCalls"]).iter().for_each(|it| call(past, own, at, it));
}

fn call(past: &mut Past, own: Option<&str>, began: Time, call: &Value) {
    let (id, input, shown) = (str_of(&call["id"]), &call["args"], &call["resultDisplay"]);
    let (ended, mut facts) = (transcripts::time(call).unwrap_or(began), Facts::default());
    let results = items(&call["result"]).iter().filter_map(|part| part.get("functionResponse"));
    past.agent(own).say(began, [chats::call(call)]);
    past.agent(own).say(ended, results.map(chats::result));
    let claims = Vec::from_iter(hook::claim(str_of(&call["name"]), input, shown));
    facts.file_calls.extend(FileCall::new(
        None,
        id,
        Stage::after(call["status"] != "success"),
        claims,
    ));
    if call["name"] == SPAWN_TOOL {
        let child = chats::child_id(str_of(&input["prompt"]));
        let about: About = super::about_child(id.to_owned(), input);
        past.agent(Some(&child)).take(began, Fact::Start(about));
        let response = &call["result"][0]["functionResponse"]["response"];
        let said = response.get("error").unwrap_or(&response["output"]);
        match str_of(&call["status"]) {
            "cancelled" => facts.end(Some(&child), Ending::Cancelled, &Value::Null),
            "success" | "error" => {
                let told =
                    json!({"llmContent": said, "error": response["error"], "returnDisplay": shown});
                hook::child_end(&child, &told, &mut facts);
            }
            _ => {}
        }
    }
    past.take(own, ended, facts);
}
