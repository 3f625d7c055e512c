//! The children that have passed one of the user's limits in `[stop]`.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use subagents_core::event::Action;
use subagents_core::registry::{Registry, Run};
use subagents_core::tree::State;
use subagents_core::wire::Order;
use subagents_core::{Agent, AgentId, Time, text};
use subagents_history::Prices;

use crate::config::Stop;
use crate::control::orders;
use crate::system::System;

/// The two clocks must drift apart by this much for the machine to count as having slept.
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

struct Clocks {
    wall: Time,
    /// Stands still while the machine sleeps.
    monotonic: Instant,
}

#[derive(Default)]
pub struct Limits {
    pub stop: Stop,
    due: BTreeMap<AgentId, Due>,
    /// By child, the start of the run in which it passed a limit, even if it could not be
    /// cancelled.
    passed_in_run: HashMap<AgentId, Option<Time>>,
    /// What the clocks last said.
    clocks: Option<Clocks>,
    /// By child, the time that looks like work in its events, but in which the machine slept.
    slept: HashMap<AgentId, Duration>,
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

    /// Call this first after each wait. A sleep, or a clock that leaps ahead, is no working time.
    pub fn note_clocks(&mut self, now: Time, monotonic: Instant) {
        let Some(before) = self.clocks.replace(Clocks { wall: now, monotonic }) else {
            return;
        };
        let leap = now.since(before.wall).saturating_sub(monotonic - before.monotonic);
        if leap < SHORTEST_SLEEP {
            return;
        }
        for (id, due) in &mut self.due {
            due.at = due.at + leap;
            *self.slept.entry(*id).or_default() += leap;
        }
    }

    /// Works out when a child will pass a limit, from its present state.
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
        if agent.is_top_level() || agent.is_group || agent.passed_limit || agent.cancelling {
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

    /// When the child passes its first limit, and that limit in words.
    fn first_limit(
        &self,
        agent: &Agent,
        run: &Run,
        prices: Option<&Prices>,
        now: Time,
    ) -> Option<(Time, String)> {
        if let Some(max_cost) = self.stop.cost_usd {
            let cost = prices.map_or(agent.usage.cost_usd, |prices| prices.cost(agent).usd);
            if cost.is_some_and(|cost| cost > max_cost) {
                return Some((now, format!("${max_cost}")));
            }
        }
        if let Some(max_repeats) = self.stop.repeats
            && agent.repeats >= max_repeats
        {
            return Some((now, text::plural(max_repeats, "repeat")));
        }

        let minutes = self.stop.minutes?;
        if agent.state != State::Running {
            return None;
        }
        let slept = self.slept.get(&agent.id).copied().unwrap_or_default();
        let worked = run.worked.saturating_sub(slept);
        let left = Duration::try_from_secs_f64(minutes * 60.0).ok()?.saturating_sub(worked);
        Some((now + left, format!("{minutes} min")))
    }

    pub fn deadline(&self) -> Option<Time> {
        self.due.values().map(|due| due.at).min()
    }

    /// Each child that has passed a limit, with the limit's name as the giver of the cancel order.
    pub fn take_due(&mut self, now: Time) -> Vec<(AgentId, String)> {
        let mut passed = Vec::new();
        for (id, due) in self.due.extract_if(.., |_, due| due.at <= now) {
            self.passed_in_run.insert(id, due.run_started);
            passed.push((id, Action::BY_LIMIT.to_owned() + &due.limit));
        }
        passed
    }
}

/// Cancels a child that has passed a limit. Returns what to say of it, after its name.
pub fn enforce(system: System, agents: &[Agent], id: AgentId, limit: &str) -> String {
    match orders::send(system, agents, id, Order::Cancel, limit) {
        Ok(_) => format!("passed {limit}, and is being cancelled."),
        Err(why) => format!("passed {limit}, but goes on. {why:#}"),
    }
}

#[cfg(test)]
mod tests {
    use subagents_core::event::{About, Event, Fact, Origin, ToolEnd};

    use super::*;

    #[test]
    fn the_hours_in_which_the_machine_sleeps_are_no_working_time() {
        let mut limits = Limits::new(Stop { minutes: Some(30.0), ..Stop::default() });
        let mut registry = Registry::default();
        let began = Instant::now();
        let mut passes = |clock_minutes: i64, awake_minutes: u64, fact: Option<Fact>| {
            let now = Time::from_secs(1_000_000 + clock_minutes * 60);
            limits.note_clocks(now, began + Duration::from_secs(awake_minutes * 60));
            if let Some(fact) = fact {
                registry.apply(&Event::new(now, Origin::default(), Some("a".into()), fact));
                limits.check(&registry.tree()[1], &registry, None, now);
            }
            !limits.take_due(now).is_empty()
        };
        assert!(!passes(0, 0, Some(Fact::Start(About::default()))));
        assert!(!passes(490, 10, None));
        assert!(!passes(491, 11, Some(Fact::ToolEnd(ToolEnd::default()))));
        assert!(!passes(509, 29, None));
        assert!(passes(510, 30, None));
    }
}
