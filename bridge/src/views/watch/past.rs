//! The history as a list. A thread of its own searches, so that typing never waits.

use std::collections::{BTreeMap, HashSet};
use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use subagents_core::{Agent, AgentId, tree};
use subagents_history::{Filter, History, Order};

use super::list::{self, Section};
use super::{Signal, Signals};
use crate::system::System;
use crate::{monitor, store};

/// More agents are found by narrower words.
const LISTED: usize = 200;
/// Fewer letters begin too many ids.
const SHORTEST_ID: usize = 4;

#[derive(Default)]
pub struct Found {
    /// In display order, with the latest conversation first.
    pub agents: Vec<Agent>,
    /// The agent to select. The ancestors of each match are listed too.
    pub best: Option<AgentId>,
    pub has_more: bool,
}

/// Takes the words to look for.
pub fn start(system: System, signals: Signals) -> Sender<String> {
    let (searches, asked) = mpsc::channel::<String>();
    std::thread::spawn(move || {
        while let Ok(first) = asked.recv() {
            let words = asked.try_iter().last().unwrap_or(first);
            let found = monitor::update_history(system)
                .and_then(|stored| search(system, &stored.history, &words));
            signals.send(Signal::Found(words, found));
        }
    });
    searches
}

fn search(system: System, history: &History, words: &str) -> Result<Found> {
    let phrases = words.split_whitespace().map(str::to_owned).collect();
    let filter = Filter { phrases, ..Filter::default() };
    let mut ids = history.list(&filter, Order::Start, LISTED + 1, &store::prices(system)?)?;
    let has_more = ids.len() > LISTED;
    ids.truncate(LISTED);
    if words.trim().len() >= SHORTEST_ID {
        ids.extend(history.candidates(words.trim())?.iter().take(LISTED).map(|agent| agent.id));
    }

    let mut tops = BTreeMap::new();
    for id in &ids {
        let Some(agent) = history.agent(*id)? else { continue };
        let top = history.ancestors(&agent)?.into_iter().next().unwrap_or(agent);
        tops.insert((top.started_at, top.id), top.id);
    }
    let ids: HashSet<_> = ids.into_iter().collect();
    let mut agents = Vec::new();
    for top in tops.into_values().rev() {
        let mut family = history.subtree(top)?;
        let kept = tree::with_ancestors(&family, |agent| ids.contains(&agent.id));
        family.retain(|agent| kept.contains(&agent.id));
        agents.extend(family);
    }
    let best = best_match(agents.iter().filter(|agent| ids.contains(&agent.id)), words);
    Ok(Found { agents, best, has_more })
}

/// A parent's record often has its child's name in it, so a match by name comes first.
fn best_match<'a>(matches: impl Iterator<Item = &'a Agent>, words: &str) -> Option<AgentId> {
    let words = words.trim().to_lowercase();
    if words.is_empty() {
        return None;
    }
    let is_named = |agent: &Agent| {
        agent.label().to_lowercase().contains(&words) || agent.id.to_string().starts_with(&words)
    };
    matches.min_by_key(|agent| !is_named(agent)).map(|agent| agent.id)
}

/// Each family under the day on which it began.
pub fn sections(agents: &[Agent]) -> Vec<(&[Agent], Section)> {
    let zone = TimeZone::system();
    let section = |main: &Agent| {
        let started = Timestamp::from_microsecond(main.started_at.0).unwrap_or_default();
        Section {
            heading: zone.to_datetime(started).strftime("%a %Y-%m-%d").to_string(),
            pane: None,
        }
    };
    list::families(agents).map(|family| (family, section(&family[0]))).collect()
}
