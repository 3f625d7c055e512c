//! An agent's tool calls, each joined with its result.

use std::collections::{HashMap, HashSet, VecDeque};

use subagents_core::event::Event;
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry};

use crate::transcript::entries;

/// A tool call joined with its result.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub summary: String,
    pub input: Option<String>,
    pub started_at: Time,
    /// None if no end was reported.
    pub ended_at: Option<Time>,
    pub failed: bool,
    pub result: Option<String>,
}

/// Calls in start order, timed by events. The transcript supplies texts that events lack.
pub fn calls(events: &[Event], transcript: &[Entry]) -> Vec<Call> {
    let mut calls = Calls::default();
    for entry in entries(events) {
        calls.add_from_event(&entry);
    }
    calls.pair_with(transcript);
    for entry in transcript {
        // A shared id cannot say which of its calls is meant.
        if let Body::ToolCall { id, .. } | Body::ToolResult { id, .. } = &entry.body
            && !calls.repeats.contains_key(id)
        {
            calls.add(entry);
        }
    }
    calls.list.sort_by_key(|call| call.started_at);
    calls.list
}

#[derive(Default)]
struct Calls {
    list: Vec<Call>,
    /// By id, the index in `list` of the latest call with that id.
    indexes: HashMap<String, usize>,
    /// How often an id was used again.
    repeats: HashMap<String, usize>,
}

impl Calls {
    /// Where a harness gives no id, identical calls share an id. Each later call gets a number.
    fn add_from_event(&mut self, entry: &Entry) {
        if let Body::ToolCall { id, .. } = &entry.body
            && let Some(&index) = self.indexes.get(id)
            && self.list[index].ended_at.is_some_and(|ended| Some(ended) < entry.at)
        {
            self.indexes.remove(id);
            *self.repeats.entry(id.clone()).or_default() += 1;
        }
        self.add(entry);
    }

    /// A transcript may have its own ids for the events' calls. Such calls are matched by their
    /// name and summary, in order.
    fn pair_with(&mut self, transcript: &[Entry]) {
        let mut transcript_ids = HashSet::new();
        for entry in transcript {
            if let Body::ToolCall { id, .. } = &entry.body {
                transcript_ids.insert(id);
            }
        }

        let mut unmatched = HashMap::<_, VecDeque<_>>::new();
        for (index, call) in self.list.iter().enumerate() {
            if !transcript_ids.contains(&call.id) {
                unmatched.entry((&call.name, &call.summary)).or_default().push_back(index);
            }
        }

        for entry in transcript {
            if let Body::ToolCall { id, name, summary, .. } = &entry.body
                && !self.indexes.contains_key(id)
                && let Some(alike) = unmatched.get_mut(&(name, summary))
                && let Some(index) = alike.pop_front()
            {
                self.indexes.insert(id.clone(), index);
            }
        }
    }

    /// Adds a new call, or fills in what the entry says of a known call.
    fn add(&mut self, entry: &Entry) {
        let Entry { at, body } = entry;
        match body {
            Body::ToolCall { id, name, summary, input, .. } => {
                if let Some(call) = self.get(id) {
                    call.input = non_empty(input).or(call.input.take());
                } else if let Some(started_at) = *at {
                    self.indexes.insert(id.clone(), self.list.len());
                    let numbered = self.repeats.get(id).map(|n| format!("{id}#{}", n + 1));
                    self.list.push(Call {
                        id: numbered.unwrap_or_else(|| id.clone()),
                        name: name.clone(),
                        summary: summary.clone(),
                        input: non_empty(input),
                        started_at,
                        ended_at: None,
                        failed: false,
                        result: None,
                    });
                }
            }
            Body::ToolResult { id, text, failed } => {
                let Some(call) = self.get(id) else { return };
                call.ended_at = call.ended_at.or(at.map(|at| at.max(call.started_at)));
                call.failed |= failed;
                call.result = non_empty(text).or(call.result.take());
            }
            _ => {}
        }
    }

    fn get(&mut self, id: &str) -> Option<&mut Call> {
        self.list.get_mut(*self.indexes.get(id)?)
    }
}

fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.to_owned()) }
}

#[cfg(test)]
mod tests {
    use subagents_core::event::{Fact, Origin, ToolEnd, ToolStart};

    use super::*;

    /// Calls of `cargo test`, each with its id and whether it failed.
    fn runs(calls: &[(&str, bool)]) -> Vec<Event> {
        let mut facts = Vec::new();
        for &(id, failed) in calls {
            facts.push(Fact::ToolStart(ToolStart {
                id: id.into(),
                name: "shell".into(),
                summary: "cargo test".into(),
                ..ToolStart::default()
            }));
            facts.push(Fact::ToolEnd(ToolEnd { id: id.into(), failed, ..ToolEnd::default() }));
        }
        (1..)
            .zip(facts)
            .map(|(at, fact)| Event::new(Time::from_secs(at), Origin::default(), None, fact))
            .collect()
    }

    #[test]
    fn identical_calls_under_one_id_stay_apart_and_are_listed_once() {
        let events = runs(&[("same", true), ("same", false)]);
        let own_ids = entries(&runs(&[("a", true), ("b", false)]));
        for transcript in [Vec::new(), entries(&events), own_ids] {
            let calls = calls(&events, &transcript);
            let told: Vec<_> = calls.iter().map(|call| (call.id.as_str(), call.failed)).collect();
            assert_eq!(told, [("same", true), ("same#2", false)]);
        }
    }

    #[test]
    fn a_call_that_only_the_transcript_has_is_listed() {
        let transcript = entries(&runs(&[("a", false), ("b", false)]));
        assert_eq!(calls(&runs(&[("b", false)]), &transcript).len(), 2);
    }
}
