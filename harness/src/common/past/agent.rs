//! One past agent: gathers what its files tell, and gives the facts that a live run would have.

use std::collections::{BTreeMap, VecDeque};

use subagents_core::event::{
    About, Charge, Ending, Fact, ModelRequest, Tokens, ToolEnd, ToolStart, Usage, View,
};
use subagents_core::limits::MESSAGE_BYTES;
use subagents_core::transcript::{Body, Entry};
use subagents_core::{Time, text};

use super::calls::{CallTimes, tells_of_cancel};
use crate::edits::FileCall;

/// Of a longer transcript this much is kept from each end.
const END_BYTES: usize = 8 << 20;
const NO_ENDING: &str = "its record has no ending";
const GONE: &str = "its transcript is gone";
const CANCELLED: &str = "cancelled by a person";

/// Each agent of a past session.
#[derive(Default)]
pub struct PastAgent {
    pub cwd: Option<String>,
    /// The branch that the harness noted at the time.
    pub branch: Option<String>,
    /// Each change of `cwd` or `branch`, where the transcript dates them.
    moves: Vec<Place>,
    /// Its own transcript is gone, and only other agents' tell of it.
    pub is_gone: bool,
    pub context_limit: Option<u64>,
    pub file_calls: Vec<(Time, FileCall)>,
    span: Option<(Time, Time)>,
    /// When the agent last began some work. An ending before this time was not its last.
    worked_at: Option<Time>,
    end: Option<(Time, Fact)>,
    /// Its latest call was denied because a person had cancelled it.
    pub is_cancelled: bool,
    call_times: CallTimes,
    described: Vec<About>,
    requests: BTreeMap<String, (Time, ModelRequest)>,
    /// What is known of the requests that have no full record. It has no model, and so no price.
    unrecorded: Option<Tokens>,
    context: Option<u64>,
    model: Option<String>,
    facts: Vec<(Time, Fact)>,
    transcript: HeadAndTail,
}

/// Where an agent worked, from one time on.
#[derive(Clone)]
pub struct Place {
    pub from: Time,
    pub cwd: String,
    pub branch: Option<String>,
    /// When the harness noted the branch, if it notes no later change of branch.
    pub noted_once_at: Option<Time>,
}

/// A transcript, without its middle if it is long.
#[derive(Default)]
struct HeadAndTail {
    head: Vec<Entry>,
    tail: VecDeque<(usize, Entry)>,
    bytes: usize,
    left_out: usize,
}

impl PastAgent {
    pub fn add_fact(&mut self, at: Time, fact: Fact) {
        if matches!(fact, Fact::Start(_) | Fact::Prompt { .. } | Fact::ToolStart(_)) {
            self.worked_at = self.worked_at.max(Some(at));
        }
        match fact {
            Fact::Describe(about) => self.describe(about),
            Fact::End { .. } if self.end.as_ref().is_none_or(|(known, _)| *known <= at) => {
                self.end = Some((at, fact));
            }
            Fact::CostTotal(_) => self.facts.push((at, fact)),
            Fact::Start(about) => {
                self.describe(about);
                self.extend_span(at);
            }
            Fact::ModelRequest(request) => {
                self.add_request(at, *request);
                self.extend_span(at);
            }
            Fact::Prompt { .. } | Fact::Reply { .. } => self.add_work(at, fact),
            Fact::ToolStart(ref call) => {
                if let Some(at) = self.call_times.start(&call.id, at) {
                    self.add_work(at, fact);
                }
            }
            Fact::ToolEnd(ref call) => {
                self.is_cancelled |= call.result.as_deref().is_some_and(tells_of_cancel);
                self.add_work(self.call_times.end(&call.id, at), fact);
            }
            _ => {}
        }
    }

    fn add_work(&mut self, at: Time, fact: Fact) {
        if matches!(fact, Fact::Prompt { .. } | Fact::ToolStart(_)) {
            self.is_cancelled = false;
        }
        self.facts.push((at, fact));
        self.extend_span(at);
    }

    /// Notes where a line of the transcript says that the agent is.
    pub fn work_in(&mut self, at: Time, cwd: &str, branch: Option<&str>) {
        let branch = branch.filter(|name| !name.is_empty() && *name != "HEAD");
        let is_known = |last: &Place| last.cwd == cwd && last.branch.as_deref() == branch;
        if cwd.is_empty() || self.moves.last().is_some_and(is_known) {
            return;
        }
        self.cwd = Some(cwd.to_owned());
        self.branch = branch.map(str::to_owned);
        let from = self.moves.last().map_or(at, |last| at.max(last.from.just_after()));
        let branch = self.branch.clone();
        self.moves.push(Place { from, cwd: cwd.to_owned(), branch, noted_once_at: None });
    }

    /// As `work_in`, for a harness that notes the branch only when a conversation begins.
    pub fn begin_in(&mut self, at: Time, cwd: &str, branch: Option<&str>) {
        self.work_in(at, cwd, branch);
        if let Some(place) = self.moves.last_mut() {
            place.noted_once_at.get_or_insert(at);
        }
    }

    /// Everywhere that the agent worked, in order. The first place counts from `began` on.
    pub fn places(&self, began: Time) -> Vec<Place> {
        let mut places = self.moves.clone();
        if let Some(first) = places.first_mut() {
            first.from = first.from.min(began);
        } else if let Some(cwd) = self.cwd.clone() {
            places.push(Place {
                from: began,
                cwd,
                branch: self.branch.clone(),
                noted_once_at: None,
            });
        }
        places
    }

    /// The agent spent more than its requests show, so any cost that includes it is partial.
    pub fn spent_more(&mut self, known_part: Tokens) {
        self.unrecorded = Some(self.unrecorded.unwrap_or_default() + known_part);
    }

    /// The agent's own transcript is gone.
    pub fn mark_gone(&mut self) {
        self.is_gone = true;
        self.spent_more(Tokens::default());
    }

    fn extend_span(&mut self, at: Time) {
        let (first, last) = self.span.unwrap_or((at, at));
        self.span = Some((first.min(at), last.max(at)));
    }

    pub fn describe(&mut self, about: About) {
        if about != About::default() && self.described.last() != Some(&about) {
            self.described.push(about);
        }
    }

    /// Forgets the agent's work so far, which has turned out to be a copy of its parent's.
    pub fn begin_anew(&mut self) {
        let described = std::mem::take(&mut self.described);
        let end = self.end.take();
        *self = Self { described, end, ..Self::default() };
    }

    pub fn end(&mut self, at: Time, status: Ending, reason: Option<String>) {
        self.add_fact(at, Fact::End { status, reason });
    }

    pub fn has_ended(&self) -> bool {
        self.end.as_ref().is_some_and(|(at, _)| Some(*at) >= self.worked_at)
    }

    fn add_request(&mut self, at: Time, request: ModelRequest) {
        self.context = Some(request.charge.tokens.total());
        self.model = request.charge.model.clone().or(self.model.take());
        let key = if request.id.is_empty() { at.0.to_string() } else { request.id.clone() };
        // A request that is written again keeps its first time.
        let (_, known) = self.requests.entry(key).or_insert((at, ModelRequest::default()));
        *known = request;
    }

    /// Clears the context's size. Requests that are sums say nothing of it.
    pub fn forget_context(&mut self) {
        self.context = None;
    }

    /// Adds entries to the agent's transcript. The entries have the texts, so their facts need not.
    pub fn add_entries(&mut self, at: Time, bodies: impl IntoIterator<Item = Body>) {
        for mut body in bodies {
            let fact = match &body {
                Body::Prompt { text } | Body::Reply { text } | Body::Thinking { text }
                    if text.trim().is_empty() =>
                {
                    continue;
                }
                Body::Prompt { text } => Fact::Prompt { text: text::excerpt(text, MESSAGE_BYTES) },
                Body::Reply { text } => Fact::Reply { text: text::headline(text) },
                Body::ToolCall { id, name, summary, .. } => Fact::ToolStart(ToolStart {
                    id: text::label(id),
                    name: text::label(name),
                    summary: text::label(summary),
                    ..ToolStart::default()
                }),
                Body::ToolResult { id, failed, .. } => Fact::ToolEnd(ToolEnd {
                    id: text::label(id),
                    failed: *failed,
                    changed: None,
                    result: None,
                }),
                Body::Thinking { .. } | Body::Notice { .. } => Fact::Alive,
            };
            self.add_fact(at, fact);
            if let Body::ToolResult { text, .. } | Body::Notice { text } = &body {
                self.is_cancelled |= tells_of_cancel(text);
            }
            let bytes = body.texts().iter().map(|text| text.len()).sum();
            self.transcript.push(bytes, Entry { at: Some(at), body });
        }
    }

    /// When the agent was first and last at work, if ever.
    pub fn span(&self) -> Option<(Time, Time)> {
        self.span
    }

    /// The agent's facts and transcript. `session` is the span of all of the session's agents.
    pub fn finish(self, is_main: bool, session: (Time, Time)) -> (Vec<(Time, Fact)>, Vec<Entry>) {
        let (first, last) = if is_main { session } else { self.span.unwrap_or(session) };
        let has_ended = self.has_ended();
        let mut facts = self.facts;

        // Of two descriptions the later counts, so each needs a time of its own.
        let last_model = About { model: self.model, ..About::default() };
        let described = self.described.into_iter().chain([last_model]).map(Fact::Describe);
        facts.extend(first.and_moments_after().zip(described));
        if self.span.is_none() && !is_main {
            return (facts, Vec::new());
        }

        let view = if is_main { None } else { Some(View::Viewer) };
        facts.push((first, Fact::Start(About { cwd: self.cwd, view, ..About::default() })));

        let mut charges = Vec::new();
        for (at, request) in self.requests.into_values() {
            request.charge.clone().add_to(&mut charges);
            facts.push((at, Fact::ModelRequest(Box::new(request))));
        }
        if let Some(tokens) = self.unrecorded {
            let charge = Charge { tokens, ..Charge::default() };
            // Alone, a charge with no tokens would read as zero.
            if !charges.is_empty() || tokens.total() > 0 {
                charges.push(charge.clone());
            }
            let request = ModelRequest { charge, ..ModelRequest::default() };
            facts.push((last.just_after(), Fact::ModelRequest(Box::new(request))));
        }
        let usage = Usage {
            context: self.context,
            context_limit: self.context_limit,
            ..Usage::of(charges)
        };
        facts.push((last, Fact::Usage(usage)));

        if is_main {
            // The main agent ends after the last of its children.
            let ended_at = last.just_after().just_after();
            let end = if self.is_gone {
                Fact::End { status: Ending::Lost, reason: Some(GONE.into()) }
            } else {
                Fact::End { status: Ending::Done, reason: None }
            };
            facts.push((ended_at, end));
            facts.push((ended_at.just_after(), Fact::Seen));
        } else {
            let end = match self.end {
                _ if self.is_cancelled => {
                    Fact::End { status: Ending::Cancelled, reason: Some(CANCELLED.into()) }
                }
                Some((_, end)) if has_ended => end,
                _ => Fact::End { status: Ending::Lost, reason: Some(NO_ENDING.into()) },
            };
            facts.push((last.just_after(), end));
        }
        (facts, self.transcript.entries())
    }
}

impl HeadAndTail {
    fn push(&mut self, bytes: usize, entry: Entry) {
        self.bytes += bytes;
        if self.bytes <= END_BYTES {
            self.head.push(entry);
            return;
        }
        self.tail.push_back((bytes, entry));
        while self.bytes - self.left_out > 2 * END_BYTES
            && let Some((bytes, _)) = self.tail.pop_front()
        {
            self.left_out += bytes;
        }
    }

    fn entries(self) -> Vec<Entry> {
        let mut entries = self.head;
        if self.left_out > 0 {
            let megabytes = self.left_out.div_ceil(1 << 20);
            let text = format!("{megabytes} MB of the transcript were not kept");
            entries.push(Entry { at: None, body: Body::Notice { text } });
        }
        entries.extend(self.tail.into_iter().map(|(_, entry)| entry));
        entries
    }
}
