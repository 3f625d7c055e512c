//! Keeps the registry the size of the present.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::reported::Reported;
use super::{Registry, working_time};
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
        let now = self.clock.inner(now);
        let horizon = now - tree::ENDINGS_KEPT;
        let mut forgotten = Vec::new();
        for id in self.groups().collect::<Vec<_>>() {
            let agents = self.resolve(id);
            let last_main = agents.iter().rfind(|agent| agent.parent.is_none());
            let awaits_visit = |main: &&Agent| main.has_unseen() && main.server.is_some();
            let unvisited = last_main.filter(awaits_visit).map(|main| main.id);
            let kept = tree::with_ancestors(&agents, |agent| match agent.ended_at {
                _ if Some(agent.id) == unvisited => true,
                Some(ended) => ended >= horizon,
                None => !agent.stand_in && !is_abandoned(agent, now),
            });
            let Some(group) = self.groups.get_mut(&id) else { continue };
            for agent in &agents {
                fix_conclusions(group, agent, now - LATENESS);
            }
            count_missed(group, &agents, &kept);
            let (stay, go): (Vec<_>, Vec<_>) =
                agents.into_iter().partition(|a| kept.contains(&a.id));
            for agent in &go {
                working_time::hand_to_main(group, agent);
            }
            let gone: BTreeSet<_> = go.iter().map(|agent| agent.id).collect();
            let reporters: BTreeSet<_> = (stay.iter().map(|agent| agent.origin.id(None)))
                .chain(rowless(group, &kept, &gone, horizon).map(|facts| facts.from.id(None)))
                .collect();
            let ends = stay.iter().filter_map(|agent| agent.ended_at);
            let oldest_end = ends.fold(horizon, Time::min);
            group.retain(|id, facts| {
                facts.work.forget_before(now - LATENESS);
                facts.edits.fold_before(now - LATENESS);
                facts.events.fold_before(now - LATENESS);
                let replaced = facts.checkouts.partition_point(|(at, _)| *at <= oldest_end);
                facts.checkouts.drain(..replaced.saturating_sub(1));
                facts.rosters.retain(|(at, _)| *at >= horizon);
                facts.interrupts.retain(|at| *at >= horizon);
                let awaited = !gone.contains(id) && facts.last_mentioned >= horizon;
                facts.span = facts.span.filter(|_| !gone.contains(id));
                kept.contains(id) || reporters.contains(id) || awaited
            });
            forgotten.extend(go);
        }
        self.groups.retain(|_, group| !group.is_empty());
        self.forget_moves();
        self.shells.forget_before(horizon, &self.sessions);
        self.sessions.forget_before(horizon);
        forgotten.iter_mut().for_each(|agent| self.clock.show(agent));
        forgotten
    }
}

/// Has each main agent remember the unseen endings of the children that are about to go.
fn count_missed(
    group: &mut BTreeMap<AgentId, Reported>,
    agents: &[Agent],
    kept: &BTreeSet<AgentId>,
) {
    for family in agents.chunk_by(|_, next| next.parent.is_some()) {
        let Some(main) = group.get_mut(&family[0].id) else { continue };
        main.missed = main.missed.after(main.seen);
        family[1..].iter().filter(|it| !kept.contains(&it.id)).for_each(|it| main.missed.add(it));
    }
}

/// Agents that were mentioned lately but have no row yet.
fn rowless<'a>(
    group: &'a BTreeMap<AgentId, Reported>,
    kept: &BTreeSet<AgentId>,
    gone: &BTreeSet<AgentId>,
    horizon: Time,
) -> impl Iterator<Item = &'a Reported> {
    let rowless = group.iter().filter(move |(id, _)| !kept.contains(id) && !gone.contains(id));
    rowless.map(|(_, facts)| facts).filter(move |facts| facts.last_mentioned >= horizon)
}

fn is_abandoned(agent: &Agent, now: Time) -> bool {
    let watched = agent.process.is_some() && agent.origin.node.is_none() || agent.server.is_some();
    !watched && now.since(agent.updated_at) > ABANDONED_AFTER
}

/// Writes down what was concluded from facts that are about to go.
fn fix_conclusions(group: &mut BTreeMap<AgentId, Reported>, agent: &Agent, settled: Time) {
    let steps = group.get(&agent.id).and_then(|facts| facts.first_step.zip(facts.last_step));
    if let Some(((first, last), main)) = steps.zip(group.get_mut(&agent.origin.id(None)))
        && (!main.from.proxy || main.first_step.is_some())
    {
        main.span =
            Some(main.span.map_or((first, last), |span| (span.0.min(first), span.1.max(last))));
    }
    let Some(facts) = group.get_mut(&agent.id) else { return };
    if facts.is_derived() {
        facts.span = Some((agent.started_at, agent.updated_at));
    }
    if let Some((at, ending)) = agent.ended_at.filter(|at| *at < settled).zip(agent.state.ending())
    {
        facts.ends = vec![(at, ending, agent.reason.clone())];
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
