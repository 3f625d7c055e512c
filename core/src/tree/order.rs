//! Lists a group's members as agents: named, numbered, within the limits, in display order.

use std::collections::{BTreeMap, BTreeSet};

use super::agent::{Agent, State, Steering};
use super::life::{Member, Members};
use super::unseen;
use crate::event::{Ending, Status, Usage};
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
        siblings
            .sort_by_key(|a| (parent.is_none() || a.state != State::Waiting, a.started_at, a.id));
    }
    let mut listed = Vec::with_capacity(members.len());
    for main in by_parent.remove(&None).unwrap_or_default() {
        let mut family = Vec::new();
        descend(main, 0, &mut by_parent, &mut family);
        enforce_limits(&mut family);
        if family.len() > 1 || !family[0].stand_in {
            sum_up(&mut family, members);
            unseen::mark(&mut family, members);
            listed.append(&mut family);
        }
    }
    listed
}

fn descend(
    main: Agent,
    depth: usize,
    by_parent: &mut BTreeMap<Option<AgentId>, Vec<Agent>>,
    family: &mut Vec<Agent>,
) {
    let mut pending = vec![(main, depth)];
    while let Some((agent, depth)) = pending.pop() {
        let children = by_parent.remove(&Some(agent.id)).unwrap_or_default();
        pending.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        family.push(Agent { depth, ..agent });
    }
}

/// The latest comers are the ones refused, so existing rows stay.
fn enforce_limits(family: &mut Vec<Agent>) {
    let live = family[1..].iter().filter(|child| child.is_live() && child.depth <= limits::DEPTH);
    let mut starts: Vec<_> = live.map(|child| (child.started_at, child.id)).collect();
    let first_refused = (starts.len() > limits::CHILDREN_PER_PANE)
        .then(|| *starts.select_nth_unstable(limits::CHILDREN_PER_PANE).1);
    let (before, mut refusing_below) = (family.len(), usize::MAX);
    family.retain(|agent| {
        let late = first_refused.is_some_and(|first| (agent.started_at, agent.id) >= first);
        let past_limit = agent.depth > limits::DEPTH || agent.depth > 0 && agent.is_live() && late;
        if agent.depth <= refusing_below {
            refusing_below = if past_limit { agent.depth } else { usize::MAX };
        }
        refusing_below == usize::MAX
    });
    family[0].refused = before - family.len();
}

/// A main agent whose children are at work has not finished, even if its own turn has.
fn sum_up(family: &mut [Agent], members: &Members) {
    let parents: BTreeSet<_> =
        family.iter().filter(|it| it.is_live()).filter_map(|it| it.parent).collect();
    family.iter_mut().for_each(|agent| agent.has_live_children = parents.contains(&agent.id));
    let [main, children @ ..] = family else { return };
    let busy = children.iter().any(|child| matches!(child.state, State::Running | State::Waiting));
    let said_nothing = members[&main.id].facts.first_step.is_none();
    if main.is_live() && (said_nothing || main.state == State::Idle) {
        main.state = if busy { State::Running } else { State::Idle };
    }
}

/// Numbers go up in the order in which children were first seen without a meaningful name.
fn number(siblings: &mut [Agent], parent: AgentId, members: &Members) {
    let mut waiting_for_one = Vec::new();
    for (index, agent) in siblings.iter_mut().enumerate() {
        let member = &members[&agent.id];
        match member.facts.number {
            Some((under, number)) if under == parent => agent.number = Some(number),
            _ => waiting_for_one.extend(nameless_since(member).map(|at| (at, agent.id, index))),
        }
    }
    waiting_for_one.sort_unstable();
    let given = members[&parent].facts.numbers_given;
    for ((.., index), nth) in waiting_for_one.into_iter().zip(1..) {
        siblings[index].number = Some(given.saturating_add(nth));
    }
    for agent in siblings.iter_mut().filter(|agent| names::is_generic(&agent.name)) {
        agent.name = agent.number.map(names::numbered).unwrap_or_default();
    }
}

fn nameless_since(member: &Member) -> Option<Time> {
    let Reported { first_named, first_unnamed, name, .. } = member.facts;
    if member.is_root() {
        None
    } else if first_named.is_none_or(|named| named > member.started) {
        Some(member.started)
    } else {
        let blank = name.get().is_some_and(|name| names::is_generic(&text::label(name)));
        first_unnamed.or(name.at().filter(|_| blank)).map(|at| at.max(member.started))
    }
}

pub(super) fn describe(id: AgentId, member: &Member, links: &Links) -> Agent {
    let Member { facts, end, session, .. } = member;
    let live = end.is_none();
    let label = |raw: Option<&String>| raw.map(|raw| text::label(raw)).filter(|l| !l.is_empty());
    let question = facts.work.open_question().filter(|_| live);
    let status = if question.is_some() { Status::Waiting } else { facts.reported_status() };
    let name = label(facts.name.get()).filter(|name| !names::is_generic(name));
    let link = facts.from.node.as_ref().and_then(|node| links.get(node));
    let usage = facts.usage.get().cloned().unwrap_or_default();
    let this_run = |at: Option<Time>| {
        at.filter(|at| live && Some(*at) >= facts.last_start.max(facts.orders_dropped))
    };
    let worked = facts.last_running.max(facts.last_start).max(facts.work.last_call_at());
    let failure = facts.turn_failure.get().filter(|_| live && facts.turn_failure.at() >= worked);
    let stopped = end.is_some_and(|end| end.status == Ending::Cancelled);
    let limit =
        facts.limit_passed.get().filter(|_| stopped && facts.limit_passed.at() >= facts.last_start);
    // A harness's own record of the end does not say who caused it.
    let is_ordered = stopped && facts.cancelled.is_some() && facts.cancelled >= facts.last_start;
    let cause = limit.map(|limit| format!("passed {limit}"));
    let cause = cause.or_else(|| is_ordered.then(|| "cancelled by a person".to_owned()));
    let turn = facts.turns.latest();
    let context_limit = |of: &Reported| {
        of.usage.get().and_then(|it| it.context_limit).or(of.context_limit.get().copied())
    };
    let shares_model = facts.model.get().is_some() && facts.model.get() == member.root.model.get();
    // A child in its main agent's folder is in its checkout.
    let is_apart = facts.cwd.get().is_some() && facts.cwd.get() != member.root.cwd.get();
    let placed = if is_apart || !facts.checkouts.is_empty() { facts } else { &member.root };
    Agent {
        id,
        source_id: facts.source_id.clone(),
        conversation: facts.conversation.get().cloned(),
        origin: facts.from.clone(),
        parent: member.parent,
        depth: 0,
        session: session.and_then(|s| s.name()).or(facts.from.session.as_deref()).map(text::label),
        server: session.map(|session| session.server),
        pane: member.pane(),
        name: name
            .or_else(|| label(Some(&facts.from.harness).filter(|_| member.is_root())))
            .unwrap_or_default(),
        title: label(facts.title.get()).filter(|_| member.is_root()),
        task: [&facts.task, &facts.activity, &facts.prompt].iter().find_map(|it| label(it.get())),
        number: None,
        stand_in: member.is_stand_in(),
        group: facts.group.get() == Some(&true),
        turn_failed: failure.is_some(),
        state: end.map_or(status.into(), |end| end.status.into()),
        reason: cause.as_deref().map(text::label).or_else(|| {
            end.and_then(|end| end.reason).or(failure.and_then(Option::as_deref)).map(text::label)
        }),
        activity: label(facts.activity.get()),
        tool: facts.work.running_tool().filter(|_| live),
        waiting_since: (question.as_ref().map(|question| question.at))
            .or(facts.status.at().filter(|_| live && status == Status::Waiting)),
        question,
        started_at: member.started,
        first_output_at: facts.first_output,
        updated_at: facts.last_heard.unwrap_or_default().max(member.last_step),
        ended_at: end.map(|end| end.at),
        turn_started_at: turn.map(|(start, _)| start),
        turn_ended_at: turn.and_then(|(_, end)| end),
        unseen: None,
        missed: Default::default(),
        has_live_children: false,
        plan: facts.plan.get().copied().filter(|plan| plan.total > 0),
        rate_limits: facts.rate_limits.get().cloned().unwrap_or_default(),
        rate_limits_at: facts.rate_limits.at(),
        checkout: placed.checkout(end.map(|end| end.at)).cloned(),
        spawned_by: facts.spawned_by.get().cloned(),
        background: facts.background.get().copied(),
        model: label(facts.model.get()),
        cwd: facts.cwd.get().or(member.root.cwd.get()).cloned(),
        record: facts.record.get().cloned(),
        earlier_records: facts.earlier_records.get().cloned().unwrap_or_default(),
        record_start: facts.record_start.get().copied().unwrap_or_default(),
        view: facts.view.get().copied().unwrap_or_default(),
        showing: facts.showing.get().and_then(|child| Some(facts.from.id(Some(child.as_ref()?)))),
        // A daemon's child can outlive its main agent, but not the daemon.
        process: facts
            .process
            .get()
            .or(member.root.process.get().filter(|_| member.root.is_in_daemon()))
            .copied(),
        client: facts.location.get().and_then(|location| location.client),
        usage: Usage {
            context_limit: context_limit(facts)
                .or_else(|| context_limit(member.root).filter(|_| shares_model)),
            ..usage
        },
        usage_at: facts.usage.at(),
        tools: facts.work.tools.count(),
        events: facts.events.count(),
        files_changed: facts.work.files.len().max(facts.edits.files().count()),
        lines: facts.edits.lines(),
        changed: if live { facts.edits.files().cloned().collect() } else { Vec::new() },
        collisions: Vec::new(),
        // A resumed agent is not repeating itself until it has made a call.
        repeats: if facts.work.last_call_at() >= facts.last_start {
            facts.work.repeats()
        } else {
            0
        },
        steering: this_run(facts.steered).map(|sent| {
            facts.delivered.filter(|at| *at >= sent).map_or(Steering::Pending, Steering::Delivered)
        }),
        connection: facts.connection.get().or(member.root.connection.get()).copied(),
        cancelling: this_run(facts.cancelled).is_some(),
        passed_limit: facts.limit_passed.at().is_some_and(|at| Some(at) >= facts.last_start),
        offline: live && link.is_some_and(|link| link.get() == Some(&false)),
        refused: 0,
    }
}
