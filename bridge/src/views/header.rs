//! An agent as the viewer takes it.

use std::path::Path;

use subagents_core::event::{Action, Event, Fact, Status, Verb};
use subagents_core::text;
use subagents_core::tree::{self, Agent, State, Tool};
use subagents_history::Prices;
use subagents_viewer::{Ended, Header, Offer, Request, RunningTool, Source};

use crate::reports::summary;
use crate::store::{self, requests};
use crate::system::System;

/// A header that offers no action. `agents` holds at least the agent's ancestors.
pub fn header(
    system: System,
    agent: &Agent,
    agents: &[Agent],
    events: &[Event],
    prices: Option<&Prices>,
) -> Header {
    let tokens = agent.usage.tokens.map(|tokens| format!("{} tokens", text::count(tokens.total())));
    let context = summary::context(agent).map(|context| format!("context {context}"));
    let cost = prices.and_then(|prices| summary::known(prices.cost(agent)));
    let tools = Some(text::plural(agent.tools as usize, "tool")).filter(|_| agent.tools > 0);
    let lines = agent.lines.map(|lines| lines.text(true));
    let ancestors = agent.parent.map(|parent| tree::path(agents, parent)).unwrap_or_default();
    let (steering_delivered, steering_pending) = steering(events);
    let warnings = [(agent.offline, "Its node is offline."), (agent.cancelling, "Cancelling.")];
    let waiting_main = ancestors.first().filter(|main| main.state == State::Waiting);
    let question = |main: &Agent| Some(main.question.as_ref()?.text.clone());
    let running = |Tool { id, name, summary, started_at: started, .. }| RunningTool {
        id,
        name,
        summary,
        started,
    };
    Header {
        path: ancestors.iter().chain([&agent]).map(|agent| agent.label().to_owned()).collect(),
        status: Some(match agent.state {
            State::Waiting => Status::Waiting,
            State::Idle => Status::Idle,
            _ => Status::Running,
        }),
        started: Some(agent.started_at),
        ended: (agent.ended_at.zip(agent.state.ending())).map(|(at, status)| Ended {
            at,
            status,
            reason: agent.reason.clone(),
        }),
        changes: Offer::Available,
        facts: [lines, tools, tokens, context, cost, agent.model.clone()]
            .into_iter()
            .flatten()
            .collect(),
        warnings: warnings.iter().filter(|it| it.0).map(|(_, text)| (*text).into()).collect(),
        steering_pending,
        steering_delivered,
        parent_question: waiting_main.map(|main| question(main).unwrap_or("it needs you".into())),
        choices: (agent.question.as_ref())
            .map(|asked| requests::choices(system, agent.id, &asked.key))
            .unwrap_or_default(),
        request: agent.question.clone().map(|asked| Request {
            text: requests::text(system, agent.id, &asked.key).unwrap_or(asked.text),
            key: asked.key,
            answer: Offer::Hidden,
        }),
        running_tools: Vec::from_iter(agent.tool.clone().map(running)),
        ..Header::default()
    }
}

/// The steering messages that have reached the agent, and those that have not.
fn steering(events: &[Event]) -> (Vec<String>, Vec<String>) {
    let (mut delivered, mut pending) = (Vec::new(), Vec::new());
    for event in events {
        match &event.fact {
            Fact::Action(Action { verb: Verb::Steer, text, .. }) => pending.extend(text.clone()),
            Fact::Action(Action { verb: Verb::Delivered, .. }) => delivered.append(&mut pending),
            _ => {}
        }
    }
    (delivered, pending)
}

/// The harness's own transcript, if it is on this machine, exists, and can be read by us.
pub fn transcript(agent: &Agent) -> Option<Source> {
    let parts = agent.record_parts();
    let exists = agent.is_local() && parts.iter().any(|(path, _)| Path::new(path).is_file());
    Some(Source::parts(parts, store::parser(&agent.origin.harness).filter(|_| exists)?))
}
