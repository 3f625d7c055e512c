//! Past sessions: `sessions/PROJECT/TIME_ID.jsonl`. The children of pi's example extension have no
//! files: their messages are in the result of the call that started them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::Time;
use subagents_core::event::{About, Charge, Ending, Fact, Parent};

use super::child_sessions::{self, Endings};
use super::past_diffs;
use crate::edits::{Claim, FileCall, Stage, StatedDiff};
use crate::facts::Facts;
use crate::past::{
    self, Importer, Past, Session, Walk, file_name, gaps, has_json_lines, list_folder, name_without,
};
use crate::values::{self, items, label, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read, transcripts };

fn settings_files(env: &Environment) -> [PathBuf; 2] {
    [super::home(env).join("settings.json"), ".pi/settings.json".into()]
}

/// The folders that a variable or a setting puts sessions in, with no folder for each project.
fn chosen_folders(env: &Environment) -> Vec<PathBuf> {
    let settings = settings_files(env);
    let set = settings.iter().filter_map(|file| past::folder_in_settings(env, file, "/sessionDir"));
    set.chain(env.path("PI_CODING_AGENT_SESSION_DIR")).collect()
}

fn transcripts(env: &Environment) -> Walk {
    let folders = chosen_folders(env).into_iter().chain([super::home(env).join("sessions")]);
    Walk::below(folders)
        .keeping(|path| has_json_lines(path) && !repeats_a_child(path))
        .with_settings(&settings_files(env))
}

/// `pi-subagents` keeps logs beside its children's sessions. Our extension writes `CALL-N.jsonl`
/// for the viewer, of a child that is in its parent's result too.
fn repeats_a_child(path: &Path) -> bool {
    let is_below = |name| path.iter().any(|folder| folder == name);
    let last_part = name_without(path, ".jsonl").and_then(|name| name.rsplit_once('-'));
    let is_numbered = last_part.is_some_and(|(_, number)| number.parse::<u16>().is_ok());
    is_below("subagent-artifacts") || is_below("subagents") && is_numbered
}

fn list(env: &Environment) -> Vec<Result<Session>> {
    let mut folders = list_folder(super::home(env).join("sessions"));
    folders.extend(chosen_folders(env));
    let mut files: Vec<_> = folders.iter().flat_map(list_folder).collect();
    files.retain(|path| name_without(path, ".jsonl").is_some());
    files.sort_unstable();
    files.dedup();

    let names: HashSet<_> = files.iter().filter_map(|path| file_name(path)).collect();
    let families = child_sessions::families(files.clone());
    families.into_iter().map(|(path, children)| session(path, children, &names)).collect()
}

/// `names` are those of all the sessions' files.
fn session(path: PathBuf, children: Vec<PathBuf>, names: &HashSet<&str>) -> Result<Session> {
    let header = past::first_line(&path)?;
    let id =
        header["id"].as_str().with_context(|| format!("{}: it has no `id`", path.display()))?;
    let source = header["parentSession"].as_str().or(header["branchedFrom"].as_str());
    let source = source.and_then(|source| file_name(Path::new(source)));
    let gap = source.is_some_and(|name| !names.contains(name)).then_some(gaps::SOURCE_GONE);
    Ok(Session { gap, ..Session::in_files(id, path, children) })
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let mut reader = Reader::default();
    let mut endings = Endings::default();
    own_lines(past, &session.path, |past, at, line| {
        if line["type"] == "session_info" {
            past.agent(None).describe(About { title: label(&line["name"]), ..About::default() });
        }
        endings.read_line(at, line);
        reader.entry(past, None, at, line);
    })?;
    child_sessions::read(&session.others, endings, past)
}

/// A fork begins with copies of older entries, which their own session has.
pub fn own_lines(
    past: &mut Past,
    path: &Path,
    mut read: impl FnMut(&mut Past, Time, &Value),
) -> Result<()> {
    let mut began = None;
    past.lines(path, |past, at, line| {
        if at >= *began.get_or_insert(at) {
            read(past, at, &line);
        }
    })
}

#[derive(Default)]
pub struct Reader {
    claims: HashMap<String, Vec<Claim>>,
    /// A compaction does not name its model.
    model: Option<String>,
}

impl Reader {
    pub fn entry(&mut self, past: &mut Past, own: Option<&str>, at: Time, line: &Value) {
        past.agent(own).add_entries(at, super::bodies(line));
        match str_of(&line["type"]) {
            "session" => past.agent(own).cwd = line["cwd"].as_str().map(str::to_owned),
            "message" => self.message(past, own, at, &line["message"]),
            _ => self.read_usage(past, own, at, line),
        }
    }

    fn read_usage(&mut self, past: &mut Past, own: Option<&str>, at: Time, entry: &Value) {
        let used = &entry["usage"];
        let tokens = values::tokens_excluding_cache(
            &used["input"],
            &used["output"],
            &used["cacheRead"],
            &used["cacheWrite"],
        );
        if tokens.total() == 0 {
            return;
        }

        self.model = label(&entry["model"]).or(self.model.take());
        // pi writes 0 for a model whose price it does not know.
        let cost_usd = used["cost"]["total"].as_f64().filter(|usd| *usd > 0.0);
        let mut facts = Facts::default();
        facts.model_request(own, "", Charge { cost_usd, ..Charge::of(self.model.clone(), tokens) });
        past.add_facts(own, at, facts);
    }

    fn message(&mut self, past: &mut Past, own: Option<&str>, at: Time, message: &Value) {
        if message["role"] == "assistant" {
            for call in items(&message["content"]) {
                self.claims.insert(
                    str_of(&call["id"]).to_owned(),
                    super::claims(str_of(&call["name"]), &call["arguments"]),
                );
            }
            self.read_usage(past, own, at, message);
            return;
        }

        let call = str_of(&message["toolCallId"]);
        let mut claims = self.claims.remove(call).unwrap_or_default();
        StatedDiff::attach(past_diffs::stated(&message["details"]), &mut claims);
        let written = FileCall::new(own, call, Stage::after(message["isError"] == true), claims);
        past.agent(own).file_calls.extend(written.map(|call| (at, call)));

        // The tool of `pi-subagents` has these modes too, and names its run.
        let details = &message["details"];
        let has_mode = ["single", "parallel", "chain"].contains(&str_of(&details["mode"]));
        if has_mode && details["runId"].is_null() {
            for (index, result) in items(&details["results"]).iter().enumerate() {
                let id = match own {
                    Some(parent) => format!("{parent}/{call}:{index}"),
                    None => format!("{call}:{index}"),
                };
                child(past, &id, own, at, result);
            }
        }
    }
}

fn child(past: &mut Past, id: &str, parent: Option<&str>, ended: Time, result: &Value) {
    let messages = items(&result["messages"]);
    let about = About {
        name: label(&result["agent"]),
        activity: values::headline(&result["task"]),
        parent: Some(parent.map_or(Parent::Main, |id| Parent::Child(id.to_owned()))),
        ..About::default()
    };
    let began = messages.first().and_then(transcripts::time).unwrap_or(ended);
    past.agent(Some(id)).add_fact(began, Fact::Start(about));

    let mut reader = Reader::default();
    for message in messages {
        let at = transcripts::time(message).unwrap_or(ended);
        past.agent(Some(id)).add_entries(at, super::message(message));
        reader.message(past, Some(id), at, message);
    }
    let reason = label(&result["errorMessage"]).or(label(&result["stderr"]));
    let (status, reason) = match result["status"].as_str().unwrap_or(str_of(&result["stopReason"]))
    {
        "completed" | "stop" | "length" => (Ending::Done, None),
        "failed" | "error" => (Ending::Failed, reason),
        _ => (Ending::Cancelled, None),
    };
    past.agent(Some(id)).end(ended, status, reason);
}
