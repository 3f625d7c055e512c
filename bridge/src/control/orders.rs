//! The one path of a person's order, from the sidebar, the viewer or a command.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::event::{Action, Fact, Verb};
use subagents_core::tree::{self, Agent};
use subagents_core::wire::Order;
use subagents_core::{AgentId, limits, text};

use super::connection::{can_answer, can_cancel, can_steer, own_controls};
use crate::control::mailbox::{self, Receipt};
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
    let note = |agent: &Agent, verb, text: Option<&str>| {
        let text = text.map(|text| text::excerpt(text, limits::MESSAGE_BYTES));
        let fact = Fact::Action(Action { verb, by: by.to_owned(), text });
        let event = agent.event(system.now(), fact);
        Journal::new(system).append(&[event]).context("cannot record the action")
    };
    match order {
        Order::Answer { key, allow, text } => {
            can_answer(agent)?;
            let asked = agent.question.as_ref().filter(|asked| asked.key == key);
            let asked = asked.context("That request has been settled; nothing was done.")?;
            let posted = post(system, agent, Order::Answer { key, allow, text })?;
            match mailbox::await_receipt(&posted, TAKEN_WITHIN) {
                Receipt::Delivered => {}
                Receipt::Refused(why) => bail!(why),
                Receipt::Expired => {
                    bail!(
                        "Nothing was waiting for the answer any more. Use {}.",
                        own_controls(agent)
                    )
                }
            }
            let (verb, word) =
                if allow { (Verb::Allow, "Allowed") } else { (Verb::Deny, "Denied") };
            note(agent, verb, Some(&asked.text))?;
            Ok(format!("{word}: {}", asked.text.trim_start_matches("Allow ")))
        }
        Order::Steer { text } => {
            can_steer(agent)?;
            ensure!(!text.trim().is_empty(), "The message is empty.");
            let most = limits::MESSAGE_BYTES;
            ensure!(text.len() <= most, "The message is longer than {} KiB.", most >> 10);
            // Recorded first, so that its delivery cannot come before it.
            note(agent, Verb::Steer, Some(&text))?;
            post(system, agent, Order::Steer { text })?;
            Ok(format!("{} gets the message at its next step.", agent.name))
        }
        Order::Navigate => post(system, agent, order).map(|_| String::new()),
        Order::Cancel => {
            can_cancel(agent)?;
            // From the top down: a parent would take another step once its child had gone.
            let live = family.iter().filter(|member| member.is_live());
            let (reached, unreached): (Vec<_>, Vec<_>) =
                live.partition(|member| can_cancel(member).is_ok());
            for member in reached {
                note(member, Verb::Cancel, None)?;
                post(system, member, Order::Cancel)?;
                // One that waits on a request has no next step until it is answered.
                if let Some(asked) = member.question.as_ref().filter(|asked| asked.answerable) {
                    let no = Order::Answer { key: asked.key.clone(), allow: false, text: None };
                    post(system, member, no)?;
                }
            }
            let rest = format!("; {} below it cannot be cancelled from here", unreached.len());
            Ok(format!(
                "Cancelling {}{}.",
                agent.name,
                if unreached.is_empty() { "" } else { &rest }
            ))
        }
    }
}

/// The request that an agent waits on, whole: its key and its text.
pub fn inspect(system: System, agent: &Agent) -> Result<(String, String)> {
    let Some(asked) = &agent.question else { bail!("{} is not asking anything.", agent.name) };
    let text = requests::text(system, agent.id, &asked.key).unwrap_or_else(|| asked.text.clone());
    let refusal = can_answer(agent).err().map(|why| format!("\n\n{why}")).unwrap_or_default();
    Ok((asked.key.clone(), text + &refusal))
}

fn post(system: System, agent: &Agent, order: Order) -> Result<PathBuf> {
    mailbox::post(system, &agent.origin, agent.source_id.as_deref(), order)
        .context("cannot post the order")
}
