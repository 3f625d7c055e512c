//! The lifecycle of hook events that several harnesses share: a session starts, prompts begin
//! turns, calls run, children start and stop. Each step's facts, and the orders that its reply can
//! carry, are decided here. An adapter picks the step, and reads its harness's own fields.

use subagents_core::event::{About, Ending, Fact, Status};

use super::{HookReport, OrderPoint};
use crate::facts::Facts;

/// What a harness lets a hook's reply do.
pub struct Dialect {
    /// The events that `setup` subscribes to.
    pub events: &'static [&'static str],
    /// The reply to a prompt's hook can add a message to the prompt.
    pub steers_at_prompt: bool,
    /// The reply to a turn's end can make the main agent work on.
    pub steers_at_turn_end: bool,
    pub cancel: Cancel,
}

/// What the reply before a cancelled child's call does.
#[derive(PartialEq)]
pub enum Cancel {
    EndsChild,
    DeniesCall,
}

/// Builds the report of one hook event.
pub struct Lifecycle<'a> {
    dialect: &'a Dialect,
    /// The child that the event is about. None for the main agent.
    pub child: Option<&'a str>,
    pub facts: Facts,
    order_point: Option<OrderPoint>,
}

impl<'a> Lifecycle<'a> {
    pub fn new(dialect: &'a Dialect, child: Option<&'a str>) -> Self {
        Self { dialect, child, facts: Facts::default(), order_point: None }
    }

    /// Adds a fact about the agent that the event is about.
    pub fn push(&mut self, fact: Fact) {
        self.facts.push(self.child, fact);
    }

    /// `source` is the harness's reason for the start.
    pub fn session_started(&mut self, source: &str, about: About) {
        // Compaction restarts the session in the middle of a turn.
        if source == "compact" {
            self.push(Fact::Describe(about));
        } else {
            self.push(Fact::Start(about));
            self.push(Fact::Status(Status::Idle));
        }
    }

    pub fn session_ended(&mut self) {
        self.push(Fact::End { status: Ending::Done, reason: None });
    }

    /// `prompt` is None if the harness itself began the turn.
    pub fn turn_started(&mut self, prompt: Option<String>) {
        self.push(Fact::Status(Status::Running));
        if let Some(text) = prompt {
            self.push(Fact::Prompt { text });
        }
        if self.dialect.steers_at_prompt {
            self.order_point = Some(OrderPoint::Steer);
        }
    }

    /// A cancelled child is stopped at its next call.
    pub fn call_starting(&mut self) {
        if self.child.is_none() {
            return;
        }
        self.order_point = Some(match self.dialect.cancel {
            Cancel::EndsChild => OrderPoint::Cancel,
            Cancel::DeniesCall => OrderPoint::Deny,
        });
    }

    /// A message reaches the model together with the call's result.
    pub fn call_returned(&mut self) {
        self.order_point = Some(OrderPoint::Steer);
    }

    pub fn permission_requested(&mut self, request: OrderPoint) {
        self.order_point = Some(request);
    }

    pub fn replied(&mut self, last_message: Option<String>) {
        if let Some(text) = last_message {
            self.push(Fact::Reply { text });
        }
    }

    pub fn turn_ended(&mut self, last_message: Option<String>) {
        self.replied(last_message);
        self.push(Fact::Status(Status::Idle));
        if self.dialect.steers_at_turn_end {
            self.order_point = Some(OrderPoint::Continue);
        }
    }

    pub fn child_finished(&mut self, last_message: Option<String>) {
        self.replied(last_message);
        self.push(Fact::End { status: Ending::Done, reason: None });
        // A child whose calls were only denied ends in the usual way, and its cancel ends here.
        if self.dialect.cancel == Cancel::DeniesCall {
            self.order_point = Some(OrderPoint::End { replaces_result: false });
        }
    }

    /// An error ends a child, but only the current turn of a main agent.
    pub fn failed(&mut self, reason: Option<String>) {
        self.push(match self.child {
            Some(_) => Fact::End { status: Ending::Failed, reason },
            None => Fact::TurnFailed { reason },
        });
    }

    /// The main agent is at its prompt. Some turns end with no other sign.
    pub fn went_idle(&mut self) {
        self.facts.push(None, Fact::Status(Status::Idle));
    }

    /// Skips an event that says nothing. `doctor` hears of it unless we subscribed to it.
    pub fn ignore(&mut self, event: &str) {
        self.facts.ignore(event, self.dialect.events);
    }

    pub fn into_report(self, root: &str) -> HookReport {
        let order_point = self.order_point.map(|point| (self.child.map(str::to_owned), point));
        HookReport { order_point, ..HookReport::new(root, self.facts) }
    }
}
