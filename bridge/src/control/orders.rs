//! The one path of a person's order, from the sidebar, the viewer or a command.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::event::{Action, Fact, Verb};
use subagents_core::tree::{self, Agent};
use subagents_core::wire::{Choices, Order};
use subagents_core::{AgentId, limits, text};

use super::connection::{
    adapter, can_answer, can_cancel, can_steer, can_stop, cancel_waits, own_controls,
};
use crate::control::first_answer;
use crate::control::mailbox::{self, Envelope, Receipt};
use crate::control::stops::{self, Interrupt};
use crate::store::{Journal, requests};
use crate::system::System;

/// An answer that is not taken in this time has no live process waiting for it.
const TAKEN_WITHIN: Duration = Duration::from_secs(5);

/// Returns what to tell the person. An answer's receipt is awaited here. Any other order waits
/// for the agent's next step, and its receipt goes into the journal.
pub fn send(
    system: System,
    agents: &[Agent],
    id: AgentId,
    order: Order,
    by: &str,
) -> Result<String> {
    let family = tree::subtree(agents, id);
    let agent = family.first().context("That agent is no longer listed.")?;
    match order {
        Order::Answer { ref key, allow, always, ref chosen, .. } => {
            answer(system, agent, &order, &Decision { key, allow, always, chosen }, by)
        }
        Order::Steer { text } => steer(system, agent, text, by),
        Order::Navigate => {
            post(system, envelope(system, agent, order))?;
            Ok(String::new())
        }
        Order::Cancel => {
            can_cancel(family)?;
            let cancelled = cancel(system, agents, family.iter(), by)?;
            let whom = if can_stop(agent).is_ok() {
                agent.name.clone()
            } else {
                format!("{} of {}", subagents(cancelled.reached), agent.name)
            };
            Ok(cancelled.sentence(&whom))
        }
    }
}

/// What a person decided, from an `Order::Answer`.
struct Decision<'a> {
    key: &'a str,
    allow: bool,
    always: bool,
    chosen: &'a [String],
}

fn answer(
    system: System,
    agent: &Agent,
    order: &Order,
    decision: &Decision,
    by: &str,
) -> Result<String> {
    let Decision { key, allow, always, chosen } = *decision;
    can_answer(agent)?;
    let asked = agent.question.as_ref().filter(|asked| asked.key == key);
    let asked = asked
        .context("That request has been settled, or is not this agent's; nothing was done.")?;
    check_choice(&requests::choices(system, agent.id, key), decision)?;

    let done = if !allow {
        "Denied".to_owned()
    } else if always {
        "Always allowed".to_owned()
    } else if chosen.is_empty() {
        "Allowed".to_owned()
    } else {
        format!("Answered \"{}\"", text::label(&chosen.join("; ")))
    };
    let outcome = format!("{done}: {}", asked.text.trim_start_matches("Allow "));
    let noted = if always || !chosen.is_empty() { &outcome } else { &asked.text };

    let yes_or_no = if allow { "yes" } else { "no" };
    first_answer::deliver_unless_answered(system, agent.id, asked, yes_or_no, || {
        deliver_answer(system, agent, order.clone())
    })?;
    let verb = if allow { Verb::Allow } else { Verb::Deny };
    note(system, agent, verb, by, Some(noted))?;
    Ok(outcome)
}

fn steer(system: System, agent: &Agent, text: String, by: &str) -> Result<String> {
    can_steer(agent)?;
    ensure!(!text.trim().is_empty(), "The message is empty.");
    let takes_long_steers = agent.connection.is_some_and(|connection| connection.long_steers);
    let most = match adapter(agent) {
        Some(adapter) if !takes_long_steers => adapter.steer_bytes,
        _ => limits::MESSAGE_BYTES,
    };
    ensure!(text.len() <= most, "The message is longer than {} KiB.", most >> 10);

    // The order is noted first, so that the note of its delivery cannot come before it.
    note(system, agent, Verb::Steer, by, Some(&text))?;
    post(system, envelope(system, agent, Order::Steer { text }))?;
    Ok(format!("{} gets the message at its next step.", agent.name))
}

fn deliver_answer(system: System, agent: &Agent, answer: Order) -> Result<()> {
    let posted = post(system, envelope(system, agent, answer))?;
    match mailbox::await_receipt(&posted, TAKEN_WITHIN) {
        Receipt::Delivered => Ok(()),
        Receipt::Refused(why) => bail!(why),
        Receipt::Expired => {
            bail!("Nothing was waiting for the answer any more. Use {}.", own_controls(agent))
        }
    }
}

/// Cancels every child of the main agents that `is_wanted` picks.
pub fn cancel_all(
    system: System,
    agents: &[Agent],
    is_wanted: impl Fn(&Agent) -> bool,
    by: &str,
) -> Result<String> {
    let families = agents.chunk_by(|_, next| next.depth > 0).filter(|family| is_wanted(&family[0]));
    let cancelled = cancel(system, agents, families.flat_map(|family| &family[1..]), by)?;
    ensure!(
        cancelled.reached > 0,
        "No subagent at work can be cancelled from here; nothing was done."
    );
    Ok(cancelled.sentence(&subagents(cancelled.reached)))
}

fn subagents(count: usize) -> String {
    text::plural(count, "subagent")
}

/// What came of a cancel. The counts are of agents.
struct Cancelled {
    reached: usize,
    unreached: usize,
    /// Some agent is stopped only when its next call is denied.
    waits: bool,
}

impl Cancelled {
    fn sentence(&self, whom: &str) -> String {
        let mut sentence = format!("Cancelling {whom}");
        if self.waits {
            sentence += " by denying the next call";
        }
        if self.unreached > 0 {
            sentence += &format!("; {} more cannot be cancelled from here", self.unreached);
        }
        sentence + "."
    }
}

fn cancel<'a>(
    system: System,
    agents: &[Agent],
    wanted: impl Iterator<Item = &'a Agent>,
    by: &str,
) -> Result<Cancelled> {
    let mut reached = Vec::new();
    let mut unreached = 0;
    for agent in wanted.filter(|agent| agent.is_live() && !agent.is_group) {
        if can_stop(agent).is_ok() {
            reached.push(agent);
        } else if agent.depth > 0 {
            unreached += 1;
        }
    }

    let stopped: HashSet<_> = reached.iter().map(|agent| agent.id).collect();
    let by_id: HashMap<_, _> = agents.iter().map(|agent| (agent.id, agent)).collect();
    let mut waits = false;
    // From the top down: a parent would take another step once its child had gone.
    for &agent in &reached {
        note(system, agent, Verb::Cancel, by, None)?;
        let mut cancel = envelope(system, agent, Order::Cancel);
        if let Some(parent) = parent_above_groups(agent, &by_id)
            && !stopped.contains(&parent.id)
        {
            cancel.notice = Some(notice(agent, by));
            cancel.parent.clone_from(&parent.source_id);
        }

        match stops::interrupt(system, agent, &cancel) {
            Interrupt::Stopped => continue,
            Interrupt::Failed => waits = true,
            Interrupt::Unavailable => waits |= cancel_waits(agent),
        }
        post(system, cancel)?;
        // An agent that waits on a request has no next step until that is answered.
        if let Some(asked) = &agent.question
            && asked.answerable
        {
            post(system, envelope(system, agent, Order::answer(asked.key.clone(), false, None)))?;
        }
    }
    Ok(Cancelled { reached: reached.len(), unreached, waits })
}

fn parent_above_groups<'a>(
    child: &Agent,
    by_id: &HashMap<AgentId, &'a Agent>,
) -> Option<&'a Agent> {
    let mut parent = *by_id.get(&child.parent?)?;
    while parent.is_group {
        parent = by_id.get(&parent.parent?)?;
    }
    Some(parent)
}

/// What a parent's model is told, so that it does not take the child's last words for a result.
fn notice(child: &Agent, by: &str) -> String {
    let id = child.source_id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
    let child = format!("the subagent {:?}{id}", child.name);
    let what = if by.starts_with(Action::BY_LIMIT) {
        format!("A limit that the user set stopped {child}: it passed {by}")
    } else {
        format!("A person, the user, stopped {child} before it finished")
    };
    format!(
        "{what}. It was cancelled, so its work is incomplete and its last message is no result."
    )
}

/// Checks that an answer chooses only what its request offers.
fn check_choice(choices: &Choices, decision: &Decision) -> Result<()> {
    let Decision { allow, always, chosen, .. } = *decision;
    ensure!(!always || choices.always.is_some(), "This request cannot be allowed always.");
    let questions = if allow { &choices.questions[..] } else { &[] };
    let are_options = questions.len() == chosen.len()
        && iter::zip(questions, chosen).all(|(asked, chosen)| asked.options.contains(chosen));
    ensure!(are_options, "This request takes an option for each question that it lists, or a no.");
    Ok(())
}

/// The whole of the request that an agent waits on.
pub struct FullRequest {
    pub key: String,
    pub text: String,
    pub choices: Choices,
}

pub fn inspect(system: System, agent: &Agent) -> Result<FullRequest> {
    let Some(asked) = &agent.question else { bail!("{} is not asking anything.", agent.name) };
    let key = asked.key.clone();
    let text = requests::text(system, agent.id, &key).unwrap_or_else(|| asked.text.clone());
    let is_answerable = can_answer(agent).is_ok();
    let choices =
        if is_answerable { requests::choices(system, agent.id, &key) } else { Choices::default() };
    Ok(FullRequest { key, text, choices })
}

fn note(system: System, agent: &Agent, verb: Verb, by: &str, text: Option<&str>) -> Result<()> {
    let text = text.map(|text| text::excerpt(text, limits::MESSAGE_BYTES));
    let event = agent.event(system.now(), Fact::Action(Action { verb, by: by.to_owned(), text }));
    Journal::new(system).append(&[event]).map(drop).context("cannot record the action")
}

fn envelope(system: System, agent: &Agent, order: Order) -> Envelope {
    let envelope = Envelope::new(system, &agent.origin, agent.source_id.as_deref(), order);
    Envelope { seen: Some(agent.updated_at), ..envelope }
}

fn post(system: System, envelope: Envelope) -> Result<PathBuf> {
    mailbox::post(system, &envelope).context("cannot post the order")
}
