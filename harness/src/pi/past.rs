//! Past sessions: `sessions/PROJECT/TIME_ID.jsonl`. The messages of the example's children are in
//! the result of the call that started them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::Time;
use subagents_core::event::{About, Charge, Ending, Fact, Parent};

use super::child_sessions::{self, Endings};
use crate::edits::{Claim, FileCall, Stage};
use crate::facts::Facts;
use crate::past::{self, Importer, Past, Session, inside, stem};
use crate::values::{self, items, label, str_of};
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let in_projects = inside(super::home(env).join("sessions")).into_iter().flat_map(inside);
    let elsewhere = env.path("PI_CODING_AGENT_SESSION_DIR").into_iter().flat_map(inside);
    let files = in_projects.chain(elsewhere).filter(|path| stem(path, ".jsonl").is_some());
    let session = |(path, children): (PathBuf, _)| {
        let header = past::first_line(&path)?;
        let id =
            header["id"].as_str().with_context(|| format!("{}: it has no `id`", path.display()))?;
        Ok(Session::in_files(id, path, children))
    };
    child_sessions::families(files.collect()).into_iter().map(session).collect()
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let (mut reader, mut endings) = (Reader::default(), Endings::default());
    own_lines(past, &session.path, |past, at, line| {
        if line["type"] == "session_info" {
            past.agent(None).describe(About { title: label(&line["name"]), ..About::default() });
        }
        endings.note(at, line);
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
        past.agent(own).say(at, super::bodies(line));
        match str_of(&line["type"]) {
            "session" => past.agent(own).cwd = line["cwd"].as_str().map(str::to_owned),
            "message" => self.message(past, own, at, &line["message"]),
            _ => self.spend(past, own, at, line),
        }
    }

    fn spend(&mut self, past: &mut Past, own: Option<&str>, at: Time, entry: &Value) {
        let (used, mut facts) = (&entry["usage"], Facts::default());
        let tokens = values::exclusive(
            &used["input"],
            &used["output"],
            &used["cacheRead"],
            &used["cacheWrite"],
        );
        if tokens.total() > 0 {
            self.model = label(&entry["model"]).or(self.model.take());
            // It writes 0 for a model whose price it does not know.
            let cost_usd = used["cost"]["total"].as_f64().filter(|usd| *usd > 0.0);
            facts.model_request(
                own,
                "",
                Charge { cost_usd, ..Charge::of(self.model.clone(), tokens) },
            );
            past.take(own, at, facts);
        }
    }

    fn message(&mut self, past: &mut Past, own: Option<&str>, at: Time, message: &Value) {
        if message["role"] == "assistant" {
            for call in items(&message["content"]) {
                self.claims.insert(
                    str_of(&call["id"]).to_owned(),
                    super::claims(str_of(&call["name"]), &call["arguments"]),
                );
            }
            return self.spend(past, own, at, message);
        }
        let (call, details) = (str_of(&message["toolCallId"]), &message["details"]);
        let claims = self.claims.remove(call).unwrap_or_default();
        let written = FileCall::new(own, call, Stage::after(message["isError"] == true), claims);
        past.agent(own).file_calls.extend(written.map(|call| (at, call)));
        // The tool of `pi-subagents` has these modes too, and names its run.
        let has_mode = ["single", "parallel", "chain"].contains(&str_of(&details["mode"]));
        if has_mode && details["runId"].is_null() {
            for (index, result) in items(&details["results"]).iter().enumerate() {
                let id = format!(
                    "{}{call}:{index}",
                    own.map_or(String::new(), |parent| format!("{parent}/"))
                );
                child(past, &id, own, at, result);
            }
        }
    }
}

fn child(past: &mut Past, id: &str, parent: Option<&str>, ended: Time, result: &Value) {
    let (mut reader, messages) = (Reader::default(), items(&result["messages"]));
    let about = About {
        name: label(&result["agent"]),
        activity: values::headline(&result["task"]),
        parent: Some(parent.map_or(Parent::Main, |id| Parent::Child(id.to_owned()))),
        ..About::default()
    };
    past.agent(Some(id))
        .take(messages.first().and_then(transcripts::time).unwrap_or(ended), Fact::Start(about));
    for message in messages {
        let at = transcripts::time(message).unwrap_or(ended);
        past.agent(Some(id)).say(at, super::message(message));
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
