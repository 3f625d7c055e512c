//! The record in other tools' formats, an agent at a time so that memory stays flat.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::{History, Prices, Recorded, otlp, story};

use super::lines;
use super::summary::Report;
use crate::system::terminal;

/// A request is cut at about this size, well within what collectors accept.
const REQUEST_BYTES: usize = 2 << 20;
const PARENTS_REMEMBERED: usize = 256;

pub struct Export<'a> {
    pub history: &'a History,
    pub prices: &'a Prices,
    pub ids: Vec<AgentId>,
    pub content: bool,
}

impl Export<'_> {
    /// A line for each agent, followed by a line for each of its events.
    pub fn ndjson(&self, now: Time, out: &mut dyn Write) -> Result<()> {
        self.each(|agent, recorded| {
            let costs = self.prices.costs(&self.history.subtree(agent.id)?);
            let report = Report::new(now, agent, costs.first().copied().unwrap_or_default());
            let mut line = json!(report.with_story(recorded));
            (line["v"], line["type"]) = (lines::VERSION.into(), "agent".into());
            let events = recorded.events.iter().map(|event| lines::as_json(event, agent));
            [line].into_iter().chain(events).try_for_each(|line| Ok(writeln!(out, "{line}")?))
        })
    }

    /// Hands over OTLP requests that together hold every span.
    pub fn otlp(&self, mut deliver: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let (mut spans, mut bytes) = (Vec::new(), 0);
        let mut calls: HashMap<AgentId, HashSet<String>> = HashMap::new();
        self.each(|agent, recorded| {
            let main = self.history.ancestors(agent)?.first().unwrap_or(agent).id;
            let spawning_call_known = self.has_spawning_call(agent, &mut calls)?;
            let (cost, content) = (self.prices.cost(agent), self.content);
            let subject =
                otlp::Subject { agent, recorded, cost, main, spawning_call_known, content };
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

    fn has_spawning_call(
        &self,
        agent: &Agent,
        calls: &mut HashMap<AgentId, HashSet<String>>,
    ) -> Result<bool> {
        let Some((parent, call)) = agent.parent.zip(agent.spawned_by.as_ref()) else {
            return Ok(false);
        };
        if !calls.contains_key(&parent) {
            if calls.len() >= PARENTS_REMEMBERED {
                calls.clear();
            }
            let Recorded { events, entries } = self.history.recorded(parent)?;
            let ids = story::calls(&events, &entries).into_iter().map(|call| call.id);
            calls.insert(parent, ids.collect());
        }
        Ok(calls[&parent].contains(call))
    }

    fn each(&self, mut take: impl FnMut(&Agent, &Recorded) -> Result<()>) -> Result<()> {
        let mut progress = terminal::Progress::new("Exporting", "agents", Some(self.ids.len()));
        for &id in &self.ids {
            let Some(agent) = self.history.agent(id)? else { continue };
            let recorded = self.history.recorded(id)?;
            if self.content {
                take(&agent, &recorded)?;
            } else {
                take(&agent.without_content(), &recorded.without_content())?;
            }
            progress.advance(1);
        }
        Ok(())
    }
}
