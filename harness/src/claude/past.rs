//! Past sessions: `projects/PROJECT/ID.jsonl`, with the children in `ID/subagents`. Before 2.1 the
//! children's files lay beside the main one, and before 2.0 their lines were in it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::transcript::Body;
use subagents_core::{Time, text};

use super::reader::{Meaning, Message, Reader, Stop};
use super::transcript::Line;
use super::{background, edits, files, frames, setup, tools, workflow};
use crate::edits::{FileCall, Stage};
use crate::past::{self, Importer, Past, PastAgent, Session, list_folder, name_without};
use crate::values::str_of;
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let projects = list_folder((setup::INTEGRATION.home)(env).join("projects"));
    projects.iter().flat_map(|project| sessions_in(project)).map(Ok).collect()
}

/// One transcript of a child, and the session that it lies in.
struct ChildFile {
    session: String,
    path: PathBuf,
}

fn sessions_in(project: &Path) -> Vec<Session> {
    let mut mains = BTreeMap::new();
    let mut child_files = Vec::new();
    for path in list_folder(project) {
        if child_id(&path).is_some() {
            let first_line = past::first_line(&path).unwrap_or_default();
            let session = str_of(&first_line["sessionId"]).to_owned();
            child_files.push(ChildFile { session, path });
        } else if let Some(id) = name_without(&path, ".jsonl") {
            let mut folders = list_folder(project.join(id).join(workflow::FOLDER));
            folders.push(project.join(id).join("subagents"));
            for path in folders.into_iter().flat_map(list_folder) {
                child_files.push(ChildFile { session: id.to_owned(), path });
            }
            mains.insert(id.to_owned(), path);
        }
    }

    let mut children = by_session(child_files);
    let mut sessions = Vec::new();
    for (id, path) in mains {
        sessions.push(Session::in_files(&id, path, children.remove(&id).unwrap_or_default()));
    }
    sessions
}

/// A child that outlives `/clear` goes on in a second file. Both then count for the new session.
fn by_session(files: Vec<ChildFile>) -> BTreeMap<String, Vec<PathBuf>> {
    let mut by_child = BTreeMap::<String, Vec<ChildFile>>::new();
    for file in files {
        if let Some(id) = child_id(&file.path) {
            by_child.entry(id.to_owned()).or_default().push(file);
        }
    }

    let mut by_session = BTreeMap::<String, Vec<PathBuf>>::new();
    for mut files in by_child.into_values() {
        if files.len() > 1 {
            files.sort_by_cached_key(|file| first_time(&file.path));
            files.dedup_by_key(|file| first_time(&file.path));
        }
        let Some(last) = files.last() else { continue };
        let paths = by_session.entry(last.session.clone()).or_default();
        paths.extend(files.into_iter().map(|file| file.path));
    }
    by_session
}

fn child_id(path: &Path) -> Option<&str> {
    name_without(path, ".jsonl")?.strip_prefix("agent-")
}

fn first_time(path: &Path) -> Option<Time> {
    transcripts::lines(path, 0).find_map(|(_, line)| transcripts::time(&line))
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let mut import = Import { main_transcript: session.path.clone(), ..Import::default() };
    past.raw_lines(&session.path, |past, line| import.read_line(past, None, line))?;
    past.agent(None).describe(About { title: import.title.take(), ..About::default() });

    for path in &session.others {
        let id = child_id(path);
        past.raw_lines(path, |past, line| import.read_line(past, id, line))?;
        let child = files::Child::read(None, path.to_str().map(str::to_owned));
        // A teammate stops at a request to shut down, with no last message.
        if child.is_teammate
            && !past.agent(id).has_ended()
            && let Some(at) = import.latest_time
        {
            past.agent(id).end(at, Ending::Done, None);
        }
        past.agent(id).describe(About { transcript: None, ..child.about });
        for (group, about) in child.groups {
            past.agent(Some(&group)).describe(about);
        }
    }
    Ok(())
}

/// Reads one session's files. It takes from them what hooks would have told of a live session too.
#[derive(Default)]
struct Import {
    main_transcript: PathBuf,
    reader: Reader,
    /// A line without a time has that of the line before.
    latest_time: Option<Time>,
    title: Option<String>,
    /// The calls that have no result yet, by id.
    open_calls: HashMap<String, Call>,
    /// Before 2.0: the child that each line of the main file belongs to, by the line's id.
    sidechains: HashMap<String, String>,
}

struct Call {
    tool: String,
    /// Null unless it is needed with the result.
    input: Value,
}

/// A call with its result.
struct Returned<'a> {
    caller: Option<&'a str>,
    id: &'a str,
    call: Call,
    failed: bool,
    at: Time,
    line: &'a Line<'a>,
}

/// The result of a call that starts a child.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: String,
    status: Option<String>,
}

impl Import {
    /// `owner` is the child whose file the line is in. Returns false for a damaged line.
    fn read_line(&mut self, past: &mut Past, owner: Option<&str>, bytes: &[u8]) -> bool {
        let json = crate::payload::well_formed(bytes);
        let Some(line) = Line::parse(&json) else {
            // Of the lines with an unknown shape, only a message is a loss.
            let unknown = transcripts::parse(bytes);
            return unknown.as_object().is_some_and(|fields| !fields.contains_key("message"));
        };
        let meaning = self.reader.read(&line, &json, &self.main_transcript);
        if let Meaning::Title(title) = &meaning {
            self.title = Some(title.clone());
        }
        self.latest_time = line.at().or(self.latest_time);
        let Some(at) = self.latest_time else { return true };
        if line.kind.is_empty() {
            return true;
        }

        let agent = owner.map(str::to_owned).or_else(|| self.sidechain_of(&line));
        let agent = agent.as_deref();
        let past_agent = past.agent(agent);
        match meaning {
            Meaning::CostTotal(cost_total) => past_agent.add_fact(at, Fact::CostTotal(cost_total)),
            Meaning::Message(message) => {
                if agent.is_some() && message.begins_fork {
                    past_agent.begin_anew();
                }
                read_message(past_agent, at, &line, *message);
            }
            Meaning::Title(_) | Meaning::Nothing => {}
        }
        self.read_bodies(past, agent, at, &line);
        true
    }

    /// A sidechain is named after its first line.
    fn sidechain_of(&mut self, line: &Line) -> Option<String> {
        if !line.is_sidechain {
            return None;
        }
        let id = line.uuid.as_ref()?;
        let of_parent_line = line.parent_uuid.as_ref().and_then(|id| self.sidechains.get(id));
        let child = of_parent_line.unwrap_or(id).clone();
        self.sidechains.insert(id.clone(), child.clone());
        Some(child)
    }

    fn read_bodies(&mut self, past: &mut Past, agent: Option<&str>, at: Time, line: &Line) {
        let bodies = line.bodies();
        for body in &bodies {
            if let Body::ToolResult { id, failed, .. } = body
                && let Some(call) = self.open_calls.remove(id)
            {
                Returned { caller: agent, id, call, failed: *failed, at, line }.read(past);
            }
        }
        if bodies.iter().any(|body| matches!(body, Body::ToolCall { .. })) {
            self.remember_calls(line);
        }
        if bodies.iter().any(|body| matches!(body, Body::Notice { .. })) {
            read_notice(past, at, &line.received());
        }
        past.agent(agent).add_entries(at, bodies);
    }

    fn remember_calls(&mut self, line: &Line) {
        for (id, tool, input) in line.calls() {
            let input = if tools::spawns(&tool) || edits::is_edit_tool(&tool) {
                transcripts::parse(input.get().as_bytes())
            } else {
                Value::Null
            };
            self.open_calls.insert(id, Call { tool, input });
        }
    }
}

fn read_message(past_agent: &mut PastAgent, at: Time, line: &Line, message: Message) {
    past_agent.cwd.clone_from(&line.cwd);
    past_agent.branch = line.git_branch.clone().filter(|name| !name.is_empty() && name != "HEAD");
    // The line's own request comes last, since the last one gives the agent's model and context.
    for request in line.side_requests().into_iter().chain(message.request) {
        past_agent.add_fact(at, Fact::ModelRequest(Box::new(request)));
    }
    match message.stop {
        Some(Stop::ApiError) => past_agent.end(at, Ending::Failed, Some(text::label(&line.text()))),
        Some(Stop::Interrupted) => {
            past_agent.end(at, Ending::Cancelled, Some("interrupted".into()));
        }
        Some(Stop::Finished) => past_agent.end(at, Ending::Done, None),
        None => {}
    }
}

/// A notice may tell of a background child's end.
fn read_notice(past: &mut Past, at: Time, notice: &str) {
    if !notice.contains(frames::NOTICE) {
        return;
    }
    for (child, end) in background::noticed_end(notice, &[]).unwrap_or_default() {
        past.agent(child.as_deref()).add_fact(at, end);
    }
}

impl Returned<'_> {
    fn read(&self, past: &mut Past) {
        let Call { tool, input } = &self.call;
        let response = self.line.tool_use_result.map_or("", RawValue::get);
        if tools::spawns(tool) {
            let Ok(Spawned { agent_id, status }) = serde_json::from_str(response) else { return };
            let kind = input["subagent_type"].as_str();
            let child = past.agent(Some(&agent_id));
            child.describe(self.below_caller(files::naming(kind, input["description"].as_str())));
            if status.as_deref() == Some("completed") {
                child.end(self.at, Ending::Done, None);
            }
        } else if tool == "Workflow" {
            let Ok(run) = serde_json::from_str::<workflow::Launched>(response) else { return };
            let about = workflow::about(run.workflow_name.as_deref(), run.summary.as_deref());
            past.agent(Some(&run.run_id)).describe(self.below_caller(about));
        } else if edits::tells_of_files(tool, response) {
            let response = serde_json::from_str(response).unwrap_or_default();
            let stage = Stage::after(self.failed);
            if let Some(call) = edits::file_call(self.caller, self.id, stage, tool, input, response)
            {
                let call = FileCall { cwd: self.line.cwd.clone(), ..call };
                past.agent(self.caller).file_calls.push((self.at, call));
            }
        }
    }

    fn below_caller(&self, about: About) -> About {
        let parent = self.caller.map_or(Parent::Main, |id| Parent::Child(id.to_owned()));
        About { parent: Some(parent), spawned_by: Some(text::label(self.id)), ..about }
    }
}
