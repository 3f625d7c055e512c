//! Past sessions: `sessions/PROJECT/TIME_ID.jsonl`. The children of pi's example extension have no
//! files: their messages are in the result of the call that started them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::Time;
use subagents_core::event::{About, Charge, Ending, Fact, Parent};

use super::child_sessions::{self, Endings};
use crate::edits::{Claim, FileCall, Stage};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, list_folder, name_without};
use crate::values::{self, items, label, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let in_projects =
        list_folder(super::home(env).join("sessions")).into_iter().flat_map(list_folder);
    let elsewhere = env.path("PI_CODING_AGENT_SESSION_DIR").into_iter().flat_map(list_folder);
    let files = in_projects.chain(elsewhere).filter(|path| name_without(path, ".jsonl").is_some());
    let families = child_sessions::families(files.collect());
    families.into_iter().map(|(path, children)| session(path, children)).collect()
}

fn session(path: PathBuf, children: Vec<PathBuf>) -> Result<Session> {
    let header = past::first_line(&path)?;
    let id =
        header["id"].as_str().with_context(|| format!("{}: it has no `id`", path.display()))?;
    Ok(Session::in_files(id, path, children))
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
        let claims = self.claims.remove(call).unwrap_or_default();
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
