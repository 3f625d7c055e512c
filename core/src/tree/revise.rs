//! One child's start, end or other change, without working out its siblings again. They are only
//! glanced at, for the child's place among them and for what their main agent sums up.

use super::describe::describe;
use super::life::{self, Members, named_parent};
use super::{Agent, order};
use crate::id::AgentId;
use crate::limits;
use crate::registry::{Group, GroupId, Registry};

/// What `Registry::revise` changed.
#[derive(Debug)]
pub struct Revision {
    /// Where the child and the agents above it are now, from the top down.
    pub indices: Vec<usize>,
    /// Those agents as they were. A child that has just started is not among them.
    pub before: Vec<Agent>,
}

impl Registry {
    /// Brings a group's `agents` up to date with the events of one child, as `group` would give
    /// them. None, with nothing changed, unless the child has no children and the group has one
    /// live main agent on this machine; then read the whole group again.
    pub fn revise(&self, group: GroupId, agents: &mut Vec<Agent>, id: AgentId) -> Option<Revision> {
        let group = self.groups.get(&group)?;
        let old_main = agents.first()?;
        if self.clock.was_set_back() || !is_plain(group, agents, id) {
            return None;
        }
        let lineage = lineage(group, old_main.id, id)?;
        let members = life::some_members(group, old_main.id, &lineage, &self.sessions)?;
        let main_member = &members[&old_main.id];
        let main = describe(old_main.id, main_member, &self.links);
        if !main.is_live() || main.server != old_main.server {
            return None;
        }

        let mut child = describe(id, &members[&id], &self.links);
        let parent_index = agents.iter().position(|agent| Some(agent.id) == child.parent)?;
        let old_index = agents.iter().position(|agent| agent.id == id);
        child.depth = agents[parent_index].depth + 1;
        let has_moved = old_index.is_some_and(|index| agents[index].parent != child.parent);
        if has_moved || child.depth > limits::DEPTH {
            return None;
        }
        number(&mut child, agents, group, &members)?;

        let above = indices_above(agents, parent_index);
        let mut before: Vec<_> = above.iter().map(|index| agents[*index].clone()).collect();
        before.extend(old_index.map(|index| agents.remove(index)));
        let index = place_of(&child, agents, parent_index);
        if agents.len() == agents.capacity() {
            // Agents are large, and doubling would leave room for many that never come.
            agents.reserve_exact(agents.len() / 8 + 1);
        }
        agents.insert(index, child);
        agents[0] = main;
        order::sum_up(agents, main_member);
        Some(Revision { indices: [above, vec![index]].concat(), before })
    }
}

/// Whether nothing but the agents above it, and its siblings' numbers, can depend on this child.
fn is_plain(group: &Group, agents: &[Agent], id: AgentId) -> bool {
    let main = &agents[0];
    let mains = group.values().filter(|facts| facts.source_id.is_none());
    let is_alone = main.is_harness_main() && mains.count() == 1;
    let has_children = agents.iter().any(|agent| agent.parent == Some(id))
        || group.values().any(|facts| named_parent(facts) == Some(id));
    let live = agents.iter().filter(|agent| agent.is_live()).count();
    let has_room = main.refused == 0 && live <= limits::CHILDREN_PER_PANE;
    is_alone && main.is_local() && main.is_live() && id != main.id && !has_children && has_room
}

/// The child and the children above it. None if any of their lives depends on another's.
fn lineage(group: &Group, main: AgentId, id: AgentId) -> Option<Vec<AgentId>> {
    let root = group.get(&main)?;
    if root.is_derived() || root.current_successor().is_some() {
        return None;
    }
    let mut lineage = Vec::new();
    let mut next = Some(id);
    while let Some(id) = next.filter(|id| *id != main) {
        let facts = group.get(&id)?;
        if facts.is_derived() || lineage.len() > limits::DEPTH {
            return None;
        }
        lineage.push(id);
        next = named_parent(facts);
    }
    Some(lineage)
}

/// Gives the child its number. None if that would change a sibling's.
fn number(child: &mut Agent, agents: &[Agent], group: &Group, members: &Members) -> Option<()> {
    let parent = child.parent?;
    let numbered: Vec<_> = agents
        .iter()
        .filter(|agent| agent.number.is_some() && agent.parent == child.parent)
        .filter(|agent| agent.id != child.id)
        .collect();
    let siblings = numbered.iter().copied().chain([&*child]);
    let with_facts = siblings.filter_map(|agent| Some((agent, group.get(&agent.id)?.as_ref())));
    let numbers = order::numbers(with_facts, parent, members[&parent].facts.numbers_given);
    if numbered.iter().any(|agent| agent.number != numbers.get(&agent.id).copied()) {
        return None;
    }
    order::give_number(child, numbers.get(&child.id).copied());
    Some(())
}

/// The indices from the main agent's down to `last`.
fn indices_above(agents: &[Agent], last: usize) -> Vec<usize> {
    let above = |index: &usize| {
        agents[..*index].iter().rposition(|agent| agent.depth < agents[*index].depth)
    };
    let mut indices: Vec<_> = std::iter::successors(Some(last), above).collect();
    indices.reverse();
    indices
}

/// Where a child belongs among `agents`, which do not hold it.
fn place_of(child: &Agent, agents: &[Agent], parent_index: usize) -> usize {
    let rank = order::rank(child);
    let ahead = agents[parent_index + 1..].iter().take_while(|agent| {
        agent.depth > child.depth || (agent.depth == child.depth && order::rank(agent) < rank)
    });
    parent_index + 1 + ahead.count()
}
