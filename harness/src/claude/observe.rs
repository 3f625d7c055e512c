//! What Claude Code's files show and its hooks do not: tokens, a late label, a dialog that was
//! answered, and the changes of status for which no hook fires.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{About, Charge, Ending, Fact, ModelRequest, Status, Tokens, Usage};
use subagents_core::tree::{Agent, State};
use subagents_core::{Time, text};

use super::transcript::Line;
use super::{billing, files, workflow};
use crate::transcripts::{self, REREAD_BYTES, raw_lines, usage_time};
use crate::{Environment, values};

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
    /// What is known of the price of the closed ones.
    #[serde(default)]
    charges: Vec<Charge>,
    #[serde(default)]
    requests: Vec<(String, Charge)>,
    /// What an earlier release kept in place of `requests`.
    #[serde(default, skip_serializing)]
    open: Vec<(String, Tokens)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    forked: Option<billing::Source>,
    /// Where the API error that the transcript ends with begins. Its words must not be stored here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error_at: Option<u64>,
    /// A person has titled the session, and a model's title does not replace that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    titled: bool,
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
    let question = agent.question.as_ref().filter(|asked| !asked.is_own())?;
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
    let mut before: Bookmark = stored.unwrap_or_default();
    let open =
        before.open.drain(..).map(|(id, tokens)| (id, Charge::of(agent.model.clone(), tokens)));
    before.requests.extend(open);
    let mut reading = Reading {
        agent,
        now,
        bookmark: before.clone(),
        model: None,
        title: None,
        spent_at: None,
        seen: Vec::new(),
    };
    let paths = agent.earlier_records.iter().map(String::as_str).chain([record]);
    for (index, path) in paths.enumerate().skip(before.file) {
        reading.file(index, Path::new(path));
    }

    let Reading { bookmark, model, title, spent_at, mut seen, .. } = reading;
    let title =
        title.filter(|title| agent.source_id.is_none() && Some(title) != agent.title.as_ref());
    seen.extend(
        title.map(|title| (now, Fact::Describe(About { title: Some(title), ..About::default() }))),
    );
    let unread = bookmark.offset.saturating_sub(before.offset);
    let changed = bookmark != Bookmark { offset: bookmark.offset, ..before };
    if changed || !seen.is_empty() || unread > REREAD_BYTES {
        seen.push((usage_time(agent, spent_at.unwrap_or(now)), Fact::Usage(bookmark.usage())));
    }
    if let (State::Lost, Some(at), Some(offset)) = (agent.state, agent.ended_at, bookmark.error_at)
    {
        let line = transcripts::lines(Path::new(record), offset).next().unwrap_or_default().1;
        let reason = values::label(&values::plain(&line["message"]["content"]).into());
        seen.push((at, Fact::End { status: Ending::Failed, reason }));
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
    title: Option<String>,
    /// The time of the latest message.
    spent_at: Option<Time>,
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
            let text = crate::payload::well_formed(&bytes);
            let Some(line) = Line::parse(&text) else { continue };
            self.bookmark.titled |= line.custom_title.is_some();
            let title = line
                .custom_title
                .as_ref()
                .or(line.ai_title.as_ref().filter(|_| !self.bookmark.titled));
            self.title = title.map(|title| text::label(title)).or(self.title.take());
            if line.kind == "cost-state" {
                let at = self.spent_at.or(self.agent.usage_at).unwrap_or(self.now);
                let statement = billing::statement(&bytes, path, self.bookmark.forked.as_ref());
                self.seen.extend(statement.map(|it| (at, Fact::Statement(it))));
            }
            if !line.is_message() {
                continue;
            }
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
            self.spent_at = self.spent_at.max(at.map(|at| at.min(self.now)));
            self.bookmark.error_at = line.is_api_error_message.then_some(start);
            let made_at = line.at().or(at).map_or(self.now, |at| at.min(self.now));
            self.seen
                .extend(denied(&line).filter(|_| is_credible(&made_at)).map(|it| (made_at, it)));
            self.seen.extend(
                self.bookmark.count(&line).map(|it| (made_at, Fact::Request(Box::new(it)))),
            );
            self.model = line.model().map(text::label).or(self.model.take());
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

/// Only `PostToolBatch` follows a denial, and that hook would slow every call.
fn denied(line: &Line) -> Option<Fact> {
    let ids = Vec::from_iter(line.failed_calls().iter().map(|id| text::label(id)));
    (!ids.is_empty()).then(|| Fact::ToolsOver { ids, keys: Vec::new() })
}

fn interrupted(agent: &Agent) -> Fact {
    match agent.source_id {
        Some(_) => Fact::End { status: Ending::Cancelled, reason: Some("interrupted".into()) },
        None => Fact::Interrupted,
    }
}

impl Bookmark {
    /// Gives the line's request, unless it is a mere repeat.
    fn count(&mut self, line: &Line) -> Option<ModelRequest> {
        self.forked = line.copied_from().or(self.forked.take());
        let request = line.request()?;
        let id = line.message.id.clone().unwrap_or_else(|| self.offset.to_string());
        let counted = (id, request.charge.clone());
        let is_news = !self.requests.contains(&counted);
        self.requests.retain(|(open, _)| *open != counted.0);
        self.requests.push(counted);
        if self.requests.len() > OPEN_MESSAGES {
            let (_, oldest) = self.requests.remove(0);
            self.closed = self.closed + oldest.tokens;
            oldest.add_to(&mut self.charges);
        }
        is_news.then_some(request)
    }

    fn usage(&self) -> Usage {
        let (open, mut charges) = (self.requests.iter().map(|(_, it)| it), self.charges.clone());
        open.clone().for_each(|charge| charge.clone().add_to(&mut charges));
        Usage {
            tokens: Charge::tokens_of(open).map(|open| self.closed + open),
            context: self.requests.last().map(|(_, last)| last.tokens.total()),
            charges,
            bookmark: serde_json::to_string(self).ok(),
            ..Usage::default()
        }
    }
}
