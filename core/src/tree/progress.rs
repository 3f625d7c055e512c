//! The common event, a running child's progress, at a cost that does not depend on its siblings.

use super::describe::describe;
use super::life::{Member, is_unplaced, runner_of};
use super::{Agent, State};
use crate::event::{Event, Fact, Parent};
use crate::names;
use crate::registry::{GroupId, Registry};

impl Event {
    /// Whether `Registry::advance` may be all that this event calls for.
    pub fn is_progress(&self) -> bool {
        self.agent.is_some()
            && matches!(
                self.fact,
                Fact::Alive
                    | Fact::Describe(_)
                    | Fact::Prompt { .. }
                    | Fact::Reply { .. }
                    | Fact::ToolStart(_)
                    | Fact::ToolEnd(_)
                    | Fact::ToolsOver { .. }
                    | Fact::Settled { .. }
                    | Fact::Usage(_)
                    | Fact::ModelRequest(_)
                    | Fact::Plan(_)
                    | Fact::RateLimits(_)
            )
    }
}

impl Registry {
    /// A child as it is after progress, given how it was. None if more than its own row may have
    /// changed; then read its whole group again. Its main agent's `updated_at` is not kept up.
    pub fn advance(&self, was: &Agent) -> Option<Agent> {
        if was.state != State::Running || was.is_harness_main() {
            return None;
        }
        let group = self.groups.get(&GroupId::of(&was.origin))?;
        let facts = group.get(&was.id)?;
        let root_id = was.origin.id(None);
        let parent = match facts.parent.get() {
            Some(Parent::Child(child)) => Some(was.origin.id(Some(child))),
            Some(Parent::Agent(agent)) => Some(*agent),
            Some(Parent::Main) | None if was.depth == 1 => was.parent,
            Some(Parent::Main) | None => None,
        };
        let root = group.get(&root_id)?;
        let member = Member {
            facts,
            root,
            root_id,
            runner: runner_of(facts, root, group),
            is_unplaced: is_unplaced(root, group),
            session: None,
            parent,
            started: facts.first_step?,
            last_step: facts.last_step?,
            end: None,
        };

        let mut advanced = describe(was.id, &member, &self.links);
        self.clock.restore_machine_times(&mut advanced);
        if advanced.name.is_empty()
            && let Some(number) = was.number
        {
            advanced.name = names::numbered(number);
        }
        if !is_only_progress(was, &advanced) {
            return None;
        }

        Some(Agent {
            depth: was.depth,
            number: was.number,
            server: was.server,
            pane: was.pane,
            has_live_children: was.has_live_children,
            session: was.session.clone(),
            ..advanced
        })
    }
}

/// Whether nothing has changed that other rows, or the watching of the agent, depend on.
fn is_only_progress(before: &Agent, after: &Agent) -> bool {
    before.state == after.state
        && before.parent == after.parent
        && before.started_at == after.started_at
        && before.background == after.background
        && before.process == after.process
        && before.name == after.name
        && before.transcript == after.transcript
        && before.cwd == after.cwd
}
