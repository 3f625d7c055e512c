//! `hook`: translate one payload, append it, exit. It runs on every tool call of every agent.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::Fact;
use subagents_core::registry::GroupId;
use subagents_core::wire::Order;
use subagents_core::{Agent, Time, tree};
use subagents_harness::edits::Stage;
use subagents_harness::facts::Facts;
use subagents_harness::{Adapter, Environment, HookReport, check_id, payload};

use crate::adapters::{self, HookNotes};
use crate::changes::spool;
use crate::control::connection;
use crate::ingest::hook_orders::Carrier;
use crate::ingest::identity::{self, Hints, Identity};
use crate::ingest::{commit, echo, hook_orders, locate, run};
use crate::store::{LiveRegistry, problems};
use crate::system::{System, process};
use crate::zellij::pane;

/// No hook starts this late, so a payload's time that is further back is not believed.
const LONGEST_DELAY: Duration = Duration::from_secs(60);

pub fn run(system: System, harness: &str) {
    let started_at = system.now();
    // A hook that fails can block its agent's call.
    std::panic::set_hook(Box::new(move |panic| {
        problems::count(system, "hook", &panic.to_string());
        std::process::exit(0);
    }));
    let payload = payload::read_all(io::stdin().lock());
    if let Some(reply) = handle(system, harness, Carrier::Hook, started_at, payload) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
}

/// Records a payload, and returns the reply for the harness if a person's order is due. What goes
/// wrong is counted for `doctor`.
pub fn handle(
    system: System,
    harness: &str,
    carrier: Carrier,
    started_at: Time,
    payload: Result<Vec<u8>>,
) -> Option<String> {
    match payload.and_then(|bytes| try_handle(system, harness, carrier, started_at, &bytes)) {
        Ok(reply) => reply,
        Err(error) => {
            problems::count(system, harness, &format!("refused a payload: {error:#}"));
            None
        }
    }
}

/// Records anew where a daemon's conversation is open, if its first hook has been heard.
pub fn locate_again(system: System, adapter: &Adapter, root: &str) {
    let here = pane::origin(adapter.name, root);
    if identity::known_origin(system, &here).is_none() {
        return;
    }
    let (items, client) = locate::hook(system, adapter, root);
    let hints = Hints { located: true, client, ..Hints::default() };
    let mut identity = Identity::of(system, here, hints);
    let mut facts = Facts { items, ..Facts::default() };
    if let Err(error) = commit::commit(system, system.now(), &mut identity, &mut facts) {
        problems::count(system, adapter.name, &format!("cannot write the journal: {error}"));
    }
}

fn try_handle(
    system: System,
    harness: &str,
    carrier: Carrier,
    started_at: Time,
    bytes: &[u8],
) -> Result<Option<String>> {
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    if echo::record_if_test(system, adapter.name, bytes)? || is_run_by_another(system, adapter) {
        return Ok(None);
    }
    let payload = payload::text(bytes)?;
    let mut report = translate(system, adapter, &payload)?;

    // An extension announces a call apart from its reports. A stream tells of a call too late, so the
    // hook announces it under `run` too.
    let is_streamed = run::is_streamed(adapter);
    if is_streamed || report.root.is_empty() {
        for call in report.facts.file_calls.extract_if(.., |call| call.stage == Stage::Before) {
            spool::calls::start(system, adapter.name, None, &call);
        }
    }
    if is_streamed {
        return Ok(None);
    }

    commit::count_unknown(system, adapter.name, &mut report.facts);
    if is_empty(&report) {
        return Ok(None);
    }
    check_ids(&report)?;

    let orders = record_and_take_orders(system, adapter, carrier, started_at, report)?;
    if orders.is_empty() {
        return Ok(None);
    }
    Ok(adapter.reply.map(|reply| reply(&payload, &orders)))
}

/// Some harnesses also run the hooks in other harnesses' settings.
fn is_run_by_another(system: System, adapter: &Adapter) -> bool {
    let environment = adapters::environment(system);
    subagents_harness::ALL
        .iter()
        .filter(|other| other.name != adapter.name)
        .filter_map(|other| other.hook_variable)
        .any(|variable| environment.path(variable).is_some())
}

fn translate(system: System, adapter: &Adapter, payload: &str) -> Result<HookReport> {
    let translate = adapter.hook.context("this harness does not report through hooks")?;
    let environment = Environment {
        known_agents: &|root| known_agents(system, adapter.name, root),
        arguments: &|| harness_arguments(adapter),
        notes: &HookNotes { system, harness: adapter.name },
        ..adapters::environment(system)
    };
    translate(&environment, payload)
}

fn harness_arguments(adapter: &Adapter) -> Vec<String> {
    match adapters::calling_harness(adapter) {
        Some(harness) => process::arguments(harness.pid),
        None => Vec::new(),
    }
}

/// A conversation's agents in this pane, with the children that outlived an earlier conversation.
fn known_agents(system: System, harness: &str, root: &str) -> Vec<Agent> {
    let Ok(live) = LiveRegistry::load(system) else { return Vec::new() };
    let here = pane::origin(harness, root);
    let origin = identity::known_origin(system, &here).unwrap_or(here);
    let in_pane = live.registry.group(GroupId::of(&origin));

    let mut known = Vec::new();
    for agent in &in_pane {
        let from = &agent.origin;
        if from.harness != harness || from.reports_children_only {
            continue;
        }
        if from.root == root || is_left_to(root, agent, &in_pane) {
            known.push(agent.clone());
        }
    }
    known
}

/// Whether a child has outlived its main agent, and no conversation but `root` has taken it over.
/// A daemon's conversations all report from one pane.
fn is_left_to(root: &str, child: &Agent, in_pane: &[Agent]) -> bool {
    let runner = tree::harness_main(in_pane, child);
    child.is_live() && runner.is_some_and(|main| main.origin.root == root || !main.is_live())
}

fn is_empty(report: &HookReport) -> bool {
    let facts = &report.facts;
    facts.items.is_empty() && facts.file_calls.is_empty() && report.order_point.is_none()
}

fn check_ids(report: &HookReport) -> Result<()> {
    let of_facts = report.facts.items.iter().filter_map(|(child, _)| child.as_ref());
    let of_calls = report.facts.file_calls.iter().filter_map(|call| call.agent.as_ref());
    for id in of_facts.chain(of_calls) {
        check_id(id)?;
    }
    check_id(&report.root)
}

fn record_and_take_orders(
    system: System,
    adapter: &Adapter,
    carrier: Carrier,
    started_at: Time,
    mut report: HookReport,
) -> Result<Vec<Order>> {
    let mut identity = identify(system, adapter, &mut report);
    let orders_at_end = hook_orders::take_at_end(system, &identity, &mut report);

    let at = match report.at {
        Some(told) if told < started_at && started_at.since(told) < LONGEST_DELAY => told,
        _ => started_at,
    };
    commit::commit(system, at, &mut identity, &mut report.facts)
        .context("cannot write the journal")?;

    match report.order_point {
        Some((child, point)) => {
            hook_orders::take(system, adapter, &identity, child.as_deref(), point, carrier)
        }
        None => Ok(orders_at_end),
    }
}

/// Finds out which agent the conversation is. It adds to the report where the harness runs, and
/// which orders the harness takes.
fn identify(system: System, adapter: &Adapter, report: &mut HookReport) -> Identity {
    let mut hints = Hints {
        follows: report.follows,
        moved_from: report.moved_from.clone(),
        ..Hints::default()
    };
    if report.locate {
        let (facts, client) = locate::hook(system, adapter, &report.root);
        report.facts.items.extend(facts);
        report.facts.items.extend(run::as_parent());
        report.connection.get_or_insert_with(|| connection::of_harness(adapter));
        hints.located = true;
        hints.client = client;
    }
    if let Some(connection) = report.connection {
        report.facts.push(None, Fact::Connected(connection));
    }
    Identity::of(system, pane::origin(adapter.name, &report.root), hints)
}
