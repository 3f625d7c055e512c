//! `hook`: translate one payload, append it, exit. It runs on every tool call of every agent.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use subagents_core::event::{Action, Ending, Fact, Origin, Verb};
use subagents_core::registry::GroupId;
use subagents_core::wire::Order;
use subagents_core::{Agent, Time};
use subagents_harness::{Adapter, Environment, Hold, OrderPoint, check_id, payload};

use crate::config::Config;
use crate::control::connection;
use crate::control::mailbox::{self, Receipt};
use crate::control::request::Request;
use crate::ingest::identity::{Hints, Identity};
use crate::ingest::{echo, locate, run};
use crate::store::{Journal, Present, problems, requests};
use crate::system::{System, process};
use crate::zellij::pane;

pub fn run(system: System, harness: &str) {
    let at = system.now();
    std::panic::set_hook(Box::new(move |panic| {
        problems::count(system, "hook", &panic.to_string());
        std::process::exit(0);
    }));
    if let Err(error) = handle(system, harness, at) {
        problems::count(system, harness, &format!("refused a payload: {error:#}"));
    }
}

fn handle(system: System, harness: &str, at: Time) -> Result<()> {
    let bytes = payload::read_all(io::stdin().lock())?;
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    if echo::answer(system, adapter.name, &bytes)? || run::is_streamed(adapter) {
        return Ok(());
    }
    let translate = adapter.hook.context("this harness does not report through hooks")?;
    let known_agents = |root: &str| known_agents(system, adapter.name, root);
    let environment = Environment { known_agents: &known_agents, ..system.environment() };
    let mut report = translate(&environment, &payload::text(&bytes)?)?;
    report.unknown.iter().for_each(|it| problems::count_unknown(system, adapter.name, it));
    if report.facts.is_empty() && report.order_point.is_none() {
        return Ok(());
    }
    let ids = report.facts.iter().filter_map(|(agent, _)| agent.as_ref());
    ids.chain([&report.root]).try_for_each(|id| check_id(id))?;

    let mut hints = Hints { follows_clear: report.follows_clear, ..Hints::default() };
    if report.locate {
        let (facts, client) = locate::hook(system, adapter, &report);
        let connected = (None, Fact::Connected(connection::of_harness(adapter)));
        report.facts.extend(facts.into_iter().chain(run::as_parent()).chain([connected]));
        hints = Hints { located: true, client, ..hints };
    }
    let mut identity = Identity::of(system, pane::origin(adapter.name, &report.root, false), hints);
    let events = identity.events(at, report.facts);
    Journal::new(system).append_and_compact(&events).context("cannot write the journal")?;

    let Some((agent, point)) = report.order_point else { return Ok(()) };
    let orders = take_orders(system, adapter, identity.origin_of(agent.as_deref()), agent, point)?;
    if let Some(reply) = adapter.reply.filter(|_| !orders.is_empty()) {
        writeln!(io::stdout(), "{}", reply(&orders))?;
    }
    Ok(())
}

/// The orders, from a person, that this hook's reply is to carry.
fn take_orders(
    system: System,
    adapter: &Adapter,
    from: &Origin,
    agent: Option<String>,
    point: OrderPoint,
) -> Result<Vec<Order>> {
    let take = |wanted: fn(&Order) -> bool| mailbox::take(system, from, agent.as_deref(), wanted);
    let (orders, receipt) = match point {
        OrderPoint::Steer => {
            let delivered = Action { verb: Verb::Delivered, by: from.harness.clone(), text: None };
            (take(|order| order.steering().is_some()), Fact::Action(delivered))
        }
        OrderPoint::Cancel => {
            let reason = Some("cancelled by a person".to_owned());
            (take(|order| *order == Order::Cancel), Fact::End { status: Ending::Cancelled, reason })
        }
        OrderPoint::Closed => {
            mailbox::settle(system, Some(from.id(None)), |it| it.agent == agent, &Receipt::Expired);
            return Ok(Vec::new());
        }
        OrderPoint::Request { question, in_full, hold } => {
            let request = Request { system, from: from.clone(), agent, question };
            requests::keep(system, request.id(), &request.question.key, &in_full);
            return ask(&request, adapter, hold).map(Vec::from_iter);
        }
    };
    if !orders.is_empty() {
        // The orders are ours alone now, so they are delivered even if this cannot be recorded.
        let _ = Journal::new(system).note(from, agent, receipt);
    }
    Ok(orders)
}

fn ask(request: &Request, adapter: &Adapter, hold: Hold) -> Result<Option<Order>> {
    // A hook that something else ran has no harness waiting for its reply.
    let is_awaited = || process::ancestors().take(2).any(|info| info.is_harness(adapter));
    let configured =
        || Some(Config::load(request.system).ok()?.harnesses.get(adapter.name)?.hold_seconds);
    let limit = match hold {
        Hold::UntilSettled if is_awaited() => None,
        Hold::Configured if is_awaited() => Some(Duration::from_secs(configured().unwrap_or(0))),
        _ => Some(Duration::ZERO),
    };
    let began = Instant::now();
    let answer = if limit == Some(Duration::ZERO) { None } else { request.wait(limit)? };
    if answer.is_none() && limit.is_some_and(|limit| began.elapsed() >= limit) {
        // From here on, only the harness's own dialog can answer it.
        request.record(Fact::Question(request.question.clone()))?;
    }
    Ok(answer)
}

fn known_agents(system: System, harness: &str, root: &str) -> Vec<Agent> {
    let group = GroupId::of(&pane::origin(harness, root, false));
    let pane = Present::load(system).map(|it| it.registry.group(group)).unwrap_or_default();
    let has_ended = |id| pane.iter().any(|agent| agent.id == id && !agent.is_live());
    let belongs = |agent: &&Agent| {
        let from = &agent.origin;
        let outlived = agent.is_live() && has_ended(from.id(None));
        from.harness == harness && !from.proxy && (from.root == root || outlived)
    };
    pane.iter().filter(belongs).cloned().collect()
}
