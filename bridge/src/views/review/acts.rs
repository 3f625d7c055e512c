//! Carries out what a person asks for in the review.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use subagents_core::{Agent, AgentId, Time, text};
use subagents_history::History;
use subagents_viewer::review::{Act, Pick, Proposal, Update};

use super::checkout::{Snapshot, name};
use super::{Outbox, authors};
use crate::changes::Scope;
use crate::changes::coverage::{Calls, list};
use crate::changes::review::{Direction, Edit, Effect, File, Owner, Picked, Share, Staging};
use crate::changes::undo::Plan;
use crate::control::comments::{self, Message};
use crate::control::undo::{self, Wanted};
use crate::monitor;
use crate::store::HistoryStore;
use crate::system::System;

/// Held while files or the index are written.
static WRITING: Mutex<()> = Mutex::new(());

/// Leaving the review must not cut a write short.
pub fn wait_for_writes() {
    drop(WRITING.lock());
}

pub struct Acts<'a> {
    pub system: System,
    pub snapshot: &'a Snapshot,
    /// Those of `ps`.
    pub agents: &'a [Agent],
    pub by: &'a str,
    pub outbox: &'a Outbox,
}

/// What is done once the person confirms.
pub enum Prepared {
    Files {
        agents: Vec<Agent>,
        plan: Box<Plan>,
        /// What an undo takes out.
        picks: Vec<Pick>,
    },
    Messages(Vec<Message>),
}

impl Acts<'_> {
    pub fn stage(&self, picks: &[Pick], direction: Direction) -> Result<()> {
        let history = HistoryStore::open(self.system)?.history;
        let found = self.snapshot.find(picks)?;
        let staging = Staging::plan(&history, &self.snapshot.status, &found, direction)?;
        let _writing = WRITING.lock();
        staging.write()
    }

    pub fn propose(&self, act: Act) -> Result<(Proposal, Prepared)> {
        let mut stored = monitor::update_history(self.system)?;
        let history = &stored.history;
        let mut cautions = Vec::new();
        let mut picks = Vec::new();
        let (verb, agents, wanted) = match &act {
            Act::Send(drafts) => {
                let root = &self.snapshot.status.root;
                let messages = comments::address(history, self.agents, root, drafts)?;
                return Ok((self.proposal_to_send(act, &messages), Prepared::Messages(messages)));
            }
            Act::Redo(id) => ("Put back", vec![agent(history, *id)?], Wanted::Redo),
            Act::Restore(id) => {
                ("Restore", vec![agent(history, *id)?], Wanted::Restore(Scope::default()))
            }
            Act::Undo(shown) => {
                picks.clone_from(shown);
                let found = self.snapshot.find(shown)?;
                let (agents, scope) = whose(history, &found)?;
                cautions = self.cautions_of_undo(history, &found)?;
                cautions.extend(Calls::of(history, &agents, Time(0))?.gap());
                ("Undo", agents, Wanted::Undo(scope))
            }
        };

        undo::check(&agents)?;
        let plan = undo::plan(self.system, &mut stored, &agents, &wanted)?;
        cautions.extend(plan.cautions.iter().cloned());
        let root = &self.snapshot.status.root;
        let details =
            plan.listing().map(|(verb, path)| format!("{verb} {}", name(root, path.as_ref())));
        let names = list(&agents.iter().map(|agent| agent.name.clone()).collect());
        let which = if picks.is_empty() { "the" } else { "these" };
        let question = format!("{verb} {which} edits of {names}?");
        let proposal = Proposal { act, question, cautions, details: details.collect() };
        Ok((proposal, Prepared::Files { agents, plan: Box::new(plan), picks }))
    }

    fn proposal_to_send(&self, act: Act, messages: &[Message]) -> Proposal {
        let mut details = Vec::new();
        for message in messages {
            if messages.len() > 1 {
                details.extend([String::new(), format!("To {}:", message.to.name)]);
            }
            details.extend(message.text(&self.snapshot.status.root).lines().map(str::to_owned));
        }
        let recipients = Vec::from_iter(messages.iter().map(Message::recipient)).join(", and to ");
        Proposal {
            act,
            question: format!("Send this to {recipients}?"),
            cautions: Vec::new(),
            details,
        }
    }

    fn cautions_of_undo(
        &self,
        history: &History,
        found: &[(&File, Picked)],
    ) -> Result<Vec<String>> {
        let edits =
            || found.iter().flat_map(|(file, picked)| picked.iter().map(|edit| &file.edits[*edit]));
        let mut cautions = Vec::new();
        if edits().any(|edit| !can_be_undone(edit)) {
            cautions.push("What no agent on record changed stays.".to_owned());
        }
        if edits().any(|edit| can_be_undone(edit) && matches!(edit.owner, Owner::Maybe { .. })) {
            cautions.push("Anybody may have made some of these changes, you too.".to_owned());
        }
        if found.iter().any(|(file, picked)| takes_more(file, picked)) {
            cautions.push("The lines that the same call changed in the file go too.".to_owned());
        }
        if self.unstaging(history, found)?.is_some() {
            cautions.push("What is undone is unstaged too.".to_owned());
        }
        Ok(cautions)
    }

    /// What is undone must not stay in the index, where the next commit would take it.
    fn unstaging<'a>(
        &'a self,
        history: &History,
        found: &[(&'a File, Picked)],
    ) -> Result<Option<Staging<'a>>> {
        let mut staged = Vec::new();
        for (file, picked) in found {
            let shares = file.staged_shares();
            let own: Picked =
                picked.iter().copied().filter(|edit| can_be_undone(&file.edits[*edit])).collect();
            if own.iter().any(|edit| shares[*edit] != Share::None) {
                staged.push((*file, own));
            }
        }
        if staged.is_empty() || self.snapshot.status.differences.is_none() {
            return Ok(None);
        }
        let staging = Staging::plan(history, &self.snapshot.status, &staged, Direction::Unstage)?;
        let changes_index = staging.paths().next().is_some();
        Ok(changes_index.then_some(staging))
    }

    /// Returns what to tell the person.
    pub fn carry_out(&self, prepared: Prepared) -> Result<String> {
        let _writing = WRITING.lock();
        match prepared {
            Prepared::Files { agents, plan, picks } => {
                let mut stored = monitor::update_history(self.system)?;
                if let Some(staging) =
                    self.unstaging(&stored.history, &self.snapshot.find(&picks)?)?
                {
                    staging.write()?;
                }
                let never = AtomicBool::new(false);
                undo::carry_out(self.system, &mut stored, &agents, &plan, self.by, &never)
            }
            Prepared::Messages(messages) => {
                let mut outcomes = Vec::new();
                for message in messages {
                    let root = &self.snapshot.status.root;
                    match message.send(self.system, self.agents, root, self.by) {
                        Ok(outcome) => {
                            outcomes.push(outcome);
                            self.outbox.send(Update::Sent(message.comments));
                        }
                        Err(why) => {
                            outcomes.push(format!("Not sent to {}: {why:#}", message.to.name));
                        }
                    }
                }
                Ok(outcomes.join("\n"))
            }
        }
    }

    pub fn existing_file(&self, path: &str) -> Result<PathBuf> {
        let file = self.snapshot.file(path).filter(|file| file.path.exists());
        Ok(file.with_context(|| format!("{} is gone.", text::label(path)))?.path.clone())
    }

    /// For a commit of what is staged: the tasks of the agents that have lines in it.
    pub fn draft(&self) -> Result<String> {
        let Snapshot { status, files } = self.snapshot;
        let differences = status.differences.as_ref().context("This folder is not in git.")?;
        let has_staged = differences.values().any(|difference| difference.head != difference.index);
        ensure!(has_staged, "Nothing is staged. Space stages an agent, a file or a hunk.");

        let history = HistoryStore::open(self.system)?.history;
        let mut ids = BTreeSet::new();
        for file in files {
            for (edit, share) in file.edits.iter().zip(file.staged_shares()) {
                if share != Share::None
                    && let Owner::Agent(id) = edit.owner
                {
                    ids.insert(id);
                }
            }
        }
        let mut tasks = Vec::new();
        for id in ids {
            tasks.extend(authors::task(&agent(&history, id)?).map(str::to_owned));
        }
        Ok(tasks.join("; "))
    }
}

fn agent(history: &History, id: AgentId) -> Result<Agent> {
    history.agent(id)?.context("That agent is no longer on record.")
}

fn can_be_undone(edit: &Edit) -> bool {
    edit.part.is_some() && edit.owner != Owner::SomeoneElse
}

/// The agents whose edits these are, and the scope of an undo that takes out no others.
fn whose(history: &History, found: &[(&File, Picked)]) -> Result<(Vec<Agent>, Scope)> {
    let mut only: BTreeMap<String, BTreeSet<_>> = BTreeMap::new();
    let mut ids = BTreeSet::new();
    for (file, picked) in found {
        for edit in picked.iter().map(|edit| &file.edits[*edit]).filter(|edit| can_be_undone(edit))
        {
            let path = file.path.to_string_lossy().into_owned();
            only.entry(path).or_default().extend(edit.part.clone());
            ids.extend(edit.owner.agents());
        }
    }
    ensure!(
        !ids.is_empty(),
        "Only what an agent changed on record can be undone. e opens your editor."
    );
    let agents = ids.into_iter().map(|id| agent(history, id)).collect::<Result<_>>()?;
    Ok((agents, Scope { only: Some(only), takes_maybe: true, ..Scope::default() }))
}

/// Whether a picked rename or mode is undone with a whole step, of which other hunks are not picked.
fn takes_more(file: &File, picked: &Picked) -> bool {
    let whole = picked.iter().filter_map(|edit| file.edits[*edit].part.as_ref());
    whole.filter(|part| part.hunk.is_none()).any(|part| {
        let same_step = file.pick(|edit| {
            edit.effect == Effect::Lines
                && edit.part.as_ref().is_some_and(|own| own.step == part.step)
        });
        !same_step.is_subset(picked)
    })
}
