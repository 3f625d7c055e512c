//! Past sessions, from the `state.db` of each profile. It has sums for each model, and no requests.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::{Time, limits};

use super::billing;
use crate::Environment;
use crate::database::Database;
use crate::edits::{FileCall, Stage};
use crate::facts::Facts;
use crate::past::{Importer, Past, Session};
use crate::values::{self, items, label, str_of, unpacked};

pub const IMPORTER: Importer = Importer { list, read };

fn time(seconds: &Value) -> Option<Time> {
    seconds.as_f64().map(|seconds| Time((seconds * 1e6) as i64))
}

/// A session that goes on after a compression has a parent too.
fn is_child(session: &Value) -> bool {
    session["source"] == "subagent" || str_of(&session["model_config"]).contains("_delegate_from")
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let of_profile = |path: PathBuf| {
        let query = "SELECT id, source, model_config, parent_session_id,
            (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id) AS written_at FROM sessions";
        let rows = match Database::open(&path).and_then(|it| it.rows(query, [])) {
            Ok(rows) => rows,
            Err(error) => return vec![Err(error).with_context(|| path.display().to_string())],
        };
        let session = |row: &Value| {
            let (id, written_at) = (str_of(&row["id"]).to_owned(), time(&row["written_at"])?);
            Some(Ok(Session { id, path: path.clone(), others: Vec::new(), written_at }))
        };
        rows.iter()
            .filter(|row| !is_child(row) || row["parent_session_id"].is_null())
            .filter_map(session)
            .collect()
    };
    let homes = super::profiles(&super::home(env)).into_iter().chain([super::home(env)]);
    homes
        .map(|home| home.join("state.db"))
        .filter(|path| path.exists())
        .flat_map(of_profile)
        .collect()
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let database = Database::open(&session.path)?;
    let mains = database.rows("SELECT * FROM sessions WHERE id = ?", [&session.id])?;
    let mut pending: Vec<_> = mains.into_iter().map(|main| (main, 0)).collect();
    let mut asked_at = HashMap::new();
    while let Some((row, depth)) = pending.pop() {
        let id = str_of(&row["id"]);
        let own = Some(id).filter(|_| depth > 0);
        let messages =
            database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", [id])?;
        let past_agent = past.agent(own);
        (past_agent.cwd, past_agent.branch) =
            (row["cwd"].as_str().map(str::to_owned), label(&row["git_branch"]));
        past_agent.describe(match own {
            None => About { title: label(&row["title"]), ..About::default() },
            Some(_) => About {
                activity: messages.first().and_then(|goal| label(&goal["content"])),
                parent: Some(
                    label(&row["parent_session_id"])
                        .filter(|_| depth > 1)
                        .map_or(Parent::Main, Parent::Child),
                ),
                background: Some(true),
                ..About::default()
            },
        });
        if let Some(goal) =
            messages.first().map(|first| str_of(&first["content"])).filter(|_| depth > 0)
        {
            asked_at
                .remove(goal)
                .into_iter()
                .for_each(|at| past_agent.take(at, Fact::Start(About::default())));
        }
        tell(past, own, &messages, &mut asked_at);
        // One that is stopped or fails during a request has no last message.
        if let Some((_, at)) =
            past.agent(own).span().filter(|_| depth > 0 && !past.agent(own).has_ended())
        {
            let result = result(&database, &row, &messages).unwrap_or_default();
            if result["status"] == "interrupted" {
                past.agent(own).end(at, Ending::Cancelled, None);
            } else if result.is_object() || !row["ended_at"].is_null() {
                past.agent(own).end(at, Ending::Failed, label(&result["summary"]));
            }
        }
        spend(past, own, &database, &row)?;
        let below = database.rows("SELECT * FROM sessions WHERE parent_session_id = ?", [id])?;
        pending.extend(
            below
                .into_iter()
                .filter(|it| is_child(it) && depth < limits::DEPTH)
                .map(|it| (it, depth + 1)),
        );
    }
    Ok(())
}

/// What its parent was told of it.
fn result(database: &Database, child: &Value, messages: &[Value]) -> Option<Value> {
    let query = "SELECT event_json FROM async_delegations WHERE parent_session_id = ?";
    let batches = database.rows(query, [str_of(&child["parent_session_id"])]).ok()?;
    batches.iter().map(|row| unpacked(&row["event_json"])).find_map(|batch| {
        let nth = items(&batch["goals"])
            .iter()
            .position(|goal| Some(goal) == messages.first().map(|it| &it["content"]))?;
        batch["results"].get(nth).cloned()
    })
}

fn spend(past: &mut Past, own: Option<&str>, database: &Database, session: &Value) -> Result<()> {
    let mut sums = match database.has("session_model_usage") {
        true => database.rows(
            "SELECT * FROM session_model_usage WHERE session_id = ? ORDER BY last_seen",
            [str_of(&session["id"])],
        )?,
        false => Vec::new(),
    };
    sums.extend(sums.is_empty().then(|| session.clone()));
    for sum in sums.iter().filter(|sum| billing::tokens(sum).total() > 0) {
        let [model, task, provider] =
            ["model", "task", "billing_provider"].map(|name| str_of(&sum[name]));
        let mut facts = Facts::default();
        facts.model_request(
            None,
            &values::id_of(&[str_of(&session["id"]), model, task, provider]),
            billing::total(sum),
        );
        past.take(
            own,
            time(&sum["last_seen"]).or(time(&session["started_at"])).unwrap_or_default(),
            facts,
        );
    }
    past.agent(own).forget_context();
    Ok(())
}

/// `asked_at` gets the time of each goal that it gives. Children are numbered in that order.
fn tell(
    past: &mut Past,
    own: Option<&str>,
    messages: &[Value],
    asked_at: &mut HashMap<String, Time>,
) {
    let mut claims = HashMap::new();
    for message in messages {
        let (content, mut facts) = (&message["content"], Facts::default());
        let at = time(&message["timestamp"]).unwrap_or_default();
        match str_of(&message["role"]) {
            "user" => facts.prompt(None, content),
            "assistant" => {
                facts.reply(None, content);
                let calls = unpacked(&message["tool_calls"]);
                for call in items(&calls) {
                    let (id, name) = (str_of(&call["id"]), str_of(&call["function"]["name"]));
                    let input = unpacked(&call["function"]["arguments"]);
                    facts.tool_start(None, id, name, &input);
                    for (task, nth) in items(&input["tasks"]).iter().zip(0..) {
                        asked_at
                            .entry(str_of(&task["goal"]).to_owned())
                            .or_insert(Time(at.0 + nth));
                    }
                    claims.insert(id.to_owned(), super::claims(name, &input));
                }
                if str_of(content).starts_with("Operation interrupted") {
                    facts.end(None, Ending::Cancelled, &Value::Null);
                } else if items(&calls).is_empty() {
                    facts.end(None, Ending::Done, &Value::Null);
                }
            }
            "tool" => {
                let (id, failed) =
                    (str_of(&message["tool_call_id"]), unpacked(content)["error"].is_string());
                facts.tool_end(None, id, failed, content);
                facts.file_calls.extend(FileCall::new(
                    None,
                    id,
                    Stage::after(failed),
                    claims.remove(id).unwrap_or_default(),
                ));
            }
            _ => {}
        }
        past.take(own, at, facts);
    }
}
