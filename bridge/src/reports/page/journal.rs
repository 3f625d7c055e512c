//! The events from which the page's reducer draws the tree at each moment. An event says where it
//! came from, in ids that can hold a pid or a script's own words, so each id gets an alias.

use std::collections::HashMap;

use subagents_core::event::{Ending, Event, Fact, Origin, Parent};
use subagents_core::{Agent, AgentId};

use crate::reports::sharing::bare;

/// By each agent's id, the id that the reducer derives from its alias.
pub struct Aliases(HashMap<AgentId, AgentId>);

impl Aliases {
    pub fn of(agents: &[Agent]) -> Self {
        let mut ids = HashMap::new();
        for agent in agents {
            let origin = origin_alias(agent);
            ids.insert(agent.origin.id(None), origin.id(None));
            ids.insert(agent.id, origin.id(child_alias(agent).as_deref()));
        }
        Self(ids)
    }

    pub fn id(&self, id: AgentId) -> AgentId {
        self.0.get(&id).copied().unwrap_or(id)
    }

    /// The event as the page gets it. `event` and `name` must be fit to share, and `agent` is as
    /// the history has it.
    pub fn event(&self, agent: &Agent, name: &str, event: &Event) -> Option<Event> {
        let mut fact = bare::fact(&event.fact, name)?;
        copy_labels(&event.fact, &mut fact);
        match &mut fact {
            Fact::Start(about) | Fact::Describe(about) => match &mut about.parent {
                Some(Parent::Child(source_id)) => *source_id = sibling_alias(agent, source_id),
                Some(Parent::Agent(id)) => *id = self.id(*id),
                Some(Parent::Main) | None => {}
            },
            Fact::Roster { alive } => {
                for source_id in alive {
                    *source_id = sibling_alias(agent, source_id);
                }
            }
            Fact::Succeeded { by } => *by = self.id(*by),
            // Earlier releases kept a harness's own code for a normal exit.
            Fact::End { status: Ending::Done, reason } if agent.is_harness_main() => {
                *reason = None;
            }
            _ => {}
        }
        Some(Event::new(event.at, origin_alias(agent), child_alias(agent), fact))
    }
}

fn origin_alias(agent: &Agent) -> Origin {
    Origin {
        // All aliases are in one pane, as an agent and its descendants were.
        pane: agent.origin.pane.map(|_| 0),
        harness: agent.origin.harness.clone(),
        root: agent.origin.id(None).to_string(),
        reports_children_only: agent.origin.reports_children_only,
        ..Origin::default()
    }
}

fn child_alias(agent: &Agent) -> Option<String> {
    agent.source_id.as_ref().map(|_| agent.id.to_string())
}

/// The alias of another child of the same conversation.
fn sibling_alias(agent: &Agent, source_id: &str) -> String {
    agent.origin.id(Some(source_id)).to_string()
}

/// The few texts that the tree shows.
fn copy_labels(from: &Fact, to: &mut Fact) {
    match (from, to) {
        (Fact::ToolStart(from), Fact::ToolStart(to)) => to.summary = from.summary.clone(),
        (Fact::Question(from), Fact::Question(to)) => {
            to.text = from.text.clone();
            to.tool = from.tool.clone();
        }
        (Fact::End { reason: from, .. }, Fact::End { reason: to, .. })
        | (Fact::TurnFailed { reason: from }, Fact::TurnFailed { reason: to }) => {
            to.clone_from(from);
        }
        _ => {}
    }
}
