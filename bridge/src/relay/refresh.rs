//! Keeps the relay's agents and rows up with the journal, redoing as little as it can.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use subagents_core::event::Event;
use subagents_core::id::AgentId;
use subagents_core::registry::{Changed, GroupId};

use super::{COMPACT_AFTER, Relay, rows};
use crate::{observe, paths};

impl Relay {
    /// Brings the rows up to date with the journal and the harnesses' records.
    pub(super) fn read(&mut self) {
        self.unread = false;
        let mut to_observe = self.lookout.take_changed();
        if !paths::journal().exists() {
            self.restore_state_folder();
        }
        self.lookout.watch();
        let (stale, mut any, mut progressed) = (&mut self.stale, false, BTreeSet::new());
        let read = self.present.catch_up(|event, changed| {
            any = true;
            match changed {
                Changed::Group(group) if event.is_progress() => {
                    progressed.insert((group, event.id()));
                }
                _ => mark(stale, changed),
            }
        });
        for (group, id) in progressed {
            if self.advance(group, id).is_none() {
                mark(&mut self.stale, Changed::Group(group));
            }
        }
        if any {
            self.compact_at.get_or_insert(Instant::now() + COMPACT_AFTER);
        }
        self.problem = read.err().map(|error| format!("{error:#}")).or(self.problem.take());

        for group in self.stale.replace(BTreeSet::new()).unwrap_or_else(|| self.all_groups()) {
            to_observe.extend(self.refresh(group).into_iter().map(|agent| (group, agent)));
        }
        let seen = to_observe.into_iter().filter_map(|(group, id)| {
            let group = self.groups.get(&group)?;
            Some(observe::records(group.iter().find(|agent| agent.id == id)?, group))
        });
        self.record(&seen.flatten().collect::<Vec<_>>());
        self.lookout.watch();
    }

    /// Updates one child's row alone, where that is enough.
    fn advance(&mut self, group: GroupId, id: AgentId) -> Option<()> {
        let agents = self.groups.get_mut(&group)?;
        let at = agents.iter().position(|agent| agent.id == id)?;
        agents[at] = self.present.registry.advance(&agents[at])?;
        let main = agents[..at].iter().rfind(|agent| agent.parent.is_none())?.id;
        let row = rows::row(
            &agents[at],
            self.feed.parent_of(id),
            &self.address,
            &self.config,
            self.prices.as_ref(),
        );
        row.parent?;
        self.feed.offer(main, row);
        Some(())
    }

    fn all_groups(&mut self) -> BTreeSet<GroupId> {
        for session in
            self.present.registry.sessions().filter(|s| s.node.is_none() && s.ended_at.is_none())
        {
            self.lookout.await_end(session.server);
        }
        self.present.registry.groups().chain(self.groups.keys().copied()).collect()
    }

    /// Returns the agents of ours that are new or have changed state.
    fn refresh(&mut self, group: GroupId) -> Vec<AgentId> {
        let agents = self.present.registry.group(group);
        let before = self.groups.remove(&group).unwrap_or_default();
        let before: BTreeMap<_, _> = before.iter().map(|agent| (agent.id, agent)).collect();
        // Another session's agents are its own relay's to watch.
        let ours = || {
            agents
                .iter()
                .filter(|agent| agent.server.is_none_or(|server| server == self.address.server))
        };
        let first_session =
            self.present.registry.sessions().find(|s| s.node.is_none() && s.ended_at.is_none());
        let speaks_for_strays =
            first_session.is_some_and(|session| session.server == self.address.server);
        let (now, mut changed) = (Instant::now(), Vec::new());
        for agent in ours() {
            let before = before.get(&agent.id).copied();
            if self.notifier.is_some() && (agent.server.is_some() || speaks_for_strays) {
                self.alerts.compare(before, agent, now);
            }
            changed.extend(
                before.is_none_or(|before| before.state != agent.state).then_some(agent.id),
            );
        }
        self.lookout.follow(group, ours());
        self.feed
            .set(group, rows::rows(&agents, &self.address, &self.config, self.prices.as_ref()));
        self.navigating.retain(|other| *other != group);
        self.navigating.extend(agents.iter().any(|agent| agent.showing.is_some()).then_some(group));
        self.groups.extend((!agents.is_empty()).then_some((group, agents)));
        changed
    }

    pub(super) fn save(&mut self) {
        if self.present.save_if_due().unwrap_or(true) {
            let forgotten = self
                .groups
                .iter()
                .filter(|(id, agents)| self.present.registry.size_of(**id) < agents.len());
            for group in forgotten.map(|(id, _)| *id).collect::<Vec<_>>() {
                mark(&mut self.stale, Changed::Group(group));
                self.unread = true;
            }
        }
    }

    /// On a full disk the sidebar still learns what we saw.
    pub(super) fn record(&mut self, events: &[Event]) {
        if self.present.journal.append(events).is_err() {
            events
                .iter()
                .for_each(|event| mark(&mut self.stale, self.present.registry.apply(event)));
        }
        self.unread |= !events.is_empty();
    }
}

fn mark(stale: &mut Option<BTreeSet<GroupId>>, changed: Changed) {
    match (stale.as_mut(), changed) {
        (Some(groups), Changed::Group(group)) => _ = groups.insert(group),
        _ => *stale = None,
    }
}
