//! Joins the reporters of one pane: who runs it, and who is only a guest there.

use super::life::{End, Member, Members};
use crate::event::Ending;
use crate::id::AgentId;

pub(super) fn join(members: &mut Members) {
    let mut roots: Vec<_> = (members.iter())
        .filter(|(_, member)| {
            member.is_root() && member.pane().is_some() && member.parent.is_none()
        })
        .map(|(id, member)| {
            (member.is_stand_in(), member.facts.from.is_test(), member.started, *id)
        })
        .collect();
    // The first takes in the children of later stand-ins, which `doctor`'s test must never do.
    roots.sort_unstable();

    let mut mains: Vec<AgentId> = Vec::new();
    for &(stand_in, .., id) in &roots {
        if stand_in {
            lend_children(members, id, &mains);
            mains.push(id);
            continue;
        }
        end_replaced_conversations(members, id, &mains);
        let host = mains.iter().copied().find(|main| is_guest(&members[&id], &members[main]));
        members.entry(id).and_modify(|member| member.parent = host);
        mains.extend(host.is_none().then_some(id));
    }
}

/// Whether `later` was started by `main`. Without processes to compare, the first keeps the pane.
fn is_guest(later: &Member, main: &Member) -> bool {
    let overlap = main.end.is_none_or(|end| later.end.is_some() && end.at >= later.started);
    let descends = match (main.facts.process.get(), later.facts.process.get()) {
        (Some(outer), Some(inner)) if outer != inner => {
            later.facts.location.get().is_some_and(|at| at.ancestors.contains(&outer.pid))
        }
        _ => !are_concurrent(later, main),
    };
    overlap && descends && later.facts.location.get().is_none_or(|at| at.client.is_none())
}

fn are_concurrent(one: &Member, other: &Member) -> bool {
    one.facts.from.harness == other.facts.from.harness
        && [one, other].iter().all(|it| it.facts.concurrent.get() == Some(&true))
}

/// One process shows one conversation at a time, whether or not it says that the last ended.
fn end_replaced_conversations(members: &mut Members, id: AgentId, mains: &[AgentId]) {
    let Member { facts, started: at, .. } = members[&id];
    for main in mains {
        let busy =
            members[main].last_step > at || members[main].facts.work.running_tool().is_some();
        let same_process = facts.process.get().is_some_and(|process| {
            members[main].facts.process.get() == Some(process)
                && members[main].facts.from.harness == facts.from.harness
        });
        let busy = busy || are_concurrent(&members[&id], &members[main]);
        if busy || !same_process || members[main].facts.cleared.is_some_and(|when| when <= at) {
            continue;
        }
        for member in members.values_mut().filter(|member| member.root_id == *main) {
            let status = if member.is_root() { Ending::Done } else { Ending::Lost };
            member.end.get_or_insert(End { at, status, reason: Some("a new conversation began") });
        }
    }
}

/// Moves a stand-in's children under whoever runs the pane.
fn lend_children(members: &mut Members, stand_in: AgentId, mains: &[AgentId]) {
    let own = members.iter().filter(|(_, member)| member.root_id == stand_in && !member.is_root());
    for id in own.map(|(id, _)| *id).collect::<Vec<_>>() {
        let child = &members[&id];
        // A child with a process of its own is watched by that, and may outlive its caller.
        let dependent = child.facts.process.get().is_none() || child.end.is_some();
        let host = mains.iter().find(|main| {
            let main = &members[*main];
            let last = child.end.map_or(child.last_step, |end| end.at.min(child.last_step));
            main.end.is_none_or(|end| dependent && main.started <= child.started && end.at >= last)
        });
        let Some(&host) = host else { continue };
        let orphaned = members[&host].end.map(|end| End::lost(end.at, "its main agent ended"));
        members.entry(id).and_modify(|child| {
            child.parent =
                child.parent.map(|parent| if parent == stand_in { host } else { parent });
            child.end = child.end.or(orphaned);
        });
    }
}
