//! Lists a group's members as agents: named, numbered, within the limits, in display order.

use std::collections::BTreeMap;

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
        siblings.sort_by_key(rank);
    }
    let mut listed = Vec::with_capacity(members.len());
    for main in by_parent.remove(&None).unwrap_or_default() {
        let mut family = take_family(main, &mut by_parent);
        enforce_limits(&mut family);
        if family.len() > 1 || !family[0].is_stand_in {
            let main = &members[&family[0].id];
            sum_up(&mut family, main);
            listed.append(&mut family);
        }
    }
    listed
}

/// Siblings stand in this order. Children that wait for a person come first.
pub(super) fn rank(agent: &Agent) -> (bool, Time, AgentId) {
    let is_waiting_child = !agent.is_top_level() && agent.state == State::Waiting;
    (!is_waiting_child, agent.started_at, agent.id)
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

/// Sets what the agents of a family take from those below them. `member` is the main agent's.
pub(super) fn sum_up(family: &mut [Agent], member: &Member) {
    // By depth, whether a live agent has been passed since the last agent above that depth.
    let mut passed_live = [false; limits::DEPTH + 2];
    for agent in family.iter_mut().rev() {
        agent.has_live_children = std::mem::take(&mut passed_live[agent.depth + 1]);
        passed_live[agent.depth] |= agent.is_live();
    }

    // A main agent whose children are at work has not finished, even if its own turn has.
    let [main, children @ ..] = family else { return };
    let busy = children.iter().any(Agent::is_at_work);
    let said_nothing = member.facts.first_step.is_none();
    if main.is_live() && (said_nothing || main.state == State::Idle) {
        main.state = if busy { State::Running } else { State::Idle };
    }
    if !busy && main.turn_ended_at.is_some() {
        let of_children = children.iter().filter_map(Agent::last_worked_at).max();
        main.rested_at = main.turn_ended_at.max(of_children).max(member.facts.children_rested);
    }
    unseen::mark_unseen(family, member);
}

fn number(siblings: &mut [Agent], parent: AgentId, members: &Members) {
    let with_facts = siblings.iter().map(|agent| (agent, members[&agent.id].facts));
    let numbers = numbers(with_facts, parent, members[&parent].facts.numbers_given);
    for agent in siblings {
        give_number(agent, numbers.get(&agent.id).copied());
    }
}

pub(super) fn give_number(child: &mut Agent, number: Option<u32>) {
    child.number = number;
    if names::is_generic(&child.name) {
        child.name = number.map(names::numbered).unwrap_or_default();
    }
}

/// Numbers go up from `given`, in the order in which children were first seen without a meaningful
/// name.
pub(super) fn numbers<'a>(
    siblings: impl Iterator<Item = (&'a Agent, &'a Reported)>,
    parent: AgentId,
    given: u32,
) -> BTreeMap<AgentId, u32> {
    let mut numbers = BTreeMap::new();
    let mut unnumbered = Vec::new();
    for (agent, facts) in siblings {
        if let Some((under, number)) = facts.number
            && under == parent
        {
            numbers.insert(agent.id, number);
        } else if let Some(since) = nameless_since(facts, agent.started_at) {
            unnumbered.push((since, agent.id));
        }
    }
    unnumbered.sort_unstable();
    for ((_, id), nth) in unnumbered.into_iter().zip(1..) {
        numbers.insert(id, given.saturating_add(nth));
    }
    numbers
}

/// When a child was first seen without a meaningful name, if it ever was.
fn nameless_since(facts: &Reported, started: Time) -> Option<Time> {
    let Reported { first_named, first_unnamed, name, source_id, .. } = facts;
    source_id.as_ref()?;
    if first_named.is_none_or(|named| named > started) {
        return Some(started);
    }
    let since = match first_unnamed {
        Some(at) => *at,
        // A name can also turn out generic once it is made safe to print.
        None if names::is_generic(&text::label(name.get()?)) => name.at()?,
        None => return None,
    };
    Some(since.max(started))
}
