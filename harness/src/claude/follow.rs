//! Follows a live agent's transcript from its bookmark.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::{About, Charge, Ending, Fact, ModelRequest, Status, Tokens, Usage};
use subagents_core::tree::{Agent, State};
use subagents_core::{Time, text};
use subagents_files::open_regular;

use super::files;
use super::reader::{Meaning, Message, Reader, Stop};
use super::transcript::Line;
use crate::transcripts::{self, REREAD_BYTES, raw_lines, usage_time};
use crate::values;

/// One message's lines lie close together, so only this many messages need to be told apart.
const OPEN_MESSAGES: usize = 3;

/// How far the transcript has been read, and what has been counted.
///
/// A transcript repeats a message's usage on each of its lines, and the last line counts. So the
/// latest messages stay open, and only older ones are added to the totals.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Bookmark {
    /// How many of the agent's earlier files have been read to their end.
    #[serde(default)]
    file: usize,
    /// The session in whose folder that file is, for a child that has been in several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    offset: u64,
    /// A branch's file begins with a copy of an earlier one. The offset is beyond that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_past_copy: bool,
    #[serde(rename = "closed")]
    closed_tokens: Tokens,
    #[serde(default, rename = "charges")]
    closed_charges: Vec<Charge>,
    /// By message id, oldest first. A message has an entry for each of its requests.
    #[serde(default, rename = "requests")]
    open_messages: Vec<(String, Charge)>,
    /// `open_messages`, as the first release stored it.
    #[serde(default, rename = "open", skip_serializing)]
    open_tokens: Vec<(String, Tokens)>,
    /// If the transcript ends with an API error, where that line begins. The error's words are
    /// content, and must not be stored here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error_at: Option<u64>,
    #[serde(flatten)]
    reader: Reader,
}

/// The facts in what has been added to the transcript since the agent's bookmark.
pub fn read_on(now: Time, agent: &Agent, transcript: &str) -> Vec<(Time, Fact)> {
    let before = Bookmark::of(agent);
    let mut follower = Follower {
        agent,
        now,
        bookmark: before.clone(),
        model: None,
        title: None,
        last_message_at: None,
        facts: Vec::new(),
    };
    let paths: Vec<_> =
        agent.earlier_transcripts.iter().map(String::as_str).chain([transcript]).collect();
    let marked = paths.get(before.file).and_then(|path| files::session_of_child(path));
    if before.session.is_some() && before.session.as_deref() != marked {
        // The files have changed places.
        follower.bookmark = Bookmark::default();
    }
    for (index, path) in paths.iter().enumerate().skip(follower.bookmark.file) {
        follower.read_file(Path::new(path), &paths[..index]);
    }
    if follower.bookmark.file > 0 {
        let marked =
            paths.get(follower.bookmark.file).and_then(|path| files::session_of_child(path));
        follower.bookmark.session = marked.map(str::to_owned);
    }
    follower.finish(before, Path::new(transcript))
}

fn line_ids(files: &[&str]) -> HashSet<String> {
    let lines = files.iter().flat_map(|file| transcripts::lines(Path::new(file), 0));
    lines.filter_map(|(_, line)| line["uuid"].as_str().map(str::to_owned)).collect()
}

struct Follower<'a> {
    agent: &'a Agent,
    now: Time,
    bookmark: Bookmark,
    model: Option<String>,
    title: Option<String>,
    last_message_at: Option<Time>,
    facts: Vec<(Time, Fact)>,
}

impl Follower<'_> {
    fn is_child(&self) -> bool {
        !self.agent.is_harness_main()
    }

    fn read_file(&mut self, path: &Path, earlier: &[&str]) {
        let index = earlier.len();
        let Ok(file) = open_regular(path) else { return };
        let Ok(metadata) = file.metadata() else { return };
        if index > self.bookmark.file {
            self.bookmark.file = index;
            self.bookmark.offset = 0;
            self.bookmark.is_past_copy = false;
        } else if self.bookmark.offset > metadata.len() {
            // The file was written anew.
            self.bookmark = Bookmark { file: index, ..Bookmark::default() };
        }

        let copied = if self.bookmark.is_past_copy { HashSet::new() } else { line_ids(earlier) };
        for (end, bytes) in raw_lines(file, self.bookmark.offset) {
            let start = std::mem::replace(&mut self.bookmark.offset, end);
            let json = crate::payload::well_formed(&bytes);
            let Some(line) = Line::parse(&json) else { continue };
            if !earlier.is_empty()
                && let Some(id) = &line.uuid
            {
                if copied.contains(id) {
                    continue;
                }
                self.bookmark.is_past_copy = true;
            }
            match self.bookmark.reader.read(&line, &json, path) {
                Meaning::Title(title) => self.title = Some(title),
                Meaning::CostTotal(cost_total) => {
                    let at = self.last_message_at.or(self.agent.usage_at).unwrap_or(self.now);
                    self.facts.push((at, Fact::CostTotal(cost_total)));
                }
                Meaning::Message(message) => self.read_message(&line, *message, start, &metadata),
                Meaning::Nothing => {}
            }
        }
    }

    /// `start` is where the line begins in its file. The bookmark is at its end.
    fn read_message(&mut self, line: &Line, message: Message, start: u64, file: &Metadata) {
        if self.is_child() && message.begins_fork {
            self.discard_lines_copied_from_parent(start);
        }

        let written_at = self.written_at(line, file);
        if let Some(at) = written_at {
            self.last_message_at = self.last_message_at.max(Some(at.min(self.now)));
            if self.is_in_this_run(at) {
                self.read_change_of_status(at, line, message.stop);
            }
        }
        let is_error = message.stop == Some(Stop::ApiError);
        self.bookmark.error_at = if is_error { Some(start) } else { None };

        let at = line.at().or(written_at).map_or(self.now, |at| at.min(self.now));
        if self.is_in_this_run(at) {
            self.close_failed_calls(at, line);
        }
        // The line's own request comes last, since the last one gives the size of the context.
        let requests: Vec<_> = line.side_requests().into_iter().chain(message.request).collect();
        if !requests.is_empty() && self.bookmark.count(line, &requests) {
            for request in requests {
                self.facts.push((at, Fact::ModelRequest(Box::new(request))));
            }
        }
        if let Some(model) = line.model() {
            self.model = Some(text::label(model));
        }
    }

    fn discard_lines_copied_from_parent(&mut self, start: u64) {
        let Bookmark { file, offset, .. } = self.bookmark;
        self.bookmark = Bookmark { file, offset, ..Bookmark::default() };
        let about = About { transcript_start: Some(start), ..About::default() };
        self.facts = vec![(self.now, Fact::Describe(about))];
    }

    /// A resumed transcript also has the lines of earlier runs.
    fn is_in_this_run(&self, at: Time) -> bool {
        at >= self.agent.started_at
    }

    /// A line's own stamp is exact. Without a usable one, the last line takes the file's time.
    fn written_at(&self, line: &Line, file: &Metadata) -> Option<Time> {
        if let Some(stamp) = line.at()
            && self.is_in_this_run(stamp)
        {
            return Some(stamp);
        }
        if self.bookmark.offset != file.len() {
            return None;
        }
        file.modified().ok().map(Time::from_system)
    }

    /// No hook fires for these changes.
    fn read_change_of_status(&mut self, at: Time, line: &Line, stop: Option<Stop>) {
        let is_interrupt = stop == Some(Stop::Interrupted);
        if self.is_child() {
            if is_interrupt {
                let reason = Some("interrupted".to_owned());
                self.facts.push((at, Fact::End { status: Ending::Cancelled, reason }));
            } else if line.says_stop_was_refused() {
                // The child runs again. Add 1 ms so that this sorts after the stop hook's `End`;
                // stamps are rounded down.
                self.facts.push((at + Duration::from_millis(1), Fact::Start(About::default())));
            }
        } else if is_interrupt {
            self.facts.push((at, Fact::Interrupted));
        } else if line.begins_teammates_turn() {
            self.facts.push((at, Fact::Status(Status::Running)));
        }
    }

    /// No hook that we subscribe to follows a denied call.
    fn close_failed_calls(&mut self, at: Time, line: &Line) {
        let ids: Vec<_> = line.failed_calls().iter().map(|id| text::label(id)).collect();
        if !ids.is_empty() {
            self.facts.push((at, Fact::ToolsOver { ids, keys: Vec::new() }));
        }
    }

    /// Adds the facts that sum up the reading. `before` is the bookmark that it began from.
    fn finish(self, before: Bookmark, transcript: &Path) -> Vec<(Time, Fact)> {
        let Self { agent, now, bookmark, model, title, last_message_at, mut facts } = self;
        if agent.is_harness_main() && title.is_some() && title != agent.title {
            facts.push((now, Fact::Describe(About { title, ..About::default() })));
        }

        // Save the bookmark only if something changed or rereading would cost too much.
        let bytes_read = bookmark.offset.saturating_sub(before.offset);
        let only_offset_changed = bookmark == Bookmark { offset: bookmark.offset, ..before };
        if !only_offset_changed || !facts.is_empty() || bytes_read > REREAD_BYTES {
            let at = usage_time(agent, last_message_at.unwrap_or(now));
            facts.push((at, Fact::Usage(bookmark.usage())));
        }

        // An agent that went away just after an API error has failed.
        if agent.state == State::Lost
            && let Some(ended_at) = agent.ended_at
            && let Some(offset) = bookmark.error_at
        {
            let (_, line) = transcripts::lines(transcript, offset).next().unwrap_or_default();
            let reason = values::label(&values::to_text(&line["message"]["content"]).into());
            facts.push((ended_at, Fact::End { status: Ending::Failed, reason }));
        }

        if model.is_some() && model != agent.model {
            facts.push((now, Fact::Describe(About { model, ..About::default() })));
        }
        facts
    }
}

impl Bookmark {
    fn of(agent: &Agent) -> Self {
        let stored = agent.usage.bookmark.as_deref().unwrap_or_default();
        let mut bookmark: Self = serde_json::from_str(stored).unwrap_or_default();
        for (id, tokens) in bookmark.open_tokens.drain(..) {
            bookmark.open_messages.push((id, Charge::of(agent.model.clone(), tokens)));
        }
        bookmark
    }

    /// Counts the line's model requests. Returns false if an earlier line had just the same ones.
    fn count(&mut self, line: &Line, requests: &[ModelRequest]) -> bool {
        let id = line.message.id.clone().unwrap_or_else(|| self.offset.to_string());
        let charges = requests.iter().map(|request| &request.charge);
        let earlier: Vec<_> = self.open_messages.extract_if(.., |(open, _)| *open == id).collect();
        let is_repeat = earlier.iter().map(|(_, charge)| charge).eq(charges.clone());
        self.open_messages.extend(charges.map(|charge| (id.clone(), charge.clone())));

        let messages: Vec<_> = self.open_messages.chunk_by(|one, next| one.0 == next.0).collect();
        if messages.len() > OPEN_MESSAGES {
            let of_oldest = messages[0].len();
            for (_, charge) in self.open_messages.drain(..of_oldest) {
                self.closed_tokens = self.closed_tokens + charge.tokens;
                charge.add_to(&mut self.closed_charges);
            }
        }
        !is_repeat
    }

    fn usage(&self) -> Usage {
        let mut charges = self.closed_charges.clone();
        for (_, charge) in &self.open_messages {
            charge.clone().add_to(&mut charges);
        }
        let open_tokens = Charge::tokens_of(self.open_messages.iter().map(|(_, charge)| charge));
        Usage {
            tokens: open_tokens.map(|open| self.closed_tokens + open),
            context: self.open_messages.last().map(|(_, last)| last.tokens.total()),
            charges,
            bookmark: serde_json::to_string(self).ok(),
            ..Usage::default()
        }
    }
}
