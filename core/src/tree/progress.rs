//! The common event, a running child's progress, at a cost that does not depend on its siblings.

use super::life::Member;
use super::{Agent, State, order};
use crate::event::{Event, Fact, Parent};
use crate::names;
use crate::registry::{GroupId, Registry};

impl Event {
    /// Whether `Registry::advance` may be all that this event calls for.
    pub fn is_progress(&self) -> bool {
        use Fact::{Alive, Describe, Prompt, Reply, Settled, ToolEnd, ToolStart, ToolsOver, Usage};
        let kind = matches!(self.fact, ToolStart(_) | ToolEnd(_) | Usage(_) | Alive | Describe(_));
        let other =
            matches!(self.fact, Settled { .. } | Prompt { .. } | Reply { .. } | ToolsOver { .. });
        let figures = matches!(self.fact, Fact::Plan(_) | Fact::RateLimits(_) | Fact::Request(_));
        self.agent.is_some() && (kind || other || figures)
    }
}

impl Registry {
    /// A child as it is after progress, given how it was. None if more than its own row may have
    /// changed; then read its whole group again. Its main agent's `updated_at` is not kept up.
    pub fn advance(&self, was: &Agent) -> Option<Agent> {
        let (group, root_id) = (self.groups.get(&GroupId::of(&was.origin))?, was.origin.id(None));
        let (facts, root) = (group.get(&was.id)?, group.get(&root_id)?);
        let (started, last_step) = facts.first_step.zip(facts.last_step)?;
        let parent = match facts.parent.get() {
            Some(Parent::Child(child)) => Some(was.origin.id(Some(child))),
            Some(Parent::Agent(agent)) => Some(*agent),
            Some(Parent::Main) | None => was.parent.filter(|_| was.depth == 1),
        };
        let member =
            Member { facts, root, root_id, session: None, parent, started, last_step, end: None };
        let mut now = order::describe(was.id, &member, &self.links);
        self.clock.show(&mut now);
        if let Some(number) = was.number.filter(|_| now.name.is_empty()) {
            now.name = names::numbered(number);
        }
        let outline = |agent: &Agent| {
            (agent.state, agent.parent, agent.started_at, agent.background, agent.process)
        };
        let same = outline(&now) == outline(was)
            && (&now.name, &now.record, &now.cwd) == (&was.name, &was.record, &was.cwd);
        let Agent { depth, number, server, pane, has_live_children, .. } = *was;
        (same && was.state == State::Running && was.source_id.is_some()).then(|| Agent {
            depth,
            number,
            server,
            pane,
            has_live_children,
            session: was.session.clone(),
            ..now
        })
    }
}
