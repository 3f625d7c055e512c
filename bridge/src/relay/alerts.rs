//! Tells a person of a question, a failure, a passed limit and the end of a turn, once each.

use std::collections::BTreeMap;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use serde::Serialize;
use subagents_core::AgentId;
use subagents_core::event::{Checkout, Process};
use subagents_core::tree::{Agent, State};

use super::notifier::{self, Delivery};
use crate::config::Notify;
use crate::system::System;

/// A background child's end wakes its idle parent again, which is not a second turn.
const TURN_OVER_AFTER: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Alert {
    /// `question`, `failure`, `limit` or `done`.
    pub event: &'static str,
    pub id: AgentId,
    pub name: String,
    pub text: String,
    pub session: Option<String>,
    pub pane: Option<u32>,
    /// Such as `%3`. Tmux is asked for it just before the alert goes out.
    pub tmux_pane: Option<String>,
    pub title: Option<String>,
    pub repo: Option<String>,
    pub branch: Option<String>,
    /// Who and where, for a person.
    #[serde(skip)]
    pub heading: String,
    #[serde(skip)]
    pub server: Option<Process>,
    /// A process in the agent's terminal.
    #[serde(skip)]
    pub terminal: Option<u32>,
}

#[derive(Default)]
pub struct Alerts {
    /// When to deliver each alert, by agent and event.
    due: BTreeMap<(AgentId, &'static str), (Instant, Alert)>,
    /// None if notifications are off.
    notifier: Option<SyncSender<Delivery>>,
}

impl Alerts {
    pub fn new(system: System, settings: &Notify) -> Self {
        let notifier = settings.is_on().then(|| notifier::start(system, settings.clone()));
        Self { notifier, ..Self::default() }
    }

    /// `focused` has the panes of `session` that people are looking at, each with its process.
    pub fn deliver(&mut self, now: Instant, session: &str, focused: BTreeMap<u32, u32>) {
        for alert in self.take_due(now) {
            let is_in_focus = alert.session.as_deref() == Some(session)
                && alert.pane.is_some_and(|pane| focused.contains_key(&pane));
            // A pane in focus speaks for itself, except that it does not say a limit was passed.
            if !is_in_focus || alert.event == "limit" {
                // The warden runs them for an agent that is in no session.
                let runs_programs = alert.server.is_some();
                self.send(Delivery {
                    alert,
                    bell_in: focused.values().next().copied(),
                    runs_programs,
                });
            }
        }
    }

    pub(super) fn send(&self, delivery: Delivery) {
        if let Some(notifier) = &self.notifier {
            let _ = notifier.try_send(delivery);
        }
    }

    /// Schedules the alert, if any, that an agent's change calls for.
    pub fn compare(&mut self, before: Option<&Agent>, agent: &Agent, now: Instant) {
        if agent.state != State::Idle {
            self.due.remove(&(agent.id, "done"));
        }

        let was = before.map(|before| before.state);
        let has_new_question = agent.state == State::Waiting
            && (was != Some(State::Waiting)
                || before.and_then(question_key) != question_key(agent));
        let turn_just_failed = agent.turn_failed && before.is_none_or(|before| !before.turn_failed);
        let just_failed = agent.state == State::Failed && was != Some(State::Failed);
        let turn_just_ended = agent.state == State::Idle
            && agent.is_top_level()
            && !agent.turn_failed
            && matches!(was, Some(State::Running | State::Waiting));

        if has_new_question {
            let question = agent.question.as_ref().map(|question| question.text.as_str());
            let text = question.or(agent.activity.as_deref()).unwrap_or("is waiting for you");
            self.add(agent, "question", text.to_owned(), now);
        } else if turn_just_failed {
            self.due.remove(&(agent.id, "done"));
            let text = agent.reason.as_deref().unwrap_or("its turn failed");
            self.add(agent, "failure", text.to_owned(), now);
        } else if just_failed {
            let text = agent.reason.as_deref().unwrap_or("failed");
            self.add(agent, "failure", text.to_owned(), now);
        } else if turn_just_ended {
            self.add(agent, "done", "has finished its turn".to_owned(), now + TURN_OVER_AFTER);
        }
    }

    pub fn add(&mut self, agent: &Agent, event: &'static str, text: String, at: Instant) {
        let checkout = agent.checkout.as_deref();
        let heading = match checkout {
            Some(checkout) => format!("{} in {}", agent.label(), checkout.line(", ")),
            None => agent.label().to_owned(),
        };
        let alert = Alert {
            event,
            id: agent.id,
            name: agent.name.clone(),
            text,
            session: agent.session.clone(),
            pane: agent.pane,
            tmux_pane: None,
            title: agent.title.clone(),
            repo: checkout.map(Checkout::repo),
            branch: checkout.and_then(|checkout| checkout.branch.clone()),
            heading,
            server: agent.server,
            terminal: agent.terminal().filter(|_pid| agent.is_local()),
        };
        self.due.insert((agent.id, event), (at, alert));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due.values().map(|(at, _)| *at).min()
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<Alert> {
        self.due.extract_if(.., |_, (at, _)| *at <= now).map(|(_, (_, alert))| alert).collect()
    }
}

fn question_key(agent: &Agent) -> Option<&str> {
    Some(&agent.question.as_ref()?.key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(states: &[State]) -> Vec<&'static str> {
        let mut alerts = Alerts::default();
        let now = Instant::now();
        let agents: Vec<_> =
            states.iter().map(|&state| Agent { state, ..Agent::default() }).collect();
        let mut sent = Vec::new();
        for pair in agents.windows(2) {
            alerts.compare(Some(&pair[0]), &pair[1], now);
            sent.extend(alerts.take_due(now));
        }
        sent.extend(alerts.take_due(now + TURN_OVER_AFTER));
        sent.iter().map(|alert| alert.event).collect()
    }

    #[test]
    fn a_turn_that_background_children_keep_waking_ends_once() {
        use State::{Idle, Running};
        assert_eq!(events(&[Running, Idle, Running, Idle, Running, Idle, Idle]), ["done"]);
    }

    #[test]
    fn a_question_and_a_failure_are_told_once_each() {
        use State::{Failed, Running, Waiting};
        let states = [Running, Waiting, Waiting, Running, Failed, Failed];
        assert_eq!(events(&states), ["question", "failure"]);
    }
}
