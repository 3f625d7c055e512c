//! An agent's tool calls, each joined with its result.

use std::collections::{HashMap, HashSet, VecDeque};

use subagents_core::event::Event;
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry};

use crate::story::entries;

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
    entries(events).iter().for_each(|entry| calls.take_event(entry));
    calls.pair_with(transcript);
    for entry in transcript {
        // A shared id cannot say which of its calls is meant.
        if let Body::ToolCall { id, .. } | Body::ToolResult { id, .. } = &entry.body
            && !calls.repeats.contains_key(id)
        {
            calls.take(entry);
        }
    }
    calls.list.sort_by_key(|call| call.started_at);
    calls.list
}

#[derive(Default)]
struct Calls {
    list: Vec<Call>,
    /// Where each id's latest call is.
    places: HashMap<String, usize>,
    /// How often an id was used again.
    repeats: HashMap<String, usize>,
}

impl Calls {
    /// Where a harness gives no id, identical calls share one. Each later one gets a number.
    fn take_event(&mut self, entry: &Entry) {
        if let Body::ToolCall { id, .. } = &entry.body
            && let Some(&place) = self.places.get(id)
            && self.list[place].ended_at.is_some_and(|ended| Some(ended) < entry.at)
        {
            self.places.remove(id);
            *self.repeats.entry(id.clone()).or_default() += 1;
        }
        self.take(entry);
    }

    /// A transcript may have its own ids for the events' calls. Those are matched in order.
    fn pair_with(&mut self, transcript: &[Entry]) {
        let written: Vec<_> = (transcript.iter())
            .filter_map(|entry| match &entry.body {
                Body::ToolCall { id, name, summary, .. } => Some((id, (name, summary))),
                _ => None,
            })
            .collect();
        let ids: HashSet<_> = written.iter().map(|(id, _)| *id).collect();
        let mut unmatched = HashMap::<_, VecDeque<_>>::new();
        for (place, call) in self.list.iter().enumerate().filter(|(_, c)| !ids.contains(&c.id)) {
            unmatched.entry((&call.name, &call.summary)).or_default().push_back(place);
        }
        for (id, shape) in written {
            if !self.places.contains_key(id)
                && let Some(place) = unmatched.get_mut(&shape).and_then(VecDeque::pop_front)
            {
                self.places.insert(id.clone(), place);
            }
        }
    }

    fn take(&mut self, Entry { at, body }: &Entry) {
        let known = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        match body {
            Body::ToolCall { id, name, summary, input, .. } => {
                if let Some(call) = self.get(id) {
                    call.input = known(input).or(call.input.take());
                } else if let Some(started_at) = *at {
                    self.places.insert(id.clone(), self.list.len());
                    let numbered = self.repeats.get(id).map(|n| format!("{id}#{}", n + 1));
                    self.list.push(Call {
                        id: numbered.unwrap_or_else(|| id.clone()),
                        name: name.clone(),
                        summary: summary.clone(),
                        input: known(input),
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
                call.result = known(text).or(call.result.take());
            }
            _ => {}
        }
    }

    fn get(&mut self, id: &str) -> Option<&mut Call> {
        self.list.get_mut(*self.places.get(id)?)
    }
}

#[cfg(test)]
mod tests {
    use subagents_core::event::{Fact, Origin, ToolEnd, ToolStart};

    use super::*;

    /// Calls of `cargo test`, each with its id and whether it failed.
    fn runs(calls: &[(&str, bool)]) -> Vec<Event> {
        let facts = calls.iter().flat_map(|&(id, failed)| {
            let (name, summary) = ("shell".into(), "cargo test".into());
            [
                Fact::ToolStart(ToolStart { id: id.into(), name, summary, ..ToolStart::default() }),
                Fact::ToolEnd(ToolEnd { id: id.into(), failed, ..ToolEnd::default() }),
            ]
        });
        let event = |(fact, at)| Event::new(Time::from_secs(at), Origin::default(), None, fact);
        facts.zip(1..).map(event).collect()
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
