//! Joins the reporters of one pane: who runs it, and who is only a guest there.

use super::life::{End, Member, Members};
use crate::event::{Ending, Status};
use crate::id::AgentId;

const REPLACED: &str = "a new conversation began";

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
    end_conversations_left_in_daemon(members, &mains);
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
        _ => !are_concurrent(later, main) && !took_turns(later, main),
    };
    let has_own_client = location.is_some_and(|location| location.client.is_some());
    overlaps && descends && !has_own_client
}

/// Whether one process went from one of these conversations to the other.
fn took_turns(one: &Member, other: &Member) -> bool {
    share_a_process(one, other) && (one.facts.cleared.is_some() || other.facts.cleared.is_some())
}

fn share_a_process(one: &Member, other: &Member) -> bool {
    let process = one.facts.process.get();
    process.is_some()
        && process == other.facts.process.get()
        && one.facts.from.harness == other.facts.from.harness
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
            member.end.get_or_insert(End { at, status, reason: Some(REPLACED) });
        }
    }
}

fn replaces(new: &Member, old: &Member) -> bool {
    if !share_a_process(new, old) || are_concurrent(new, old) || old.facts.is_in_daemon() {
        return false;
    }
    let is_busy = old.last_step > new.started || old.facts.work.running_tool().is_some();
    let was_cleared = old.facts.cleared.is_some_and(|at| at <= new.started);
    !is_busy && !was_cleared
}

/// A daemon goes on with a conversation that its terminal has left, and does not say that it was
/// left. It is over once neither it nor a child of it is at work.
fn end_conversations_left_in_daemon(members: &mut Members, mains: &[AgentId]) {
    for id in mains {
        let old = &members[id];
        if old.end.is_some() || !old.facts.is_in_daemon() || is_at_work(old, members) {
            continue;
        }
        let others = mains.iter().map(|other| &members[other]);
        let later = others.filter(|new| {
            share_a_process(new, old)
                && !are_concurrent(new, old)
                && new.facts.last_start > old.facts.last_start
        });
        let Some(next_began) = later.map(|new| new.started).min() else { continue };

        let family = members.values().filter(|member| member.root_id == *id);
        let last_end = family.filter_map(|member| Some(member.end?.at)).max();
        let at = last_end.unwrap_or(old.last_step).max(old.last_step).max(next_began);
        let end = End { at, status: Ending::Done, reason: Some(REPLACED) };
        members.entry(*id).and_modify(|old| old.end = Some(end));
    }
}

fn is_at_work(main: &Member, members: &Members) -> bool {
    let has_live_child = members
        .values()
        .any(|other| other.root_id == main.root_id && !other.is_root() && other.end.is_none());
    has_live_child || main.facts.reported_status() != Status::Idle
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
