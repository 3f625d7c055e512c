//! An approval question: a row waits until a person answers.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use subagents_core::event::{Ending, Fact, Origin, Question};
use subagents_core::registry::GroupId;
use subagents_core::tree::Asked;
use subagents_core::wire::Order;
use subagents_core::{Agent, text};

use super::{Tasks, Update};
use crate::control::open_request::OpenRequest;
use crate::store::{LiveRegistry, lookup, requests};
use crate::system::{System, process};

pub enum Outcome {
    Answered {
        yes: bool,
        /// Whatever the person added.
        text: Option<String>,
    },
    TimedOut,
    /// The question's row ended or moved on, or the question was withdrawn.
    Dropped,
}

pub struct OpenQuestion {
    request: OpenRequest,
    in_full: String,
    /// The row was made for this question, and ends with it.
    own_row: bool,
}

impl OpenQuestion {
    /// The question goes on the live row `id` of this pane, or without `id` on the caller's row. If
    /// there is no such row, it gets a new one.
    pub fn new(system: System, question: &str, id: Option<&str>) -> Result<Self> {
        ensure!(!question.trim().is_empty(), "the question is empty");
        let tasks = Tasks { process: process::myself(), ..Tasks::of_caller(system) };
        let mut pane = LiveRegistry::load(system)?.registry.group(GroupId::of(&tasks.from));
        pane.retain(|agent| agent.is_live() && !agent.is_stand_in);
        let row = match id {
            Some(id) => tasks.find(&pane, id).ok().filter(|row| is_named(row, id)),
            None => tasks.caller.as_ref(),
        };

        let key = format!("{}{}-{}", Asked::OWN_PREFIX, std::process::id(), system.now().0);
        let (from, agent) = if let Some(row) = row {
            (Origin::clone(&row.origin), row.source_id.clone())
        } else {
            let update = Update {
                id: id.unwrap_or(&key).to_owned(),
                status: "running".to_owned(),
                name: Some(id.unwrap_or("Question").to_owned()),
                ..Update::default()
            };
            tasks.update(&update)?;
            (tasks.from.clone(), Some(update.id))
        };

        let in_full = question.to_owned();
        let question = Question { key, text: text::label(question), ..Question::default() };
        let request = OpenRequest { system, from, agent, question };
        Ok(Self { request, in_full, own_row: row.is_none() })
    }

    pub fn wait(&self, limit: Option<Duration>) -> Result<Outcome> {
        let began = Instant::now();
        let request = &self.request;
        let key = &request.question.key;
        requests::keep(request.system, request.id(), key, &self.in_full, &Default::default());

        let answer = request.wait(limit);
        self.close(if matches!(answer, Ok(Some(_))) { Ending::Done } else { Ending::Cancelled });
        Ok(match answer? {
            Some(Order::Answer { allow, text, .. }) => Outcome::Answered { yes: allow, text },
            _ if limit.is_some_and(|limit| began.elapsed() >= limit) => Outcome::TimedOut,
            _ => Outcome::Dropped,
        })
    }

    /// Takes the question down, which also ends a `wait` on another thread.
    pub fn close(&self, status: Ending) {
        let request = &self.request;
        requests::discard(request.system, request.id(), &request.question.key);
        let _ = request.record(Fact::Settled { key: request.question.key.clone() });
        if self.own_row {
            let _ = request.record(Fact::End { status, reason: None });
        }
    }
}

/// A new task's short id must not be taken for the prefix of somebody else's id.
fn is_named(row: &Agent, id: &str) -> bool {
    id.len() >= 6 || lookup::source_id(row) == Some(id)
}

pub fn seconds(text: &str) -> Result<Duration> {
    let limit =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or_else(|| anyhow::anyhow!("it must be a number of seconds, 0 or more"))
}
