//! Which agents exist, and when and how each ended. Silence never ends one.

use std::collections::BTreeMap;

use crate::event::{Ending, Parent};
use crate::id::AgentId;
use crate::limits;
use crate::registry::Session;
use crate::registry::reported::Reported;
use crate::registry::sessions::Sessions;
use crate::time::Time;

pub(super) type Members<'a> = BTreeMap<AgentId, Member<'a>>;

pub(super) struct Member<'a> {
    pub facts: &'a Reported,
    /// The main agent of the same reporter.
    pub root: &'a Reported,
    pub root_id: AgentId,
    pub session: Option<&'a Session>,
    pub parent: Option<AgentId>,
    pub started: Time,
    /// Its latest step; for a main agent, its children's count too.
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
    pub fn lost(at: Time, reason: &'a str) -> Self {
        Self { at, status: Ending::Lost, reason: Some(reason) }
    }
}

impl Member<'_> {
    pub fn is_root(&self) -> bool {
        self.facts.source_id.is_none()
    }

    pub fn is_stand_in(&self) -> bool {
        self.is_root() && self.facts.from.proxy && self.facts.first_step.is_none()
    }

    pub fn pane(&self) -> Option<u32> {
        let shared = self.root.location.get().is_some_and(|location| location.shared);
        self.facts.from.pane.filter(|_| !shared)
    }
}

pub(super) fn members<'a>(
    group: &'a BTreeMap<AgentId, Reported>,
    sessions: &'a Sessions,
) -> Members<'a> {
    let mut spans: BTreeMap<AgentId, (Time, Time, AgentId)> = BTreeMap::new();
    for (&id, facts) in group {
        let root_id = facts.from.id(None);
        for (first, last) in facts.first_step.zip(facts.last_step).into_iter().chain(facts.span) {
            for id in [id, root_id].into_iter().chain(derived_above(group, facts)) {
                let span = spans.entry(id).or_insert((first, last, root_id));
                (span.0, span.1) = (span.0.min(first), span.1.max(last));
            }
        }
    }
    let member = |(id, (started, last_step, root_id))| {
        let (facts, root) = (group.get(&id)?, group.get(&root_id)?);
        let server = root.location.get().and_then(|location| location.server);
        let session = sessions.find(&facts.from, server, last_step);
        let (parent, end) = (Some(root_id).filter(|root| *root != id), None);
        Some((id, Member { facts, root, root_id, session, parent, started, last_step, end }))
    };
    let mut members: Members = spans.into_iter().filter_map(member).collect();
    for id in members.keys().copied().collect::<Vec<_>>() {
        let parent = reported_parent(&members, id);
        members.entry(id).and_modify(|member| member.parent = parent);
    }
    let ends: Vec<_> = members.values().map(|member| end_of(member, &members)).collect();
    members.values_mut().zip(ends).for_each(|(member, end)| member.end = end);
    let derived = members.iter().filter(|(_, member)| member.facts.is_derived());
    for (id, end) in derived.map(|(id, _)| (*id, group_end(*id, &members))).collect::<Vec<_>>() {
        members.entry(id).and_modify(|member| member.end = end);
    }
    let adopted = members.iter().filter_map(|(id, member)| {
        let outlived = member.end.is_none_or(|end| Some(end.at) > member.root.cleared);
        let is_direct = member.parent == Some(member.root_id);
        Some((*id, successor(member, &members).filter(|_| outlived && is_direct)?.root_id))
    });
    for (id, main) in adopted.collect::<Vec<_>>() {
        members.entry(id).and_modify(|member| member.parent = Some(main));
    }
    members
}

/// The groups directly above an agent that have no life but their children's.
fn derived_above<'a>(
    group: &'a BTreeMap<AgentId, Reported>,
    facts: &'a Reported,
) -> impl Iterator<Item = AgentId> {
    let above = |facts: &Reported| {
        let Parent::Child(parent) = facts.parent.get()? else { return None };
        group.get_key_value(&facts.from.id(Some(parent))).filter(|(_, it)| it.is_derived())
    };
    let up = std::iter::successors(above(facts), move |(_, facts)| above(facts));
    up.take(limits::DEPTH).map(|(id, _)| *id)
}

/// A group is over when its last child is. A child's failure is not the group's.
fn group_end<'a>(id: AgentId, members: &Members<'a>) -> Option<End<'a>> {
    let children = members.iter().filter(|(_, member)| member.parent == Some(id));
    let ends = children.map(|(id, child)| match child.facts.is_derived() {
        true => group_end(*id, members),
        false => child.end,
    });
    let done = |at| End { at, status: Ending::Done, reason: None };
    let last = ends.collect::<Option<Vec<_>>>()?.into_iter().max();
    let last = last.filter(|end| end.status != Ending::Failed).or(last.map(|end| done(end.at)));
    last.or(Some(done(members[&id].last_step)))
}

/// The main agent that took over when this member's own was cleared.
fn successor<'m, 'a>(member: &Member<'a>, members: &'m Members<'a>) -> Option<&'m Member<'a>> {
    let next = member.root.successor.get().filter(|next| **next != member.root_id)?;
    members.get(next).filter(|next| next.is_root())
}

fn reported_parent(members: &Members, id: AgentId) -> Option<AgentId> {
    let member = &members[&id];
    let named = match member.facts.parent.get() {
        Some(Parent::Child(child)) => Some(member.facts.from.id(Some(child))),
        Some(Parent::Agent(agent)) => Some(*agent),
        Some(Parent::Main) | None => None,
    };
    // The link that would close a cycle is refused, and its child stays under the main agent.
    let closes_cycle = |parent: &AgentId| {
        let up = std::iter::successors(Some(*parent), |id| members.get(id)?.parent);
        up.take(members.len()).any(|ancestor| ancestor == id)
    };
    let named = named.filter(|parent| members.contains_key(parent) && !closes_cycle(parent));
    named.or(member.parent)
}

fn end_of<'a>(member: &Member<'a>, members: &Members<'a>) -> Option<End<'a>> {
    let own = member.facts.reported_end(member.last_step);
    let own =
        own.map(|(at, status, reason)| End { at: *at, status: *status, reason: reason.as_deref() });
    if own.is_some_and(|end| end.status != Ending::Lost) {
        return own;
    }
    let since = member.last_step;
    let closed = member.session.filter(|_| member.pane().is_some());
    let closed = closed.and_then(|session| session.closure(member.pane(), since));
    let mut causes = vec![own, closed.map(|(at, why)| End::lost(at, why))];
    if !member.is_root() {
        let next = successor(member, members).map(|next| next.facts);
        for main in [member.root].into_iter().chain(next) {
            causes.extend(ends_with(main, member, members));
        }
    }
    causes.into_iter().flatten().min()
}

/// The ways in which a child did not outlive its main agent, or that agent's turn. They go by
/// the child's own last step, so that resuming the main agent revives no child.
fn ends_with<'a>(
    main: &Reported,
    member: &Member<'a>,
    members: &Members<'a>,
) -> [Option<End<'a>>; 3] {
    let line = || {
        let up = std::iter::successors(Some(member), |member| members.get(&member.parent?));
        up.take(limits::DEPTH + 1).take_while(|member| !member.is_root())
    };
    let is_background = || line().any(|m| m.facts.background.get() == Some(&true));
    // A daemon goes on with a background child after it has closed the conversation.
    let is_survivable =
        |at, status| Some(at) == main.cleared || status == Ending::Done && main.is_in_daemon();
    let main_ended = main.ends.iter().find(|(at, status, _)| {
        *at >= member.last_step && !(is_survivable(*at, *status) && is_background())
    });
    let unlisted = main.rosters.iter().find(|(at, alive)| {
        let listed = |m: &Member| m.facts.source_id.as_ref().is_some_and(|id| alive.contains(id));
        *at >= member.last_step && !line().any(listed)
    });
    let interrupted =
        main.interrupts.iter().find(|at| **at >= member.last_step && !is_background());
    let unlisted =
        unlisted.map(|(at, _)| End::lost(*at, "it was gone when its parent's turn ended"));
    let reason = Some("the turn was interrupted");
    let interrupted = interrupted.map(|&at| End { at, status: Ending::Cancelled, reason });
    [main_ended.map(|(at, ..)| End::lost(*at, "its main agent ended")), unlisted, interrupted]
}
