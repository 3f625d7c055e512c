//! One past agent: gathers what its files tell, and gives the facts that a live run would have.

use std::collections::{BTreeMap, VecDeque};

use subagents_core::event::{About, Ending, Fact, ModelRequest, ToolEnd, ToolStart, Usage, View};
use subagents_core::limits::MESSAGE_BYTES;
use subagents_core::transcript::{Body, Entry};
use subagents_core::{Time, text};

use crate::edits::FileCall;

/// Of a longer transcript this much is kept from each end.
const END_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct PastAgent {
    pub cwd: Option<String>,
    /// As the harness noted it then.
    pub branch: Option<String>,
    pub context_limit: Option<u64>,
    pub file_calls: Vec<(Time, FileCall)>,
    span: Option<(Time, Time)>,
    /// An ending before this was not its last.
    worked_at: Option<Time>,
    end: Option<(Time, Fact)>,
    described: Vec<About>,
    requests: BTreeMap<String, (Time, ModelRequest)>,
    context: Option<u64>,
    model: Option<String>,
    facts: Vec<(Time, Fact)>,
    transcript: Ends,
}

#[derive(Default)]
struct Ends {
    head: Vec<Entry>,
    tail: VecDeque<(usize, Entry)>,
    bytes: usize,
    left_out: usize,
}

impl PastAgent {
    pub fn take(&mut self, at: Time, fact: Fact) {
        if matches!(fact, Fact::Start(_) | Fact::Prompt { .. } | Fact::ToolStart(_)) {
            self.worked_at = self.worked_at.max(Some(at));
        }
        match fact {
            Fact::Describe(about) => return self.describe(about),
            Fact::End { .. } if self.end.as_ref().is_none_or(|(known, _)| *known <= at) => {
                return self.end = Some((at, fact));
            }
            Fact::Statement(_) => return self.facts.push((at, fact)),
            Fact::Start(about) => self.describe(about),
            Fact::ModelRequest(request) => self.spend(at, *request),
            Fact::Prompt { .. } | Fact::Reply { .. } | Fact::ToolStart(_) | Fact::ToolEnd(_) => {
                self.facts.push((at, fact));
            }
            _ => return,
        }
        self.span = Some(self.span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
    }

    pub fn describe(&mut self, about: About) {
        if about != About::default() && self.described.last() != Some(&about) {
            self.described.push(about);
        }
    }

    /// All that it has been told of its work so far was a copy of its parent's.
    pub fn begin_anew(&mut self) {
        let (described, end) = (std::mem::take(&mut self.described), self.end.take());
        *self = Self { described, end, ..Self::default() };
    }

    pub fn end(&mut self, at: Time, status: Ending, reason: Option<String>) {
        self.take(at, Fact::End { status, reason });
    }

    pub fn has_ended(&self) -> bool {
        self.end.as_ref().is_some_and(|(at, _)| Some(*at) >= self.worked_at)
    }

    fn spend(&mut self, at: Time, request: ModelRequest) {
        self.context = Some(request.charge.tokens.total());
        self.model = request.charge.model.clone().or(self.model.take());
        let key = if request.id.is_empty() { at.0.to_string() } else { request.id.clone() };
        self.requests.entry(key).or_insert((at, ModelRequest::default())).1 = request;
    }

    /// For requests that are sums, which say nothing of the context's size.
    pub fn forget_context(&mut self) {
        self.context = None;
    }

    /// Takes entries of its transcript. They have the texts, so their facts need not.
    pub fn say(&mut self, at: Time, bodies: impl IntoIterator<Item = Body>) {
        for mut body in bodies {
            let fact = match &body {
                Body::Prompt { text } | Body::Reply { text } | Body::Thinking { text }
                    if text.trim().is_empty() =>
                {
                    continue;
                }
                Body::Prompt { text } => Fact::Prompt { text: text::excerpt(text, MESSAGE_BYTES) },
                Body::Reply { text } => Fact::Reply { text: text::headline(text) },
                Body::ToolCall { id, name, summary, .. } => {
                    let [id, name, summary] = [id, name, summary].map(|it| text::label(it));
                    Fact::ToolStart(ToolStart { id, name, summary, ..ToolStart::default() })
                }
                Body::ToolResult { id, failed, .. } => Fact::ToolEnd(ToolEnd {
                    id: text::label(id),
                    failed: *failed,
                    changed: None,
                    result: None,
                }),
                Body::Thinking { .. } | Body::Notice { .. } => Fact::Alive,
            };
            self.take(at, fact);
            let bytes = body.texts().iter().map(|text| text.len()).sum();
            self.transcript.push(bytes, Entry { at: Some(at), body });
        }
    }

    /// When it was first and last at work, if ever.
    pub fn span(&self) -> Option<(Time, Time)> {
        self.span
    }

    /// Its facts and its transcript. `session` is the span of all of the session's agents.
    pub fn finish(self, is_main: bool, session: (Time, Time)) -> (Vec<(Time, Fact)>, Vec<Entry>) {
        let (first, last) = self.span.filter(|_| !is_main).unwrap_or(session);
        let (has_ended, mut facts) = (self.has_ended(), self.facts);
        // Of two descriptions the later counts, so each needs a time of its own.
        let answered = About { model: self.model, ..About::default() };
        let described = self.described.into_iter().chain([answered]).map(Fact::Describe);
        facts.extend((first.0..).map(Time).zip(described));
        if self.span.is_none() && !is_main {
            return (facts, Vec::new());
        }
        let view = (!is_main).then_some(View::Viewer);
        facts.push((first, Fact::Start(About { cwd: self.cwd, view, ..About::default() })));
        let mut charges = Vec::new();
        for (at, request) in self.requests.into_values() {
            request.charge.clone().add_to(&mut charges);
            facts.push((at, Fact::ModelRequest(Box::new(request))));
        }
        let usage = Usage {
            context: self.context,
            context_limit: self.context_limit,
            ..Usage::of(charges)
        };
        facts.push((last, Fact::Usage(usage)));
        let unended = match is_main {
            true => Fact::End { status: Ending::Done, reason: None },
            false => {
                Fact::End { status: Ending::Lost, reason: Some("its record has no ending".into()) }
            }
        };
        let ended = self.end.filter(|_| !is_main && has_ended);
        let end = Time(last.0 + 1 + i64::from(is_main));
        facts.push((end, ended.map_or(unended, |(_, end)| end)));
        facts.extend(is_main.then_some((Time(end.0 + 1), Fact::Seen)));
        (facts, self.transcript.entries())
    }
}

impl Ends {
    fn push(&mut self, bytes: usize, entry: Entry) {
        self.bytes += bytes;
        if self.bytes <= END_BYTES {
            return self.head.push(entry);
        }
        self.tail.push_back((bytes, entry));
        while self.bytes - self.left_out > 2 * END_BYTES
            && let Some((bytes, _)) = self.tail.pop_front()
        {
            self.left_out += bytes;
        }
    }

    fn entries(self) -> Vec<Entry> {
        let text =
            format!("{} MB of the transcript were not kept", self.left_out.div_ceil(1 << 20));
        let gap = (self.left_out > 0).then_some(Entry { at: None, body: Body::Notice { text } });
        self.head
            .into_iter()
            .chain(gap)
            .chain(self.tail.into_iter().map(|(_, entry)| entry))
            .collect()
    }
}
