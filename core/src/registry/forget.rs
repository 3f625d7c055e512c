//! Keeps the registry the size of the present.

use std::collections::BTreeSet;
use std::time::Duration;

use super::reported::{Reported, ReportedEnd};
use super::{Group, GroupId, Registry, working_time};
use crate::id::AgentId;
use crate::time::Time;
use crate::tree::{self, Agent};

/// How late an event can come and still count exactly as it would have in order.
const LATENESS: Duration = Duration::from_secs(10);
/// An agent with no process or session to watch is dropped, not ended, after this much silence.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 86_400);

impl Registry {
    /// Drops what `tree::recent` no longer shows at `now`, and returns those agents as they
    /// last stood. What it does show is unchanged. A pane's last main agent stays until seen.
    pub fn forget(&mut self, now: Time) -> Vec<Agent> {
        let now = self.clock.registry_time(now);
        let horizon = now - tree::ENDINGS_KEPT;

        let mut forgotten = Vec::new();
        for id in self.groups().collect::<Vec<_>>() {
            forgotten.extend(self.forget_in_group(id, now, horizon));
        }
        self.groups.retain(|_, group| !group.is_empty());
        self.forget_moves();
        self.shells.forget_before(horizon, &self.sessions);
        self.sessions.forget_before(horizon);

        for agent in &mut forgotten {
            self.clock.restore_machine_times(agent);
        }
        forgotten
    }

    /// Returns the agents that were dropped.
    fn forget_in_group(&mut self, id: GroupId, now: Time, horizon: Time) -> Vec<Agent> {
        let agents = self.resolve(id);
        let kept = agents_to_keep(&agents, now, horizon);
        let Some(group) = self.groups.get_mut(&id) else { return Vec::new() };

        // Save what would otherwise be lost with the facts.
        let settled = now - LATENESS;
        for agent in &agents {
            widen_span_of_main(group, agent);
            save_conclusions(group, agent, settled);
        }
        remember_children(group, &agents, &kept);
        let (staying, leaving): (Vec<_>, Vec<_>) =
            agents.into_iter().partition(|agent| kept.contains(&agent.id));
        for agent in &leaving {
            working_time::hand_to_main(group, agent);
        }

        // An agent that was mentioned lately but has no row may yet start.
        let gone: BTreeSet<_> = leaving.iter().map(|agent| agent.id).collect();
        let mut needed = kept;
        let mut reporters: BTreeSet<_> =
            staying.iter().map(|agent| agent.origin.id(None)).collect();
        for (id, facts) in group.iter() {
            if !gone.contains(id) && facts.last_mentioned >= horizon && needed.insert(*id) {
                reporters.insert(facts.from.id(None));
            }
        }
        group.retain(|id, _| needed.contains(id) || reporters.contains(id));

        let oldest_end = staying.iter().filter_map(|agent| agent.ended_at).fold(horizon, Time::min);
        for (id, facts) in group {
            facts.fold_before(settled);
            facts.forget_checkouts_replaced_by(oldest_end);
            facts.rosters.retain(|(at, _)| *at >= horizon);
            facts.interrupts.retain(|at| *at >= horizon);
            if gone.contains(id) {
                facts.span = None;
            }
        }
        leaving
    }
}

impl Reported {
    /// Keeps only the totals of the calls, edits and events before `settled`.
    fn fold_before(&mut self, settled: Time) {
        self.work.forget_before(settled);
        if let Some(edits) = &mut self.edits {
            edits.fold_before(settled);
        }
        self.events.fold_before(settled);
    }

    /// Keeps the checkout that held at `time`, and every later checkout.
    fn forget_checkouts_replaced_by(&mut self, time: Time) {
        let until_then = self.checkouts.partition_point(|(at, _)| *at <= time);
        self.checkouts.drain(..until_then.saturating_sub(1));
    }
}

fn agents_to_keep(agents: &[Agent], now: Time, horizon: Time) -> BTreeSet<AgentId> {
    let last_main = agents.iter().rfind(|agent| agent.is_top_level());
    let unvisited = last_main.filter(|main| main.has_unseen() && main.server.is_some());
    tree::with_ancestors(agents, |agent| {
        if unvisited.is_some_and(|main| main.id == agent.id) {
            return true;
        }
        match agent.ended_at {
            Some(ended) => ended >= horizon,
            None => !agent.is_stand_in && !is_abandoned(agent, now),
        }
    })
}

/// Has each main agent remember the children that are about to go: their unseen endings, and when
/// they came to rest.
fn remember_children(group: &mut Group, agents: &[Agent], kept: &BTreeSet<AgentId>) {
    for family in agents.chunk_by(|_, next| !next.is_top_level()) {
        let Some(main) = group.get_mut(&family[0].id) else { continue };
        main.missed = main.missed.unless_seen(main.seen);
        for child in &family[1..] {
            if !kept.contains(&child.id) {
                main.missed.add(child);
                main.children_rested = main.children_rested.max(child.last_worked_at());
            }
        }
    }
}

fn is_abandoned(agent: &Agent, now: Time) -> bool {
    let has_local_process = agent.process.is_some() && agent.is_local();
    let is_watched = has_local_process || agent.server.is_some();
    !is_watched && now.since(agent.updated_at) > ABANDONED_AFTER
}

/// A main agent's life covers its children's steps, even once the children are forgotten.
fn widen_span_of_main(group: &mut Group, agent: &Agent) {
    let Some(facts) = group.get(&agent.id) else { return };
    let Some((first, last)) = facts.first_step.zip(facts.last_step) else { return };
    let Some(main) = group.get_mut(&agent.origin.id(None)) else { return };
    if main.is_stand_in() {
        return;
    }
    let (earliest, latest) = main.span.unwrap_or((first, last));
    main.span = Some((earliest.min(first), latest.max(last)));
}

/// Writes down what was concluded from facts that are about to go.
fn save_conclusions(group: &mut Group, agent: &Agent, settled: Time) {
    let Some(facts) = group.get_mut(&agent.id) else { return };
    if facts.is_derived() {
        facts.span = Some((agent.started_at, agent.updated_at));
    }
    if let Some(at) = agent.ended_at
        && at < settled
        && let Some(status) = agent.state.ending()
    {
        facts.ends = vec![ReportedEnd { at, status, reason: agent.reason.clone() }];
    }
    if let Some((parent, number)) = agent.parent.zip(agent.number)
        && agent.started_at < settled
    {
        facts.number = Some((parent, number));
        if let Some(parent) = group.get_mut(&parent) {
            parent.numbers_given = parent.numbers_given.max(number);
        }
    }
}
