//! Turns what is known of one member into an `Agent`.

use std::sync::Arc;

use super::agent::{Agent, Asked, State, Steering};
use super::life::Member;
use super::unseen::Missed;
use crate::event::{Checkout, Ending, Process, Status, Usage};
use crate::id::AgentId;
use crate::registry::Session;
use crate::registry::edits::Edits;
use crate::registry::merge::Latest;
use crate::registry::reported::Reported;
use crate::registry::sessions::Links;
use crate::time::Time;
use crate::{names, text};

/// Leaves empty the fields that depend on other agents, such as `depth`, `number` and `unseen`.
#[expect(clippy::too_many_lines, reason = "a flat table with one line for each field")]
pub(super) fn describe(id: AgentId, member: &Member, links: &Links) -> Agent {
    let Member { facts, root, end, session, .. } = *member;
    let is_live = end.is_none();
    let question = if is_live { facts.work.oldest_question() } else { None };
    let state = state(member, question.as_ref());
    let turn = facts.turns.latest();
    let session_name = session.and_then(Session::name).or(facts.from.session.as_deref());
    let shown_child = facts.showing.get().and_then(Option::as_deref);
    let no_edits = Edits::default();
    let edits = facts.edits.as_deref().unwrap_or(&no_edits);
    Agent {
        id,
        source_id: facts.source_id.clone(),
        conversation: facts.conversation.get().cloned(),
        origin: facts.from.clone(),
        parent: member.parent,
        depth: 0,
        session: session_name.map(text::label),
        server: session.map(|session| session.server),
        pane: member.pane(),
        name: name(member),
        title: if member.is_root() { label(&facts.title) } else { None },
        task: [&facts.task, &facts.activity, &facts.prompt].into_iter().find_map(label),
        number: None,
        is_stand_in: facts.is_stand_in(),
        is_group: facts.group.get() == Some(&true),
        turn_failed: has_turn_failed(member),
        state,
        reason: reason(member),
        activity: label(&facts.activity),
        tool: if is_live { facts.work.running_tool().map(Box::new) } else { None },
        waiting_since: waiting_since(facts, state, question.as_ref()),
        question: question.map(Box::new),
        started_at: member.started,
        first_output_at: facts.first_output,
        updated_at: facts.last_heard.unwrap_or_default().max(member.last_step),
        ended_at: end.map(|end| end.at),
        turn_started_at: turn.map(|turn| turn.started_at),
        turn_ended_at: turn.and_then(|turn| turn.ended_at),
        prompted_at: prompted_at(member),
        rested_at: None,
        unseen: None,
        missed: Missed::default(),
        has_live_children: false,
        plan: facts.plan.get().copied().filter(|plan| plan.total > 0),
        rate_limits: facts.rate_limits.get().cloned().unwrap_or_default(),
        rate_limits_at: facts.rate_limits.at(),
        checkout: checkout(member).cloned(),
        spawned_by: facts.spawned_by.get().cloned(),
        background: facts.background.get().copied(),
        model: label(&facts.model),
        cwd: facts.cwd.get().or(root.cwd.get()).cloned(),
        transcript: facts.transcript.get().cloned(),
        earlier_transcripts: facts.earlier_transcripts.get().cloned().unwrap_or_default(),
        transcript_start: facts.transcript_start.get().copied().unwrap_or_default(),
        view: facts.view.get().copied().unwrap_or_default(),
        showing: shown_child.map(|child| facts.from.id(Some(child))),
        process: process(member),
        client: facts.location.get().and_then(|location| location.client),
        usage: usage(member),
        usage_at: facts.usage.at(),
        tools: facts.work.tools.count(),
        events: facts.events.count(),
        files_changed: facts.work.files.len().max(edits.files().count()),
        lines: edits.lines(),
        changed: if is_live { edits.files().cloned().collect() } else { Vec::new() },
        discarded: edits.discarded(),
        collisions: Vec::new(),
        repeats: repeats(facts),
        steering: steering(member),
        connection: facts.connection.get().or(member.runner.connection.get()).copied(),
        cancelling: facts.cancelled.is_some_and(|sent| is_order_current(member, sent)),
        passed_limit: is_in_this_run(facts, facts.limit_passed.at()),
        offline: is_live && is_link_down(facts, links),
        refused: 0,
    }
}

/// A reported text, safe to print. An empty text counts as none.
fn label(raw: &Latest<String>) -> Option<String> {
    Some(text::label(raw.get()?)).filter(|label| !label.is_empty())
}

/// A main agent without a name is named after its harness. A nameless child is numbered later.
fn name(member: &Member) -> String {
    match label(&member.facts.name) {
        Some(name) if !names::is_generic(&name) => name,
        _ if member.is_root() => text::label(&member.facts.from.harness),
        _ => String::new(),
    }
}

fn state(member: &Member, question: Option<&Asked>) -> State {
    match member.end {
        Some(end) => end.status.into(),
        None if question.is_some() => Status::Waiting.into(),
        None => member.facts.reported_status().into(),
    }
}

fn waiting_since(facts: &Reported, state: State, question: Option<&Asked>) -> Option<Time> {
    match question {
        Some(question) => Some(question.at),
        None if state == State::Waiting => facts.status.at(),
        None => None,
    }
}

/// Whether something happened, and did so since the agent was last started or resumed.
fn is_in_this_run(facts: &Reported, at: Option<Time>) -> bool {
    at.is_some() && at >= facts.last_start
}

fn prompted_at(member: &Member) -> Option<Time> {
    let at = member.facts.prompt.at();
    if member.is_root() && is_in_this_run(member.facts, at) { at } else { None }
}

/// A failed turn shows until the agent works again.
fn has_turn_failed(member: &Member) -> bool {
    let facts = member.facts;
    let last_worked = facts.last_running.max(facts.last_start).max(facts.work.last_call_at());
    member.end.is_none() && facts.turn_failure.at().is_some_and(|at| Some(at) >= last_worked)
}

/// Why the agent ended, or why its turn failed.
fn reason(member: &Member) -> Option<String> {
    let facts = member.facts;
    if has_turn_failed(member) {
        return facts.turn_failure.get()?.as_deref().map(text::label);
    }
    let end = member.end?;
    // A harness's own record of the end does not say who caused it.
    if end.status == Ending::Cancelled {
        if let Some(limit) = facts.limit_passed.get()
            && is_in_this_run(facts, facts.limit_passed.at())
        {
            return Some(text::label(&format!("passed {limit}")));
        }
        if is_in_this_run(facts, facts.cancelled) {
            return Some("cancelled by a person".to_owned());
        }
    }
    end.reason.map(text::label)
}

/// A child in its main agent's folder is in that agent's checkout, unless it has reported its own.
fn checkout<'a>(member: &Member<'a>) -> Option<&'a Arc<Checkout>> {
    let Member { facts, root, end, .. } = *member;
    let has_own_folder = facts.cwd.get().is_some() && facts.cwd.get() != root.cwd.get();
    let owner = if has_own_folder || !facts.checkouts.is_empty() { facts } else { root };
    owner.checkout(end.map(|end| end.at))
}

fn process(member: &Member) -> Option<Process> {
    match member.facts.process.get() {
        Some(process) => Some(*process),
        // A daemon's child can outlive its main agent, but not the daemon.
        None if member.runner.is_in_daemon() => member.runner.process.get().copied(),
        None => None,
    }
}

/// A child that does not state the size of its context has its main agent's, on the same model.
fn usage(member: &Member) -> Usage {
    let Member { facts, root, .. } = *member;
    let mut usage = facts.usage.get().cloned().unwrap_or_default();
    usage.context_limit = context_limit(facts);
    let shares_model = facts.model.get().is_some() && facts.model.get() == root.model.get();
    if usage.context_limit.is_none() && shares_model {
        usage.context_limit = context_limit(root);
    }
    usage
}

fn context_limit(facts: &Reported) -> Option<u64> {
    let in_usage = facts.usage.get().and_then(|usage| usage.context_limit);
    in_usage.or(facts.context_limit.get().copied())
}

/// A resumed agent is not repeating itself until it has made a call.
fn repeats(facts: &Reported) -> usize {
    if facts.work.last_call_at() >= facts.last_start { facts.work.repeats() } else { 0 }
}

/// Whether an order was sent to the agent's present run, and has not been refused or expired.
fn is_order_current(member: &Member, sent: Time) -> bool {
    let facts = member.facts;
    member.end.is_none() && Some(sent) >= facts.last_start.max(facts.orders_dropped)
}

fn steering(member: &Member) -> Option<Steering> {
    let facts = member.facts;
    let sent = facts.steered?;
    let delivered = facts.delivered.filter(|at| *at >= sent);
    if is_order_current(member, sent) {
        return Some(delivered.map_or(Steering::Pending, Steering::Delivered));
    }
    let has_ended_without = member.end.is_some() && delivered.is_none();
    (has_ended_without && Some(sent) >= facts.last_start).then_some(Steering::Undelivered)
}

fn is_link_down(facts: &Reported, links: &Links) -> bool {
    let link = facts.from.node.as_ref().and_then(|node| links.get(node));
    link.is_some_and(|is_up| is_up.get() == Some(&false))
}
