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
use crate::past::{Importer, Past, Session, inside, stem};
use crate::values::{items, label, str_of};

pub const IMPORTER: Importer = Importer { list, read };

/// By the id of the call that started each foreground child.
type Endings = HashMap<String, (Time, Fact)>;

fn list(env: &Environment) -> Vec<Result<Session>> {
    let home = super::folder(env, "QWEN_RUNTIME_DIR").unwrap_or_else(|| super::home(env));
    let session = |path: PathBuf| {
        let id = stem(&path, ".jsonl")?.to_owned();
        let others = inside(children::folder(&path)?);
        Some(Ok(Session::in_files(&id, path, others)))
    };
    let chats = |project: &PathBuf| inside(project.join("chats"));
    inside(home.join("projects")).iter().flat_map(chats).filter_map(session).collect()
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let transcripts = session.others.iter().filter(|path| stem(path, ".jsonl").is_some());
    let with_meta = transcripts.map(|path| (path, children::meta(path)));
    let all: Vec<_> = with_meta.filter(|(_, meta)| meta["agentId"].is_string()).collect();
    let mut endings = Endings::new();
    agent(past, &session.path, None, &mut endings)?;
    for (path, meta) in &all {
        agent(past, path, Some(meta), &mut endings)?;
    }
    for (_, meta) in &all {
        let child = past.agent(meta["agentId"].as_str());
        child.describe(children::about(meta));
        let by_call =
            endings.remove(str_of(&meta["toolUseId"])).filter(|_| meta["isBackgrounded"] != true);
        let at = children::written_at(meta).max(child.span().map(|(_, last)| last));
        if let Some((at, end)) = by_call.or(at.zip(children::ending(meta))) {
            child.take(at, end);
        }
    }
    Ok(())
}

/// A main agent has no meta file.
fn agent(past: &mut Past, path: &Path, meta: Option<&Value>, endings: &mut Endings) -> Result<()> {
    let (own, mut claims) = (meta.and_then(|meta| meta["agentId"].as_str()), HashMap::new());
    past.lines(path, |past, at, line| {
        if chats::is_copy(&line) {
            return;
        }
        let past_agent = past.agent(own);
        past_agent.cwd = line["cwd"].as_str().map(str::to_owned).or(past_agent.cwd.take());
        past_agent.branch = label(&line["gitBranch"]).or(past_agent.branch.take());
        past_agent.context_limit = line["contextWindowSize"].as_u64().or(past_agent.context_limit);
        past_agent.say(at, chats::bodies(&line));
        let mut facts = Facts::default();
        chats::charge(path, &line, meta)
            .into_iter()
            .for_each(|it| facts.model_request(None, str_of(&line["uuid"]), it));
        for part in items(&line["message"]["parts"]) {
            if let Some(call) = part.get("functionCall") {
                let (name, input) = chats::tool_of(call);
                claims.insert(str_of(&call["id"]).to_owned(), super::claims(str_of(name), input));
            } else if let Some(result) = part.get("functionResponse") {
                let (id, outcome) = (str_of(&result["id"]), &line["toolCallResult"]);
                let stage = Stage::after(!result["response"]["error"].is_null());
                facts.file_calls.extend(FileCall::new(
                    None,
                    id,
                    stage,
                    claims.remove(id).unwrap_or_default(),
                ));
                let end = children::ending_by_call(
                    &outcome["resultDisplay"],
                    outcome["status"] == "cancelled",
                );
                endings.extend(end.map(|end| (id.to_owned(), (at, end))));
            }
        }
        past.take(own, at, facts);
    })
}
