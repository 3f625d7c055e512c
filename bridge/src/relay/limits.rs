//! The children that have passed one of the user's limits in `[stop]`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use subagents_core::event::Action;
use subagents_core::{Agent, AgentId, Time, text};
use subagents_history::Prices;

use crate::config::Stop;

#[derive(Default)]
pub struct Limits {
    pub stop: Stop,
    /// When each child passes a limit, and which.
    due: BTreeMap<AgentId, (Time, String)>,
    /// The live ones that have had their turn, even if they could not be cancelled.
    taken: BTreeSet<AgentId>,
}

impl Limits {
    pub fn new(stop: Stop) -> Self {
        Self { stop, ..Self::default() }
    }

    pub fn check(&mut self, agent: &Agent, prices: Option<&Prices>) {
        self.due.remove(&agent.id);
        if !agent.is_live() {
            self.taken.remove(&agent.id);
        }
        let is_child = agent.is_live() && agent.parent.is_some() && !agent.group;
        if !is_child || agent.passed_limit || agent.cancelling || self.taken.contains(&agent.id) {
            return;
        }
        let Stop { cost_usd, minutes, repeats } = self.stop;
        let cost = || prices.map_or(agent.usage.cost_usd, |prices| prices.cost(agent).usd);
        let costly = cost_usd.filter(|most| cost().is_some_and(|cost| cost > *most));
        let repeating = repeats.filter(|most| agent.repeats >= *most);
        let limits = [
            costly.map(|most| (Time(0), format!("${most}"))),
            repeating.map(|most| (Time(0), text::plural(most, "repeat"))),
            minutes.and_then(|most| {
                let length = Duration::try_from_secs_f64(most * 60.0).ok()?;
                Some((agent.started_at + length, format!("{most} min")))
            }),
        ];
        self.due.extend(limits.into_iter().flatten().next().map(|limit| (agent.id, limit)));
    }

    pub fn deadline(&self) -> Option<Time> {
        self.due.values().map(|(at, _)| *at).min()
    }

    /// Each with what passes for the giver of its order.
    pub fn take_due(&mut self, now: Time) -> Vec<(AgentId, String)> {
        let due = self.due.extract_if(.., |_, (at, _)| *at <= now);
        let due: Vec<_> =
            due.map(|(id, (_, limit))| (id, Action::BY_LIMIT.to_owned() + &limit)).collect();
        self.taken.extend(due.iter().map(|(id, _)| *id));
        due
    }
}
