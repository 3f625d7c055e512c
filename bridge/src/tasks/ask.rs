//! An approval gate: a row waits until a person answers.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use subagents_core::event::{Ending, Fact, Origin, Question};
use subagents_core::registry::GroupId;
use subagents_core::text;

use super::{Tasks, Update};
use crate::door::mailbox::Order;
use crate::door::request::{self, Request};
use crate::present::Present;
use crate::{clock, lookup, process};

/// Tells these questions from a harness's own, which its dialog or its extension settles.
pub const KEY_PREFIX: &str = "ask-";

pub enum Outcome {
    /// With whatever the person added.
    Answered {
        yes: bool,
        text: Option<String>,
    },
    TimedOut,
    /// Its row ended or moved on, or it was withdrawn.
    Dropped,
}

pub struct Gate {
    from: Origin,
    agent: Option<String>,
    question: Question,
    in_full: String,
    /// The row was made for this question, and ends with it.
    own_row: bool,
}

impl Gate {
    /// On the live row `id` of this pane, else on the caller's row, else on a new one.
    pub fn new(question: &str, id: Option<&str>) -> Result<Self> {
        ensure!(!question.trim().is_empty(), "the question is empty");
        let tasks = Tasks { process: process::myself(), ..Tasks::of_caller() };
        let mut pane = Present::load()?.registry.group(GroupId::of(&tasks.from));
        pane.retain(|agent| agent.is_live() && !agent.stand_in);
        let row = match id {
            // A new id must not be taken for the prefix of somebody else's.
            Some(id) => tasks
                .find(&pane, id)
                .ok()
                .filter(|row| id.len() >= 6 || lookup::source_id(row) == Some(id)),
            None => tasks.caller.as_ref(),
        };
        let key = format!("{KEY_PREFIX}{}-{}", std::process::id(), clock::now().0);
        let (from, agent) = match row {
            Some(row) => (row.origin.clone(), row.source_id.clone()),
            None => {
                let (name, id) = (id.or(Some("Question")), id.unwrap_or(&key));
                tasks.update(&Update {
                    id,
                    status: "running",
                    summary: None,
                    name,
                    parent: None,
                })?;
                (tasks.from.clone(), Some(id.to_owned()))
            }
        };
        let (in_full, own_row) = (question.to_owned(), row.is_none());
        Ok(Self {
            from,
            agent,
            question: Question { key, text: text::label(question), ..Question::default() },
            in_full,
            own_row,
        })
    }

    fn request(&self) -> Request<'_> {
        Request { from: &self.from, agent: self.agent.clone(), question: self.question.clone() }
    }

    pub fn wait(&self, limit: Option<Duration>) -> Result<Outcome> {
        let (request, began) = (self.request(), Instant::now());
        request::keep_in_full(request.id(), &self.question.key, &self.in_full);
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
        let request = self.request();
        request::discard(request.id(), &self.question.key);
        let _ = request.record(Fact::Settled { key: self.question.key.clone() });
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
