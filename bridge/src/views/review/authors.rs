//! The authors of a checkout's changes, as the review lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use subagents_core::transcript::{Body, Entry};
use subagents_core::{Agent, AgentId, Time, text};
use subagents_history::{History, transcript};
use subagents_viewer::review::{Author, AuthorKind};

use super::checkout::name;
use crate::changes::coverage::{Calls, list};
use crate::changes::discarded::{self, Loss};
use crate::changes::review::{File, Owner};
use crate::changes::undo::can_redo;
use crate::system::git::{self, Git};

/// More than a card has room for.
const CARD_BYTES: usize = 1024;

/// The agents in the order in which they started, then those that may have, then someone else.
pub fn of(history: &History, root: &Path, files: &[File]) -> Result<Vec<(Owner, Author)>> {
    let edits = files.iter().flat_map(|file| &file.edits);
    let mut owners: BTreeSet<_> = edits.map(|edit| edit.owner.clone()).collect();
    let losses = discarded::in_checkout(history, root)?;
    owners.extend(losses.iter().map(|loss| Owner::Agent(loss.agent)));
    let undone = undone(history, root, &owners)?;
    owners.extend(undone.keys().map(|id| Owner::Agent(*id)));

    let mut agents = BTreeMap::new();
    let discarders = losses.iter().filter_map(|loss| loss.by.as_ref());
    for id in owners.iter().flat_map(Owner::agents).chain(discarders) {
        agents.extend(history.agent(*id)?.map(|agent| (*id, agent)));
    }
    let names = Names(&agents);

    let mut owners = Vec::from_iter(owners);
    owners.sort_by_key(|owner| match owner {
        Owner::Agent(id) => (false, agents.get(id).map(|agent| agent.started_at)),
        _ => (true, None),
    });
    let mut authors = Vec::new();
    for owner in owners {
        let mut author = match &owner {
            Owner::Agent(id) if agents.contains_key(id) => {
                let mut author = of_agent(history, &agents[id], names.of(*id))?;
                let own: Vec<_> = losses.iter().filter(|loss| loss.agent == *id).collect();
                author.warnings.splice(..0, own.iter().map(|loss| names.in_words(loss, root)));
                Author {
                    undone_at: undone.get(id).copied(),
                    can_restore: !own.is_empty(),
                    ..author
                }
            }
            Owner::Maybe { agents, during } => Author {
                kind: AuthorKind::Maybe(agents[0]),
                name: format!("maybe {}", list(&agents.iter().map(|id| names.of(*id)).collect())),
                facts: vec![
                    "This changed while a call ran. Anybody may have done it, you too.".into(),
                ],
                task: during.as_ref().map(|call| format!("during {call}")),
                ..Author::default()
            },
            _ => Author {
                name: "Someone else".into(),
                facts: vec!["No agent on record made these changes.".into()],
                ..Author::default()
            },
        };
        author.key = format!("{owner:?}");
        authors.push((owner, author));
    }
    Ok(authors)
}

fn of_agent(history: &History, agent: &Agent, name: String) -> Result<Author> {
    let entries = history.recorded(agent.id)?.entries;
    let gap = Calls::of(history, std::slice::from_ref(agent), Time(0))?.gap();
    // A name may be the task itself, and the prompt then says more.
    let prompt =
        transcript::prompt(&entries).filter(|prompt| !agent.is_top_level() && !prompt.is_empty());
    let own_task = task(agent).filter(|task| *task != name).or(prompt);
    let own_name = Some(agent.name.clone()).filter(|own| *own != name);
    Ok(Author {
        kind: AuthorKind::Agent(agent.id, agent.state),
        name,
        facts: [own_name, Some(agent.id.short()), agent.reason.clone()]
            .into_iter()
            .flatten()
            .collect(),
        task: own_task.map(|task| text::excerpt(task, CARD_BYTES)),
        last_words: last_words(&entries).map(|words| text::excerpt(&words, CARD_BYTES)),
        warnings: Vec::from_iter(gap),
        ..Author::default()
    })
}

/// All that it said since its last call or prompt. A child may give its report, and then say `Done`.
fn last_words(entries: &[Entry]) -> Option<String> {
    let is_reply = |entry: &Entry| matches!(entry.body, Body::Reply { .. });
    let until_last = &entries[..=entries.iter().rposition(is_reply)?];
    let begins = |entry: &Entry| match &entry.body {
        // The call by which a child hands in its report has no arguments left.
        Body::ToolCall { summary, input, .. } => !summary.is_empty() || !input.is_empty(),
        body => matches!(body, Body::Prompt { .. }),
    };
    let closing = until_last.rsplit(begins).next()?.iter();
    let replies = closing.filter_map(|entry| transcript::reply(std::slice::from_ref(entry)));
    Some(Vec::from_iter(replies).join("\n\n"))
}

pub fn task(agent: &Agent) -> Option<&str> {
    agent.task.as_deref().or(agent.title.as_deref())
}

/// When each agent was last undone, if that can be redone. An agent that has no changes left is
/// kept until the next commit.
fn undone(
    history: &History,
    root: &Path,
    listed: &BTreeSet<Owner>,
) -> Result<BTreeMap<AgentId, Time>> {
    let undos = history.undone_below(&root.to_string_lossy())?;
    let mut committed_at = Time(0);
    if !undos.is_empty() && git::work_tree(root).is_some() {
        committed_at = Time::from_secs(Git::at(root).time_of_head().unwrap_or(0));
    }
    let mut undone = BTreeMap::new();
    for (id, at) in undos {
        if (at >= committed_at || listed.contains(&Owner::Agent(id)))
            && let Some(agent) = history.agent(id)?
            && can_redo(history, &agent)?
        {
            undone.insert(id, at);
        }
    }
    Ok(undone)
}

struct Names<'a>(&'a BTreeMap<AgentId, Agent>);

impl Names<'_> {
    /// An agent's name if no other has it, or else its task, or else its name and id.
    fn of(&self, id: AgentId) -> String {
        let Some(agent) = self.0.get(&id) else { return "an agent".into() };
        let mut others = self.0.values().filter(|other| other.id != id);
        match task(agent) {
            _ if others.clone().all(|other| other.name != agent.name) => agent.name.clone(),
            Some(own) if others.all(|other| task(other) != Some(own)) => own.to_owned(),
            _ => format!("{} ({})", agent.name, id.short()),
        }
    }

    fn in_words(&self, loss: &Loss, root: &Path) -> String {
        let by = loss.by.map(|id| format!(" by {}", self.of(id))).unwrap_or_default();
        let paths = loss.paths.iter().map(|path| name(root, path.as_ref())).collect();
        format!("Its work in {} was discarded{by}. R brings it back.", list(&paths))
    }
}
