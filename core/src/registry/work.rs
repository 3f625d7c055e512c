//! One agent's tool calls and questions, and which of them are still open.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
    #[serde(skip_serializing_if = "is_default")]
    last_calls: Vec<(Time, u32)>,
    /// How often the first of `last_calls` was made just before it, in calls since forgotten.
    #[serde(skip_serializing_if = "is_default")]
    earlier_repeats: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Span<T>(Latest<T>, Option<Time>);

impl<T> Default for Span<T> {
    fn default() -> Self {
        Self(Latest::default(), None)
    }
}

impl<T: PartialOrd + Clone> Span<T> {
    fn opened(&self) -> Option<(Time, &T)> {
        self.0.at().zip(self.0.get())
    }

    fn last_change(&self) -> Option<Time> {
        self.0.at().max(self.1)
    }
}

#[derive(Debug, Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Call(String, String, Option<String>);

impl Work {
    pub fn start_tool(&mut self, at: Time, tool: &ToolStart) {
        if Some(at) <= self.forgotten_before && !self.calls.contains_key(&tool.id) {
            return;
        }
        let call = Call(tool.name.clone(), tool.summary.clone(), tool.description.clone());
        self.calls.entry(tool.id.clone()).or_default().0.offer(at, &call);
        self.tools.add(at);
        insert_bounded(&mut self.last_calls, (at, shape(tool)), limits::REPEATS);
    }

    pub fn end_tool(&mut self, at: Time, tool: &ToolEnd) {
        self.close_call(at, &tool.id);
        if let Some(path) = &tool.changed {
            let file = fingerprint(&[path.as_bytes()]) >> 32;
            insert_bounded(&mut self.files, file as u32, FILES_COUNTED);
        }
    }

    pub fn close_call(&mut self, at: Time, id: &str) {
        keep_latest(&mut self.calls.entry(id.to_owned()).or_default().1, at);
    }

    pub fn ask(&mut self, at: Time, question: &Question) {
        if Some(at) > self.forgotten_before || self.questions.contains_key(&question.key) {
            self.questions.entry(question.key.clone()).or_default().0.offer(at, question);
        }
    }

    pub fn settle(&mut self, at: Time, key: &str) {
        if key.is_empty() {
            return self.settle_all(at);
        }
        keep_latest(&mut self.questions.entry(key.to_owned()).or_default().1, at);
    }

    pub fn settle_all(&mut self, at: Time) {
        keep_latest(&mut self.settled_before, at);
    }

    pub fn last_call_at(&self) -> Option<Time> {
        self.last_calls.last().map(|(at, _)| *at)
    }

    /// How many times in a row it has made its latest call.
    pub fn repeats(&self) -> usize {
        let shapes = self.last_calls.iter().rev().map(|(_, shape)| shape);
        let kept = shapes.clone().take_while(|shape| Some(*shape) == shapes.clone().next()).count();
        let earlier = if kept == self.last_calls.len() { self.earlier_repeats } else { 0 };
        (kept + earlier).min(limits::REPEATS)
    }

    pub fn running_tool(&self) -> Option<Tool> {
        let open = self.calls.iter().filter(|(_, span)| self.call_is_open(span));
        let opened = open.filter_map(|(id, span)| Some((span.opened()?, id)));
        let ((started_at, Call(name, summary, description)), id) =
            opened.max_by_key(|((at, _), _)| *at)?;
        Some(Tool {
            id: id.clone(),
            name: text::label(name),
            summary: text::label(summary),
            description: description.as_deref().map(text::label),
            started_at,
        })
    }

    /// The question that has waited longest.
    pub fn open_question(&self) -> Option<Asked> {
        let open = self.questions.values().filter(|span| self.question_is_open(span));
        let (at, question) = open.filter_map(Span::opened).min_by_key(|(at, _)| *at)?;
        Some(Asked {
            key: question.key.clone(),
            text: text::label(&question.text),
            answerable: question.answerable,
            at,
        })
    }

    pub fn is_asking(&self, key: &str) -> bool {
        self.questions.get(key).is_some_and(|span| self.question_is_open(span))
    }

    fn call_is_open(&self, span: &Span<Call>) -> bool {
        let Some((at, call)) = span.opened() else { return false };
        // A denied call never reports its end. The agent's next call shows that it is over.
        let denied =
            self.questions.values().filter_map(Span::opened).any(|(asked_at, question)| {
                asked_at >= at && call.matches(question) && self.moved_on(asked_at, question)
            });
        span.1 < Some(at) && Some(at) >= self.settled_before && !denied
    }

    fn question_is_open(&self, span: &Span<Question>) -> bool {
        let Some((at, question)) = span.opened() else { return false };
        let its_call_ended = self.calls.values().any(|call| {
            call.1 > Some(at) && call.opened().is_some_and(|(_, call)| call.matches(question))
        });
        let moved_on = self.moved_on(at, question);
        span.1 < Some(at) && Some(at) >= self.settled_before && !its_call_ended && !moved_on
    }

    fn moved_on(&self, asked_at: Time, question: &Question) -> bool {
        question.tool.is_some() && !question.concurrent && self.last_call_at() > Some(asked_at)
    }

    pub fn erase_content(&mut self) {
        for Call(_, summary, description) in self.calls.values_mut().filter_map(|c| c.0.get_mut()) {
            (*summary, *description) = (String::new(), None);
        }
        for question in self.questions.values_mut().filter_map(|span| span.0.get_mut()) {
            question.text.clear();
            question.tool.iter_mut().for_each(|(_, summary)| summary.clear());
        }
    }

    /// Drops what was over before `horizon`, without changing what is open.
    pub fn forget_before(&mut self, horizon: Time) {
        let before = self.clone();
        let mut floor = self.forgotten_before;
        let mut keep = |opened: Option<Time>, changed: Option<Time>, open: bool| {
            let kept = open || changed >= Some(horizon);
            floor = floor.max(opened.filter(|_| !kept));
            kept
        };
        // A call and its question settle each other, so what stays is closed in its own right.
        self.calls.retain(|_, span| {
            let open = before.call_is_open(span);
            span.1 = span.1.max(span.0.at().filter(|_| !open));
            keep(span.0.at(), span.last_change(), open)
        });
        self.questions.retain(|_, span| {
            let open = before.question_is_open(span);
            span.1 = span.1.max(span.0.at().filter(|_| !open));
            keep(span.0.at(), span.last_change(), open)
        });
        self.forgotten_before = floor;
        drop_oldest(&mut self.calls, horizon);
        drop_oldest(&mut self.questions, horizon);
        self.tools.fold_before(horizon);
        // Of the forgotten calls, only the last and the number of its repeats can still count.
        let old = self.last_calls.partition_point(|(at, _)| Some(*at) <= floor);
        for pair in self.last_calls[..old].windows(2) {
            let is_repeat = pair[0].1 == pair[1].1;
            self.earlier_repeats = if is_repeat { self.earlier_repeats + 1 } else { 0 };
        }
        self.last_calls.drain(..old.saturating_sub(1));
    }
}

/// The same for two calls only if they are known to have the same tool and arguments.
fn shape(tool: &ToolStart) -> u32 {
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

fn drop_oldest<T: PartialOrd + Clone>(spans: &mut BTreeMap<String, Span<T>>, horizon: Time) {
    let mut changes: Vec<_> = spans.values().map(Span::last_change).collect();
    changes.sort_unstable();
    if let Some(cut) = changes.len().checked_sub(OPEN_KEPT).map(|at| changes[at]) {
        spans.retain(|_, span| span.last_change() >= cut.min(Some(horizon)));
    }
}

impl Call {
    fn matches(&self, question: &Question) -> bool {
        question.tool.as_ref().is_some_and(|(name, summary)| *name == self.0 && *summary == self.1)
    }
}
