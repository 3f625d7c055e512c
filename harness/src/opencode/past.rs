//! Past sessions. A child is a session with a parent.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use subagents_core::event::{About, Charge, Ending, Fact, Parent};
use subagents_core::{Time, limits, text};

use super::storage::Storage;
use super::stream;
use crate::Environment;
use crate::facts::Facts;
use crate::past::{Importer, Past, Session, inside, stem};
use crate::values::{items, label, str_of};

pub const IMPORTER: Importer = Importer { list, read };

fn time(millis: &Value) -> Option<Time> {
    millis.as_i64().map(Time::from_millis)
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let data =
        env.path("XDG_DATA_HOME").unwrap_or_else(|| env.home.join(".local/share")).join("opencode");
    let databases = inside(&data).into_iter().filter(|path| stem(path, ".db").is_some());
    // The files stay after they have been copied into a database.
    let places = databases.chain([data.join("storage")].into_iter().filter(|it| it.is_dir()));
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for path in places {
        let session = |it: &Value, path: &PathBuf| Session {
            id: str_of(&it["id"]).to_owned(),
            path: path.clone(),
            others: Vec::new(),
            written_at: time(&it["time_updated"]).max(time(&it["time_idle"])).unwrap_or_default(),
        };
        match Storage::open(&path)
            .and_then(|it| it.sessions(None))
            .with_context(|| path.display().to_string())
        {
            Ok(all) => {
                let mains =
                    all.iter().filter(|it| it["parent_id"].is_null()).map(|it| session(it, &path));
                found.extend(mains.filter(|it| seen.insert(it.id.clone())).map(Ok));
            }
            Err(error) => found.push(Err(error)),
        }
    }
    found
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let storage = Storage::open(&session.path)?;
    let mut pending = vec![(session.id.clone(), 0)];
    while let Some((id, depth)) = pending.pop() {
        for found in storage.sessions(Some(&id))? {
            if found["id"] == id {
                agent(past, &session.id, &found, &storage.messages(&found)?);
            } else if depth < limits::DEPTH {
                pending.push((str_of(&found["id"]).to_owned(), depth + 1));
            }
        }
    }
    Ok(())
}

fn agent(past: &mut Past, root: &str, session: &Value, messages: &[Value]) {
    let own = session["id"].as_str().filter(|id| *id != root);
    let (began, title) =
        (time(&session["time_created"]).unwrap_or_default(), str_of(&session["title"]));
    let about = match session["parent_id"].as_str() {
        Some(parent) => {
            let name = Some(text::label(title.rsplit_once(" (@").map_or(title, |(name, _)| name)));
            let parent =
                if parent == root { Parent::Main } else { Parent::Child(parent.to_owned()) };
            About { task: name.clone(), name, parent: Some(parent), ..About::default() }
        }
        None => About {
            title: Some(text::label(title)).filter(|it| !it.starts_with("New session - ")),
            ..About::default()
        },
    };
    past.agent(own).describe(about);
    past.agent(own).cwd = session["directory"].as_str().map(str::to_owned);

    let mut facts = Facts::default();
    let rest = beyond(session, messages);
    rest.into_iter().for_each(|rest| {
        facts.model_request(None, &format!("{} rest", str_of(&session["id"])), rest)
    });
    past.take(own, began, facts);
    // A fork begins with copies of older messages, which their own session has.
    for message in messages {
        if let Some(at) = time(&message["time"]["created"]).filter(|at| *at >= began) {
            tell(past, own, at, message);
        }
    }
}

/// Version 1 has a part for each request, and version 2 a message.
fn charges(message: &Value) -> Vec<Charge> {
    let model = label(&message["modelID"]).or(label(&message["model"]["id"]));
    let steps: Vec<_> =
        items(&message["content"]).iter().filter(|it| it["type"] == "step-finish").collect();
    let charges = if steps.is_empty() { vec![message] } else { steps }
        .into_iter()
        .map(|it| charge(model.clone(), it));
    charges.filter(|charge| charge.tokens.total() > 0).collect()
}

fn charge(model: Option<String>, step: &Value) -> Charge {
    // It writes 0 for a model whose price it does not know.
    Charge {
        cost_usd: step["cost"].as_f64().filter(|usd| *usd > 0.0),
        ..Charge::of(model, stream::tokens(&step["tokens"]))
    }
}

/// What the session's own totals have and no message explains, such as its title.
fn beyond(session: &Value, messages: &[Value]) -> Option<Charge> {
    let [input, output, reasoning, read, write] =
        ["input", "output", "reasoning", "cache_read", "cache_write"]
            .map(|kind| &session[format!("tokens_{kind}")]);
    let total = stream::tokens(
        &json!({"input": input, "output": output, "reasoning": reasoning, "cache": {"read": read, "write": write}}),
    );
    let all: Vec<_> = messages.iter().flat_map(charges).collect();
    let tokens = total.less(Charge::tokens_of(&all).unwrap_or_default());
    let usd = session["cost"]
        .as_f64()
        .filter(|usd| *usd > 0.0)
        .map(|usd| usd - all.iter().filter_map(|it| it.cost_usd).sum::<f64>());
    let model = all.first().and_then(|first| first.model.clone());
    (tokens.total() > 0).then(|| Charge {
        model,
        tokens,
        cost_usd: usd.map(|usd| usd.max(0.0)),
        ..Charge::default()
    })
}

fn tell(past: &mut Past, own: Option<&str>, at: Time, message: &Value) {
    let (mut facts, is_prompt) = (Facts::default(), message["type"] == "user");
    let parts = items(&message["content"]);
    let texts =
        parts.iter().filter(|it| it["type"] == "text" && it["synthetic"] != true).chain([message]);
    for part in texts {
        match is_prompt {
            true => facts.prompt(None, &part["text"]),
            false if message["type"] == "assistant" => facts.reply(None, &part["text"]),
            false => {}
        }
    }
    for (nth, charge) in charges(message).into_iter().enumerate() {
        facts.model_request(None, &format!("{} {nth}", str_of(&message["id"])), charge);
    }
    past.take(own, at, facts);
    parts.iter().filter(|it| it["type"] == "tool").for_each(|part| call(past, own, at, part));
    if let Some(end) = ending(message) {
        past.agent(own).take(time(&message["time"]["completed"]).unwrap_or(at), end);
    }
}

fn call(past: &mut Past, own: Option<&str>, at: Time, part: &Value) {
    let id = part["callID"].as_str().unwrap_or(str_of(&part["id"]));
    let (name, state) = (part["tool"].as_str().unwrap_or(str_of(&part["name"])), &part["state"]);
    let began = time(&state["time"]["start"]).or(time(&part["time"]["created"])).unwrap_or(at);
    let (mut start, mut end) = (Facts::default(), Facts::default());
    start.tool_start(None, id, name, &state["input"]);
    past.take(own, began, start);
    if let Some(ended) = time(&state["time"]["end"]).or(time(&part["time"]["completed"])) {
        stream::tool_end(id, name, state, &mut end);
        past.take(own, ended, end);
    }
}

fn ending(message: &Value) -> Option<Fact> {
    let error = &message["error"];
    let status = match (str_of(&message["outcome"]), str_of(&message["finish"])) {
        _ if error["name"] == "MessageAbortedError" || error["type"] == "aborted" => {
            Ending::Cancelled
        }
        _ if error.is_object() => Ending::Failed,
        ("interrupted", _) => Ending::Cancelled,
        ("succeeded", _) | (_, "stop" | "length") => Ending::Done,
        _ => return None,
    };
    let reason = [&error["message"], &error["data"]["message"]].into_iter().find_map(label);
    Some(Fact::End { status, reason: reason.filter(|_| status == Ending::Failed) })
}
