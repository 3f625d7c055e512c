//! An agent as the viewer takes it.

use std::path::Path;

use subagents_core::event::{Action, Event, Fact, Status, Verb};
use subagents_core::text;
use subagents_core::tree::{self, Agent, State, Tool};
use subagents_history::{Prices, own_transcript_parts};
use subagents_viewer::{Ended, Header, Offer, OpenRequest, RunningTool, Source};

use crate::control::undo;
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
    let ancestors = agent.parent.map(|parent| tree::path(agents, parent)).unwrap_or_default();
    let steering = SteeringMessages::of(events);
    let mut header = Header {
        path: ancestors.iter().chain([&agent]).map(|agent| agent.label().to_owned()).collect(),
        status: Some(match agent.state {
            State::Waiting => Status::Waiting,
            State::Idle => Status::Idle,
            _ => Status::Running,
        }),
        started: Some(agent.started_at),
        ended: ended(agent),
        review: super::offer(undo::check_is_here(agent)),
        facts: facts(agent, prices),
        steering_pending: steering.pending,
        steering_delivered: steering.delivered,
        parent_question: ancestors.first().and_then(|main| open_question(main)),
        ..Header::default()
    };

    if agent.offline {
        header.warnings.push("Its node is offline.".into());
    }
    if agent.cancelling {
        header.warnings.push("Cancelling.".into());
    }
    if let Some(question) = agent.question.clone() {
        header.choices = requests::choices(system, agent.id, &question.key);
        header.request = Some(OpenRequest {
            text: requests::text(system, agent.id, &question.key).unwrap_or(question.text),
            key: question.key,
            answer: Offer::Hidden,
        });
    }
    if let Some(Tool { id, name, summary, started_at, .. }) = agent.tool.as_deref().cloned() {
        let in_question = agent.question.as_ref().and_then(|question| question.call.as_ref());
        let awaits_answer = in_question == Some(&id);
        header.running_tools.push(RunningTool {
            id,
            name,
            summary,
            started: started_at,
            awaits_answer,
        });
    }
    header
}

fn ended(agent: &Agent) -> Option<Ended> {
    Some(Ended { at: agent.ended_at?, status: agent.state.ending()?, reason: agent.reason.clone() })
}

/// The figures and the model, as far as they are known.
fn facts(agent: &Agent, prices: Option<&Prices>) -> Vec<String> {
    let facts = [
        agent.lines.map(|lines| lines.text(true)),
        (agent.tools > 0).then(|| text::plural(agent.tools as usize, "tool")),
        agent.usage.tokens.map(|tokens| format!("{} tokens", text::count(tokens.total()))),
        summary::context(agent).map(|context| format!("context {context}")),
        prices.and_then(|prices| summary::cost_text(prices.cost(agent))),
        agent.model.clone(),
    ];
    facts.into_iter().flatten().collect()
}

/// What a main agent asks, if it is waiting.
fn open_question(main: &Agent) -> Option<String> {
    if main.state != State::Waiting {
        return None;
    }
    Some(main.question.as_ref().map_or("it needs you", |question| &question.text).to_owned())
}

#[derive(Default)]
struct SteeringMessages {
    delivered: Vec<String>,
    pending: Vec<String>,
}

impl SteeringMessages {
    fn of(events: &[Event]) -> Self {
        let mut messages = Self::default();
        for event in events {
            match &event.fact {
                Fact::Action(Action { verb: Verb::Steer, by, text }) if by != Action::BY_NOTICE => {
                    messages.pending.extend(text.clone());
                }
                Fact::Action(Action { verb: Verb::Delivered, .. }) => {
                    messages.delivered.append(&mut messages.pending);
                }
                _ => {}
            }
        }
        messages
    }
}

/// The harness's own transcript, if it is on this machine, exists, and can be read by us.
pub fn transcript(agent: &Agent) -> Option<Source> {
    if !agent.is_local() {
        return None;
    }
    let parts = own_transcript_parts(agent);
    if !parts.iter().any(|(path, _)| Path::new(path).is_file()) {
        return None;
    }
    Some(Source::parts(parts, store::parser(&agent.origin.harness)?))
}
