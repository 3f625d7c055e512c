//! Past sessions: `projects/PROJECT/ID.jsonl`, with the children in `ID/subagents`. Before 2.1
//! their files lay beside it, and before 2.0 their lines were in it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use subagents_core::event::{About, Ending, Fact, Parent};
use subagents_core::transcript::Body;
use subagents_core::{Time, text};

use super::transcript::Line;
use super::{background, billing, edits, files, frames, setup, tools, workflow};
use crate::edits::{FileCall, Stage};
use crate::past::{self, Importer, Past, Session, Story, inside, stem};
use crate::values::word;
use crate::{Environment, transcripts};

pub const IMPORTER: Importer = Importer { list, read };

fn list(env: &Environment) -> Vec<Result<Session>> {
    let projects = inside((setup::INTEGRATION.home)(env).join("projects"));
    projects.iter().flat_map(|project| in_project(project)).map(Ok).collect()
}

fn child_id(path: &Path) -> Option<&str> {
    stem(path, ".jsonl")?.strip_prefix("agent-")
}

fn in_project(project: &Path) -> Vec<Session> {
    let (mut mains, mut children) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for path in inside(project) {
        let (session, files) = match (child_id(&path), stem(&path, ".jsonl")) {
            (Some(_), _) => (
                word(&past::first_line(&path).unwrap_or_default()["sessionId"]).to_owned(),
                vec![path],
            ),
            (None, Some(id)) => {
                let runs = inside(project.join(id).join(workflow::FOLDER));
                let files =
                    runs.into_iter().chain([project.join(id).join("subagents")]).flat_map(inside);
                mains.insert(id.to_owned(), (path.clone(), Vec::new()));
                (id.to_owned(), files.collect())
            }
            (None, None) => continue,
        };
        for file in files {
            let Some(id) = child_id(&file).map(str::to_owned) else { continue };
            children.entry(id).or_default().push((session.clone(), file));
        }
    }
    for mut parts in children.into_values() {
        // A child that outlives `/clear` goes on in a second file, and is the new session's.
        let began =
            |file: &PathBuf| transcripts::lines(file, 0).find_map(|(_, it)| transcripts::time(&it));
        if parts.len() > 1 {
            parts.sort_by_cached_key(|(_, file)| began(file));
            parts.dedup_by_key(|(_, file)| began(file));
        }
        if let Some((_, files)) = parts.last().and_then(|(session, _)| mains.get_mut(session)) {
            files.extend(parts.into_iter().map(|(_, file)| file));
        }
    }
    mains.into_iter().map(|(id, (path, others))| Session::in_files(&id, path, others)).collect()
}

fn read(session: &Session, past: &mut Past) -> Result<()> {
    let mut reader = Reader { main: session.path.clone(), ..Reader::default() };
    past.raw_lines(&session.path, |past, line| reader.line(past, None, line))?;
    past.agent(None).describe(About { title: reader.title.take(), ..About::default() });
    for path in &session.others {
        let id = child_id(path);
        past.raw_lines(path, |past, line| reader.line(past, id, line))?;
        let child = files::Child::read(None, path.to_str().map(str::to_owned));
        // It stops at a request to shut down, with no last message.
        if let Some(at) = reader.at.filter(|_| child.is_teammate && !past.agent(id).has_ended()) {
            past.agent(id).end(at, Ending::Done, None);
        }
        past.agent(id).describe(About { record: None, ..child.about });
        child.groups.into_iter().for_each(|(id, about)| past.agent(Some(&id)).describe(about));
    }
    Ok(())
}

#[derive(Default)]
struct Reader {
    main: PathBuf,
    forked: Option<billing::Source>,
    at: Option<Time>,
    title: Option<String>,
    /// A person gave the title, and a model's does not replace it.
    titled: bool,
    /// The tool and input of each call whose result matters.
    calls: HashMap<String, (String, Value)>,
    /// The child that each line of the main file belongs to, by the line's id.
    sidechains: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spawned {
    agent_id: String,
    status: Option<String>,
}

impl Reader {
    fn line(&mut self, past: &mut Past, file_of: Option<&str>, bytes: &[u8]) -> bool {
        let text = crate::payload::well_formed(bytes);
        let Some(line) = Line::parse(&text) else {
            // Only a message of an unknown shape is a loss.
            return transcripts::parse(bytes)
                .as_object()
                .is_some_and(|it| !it.contains_key("message"));
        };
        self.titled |= line.custom_title.is_some();
        let title = line.custom_title.as_ref().or(line.ai_title.as_ref().filter(|_| !self.titled));
        self.title = title.map(|title| text::label(title)).or(self.title.take());
        self.at = line.at().or(self.at);
        let Some(at) = self.at.filter(|_| !line.kind.is_empty()) else { return true };
        let own = file_of.map(str::to_owned).or_else(|| self.sidechain(&line));
        let own = own.as_deref();
        let story = past.agent(own);
        if own.is_some() && line.begins_fork() {
            story.begin_anew();
        }
        if line.kind == "cost-state" {
            billing::statement(bytes, &self.main, self.forked.as_ref())
                .into_iter()
                .for_each(|it| story.take(at, Fact::Statement(it)));
        }
        if line.is_message() {
            self.forked = line.copied_from().or(self.forked.take());
            story.cwd.clone_from(&line.cwd);
            story.branch = line.git_branch.clone().filter(|it| !["", "HEAD"].contains(&&**it));
            line.request().into_iter().for_each(|it| story.take(at, Fact::Request(Box::new(it))));
            end(story, at, &line);
        }
        let bodies = line.bodies();
        for body in &bodies {
            if let Body::ToolResult { id, failed, .. } = body {
                self.result(past, (own, at), &line, (id, *failed));
            }
        }
        if bodies.iter().any(|body| matches!(body, Body::ToolCall { .. })) {
            self.note_calls(&line);
        }
        if bodies.iter().any(|body| matches!(body, Body::Notice { .. })) {
            let notice = Some(line.received()).filter(|text| text.contains(frames::NOTICE));
            let ends =
                notice.and_then(|text| background::noticed_end(&text, &[])).unwrap_or_default();
            ends.into_iter().for_each(|(child, end)| past.agent(child.as_deref()).take(at, end));
        }
        past.agent(own).say(at, bodies);
        true
    }

    fn sidechain(&mut self, line: &Line) -> Option<String> {
        let id = line.uuid.as_ref().filter(|_| line.is_sidechain)?;
        let child =
            line.parent_uuid.as_ref().and_then(|it| self.sidechains.get(it)).unwrap_or(id).clone();
        self.sidechains.insert(id.clone(), child.clone());
        Some(child)
    }

    fn note_calls(&mut self, line: &Line) {
        for (id, tool, input) in line.calls() {
            let input = match tools::spawns(&tool) || tools::changes_a_file(&tool) {
                true => transcripts::parse(input.get().as_bytes()),
                false => Value::Null,
            };
            self.calls.insert(id, (tool, input));
        }
    }

    fn result(
        &mut self,
        past: &mut Past,
        (own, at): (Option<&str>, Time),
        line: &Line,
        (id, failed): (&str, bool),
    ) -> Option<()> {
        let (tool, input) = self.calls.remove(id)?;
        let response = line.tool_use_result.map_or("", RawValue::get);
        let parent = Some(own.map_or(Parent::Main, |id| Parent::Child(id.to_owned())));
        if tools::spawns(&tool) {
            let Spawned { agent_id, status } = serde_json::from_str(response).ok()?;
            let named =
                files::naming(input["subagent_type"].as_str(), input["description"].as_str());
            let child = past.agent(Some(&agent_id));
            child.describe(About { parent, spawned_by: Some(text::label(id)), ..named });
            if status.is_some_and(|status| status == "completed") {
                child.end(at, Ending::Done, None);
            }
        } else if tool == "Workflow" {
            let run: workflow::Launched = serde_json::from_str(response).ok()?;
            let about = workflow::about(run.workflow_name.as_deref(), run.summary.as_deref());
            past.agent(Some(&run.run_id)).describe(About {
                parent,
                spawned_by: Some(text::label(id)),
                ..about
            });
        } else if tools::changes_a_file(&tool)
            || tool == "Bash" && response.contains("bashEditDiff")
        {
            let response = serde_json::from_str(response).unwrap_or_default();
            let call = edits::file_call(own, id, Stage::after(failed), (&tool, &input), response)?;
            past.agent(own).file_calls.push((at, FileCall { cwd: line.cwd.clone(), ..call }));
        }
        Some(())
    }
}

/// A child's file has no line for its end. Its last message shows how that came.
fn end(story: &mut Story, at: Time, line: &Line) {
    let is_final =
        line.kind == "assistant" && line.message.stop_reason.as_deref() != Some("tool_use");
    if line.is_api_error_message {
        story.end(at, Ending::Failed, Some(text::label(&line.text())));
    } else if line.is_interrupt() {
        story.end(at, Ending::Cancelled, Some("interrupted".into()));
    } else if is_final || line.tool_ends_turn {
        story.end(at, Ending::Done, None);
    }
}
