//! Past sessions: one rollout for each agent, whose first line names its parent.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::About;
use subagents_core::{Agent, limits};

use super::billing::Reader;
use super::{patch, rollout, transcript};
use crate::Environment;
use crate::edits::{FileCall, Stage, patches};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, file_name, list_folder};
use crate::transcripts::Count;
use crate::values::{label, str_of, to_text};

pub const IMPORTER: Importer = Importer { list, read };
const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

/// One agent's rollout.
struct Thread {
    id: String,
    parent: Option<String>,
    path: PathBuf,
}

impl Thread {
    fn open(path: PathBuf) -> Result<Self> {
        let first = past::first_line(&path)?;
        let id = first["payload"]["id"].as_str().with_context(|| {
            format!("{}: it is not a rollout of Codex 0.34 or later", path.display())
        })?;
        let parent = rollout::parent_of(&first["payload"]).map(str::to_owned);
        Ok(Self { id: id.to_owned(), parent, path })
    }
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let mut found = Vec::new();
    let mut threads = BTreeMap::new();
    for path in rollouts(&super::home(env)) {
        match Thread::open(path) {
            Ok(thread) => _ = threads.insert(thread.id.clone(), thread),
            Err(error) => found.push(Err(error)),
        }
    }

    let mut families = BTreeMap::<_, Vec<_>>::new();
    for thread in threads.values() {
        let lineage =
            std::iter::successors(Some(thread), |child| threads.get(child.parent.as_ref()?));
        let root = lineage.take(limits::DEPTH).last().unwrap_or(thread);
        let descendants = families.entry(&root.id).or_default();
        if root.id != thread.id {
            descendants.push(thread.path.clone());
        }
    }
    for (id, descendants) in families {
        found.push(Ok(Session::in_files(id, threads[id].path.clone(), descendants)));
    }
    found
}

/// Current rollouts are filed by year, month and day. Archived ones are all in one folder.
fn rollouts(home: &Path) -> Vec<PathBuf> {
    let [current, archived] = FOLDERS;
    let years = list_folder(home.join(current));
    let days = years.iter().flat_map(list_folder).flat_map(list_folder);
    let files = days.flat_map(list_folder).chain(list_folder(home.join(archived)));
    files.filter(|path| file_name(path).is_some_and(|name| name.starts_with("rollout-"))).collect()
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    read_rollout(past, None, &session.path)?;
    let mut folders = session.path.ancestors();
    let folder = folders.find(|above| FOLDERS.iter().any(|name| above.ends_with(name)));
    let title = folder.and_then(Path::parent).and_then(|home| rollout::title_in(home, &session.id));
    past.agent(None).describe(About { title, ..About::default() });

    for path in &session.others {
        let id = Thread::open(path.clone())?.id;
        read_rollout(past, Some(&id), path)?;
        let about = About { transcript: None, ..rollout::about_child(path, &id, &session.id) };
        past.agent(Some(&id)).describe(about);
    }
    Ok(())
}

fn read_rollout(past: &mut Past, own: Option<&str>, path: &Path) -> Result<()> {
    let agent = Agent { source_id: own.map(str::to_owned), ..Agent::default() };
    let mut reader = Reader::default();
    let mut count = Count::default();
    let mut patched = HashMap::new();
    past.lines(path, |past, at, line| {
        let event = &line["payload"];
        let past_agent = past.agent(own);
        if line["type"] == "session_meta" && past_agent.cwd.is_none() {
            past_agent.cwd = event["cwd"].as_str().map(str::to_owned);
            past_agent.branch = label(&event["git"]["branch"]);
        }

        let mut facts = Facts::default();
        let is_own = reader.read(&agent, &line, &mut count, &mut facts);
        if is_own {
            past_agent.add_entries(at, transcript::bodies(&line));
            rollout::read(&agent, event, &mut facts);
            facts.file_calls.extend(file_call(event, &mut patched));
            past.add_facts(own, at, facts);
        }
    })?;
    past.agent(own).context_limit = count.usage.context_limit;
    Ok(())
}

/// Older releases have only the model's patch and its result. `patched` keeps each patch, by its
/// call's id, until the result comes.
fn file_call(event: &Value, patched: &mut HashMap<String, String>) -> Option<FileCall> {
    let call = str_of(&event["call_id"]);
    let item = &event["item"];
    match str_of(&event["type"]) {
        "item_completed" if item["type"] == "FileChange" => {
            let id = str_of(&item["id"]);
            patched.remove(id);
            let stage = Stage::after(item["status"] != "completed");
            FileCall::new(None, id, stage, patch::claims(&item["changes"]))
        }
        "custom_tool_call" if event["name"] == "apply_patch" => {
            patched.insert(call.to_owned(), str_of(&event["input"]).to_owned());
            None
        }
        "custom_tool_call_output" => {
            let claims = patches::enveloped(&patched.remove(call)?);
            let failed = !to_text(&event["output"]).contains("Success.");
            FileCall::new(None, call, Stage::after(failed), claims)
        }
        _ => None,
    }
}
