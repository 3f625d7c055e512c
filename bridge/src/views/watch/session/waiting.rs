//! Who waits for the person, and whether the screen shows it.

use std::collections::HashSet;

use subagents_core::Agent;
use subagents_core::tree::State;
use subagents_viewer::Sight;

use super::Session;
use crate::views::watch::holds::Shown;

impl Session {
    pub(super) fn shown(&self) -> Shown {
        let listed = self.agents.iter().flatten().map(|agent| agent.id);
        match self.actor.by() {
            Err(_) => Shown::Only(HashSet::new()),
            Ok(_) if self.scope.ids.is_empty() => Shown::All,
            Ok(_) => Shown::Only(listed.collect()),
        }
    }

    /// Whoever has waited longest comes first.
    pub(super) fn waiting(&self) -> Vec<&Agent> {
        let mut waiting: Vec<_> =
            self.agents.iter().flatten().filter(|agent| agent.state == State::Waiting).collect();
        waiting.sort_by_key(|agent| agent.waiting_since);
        waiting
    }

    pub(super) fn first_waiting_out_of_sight(&self, sight: Sight) -> Option<&Agent> {
        let has_list = matches!(sight, Sight::List | Sight::Both { .. });
        if has_list && self.app.lists_agents() {
            return None;
        }
        let in_dialog = if has_list { self.app.asker_in_dialog() } else { None };
        let on_view = if sight == Sight::Review { None } else { self.viewed };
        self.waiting().into_iter().find(|agent| ![in_dialog, on_view].contains(&Some(agent.id)))
    }
}
