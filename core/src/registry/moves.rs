//! Which pane holds a main agent that has moved. All its facts are kept in that pane's group,
//! wherever they were reported from, so it is listed once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::merge::Latest;
use super::{GroupId, Registry};
use crate::event::{Event, Fact, Origin};
use crate::id::AgentId;
use crate::time::Time;

/// By the main agent's id.
pub(crate) type Moves = BTreeMap<AgentId, Latest<Origin>>;

impl Registry {
    /// A reporter's origin, with the pane that it is in now.
    pub fn present_origin<'a>(&'a self, from: &'a Origin) -> &'a Origin {
        if self.moves.is_empty() {
            return from;
        }
        self.moves.get(&from.id(None)).and_then(Latest::get).unwrap_or(from)
    }

    /// Follows an event that shows a move. Returns the group that the event's agents have left.
    pub(super) fn follow_move(&mut self, at: Time, event: &Event) -> Option<GroupId> {
        let Event { from, fact, .. } = event;
        let at = match (fact, &from.home) {
            (Fact::Moved, _) => at,
            // The move itself may have been forgotten, or be yet to come.
            (_, Some(_)) => Time(i64::MIN),
            _ => return None,
        };
        let main = from.id(None);
        let home = from.home.as_ref().map(|home| from.moved_to(home.session.clone(), home.pane));
        let place = self.moves.entry(main).or_default();
        let left = GroupId::of(place.get().or(home.as_ref()).unwrap_or(from));
        place.offer(at, from);
        let present = place.get()?;
        let entered = GroupId::of(present);
        if entered == left {
            return None;
        }

        let group = self.groups.get_mut(&left)?;
        let family: Vec<_> = group.extract_if(.., |_, facts| facts.from.id(None) == main).collect();
        self.groups.retain(|_, group| !group.is_empty());
        let present = Arc::new(present.clone());
        for (id, mut facts) in family {
            facts.from = present.clone();
            self.groups.entry(entered).or_default().insert(id, facts);
        }
        Some(left)
    }

    pub(super) fn forget_moves(&mut self) {
        self.moves.retain(|main, place| {
            let group = place.get().and_then(|place| self.groups.get(&GroupId::of(place)));
            group.is_some_and(|group| group.contains_key(main))
        });
    }
}
