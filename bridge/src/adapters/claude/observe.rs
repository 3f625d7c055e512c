//! What Claude Code's files show and its hooks do not: tokens, a late label, a dialog that was
//! answered, and an interrupt where no hook fires for one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{About, Ending, Fact, Tokens, Usage};
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::tree::{Agent, State};

use super::records;
use super::transcript::Line;
use crate::adapters::records::{REREAD_BYTES, raw_lines};
use crate::tasks::ask;
use crate::{clock, files};

/// One message's records lie close together, so only this many messages need to be told apart.
const OPEN_MESSAGES: usize = 3;
/// A dialog takes a moment to open after its hook; until then its absence means nothing.
const DIALOG_OPENS_WITHIN: Duration = Duration::from_millis(500);

/// A transcript repeats a message's usage on each of its records, and the last one counts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Bookmark {
    offset: u64,
    closed: Tokens,
    open: Vec<(String, Tokens)>,
    /// The API error that the transcript ends with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let Some(record) = agent.record.as_deref() else { return Vec::new() };
    let beside = match agent.source_id {
        Some(_) => Some(records::meta_path(record)),
        None => session_file(agent),
    };
    beside.into_iter().chain([record.into()]).collect()
}

pub fn read(agent: &Agent, around: &[Agent]) -> Vec<(Time, Fact)> {
    let Some(record) = agent.record.as_deref() else { return Vec::new() };
    let mut seen = read_on(agent, Path::new(record)).unwrap_or_default();
    if agent.source_id.is_some() && agent.spawned_by.is_none() {
        let about = records::about_child(None, Some(record.to_owned()));
        seen.extend(about.spawned_by.is_some().then(|| (clock::now(), Fact::Describe(about))));
    }
    seen.extend(answered(agent, around));
    seen
}

fn session_file(main: &Agent) -> Option<PathBuf> {
    records::session_path(main.record.as_deref()?, main.process?.pid)
}

fn answered(agent: &Agent, around: &[Agent]) -> Option<(Time, Fact)> {
    let question =
        agent.question.as_ref().filter(|asked| !asked.key.starts_with(ask::KEY_PREFIX))?;
    let main_id = agent.origin.id(None);
    let main = around.iter().find(|main| main.id == main_id)?;
    let closed = records::no_dialog_since(&session_file(main)?)?;
    // While our hook holds a background child's request there is no dialog to miss.
    let held_back = question.answerable && agent.background == Some(true);
    let settled = !held_back && closed > question.at + DIALOG_OPENS_WITHIN;
    settled.then(|| (closed, Fact::Settled { key: question.key.clone() }))
}

fn read_on(agent: &Agent, path: &Path) -> Option<Vec<(Time, Fact)>> {
    let file = files::open_regular(path).ok()?;
    let (length, written) = file
        .metadata()
        .map(|file| (file.len(), file.modified().ok().map(Time::from_system)))
        .ok()?;
    let stored = agent.usage.bookmark.as_deref().and_then(|json| serde_json::from_str(json).ok());
    let before = stored.filter(|stored: &Bookmark| stored.offset <= length).unwrap_or_default();

    let (mut bookmark, mut model, mut interrupt) = (before.clone(), None, None);
    for (end, bytes) in raw_lines(file, before.offset) {
        bookmark.offset = end;
        let Some(line) = Line::parse(&bytes) else { continue };
        // Its own stamp is exact. Failing a credible one, the file's will do for its last line.
        let own = line.at().filter(|at| *at >= agent.started_at);
        let stamp = own.or(written.filter(|_| end == length));
        interrupt = stamp.filter(|_| line.is_interrupt()).or(interrupt);
        bookmark.count(&line);
        model = line.message.model.filter(|_| !line.is_api_error_message).or(model);
    }

    let now = clock::now();
    let mut seen = Vec::new();
    seen.extend(interrupt.filter(|at| *at >= agent.started_at).map(|at| (at, interrupted(agent))));
    if let (State::Lost, Some(at), Some(_)) = (agent.state, agent.ended_at, &bookmark.failure) {
        seen.push((at, Fact::End { status: Ending::Failed, reason: bookmark.failure.clone() }));
    }
    if model.is_some() && model != agent.model {
        seen.push((now, Fact::Describe(About { model, ..About::default() })));
    }
    let changed = bookmark != Bookmark { offset: bookmark.offset, ..before };
    if changed || interrupt.is_some() || bookmark.offset - before.offset > REREAD_BYTES {
        seen.push((now, Fact::Usage(bookmark.usage())));
    }
    Some(seen)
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
