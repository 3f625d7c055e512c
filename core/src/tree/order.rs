//! Lists a group's members as agents: named, numbered, within the limits, in display order.

use std::collections::{BTreeMap, BTreeSet};

use super::agent::{Agent, State};
use super::describe::describe;
use super::life::{Member, Members};
use super::unseen;
use crate::id::AgentId;
use crate::registry::reported::Reported;
use crate::registry::sessions::Links;
use crate::time::Time;
use crate::{limits, names, text};

pub(super) fn list(members: &Members, links: &Links) -> Vec<Agent> {
    let mut by_parent: BTreeMap<Option<AgentId>, Vec<Agent>> = BTreeMap::new();
    for (&id, member) in members {
        by_parent.entry(member.parent).or_default().push(describe(id, member, links));
    }
    for (parent, siblings) in &mut by_parent {
        if let Some(parent) = parent {
            number(siblings, *parent, members);
        }
        // Children that wait for a person come first.
        siblings.sort_by_key(|agent| {
            let is_waiting_child = parent.is_some() && agent.state == State::Waiting;
            (!is_waiting_child, agent.started_at, agent.id)
        });
    }
    let mut listed = Vec::with_capacity(members.len());
    for main in by_parent.remove(&None).unwrap_or_default() {
        let mut family = take_family(main, &mut by_parent);
        enforce_limits(&mut family);
        if family.len() > 1 || !family[0].is_stand_in {
            sum_up(&mut family, members);
            unseen::mark_unseen(&mut family, members);
            listed.append(&mut family);
        }
    }
    listed
}

/// A main agent and its descendants in display order, each with its depth.
fn take_family(main: Agent, by_parent: &mut BTreeMap<Option<AgentId>, Vec<Agent>>) -> Vec<Agent> {
    let mut family = Vec::new();
    let mut pending = vec![(main, 0)];
    while let Some((agent, depth)) = pending.pop() {
        let children = by_parent.remove(&Some(agent.id)).unwrap_or_default();
        pending.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        family.push(Agent { depth, ..agent });
    }
    family
}

/// The latest comers are the ones refused, so existing rows stay.
fn enforce_limits(family: &mut Vec<Agent>) {
    let live = family[1..].iter().filter(|child| child.is_live() && child.depth <= limits::DEPTH);
    let mut starts: Vec<_> = live.map(|child| (child.started_at, child.id)).collect();
    let mut first_refused = None;
    if starts.len() > limits::CHILDREN_PER_PANE {
        let (_, first, _) = starts.select_nth_unstable(limits::CHILDREN_PER_PANE);
        first_refused = Some(*first);
    }

    let reported = family.len();
    // While this is set, the agents below that depth are a refused agent's descendants.
    let mut refused_depth = None;
    family.retain(|agent| {
        if refused_depth.is_some_and(|depth| agent.depth > depth) {
            return false;
        }
        let is_late = first_refused.is_some_and(|first| (agent.started_at, agent.id) >= first);
        let is_live_child = agent.depth > 0 && agent.is_live();
        let is_refused = agent.depth > limits::DEPTH || (is_live_child && is_late);
        refused_depth = is_refused.then_some(agent.depth);
        !is_refused
    });
    family[0].refused = reported - family.len();
}

/// A main agent whose children are at work has not finished, even if its own turn has.
fn sum_up(family: &mut [Agent], members: &Members) {
    let live = family.iter().filter(|agent| agent.is_live());
    let parents: BTreeSet<_> = live.filter_map(|agent| agent.parent).collect();
    for agent in family.iter_mut() {
        agent.has_live_children = parents.contains(&agent.id);
    }
    let [main, children @ ..] = family else { return };
    let busy = children.iter().any(|child| matches!(child.state, State::Running | State::Waiting));
    let said_nothing = members[&main.id].facts.first_step.is_none();
    if main.is_live() && (said_nothing || main.state == State::Idle) {
        main.state = if busy { State::Running } else { State::Idle };
    }
}

/// Numbers go up in the order in which children were first seen without a meaningful name.
fn number(siblings: &mut [Agent], parent: AgentId, members: &Members) {
    let mut unnumbered = Vec::new();
    for (index, agent) in siblings.iter_mut().enumerate() {
        let member = &members[&agent.id];
        if let Some((under, number)) = member.facts.number
            && under == parent
        {
            agent.number = Some(number);
        } else if let Some(since) = nameless_since(member) {
            unnumbered.push((since, agent.id, index));
        }
    }
    unnumbered.sort_unstable();
    let given = members[&parent].facts.numbers_given;
    for ((.., index), nth) in unnumbered.into_iter().zip(1..) {
        siblings[index].number = Some(given.saturating_add(nth));
    }
    for agent in siblings.iter_mut().filter(|agent| names::is_generic(&agent.name)) {
        agent.name = agent.number.map(names::numbered).unwrap_or_default();
    }
}

/// When a child was first seen without a meaningful name, if it ever was.
fn nameless_since(member: &Member) -> Option<Time> {
    let Reported { first_named, first_unnamed, name, .. } = member.facts;
    if member.is_root() {
        return None;
    }
    if first_named.is_none_or(|named| named > member.started) {
        return Some(member.started);
    }
    let since = match first_unnamed {
        Some(at) => *at,
        // A name can also turn out generic once it is made safe to print.
        None if names::is_generic(&text::label(name.get()?)) => name.at()?,
        None => return None,
    };
    Some(since.max(member.started))
}
