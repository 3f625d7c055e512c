//! The history in other tools' formats, an agent at a time so that memory stays flat.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::event::{Event, Fact};
use subagents_core::{Agent, AgentId, Time, text};
use subagents_history::{Prices, Recorded, otlp, transcript};

use super::lines;
use super::sharing::{Content, Sharing};
use super::summary::Report;
use crate::system::terminal;

/// An OTLP request is cut at about this size, well within what collectors accept.
const REQUEST_BYTES: usize = 2 << 20;
const PARENTS_REMEMBERED: usize = 256;

pub struct Export<'a> {
    pub sharing: Sharing<'a>,
    pub prices: &'a Prices,
    pub ids: Vec<AgentId>,
}

impl Export<'_> {
    /// A line for each agent, followed by a line for each of its events.
    pub fn ndjson(&self, now: Time, out: &mut dyn Write) -> Result<()> {
        self.visit_agents(|agent, recorded| {
            let history = self.sharing.history;
            let costs = history.costs(&history.subtree(agent.id)?, self.prices)?;
            let report = Report::new(now, agent, costs.first().copied().unwrap_or_default());
            let mut line = json!(report.with_transcript(recorded));
            line["v"] = lines::VERSION.into();
            line["type"] = "agent".into();
            writeln!(out, "{line}")?;

            // Such an event only says that a call was watched.
            let says_nothing =
                |fact: &Fact| matches!(fact, Fact::Edited(edited) if edited.files.is_empty());
            for event in recorded.events.iter().filter(|event| !says_nothing(&event.fact)) {
                writeln!(out, "{}", self.event_as_json(event, agent)?)?;
            }
            Ok(())
        })
    }

    /// As `logs --json` gives it, except that edits and undos lose their hashes.
    fn event_as_json(&self, event: &Event, agent: &Agent) -> Result<Value> {
        let mut line = lines::as_json(event, agent);
        match &event.fact {
            Fact::Edited(edited) => {
                let files = self.sharing.edited_files(agent, edited)?;
                line["data"] = json!({"call": edited.call, "files": files});
            }
            Fact::Undone(undone) => {
                let paths: Vec<_> = undone.edits.keys().map(|path| text::label(path)).collect();
                line["data"] = json!({"by": undone.by, "redo": undone.is_redo, "paths": paths});
            }
            _ => {}
        }
        Ok(line)
    }

    /// Hands over OTLP requests that together hold every span.
    pub fn otlp(&self, mut deliver: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let mut spans = Vec::new();
        let mut bytes = 0;
        let mut calls_by_parent = HashMap::new();
        self.visit_agents(|agent, recorded| {
            let main = self.sharing.history.main_of(agent)?.id;
            let spawning_call_known = self.has_spawning_call(agent, &mut calls_by_parent)?;
            let cost = self.sharing.history.cost(agent, self.prices)?;
            let content = self.sharing.content == Content::Masked;
            let subject = otlp::Subject {
                agent,
                recorded,
                cost,
                main,
                spawning_call_known,
                includes_content: content,
            };
            for span in otlp::spans(&subject) {
                if bytes > REQUEST_BYTES {
                    deliver(otlp::request(&std::mem::take(&mut spans)))?;
                    bytes = 0;
                }
                bytes += span.to_string().len();
                spans.push(span);
            }
            Ok(())
        })?;
        deliver(otlp::request(&spans))
    }

    /// Whether the history has the parent's call that started this agent. `calls_by_parent` is a
    /// cache of call ids.
    fn has_spawning_call(
        &self,
        agent: &Agent,
        calls_by_parent: &mut HashMap<AgentId, HashSet<String>>,
    ) -> Result<bool> {
        let Some(parent) = agent.parent else { return Ok(false) };
        let Some(spawning_call) = &agent.spawned_by else { return Ok(false) };
        if !calls_by_parent.contains_key(&parent) {
            if calls_by_parent.len() >= PARENTS_REMEMBERED {
                calls_by_parent.clear();
            }
            let Recorded { events, entries } = self.sharing.history.recorded(parent)?;
            let ids = transcript::calls(&events, &entries).into_iter().map(|call| call.id);
            calls_by_parent.insert(parent, ids.collect());
        }
        Ok(calls_by_parent[&parent].contains(spawning_call))
    }

    /// Hands over each agent as it may be shared.
    fn visit_agents(&self, mut visit: impl FnMut(&Agent, &Recorded) -> Result<()>) -> Result<()> {
        let mut progress = terminal::Progress::new("Exporting", "agents", Some(self.ids.len()));
        for &id in &self.ids {
            let Some(agent) = self.sharing.history.agent(id)? else { continue };
            let shared = self.sharing.share(&agent)?;
            visit(&shared.agent, &shared.recorded)?;
            progress.advance(1);
        }
        Ok(())
    }
}
