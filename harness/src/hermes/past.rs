//! Past sessions, from the `state.db` of each profile. It has sums for each model, and no requests.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::{Time, limits};

use super::billing;
use crate::Environment;
use crate::database::Database;
use crate::edits::{FileCall, Stage, StatedDiff};
use crate::facts::Facts;
use crate::past::{Importer, Past, Session, Walk, gaps};
use crate::values::{self, items, label, str_of, unpacked};

pub const IMPORTER: Importer = Importer { list, read, transcripts: |_| Walk::default() };

fn time(seconds: &Value) -> Option<Time> {
    seconds.as_f64().map(|seconds| Time((seconds * 1e6) as i64))
}

/// A session that goes on after a compression has a parent too.
fn is_child(session: &Value) -> bool {
    session["source"] == "subagent" || str_of(&session["model_config"]).contains("_delegate_from")
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let home = super::home(env);
    let mut homes = super::profiles(&home);
    homes.push(home);

    let mut found = Vec::new();
    for path in homes.iter().map(|home| home.join("state.db")).filter(|path| path.exists()) {
        match main_sessions(&path).with_context(|| path.display().to_string()) {
            Ok(sessions) => found.extend(sessions.into_iter().map(Ok)),
            Err(error) => found.push(Err(error)),
        }
    }
    found
}

fn main_sessions(database: &Path) -> Result<Vec<Session>> {
    let query = "SELECT id, source, model_config, parent_session_id,
        (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id) AS written_at,
        parent_session_id NOT IN (SELECT id FROM sessions) AS lacks_parent
        FROM sessions";
    let mut sessions = Vec::new();
    for row in Database::open(database)?.rows(query, [])? {
        let is_orphan = is_child(&row) && row["lacks_parent"] == 1;
        let is_main = !is_child(&row) || row["parent_session_id"].is_null() || is_orphan;
        if is_main && let Some(written_at) = time(&row["written_at"]) {
            let session = Session::in_database(str_of(&row["id"]), database, written_at);
            sessions.push(Session { gap: is_orphan.then_some(gaps::PARENT_GONE), ..session });
        }
    }
    Ok(sessions)
}

/// When each goal was given to a child. Children are numbered in that order.
type GoalTimes = HashMap<String, Time>;

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let database = Database::open(&session.path)?;
    let mains = database.rows("SELECT * FROM sessions WHERE id = ?", [&session.id])?;
    let mut pending: Vec<_> = mains.into_iter().map(|main| (main, 0)).collect();
    let mut goal_times = GoalTimes::new();
    while let Some((row, depth)) = pending.pop() {
        read_agent(past, &database, &row, depth, &mut goal_times)?;

        let query = "SELECT * FROM sessions WHERE parent_session_id = ?";
        for below in database.rows(query, [str_of(&row["id"])])? {
            if is_child(&below) && depth < limits::DEPTH {
                pending.push((below, depth + 1));
            }
        }
    }
    Ok(())
}

fn read_agent(
    past: &mut Past,
    database: &Database,
    session: &Value,
    depth: usize,
    goal_times: &mut GoalTimes,
) -> Result<()> {
    let id = str_of(&session["id"]);
    let own = if depth == 0 { None } else { Some(id) };
    let messages =
        database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", [id])?;
    let goal = messages.first().map(|first| &first["content"]);

    let agent = past.agent(own);
    agent.cwd = session["cwd"].as_str().map(str::to_owned);
    agent.branch = label(&session["git_branch"]);
    if own.is_none() {
        agent.describe(About { title: label(&session["title"]), ..About::default() });
    } else {
        let parent = if depth > 1 { label(&session["parent_session_id"]) } else { None };
        agent.describe(About {
            activity: goal.and_then(label),
            parent: Some(parent.map_or(Parent::Main, Parent::Child)),
            background: Some(true),
            ..About::default()
        });
        if let Some(at) = goal.and_then(|goal| goal_times.remove(str_of(goal))) {
            agent.add_fact(at, Fact::Start(About::default()));
        }
    }

    read_messages(past, own, &messages, goal_times);

    // A child that is stopped or fails during a request has no last message.
    let agent = past.agent(own);
    if own.is_some()
        && !agent.has_ended()
        && let Some((_, at)) = agent.span()
    {
        let result = result(database, session, goal).unwrap_or_default();
        if result["status"] == "interrupted" {
            agent.end(at, Ending::Cancelled, None);
        } else if result.is_object() || !session["ended_at"].is_null() {
            agent.end(at, Ending::Failed, label(&result["summary"]));
        }
    }
    read_usage(past, own, database, session)
}

/// What a child's parent was told of the child's work on this goal.
fn result(database: &Database, child: &Value, goal: Option<&Value>) -> Option<Value> {
    let query = "SELECT event_json FROM async_delegations WHERE parent_session_id = ?";
    let batches = database.rows(query, [str_of(&child["parent_session_id"])]).ok()?;
    batches.iter().map(|row| unpacked(&row["event_json"])).find_map(|batch| {
        let nth = items(&batch["goals"]).iter().position(|given| Some(given) == goal)?;
        batch["results"].get(nth).cloned()
    })
}

fn read_usage(
    past: &mut Past,
    own: Option<&str>,
    database: &Database,
    session: &Value,
) -> Result<()> {
    let session_id = str_of(&session["id"]);
    let mut sums = Vec::new();
    if database.has("session_model_usage") {
        let query = "SELECT * FROM session_model_usage WHERE session_id = ? ORDER BY last_seen";
        sums = database.rows(query, [session_id])?;
    }
    if sums.is_empty() {
        sums.push(session.clone());
    }

    for sum in sums.iter().filter(|sum| billing::tokens(sum).total() > 0) {
        let id = values::id_of(&[
            session_id,
            str_of(&sum["model"]),
            str_of(&sum["task"]),
            str_of(&sum["billing_provider"]),
        ]);
        let at = time(&sum["last_seen"]).or(time(&session["started_at"])).unwrap_or_default();
        let mut facts = Facts::default();
        facts.model_request(None, &id, billing::total(sum));
        past.add_facts(own, at, facts);
    }
    past.agent(own).forget_context();
    Ok(())
}

fn read_messages(
    past: &mut Past,
    own: Option<&str>,
    messages: &[Value],
    goal_times: &mut GoalTimes,
) {
    let mut claims = HashMap::new();
    for message in messages {
        let content = &message["content"];
        let at = time(&message["timestamp"]).unwrap_or_default();
        let mut facts = Facts::default();
        match str_of(&message["role"]) {
            "user" => facts.prompt(None, content),
            "assistant" => {
                facts.reply(None, content);
                let calls = unpacked(&message["tool_calls"]);
                for call in items(&calls) {
                    let id = str_of(&call["id"]);
                    let name = str_of(&call["function"]["name"]);
                    let input = unpacked(&call["function"]["arguments"]);
                    facts.tool_start(None, id, name, &input);
                    for (task, at) in items(&input["tasks"]).iter().zip(at.and_moments_after()) {
                        goal_times.entry(str_of(&task["goal"]).to_owned()).or_insert(at);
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
                let id = str_of(&message["tool_call_id"]);
                let result = unpacked(content);
                let failed = result["error"].is_string();
                facts.tool_end(None, id, failed, content);
                let mut claimed = claims.remove(id).unwrap_or_default();
                StatedDiff::attach(StatedDiff::of_unified(str_of(&result["diff"])), &mut claimed);
                facts.file_calls.extend(FileCall::new(None, id, Stage::after(failed), claimed));
            }
            _ => {}
        }
        past.add_facts(own, at, facts);
    }
}
