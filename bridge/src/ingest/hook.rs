//! `hook`: translate one payload, append it, exit. It runs on every tool call of every agent.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::Fact;
use subagents_core::registry::GroupId;
use subagents_core::{Agent, Time};
use subagents_harness::edits::Stage;
use subagents_harness::{Environment, check_id, payload};

use crate::changes::spool;
use crate::config;
use crate::control::{connection, mailbox};
use crate::ingest::identity::{Hints, Identity};
use crate::ingest::{echo, hook_orders, locate, run};
use crate::store::{Journal, Present, problems, requests};
use crate::system::{System, process};
use crate::zellij::pane;

/// A time further back than this, in a payload, is not that of a hook that started late.
const MOST_DELAY: Duration = Duration::from_secs(60);

pub fn run(system: System, harness: &str) {
    let at = system.now();
    std::panic::set_hook(Box::new(move |panic| {
        problems::count(system, "hook", &panic.to_string());
        std::process::exit(0);
    }));
    if let Some(reply) = take(system, harness, at, payload::read_all(io::stdin().lock())) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
}

/// Gives the reply for the harness, if a person's order is due.
pub fn take(system: System, harness: &str, at: Time, payload: Result<Vec<u8>>) -> Option<String> {
    payload.and_then(|bytes| handle(system, harness, at, bytes)).unwrap_or_else(|error| {
        problems::count(system, harness, &format!("refused a payload: {error:#}"));
        None
    })
}

fn handle(system: System, harness: &str, at: Time, bytes: Vec<u8>) -> Result<Option<String>> {
    let adapter = subagents_harness::find(harness).context("no harness has that name")?;
    if echo::answer(system, adapter.name, &bytes)? {
        return Ok(None);
    }
    let others = subagents_harness::ALL.iter().filter(|other| other.name != adapter.name);
    if others
        .filter_map(|other| other.hook_variable)
        .any(|it| system.environment().path(it).is_some())
    {
        return Ok(None);
    }
    let translate = adapter.hook.context("this harness does not report through hooks")?;
    let known_agents = |root: &str| known_agents(system, adapter.name, root);
    let arguments =
        || hook_orders::caller(adapter).map_or(Vec::new(), |it| process::arguments(it.pid));
    let keeps_content = || config::keeps_content(system);
    let environment = Environment {
        known_agents: &known_agents,
        arguments: &arguments,
        keeps_content: &keeps_content,
        ..system.environment()
    };
    let payload = payload::text(&bytes)?;
    let mut report = translate(&environment, &payload)?;
    // A stream tells of a call too late to read the file that it overwrites.
    for call in report.file_calls.extract_if(.., |call| call.stage == Stage::Before) {
        spool::begin(system, adapter.name, &call);
    }
    if run::is_streamed(adapter) {
        return Ok(None);
    }
    report.unknown.iter().for_each(|it| problems::count_unknown(system, adapter.name, it));
    if report.facts.is_empty() && report.file_calls.is_empty() && report.order_point.is_none() {
        return Ok(None);
    }
    let ids = report.facts.iter().filter_map(|(agent, _)| agent.as_ref());
    let ids = ids.chain(report.file_calls.iter().filter_map(|call| call.agent.as_ref()));
    ids.chain([&report.root]).try_for_each(|id| check_id(id))?;

    let mut hints = Hints { follows_clear: report.follows_clear, ..Hints::default() };
    if report.locate {
        let (facts, client) = locate::hook(system, adapter, &report);
        report.facts.extend(facts.into_iter().chain(run::as_parent()));
        report.connection.get_or_insert_with(|| connection::of_harness(adapter));
        hints = Hints { located: true, client, ..hints };
    }
    report.facts.extend(report.connection.map(|it| (None, Fact::Connected(it))));
    let mut identity = Identity::of(system, pane::origin(adapter.name, &report.root, false), hints);
    let at_end = hook_orders::take_at_end(system, &identity, &mut report);
    let at = report.at.filter(|told| *told < at && at.since(*told) < MOST_DELAY).unwrap_or(at);
    let events = identity.events(at, report.facts);
    Journal::new(system).append_and_compact(&events).context("cannot write the journal")?;
    mailbox::expire_for_ended(system, &events);
    requests::discard_for_ended(system, &events);
    let ended = report.file_calls.into_iter();
    spool::submit(
        system,
        at,
        ended.map(|it| (identity.origin_of(it.agent.as_deref()).clone(), it)),
    );

    let orders = match report.order_point {
        Some((agent, point)) => hook_orders::take(system, adapter, &identity, agent, point)?,
        None => at_end,
    };
    Ok(adapter.reply.filter(|_| !orders.is_empty()).map(|reply| reply(&payload, &orders)))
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
