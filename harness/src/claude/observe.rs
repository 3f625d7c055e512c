//! What Claude Code's files show and its hooks do not: tokens, a late label, a dialog that was
//! answered, and the changes of status for which no hook fires.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{About, Ending, Fact, Status, Tokens, Usage};
use subagents_core::tree::{Agent, Asked, State};
use subagents_core::{Time, text};

use super::transcript::Line;
use super::{files, workflow};
use crate::Environment;
use crate::transcripts::{REREAD_BYTES, raw_lines};

/// One message's lines lie close together, so only this many messages need to be told apart.
const OPEN_MESSAGES: usize = 3;
/// A dialog takes a moment to open after its hook; until then its absence means nothing.
const DIALOG_OPENS_WITHIN: Duration = Duration::from_millis(500);

/// A transcript repeats a message's usage on each of its lines, and the last one counts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Bookmark {
    /// How many of the agent's earlier files have been read to their end.
    #[serde(default)]
    file: usize,
    offset: u64,
    closed: Tokens,
    open: Vec<(String, Tokens)>,
    /// The API error that the transcript ends with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let Some(record) = agent.record.as_deref() else { return Vec::new() };
    let mut files = vec![record.into()];
    if agent.source_id.is_none() {
        files.extend(session_file(agent));
        return files;
    }
    files.push(files::meta_path(record));
    if agent.spawned_by.is_none() && workflow::run_of(record).is_none() {
        files.extend(files::places_in_workflows(record).iter().map(|it| files::meta_path(it)));
    }
    files
}

pub fn read(env: &Environment, agent: &Agent, around: &[Agent]) -> Vec<(Time, Fact)> {
    let late = late_meta(agent).map(|child| child.about);
    let Some(record) = late.as_ref().map_or(&agent.record, |about| &about.record).clone() else {
        return Vec::new();
    };
    let mut seen = Vec::from_iter(late.map(|about| (env.now(), Fact::Describe(about))));
    seen.extend(read_on(env.now(), agent, &record));
    seen.extend(answered(agent, around));
    seen
}

pub fn groups(agent: &Agent) -> Vec<(String, About)> {
    late_meta(agent).map(|child| child.groups).unwrap_or_default()
}

/// A child's meta file is written after the hook of its start.
fn late_meta(agent: &Agent) -> Option<files::Child> {
    let is_untied = agent.source_id.is_some() && agent.spawned_by.is_none();
    let child = is_untied.then(|| files::Child::read(None, agent.record.clone()));
    let is_news = |child: &files::Child| {
        let About { record, background, spawned_by, name, .. } = &child.about;
        (record, background, spawned_by) != (&agent.record, &agent.background, &agent.spawned_by)
            || name.is_some() && agent.number.is_some()
    };
    child.filter(|child| child.has_meta && is_news(child))
}

fn session_file(main: &Agent) -> Option<PathBuf> {
    files::session_path(main.record.as_deref()?, main.process?.pid)
}

fn answered(agent: &Agent, around: &[Agent]) -> Option<(Time, Fact)> {
    let question =
        agent.question.as_ref().filter(|asked| !asked.key.starts_with(Asked::OWN_PREFIX))?;
    let main_id = agent.origin.id(None);
    let main = around.iter().find(|main| main.id == main_id)?;
    let closed = files::no_dialog_since(&session_file(main)?)?;
    // While our hook holds a background child's request there is no dialog to miss.
    let held_back = question.answerable && agent.background == Some(true);
    let settled = !held_back && closed > question.at + DIALOG_OPENS_WITHIN;
    settled.then(|| (closed, Fact::Settled { key: question.key.clone() }))
}

fn read_on(now: Time, agent: &Agent, record: &str) -> Vec<(Time, Fact)> {
    let stored = agent.usage.bookmark.as_deref().and_then(|json| serde_json::from_str(json).ok());
    let before: Bookmark = stored.unwrap_or_default();
    let mut reading =
        Reading { agent, now, bookmark: before.clone(), model: None, seen: Vec::new() };
    let paths = agent.earlier_records.iter().map(String::as_str).chain([record]);
    for (index, path) in paths.enumerate().skip(before.file) {
        reading.file(index, Path::new(path));
    }

    let Reading { bookmark, model, mut seen, .. } = reading;
    let unread = bookmark.offset.saturating_sub(before.offset);
    let changed = bookmark != Bookmark { offset: bookmark.offset, ..before };
    if changed || !seen.is_empty() || unread > REREAD_BYTES {
        seen.push((now, Fact::Usage(bookmark.usage())));
    }
    if let (State::Lost, Some(at), Some(_)) = (agent.state, agent.ended_at, &bookmark.failure) {
        seen.push((at, Fact::End { status: Ending::Failed, reason: bookmark.failure }));
    }
    if model.is_some() && model != agent.model {
        seen.push((now, Fact::Describe(About { model, ..About::default() })));
    }
    seen
}

struct Reading<'a> {
    agent: &'a Agent,
    now: Time,
    bookmark: Bookmark,
    model: Option<String>,
    seen: Vec<(Time, Fact)>,
}

impl Reading<'_> {
    fn file(&mut self, index: usize, path: &Path) -> Option<()> {
        let file = crate::open_regular(path).ok()?;
        let metadata = file.metadata().ok()?;
        if index > self.bookmark.file {
            (self.bookmark.file, self.bookmark.offset) = (index, 0);
        } else if self.bookmark.offset > metadata.len() {
            self.bookmark = Bookmark { file: index, ..Bookmark::default() };
        }
        for (end, bytes) in raw_lines(file, self.bookmark.offset) {
            let start = std::mem::replace(&mut self.bookmark.offset, end);
            let Some(line) = Line::parse(&bytes).filter(Line::is_message) else { continue };
            if self.agent.source_id.is_some() && line.begins_fork() {
                self.bookmark = Bookmark { file: index, offset: end, ..Bookmark::default() };
                let about = About { record_start: Some(start), ..About::default() };
                self.seen = vec![(self.now, Fact::Describe(about))];
            }
            // Its own stamp is exact. Failing a credible one, the file's will do for its last line.
            let is_credible = |at: &Time| *at >= self.agent.started_at;
            let written = metadata.modified().ok().filter(|_| end == metadata.len());
            let at = line.at().filter(is_credible).or(written.map(Time::from_system));
            self.seen.extend(at.filter(is_credible).and_then(|at| self.change(at, &line)));
            self.bookmark.count(&line);
            let model = line.message.model.filter(|_| !line.is_api_error_message);
            self.model = model.or(self.model.take());
        }
        Some(())
    }

    /// The change of status that a line shows.
    fn change(&self, at: Time, line: &Line) -> Option<(Time, Fact)> {
        let is_child = self.agent.source_id.is_some();
        if line.is_interrupt() {
            Some((at, interrupted(self.agent)))
        } else if is_child && line.refuses_stop() {
            // Stamps are cut to the millisecond, and this must come after the stop's hook.
            Some((at + Duration::from_millis(1), Fact::Start(About::default())))
        } else {
            (!is_child && line.begins_teammates_turn())
                .then_some((at, Fact::Status(Status::Running)))
        }
    }
}

fn interrupted(agent: &Agent) -> Fact {
    match agent.source_id {
        Some(_) => Fact::End { status: Ending::Cancelled, reason: Some("interrupted".into()) },
        None => Fact::Interrupted,
    }
}

impl Bookmark {
    fn count(&mut self, line: &Line) {
        self.failure = line.is_api_error_message.then(|| text::label(&line.text()));
        let Some(billed) = line.message.usage.as_ref().filter(|_| self.failure.is_none()) else {
            return;
        };
        let id = line.message.id.clone().unwrap_or_else(|| self.offset.to_string());
        self.open.retain(|(open, _)| *open != id);
        self.open.push((id, billed.tokens()));
        if self.open.len() > OPEN_MESSAGES {
            self.closed = self.closed + self.open.remove(0).1;
        }
    }

    fn usage(&self) -> Usage {
        let last = self.open.last().map(|(_, tokens)| *tokens);
        Usage {
            tokens: last
                .map(|_| self.open.iter().fold(self.closed, |sum, (_, tokens)| sum + *tokens)),
            context: last.map(Tokens::total),
            bookmark: serde_json::to_string(self).ok(),
            ..Usage::default()
        }
    }
}
