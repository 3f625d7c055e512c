//! Joins the reporters of one pane: who runs it, and who is only a guest there.

use super::life::{End, Member, Members};
use crate::event::Ending;
use crate::id::AgentId;

pub(super) fn join(members: &mut Members) {
    let mut mains: Vec<AgentId> = Vec::new();
    for id in roots_in_order(members) {
        if members[&id].facts.is_stand_in() {
            lend_children(members, id, &mains);
            mains.push(id);
            continue;
        }
        end_replaced_conversations(members, id, &mains);
        let host = mains.iter().copied().find(|main| is_guest(&members[&id], &members[main]));
        members.entry(id).and_modify(|member| member.parent = host);
        if host.is_none() {
            mains.push(id);
        }
    }
}

/// The main agents of the pane's reporters, in the order of their claim to the pane.
fn roots_in_order(members: &Members) -> Vec<AgentId> {
    let mut roots = Vec::new();
    for (&id, member) in members {
        if member.is_root() && member.pane().is_some() && member.parent.is_none() {
            roots.push(id);
        }
    }
    // The first root takes in the children of later stand-ins, which `doctor`'s test must never do.
    roots.sort_by_cached_key(|id| {
        let member = &members[id];
        (member.facts.is_stand_in(), member.facts.from.is_test(), member.started, *id)
    });
    roots
}

/// Whether `later` was started by `main`. Without processes to compare, `main` keeps the pane.
fn is_guest(later: &Member, main: &Member) -> bool {
    let location = later.facts.location.get();
    let overlaps = main.end.is_none_or(|end| later.end.is_some() && end.at >= later.started);
    let descends = match (main.facts.process.get(), later.facts.process.get()) {
        (Some(outer), Some(inner)) if outer != inner => {
            location.is_some_and(|location| location.ancestors.contains(&outer.pid))
        }
        _ => !are_concurrent(later, main),
    };
    let has_own_client = location.is_some_and(|location| location.client.is_some());
    overlaps && descends && !has_own_client
}

fn are_concurrent(one: &Member, other: &Member) -> bool {
    one.facts.from.harness == other.facts.from.harness
        && [one, other].iter().all(|member| member.facts.concurrent.get() == Some(&true))
}

/// One process shows one conversation at a time, whether or not it says that the last ended.
fn end_replaced_conversations(members: &mut Members, id: AgentId, mains: &[AgentId]) {
    let at = members[&id].started;
    for main in mains {
        if !replaces(&members[&id], &members[main]) {
            continue;
        }
        for member in members.values_mut().filter(|member| member.root_id == *main) {
            let status = if member.is_root() { Ending::Done } else { Ending::Lost };
            member.end.get_or_insert(End { at, status, reason: Some("a new conversation began") });
        }
    }
}

fn replaces(new: &Member, old: &Member) -> bool {
    let process = new.facts.process.get();
    let is_same_process = process.is_some()
        && process == old.facts.process.get()
        && new.facts.from.harness == old.facts.from.harness;
    if !is_same_process || are_concurrent(new, old) {
        return false;
    }
    let is_busy = old.last_step > new.started || old.facts.work.running_tool().is_some();
    let was_cleared = old.facts.cleared.is_some_and(|at| at <= new.started);
    !is_busy && !was_cleared
}

/// Moves a stand-in's children under whoever runs the pane.
fn lend_children(members: &mut Members, stand_in: AgentId, mains: &[AgentId]) {
    let own = members.iter().filter(|(_, member)| member.root_id == stand_in && !member.is_root());
    let children: Vec<_> = own.map(|(id, _)| *id).collect();
    for id in children {
        let host = mains.iter().find(|main| can_host(&members[*main], &members[&id]));
        let Some(&host) = host else { continue };
        let orphaned = members[&host].end.map(|end| End::lost(end.at, "its main agent ended"));
        members.entry(id).and_modify(|child| {
            if child.parent == Some(stand_in) {
                child.parent = Some(host);
            }
            child.end = child.end.or(orphaned);
        });
    }
}

/// A main agent that has ended hosts only a child whose steps all fell within its own life.
fn can_host(main: &Member, child: &Member) -> bool {
    let Some(main_end) = main.end else { return true };
    // A child with a process of its own is watched by that process, and may outlive its caller.
    if child.facts.process.get().is_some() && child.end.is_none() {
        return false;
    }
    let last_step = child.end.map_or(child.last_step, |end| end.at.min(child.last_step));
    main.started <= child.started && main_end.at >= last_step
}
