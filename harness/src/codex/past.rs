//! Past sessions: one rollout for each agent, whose first line names its parent.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::About;
use subagents_core::{Agent, limits};

use super::billing::Note;
use super::{patch, rollout, transcript};
use crate::Environment;
use crate::edits::{FileCall, Stage, patches};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, inside, stem};
use crate::transcripts::Count;
use crate::values::{label, plain, str_of};

pub const IMPORTER: Importer = Importer { list, read };
const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

/// A thread's id and its parent's.
fn ids(path: &Path) -> Result<(String, Option<String>)> {
    let first = past::first_line(path)?;
    let id = first["payload"]["id"].as_str();
    let id = id.with_context(|| {
        format!("{}: it is not a rollout of Codex 0.34 or later", path.display())
    })?;
    Ok((id.to_owned(), rollout::parent_of(&first["payload"]).map(str::to_owned)))
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let [current, archived] = FOLDERS.map(|folder| inside(super::home(env).join(folder)));
    let files = current.iter().flat_map(inside).flat_map(inside).flat_map(inside).chain(archived);
    let (mut found, mut threads) = (Vec::new(), BTreeMap::new());
    for path in files.filter(|path| stem(path, "").is_some_and(|name| name.starts_with("rollout-")))
    {
        match ids(&path) {
            Ok((id, parent)) => _ = threads.insert(id, (parent, path)),
            Err(error) => found.push(Err(error)),
        }
    }
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (id, (_, path)) in &threads {
        let parent = |id: &&String| threads[*id].0.as_ref().filter(|it| threads.contains_key(*it));
        let root = std::iter::successors(Some(id), parent).take(limits::DEPTH).last().unwrap_or(id);
        families.entry(root).or_default().extend((root != id).then(|| path.clone()));
    }
    found.extend(
        families
            .into_iter()
            .map(|(id, others)| Ok(Session::in_files(id, threads[id].1.clone(), others))),
    );
    found
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    thread(past, None, &session.path)?;
    let folder =
        session.path.ancestors().find(|above| FOLDERS.iter().any(|it| above.ends_with(it)));
    let title = folder.and_then(Path::parent).and_then(|home| rollout::title_in(home, &session.id));
    past.agent(None).describe(About { title, ..About::default() });
    for path in &session.others {
        let (id, _) = ids(path)?;
        thread(past, Some(&id), path)?;
        past.agent(Some(&id))
            .describe(About { transcript: None, ..rollout::about_child(path, &id, &session.id) });
    }
    Ok(())
}

fn thread(past: &mut Past, own: Option<&str>, path: &Path) -> Result<()> {
    let agent = Agent { source_id: own.map(str::to_owned), ..Agent::default() };
    let (mut note, mut count, mut patched) = (Note::default(), Count::default(), HashMap::new());
    past.lines(path, |past, at, line| {
        let (event, past_agent, mut facts) = (&line["payload"], past.agent(own), Facts::default());
        if line["type"] == "session_meta" && past_agent.cwd.is_none() {
            past_agent.cwd = event["cwd"].as_str().map(str::to_owned);
            past_agent.branch = label(&event["git"]["branch"]);
        }
        if note.read(&agent, &line, &mut count, &mut facts) {
            past_agent.say(at, transcript::bodies(&line));
            rollout::read(&agent, event, &mut facts);
            facts.file_calls.extend(file_call(event, &mut patched));
            past.take(own, at, facts);
        }
    })?;
    past.agent(own).context_limit = count.usage.context_limit;
    Ok(())
}

/// Older releases have only the model's patch and its result. `patched` keeps the one for the other.
fn file_call(event: &Value, patched: &mut HashMap<String, String>) -> Option<FileCall> {
    let (call, item) = (str_of(&event["call_id"]), &event["item"]);
    match str_of(&event["type"]) {
        "item_completed" if item["type"] == "FileChange" => {
            patched.remove(str_of(&item["id"]));
            FileCall::new(
                None,
                str_of(&item["id"]),
                Stage::after(item["status"] != "completed"),
                patch::claims(&item["changes"]),
            )
        }
        "custom_tool_call" if event["name"] == "apply_patch" => {
            patched.insert(call.to_owned(), str_of(&event["input"]).to_owned());
            None
        }
        "custom_tool_call_output" => {
            let claims = patches::enveloped(&patched.remove(call)?);
            FileCall::new(
                None,
                call,
                Stage::after(!plain(&event["output"]).contains("Success.")),
                claims,
            )
        }
        _ => None,
    }
}
