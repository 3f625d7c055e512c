//! The children that have passed one of the user's limits in `[stop]`.

use std::collections::BTreeMap;
use std::time::Duration;

use subagents_core::event::Action;
use subagents_core::registry::{Registry, Run};
use subagents_core::tree::State;
use subagents_core::{Agent, AgentId, Time, text};
use subagents_history::Prices;

use crate::config::Stop;

#[derive(Default)]
pub struct Limits {
    pub stop: Stop,
    due: BTreeMap<AgentId, Due>,
    /// By child, the start of the run in which it passed a limit, even if it could not be cancelled.
    passed_in_run: BTreeMap<AgentId, Option<Time>>,
}

/// When a child passes a limit, unless it stops working first.
struct Due {
    at: Time,
    limit: String,
    run_started: Option<Time>,
}

impl Limits {
    pub fn new(stop: Stop) -> Self {
        Self { stop, ..Self::default() }
    }

    pub fn check(
        &mut self,
        agent: &Agent,
        registry: &Registry,
        prices: Option<&Prices>,
        now: Time,
    ) {
        self.due.remove(&agent.id);
        if !agent.is_live() {
            self.passed_in_run.remove(&agent.id);
            return;
        }
        if agent.parent.is_none() || agent.group || agent.passed_limit || agent.cancelling {
            return;
        }
        let Some(run) = registry.run_of(agent, now) else { return };
        if self.passed_in_run.get(&agent.id) == Some(&run.started) {
            return;
        }
        if let Some((at, limit)) = self.first_limit(agent, &run, prices, now) {
            self.due.insert(agent.id, Due { at, limit, run_started: run.started });
        }
    }

    /// The limit that it passes first, and when.
    fn first_limit(
        &self,
        agent: &Agent,
        run: &Run,
        prices: Option<&Prices>,
        now: Time,
    ) -> Option<(Time, String)> {
        if let Some(most) = self.stop.cost_usd {
            let cost = prices.map_or(agent.usage.cost_usd, |prices| prices.cost(agent).usd);
            if cost.is_some_and(|cost| cost > most) {
                return Some((now, format!("${most}")));
            }
        }
        if let Some(most) = self.stop.repeats
            && agent.repeats >= most
        {
            return Some((now, text::plural(most, "repeat")));
        }
        let minutes = self.stop.minutes?;
        let left = Duration::try_from_secs_f64(minutes * 60.0).ok()?.saturating_sub(run.worked);
        (agent.state == State::Running).then(|| (now + left, format!("{minutes} min")))
    }

    pub fn deadline(&self) -> Option<Time> {
        self.due.values().map(|due| due.at).min()
    }

    /// Each child that has passed a limit, with the words that name it as the giver of the order.
    pub fn take_due(&mut self, now: Time) -> Vec<(AgentId, String)> {
        let mut passed = Vec::new();
        for (id, due) in self.due.extract_if(.., |_, due| due.at <= now) {
            self.passed_in_run.insert(id, due.run_started);
            passed.push((id, Action::BY_LIMIT.to_owned() + &due.limit));
        }
        passed
    }
}
