//! Tells a person of a question, a failure, a passed limit and the end of a turn: once each.

use std::collections::BTreeMap;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use serde::Serialize;
use subagents_core::AgentId;
use subagents_core::event::Checkout;
use subagents_core::tree::{Agent, State};

use super::notifier;
use crate::config::Notify;
use crate::system::System;

/// A background child's end wakes its idle parent again, which is not a second turn.
const TURN_OVER_AFTER: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Alert {
    pub event: &'static str,
    pub id: AgentId,
    pub name: String,
    pub text: String,
    pub session: Option<String>,
    pub pane: Option<u32>,
    pub title: Option<String>,
    pub repo: Option<String>,
    pub branch: Option<String>,
    /// Who and where, for a person.
    #[serde(skip)]
    pub heading: String,
}

#[derive(Default)]
pub struct Alerts {
    /// By agent and event.
    due: BTreeMap<(AgentId, &'static str), (Instant, Alert)>,
    /// Takes each alert with the processes of the panes that are in focus.
    notifier: Option<SyncSender<(Alert, Vec<u32>)>>,
}

impl Alerts {
    pub fn new(system: System, settings: &Notify) -> Self {
        let notifier = settings.is_on().then(|| notifier::start(system, settings.clone()));
        Self { notifier, ..Self::default() }
    }

    /// `focused` has the panes of `session` that people are looking at, each with its process.
    pub fn deliver(&mut self, now: Instant, session: &str, focused: BTreeMap<u32, u32>) {
        for alert in self.take_due(now) {
            let pane = alert.pane.filter(|_| alert.session.as_deref() == Some(session));
            if let Some(notifier) = &self.notifier
                // Nothing in the pane says that a limit was passed.
                && (alert.event == "limit" || pane.is_none_or(|pane| !focused.contains_key(&pane)))
            {
                let _ = notifier.try_send((alert, focused.values().copied().collect()));
            }
        }
    }

    pub fn compare(&mut self, before: Option<&Agent>, agent: &Agent, now: Instant) {
        let was = before.map(|before| before.state);
        let key = |agent: &Agent| agent.question.as_ref().map(|question| question.key.clone());
        if agent.state != State::Idle {
            self.due.remove(&(agent.id, "done"));
        }
        let (event, text, at) = match agent.state {
            State::Waiting if was != Some(State::Waiting) || before.and_then(key) != key(agent) => {
                let asked = agent.question.as_ref().map(|question| question.text.clone());
                let asked = asked.or(agent.activity.clone());
                ("question", asked.unwrap_or("is waiting for you".into()), now)
            }
            _ if agent.turn_failed && before.is_none_or(|before| !before.turn_failed) => {
                self.due.remove(&(agent.id, "done"));
                ("failure", agent.reason.clone().unwrap_or("its turn failed".into()), now)
            }
            State::Failed if was != Some(State::Failed) => {
                ("failure", agent.reason.clone().unwrap_or("failed".into()), now)
            }
            State::Idle
                if agent.parent.is_none()
                    && !agent.turn_failed
                    && matches!(was, Some(State::Running | State::Waiting)) =>
            {
                ("done", "has finished its turn".into(), now + TURN_OVER_AFTER)
            }
            _ => return,
        };
        self.add(agent, event, text, at);
    }

    pub fn add(&mut self, agent: &Agent, event: &'static str, text: String, at: Instant) {
        let Agent { id, name, session, pane, title, checkout, .. } = agent.clone();
        let place = checkout.as_ref().map(|it| format!(" in {}", it.line(", ")));
        let heading = agent.label().to_owned() + &place.unwrap_or_default();
        let (repo, branch) =
            (checkout.as_ref().map(Checkout::repo), checkout.and_then(|it| it.branch));
        let alert = Alert { event, id, name, text, session, pane, title, repo, branch, heading };
        self.due.insert((id, event), (at, alert));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due.values().map(|(at, _)| *at).min()
    }

    fn take_due(&mut self, now: Instant) -> Vec<Alert> {
        self.due.extract_if(.., |_, (at, _)| *at <= now).map(|(_, (_, alert))| alert).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(states: &[State]) -> Vec<&'static str> {
        let (mut alerts, now) = (Alerts::default(), Instant::now());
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
