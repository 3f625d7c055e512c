//! Past sessions: `projects/PROJECT/ID.jsonl`, with the children in `ID/subagents`. Before 2.1 the
//! children's files lay beside the main one, and before 2.0 their lines were in it.

mod copies;
mod hunks;
mod list;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::transcript::Body;
use subagents_core::{Time, text};

use self::copies::Copies;
use self::list::child_id;
use super::reader::{Meaning, Message, Reader, Stop};
use super::transcript::{Line, Progress};
use super::{background, edits, files, frames, tools, workflow};
use crate::edits::{FileCall, Original, Stage};
use crate::past::{Importer, Past, PastAgent, Session, gaps};
use crate::transcripts;

pub const IMPORTER: Importer =
    Importer { list: list::sessions, read, transcripts: list::transcripts };

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let written = session.others.iter().filter(|path| list::has_text(path));
    let children = written.filter_map(|path| child_id(path));
    let mut import = Import {
        main_transcript: session.path.clone(),
        copies: Copies::of(session),
        has_file: children.map(|id| (id.to_owned(), true)).collect(),
        ..Import::default()
    };
    if session.gap == Some(gaps::MAIN_GONE) {
        past.agent(None).mark_gone();
    } else {
        // A session that moved to another folder can have a transcript in each.
        let moved = session.others.iter().filter(|path| child_id(path).is_none());
        for path in [&session.path].into_iter().chain(moved) {
            past.raw_lines(path, |past, line| import.read_line(past, None, line))?;
        }
    }
    past.agent(None).describe(About { title: import.title.take(), ..About::default() });

    for path in session.others.iter().filter(|path| child_id(path).is_some()) {
        let id = child_id(path);
        past.raw_lines(path, |past, line| import.read_line(past, id, line))?;
        import.copies.end_childs_file();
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
    copies: Copies,
    /// By a child's id, whether it has a transcript of its own.
    has_file: HashMap<String, bool>,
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
    at: Time,
    /// Null unless it is needed with the result.
    input: Value,
}

/// A call with its result.
struct Returned<'a> {
    caller: Option<&'a str>,
    id: &'a str,
    call: Call,
    failed: bool,
    /// What the model was told.
    text: &'a str,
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
        if let Some(progress) = line.progress() {
            self.read_progress(past, owner, progress, &json);
        } else {
            self.read_parsed(past, owner, &line, &json);
        }
        true
    }

    fn read_parsed(&mut self, past: &mut Past, owner: Option<&str>, line: &Line, json: &str) {
        let meaning = self.reader.read(line, json, &self.main_transcript);
        if let Meaning::Title(title) = &meaning {
            self.title = Some(title.clone());
        }
        self.latest_time = line.at().or(self.latest_time);
        let Some(at) = self.latest_time else { return };
        if line.kind.is_empty() || self.copies.set_aside(past, owner, at, line) {
            return;
        }

        let agent = owner.map(str::to_owned).or_else(|| self.sidechain_of(line));
        let agent = agent.as_deref();
        let past_agent = past.agent(agent);
        match meaning {
            Meaning::CostTotal(cost_total) => past_agent.add_fact(at, Fact::CostTotal(cost_total)),
            Meaning::Message(message) => {
                if agent.is_some() && message.begins_fork {
                    past_agent.begin_anew();
                }
                read_message(past_agent, at, line, *message);
            }
            Meaning::Title(_) | Meaning::Nothing => {}
        }
        self.read_bodies(past, agent, at, line);
    }

    /// Some releases repeat most of a child's messages in its parent's transcript. They count only
    /// if the child's own is gone.
    fn read_progress(&mut self, past: &mut Past, caller: Option<&str>, of: Progress, json: &str) {
        if !self.is_gone(&of.child) {
            return;
        }
        // A fork's copy of such a line belongs to a call that was set aside.
        let Some(call) = self.open_calls.get(&of.call) else { return };
        if !past.agent(Some(&of.child)).is_gone {
            note_gone(past, &of.child, call.at);
            if tools::spawns(&call.tool) {
                past.agent(Some(&of.child)).describe(about_child(caller, &of.call, &call.input));
            }
        }
        self.read_parsed(past, Some(&of.child), &of.line, json);
    }

    /// A child that is not among this session's may have gone on in a later one.
    fn is_gone(&mut self, child: &str) -> bool {
        let main = &self.main_transcript;
        !*self.has_file.entry(child.to_owned()).or_insert_with(|| list::has_file(child, main))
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
        let mut bodies = line.bodies();
        bodies.retain(|body| !self.copies.is_result_of_copy(agent, body));
        for body in &bodies {
            if let Body::ToolResult { id, failed, text } = body
                && let Some(call) = self.open_calls.remove(id)
            {
                let returned =
                    Returned { caller: agent, id, call, failed: *failed, text, at, line };
                if let Some(child) = returned.read(past)
                    && self.is_gone(&child)
                {
                    note_gone(past, &child, returned.call.at);
                }
            }
        }
        if bodies.iter().any(|body| matches!(body, Body::ToolCall { .. })) {
            self.remember_calls(at, line);
        }
        if bodies.iter().any(|body| matches!(body, Body::Notice { .. })) {
            read_notice(past, at, &line.received());
        }
        past.agent(agent).add_entries(at, bodies);
    }

    fn remember_calls(&mut self, at: Time, line: &Line) {
        for (id, tool, input) in line.calls() {
            let input = if tools::spawns(&tool) || edits::is_edit_tool(&tool) {
                transcripts::parse(input.get().as_bytes())
            } else {
                Value::Null
            };
            self.open_calls.insert(id, Call { tool, at, input });
        }
    }
}

/// Gives a row to a child that only its parent's transcript tells of.
fn note_gone(past: &mut Past, child: &str, called_at: Time) {
    past.gaps.insert(gaps::CHILD_GONE);
    let child = past.agent(Some(child));
    child.mark_gone();
    child.add_fact(called_at, Fact::Start(About::default()));
}

fn about_child(caller: Option<&str>, call: &str, input: &Value) -> About {
    let about = files::naming(input["subagent_type"].as_str(), input["description"].as_str());
    below_caller(caller, call, about)
}

fn below_caller(caller: Option<&str>, call: &str, about: About) -> About {
    let parent = caller.map_or(Parent::Main, |id| Parent::Child(id.to_owned()));
    About { parent: Some(parent), spawned_by: Some(text::label(call)), ..about }
}

fn read_message(past_agent: &mut PastAgent, at: Time, line: &Line, message: Message) {
    if let Some(cwd) = &line.cwd {
        past_agent.work_in(at, cwd, line.git_branch.as_deref());
    }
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
    /// Returns the id of the child that the call started, if it started one.
    fn read(&self, past: &mut Past) -> Option<String> {
        let Call { tool, input, .. } = &self.call;
        let response = self.line.tool_use_result.map_or("", RawValue::get);
        if tools::spawns(tool) {
            let Spawned { agent_id, status } = serde_json::from_str(response).ok()?;
            let child = past.agent(Some(&agent_id));
            child.describe(about_child(self.caller, self.id, input));
            if status.as_deref() == Some("completed") {
                child.end(self.at, Ending::Done, None);
            }
            return Some(agent_id);
        }

        if tool == "Workflow" {
            let run: workflow::Launched = serde_json::from_str(response).ok()?;
            let about = workflow::about(run.workflow_name.as_deref(), run.summary.as_deref());
            past.agent(Some(&run.run_id)).describe(below_caller(self.caller, self.id, about));
        } else if edits::tells_of_files(tool, response) {
            let stage = Stage::after(self.failed);
            let parsed = serde_json::from_str(response).unwrap_or_default();
            let mut call = edits::file_call(self.caller, self.id, stage, tool, input, parsed)?;
            for claim in &mut call.claims {
                // A child's line may have no result but this text.
                if response.is_empty() && self.text.starts_with("File created successfully") {
                    claim.original = Original::Absent;
                }
                claim.stated = hunks::stated_diff(claim, response);
            }
            let call = FileCall { cwd: self.line.cwd.clone(), ..call };
            past.agent(self.caller).file_calls.push((self.at, call));
        }
        None
    }
}
