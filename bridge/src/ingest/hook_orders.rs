//! The orders, from a person, that a hook's reply is to carry.

use std::cell::Cell;

use anyhow::Result;
use subagents_core::event::{Action, Fact, Origin, Status, Verb};
use subagents_core::limits;
use subagents_core::wire::Order;
use subagents_harness::{Adapter, HookReport, OrderPoint};

use crate::control::open_request::OpenRequest;
use crate::control::{mailbox, stops};
use crate::ingest::hook_request;
use crate::ingest::identity::Identity;
use crate::store::{Journal, requests};
use crate::system::System;

/// What takes the reply to the harness.
#[derive(Clone, Copy)]
pub enum Carrier {
    Hook,
    Extension,
}

/// Takes the cancel of a child that has just ended, and makes the report's ending say that the
/// child was cancelled. So this comes before the report is recorded.
pub fn take_at_end(system: System, identity: &Identity, report: &mut HookReport) -> Vec<Order> {
    let point = report.order_point.take_if(|(_, point)| matches!(point, OrderPoint::End { .. }));
    let Some((child, OrderPoint::End { replaces_result })) = point else { return Vec::new() };
    let from = identity.origin_of(child.as_deref());
    let cancels = mailbox::take(system, from, child.as_deref(), |order| *order == Order::Cancel);
    let Some(cancel) = cancels.into_iter().max_by_key(|cancel| cancel.notice.is_some()) else {
        return Vec::new();
    };

    for (agent, fact) in &mut report.facts.items {
        if *agent == child && matches!(fact, Fact::End { .. }) {
            *fact = stops::ending();
        }
    }

    if !replaces_result {
        stops::tell_parent(system, identity.origin_of(cancel.parent.as_deref()), &cancel);
        return Vec::new();
    }
    let mut orders = vec![Order::Cancel];
    if let Some(text) = cancel.notice {
        orders.push(Order::Steer { text });
    }
    orders
}

/// Takes the orders that are due at this point. For a request, that may mean waiting for a person.
pub fn take(
    system: System,
    adapter: &Adapter,
    identity: &Identity,
    child: Option<&str>,
    point: OrderPoint,
    carrier: Carrier,
) -> Result<Vec<Order>> {
    let agent = Addressee { system, from: identity.origin_of(child), child };
    let mut orders = Vec::new();
    match point {
        OrderPoint::Steer | OrderPoint::Continue => {
            orders = agent.take_messages(match carrier {
                Carrier::Hook => adapter.steer_bytes,
                Carrier::Extension => limits::MESSAGE_BYTES,
            });
            if !orders.is_empty() {
                if matches!(point, OrderPoint::Continue) {
                    agent.note(Fact::Status(Status::Running));
                }
                let by = agent.from.harness.clone();
                agent.note(Fact::Action(Action { verb: Verb::Delivered, by, text: None }));
            }
        }
        OrderPoint::Cancel => orders = agent.take_cancel(identity),
        OrderPoint::Deny if agent.is_cancelled() => orders.push(Order::Cancel),
        OrderPoint::Deny | OrderPoint::End { .. } => {}
        // The cancel came after the hook before this call.
        OrderPoint::Request { question, .. } if agent.is_cancelled() => {
            orders = vec![Order::answer(question.key, false, None), Order::Cancel];
        }
        OrderPoint::Request { question, in_full, choices, hold } => {
            let from = agent.from.clone();
            let request = OpenRequest { system, from, agent: child.map(str::to_owned), question };
            requests::keep(system, request.id(), &request.question.key, &in_full, &choices);
            orders.extend(hook_request::ask(request, adapter, hold)?);
            if matches!(orders[..], [Order::Answer { allow: false, .. }]) && agent.is_cancelled() {
                orders.push(Order::Cancel);
            }
        }
    }
    Ok(orders)
}

/// The agent whose hook is running.
struct Addressee<'a> {
    system: System,
    from: &'a Origin,
    child: Option<&'a str>,
}

impl Addressee<'_> {
    fn is_cancelled(&self) -> bool {
        mailbox::has_cancel(self.system, self.from, self.child)
    }

    /// Takes as many of the oldest messages as fit in one reply. The rest wait for another.
    fn take_messages(&self, most_bytes: usize) -> Vec<Order> {
        let total_bytes = Cell::new(0);
        let taken = mailbox::take(self.system, self.from, self.child, |order| {
            let Some(text) = order.steering() else { return false };
            total_bytes.set(total_bytes.get() + text.len());
            total_bytes.get() <= most_bytes
        });
        taken.into_iter().map(|envelope| envelope.order).collect()
    }

    /// Takes a waiting cancel, in a harness where the hook's reply ends the child.
    fn take_cancel(&self, identity: &Identity) -> Vec<Order> {
        let cancels =
            mailbox::take(self.system, self.from, self.child, |order| *order == Order::Cancel);
        if !cancels.is_empty() {
            self.note(stops::ending());
        }
        if let Some(cancel) = cancels.iter().find(|cancel| cancel.notice.is_some()) {
            stops::tell_parent(self.system, identity.origin_of(cancel.parent.as_deref()), cancel);
        }
        cancels.into_iter().map(|envelope| envelope.order).collect()
    }

    /// An order that has been taken must be delivered, even if the journal cannot be written.
    fn note(&self, fact: Fact) {
        let _ = Journal::new(self.system).note(self.from, self.child.map(str::to_owned), fact);
    }
}
