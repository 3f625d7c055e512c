//! Whether an agent may have changed files in a way that is not on record.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use anyhow::Result;
use subagents_core::event::{Fact, Unwatched};
use subagents_core::{Agent, AgentId, Time, limits, text};
use subagents_harness::{Adapter, Support};
use subagents_history::{History, RunningCall};

const NAMED: usize = 5;

/// Some agents' calls that can write files.
#[derive(Default)]
pub struct Calls {
    /// By agent and id. Some harnesses give identical calls one id.
    by_id: HashMap<(AgentId, String), Call>,
    /// The name of an agent whose harness does not tell of each of its calls.
    unreported_agent: Option<String>,
}

#[derive(Default)]
struct Call {
    tool: String,
    summary: String,
    started_at: Time,
    starts: usize,
    records: usize,
    is_running: bool,
    /// Why the call was not watched, and when it ended.
    unwatched: Option<(Unwatched, Time)>,
}

impl Calls {
    pub fn of(history: &History, agents: &[Agent], since: Time) -> Result<Self> {
        let mut calls = Self::default();
        for agent in agents.iter().filter(|agent| !agent.is_group) {
            let adapter = subagents_harness::find(&agent.origin.harness);
            if !adapter.is_some_and(|adapter| reports_every_call(adapter, agent)) {
                calls.unreported_agent.get_or_insert(agent.name.clone());
            }
            let write_nothing = adapter.map_or(&[][..], |adapter| adapter.write_nothing);
            for event in history.events(agent.id)?.into_iter().filter(|event| event.at >= since) {
                calls.add(agent, write_nothing, event.at, event.fact);
            }
        }
        Ok(calls)
    }

    fn add(&mut self, agent: &Agent, write_nothing: &[&str], at: Time, fact: Fact) {
        match fact {
            Fact::ToolStart(tool) if !write_nothing.contains(&tool.name.as_str()) => {
                let call = self.by_id.entry((agent.id, tool.id)).or_default();
                call.tool = tool.name;
                call.summary = tool.summary;
                call.started_at = at;
                call.starts += 1;
                call.is_running = agent.is_live();
            }
            Fact::ToolEnd(tool) => {
                self.by_id.entry((agent.id, tool.id)).and_modify(|call| call.is_running = false);
            }
            Fact::Edited(edited) => {
                let call = self.by_id.entry((agent.id, edited.call)).or_default();
                call.records += usize::from(!edited.partial);
                call.unwatched = edited.unwatched.map(|why| (why, at)).or(call.unwatched);
            }
            _ => {}
        }
    }

    /// What one of these calls did, as its row showed it.
    pub fn summary(&self, call: &RunningCall) -> Option<String> {
        let call = self.by_id.get(&(call.agent, call.id.clone()))?;
        [&call.summary, &call.tool].into_iter().find(|words| !words.is_empty()).cloned()
    }

    /// The times during which a call ran and its checkout was not watched.
    pub fn unwatched_times(&self) -> Vec<(AgentId, RangeInclusive<Time>)> {
        let calls = self.by_id.iter().filter(|(_, call)| call.starts > 0);
        calls
            .filter_map(|((id, _), call)| Some((*id, call.started_at..=call.unwatched?.1)))
            .collect()
    }

    /// Says in one line what may be missing from the agents' changes. None if nothing is.
    pub fn gap(&self) -> Option<String> {
        let unwatched = self.by_id.values().filter_map(|call| call.unwatched).map(|(why, _)| why);
        let unseen = |is_running: bool| {
            let calls = self.by_id.values().filter(|call| call.starts > call.records);
            let calls = calls.filter(|call| call.is_running == is_running);
            Some(list(&calls.map(|call| text::label(&call.tool)).collect()))
                .filter(|tools| !tools.is_empty())
        };
        let why = if let Some(why) = unwatched.min() {
            why_unwatched(why)
        } else if let Some(name) = &self.unreported_agent {
            format!("not every call of {name} is reported")
        } else if let Some(tools) = unseen(false) {
            format!("what its calls of {tools} changed was not seen")
        } else {
            format!("a call of {} is still running", unseen(true)?)
        };
        Some(format!("This may not be all: {why}."))
    }
}

fn why_unwatched(why: Unwatched) -> String {
    match why {
        Unwatched::Late => "recording began after a call had started".to_owned(),
        Unwatched::HomeFolder => "it worked in a home folder, which is never watched".to_owned(),
        Unwatched::TooManyFiles => format!(
            "its folder is not in git, and has more than {} files",
            limits::FILES_OUTSIDE_GIT
        ),
        Unwatched::TooManyFolders => {
            format!("its checkout has more than {} folders", limits::WATCHED_FOLDERS)
        }
        Unwatched::TooManyChanges => "too much changed during one of its calls".to_owned(),
        Unwatched::NoWatches => {
            "the system had no file watches left (fs.inotify.max_user_watches)".to_owned()
        }
        Unwatched::GitFailed => "git could not read its repository".to_owned(),
    }
}

/// Says during whose calls this file changed in a way that is not on record. `path` is absolute.
pub fn gap_in_file(history: &History, path: &str) -> Result<Option<String>> {
    let mut names = BTreeSet::new();
    for id in history.maybe_edited_by(path)? {
        if let Some(agent) = history.agent(id)? {
            names.insert(format!("{} ({})", agent.name, id.short()));
        }
    }
    if names.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "Changes during shell commands of {} are left out: anybody may have made them.",
        list(&names)
    )))
}

fn reports_every_call(adapter: &Adapter, agent: &Agent) -> bool {
    let is_headless = agent.connection.is_some_and(|connection| connection.is_headless);
    let has_calls = agent.is_harness_main() || adapter.abilities.tools == Support::Yes;
    has_calls && !is_headless && !agent.origin.reports_children_only
}

/// `a, b, c, d, e and 3 more`.
pub fn list(items: &BTreeSet<String>) -> String {
    let named = Vec::from_iter(items.iter().take(NAMED).map(String::as_str)).join(", ");
    match items.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
