//! Past sessions: the rollouts of a thread and of all the threads below it.

mod list;
mod patches;
mod scripts;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::About;
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time};

use self::patches::Patches;
use self::scripts::Scripts;
use super::billing::Reader;
use super::{files, rollout, transcript};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, PastAgent, Session};
use crate::transcripts::Count;
use crate::values::str_of;

pub const IMPORTER: Importer =
    Importer { list: list::sessions, read, transcripts: list::transcripts };

fn read(session: &Session, past: &mut Past) -> Result<()> {
    read_rollout(past, None, &session.path)?;
    let home = files::home_of(&session.path);
    let title = home.and_then(|home| rollout::title_in(home, &session.id));
    past.agent(None).describe(About { title, ..About::default() });

    for path in &session.others {
        let first = past::first_line(path)?;
        let id = str_of(&first["payload"]["id"]);
        if id == session.id {
            read_rollout(past, None, path)?;
        } else {
            read_rollout(past, Some(id), path)?;
            past.agent(Some(id)).describe(rollout::about_thread(&first["payload"], &session.id));
        }
    }
    Ok(())
}

fn read_rollout(past: &mut Past, own: Option<&str>, path: &Path) -> Result<()> {
    let agent = Agent { source_id: own.map(str::to_owned), ..Agent::default() };
    let mut reader = Reader::default();
    let mut count = Count::default();
    let mut patches = Patches::default();
    let mut scripts = Scripts::default();
    let mut is_first = true;
    past.lines(path, |past, at, line| {
        let event = &line["payload"];
        let past_agent = past.agent(own);
        let mut facts = Facts::default();
        let is_own = reader.read(&agent, &line, &mut count, &mut facts);
        if std::mem::take(&mut is_first) || is_own {
            read_place(past_agent, at, &line);
        }
        if is_own {
            scripts.read(past_agent, at, &line);
            add_entries(past_agent, at, &line);
            rollout::read(&agent, event, &mut facts);
            facts.file_calls.extend(patches.read(event));
            past.add_facts(own, at, facts);
        }
    })?;

    let past_agent = past.agent(own);
    scripts.finish(past_agent);
    past_agent.context_limit = count.usage.context_limit.or(past_agent.context_limit);
    Ok(())
}

/// A call is written only once it has ended, which for a long command can be after the last reply.
fn add_entries(agent: &mut PastAgent, at: Time, line: &Value) {
    let began = line["payload"]["started_at_ms"].as_i64().filter(|millis| *millis > 0);
    let began = began.map_or(at, |millis| Time::from_millis(millis).min(at));
    for body in transcript::bodies(line) {
        let is_call = matches!(body, Body::ToolCall { .. });
        agent.add_entries(if is_call { began } else { at }, [body]);
    }
}

/// Each turn states its folder. Only a `session_meta` states a branch.
fn read_place(agent: &mut PastAgent, at: Time, line: &Value) {
    let event = &line["payload"];
    let Some(cwd) = event["cwd"].as_str() else { return };
    if line["type"] == "session_meta" {
        agent.begin_in(at, cwd, event["git"]["branch"].as_str());
    } else if line["type"] == "turn_context" && agent.cwd.as_deref() != Some(cwd) {
        agent.work_in(at, cwd, None);
    }
}
