//! `hook`: translate one payload, append it, exit. It runs on every tool call of every agent.

use std::io::{self, Write};

use anyhow::{Context, Result};
use subagents_core::event::{Action, Ending, Event, Fact, Origin, Verb};
use subagents_core::time::Time;

use crate::adapters::{self, Hold, Opening};
use crate::door::mailbox::{self, Order};
use crate::door::request::{self, Request};
use crate::identity::{Hints, Identity};
use crate::journal::Journal;
use crate::setup::doctor::echo;
use crate::{clock, origin, payload, problems, run};

pub fn run(harness: &str) {
    let at = clock::now();
    std::panic::set_hook(Box::new(|panic| {
        problems::count("hook", &panic.to_string());
        std::process::exit(0);
    }));
    if let Err(error) = handle(harness, at) {
        problems::count(harness, &format!("refused a payload: {error:#}"));
    }
}

fn handle(harness: &str, at: Time) -> Result<()> {
    let bytes = payload::read_all(io::stdin().lock())?;
    let adapter = adapters::find(harness).context("no harness has that name")?;
    if echo::answer(adapter.name, &bytes)? || run::is_streamed(adapter) {
        return Ok(());
    }
    let translate = adapter.hook.context("this harness does not report through hooks")?;
    let mut hooked = translate(&payload::text(&bytes)?)?;
    for unknown in &hooked.unknown {
        problems::count_unknown(adapter.name, unknown);
    }
    if hooked.facts.is_empty() && hooked.opening.is_none() {
        return Ok(());
    }
    let ids = hooked.facts.iter().filter_map(|(agent, _)| agent.as_ref());
    ids.chain([&hooked.root]).try_for_each(|id| origin::check_id(id))?;

    let here = origin::from_env(adapter.name, &hooked.root, false);
    let mut hints = Hints { follows_clear: hooked.follows_clear, ..Hints::default() };
    if hooked.locate {
        let (facts, client) = origin::locate_hook(adapter, &hooked);
        hooked.facts.extend(facts);
        hooked.facts.extend(run::as_parent());
        hints = Hints { located: true, client, ..hints };
    }
    let mut identity = Identity::of(here, hints);
    record(&identity.events(at, hooked.facts))?;

    let Some((agent, opening)) = hooked.opening else { return Ok(()) };
    let orders = collect_orders(identity.origin_of(agent.as_deref()), agent, opening)?;
    if let Some(reply) = adapter.reply.filter(|_| !orders.is_empty()) {
        writeln!(io::stdout(), "{}", reply(&orders))?;
    }
    Ok(())
}

fn record(events: &[Event]) -> Result<()> {
    Journal::default().append_and_tend(events).context("cannot write the journal")
}

/// The orders, from a person, that this hook's reply is to carry.
fn collect_orders(from: &Origin, agent: Option<String>, opening: Opening) -> Result<Vec<Order>> {
    let take = |wanted: fn(&Order) -> bool| -> Vec<Order> {
        let letters = mailbox::take(Some(from.id(None)), |l| l.agent == agent && wanted(&l.order));
        letters.into_iter().map(|letter| letter.order).collect()
    };
    let (orders, outcome) = match opening {
        Opening::Steer => {
            let delivered = Action { verb: Verb::Delivered, by: from.harness.clone(), text: None };
            (take(|order| order.steering().is_some()), Fact::Action(delivered))
        }
        Opening::Cancel => {
            let reason = Some("cancelled by a person".to_owned());
            (take(|order| *order == Order::Cancel), Fact::End { status: Ending::Cancelled, reason })
        }
        Opening::Closed => {
            take(|_| true);
            return Ok(Vec::new());
        }
        Opening::Request { question, in_full, hold } => {
            return ask(&Request { from, agent, question }, &in_full, hold).map(Vec::from_iter);
        }
    };
    if !orders.is_empty() {
        // The orders are ours alone now, so they are delivered even if this cannot be recorded.
        let _ = record(&origin::stamp(clock::now(), from, [(agent, outcome)]));
    }
    Ok(orders)
}

fn ask(request: &Request, in_full: &str, hold: Hold) -> Result<Option<Order>> {
    let (id, key) = (request.id(), &request.question.key);
    request::keep_in_full(id, key, in_full);
    let limit = match hold {
        Hold::No => return request.record(Fact::Question(request.question.clone())).map(|()| None),
        Hold::For(limit) => Some(limit),
        Hold::UntilSettled => None,
    };
    let began = std::time::Instant::now();
    let answer = request.wait(limit)?;
    if answer.is_none() && limit.is_some_and(|limit| began.elapsed() >= limit) {
        // From here on, only the harness's own dialog can answer it.
        request.record(Fact::Question(request.question.clone()))?;
    }
    Ok(answer)
}
