//! The orders, from a person, that a hook's reply is to carry.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use subagents_core::Agent;
use subagents_core::event::{Action, Fact, Question, Status, Verb};
use subagents_core::registry::GroupId;
use subagents_core::tree;
use subagents_core::wire::Order;
use subagents_harness::{Adapter, Hold, HookReport, OrderPoint};

use crate::config::Config;
use crate::control::request::Request;
use crate::control::{client, mailbox, stops};
use crate::ingest::identity::Identity;
use crate::store::{Journal, Present, requests};
use crate::system::{System, process};
use crate::zellij::Server;

/// The harness that waits for our reply. None if something else ran the hook.
pub fn caller(adapter: &Adapter) -> Option<process::Info> {
    process::ancestors().take(2).find(|info| info.is_harness(adapter))
}

/// Called before the report is recorded, since it makes the end of a cancelled child say so.
pub fn take_at_end(system: System, identity: &Identity, report: &mut HookReport) -> Vec<Order> {
    let point = report.order_point.take_if(|(_, it)| matches!(it, OrderPoint::End { .. }));
    let Some((child, OrderPoint::End { replaces_result })) = point else { return Vec::new() };
    let from = identity.origin_of(child.as_deref());
    let cancels = mailbox::take(system, from, child.as_deref(), |it| *it == Order::Cancel);
    let Some(cancel) = cancels.into_iter().max_by_key(|it| it.notice.is_some()) else {
        return Vec::new();
    };
    let own = report.facts.iter_mut().filter(|(agent, _)| *agent == child).map(|(_, fact)| fact);
    own.filter(|fact| matches!(fact, Fact::End { .. })).for_each(|end| *end = stops::ending());
    if !replaces_result {
        stops::tell_parent(system, identity.origin_of(cancel.parent.as_deref()), &cancel);
        return Vec::new();
    }
    [Order::Cancel].into_iter().chain(cancel.notice.map(|text| Order::Steer { text })).collect()
}

pub fn take(
    system: System,
    adapter: &Adapter,
    identity: &Identity,
    agent: Option<String>,
    point: OrderPoint,
) -> Result<Vec<Order>> {
    let from = identity.origin_of(agent.as_deref());
    let take =
        |wanted: &dyn Fn(&Order) -> bool| mailbox::take(system, from, agent.as_deref(), wanted);
    let cancel = || mailbox::has_cancel(system, from, agent.as_deref()).then_some(Order::Cancel);
    let works_on = matches!(point, OrderPoint::Continue).then_some(Fact::Status(Status::Running));
    let (taken, receipt) = match point {
        OrderPoint::Steer | OrderPoint::Continue => {
            // What one reply has no room for waits for the next.
            let used = Cell::new(0);
            let fits = |text: &str| {
                used.replace(used.get() + text.len()) == 0 || used.get() <= adapter.steer_bytes
            };
            let delivered = Action { verb: Verb::Delivered, by: from.harness.clone(), text: None };
            (take(&|order| order.steering().is_some_and(fits)), Fact::Action(delivered))
        }
        OrderPoint::Cancel => (take(&|order| *order == Order::Cancel), stops::ending()),
        OrderPoint::Deny => return Ok(Vec::from_iter(cancel())),
        OrderPoint::End { .. } => return Ok(Vec::new()),
        OrderPoint::Request { question, in_full, choices, hold } => {
            // The cancel came after the hook before this call.
            if let Some(cancel) = cancel() {
                return Ok(vec![Order::answer(question.key, false, None), cancel]);
            }
            let request = Request { system, from: from.clone(), agent: agent.clone(), question };
            requests::keep(system, request.id(), &request.question.key, &in_full, &choices);
            let mut orders = Vec::from_iter(ask(request, adapter, hold)?);
            if matches!(orders[..], [Order::Answer { allow: false, .. }]) {
                orders.extend(cancel());
            }
            return Ok(orders);
        }
    };
    // The orders are ours alone now, so they are delivered even if the rest cannot be written.
    for fact in works_on.into_iter().chain([receipt]).filter(|_| !taken.is_empty()) {
        let _ = Journal::new(system).note(from, agent.clone(), fact);
    }
    if let Some(cancel) = taken.iter().find(|it| it.notice.is_some()) {
        stops::tell_parent(system, identity.origin_of(cancel.parent.as_deref()), cancel);
    }
    Ok(taken.into_iter().map(|envelope| envelope.order).collect())
}

fn ask(mut request: Request, adapter: &Adapter, hold: Hold) -> Result<Option<Order>> {
    let is_awaited = caller(adapter).is_some();
    if is_awaited && hold == Hold::UntilSettled {
        return request.wait(None);
    }
    let configured = Config::load(request.system)
        .ok()
        .and_then(|it| it.harnesses.get(adapter.name)?.hold_seconds);
    let for_dialog = request.question.clone();
    // Nothing else can answer while we hold it, so the agent's other calls do not settle it.
    request.question.concurrent = true;
    let is_attended = matches!(hold, Hold::WhileUnfocused | Hold::Foreseen);
    let (answer, was_held) = match configured {
        Some(seconds @ 1..) if is_awaited && hold != Hold::No => {
            (request.wait(Some(Duration::from_secs(seconds)))?, true)
        }
        None if is_awaited
            && is_attended
            && let Some(hold) = ask_relay(&request) =>
        {
            (request.wait_while(None, Some(hold))?, true)
        }
        _ => (None, false),
    };
    match answer {
        Some(Order::Answer { allow: false, .. }) => _ = close_denied_call(&request),
        None if hold == Hold::Foreseen => {
            let Question { key, .. } = for_dialog;
            requests::discard(request.system, request.id(), &key);
            was_held.then(|| request.record(Fact::Settled { key })).transpose()?;
        }
        // From here on, only the harness's own dialog can answer it.
        None if !was_held || request.is_open()? => request.record(Fact::Question(for_dialog))?,
        _ => {}
    }
    Ok(answer)
}

/// No hook tells of the end of a call that we denied.
fn close_denied_call(request: &Request) -> Option<()> {
    let (_, summary) = request.question.tool.as_ref()?;
    let asker = agents_around(request)?.into_iter().find(|agent| agent.id == request.id())?;
    let call = asker.tool.filter(|call| call.summary == *summary)?;
    request.record(Fact::ToolsOver { ids: vec![call.id], keys: Vec::new() }).ok()
}

fn agents_around(request: &Request) -> Option<Vec<Agent>> {
    Some(Present::load(request.system).ok()?.registry.group(GroupId::of(&request.from)))
}

/// The pane is the main agent's, since a daemon's environment may name another.
fn ask_relay(request: &Request) -> Option<client::Hold> {
    let agents = agents_around(request)?;
    let main = *tree::path(&agents, request.id()).first()?;
    client::Hold::ask(&Server::of_process(main.server?)?, main.pane?)
}
