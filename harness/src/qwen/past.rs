//! Past sessions: `projects/PROJECT/chats/ID.jsonl`, and their children's files.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::Time;
use subagents_core::event::Fact;

use super::{chats, children};
use crate::Environment;
use crate::edits::{Claim, FileCall, Original, Stage, StatedDiff};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, Walk, has_json_lines, list_folder, name_without};
use crate::values::{items, label, str_of};

pub const IMPORTER: Importer = Importer { list, read, transcripts };

/// By the id of the call that started each foreground child.
type Endings = HashMap<String, (Time, Fact)>;

fn settings_files(env: &Environment) -> [PathBuf; 2] {
    [super::home(env).join("settings.json"), ".qwen/settings.json".into()]
}

/// The `projects` folder in each place that Qwen may have been told to write to.
fn project_folders(env: &Environment) -> BTreeSet<PathBuf> {
    let settings = settings_files(env);
    let set = settings
        .iter()
        .filter_map(|file| past::folder_in_settings(env, file, "/advanced/runtimeOutputDir"));
    let homes = set.chain(super::folder(env, "QWEN_RUNTIME_DIR")).chain([super::home(env)]);
    homes.map(|home| home.join("projects")).collect()
}

fn transcripts(env: &Environment) -> Walk {
    let projects = project_folders(env).into_iter().flat_map(list_folder);
    let folders = projects.flat_map(|project| [project.join("chats"), project.join("subagents")]);
    Walk::below(folders).keeping(has_json_lines).with_settings(&settings_files(env))
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let mut sessions = Vec::new();
    for project in project_folders(env).into_iter().flat_map(list_folder) {
        let folders = [project.join("chats"), project.join("chats/archive")];
        for transcript in folders.into_iter().flat_map(list_folder) {
            if let Some(id) = name_without(&transcript, ".jsonl") {
                let others = list_folder(project.join("subagents").join(id));
                sessions.push(Ok(Session::in_files(id, transcript.clone(), others)));
            }
        }
    }
    sessions
}

/// A child whose meta file is gone is known by its transcript's name.
fn meta_of(transcript: &Path) -> Option<Value> {
    let id = name_without(transcript, ".jsonl")?.trim_start_matches("agent-");
    let meta = children::meta(transcript);
    Some(if meta["agentId"].is_string() { meta } else { json!({"agentId": id}) })
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let all: Vec<_> =
        session.others.iter().filter_map(|path| Some((path, meta_of(path)?))).collect();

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

/// Adds what Qwen showed of an edit. It cuts the text of a large file, and `write_file` gives an
/// empty text both for an empty file and for none.
fn add_shown(claim: &mut Claim, shown: &Value) {
    let original = str_of(&shown["originalContent"]);
    if !original.is_empty() && shown["originalContentTruncated"] != true {
        claim.original = Original::Text(original.to_owned());
    }
    if shown["fileDiffTruncated"] != true {
        claim.stated = StatedDiff::of_unified(str_of(&shown["fileDiff"]));
    }
}

/// Where a transcript was before it was archived. Its children's files are found from there.
fn unarchived(transcript: &Path) -> PathBuf {
    match (transcript.parent(), transcript.file_name()) {
        (Some(folder), Some(name)) if folder.ends_with("chats/archive") => {
            folder.with_file_name(name)
        }
        _ => transcript.to_owned(),
    }
}

/// A main agent has no meta file.
fn read_agent(
    past: &mut Past,
    path: &Path,
    meta: Option<&Value>,
    endings: &mut Endings,
) -> Result<()> {
    let own = meta.and_then(|meta| meta["agentId"].as_str());
    let unarchived = unarchived(path);
    let mut claims = HashMap::new();
    past.lines(path, |past, at, line| {
        if chats::is_copy(&line) {
            return;
        }
        let past_agent = past.agent(own);
        // Not every line has the branch.
        let branch = label(&line["gitBranch"]).or(past_agent.branch.clone());
        past_agent.work_in(at, str_of(&line["cwd"]), branch.as_deref());
        past_agent.context_limit = line["contextWindowSize"].as_u64().or(past_agent.context_limit);
        past_agent.add_entries(at, chats::bodies(&line));

        let mut facts = Facts::default();
        if let Some(charge) = chats::charge(&unarchived, &line, meta) {
            facts.model_request(None, str_of(&line["uuid"]), charge);
        }
        for part in items(&line["message"]["parts"]) {
            if let Some(call) = part.get("functionCall") {
                let (name, input) = chats::tool_of(call);
                claims.insert(str_of(&call["id"]).to_owned(), super::claims(str_of(name), input));
            } else if let Some(result) = part.get("functionResponse") {
                let id = str_of(&result["id"]);
                let stage = Stage::after(!result["response"]["error"].is_null());
                let outcome = &line["toolCallResult"];
                let mut claimed = claims.remove(id).unwrap_or_default();
                for claim in &mut claimed {
                    add_shown(claim, &outcome["resultDisplay"]);
                }
                facts.file_calls.extend(FileCall::new(None, id, stage, claimed));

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
