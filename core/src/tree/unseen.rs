//! Endings that nobody has looked at yet.

use serde::{Deserialize, Serialize};

use super::life::Member;
use super::{Agent, State};
use crate::content;
use crate::registry::reported::Reported;
use crate::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    Done,
    Failed,
}

/// The unseen endings among a main agent's descendants.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Missed {
    pub done: u32,
    pub failed: u32,
    /// When the earliest of those endings was.
    pub since: Option<Time>,
    /// The latest failure: its time, the child's name, and the reason.
    pub failure: Option<Box<(Time, String, Option<String>)>>,
    /// The failed child is named after its task, so `erase_content` must erase the name too.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub is_named_by_task: bool,
}

impl Missed {
    pub(crate) fn add(&mut self, child: &Agent) {
        let Some((unseen, at)) = child.unseen.zip(child.ended_at) else { return };
        self.since = Some(self.since.map_or(at, |since| since.min(at)));
        let count = if unseen == Unseen::Done { &mut self.done } else { &mut self.failed };
        *count = count.saturating_add(1);
        if unseen == Unseen::Failed {
            let failure = Some(Box::new((at, child.name.clone(), child.reason.clone())));
            // Tuples compare by their first part, so the latest wins. Name and reason break a tie.
            if failure > self.failure {
                self.failure = failure;
                self.is_named_by_task = child.is_named_by_task();
            }
        }
    }

    pub(crate) fn erase_content(&mut self) {
        if let Some((_, name, reason)) = self.failure.as_deref_mut() {
            *reason = None;
            if self.is_named_by_task {
                *name = content::UNNAMED.to_owned();
            }
        }
    }

    /// All of these endings, or none if a person has looked since the earliest.
    pub(crate) fn unless_seen(&self, seen: Option<Time>) -> Self {
        if self.since > seen { self.clone() } else { Self::default() }
    }
}

/// Sets `unseen` on a main agent and its descendants, and `missed` on the main agent. Does nothing
/// if the main agent has no pane or its pane has closed, since nobody can look at it then.
pub(super) fn mark_unseen(family: &mut [Agent], member: &Member) {
    let [main, children @ ..] = family else { return };
    let closed =
        member.session.and_then(|session| session.closure(member.pane(), member.last_step));
    if main.pane.is_none() || closed.is_some() {
        return;
    }
    let seen = member.facts.seen;
    main.missed = member.facts.missed.unless_seen(seen);
    for child in children {
        child.unseen = unseen_ending(child, seen);
        main.missed.add(child);
    }

    // A conversation that was cleared was replaced by the next, so its ending is no news.
    let was_cleared = main.ended_at.is_some() && main.ended_at == member.facts.cleared;
    let ending = if was_cleared { None } else { unseen_ending(main, seen) };
    main.unseen = ending.or(unseen_turn(main, member.facts));
}

fn unseen_ending(agent: &Agent, seen: Option<Time>) -> Option<Unseen> {
    if agent.is_group || agent.is_stand_in || agent.ended_at <= seen {
        return None;
    }
    match agent.state {
        State::Done => Some(Unseen::Done),
        State::Failed | State::Lost => Some(Unseen::Failed),
        _ => None,
    }
}

fn unseen_turn(main: &Agent, facts: &Reported) -> Option<Unseen> {
    let has_ended_since = main.state == State::Idle && main.turn_ended_at > facts.seen;
    if main.turn_failed && (has_ended_since || facts.turn_failure.at() > facts.seen) {
        Some(Unseen::Failed)
    } else if has_ended_since {
        Some(Unseen::Done)
    } else {
        None
    }
}

impl Agent {
    /// Whether the agent, or one of a main agent's descendants, has an ending that nobody has seen.
    pub fn has_unseen(&self) -> bool {
        self.unseen.is_some() || self.missed.since.is_some()
    }
}
