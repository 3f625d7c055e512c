//! Which agents exist, and when and how each ended. Silence never ends an agent.

use std::collections::BTreeMap;

use crate::event::{Ending, Parent};
use crate::id::AgentId;
use crate::limits;
use crate::registry::reported::Reported;
use crate::registry::sessions::Sessions;
use crate::registry::{Group, Session};
use crate::time::Time;

pub(super) type Members<'a> = BTreeMap<AgentId, Member<'a>>;

pub(super) struct Member<'a> {
    pub facts: &'a Reported,
    /// The main agent of the same reporter.
    pub root: &'a Reported,
    pub root_id: AgentId,
    /// The main agent in whose process the agent runs: see `runner_of`.
    pub runner: &'a Reported,
    /// The agent is in a daemon that serves many panes, so the reported pane is not its own.
    pub is_unplaced: bool,
    pub session: Option<&'a Session>,
    pub parent: Option<AgentId>,
    pub started: Time,
    /// The agent's latest step. For a main agent, its children's count too.
    pub last_step: Time,
    pub end: Option<End<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct End<'a> {
    pub at: Time,
    pub status: Ending,
    pub reason: Option<&'a str>,
}

impl<'a> End<'a> {
    fn done(at: Time) -> Self {
        Self { at, status: Ending::Done, reason: None }
    }

    pub fn lost(at: Time, reason: &'a str) -> Self {
        Self { at, status: Ending::Lost, reason: Some(reason) }
    }
}

impl Member<'_> {
    pub fn is_root(&self) -> bool {
        self.facts.source_id.is_none()
    }

    pub fn pane(&self) -> Option<u32> {
        if self.is_unplaced { None } else { self.facts.from.pane }
    }
}

pub(super) fn members<'a>(group: &'a Group, sessions: &'a Sessions) -> Members<'a> {
    let mut members: Members = lifespans(group)
        .into_iter()
        .filter_map(|(id, lifespan)| Some((id, new_member(id, lifespan, group, sessions)?)))
        .collect();
    link_parents(&mut members);
    conclude_ends(&mut members);
    conclude_ends_of_groups(&mut members);
    hand_children_to_successors(&mut members);
    members
}

/// The members for a main agent and some of its descendants, each with all its ancestors among
/// them. The group must have no other main agent, and none of these may be a derived group.
pub(super) fn some_members<'a>(
    group: &'a Group,
    root_id: AgentId,
    descendants: &[AgentId],
    sessions: &'a Sessions,
) -> Option<Members<'a>> {
    let member = |id, steps: &mut dyn Iterator<Item = (Time, Time)>| {
        let (first_step, last_step) = steps.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        new_member(id, Lifespan { first_step, last_step, root_id }, group, sessions)
    };
    let root = member(root_id, &mut group.values().flat_map(|facts| steps(facts)))?;
    let mut members = Members::from([(root_id, root)]);
    for id in descendants {
        members.insert(*id, member(*id, &mut steps(group.get(id)?))?);
    }
    link_parents(&mut members);
    conclude_ends(&mut members);
    Some(members)
}

/// The first and the last of an agent's own steps, and of those that were saved with it.
fn steps(facts: &Reported) -> impl Iterator<Item = (Time, Time)> {
    facts.first_step.zip(facts.last_step).into_iter().chain(facts.span)
}

#[derive(Clone, Copy)]
struct Lifespan {
    first_step: Time,
    last_step: Time,
    root_id: AgentId,
}

/// A step counts for the agent that took it, its main agent and the derived groups above it.
fn lifespans(group: &Group) -> BTreeMap<AgentId, Lifespan> {
    let mut lifespans = BTreeMap::new();
    for (&id, facts) in group {
        let root_id = facts.from.id(None);
        for (first_step, last_step) in steps(facts) {
            for id in [id, root_id].into_iter().chain(derived_above(group, facts)) {
                let lifespan =
                    lifespans.entry(id).or_insert(Lifespan { first_step, last_step, root_id });
                lifespan.first_step = lifespan.first_step.min(first_step);
                lifespan.last_step = lifespan.last_step.max(last_step);
            }
        }
    }
    lifespans
}

/// A member that stands directly under its main agent and has not ended.
fn new_member<'a>(
    id: AgentId,
    lifespan: Lifespan,
    group: &'a Group,
    sessions: &'a Sessions,
) -> Option<Member<'a>> {
    let Lifespan { first_step, last_step, root_id } = lifespan;
    let facts = group.get(&id)?;
    let root = group.get(&root_id)?;
    let runner = runner_of(facts, root, group);
    let server = runner.location.get().and_then(|location| location.server);
    Some(Member {
        facts,
        root,
        root_id,
        runner,
        is_unplaced: is_unplaced(root, group),
        session: sessions.find(&facts.from, server, last_step),
        parent: if id == root_id { None } else { Some(root_id) },
        started: first_step,
        last_step,
        end: None,
    })
}

/// An agent's `root`. For a child, the main agent that took over from that one, if any did.
pub(super) fn runner_of<'a>(
    facts: &Reported,
    root: &'a Reported,
    group: &'a Group,
) -> &'a Reported {
    if facts.source_id.is_some() { heir_of(root, group) } else { root }
}

/// The main agent that took over from this one, or else itself.
fn heir_of<'a>(root: &'a Reported, group: &'a Group) -> &'a Reported {
    root.current_successor().and_then(|next| group.get(next)).map_or(root, Box::as_ref)
}

/// A main agent that was succeeded goes wherever its children are taken.
pub(super) fn is_unplaced(root: &Reported, group: &Group) -> bool {
    heir_of(root, group).location.get().is_some_and(|location| location.shared)
}

fn link_parents(members: &mut Members) {
    let ids: Vec<_> = members.keys().copied().collect();
    for id in ids {
        let parent = reported_parent(members, id);
        members.entry(id).and_modify(|member| member.parent = parent);
    }
}

fn conclude_ends(members: &mut Members) {
    let ends: Vec<_> = members.values().map(|member| end_of(member, members)).collect();
    for (member, end) in members.values_mut().zip(ends) {
        member.end = end;
    }
}

fn conclude_ends_of_groups(members: &mut Members) {
    let derived = members.iter().filter(|(_, member)| member.facts.is_derived());
    let ends: Vec<_> = derived.map(|(&id, _)| (id, group_end(id, members))).collect();
    for (id, end) in ends {
        members.entry(id).and_modify(|member| member.end = end);
    }
}

/// The children that outlive the clearing of their main agent work for the next conversation.
fn hand_children_to_successors(members: &mut Members) {
    let mut adoptions = Vec::new();
    for (&id, member) in members.iter() {
        let outlived = member.end.is_none_or(|end| Some(end.at) > member.root.cleared);
        let is_direct_child = member.parent == Some(member.root_id);
        if outlived
            && is_direct_child
            && let Some(next) = successor(member, members)
        {
            adoptions.push((id, next.root_id));
        }
    }
    for (id, main) in adoptions {
        members.entry(id).and_modify(|member| member.parent = Some(main));
    }
}

/// The groups directly above an agent that have no life but their children's.
fn derived_above<'a>(group: &'a Group, facts: &'a Reported) -> impl Iterator<Item = AgentId> {
    let first = derived_parent(group, facts);
    let upwards = std::iter::successors(first, |(_, facts)| derived_parent(group, facts));
    upwards.take(limits::DEPTH).map(|(id, _)| *id)
}

fn derived_parent<'a>(group: &'a Group, facts: &Reported) -> Option<(&'a AgentId, &'a Reported)> {
    let Parent::Child(source_id) = facts.parent.get()? else { return None };
    let parent_id = facts.from.id(Some(source_id));
    let (id, parent) = group.get_key_value(&parent_id)?;
    parent.is_derived().then_some((id, parent))
}

/// A group is over when its last child is. A child's failure is not the group's.
fn group_end<'a>(id: AgentId, members: &Members<'a>) -> Option<End<'a>> {
    let mut last = None;
    for (&child_id, child) in members.iter().filter(|(_, member)| member.parent == Some(id)) {
        let end =
            if child.facts.is_derived() { group_end(child_id, members)? } else { child.end? };
        last = last.max(Some(end));
    }
    Some(match last {
        Some(end) if end.status == Ending::Failed => End::done(end.at),
        Some(end) => end,
        None => End::done(members[&id].last_step),
    })
}

/// The main agent that took over when this member's own was cleared.
fn successor<'m, 'a>(member: &Member<'a>, members: &'m Members<'a>) -> Option<&'m Member<'a>> {
    let next = member.root.current_successor().filter(|next| **next != member.root_id)?;
    members.get(next).filter(|next| next.is_root())
}

/// The parent that an agent was reported with, other than its main agent.
pub(super) fn named_parent(facts: &Reported) -> Option<AgentId> {
    match facts.parent.get()? {
        Parent::Child(child) => Some(facts.from.id(Some(child))),
        Parent::Agent(agent) => Some(*agent),
        Parent::Main => None,
    }
}

fn reported_parent(members: &Members, id: AgentId) -> Option<AgentId> {
    let member = &members[&id];
    match named_parent(member.facts) {
        Some(parent) if members.contains_key(&parent) && !closes_cycle(members, id, parent) => {
            Some(parent)
        }
        // A child whose link is refused stays under the main agent.
        _ => member.parent,
    }
}

fn closes_cycle(members: &Members, child: AgentId, parent: AgentId) -> bool {
    let upwards = std::iter::successors(Some(parent), |id| members.get(id)?.parent);
    upwards.take(members.len()).any(|ancestor| ancestor == child)
}

/// The ending that the agent reported, or else the earliest event that it cannot have outlived.
fn end_of<'a>(member: &Member<'a>, members: &Members<'a>) -> Option<End<'a>> {
    let reported = member.facts.reported_end(member.last_step);
    let own =
        reported.map(|end| End { at: end.at, status: end.status, reason: end.reason.as_deref() });
    if own.is_some_and(|end| end.status != Ending::Lost) {
        return own;
    }

    let mut causes = vec![own, end_with_pane(member)];
    if !member.is_root() {
        let next = successor(member, members).map(|next| next.facts);
        for main in [member.root].into_iter().chain(next) {
            causes.push(end_with_main(main, member, members));
            causes.push(end_with_turn(main, member, members));
            causes.push(end_by_interrupt(main, member, members));
        }
    }
    causes.into_iter().flatten().min()
}

fn end_with_pane<'a>(member: &Member<'a>) -> Option<End<'a>> {
    let pane = member.pane()?;
    let closure = member.session?.closure(Some(pane), member.last_step)?;
    Some(End::lost(closure.at, closure.reason))
}

/// A child ends with its main agent. This and the next two functions use the child's own last
/// step, so that resuming the main agent revives no child.
fn end_with_main<'a>(main: &Reported, child: &Member, members: &Members) -> Option<End<'a>> {
    let end = main.ends.iter().filter(|end| end.at >= child.last_step).find(|end| {
        // A daemon goes on with a background child after it has closed the conversation.
        let spares_background =
            main.was_cleared_at(end.at) || (end.status == Ending::Done && main.is_in_daemon());
        !(spares_background && is_background(child, members))
    })?;
    Some(End::lost(end.at, "its main agent ended"))
}

/// A child ends with a turn whose roster lists neither the child nor any child above it.
fn end_with_turn<'a>(main: &Reported, child: &Member, members: &Members) -> Option<End<'a>> {
    for (at, alive) in main.rosters.iter().filter(|(at, _)| *at >= child.last_step) {
        let is_listed = lineage(child, members)
            .any(|member| member.facts.source_id.as_ref().is_some_and(|id| alive.contains(id)));
        if !is_listed {
            return Some(End::lost(*at, "it was gone when its parent's turn ended"));
        }
    }
    None
}

fn end_by_interrupt<'a>(main: &Reported, child: &Member, members: &Members) -> Option<End<'a>> {
    let &at = main.interrupts.iter().find(|at| **at >= child.last_step)?;
    if is_background(child, members) {
        return None;
    }
    Some(End { at, status: Ending::Cancelled, reason: Some("the turn was interrupted") })
}

fn is_background(child: &Member, members: &Members) -> bool {
    lineage(child, members).any(|member| member.facts.background.get() == Some(&true))
}

/// A child and the children above it, without their main agent.
fn lineage<'m, 'a>(
    child: &'m Member<'a>,
    members: &'m Members<'a>,
) -> impl Iterator<Item = &'m Member<'a>> {
    let upwards = std::iter::successors(Some(child), |member| members.get(&member.parent?));
    upwards.take(limits::DEPTH + 1).take_while(|member| !member.is_root())
}
