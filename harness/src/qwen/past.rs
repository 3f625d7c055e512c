//! Past sessions: `projects/PROJECT/chats/ID.jsonl`, and their children's files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use subagents_core::Time;
use subagents_core::event::Fact;

use super::{chats, children};
use crate::Environment;
use crate::edits::{FileCall, Stage};
use crate::facts::Facts;
use crate::past::{Importer, Past, Session, list_folder, name_without};
use crate::values::{items, label, str_of};

pub const IMPORTER: Importer = Importer { list, read };

/// By the id of the call that started each foreground child.
type Endings = HashMap<String, (Time, Fact)>;

fn list(env: &Environment) -> Vec<Result<Session>> {
    let home = super::folder(env, "QWEN_RUNTIME_DIR").unwrap_or_else(|| super::home(env));
    let projects = list_folder(home.join("projects"));
    let transcripts = projects.iter().flat_map(|project| list_folder(project.join("chats")));
    transcripts.filter_map(session).map(Ok).collect()
}

fn session(transcript: PathBuf) -> Option<Session> {
    let id = name_without(&transcript, ".jsonl")?.to_owned();
    let others = list_folder(children::folder(&transcript)?);
    Some(Session::in_files(&id, transcript, others))
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let transcripts = session.others.iter().filter(|path| name_without(path, ".jsonl").is_some());
    let with_meta = transcripts.map(|path| (path, children::meta(path)));
    let all: Vec<_> = with_meta.filter(|(_, meta)| meta["agentId"].is_string()).collect();

    let mut endings = Endings::new();
    read_agent(past, &session.path, None, &mut endings)?;
    for (path, meta) in &all {
        read_agent(past, path, Some(meta), &mut endings)?;
    }

    for (_, meta) in &all {
        let child = past.agent(meta["agentId"].as_str());
        child.describe(children::about(meta));
        let by_call = endings.remove(str_of(&meta["toolUseId"]));
        let last_at = children::written_at(meta).max(child.span().map(|(_, last)| last));
        if meta["isBackgrounded"] != true
            && let Some((at, end)) = by_call
        {
            child.add_fact(at, end);
        } else if let Some(at) = last_at
            && let Some(end) = children::ending(meta)
        {
            child.add_fact(at, end);
        }
    }
    Ok(())
}

/// A main agent has no meta file.
fn read_agent(
    past: &mut Past,
    path: &Path,
    meta: Option<&Value>,
    endings: &mut Endings,
) -> Result<()> {
    let own = meta.and_then(|meta| meta["agentId"].as_str());
    let mut claims = HashMap::new();
    past.lines(path, |past, at, line| {
        if chats::is_copy(&line) {
            return;
        }
        let past_agent = past.agent(own);
        past_agent.cwd = line["cwd"].as_str().map(str::to_owned).or(past_agent.cwd.take());
        past_agent.branch = label(&line["gitBranch"]).or(past_agent.branch.take());
        past_agent.context_limit = line["contextWindowSize"].as_u64().or(past_agent.context_limit);
        past_agent.add_entries(at, chats::bodies(&line));

        let mut facts = Facts::default();
        if let Some(charge) = chats::charge(path, &line, meta) {
            facts.model_request(None, str_of(&line["uuid"]), charge);
        }
        for part in items(&line["message"]["parts"]) {
            if let Some(call) = part.get("functionCall") {
                let (name, input) = chats::tool_of(call);
                claims.insert(str_of(&call["id"]).to_owned(), super::claims(str_of(name), input));
            } else if let Some(result) = part.get("functionResponse") {
                let id = str_of(&result["id"]);
                let stage = Stage::after(!result["response"]["error"].is_null());
                let claimed = claims.remove(id).unwrap_or_default();
                facts.file_calls.extend(FileCall::new(None, id, stage, claimed));

                let outcome = &line["toolCallResult"];
                let was_interrupted = outcome["status"] == "cancelled";
                if let Some(end) =
                    children::ending_by_call(&outcome["resultDisplay"], was_interrupted)
                {
                    endings.insert(id.to_owned(), (at, end));
                }
            }
        }
        past.add_facts(own, at, facts);
    })
}
