//! One agent's tool calls and questions, and which of them are still open.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::merge::{Latest, Tally, insert_bounded, keep_latest};
use crate::event::{Question, ToolEnd, ToolStart};
use crate::id::fingerprint;
use crate::time::Time;
use crate::tree::{Asked, Tool};
use crate::{is_default, limits, secrets, text};

const FILES_COUNTED: usize = 512;
/// Calls and questions that nothing ever settles must not grow without end.
const OPEN_KEPT: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Work {
    #[serde(skip_serializing_if = "is_default")]
    calls: BTreeMap<String, Span<Call>>,
    #[serde(skip_serializing_if = "is_default")]
    questions: BTreeMap<String, Span<Question>>,
    /// Everything before this is over: the agent said so, or it has been forgotten.
    #[serde(skip_serializing_if = "is_default")]
    settled_before: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    forgotten_before: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Tally,
    /// The time and the `signature` of each of the latest calls.
    #[serde(skip_serializing_if = "is_default")]
    last_calls: Vec<(Time, u32)>,
    /// How often the first of `last_calls` was made just before it, in calls since forgotten.
    #[serde(skip_serializing_if = "is_default")]
    earlier_repeats: usize,
    /// A hash of the path of each file that a call has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<u32>,
}

/// A call or a question, from its opening to its closing. Either may be reported first.
#[derive(Debug, Clone, PartialEq, Deserialize)]
struct Span<T> {
    opening: Latest<T>,
    closed_at: Option<Time>,
}

/// A checkpoint holds the fields as an array, which the derived `Deserialize` reads too.
impl<T: Serialize> Serialize for Span<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.opening, self.closed_at).serialize(serializer)
    }
}

impl<T> Default for Span<T> {
    fn default() -> Self {
        Self { opening: Latest::default(), closed_at: None }
    }
}

impl<T: PartialOrd + Clone> Span<T> {
    fn opened(&self) -> Option<(Time, &T)> {
        self.opening.at().zip(self.opening.get())
    }

    fn last_change(&self) -> Option<Time> {
        self.opening.at().max(self.closed_at)
    }
}

#[derive(Debug, Clone, PartialEq, PartialOrd, Deserialize)]
struct Call {
    name: String,
    summary: String,
    description: Option<String>,
}

/// An array too, like a `Span`.
impl Serialize for Call {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, &self.summary, &self.description).serialize(serializer)
    }
}

impl Call {
    fn is_subject_of(&self, question: &Question) -> bool {
        let Some((name, summary)) = &question.tool else { return false };
        *name == self.name && *summary == self.summary
    }
}

impl Work {
    pub fn start_tool(&mut self, at: Time, tool: &ToolStart) {
        if Some(at) <= self.forgotten_before && !self.calls.contains_key(&tool.id) {
            return;
        }
        let call = Call {
            name: tool.name.clone(),
            summary: tool.summary.clone(),
            description: tool.description.clone(),
        };
        self.calls.entry(tool.id.clone()).or_default().opening.offer(at, &call);
        self.tools.add(at);
        insert_bounded(&mut self.last_calls, (at, signature(tool)), limits::REPEATS);
    }

    pub fn end_tool(&mut self, at: Time, tool: &ToolEnd) {
        self.close_call(at, &tool.id);
        for path in tool.changed.iter().flat_map(|paths| paths.lines()) {
            let file = fingerprint(&[path.as_bytes()]) >> 32;
            insert_bounded(&mut self.files, file as u32, FILES_COUNTED);
        }
    }

    pub fn close_call(&mut self, at: Time, id: &str) {
        keep_latest(&mut self.calls.entry(id.to_owned()).or_default().closed_at, at);
    }

    pub fn ask(&mut self, at: Time, question: &Question) {
        if Some(at) > self.forgotten_before || self.questions.contains_key(&question.key) {
            self.questions.entry(question.key.clone()).or_default().opening.offer(at, question);
        }
    }

    pub fn settle(&mut self, at: Time, key: &str) {
        if key.is_empty() {
            return self.settle_all(at);
        }
        keep_latest(&mut self.questions.entry(key.to_owned()).or_default().closed_at, at);
    }

    pub fn settle_all(&mut self, at: Time) {
        keep_latest(&mut self.settled_before, at);
    }

    pub fn last_call_at(&self) -> Option<Time> {
        self.last_calls.last().map(|(at, _)| *at)
    }

    /// How many times in a row the agent has made its latest call.
    pub fn repeats(&self) -> usize {
        let latest = self.last_calls.last().map(|(_, signature)| signature);
        let newest_first = self.last_calls.iter().rev();
        let mut repeats =
            newest_first.take_while(|(_, signature)| Some(signature) == latest).count();
        if repeats == self.last_calls.len() {
            repeats += self.earlier_repeats;
        }
        repeats.min(limits::REPEATS)
    }

    pub fn running_tool(&self) -> Option<Tool> {
        let open = self.calls.iter().filter(|(_, span)| self.call_is_open(span));
        let (id, span) = open.max_by_key(|(_, span)| span.opening.at())?;
        let (started_at, call) = span.opened()?;
        Some(Tool {
            id: id.clone(),
            name: text::label(&call.name),
            summary: text::label(&call.summary),
            description: call.description.as_deref().map(text::label),
            started_at,
        })
    }

    /// The question that has waited longest.
    pub fn oldest_question(&self) -> Option<Asked> {
        let open = self.questions.values().filter(|span| self.question_is_open(span));
        let (at, question) = open.filter_map(Span::opened).min_by_key(|(at, _)| *at)?;
        Some(Asked {
            key: question.key.clone(),
            text: text::label(&question.text),
            answerable: question.answerable,
            at,
            held_by: question.held_by,
            call: self.call_in_question(question),
        })
    }

    /// The id of the call that a question is about, if just one open call fits.
    fn call_in_question(&self, question: &Question) -> Option<String> {
        let mut fitting = self.calls.iter().filter(|(_, span)| {
            span.opening.get().is_some_and(|call| call.is_subject_of(question))
                && self.call_is_open(span)
        });
        let (id, _) = fitting.next()?;
        if fitting.next().is_some() { None } else { Some(id.clone()) }
    }

    pub fn open_question(&self, key: &str) -> Option<&Question> {
        self.questions.get(key).filter(|span| self.question_is_open(span))?.opening.get()
    }

    fn call_is_open(&self, span: &Span<Call>) -> bool {
        let Some((at, call)) = span.opened() else { return false };
        if self.was_closed(span, at) {
            return false;
        }
        // A denied call never reports its end. The agent's next call shows that it is over.
        let mut questions = self.questions.values().filter_map(Span::opened);
        let was_denied = questions.any(|(asked_at, question)| {
            asked_at >= at && call.is_subject_of(question) && self.moved_on(asked_at, question)
        });
        !was_denied
    }

    fn question_is_open(&self, span: &Span<Question>) -> bool {
        let Some((at, question)) = span.opened() else { return false };
        if self.was_closed(span, at) || self.moved_on(at, question) {
            return false;
        }
        let its_call_ended = self.calls.values().any(|call| {
            call.closed_at > Some(at)
                && call.opening.get().is_some_and(|call| call.is_subject_of(question))
        });
        !its_call_ended
    }

    /// Whether an event has closed the span, either alone or with everything else.
    fn was_closed<T>(&self, span: &Span<T>, opened_at: Time) -> bool {
        span.closed_at >= Some(opened_at) || self.settled_before > Some(opened_at)
    }

    /// Whether the agent has made a call that it could not have made with the question open.
    fn moved_on(&self, asked_at: Time, question: &Question) -> bool {
        question.tool.is_some() && !question.concurrent && self.last_call_at() > Some(asked_at)
    }

    pub fn erase_content(&mut self) {
        for call in self.calls.values_mut().filter_map(|span| span.opening.get_mut()) {
            call.summary.clear();
            call.description = None;
        }
        for question in self.questions.values_mut().filter_map(|span| span.opening.get_mut()) {
            question.text.clear();
            if let Some((_, summary)) = &mut question.tool {
                summary.clear();
            }
        }
    }

    /// Drops what was over before `horizon`, without changing what is open.
    pub fn forget_before(&mut self, horizon: Time) {
        let before = self.clone();
        let last_call = drop_closed(&mut self.calls, horizon, |span| before.call_is_open(span));
        let last_question =
            drop_closed(&mut self.questions, horizon, |span| before.question_is_open(span));
        self.forgotten_before = self.forgotten_before.max(last_call).max(last_question);
        drop_oldest(&mut self.calls, horizon);
        drop_oldest(&mut self.questions, horizon);
        self.tools.fold_before(horizon);

        // Of the forgotten calls, only the last and the number of its repeats can still count.
        let old = self.last_calls.partition_point(|(at, _)| Some(*at) <= self.forgotten_before);
        for [(_, earlier), (_, later)] in self.last_calls[..old].array_windows() {
            self.earlier_repeats = if earlier == later { self.earlier_repeats + 1 } else { 0 };
        }
        self.last_calls.drain(..old.saturating_sub(1));
    }
}

/// The same for two calls only if they are known to have the same tool and arguments.
fn signature(tool: &ToolStart) -> u32 {
    let text = tool.input.as_ref().unwrap_or(&tool.summary);
    let is_whole = !text.is_empty() && !text.ends_with('…') && !text.contains(secrets::MASK);
    let digest = tool.digest.map(u32::to_le_bytes);
    let arguments = match &digest {
        Some(digest) => digest,
        None if is_whole => text.as_bytes(),
        None => tool.id.as_bytes(),
    };
    (fingerprint(&[tool.name.as_bytes(), arguments]) >> 32) as u32
}

/// Drops the spans that closed before `horizon`. Returns the latest opening among those dropped.
fn drop_closed<T: PartialOrd + Clone>(
    spans: &mut BTreeMap<String, Span<T>>,
    horizon: Time,
    is_open: impl Fn(&Span<T>) -> bool,
) -> Option<Time> {
    let mut last_dropped = None;
    spans.retain(|_, span| {
        if is_open(span) {
            return true;
        }
        // A call and its question settle each other, and only one of them may stay. So each
        // is marked as closed in its own right.
        span.closed_at = span.last_change();
        let is_recent = span.closed_at >= Some(horizon);
        if !is_recent {
            last_dropped = last_dropped.max(span.opening.at());
        }
        is_recent
    });
    if spans.is_empty() {
        // An emptied map keeps its first node.
        *spans = BTreeMap::new();
    }
    last_dropped
}

/// Keeps the `OPEN_KEPT` spans that changed last, and every span that has changed since `horizon`.
fn drop_oldest<T: PartialOrd + Clone>(spans: &mut BTreeMap<String, Span<T>>, horizon: Time) {
    let mut changes: Vec<_> = spans.values().map(Span::last_change).collect();
    changes.sort_unstable();
    if let Some(cut) = changes.len().checked_sub(OPEN_KEPT).map(|at| changes[at]) {
        spans.retain(|_, span| span.last_change() >= cut.min(Some(horizon)));
    }
}
