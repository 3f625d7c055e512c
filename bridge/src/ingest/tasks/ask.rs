//! An approval question: a row waits until a person answers.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use subagents_core::event::{Ending, Fact, Question};
use subagents_core::registry::GroupId;
use subagents_core::text;
use subagents_core::tree::Asked;
use subagents_core::wire::Order;

use super::{Tasks, Update};
use crate::control::open_request::OpenRequest;
use crate::store::{LiveRegistry, lookup, requests};
use crate::system::{System, process};

pub enum Outcome {
    // With whatever the person added.
    Answered {
        yes: bool,
        text: Option<String>,
    },
    TimedOut,
    /// Its row ended or moved on, or it was withdrawn.
    Dropped,
}

pub struct OpenQuestion {
    request: OpenRequest,
    in_full: String,
    /// The row was made for this question, and ends with it.
    own_row: bool,
}

impl OpenQuestion {
    /// On the live row `id` of this pane, else on the caller's row, else on a new one.
    pub fn new(system: System, question: &str, id: Option<&str>) -> Result<Self> {
        ensure!(!question.trim().is_empty(), "the question is empty");
        let tasks = Tasks { process: process::myself(), ..Tasks::of_caller(system) };
        let mut pane = LiveRegistry::load(system)?.registry.group(GroupId::of(&tasks.from));
        pane.retain(|agent| agent.is_live() && !agent.stand_in);
        // A new id must not be taken for the prefix of somebody else's.
        let is_named = |row, id: &str| id.len() >= 6 || lookup::source_id(row) == Some(id);
        let row = match id {
            Some(id) => tasks.find(&pane, id).ok().filter(|row| is_named(row, id)),
            None => tasks.caller.as_ref(),
        };
        let key = format!("{}{}-{}", Asked::OWN_PREFIX, std::process::id(), system.now().0);
        let (from, agent) = match row {
            Some(row) => (row.origin.clone(), row.source_id.clone()),
            None => {
                let (name, id) = (Some(id.unwrap_or("Question").into()), id.unwrap_or(&key));
                let update =
                    Update { id: id.into(), status: "running".into(), ..Update::default() };
                tasks.update(&Update { name, ..update })?;
                (tasks.from.clone(), Some(id.to_owned()))
            }
        };
        let (in_full, own_row) = (question.to_owned(), row.is_none());
        let question = Question { key, text: text::label(question), ..Question::default() };
        Ok(Self { request: OpenRequest { system, from, agent, question }, in_full, own_row })
    }

    pub fn wait(&self, limit: Option<Duration>) -> Result<Outcome> {
        let (request, began) = (&self.request, Instant::now());
        requests::keep(
            request.system,
            request.id(),
            &request.question.key,
            &self.in_full,
            &Default::default(),
        );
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

pub fn seconds(text: &str) -> Result<Duration> {
    let limit =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or_else(|| anyhow::anyhow!("it must be a number of seconds, 0 or more"))
}
