//! A person's comments on lines, on their way to the agents that can act on them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use subagents_core::comment::Comment;
use subagents_core::event::{Action, Fact, Verb};
use subagents_core::tree::State;
use subagents_core::wire::Order;
use subagents_core::{Agent, text};
use subagents_history::History;

use super::{connection, orders};
use crate::changes::coverage::list;
use crate::changes::root_of;
use crate::store::reviews::{self, Sent};
use crate::system::System;

const QUOTE_COLUMNS: usize = 300;

/// All the comments for one agent.
pub struct Message {
    pub to: Agent,
    /// The names of the agents that it is sent in place of.
    pub instead_of: BTreeSet<String>,
    pub comments: Vec<Comment>,
    body: String,
}

/// Each comment goes to the agent whose change it is about, or else to the nearest above that takes
/// messages, or else to a main agent of the checkout.
pub fn address(
    history: &History,
    agents: &[Agent],
    root: &Path,
    comments: &[Comment],
) -> Result<Vec<Message>> {
    let listeners: Vec<_> =
        agents.iter().filter(|agent| connection::can_steer(agent).is_ok()).collect();
    let works_here = |agent: &Agent| {
        agent.is_local() && agent.cwd.as_ref().is_some_and(|cwd| root_of(cwd.as_ref()) == root)
    };
    let mains = listeners.iter().filter(|agent| agent.is_top_level() && works_here(agent));
    let latest_main = mains.max_by_key(|agent| agent.updated_at);

    let mut in_order = comments.to_vec();
    in_order.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    let mut messages: Vec<Message> = Vec::new();
    for comment in in_order {
        let author = comment.agent.map(|id| history.agent(id)).transpose()?.flatten();
        let mut family = author.as_ref().map_or(Ok(Vec::new()), |one| history.ancestors(one))?;
        family.extend(author.clone());
        let listener = |member: &Agent| listeners.iter().find(|agent| agent.id == member.id);
        let to = family.iter().rev().find_map(listener).or(latest_main).context(
            "No agent in this checkout can take a message now. The comments are kept for later.",
        )?;

        let index =
            messages.iter().position(|message| message.to.id == to.id).unwrap_or_else(|| {
                messages.push(Message::to(to));
                messages.len() - 1
            });
        messages[index].add(comment, author.filter(|author| author.id != to.id))?;
    }
    Ok(messages)
}

impl Message {
    fn to(agent: &Agent) -> Self {
        Self {
            to: agent.clone(),
            instead_of: BTreeSet::new(),
            comments: Vec::new(),
            body: String::new(),
        }
    }

    /// `author` made the change, if the recipient did not.
    fn add(&mut self, comment: Comment, author: Option<Agent>) -> Result<()> {
        write!(self.body, "\n\n{}:{}", comment.path, comment.line)?;
        if comment.is_removed {
            self.body += ", a removed line";
        }
        if let Some(author) = author {
            write!(self.body, ", in the change by {:?}", author.name)?;
            self.instead_of.insert(author.name);
        }
        if let Some(quote) = &comment.quote {
            write!(self.body, "\n> {}", text::fit(quote, QUOTE_COLUMNS, "…"))?;
        }
        write!(self.body, "\n{}", comment.text.trim())?;
        self.comments.push(comment);
        Ok(())
    }

    pub fn text(&self, root: &Path) -> String {
        let count = text::plural(self.comments.len(), "comment");
        format!("Please act on {count} from my review of {}.{}", root.display(), self.body)
    }

    /// Who gets it, and why.
    pub fn recipient(&self) -> String {
        let name = &self.to.name;
        if self.instead_of.is_empty() {
            return name.clone();
        }
        format!("{name}, since {} can take no message", list(&self.instead_of))
    }

    /// Returns what to tell the person.
    pub fn send(&self, system: System, agents: &[Agent], root: &Path, by: &str) -> Result<String> {
        let at = system.now();
        orders::send(system, agents, self.to.id, Order::Steer { text: self.text(root) }, by)?;
        reviews::change(system, root, |kept| {
            kept.drafts.retain(|draft| self.comments.iter().all(|sent| sent.at != draft.at));
            kept.sent.push(Sent { to: self.to.id, at, comments: self.comments.clone() });
        })?;
        let when = match self.to.state {
            State::Idle => "It is idle: if it does not start, give it any prompt.",
            _ => "It reads that at its next step.",
        };
        let count = text::plural(self.comments.len(), "comment");
        Ok(format!("Sent {count} to {}. {when}", self.to.name))
    }
}

/// Makes drafts again of the comments that never arrived, as when a child called no more tools.
pub fn take_back_unread(system: System, history: &History, root: &Path) -> Result<Vec<Comment>> {
    let mut settled = Vec::new();
    for sent in reviews::read(system, root)?.sent {
        settled.extend(has_arrived(history, &sent)?.map(|has_arrived| (sent.at, has_arrived)));
    }
    if settled.is_empty() {
        return Ok(Vec::new());
    }
    reviews::change(system, root, |kept| {
        let mut unread = Vec::new();
        for (at, has_arrived) in settled {
            let messages = kept.sent.extract_if(.., |sent| sent.at == at);
            let comments: Vec<_> = messages.flat_map(|sent| sent.comments).collect();
            if !has_arrived {
                unread.extend(comments);
            }
        }
        kept.keep(unread.clone());
        unread
    })
}

/// None while it still may.
fn has_arrived(history: &History, sent: &Sent) -> Result<Option<bool>> {
    let mut has_failed = !history.agent(sent.to)?.is_some_and(|agent| agent.is_live());
    for event in history.events(sent.to)?.into_iter().filter(|event| event.at >= sent.at) {
        match event.fact {
            Fact::Action(Action { verb: Verb::Delivered, .. }) => return Ok(Some(true)),
            Fact::Action(Action { verb: Verb::Expired | Verb::Refused, .. }) => has_failed = true,
            _ => {}
        }
    }
    Ok(has_failed.then_some(false))
}
