//! Answer, steer and cancel. The caller has checked access; this checks what can be done.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::event::{Action, Event, Fact, Verb};
use subagents_core::id::AgentId;
use subagents_core::tree::{self, Agent};
use subagents_core::wire::Act;
use subagents_core::{limits, text};

use super::mailbox::{self, Order};
use super::request;
use crate::adapters::{self, Abilities, Support};
use crate::journal::Journal;
use crate::{clock, run};

/// Whoever waits for an answer takes it at once, unless it has died.
const TAKEN_WITHIN: Duration = Duration::from_secs(5);

/// Returns what to tell the person.
pub fn perform(agents: &[Agent], id: AgentId, act: Act, by: &str) -> Result<String> {
    let family = tree::subtree(agents, id);
    let agent = family.first().context("That agent is no longer listed.")?;
    let note = |agent: &Agent, verb, text: Option<&str>| {
        let text = text.map(|text| text::excerpt(text, limits::MESSAGE_BYTES));
        let fact = Fact::Action(Action { verb, by: by.to_owned(), text });
        let event = Event::new(clock::now(), agent.origin.clone(), agent.source_id.clone(), fact);
        Journal::default().append(&[event]).context("cannot record the action")
    };
    match act {
        Act::Answer { key, allow, text } => {
            can_answer(agent)?;
            let asked = agent.question.as_ref().filter(|asked| asked.key == key);
            let asked = asked.context("That request has been settled; nothing was done.")?;
            hand_over(agent, Order::Answer { key, allow, text })?;
            note(agent, if allow { Verb::Allow } else { Verb::Deny }, Some(&asked.text))?;
            Ok(format!(
                "{}: {}",
                if allow { "Allowed" } else { "Denied" },
                asked.text.trim_start_matches("Allow ")
            ))
        }
        Act::Steer { text } => {
            can_steer(agent)?;
            ensure!(!text.trim().is_empty(), "The message is empty.");
            let most = limits::MESSAGE_BYTES;
            ensure!(text.len() <= most, "The message is longer than {} KiB.", most >> 10);
            // Recorded first, so that its delivery cannot come before it.
            note(agent, Verb::Steer, Some(&text))?;
            post(agent, Order::Steer { text })?;
            Ok(format!("{} gets the message at its next step.", agent.name))
        }
        Act::Cancel => {
            can_cancel(agent)?;
            // From the top down: a parent would take another step once its child had gone.
            let live = family.iter().filter(|member| member.is_live());
            let (reached, beyond): (Vec<_>, Vec<_>) =
                live.partition(|member| can_cancel(member).is_ok());
            for member in reached {
                note(member, Verb::Cancel, None)?;
                post(member, Order::Cancel)?;
                // One that waits on a request has no next step until it is answered.
                if let Some(asked) = member.question.as_ref().filter(|asked| asked.answerable) {
                    post(
                        member,
                        Order::Answer { key: asked.key.clone(), allow: false, text: None },
                    )?;
                }
            }
            Ok(match beyond.len() {
                0 => format!("Cancelling {}.", agent.name),
                beyond => format!(
                    "Cancelling {}; {beyond} below it cannot be cancelled from here.",
                    agent.name
                ),
            })
        }
    }
}

/// The request that an agent waits on, whole: its key and its text.
pub fn inspect(agent: &Agent) -> Result<(String, String)> {
    let asked = agent
        .question
        .as_ref()
        .with_context(|| format!("{} is not asking anything.", agent.name))?;
    let text = request::in_full(agent.id, &asked.key).unwrap_or_else(|| asked.text.clone());
    let refusal = can_answer(agent).err().map(|why| format!("\n\n{why}")).unwrap_or_default();
    Ok((asked.key.clone(), text + &refusal))
}

pub fn can_answer(agent: &Agent) -> Result<()> {
    is_reachable(agent)?;
    match &agent.question {
        Some(asked) if asked.answerable => Ok(()),
        None if agent.waiting_since.is_none() => {
            bail!("{} is not asking anything; nothing was done.", agent.name)
        }
        _ => bail!("This request cannot be answered from here. Use {}.", own_controls(agent)),
    }
}

pub fn can_steer(agent: &Agent) -> Result<()> {
    is_reachable(agent)?;
    ensure!(
        !is_run(agent),
        "{} is a headless command, which takes no messages once it runs.",
        agent.name
    );
    supports(agent, "steer", |abilities| abilities.steer)
}

pub fn can_cancel(agent: &Agent) -> Result<()> {
    is_reachable(agent)?;
    if is_run(agent) {
        ensure!(
            agent.process.is_some(),
            "{} is inside a headless command; cancel that as a whole.",
            agent.name
        );
        return Ok(());
    }
    ensure!(
        agent.source_id.is_some(),
        "{} is a main agent. Use {}.",
        agent.name,
        own_controls(agent)
    );
    supports(agent, "cancel", |abilities| abilities.cancel)
}

fn is_run(agent: &Agent) -> bool {
    agent.origin.root.starts_with(run::ROOT_PREFIX)
}

fn is_reachable(agent: &Agent) -> Result<()> {
    ensure!(
        agent.is_live(),
        "{} has already ended ({}); nothing was done.",
        agent.name,
        agent.state.word()
    );
    ensure!(!agent.offline, "The link to {}'s node is down.", agent.name);
    Ok(())
}

fn supports(agent: &Agent, verb: &str, ability: fn(&Abilities) -> Support) -> Result<()> {
    // A script that only names a harness has none of its hooks or extensions to carry an order.
    let adapter = adapters::find(&agent.origin.harness).filter(|_| !agent.origin.proxy);
    let title = adapter.map_or("Its reporter", |adapter| adapter.title);
    let able = adapter.is_some_and(|adapter| ability(&adapter.abilities) != Support::No);
    ensure!(
        able,
        "{title} offers no way to {verb} {} from outside. Use {}.",
        agent.name,
        own_controls(agent)
    );
    Ok(())
}

fn own_controls(agent: &Agent) -> &'static str {
    adapters::find(&agent.origin.harness)
        .map_or("the program's own controls in its pane", |a| a.own_controls)
}

fn post(agent: &Agent, order: Order) -> Result<PathBuf> {
    mailbox::post(&agent.origin, agent.source_id.as_deref(), order).context("cannot post the order")
}

fn hand_over(agent: &Agent, answer: Order) -> Result<()> {
    ensure!(
        mailbox::is_taken_within(&post(agent, answer)?, TAKEN_WITHIN),
        "Nothing was waiting for the answer any more. Use {}.",
        own_controls(agent)
    );
    Ok(())
}
