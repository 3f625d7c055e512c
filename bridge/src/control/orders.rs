//! The one path of a person's order, from the sidebar, the viewer or a command.

use std::collections::{BTreeMap, BTreeSet};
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
use crate::control::mailbox::{self, Envelope, Receipt};
use crate::control::{first_answer, stops};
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
    let note = |verb, text: Option<&str>| note(system, agent, verb, by, text);
    match order {
        Order::Answer { ref key, allow, always, ref chosen, .. } => {
            can_answer(agent)?;
            let asked = agent.question.as_ref().filter(|asked| asked.key == *key);
            let asked = asked.context(
                "That request has been settled, or is not this agent's; nothing was done.",
            )?;
            let choices = requests::choices(system, agent.id, key);
            check_choice(&choices, allow, always, chosen)?;
            let word = match (allow, always) {
                (false, _) => "Denied".to_owned(),
                (true, true) => "Always allowed".to_owned(),
                (true, false) if chosen.is_empty() => "Allowed".to_owned(),
                (true, false) => format!("Answered \"{}\"", text::label(&chosen.join("; "))),
            };
            let is_plain = !always && chosen.is_empty();
            let yes_or_no = if allow { "yes" } else { "no" };
            first_answer::deliver_unless_answered(system, agent.id, asked, yes_or_no, || {
                deliver_answer(system, agent, order)
            })?;
            let outcome = format!("{word}: {}", asked.text.trim_start_matches("Allow "));
            let verb = if allow { Verb::Allow } else { Verb::Deny };
            note(verb, Some(if is_plain { &asked.text } else { &outcome }))?;
            Ok(outcome)
        }
        Order::Steer { text } => {
            can_steer(agent)?;
            ensure!(!text.trim().is_empty(), "The message is empty.");
            let most = adapter(agent).map_or(limits::MESSAGE_BYTES, |it| it.steer_bytes);
            ensure!(text.len() <= most, "The message is longer than {} KiB.", most >> 10);
            // Recorded first, so that its delivery cannot come before it.
            note(Verb::Steer, Some(&text))?;
            post(system, envelope(system, agent, Order::Steer { text }))?;
            Ok(format!("{} gets the message at its next step.", agent.name))
        }
        Order::Navigate => post(system, envelope(system, agent, order)).map(|_| String::new()),
        Order::Cancel => {
            can_cancel(family)?;
            let (reached, outcome) = cancel(system, agents, family.iter(), by)?;
            Ok(match can_stop(agent) {
                Ok(()) => format!("Cancelling {}{outcome}", agent.name),
                Err(_) => format!("Cancelling {} of {}{outcome}", subagents(reached), agent.name),
            })
        }
    }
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
    let (reached, outcome) = cancel(system, agents, families.flat_map(|family| &family[1..]), by)?;
    ensure!(reached > 0, "No subagent at work can be cancelled from here; nothing was done.");
    Ok(format!("Cancelling {}{outcome}", subagents(reached)))
}

fn subagents(count: usize) -> String {
    text::plural(count, "subagent")
}

/// Gives how many were reached, and the end of a sentence that says what else a person must know.
fn cancel<'a>(
    system: System,
    agents: &[Agent],
    wanted: impl Iterator<Item = &'a Agent>,
    by: &str,
) -> Result<(usize, String)> {
    let is_child =
        |it: &&Agent| it.is_live() && !it.group && (it.depth > 0 || can_stop(it).is_ok());
    let (reached, unreached): (Vec<_>, Vec<_>) =
        wanted.filter(is_child).partition(|agent| can_stop(agent).is_ok());
    let stopped: BTreeSet<_> = reached.iter().map(|agent| agent.id).collect();
    let by_id: BTreeMap<_, _> = agents.iter().map(|agent| (agent.id, agent)).collect();
    let mut waits = false;
    // From the top down: a parent would take another step once its child had gone.
    for agent in &reached {
        let above = iter::successors(Some(*agent), |it| by_id.get(&it.parent?).copied());
        let parent = above.skip(1).find(|it| !it.group).filter(|it| !stopped.contains(&it.id));
        note(system, agent, Verb::Cancel, by, None)?;
        let cancel = Envelope {
            notice: parent.map(|_| notice(agent, by)),
            parent: parent.and_then(|parent| parent.source_id.clone()),
            ..envelope(system, agent, Order::Cancel)
        };
        match stops::interrupt(system, agent, &cancel) {
            Some(true) => continue,
            Some(false) => waits = true,
            None => waits |= cancel_waits(agent),
        }
        post(system, cancel)?;
        // One that waits on a request has no next step until it is answered.
        if let Some(asked) = agent.question.as_ref().filter(|asked| asked.answerable) {
            post(system, envelope(system, agent, Order::answer(asked.key.clone(), false, None)))?;
        }
    }
    let others = format!("; {} more cannot be cancelled from here", unreached.len());
    let parts =
        [(waits, " by denying the next call"), (!unreached.is_empty(), &others), (true, ".")];
    Ok((reached.len(), parts.iter().filter(|it| it.0).map(|it| it.1).collect()))
}

/// What a parent's model is told, lest it take the child's last words for a result.
fn notice(child: &Agent, by: &str) -> String {
    let id = child.source_id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
    let child = format!("the subagent {:?}{id}", child.name);
    let what = match by.starts_with(Action::BY_LIMIT) {
        true => format!("A limit that the user set stopped {child}: it passed {by}"),
        false => format!("A person, the user, stopped {child} before it finished"),
    };
    format!(
        "{what}. It was cancelled, so its work is incomplete and its last message is no result."
    )
}

fn check_choice(choices: &Choices, allow: bool, always: bool, chosen: &[String]) -> Result<()> {
    ensure!(!always || choices.always.is_some(), "This request cannot be allowed always.");
    let questions = if allow { &choices.questions[..] } else { &[] };
    let are_options = questions.len() == chosen.len()
        && iter::zip(questions, chosen).all(|(asked, chosen)| asked.options.contains(chosen));
    ensure!(are_options, "This request takes an option for each question that it lists, or a no.");
    Ok(())
}

/// The request that an agent waits on, whole: its key, its text and its choices.
pub fn inspect(system: System, agent: &Agent) -> Result<(String, String, Choices)> {
    let Some(asked) = &agent.question else { bail!("{} is not asking anything.", agent.name) };
    let text = requests::text(system, agent.id, &asked.key).unwrap_or_else(|| asked.text.clone());
    let (refusal, choices) = match can_answer(agent) {
        Ok(()) => (String::new(), requests::choices(system, agent.id, &asked.key)),
        Err(why) => (format!("\n\n{why}"), Choices::default()),
    };
    Ok((asked.key.clone(), text + &refusal, choices))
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
